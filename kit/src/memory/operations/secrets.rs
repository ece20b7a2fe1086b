use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use super::Operations;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::memory::index::fill;
use crate::operations::{KeyId, OwnedSecret, SealedSecret, SecretInfo, SecretName, SecretStore};
use crate::runtime::Order;
use crate::{Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, Scope, Text};

#[derive(Clone)]
pub(super) struct Kept {
    secret: SealedSecret,
    replaced_at: Option<Timestamp>,
}

impl Filed for SecretInfo {
    type Key = SecretName;
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        self.name.clone()
    }

    fn place(&self) -> Self::Place {
        self.id
    }
}

impl Filed for Kept {
    type Key = (SecretName, u32);
    type Place = Self::Key;

    fn key(&self) -> Self::Key {
        (self.secret.name.clone(), self.secret.version)
    }

    fn place(&self) -> Self::Place {
        self.key()
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("name", Some(&self.secret.name))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.replaced_at
    }

    fn queued(&self) -> Option<(String, Timestamp)> {
        Some((self.secret.key_id.to_string(), Timestamp::UNIX_EPOCH))
    }
}

impl Operations {
    pub(super) fn put_secret(
        &mut self,
        owner: &Owner,
        secret: SealedSecret,
        now: Timestamp,
    ) -> bool {
        let current = self.secrets.get(owner, &secret.name);
        let Some(next) = secret.succeed(current, now) else { return false };
        if let Some(earlier) =
            self.secret_versions.get(owner, &(secret.name.clone(), secret.version - 1)).cloned()
        {
            self.secret_versions.put(owner, Kept { replaced_at: Some(now), ..earlier });
        }
        self.secrets.put(owner, next);
        self.secret_versions.put(owner, Kept { secret, replaced_at: None });
        true
    }
}

#[async_trait]
impl SecretStore for MemoryStore {
    async fn put_secret(&self, owner: &Owner, secret: SealedSecret) -> Result<bool> {
        self.operations(|data, now| Ok(data.put_secret(owner, secret, now)))
    }

    async fn sealed_secret(
        &self,
        owner: &Owner,
        name: &SecretName,
        version: Option<u32>,
    ) -> Result<Option<SealedSecret>> {
        self.operations(|data, _| {
            let latest = data.secrets.get(owner, name).map(|it| it.version);
            let kept = version
                .or(latest)
                .and_then(|at| data.secret_versions.get(owner, &(name.clone(), at)));
            Ok(kept.map(|kept| kept.secret.clone()))
        })
    }

    async fn secrets(&self, owner: &Owner, page: PageRequest) -> Result<Page<SecretInfo>> {
        self.operations(|data, _| {
            data.secrets.page(("secrets", Order::OldestFirst), owner, vec![], &page)
        })
    }

    async fn delete_secret(&self, owner: &Owner, name: &SecretName) -> Result<bool> {
        self.operations(|data, _| {
            data.secret_versions.remove_with(owner, facet("name", Some(name)), usize::MAX);
            Ok(data.secrets.remove(owner, name).is_some())
        })
    }

    async fn secrets_under(
        &self,
        scope: &Scope,
        key: &KeyId,
        page: PageRequest,
    ) -> Result<Page<OwnedSecret>> {
        self.operations(|data, _| {
            let page = PageBuilder::new(&("secrets under", scope, key), &page)?;
            let after = page.after().cloned().map(|address| (Timestamp::UNIX_EPOCH, address));
            let line = data.secret_versions.line(scope, key.to_string(), after);
            fill(
                page,
                line.map(|(_, owner, kept)| {
                    ((owner.clone(), kept.key()), OwnedSecret::new(owner, kept.secret))
                }),
            )
        })
    }

    async fn reseal_secret(
        &self,
        owner: &Owner,
        old: SealedSecret,
        key: KeyId,
        ciphertext: Text,
    ) -> Result<bool> {
        self.operations(|data, _| {
            let address = (old.name.clone(), old.version);
            let reseal = |kept: &Kept| {
                Some(Kept { secret: old.reseal(Some(&kept.secret), &key, &ciphertext)?, ..*kept })
            };
            Ok(data
                .secret_versions
                .decide(owner, &address, |kept| Ok(kept.and_then(reseal)))?
                .is_some())
        })
    }

    async fn purge_secret_versions(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, _| Ok(data.secret_versions.purge(&purge).len() as u64))
    }

    async fn erase_secrets(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.operations(|data, _| {
            Ok(data.secrets.erase_after(&mut data.secret_versions, owner, limit))
        })
    }
}
