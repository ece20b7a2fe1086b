/// Hands every case to `$then`, grouped as `test_module: Law in file { functions }`.
#[doc(hidden)]
#[macro_export]
macro_rules! __runtime_cases {
    ($then:ident { $($before:tt)* }) => { $crate::$then! { $($before)*
        queue_dedup: QueueDedup in dedup {
            one_of_racing_enqueues_is_new
        }
        model_agrees: ModelAgrees in model { random_queue_calls random_record_calls random_calls_of_every_kind }
    } };
}
