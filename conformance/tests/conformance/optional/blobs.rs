//! Broken blob stores. A blob is a stream, which the other stores' wrapper cannot copy.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use futures_util::{StreamExt as _, stream};
use storewright::sessions::{Blob, BlobKey, BlobStore, NewBlob, StoredBlob};
use storewright::{ManualClock, async_trait};
use storewright_conformance::{Fixture, FixtureResult, Profile, Runner};

use super::prelude::*;

/// The memory store, breaking one law.
struct Breaks(Law, MemoryStore);

struct Broken(Law, OnceLock<MemoryStore>);

#[tokio::test(flavor = "multi_thread")]
async fn each_law_catches_the_store_that_breaks_it() {
    let runner =
        |law| Runner::new(move || std::future::ready(Broken(law, OnceLock::new()))).blobs();
    assert!(runner(Law::QueueDedup).run().await.is_success(), "a store with no flaw passes");
    for law in BTreeSet::from_iter(runner(Law::QueueDedup).cases().iter().map(|case| case.law)) {
        assert!(runner(law).law(law).run().await.failed() > 0, "{law}");
    }
}

#[async_trait]
impl Fixture for Broken {
    type Store = Breaks;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Breaks> {
        let new = || MemoryStore::with_clock(clock.unwrap_or_default());
        Ok(Breaks(
            self.0,
            if self.0 == Law::WriteDurable { new() } else { self.1.get_or_init(new).handle() },
        ))
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive()
    }
}

impl Breaks {
    fn owner(&self, owner: &Owner) -> Result<Owner> {
        if self.0 == Law::OwnerIsolation { Owner::user(owner.id()) } else { Ok(owner.clone()) }
    }
}

#[async_trait]
impl Lifecycle for Breaks {
    async fn close(&self) {
        if self.0 != Law::CloseOnce {
            self.1.close().await;
        }
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl BlobStore for Breaks {
    async fn put_blob(&self, owner: &Owner, mut blob: NewBlob) -> Result<StoredBlob> {
        match self.0 {
            Law::BlobExact => blob.mime_type = None,
            Law::WriteAtomic => {
                blob.content =
                    blob.content.flat_map(|piece| stream::iter(piece.ok().map(Ok))).boxed()
            }
            _ => {}
        }
        self.1.put_blob(&self.owner(owner)?, blob).await
    }

    async fn blob(&self, owner: &Owner, key: BlobKey) -> Result<Option<Blob>> {
        self.1.blob(&self.owner(owner)?, key).await
    }

    async fn blob_url(&self, owner: &Owner, key: BlobKey) -> Result<Option<String>> {
        self.1.blob_url(owner, key).await
    }

    async fn delete_blob(&self, owner: &Owner, key: BlobKey) -> Result<()> {
        if self.0 == Law::ModelAgrees { Ok(()) } else { self.1.delete_blob(owner, key).await }
    }

    async fn purge_blobs(&self, purge: Purge) -> Result<u64> {
        self.1
            .purge_blobs(if self.0 == Law::PurgeBounded { purge.limit(Limit::MAX) } else { purge })
            .await
    }

    async fn erase_blobs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.1.erase_blobs(owner, if self.0 == Law::OwnerErase { Limit::MAX } else { limit }).await
    }
}
