//! The memory store keeps every law.

use std::sync::{Arc, OnceLock};

use storewright::ManualClock;
use storewright::memory::MemoryStore;
use storewright::sessions::Embedder;
use storewright_conformance::{Fixture, FixtureResult, Profile, async_trait, suite};

pub struct Memory {
    data: OnceLock<MemoryStore>,
    profile: Profile,
}

impl Memory {
    pub async fn new() -> Self {
        let profile = Profile::new().manual_clock().exclusive().volatile();
        Self { data: OnceLock::new(), profile }
    }
}

#[async_trait]
impl Fixture for Memory {
    type Store = MemoryStore;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<MemoryStore> {
        let new = || clock.map_or_else(MemoryStore::new, MemoryStore::with_clock);
        Ok(self.data.get_or_init(new).handle())
    }

    async fn open_with_embedder(
        &self,
        clock: Option<ManualClock>,
        embedder: Arc<dyn Embedder>,
    ) -> FixtureResult<Option<MemoryStore>> {
        Ok(Some(self.open(clock).await?.with_embedder(embedder)))
    }

    fn profile(&self) -> Profile {
        self.profile.clone()
    }
}

suite!(manual_clock, Memory::new(), [runtime]);

/// The least that a fixture can offer: real time, on data that every case shares.
pub struct Shared;

#[async_trait]
impl Fixture for Shared {
    type Store = MemoryStore;

    async fn open(&self, _: Option<ManualClock>) -> FixtureResult<MemoryStore> {
        static DATA: OnceLock<MemoryStore> = OnceLock::new();
        Ok(DATA.get_or_init(MemoryStore::new).handle())
    }
}

suite!(shared_on_real_time, async { Shared }, [runtime]);
