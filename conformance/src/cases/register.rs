//! Makes an optional store known to `suite!` and the `Runner`.

/// Registers the store whose cases are in this module, which has the name of its `Feature`.
///
/// The store gets the cases of every store, then those in brackets (`purges` if it has a purge,
/// `large` if a value can have 8 MiB), then its own. With `alone` in place of the brackets, it has only
/// its own. In a group of cases, those after a semicolon may be skipped. A store that needs several traits
/// is written `name: Subject where A + B`, with `Subject` a trait of this crate that sums them.
macro_rules! register {
    ($name:ident: $subject:ident, $($rest:tt)*) => {
        register!($name: $subject where $subject, $($rest)*);
    };
    ($name:ident: $subject:ident where $store:ident $(+ $more:ident)*,
        $methods:ident, $list:ident, $extras:tt $($own:tt)*
    ) => {
        storewright::$methods!(record {});

        #[doc(hidden)]
        #[macro_export]
        macro_rules! $list {
            ($then:ident $before:tt) => { $crate::__optional_cases! { $then $before $extras $($own)* } };
        }

        pub use $list as list;

        /// What a case of this store is given.
        type Cx = Context<dyn $subject>;

        impl<F: $crate::Fixture> $crate::Runner<F> {
            #[doc = concat!("Checks the [`", stringify!($store), "`].")]
            pub fn $name(mut self) -> Self
            where
                F::Store: $store $(+ $more)*,
            {
                let make = $crate::harness::erase_type(&self.make, |store| Arc::new(store) as _);
                self.plan.cases.extend(planned(&make));
                self.with_joint_cases::<dyn $subject>(|store| store)
            }
        }

        /// Not generic, so that the harness is compiled here and not in every user's crate.
        fn planned(make: &Make<Box<dyn $crate::Fixture<Store = Arc<dyn $subject>>>>) -> Vec<Planned> {
            $crate::harness::plan(make)
        }

        impl Subject for dyn $subject {
            const NAME: &str = stringify!($name);
            const CASES: &[Case<Self>] = $list!(__suite { @table });

            fn record(store: Arc<Self>, logger: CallLogger) -> Arc<Self> {
                Arc::new(Recorder { store, logger })
            }

            fn add_bystander<'a>(cx: &'a Cx, owner: &'a Owner) -> LocalBoxFuture<'a, Outcome> {
                Box::pin(common::add_bystander(cx, owner))
            }
        }
    };
}

pub(crate) use register;

/// Hands an optional store's cases to `$then`, the shared ones first.
#[doc(hidden)]
#[macro_export]
macro_rules! __optional_cases {
    ($then:ident { $($before:tt)* } alone $($own:tt)*) => { $crate::$then! { $($before)* $($own)* } };
    ($then:ident $before:tt [purges $($extra:ident)*] $($own:tt)*) => {
        $crate::__optional_cases! { $then $before [$($extra)*]
            owner_isolation_of_purges: OwnerIsolation in common {
                a_purge_keeps_to_its_owner
            }
            purge_bounded: PurgeBounded in common {
                a_purge_keeps_to_its_limit_and_spares_what_is_live
                a_purge_holds_in_bulk
                ;
                a_purge_takes_only_what_ended_before_its_cut_off
                a_purge_of_all_owners_reaches_each
            }
            $($own)*
        }
    };
    ($then:ident $before:tt [large $($extra:ident)*] $($own:tt)*) => {
        $crate::__optional_cases! { $then $before [$($extra)*]
            page_bounded_in_bytes: PageBounded in common { ; a_page_stops_at_64_mib }
            $($own)*
        }
    };
    ($then:ident { $($before:tt)* } [] $($own:tt)*) => { $crate::$then! { $($before)*
        owner_isolation: OwnerIsolation in common {
            another_owners_records_look_missing
            one_id_under_each_kind_is_a_separate_owner
            no_call_reaches_an_owner_whose_id_overlaps
        }
        owner_erase: OwnerErase in common {
            an_erasure_is_bounded_and_leaves_nothing
        }
        key_exact: KeyExact in common {
            lookalike_names_are_separate
            long_and_joined_names_are_separate
            names_that_start_alike_are_separate
        }
        value_exact: ValueExact in common {
            values_return_exactly
        }
        page_bounded: PageBounded in common {
            a_page_keeps_to_its_limit
        }
        page_complete: PageComplete in common {
            a_walk_yields_each_record_once_despite_writes
            later_pages_leave_out_what_the_first_does
            a_listing_and_an_erasure_hold_in_bulk
            ;
            a_damaged_row_is_reported_and_can_be_erased
        }
        page_cursor: PageCursor in common {
            a_foreign_or_malformed_cursor_reveals_nothing
        }
        write_atomic: WriteAtomic in common {
            a_dropped_write_is_whole_or_absent
        }
        write_durable: WriteDurable in common {
            a_write_is_seen_by_another_handle
            ;
            a_write_survives_reopening
        }
        limits_declared: LimitsDeclared in common {
            the_declared_limits_hold
        }
        close_once: CloseOnce in common {
            a_closed_handle_refuses_calls_and_others_go_on
        }
        $($own)*
    } };
}
