//! The hand-written store keeps every law.

// ANCHOR: fixture
use std::sync::Arc;

use redb::Database;
use storewright::ManualClock;
use storewright_book::by_hand::RedbStore;
use storewright_conformance::{Fixture, FixtureResult, Profile, async_trait, suite};
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

struct Redb {
    file: NamedTempFile,
    /// A redb file is opened once, so handles share the engine.
    database: Mutex<Option<Arc<Database>>>,
}

#[async_trait]
impl Fixture for Redb {
    type Store = RedbStore;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<RedbStore> {
        let store = RedbStore::new(match &mut *self.database.lock().await {
            Some(database) => Arc::clone(database),
            closed => Arc::clone(closed.insert(Arc::new(Database::create(&self.file)?))),
        });
        Ok(match clock {
            Some(clock) => store.with_clock(clock),
            None => store,
        })
    }

    async fn restart(&self) -> FixtureResult {
        *self.database.lock().await = None;
        Ok(())
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive()
    }
}

async fn fixture() -> Redb {
    Redb { file: NamedTempFile::new().unwrap(), database: Mutex::default() }
}

suite!(redb_store, fixture(), [runtime]);
// ANCHOR_END: fixture
