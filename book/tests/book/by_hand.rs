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

#[tokio::test]
async fn a_damaged_record_is_reported_in_its_page() -> FixtureResult {
    use storewright::prelude::*;

    let file = NamedTempFile::new()?;
    let database = Arc::new(Database::create(&file)?);
    let store = RedbStore::new(Arc::clone(&database));
    let (owner, conversation) = (Owner::user("u")?, "c".parse()?);
    for key in ["a", "b", "c"] {
        let message = NewMessage::new(key.parse()?, Role::User, Json::new(key)?);
        store.append_message(&owner, &conversation, message).await?;
    }
    let damage = database.begin_write()?;
    let table = redb::TableDefinition::<&str, &str>::new("storewright");
    damage.open_table(table)?.insert("message\0user:u\0c\0b\0", "{")?;
    damage.commit()?;

    let page =
        store.messages(&owner, &conversation, Order::OldestFirst, Default::default()).await?;
    assert_eq!((page.records.len(), page.unreadable.len()), (2, 1));
    Ok(())
}
