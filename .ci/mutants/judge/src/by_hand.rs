//! The book's hand-written store, which is built on `QueueEntry`, with its database in memory.

use std::sync::Arc;

use redb::Database;
use redb::backends::InMemoryBackend;
use storewright::ManualClock;
use storewright_book::by_hand::RedbStore;
use storewright_conformance::{Fixture, FixtureResult, Profile, Runner, async_trait};

pub struct ByHand(Arc<Database>);

#[async_trait]
impl Fixture for ByHand {
    type Store = RedbStore;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<RedbStore> {
        Ok(clock.into_iter().fold(RedbStore::new(self.0.clone()), RedbStore::with_clock))
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive().volatile()
    }
}

pub fn runner() -> Runner<ByHand> {
    let database = || Database::builder().create_with_backend(InMemoryBackend::new()).unwrap();
    Runner::new(move || async move { ByHand(Arc::new(database())) }).runtime()
}
