use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;
use uuid::Uuid;

use crate::contract::keys::text_id;
use crate::limits::{KEY_BYTES, NAME_BYTES};
use crate::{ByteSize, Lifecycle, Limit, Owner, Page, PageRequest, Purge, Result, Scope, Text};

/// Numbered versions of named secrets, which are sealed before they get here.
///
/// With the Cargo feature `vault`, a `Vault` seals, opens and rotates them.
///
/// ```
/// # use storewright::{operations::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let name = SecretName::new("payments-key")?;
/// let sealed = SealedSecret::new(name.clone(), 1, "2026".parse()?, Text::new("c2VhbGVk")?);
/// assert!(store.put_secret(&owner, sealed.clone()).await?);
/// assert_eq!(store.sealed_secret(&owner, &name, None).await?, Some(sealed));
/// # Ok(()) }
/// ```
#[store_trait(Secrets)]
pub trait SecretStore: Lifecycle {
    /// Stores the next version of a secret, and says whether it did.
    ///
    /// `secret.versions`: it does only if the version is one above the latest, or 1 for a new name.
    /// Of the writers of one version, exactly one is told so.
    async fn put_secret(&self, owner: &Owner, secret: SealedSecret) -> Result<bool>;

    /// One version of a secret, or with `None` the latest.
    async fn sealed_secret(
        &self,
        owner: &Owner,
        name: &SecretName,
        version: Option<u32>,
    ) -> Result<Option<SealedSecret>>;

    /// The names of an owner's secrets, oldest first, and no value.
    async fn secrets(&self, owner: &Owner, page: PageRequest) -> Result<Page<SecretInfo>>;

    /// Deletes every version of a secret, and says whether there was one.
    async fn delete_secret(&self, owner: &Owner, name: &SecretName) -> Result<bool>;

    /// The versions in `scope` that are sealed under `key`, in an order of the store's own.
    async fn secrets_under(
        &self,
        scope: &Scope,
        key: &KeyId,
        page: PageRequest,
    ) -> Result<Page<OwnedSecret>>;

    /// Replaces one version's key and ciphertext, and says whether it did.
    ///
    /// `secret.reseal`: it does only if the version is still exactly `old`, so a rotation brings
    /// back nothing that was deleted or replaced.
    async fn reseal_secret(
        &self,
        owner: &Owner,
        old: SealedSecret,
        key: KeyId,
        ciphertext: Text,
    ) -> Result<bool>;

    /// Removes versions that a newer one replaced before the cut-off, and returns how many.
    async fn purge_secret_versions(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's versions and names, and returns how many. Repeat it
    /// until it returns 0.
    async fn erase_secrets(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

text_id!(
    /// Names a secret within its owner. 1 to 512 bytes.
    SecretName, "secret name", KEY_BYTES
);
text_id!(
    /// Names one of the host's keys. 1 to 64 bytes.
    KeyId, "key id", NAME_BYTES
);

/// One version of a secret, as a store has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SealedSecret {
    /// Its secret.
    pub name: SecretName,
    /// Its number, from 1.
    pub version: u32,
    /// The key that it is sealed under.
    pub key_id: KeyId,
    /// The sealed value, which means nothing to a store.
    pub ciphertext: Text,
}

impl ByteSize for SealedSecret {
    fn byte_size(&self) -> usize {
        self.ciphertext.byte_size()
    }
}

/// What can be said of a secret without opening it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SecretInfo {
    /// Its place in the listing.
    pub(crate) id: Uuid,
    /// Its name.
    pub name: SecretName,
    /// Its latest version.
    pub version: u32,
    /// When that was stored.
    pub updated_at: Timestamp,
}

impl ByteSize for SecretInfo {
    fn byte_size(&self) -> usize {
        0
    }
}

/// A version of a secret, with its owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OwnedSecret {
    /// Whose it is.
    pub owner: Owner,
    /// The version.
    pub secret: SealedSecret,
}

impl OwnedSecret {
    /// `owner`'s `secret`.
    pub fn new(owner: Owner, secret: SealedSecret) -> Self {
        Self { owner, secret }
    }
}

impl ByteSize for OwnedSecret {
    fn byte_size(&self) -> usize {
        self.secret.byte_size()
    }
}

impl SealedSecret {
    /// That version of `name`.
    pub fn new(name: SecretName, version: u32, key_id: KeyId, ciphertext: Text) -> Self {
        Self { name, version, key_id, ciphertext }
    }

    /// What storing it at `now` makes of its secret's `current` state, unless it is not the next
    /// version.
    pub fn succeed(&self, current: Option<&SecretInfo>, now: Timestamp) -> Option<SecretInfo> {
        let is_next = current.map_or(0, |it| it.version).checked_add(1) == Some(self.version);
        let id = current.map_or_else(Uuid::now_v7, |it| it.id);
        is_next.then(|| SecretInfo {
            id,
            name: self.name.clone(),
            version: self.version,
            updated_at: now,
        })
    }

    /// It under another key, if `current` is still this.
    pub fn reseal(&self, current: Option<&Self>, key: &KeyId, ciphertext: &Text) -> Option<Self> {
        (current == Some(self)).then(|| Self {
            key_id: key.clone(),
            ciphertext: ciphertext.clone(),
            ..self.clone()
        })
    }
}
