//! The cases of [`RuntimeStore`]. Each is an `async fn(&Cx) -> Outcome`, named in `list.rs`.

mod dedup;
mod list;
mod recorder;

use std::sync::Arc;

use storewright::runtime::RuntimeStore;

pub use crate::__runtime_cases as list;
use crate::harness::{self, Case, Context, Make, Subject, Tap};
use crate::{Fixture, Runner, model};

/// What a case of the runtime store is given.
pub(crate) type Cx = Context<dyn RuntimeStore>;

impl<F: Fixture> Runner<F> {
    /// Checks the [`RuntimeStore`].
    pub fn runtime(mut self) -> Self
    where
        F::Store: RuntimeStore,
    {
        self.plan.cases.extend(plan(&harness::erase(&self.make, |store| Arc::new(store) as _)));
        self
    }
}

/// Not generic, so that the harness is compiled here and not in every user's crate.
fn plan(make: &Make<Box<dyn Fixture<Store = Arc<dyn RuntimeStore>>>>) -> Vec<harness::Planned> {
    harness::plan(make)
}

impl Subject for dyn RuntimeStore {
    const NAME: &str = "runtime";
    const CASES: &[Case<Self>] = list!(__suite { @table });

    fn record(store: Arc<Self>, tap: Tap) -> Arc<Self> {
        Arc::new(recorder::Recorder { store, tap })
    }
}
