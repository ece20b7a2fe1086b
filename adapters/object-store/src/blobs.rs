use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::sync::atomic::Ordering;

use futures_util::{StreamExt as _, TryStreamExt as _};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{Attribute, Attributes, GetOptions, ObjectStoreExt as _};
use storewright::sessions::{Blob, BlobKey, BlobStore, ByteStream, MimeType, NewBlob, StoredBlob};
use storewright::{Error, Limit, Owner, Purge, Result, Scope, async_trait};
use tokio::io::AsyncWriteExt as _;

use crate::failures::{failure, failure_of_bucket, found};
use crate::names::Name;
use crate::{Backend, ObjectBlobs, download};

/// An upload holds the part that it fills, and those in flight.
const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 2;
/// A bucket takes at most 10,000 parts.
const BUCKET_BYTES: u64 = 10_000 * PART_BYTES as u64;

/// A bucket makes up a `Content-Type` for an object without one, so the given one is kept here too.
/// Azure wants the name to be an identifier.
const GIVEN_TYPE: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("storewright_type"));
/// Where blobs of format version 1 have it.
const GIVEN_TYPE_V1: Attribute =
    Attribute::Metadata(std::borrow::Cow::Borrowed("storewright-type"));

#[async_trait]
impl BlobStore for ObjectBlobs {
    async fn put_blob(&self, owner: &Owner, blob: NewBlob) -> Result<StoredBlob> {
        let key = BlobKey::generate();
        let name = self.name(owner, key)?;
        let (url, mut attributes) = (self.url(&name).await?, Attributes::new());
        match blob.mime_type.map(|it| it.to_string()) {
            Some(text) if self.is_folder() => {
                drop(self.objects.put(&name.mime_type(), text.into()).await.map_err(failure)?)
            }
            Some(text) => {
                attributes = Attributes::from_iter([
                    (Attribute::ContentType, text.clone()),
                    (GIVEN_TYPE, text),
                ])
            }
            None => {}
        }
        let written = self.write(name.content(), attributes, blob.content).await;
        if written.is_err() {
            // Report the first error. If this cleanup fails too, an erasure removes what is left.
            let _ = self.remove(&name).await;
        }
        written.map(|()| StoredBlob::new(key, url))
    }

    async fn blob(&self, owner: &Owner, key: BlobKey) -> Result<Option<Blob>> {
        let name = self.name(owner, key)?;
        // The type is written first and deleted last, so a blob that is found after it has it.
        let beside = self.type_beside(&name).await?;
        let (path, options) = (name.content(), GetOptions::new().with_head(!self.is_folder()));
        let Some(object) = self.found(self.objects.get_opts(&path, options).await).await? else {
            return Ok(None);
        };
        let given = [GIVEN_TYPE, GIVEN_TYPE_V1].iter().find_map(|name| object.attributes.get(name));
        let mime_type = beside.or(given.map(|it| it.to_string()));
        let mime_type = mime_type.map(MimeType::new).transpose().map_err(Error::backend)?;
        let size = object.meta.size;
        let content = match self.is_folder() {
            true => object.into_stream().map_err(failure).boxed(),
            false => download::in_parts(self.objects.clone(), path, size),
        };
        Ok(Some(Blob::new(content, size, mime_type)))
    }

    async fn blob_url(&self, owner: &Owner, key: BlobKey) -> Result<Option<String>> {
        let name = self.name(owner, key)?;
        match self.found(self.objects.head(&name.content()).await).await? {
            Some(_) => self.url(&name).await.map(Some),
            None => Ok(None),
        }
    }

    async fn delete_blob(&self, owner: &Owner, key: BlobKey) -> Result<()> {
        self.remove(&self.name(owner, key)?).await
    }

    async fn purge_blobs(&self, purge: Purge) -> Result<u64> {
        let is_old = |name: &Name| name.created_at().is_some_and(|at| at < purge.before);
        self.remove_some(&purge.scope, purge.limit, is_old).await
    }

    async fn erase_blobs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        let removed = self.remove_some(&owner.into(), limit, |_| true).await?;
        // A process that dies in an upload leaves a file that no listing shows.
        if let (0, Backend::Folder(files)) = (removed, &self.backend) {
            let folder = files.path_to_filesystem(&self.folder_of(owner)?).map_err(failure)?;
            match tokio::fs::remove_dir_all(folder).await {
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    return Err(Error::backend(cause));
                }
                _ => {}
            }
        }
        Ok(removed)
    }
}

impl ObjectBlobs {
    fn is_folder(&self) -> bool {
        matches!(self.backend, Backend::Folder(_))
    }

    /// `None` if the object is missing. A bucket that is missing gives the same answer, so the first
    /// such answer is checked by a listing.
    async fn found<T>(&self, answer: object_store::Result<T>) -> Result<Option<T>> {
        let answer = found(answer)?;
        if answer.is_none() && !self.is_folder() && !self.has_bucket.load(Ordering::Relaxed) {
            self.objects.list(Some(&self.prefix)).try_next().await.map_err(failure_of_bucket)?;
            self.has_bucket.store(true, Ordering::Relaxed);
        }
        Ok(answer)
    }

    async fn url(&self, name: &Name) -> Result<String> {
        let url = match &self.backend {
            Backend::Folder(files) => {
                let path = files.path_to_filesystem(&name.content()).map_err(failure)?;
                url::Url::from_file_path(path)
                    .map_err(|()| Error::backend("the folder has no URL"))?
            }
            #[cfg(feature = "presign")]
            Backend::Signed(signer, lifetime) => {
                if !(1..=7 * 24 * 3_600).contains(&lifetime.as_secs()) {
                    return Err(Error::invalid("URL lifetime", "must be from a second to a week"));
                }
                let get = object_store::signer::Method::GET;
                signer.signed_url(get, &name.content(), *lifetime).await.map_err(failure)?
            }
        };
        Ok(url.into())
    }

    async fn write(
        &self,
        path: Path,
        attributes: Attributes,
        mut content: ByteStream,
    ) -> Result<()> {
        let writer = BufWriter::with_capacity(self.objects.clone(), path, PART_BYTES);
        let mut writer = writer.with_max_concurrency(PARTS_IN_FLIGHT).with_attributes(attributes);
        let copied = async {
            let mut size = 0;
            while let Some(piece) = content.try_next().await? {
                size += piece.len() as u64;
                if size > BUCKET_BYTES && !self.is_folder() {
                    return Err(Error::invalid("blob", "must be at most 78 GiB in a bucket"));
                }
                writer.put(piece).await.map_err(failure_of_bucket)?;
            }
            Ok(())
        };
        if let Err(error) = copied.await {
            let _ = writer.abort().await;
            return Err(error);
        }
        writer
            .shutdown()
            .await
            .map_err(|cause| cause.downcast().map_or_else(Error::backend, failure_of_bucket))
    }

    async fn type_beside(&self, name: &Name) -> Result<Option<String>> {
        if self.is_folder()
            && let Some(file) = found(self.objects.get(&name.mime_type()).await)?
        {
            return String::from_utf8(file.bytes().await.map_err(failure)?.into())
                .map(Some)
                .map_err(Error::backend);
        }
        Ok(None)
    }

    async fn remove(&self, name: &Name) -> Result<()> {
        self.found(self.objects.delete(&name.content()).await).await?;
        if self.is_folder() {
            found(self.objects.delete(&name.mime_type()).await)?;
        }
        Ok(())
    }

    async fn remove_some(
        &self,
        scope: &Scope,
        limit: Limit,
        is_due: impl Fn(&Name) -> bool,
    ) -> Result<u64> {
        self.admit()?;
        let folder = match scope {
            Scope::Owner(owner) => self.folder_of(owner)?,
            Scope::All => self.prefix.clone(),
        };
        let (mut objects, mut due) = (self.objects.list(Some(&folder)), BTreeSet::new());
        while due.len() < limit.get()
            && let Some(object) = objects.try_next().await.map_err(failure_of_bucket)?
        {
            due.extend(self.name_of(&object.location).filter(&is_due));
        }
        for name in &due {
            self.remove(name).await?;
        }
        Ok(due.len() as u64)
    }
}
