//! Where a blob is: `prefix/owner/key`, with the owner as a digest so that no id can name a path.

use object_store::path::{Path, PathPart};
use storewright::sessions::BlobKey;
use storewright::{Json, Owner, Result, Timestamp};
use uuid::Uuid;

use crate::ObjectBlobs;

/// Ends the name of the file with a blob's type.
const TYPE: &str = ".type";

/// One blob, by the folder of its owner.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name {
    folder: Path,
    key: BlobKey,
}

impl ObjectBlobs {
    pub(crate) fn folder_of(&self, owner: &Owner) -> Result<Path> {
        let digest = Json::encode(owner)?.digest().to_string().replace(':', "-");
        Ok(child(&self.prefix, &digest))
    }

    pub(crate) fn name(&self, owner: &Owner, key: BlobKey) -> Result<Name> {
        self.admit()?;
        Ok(Name { folder: self.folder_of(owner)?, key })
    }

    /// The blob that `object` is part of, unless it is none of this store's.
    pub(crate) fn name_of(&self, object: &Path) -> Option<Name> {
        let [owner, file] =
            <[_; 2]>::try_from(Vec::from_iter(object.prefix_match(&self.prefix)?)).ok()?;
        owner.as_ref().replace('-', ":").parse::<storewright::Digest>().ok()?;
        let key = file.as_ref().trim_end_matches(TYPE).parse().ok()?;
        Some(Name { folder: child(&self.prefix, owner.as_ref()), key })
    }
}

impl Name {
    pub(crate) fn content(&self) -> Path {
        child(&self.folder, &self.key.to_string())
    }

    pub(crate) fn mime_type(&self) -> Path {
        child(&self.folder, &format!("{}{TYPE}", self.key))
    }

    /// When its key was made, to the millisecond. A bucket's own times have only seconds.
    pub(crate) fn created_at(&self) -> Option<Timestamp> {
        let (seconds, nanos) = Uuid::from(self.key).get_timestamp()?.to_unix();
        Timestamp::new(seconds.try_into().ok()?, nanos.try_into().ok()?).ok()
    }
}

fn child(folder: &Path, name: &str) -> Path {
    folder.parts().chain([PathPart::from(name)]).collect()
}
