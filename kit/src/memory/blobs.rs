use std::collections::BTreeMap;

use async_trait::async_trait;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use jiff::Timestamp;

use super::MemoryStore;
use super::index::{Change, Scoped};
use crate::sessions::{Blob, BlobKey, BlobStore, Bytes, MimeType, NewBlob, StoredBlob};
use crate::{Limit, Owner, Purge, Result};

#[derive(Default)]
pub(super) struct Blobs {
    blobs: BTreeMap<(Owner, BlobKey), Kept>,
    by_age: Scoped<(), (Timestamp, (Owner, BlobKey))>,
}

#[derive(Clone)]
struct Kept {
    bytes: Bytes,
    mime_type: Option<MimeType>,
    created_at: Timestamp,
}

impl Blobs {
    pub(super) fn erase(&mut self, owner: &Owner, limit: Limit) -> u64 {
        self.purge(&Purge::new(owner, Timestamp::MAX).limit(limit))
    }

    fn purge(&mut self, purge: &Purge) -> u64 {
        self.by_age
            .reached_by(purge, ())
            .into_iter()
            .filter_map(|address| self.remove(address))
            .count() as u64
    }

    fn remove(&mut self, address: (Owner, BlobKey)) -> Option<()> {
        let created_at = self.blobs.remove(&address)?.created_at;
        self.by_age.apply(Change::Remove, &address.0.clone(), (), (created_at, address));
        Some(())
    }

    fn get(&self, owner: &Owner, key: BlobKey) -> Option<&Kept> {
        self.blobs.get(&(owner.clone(), key))
    }
}

/// It only names the blob: nothing serves it.
fn url(key: BlobKey) -> String {
    format!("memory:///{key}")
}

#[async_trait]
impl BlobStore for MemoryStore {
    async fn put_blob(&self, owner: &Owner, blob: NewBlob) -> Result<StoredBlob> {
        let NewBlob { content, mime_type } = blob;
        let bytes = content.try_collect::<Vec<_>>().await?.concat().into();
        self.step(|data, created_at| {
            let key = BlobKey::generate();
            data.blobs.by_age.apply(Change::Add, owner, (), (created_at, (owner.clone(), key)));
            data.blobs.blobs.insert((owner.clone(), key), Kept { bytes, mime_type, created_at });
            Ok(StoredBlob::new(key, url(key)))
        })
    }

    async fn blob(&self, owner: &Owner, key: BlobKey) -> Result<Option<Blob>> {
        let blob = |Kept { bytes, mime_type, .. }| {
            let size = bytes.len() as u64;
            Blob::new(stream::iter([Ok(bytes)]).boxed(), size, mime_type)
        };
        self.step(|data, _| Ok(data.blobs.get(owner, key).cloned().map(blob)))
    }

    async fn blob_url(&self, owner: &Owner, key: BlobKey) -> Result<Option<String>> {
        self.step(|data, _| Ok(data.blobs.get(owner, key).map(|_| url(key))))
    }

    async fn delete_blob(&self, owner: &Owner, key: BlobKey) -> Result<()> {
        self.step(|data, _| Ok(data.blobs.remove((owner.clone(), key)))).map(drop)
    }

    async fn purge_blobs(&self, purge: Purge) -> Result<u64> {
        self.step(|data, _| Ok(data.blobs.purge(&purge)))
    }

    async fn erase_blobs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.step(|data, _| Ok(data.blobs.erase(owner, limit)))
    }
}
