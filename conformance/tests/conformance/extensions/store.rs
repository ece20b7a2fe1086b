//! The memory store behind a [`Flaw`], as a runtime store.

use std::sync::{Arc, OnceLock};

use storewright::{ManualClock, async_trait};
use storewright_conformance::{Fixture, FixtureResult, Profile};

use super::prelude::*;

pub struct FlawedRuntime {
    store: MemoryStore,
    flaw: Arc<Flaw>,
}

macro_rules! implement {
    ($($module:ident $methods:ident)*) => {$(
        mod $module {
            use super::*;

            storewright::$methods!(flawed { FlawedRuntime });
        }
    )*};
}

implement! {
    queues __queue_store_methods
    history __history_store_methods
    steps __tool_step_store_methods
    approvals __approval_store_methods
    runtime __runtime_store_methods
}

#[async_trait]
impl Lifecycle for FlawedRuntime {
    async fn close(&self) {
        self.store.close().await;
    }
}

pub struct Broken {
    data: OnceLock<MemoryStore>,
    flaw: Arc<Flaw>,
}

impl Broken {
    pub fn new(flaw: Arc<Flaw>) -> Self {
        Self { data: OnceLock::new(), flaw }
    }
}

#[async_trait]
impl Fixture for Broken {
    type Store = FlawedRuntime;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<FlawedRuntime> {
        let new = || clock.map_or_else(MemoryStore::new, MemoryStore::with_clock);
        Ok(FlawedRuntime { store: self.data.get_or_init(new).handle(), flaw: self.flaw.clone() })
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive()
    }
}
