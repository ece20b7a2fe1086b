//! Makes a runtime store from a type that replaces a few calls of another.

/// Declares `$wrapper`, which makes every call of a runtime store on the `$inner` that it holds.
///
/// `$inner` dereferences to a store. Rust prefers an inherent method to one behind `Deref`, so
/// `$inner` replaces a call by having a method of that name.
macro_rules! wrapper {
    ($wrapper:ident($inner:ty)) => {
        pub struct $wrapper(pub $inner);

        storewright::__queue_store_methods!(wrapper { $wrapper });
        storewright::__history_store_methods!(wrapper { $wrapper });
        storewright::__tool_step_store_methods!(wrapper { $wrapper });
        storewright::__approval_store_methods!(wrapper { $wrapper });
        storewright::__runtime_store_methods!(wrapper { $wrapper });
        wrapper!({ $wrapper } Lifecycle { fn close() [] -> (); });
    };
    ({ $wrapper:ident } $store:ident {
        $(fn $method:ident($($arg:ident: $type:ty),*) $again:tt -> $output:ty;)*
    }) => {
        #[storewright::async_trait]
        impl $store for $wrapper {
            $(async fn $method(&self, $($arg: $type),*) -> $output {
                self.0.$method($($arg),*).await
            })*
        }
    };
}

pub(crate) use wrapper;
