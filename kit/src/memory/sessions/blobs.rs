use async_trait::async_trait;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use jiff::Timestamp;

use crate::memory::MemoryStore;
use crate::memory::cabinet::Filed;
use crate::sessions::{Blob, BlobKey, BlobStore, Bytes, MimeType, NewBlob, StoredBlob};
use crate::{Limit, Owner, Purge, Result};

#[derive(Clone)]
pub(super) struct Kept {
    key: BlobKey,
    bytes: Bytes,
    mime_type: Option<MimeType>,
    created_at: Timestamp,
}

impl Filed for Kept {
    type Key = BlobKey;
    type Place = BlobKey;

    fn key(&self) -> BlobKey {
        self.key
    }

    fn place(&self) -> BlobKey {
        self.key
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.created_at)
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
        self.tables(|data, created_at| {
            let key = BlobKey::generate();
            data.blobs.put(owner, Kept { key, bytes, mime_type, created_at });
            Ok(StoredBlob::new(key, url(key)))
        })
    }

    async fn blob(&self, owner: &Owner, key: BlobKey) -> Result<Option<Blob>> {
        let blob = |Kept { bytes, mime_type, .. }| {
            let size = bytes.len() as u64;
            Blob::new(stream::iter([Ok(bytes)]).boxed(), size, mime_type)
        };
        self.tables(|data, _| Ok(data.blobs.get(owner, &key).cloned().map(blob)))
    }

    async fn blob_url(&self, owner: &Owner, key: BlobKey) -> Result<Option<String>> {
        self.tables(|data, _| Ok(data.blobs.get(owner, &key).map(|_| url(key))))
    }

    async fn delete_blob(&self, owner: &Owner, key: BlobKey) -> Result<()> {
        self.tables(|data, _| Ok(data.blobs.remove(owner, &key))).map(drop)
    }

    async fn purge_blobs(&self, purge: Purge) -> Result<u64> {
        self.tables(|data, _| Ok(data.blobs.purge(&purge).len() as u64))
    }

    async fn erase_blobs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.tables(|data, _| Ok(data.blobs.erase(owner, limit)))
    }
}
