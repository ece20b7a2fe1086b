use std::collections::BTreeSet;
use std::io::ErrorKind;

use futures_util::{StreamExt as _, TryStreamExt as _};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{Attribute, Attributes, ObjectStoreExt as _};
use storewright::sessions::{Blob, BlobKey, BlobStore, ByteStream, MimeType, NewBlob, StoredBlob};
use storewright::{Error, Limit, Owner, Purge, Result, Scope, async_trait};
use tokio::io::AsyncWriteExt as _;

use crate::names::Name;
use crate::{Backend, ObjectBlobs, failure, found};

/// An upload holds the part that it fills, and those in flight.
const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 2;

/// A bucket makes up a `Content-Type` for an object without one, so the given one is kept here too.
const GIVEN_TYPE: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("storewright-type"));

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
            // The first error is the one to tell. Whatever this leaves, an erasure finds.
            let _ = self.remove(&name).await;
        }
        written.map(|()| StoredBlob::new(key, url))
    }

    async fn blob(&self, owner: &Owner, key: BlobKey) -> Result<Option<Blob>> {
        let name = self.name(owner, key)?;
        // The type is written first and deleted last, so a blob that is found after it has it.
        let beside = self.type_beside(&name).await?;
        let Some(object) = found(self.objects.get(&name.content()).await)? else { return Ok(None) };
        let mime_type =
            beside.or_else(|| object.attributes.get(&GIVEN_TYPE).map(|it| it.to_string()));
        let mime_type = mime_type.map(MimeType::new).transpose().map_err(Error::backend)?;
        let size = object.meta.size;
        Ok(Some(Blob::new(object.into_stream().map_err(failure).boxed(), size, mime_type)))
    }

    async fn blob_url(&self, owner: &Owner, key: BlobKey) -> Result<Option<String>> {
        let name = self.name(owner, key)?;
        match found(self.objects.head(&name.content()).await)? {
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

    async fn url(&self, name: &Name) -> Result<String> {
        let url = match &self.backend {
            Backend::Folder(files) => {
                let path = files.path_to_filesystem(&name.content()).map_err(failure)?;
                url::Url::from_file_path(path)
                    .map_err(|()| Error::backend("the folder has no URL"))?
            }
            #[cfg(feature = "presign")]
            Backend::Signed(signer, lifetime) => {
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
            while let Some(piece) = content.try_next().await? {
                writer.put(piece).await.map_err(failure)?;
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
            .map_err(|cause| cause.downcast().map_or_else(Error::backend, failure))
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
        found(self.objects.delete(&name.content()).await)?;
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
            && let Some(object) = objects.try_next().await.map_err(failure)?
        {
            due.extend(self.name_of(&object.location).filter(&is_due));
        }
        for name in &due {
            self.remove(name).await?;
        }
        Ok(due.len() as u64)
    }
}
