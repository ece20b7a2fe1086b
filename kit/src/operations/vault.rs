use std::fmt;

use secrecy::ExposeSecret as _;

use super::{
    Connection, ConnectionStore, KeyId, KeyRing, OwnedSecret, RefreshLease, SealedSecret,
    SecretName, SecretStore,
};
use crate::{Error, Owner, Page, PageRequest, Result, Scope, Timestamp, Unreadable};

/// Text that is hidden from `Debug`, and zeroed on drop.
#[derive(Clone, Debug)]
pub struct SecretString(secrecy::SecretString);

/// Seals secrets before they reach the store `S`, and opens them on their way back.
///
/// A value is bound to its owner, name and version, so a row that is copied does not open.
#[derive(Clone)]
pub struct Vault<S> {
    store: S,
    keys: KeyRing,
}

/// An opened version of a secret.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Secret {
    /// Its number, from 1.
    pub version: u32,
    /// Its value.
    pub value: SecretString,
}

impl SecretString {
    /// The text.
    pub fn expose_secret(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<String> for SecretString {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&str> for SecretString {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl<S: SecretStore> Vault<S> {
    /// A vault that seals with the current key of `keys`.
    pub fn new(store: S, keys: KeyRing) -> Self {
        Self { store, keys }
    }

    /// Stores `value`, of at most 64 KiB, as the next version of `name`, and returns its number.
    pub async fn put(&self, owner: &Owner, name: &SecretName, value: &SecretString) -> Result<u32> {
        // A round is lost only to another writer that won, or to an erasure.
        for _ in 0..100 {
            let latest = self.store.sealed_secret(owner, name, None).await?;
            let version = latest.map_or(0, |latest| latest.version).saturating_add(1);
            if self.store.put_secret(owner, self.keys.seal(owner, name, version, value)?).await? {
                return Ok(version);
            }
        }
        Err(Error::conflict("other writers keep changing this secret"))
    }

    /// The latest version of `name`.
    ///
    /// It is [`Error::NotConfigured`] if its key is not in the ring, and [`Error::Backend`] if it
    /// does not open.
    pub async fn get(&self, owner: &Owner, name: &SecretName) -> Result<Option<Secret>> {
        self.read(owner, name, None).await
    }

    /// One version of `name`.
    pub async fn get_version(
        &self,
        owner: &Owner,
        name: &SecretName,
        version: u32,
    ) -> Result<Option<Secret>> {
        self.read(owner, name, Some(version)).await
    }

    /// Seals one page of the versions under the key `old` anew, under the current key. The page's
    /// records are those versions, and its unreadable rows the ones that did not open.
    ///
    /// Each version moves in one step and opens under either key, so a rotation can stop anywhere
    /// and start again from the first page. Drop `old` from the ring once that page is empty.
    pub async fn rotate(
        &self,
        scope: &Scope,
        old: &KeyId,
        page: PageRequest,
    ) -> Result<Page<OwnedSecret>> {
        if *old == self.keys.current {
            return Err(Error::invalid(
                "key",
                "is the current one; name the one to rotate away from",
            ));
        }
        let mut page = self.store.secrets_under(scope, old, page).await?;
        for OwnedSecret { owner, secret } in std::mem::take(&mut page.records) {
            let SealedSecret { name, version, .. } = &secret;
            let new = match self.keys.open(&owner, name, &secret) {
                Err(Error::Backend(reason)) => {
                    page.unreadable.push(Unreadable::new(
                        format!("{owner}/{name}@{version}"),
                        reason.to_string(),
                    ));
                    continue;
                }
                value => self.keys.seal(&owner, name, *version, &value?)?,
            };
            if self
                .store
                .reseal_secret(&owner, secret, new.key_id.clone(), new.ciphertext.clone())
                .await?
            {
                page.records.push(OwnedSecret::new(owner, new));
            }
        }
        Ok(page)
    }

    async fn read(
        &self,
        owner: &Owner,
        name: &SecretName,
        version: Option<u32>,
    ) -> Result<Option<Secret>> {
        let Some(sealed) = self.store.sealed_secret(owner, name, version).await? else {
            return Ok(None);
        };
        Ok(Some(Secret { version: sealed.version, value: self.keys.open(owner, name, &sealed)? }))
    }
}

impl<S: SecretStore + ConnectionStore> Vault<S> {
    /// Ends the refresh of `connection` by storing its `new` token, in place of the `old` one that
    /// was used to get it.
    ///
    /// If a reconnect, a revocation or a deletion has come between, it is [`Error::LeaseLost`] and
    /// nothing is stored.
    pub async fn finish_refresh(
        &self,
        (lease, connection): (&RefreshLease, &Connection),
        old: &Secret,
        new: &SecretString,
        expires_at: Option<Timestamp>,
    ) -> Result<Connection> {
        let version = old.version.saturating_add(1);
        let token = self.keys.seal(&lease.owner, &connection.secret, version, new)?;
        self.store.finish_refresh_with(lease, token, expires_at).await
    }
}

impl<S> fmt::Debug for Vault<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vault").field("keys", &self.keys).finish_non_exhaustive()
    }
}
