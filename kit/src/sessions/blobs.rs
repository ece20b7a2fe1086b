use std::fmt;
use std::str::FromStr;

/// A piece of a blob. Cheap to clone.
pub use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt as _, TryStreamExt as _};
use storewright_macros::store_trait;

use crate::types::keys::{self, uuid_id};
use crate::{Error, Lifecycle, Limit, Owner, Purge, Result};

const MIME_BYTES: usize = 255;

/// Files of any size, such as attachments. It is no part of a SQL store.
///
/// ```
/// # use storewright::{sessions::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let key = store.put_blob(&owner, NewBlob::bytes("Paid: $25")).await?.key;
/// let blob = store.blob(&owner, key).await?.expect("it was just stored");
/// assert_eq!(blob.into_bytes().await?, "Paid: $25");
/// # Ok(()) }
/// ```
#[store_trait]
pub trait BlobStore: Lifecycle {
    /// Stores a blob under a new key. If its stream fails, that error is returned and nothing is
    /// stored.
    async fn put_blob(&self, owner: &Owner, blob: NewBlob) -> Result<StoredBlob>;

    /// One blob (`blob.exact`: with the bytes and the type that were put).
    async fn blob(&self, owner: &Owner, key: BlobKey) -> Result<Option<Blob>>;

    /// A fresh URL of a blob, if there is such a blob.
    async fn blob_url(&self, owner: &Owner, key: BlobKey) -> Result<Option<String>>;

    /// Deletes a blob, if there is one. A bucket cannot tell whether there was.
    async fn delete_blob(&self, owner: &Owner, key: BlobKey) -> Result<()>;

    /// Removes blobs that were put before the cut-off, and returns how many.
    async fn purge_blobs(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's blobs, and returns how many. Repeat it until it
    /// returns 0.
    async fn erase_blobs(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

uuid_id!(
    /// The UUIDv7 of a blob, within its owner. No other text parses as one, so a key from a client
    /// cannot name a path.
    BlobKey, "blob key", now_v7
);

/// The bytes of a blob, a piece at a time.
pub type ByteStream = BoxStream<'static, Result<Bytes>>;

/// A media type such as `text/plain; charset=utf-8`: up to 255 printable ASCII characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MimeType(String);

/// A blob to store.
#[non_exhaustive]
pub struct NewBlob {
    /// Its bytes.
    pub content: ByteStream,
    /// Its type.
    pub mime_type: Option<MimeType>,
}

/// Where a blob was put.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredBlob {
    /// What to keep, to reach it again.
    pub key: BlobKey,
    /// Where it can be read for now. Whoever has a presigned URL can read the blob.
    pub url: String,
}

/// A blob being read.
#[non_exhaustive]
pub struct Blob {
    /// Its bytes.
    pub content: ByteStream,
    /// How many there are.
    pub size: u64,
    /// Its type, if it was put with one.
    pub mime_type: Option<MimeType>,
}

impl MimeType {
    /// Checks that `text` has a type and a subtype, and is safe in an HTTP header.
    pub fn new(text: impl AsRef<str>) -> Result<Self> {
        let text = text.as_ref().trim_matches(' ');
        keys::check("MIME type", text, MIME_BYTES)?;
        let has_parts = text.split_once('/').is_some_and(|(a, b)| !a.is_empty() && !b.is_empty());
        if !has_parts || !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(Error::invalid("MIME type", "must be `type/subtype` in printable ASCII"));
        }
        Ok(Self(text.to_owned()))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl NewBlob {
    /// A blob that is in memory.
    pub fn bytes(bytes: impl Into<Bytes>) -> Self {
        Self::stream(stream::iter([Ok(bytes.into())]))
    }

    /// A blob that arrives a piece at a time.
    pub fn stream(content: impl Stream<Item = Result<Bytes>> + Send + 'static) -> Self {
        Self { content: content.boxed(), mime_type: None }
    }

    /// Sets its type.
    #[must_use]
    pub fn mime_type(mut self, mime_type: MimeType) -> Self {
        self.mime_type = Some(mime_type);
        self
    }
}

impl StoredBlob {
    /// The blob `key`, which can be read at `url`.
    pub fn new(key: BlobKey, url: impl Into<String>) -> Self {
        Self { key, url: url.into() }
    }
}

impl Blob {
    /// A blob of `size` bytes.
    pub fn new(content: ByteStream, size: u64, mime_type: Option<MimeType>) -> Self {
        Self { content, size, mime_type }
    }

    /// Reads all of it into memory.
    pub async fn into_bytes(self) -> Result<Bytes> {
        Ok(self.content.try_collect::<Vec<_>>().await?.concat().into())
    }
}

impl FromStr for MimeType {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        Self::new(text)
    }
}

impl fmt::Display for MimeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for NewBlob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewBlob").field("mime_type", &self.mime_type).finish_non_exhaustive()
    }
}

// Leaves the URL out: a presigned one is a credential.
impl fmt::Debug for StoredBlob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredBlob").field("key", &self.key).finish_non_exhaustive()
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { size, mime_type, .. } = self;
        f.debug_struct("Blob")
            .field("size", size)
            .field("mime_type", mime_type)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_is_a_key() {
        let key = BlobKey::generate();
        for crafted in ["", "..", "/etc/passwd", &format!("../x/{key}"), &format!("{key}.type")] {
            assert!(crafted.parse::<BlobKey>().is_err(), "{crafted}");
        }
    }

    #[test]
    fn a_type_cannot_add_a_header() {
        assert!(MimeType::new("text/plain; charset=utf-8").is_ok());
        for bad in ["", "text", "text/", "text/plain\r\nSet-Cookie: a=b", "text/é"] {
            assert!(MimeType::new(bad).is_err(), "{bad}");
        }
    }
}
