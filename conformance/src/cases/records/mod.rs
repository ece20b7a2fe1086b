//! The cases of a [`RecordStore`](storewright::records::RecordStore) for one of the app's models.
//!
//! Unlike the other stores' cases they are generic, since only the app can make its records.

mod handle;
mod listings;
mod owners;
mod purges;
mod sample;
mod turns;
mod writes;

use storewright::records::{HasRecords, Model};

use self::handle::Handle;
pub use self::sample::Sample;
use crate::cases::common::prelude::{Arc, RuntimeStore};
use crate::harness::{Case, Context, Subject, erase_type, plan};
use crate::{Fixture, FixtureResult, Runner};

/// What each file of cases takes with one `use`.
mod prelude {
    pub(super) use storewright::records::{Listing, Model, Swapped};

    pub(super) use super::Cx;
    pub(super) use super::handle::{Handle, Shown};
    pub(super) use super::sample::Scene;
    pub(super) use crate::cases::common::prelude::*;
}

/// What a case of these is given.
type Cx<T> = Context<Handle<T>>;

#[doc(hidden)]
#[macro_export]
macro_rules! __records_cases {
    ($then:ident { $($before:tt)* }) => { $crate::$then! { $($before)*
        owner_isolation: OwnerIsolation in owners {
            another_owners_records_look_missing
            a_record_is_written_only_by_the_owner_that_it_names
            ;
            one_key_under_two_owners_is_never_shared
        }
        owner_erase: OwnerErase in owners {
            an_erasure_is_bounded_and_leaves_nothing
            erasing_the_owner_in_the_runtime_store_takes_its_records
        }
        value_exact: ValueExact in writes { fields_return_as_they_were_written }
        page_bounded: PageBounded in listings { a_page_keeps_to_its_limit }
        page_complete: PageComplete in listings { a_walk_yields_each_record_once_despite_deletes }
        page_cursor: PageCursor in listings { a_foreign_or_malformed_cursor_reveals_nothing }
        write_durable: WriteDurable in writes { writes_are_seen_by_another_handle }
        purge_bounded: PurgeBounded in purges { a_purge_keeps_to_its_owner_cut_off_and_limit }
        close_once: CloseOnce in writes { a_closed_handle_refuses_calls_and_others_go_on }
        record_idempotent: RecordIdempotent in writes {
            a_repeat_returns_the_first_record
            one_of_racing_creates_wins
        }
        record_swap: RecordSwap in writes {
            an_update_needs_the_record_as_it_was_seen
            one_of_racing_updates_wins
        }
        record_listing: RecordListing in listings {
            each_listing_has_exactly_its_records_in_order
        }
        record_turn: RecordTurn in turns {
            a_turns_writes_commit_with_it_once
            a_write_that_would_be_dropped_refuses_the_whole_turn
            a_turn_that_is_refused_writes_no_record
        }
    } };
}

pub use __records_cases as list;

impl<T: Model> Subject for Handle<T> {
    const NAME: &str = "records";
    const CASES: &[Case<Self>] = __records_cases!(__suite { @table });

    fn record(store: Arc<Self>, logger: crate::harness::CallLogger) -> Arc<Self> {
        Arc::new(store.logged_by(logger))
    }
}

impl<F: Fixture> Runner<F> {
    /// Checks the store's records of one of the app's models, which `sample` makes.
    ///
    /// A report calls these cases' store `records_` and the table's name.
    pub fn records<T: Model>(mut self, sample: fn(&Sample) -> FixtureResult<T>) -> Self
    where
        F::Store: RuntimeStore + HasRecords<T>,
    {
        let make = erase_type(&self.make, move |store| Arc::new(Handle::new(store, sample)));
        for mut case in plan(&make) {
            case.id.store = <T as storewright::__private::rows::Record>::table().name;
            self.plan.cases.push(case);
        }
        self
    }
}
