//! A whole `RuntimeStore` on redb, an embedded key-value engine, through the public API alone.

mod approvals;
mod deliveries;
mod history;
mod items;
mod kv;
mod leases;
mod queues;
mod tool_steps;
mod turns;

use std::sync::Arc;

use kv::Tx;
use redb::Database;
use storewright::{Clock, Error, Lifecycle, Result, SystemClock, async_trait};
use tokio::sync::RwLock;

// ANCHOR: store
/// A handle on an app's redb database. Clones close together.
#[derive(Clone)]
pub struct RedbStore {
    /// Each call holds a read guard, so closing waits for them all.
    database: Arc<RwLock<Option<Arc<Database>>>>,
    clock: Arc<dyn Clock>,
}
// ANCHOR_END: store

impl RedbStore {
    /// A store in `database`, on the system's clock.
    pub fn new(database: Arc<Database>) -> Self {
        Self { database: Arc::new(RwLock::new(Some(database))), clock: Arc::new(SystemClock) }
    }

    /// Takes its time from `clock`.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }
}

// ANCHOR: step
impl RedbStore {
    /// Runs `call` as one transaction, which ends even if the caller's future is dropped.
    async fn step<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = Arc::clone(&self.database).read_owned().await;
        let clock = Arc::clone(&self.clock);
        let work = move || Tx::run(database.as_ref().ok_or(Error::Closed)?, &*clock, call);
        tokio::task::spawn_blocking(work).await.map_err(Error::backend)?
    }
}

#[async_trait]
impl Lifecycle for RedbStore {
    async fn close(&self) {
        *self.database.write().await = None;
    }
}
// ANCHOR_END: step
