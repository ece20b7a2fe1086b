//! Storewright's [`BlobStore`](storewright::sessions::BlobStore) on a local folder, or with the
//! feature `presign` on S3 or any other store of [`object_store`] that signs URLs.
//!
//! ```
//! use storewright::Owner;
//! use storewright::sessions::{BlobStore, NewBlob};
//! use storewright_object_store::ObjectBlobs;
//!
//! async fn attach(folder: &std::path::Path) -> storewright::Result<()> {
//!     let (blobs, owner) = (ObjectBlobs::folder(folder)?, Owner::user("42")?);
//!     let stored = blobs.put_blob(&owner, NewBlob::bytes("hello")).await?;
//!     assert!(stored.url.starts_with("file://"));
//!     Ok(())
//! }
//! ```

mod blobs;
mod download;
mod failures;
mod names;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The version of the crate whose stores this one takes.
pub use object_store;
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use storewright::{Error, Lifecycle, Result, async_trait};

/// Blobs as objects, named by a digest of their owner and by their key. Clones are the same handle.
#[derive(Clone)]
pub struct ObjectBlobs {
    objects: Arc<dyn ObjectStore>,
    backend: Backend,
    prefix: Path,
    closed: Arc<AtomicBool>,
    /// Whether the bucket has been seen to exist.
    has_bucket: Arc<AtomicBool>,
}

#[derive(Clone)]
enum Backend {
    /// Files have no attributes, so a blob's type is in a file beside it.
    Folder(Arc<LocalFileSystem>),
    #[cfg(feature = "presign")]
    Signed(Arc<dyn object_store::signer::Signer>, std::time::Duration),
}

impl ObjectBlobs {
    /// Blobs in `folder`, which is created if it is missing. Their URLs are `file://` ones.
    pub fn folder(folder: impl AsRef<std::path::Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let refusal = |cause: &dyn std::error::Error| {
            Error::invalid(format_args!("folder {}", folder.display()), cause)
        };
        std::fs::create_dir_all(folder).map_err(|cause| refusal(&cause))?;
        let files = LocalFileSystem::new_with_prefix(folder).map_err(|cause| refusal(&cause))?;
        let files = Arc::new(files.with_fsync(true));
        Ok(Self::on(files.clone(), Backend::Folder(files)))
    }

    /// Blobs in `bucket`. Their URLs are presigned GETs that last an hour.
    #[cfg(feature = "presign")]
    pub fn presigned(bucket: impl ObjectStore + object_store::signer::Signer) -> Self {
        let bucket = Arc::new(bucket);
        Self::on(bucket.clone(), Backend::Signed(bucket, std::time::Duration::from_hours(1)))
    }

    /// Sets how long a presigned URL lasts: from a second to a week, which is the most that S3, Google
    /// and Azure allow. With any other, a call that makes a URL is [`Error::Invalid`].
    #[cfg(feature = "presign")]
    #[must_use]
    pub fn url_lifetime(mut self, lifetime: std::time::Duration) -> Self {
        if let Backend::Signed(_, lasts) = &mut self.backend {
            *lasts = lifetime;
        }
        self
    }

    /// Keeps the blobs under `prefix`, such as `agents/blobs`.
    #[must_use]
    pub fn prefix(mut self, prefix: &str) -> Self {
        self.prefix = prefix.into();
        self
    }

    fn on(objects: Arc<dyn ObjectStore>, backend: Backend) -> Self {
        Self {
            objects,
            backend,
            prefix: Path::default(),
            closed: Arc::default(),
            has_bucket: Arc::default(),
        }
    }

    fn admit(&self) -> Result<()> {
        if self.closed.load(Ordering::Relaxed) { Err(Error::Closed) } else { Ok(()) }
    }
}

#[async_trait]
impl Lifecycle for ObjectBlobs {
    async fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
    }
}

// Leaves the store out, since it holds credentials.
impl std::fmt::Debug for ObjectBlobs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ObjectBlobs").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}
