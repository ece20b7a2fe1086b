//! Secrets. A version is added under its name's lock.

use async_trait::async_trait;

use crate::Feature::Secrets;
use crate::operations::{KeyId, OwnedSecret, SealedSecret, SecretInfo, SecretName, SecretStore};
use crate::runtime::Order;
use crate::sql::query::{Cx, Select, Stored, by_id, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, tables};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Scope, Text, Unreadable};

impl Textual for KeyId {}
impl Textual for SecretName {}

impl Stored for SecretInfo {
    type Table = tables::Secrets;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .set(Col::NAME, &self.name)
            .set(Col::VERSION, &self.version)
            .set(Col::UPDATED_AT, &self.updated_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            name: row.get(Col::NAME)?,
            version: row.get(Col::VERSION)?,
            updated_at: row.get(Col::UPDATED_AT)?,
        })
    }
}

impl Stored for SealedSecret {
    type Table = tables::SecretVersions;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::NAME, &self.name)
            .set(Col::VERSION, &self.version)
            .set(Col::KEY_ID, &self.key_id)
            .set(Col::CIPHERTEXT, &self.ciphertext)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            name: row.get(Col::NAME)?,
            version: row.get(Col::VERSION)?,
            key_id: row.get(Col::KEY_ID)?,
            ciphertext: row.get(Col::CIPHERTEXT)?,
        })
    }
}

#[async_trait]
impl SecretStore for Optional<'_> {
    async fn put_secret(&self, owner: &Owner, secret: SealedSecret) -> Result<bool> {
        writing!(self.with(Secrets)?, "put_secret", |cx, owner, secret| { put(cx, owner, secret) })
    }

    async fn sealed_secret(
        &self,
        owner: &Owner,
        name: &SecretName,
        version: Option<u32>,
    ) -> Result<Option<SealedSecret>> {
        reading!(self.with(Secrets)?, "sealed_secret", |cx, owner, name, version| {
            let versions = of(owner)
                .with(Col::NAME, name)
                .with_some(Col::VERSION, version)
                .select(cx.table::<SealedSecret>());
            versions.order_by(&[Col::VERSION], "DESC").record(cx)
        })
    }

    async fn secrets(&self, owner: &Owner, page: PageRequest) -> Result<Page<SecretInfo>> {
        reading!(self.with(Secrets)?, "secrets", |cx, owner, page| {
            cx.list(of(owner), by_id(Order::OldestFirst), page)
        })
    }

    async fn delete_secret(&self, owner: &Owner, name: &SecretName) -> Result<bool> {
        writing!(self.with(Secrets)?, "delete_secret", |cx, owner, name| async {
            Ok(cx.remove::<SecretInfo>(of(owner).with(Col::NAME, name)).await?
                && cx.remove::<SealedSecret>(of(owner).with(Col::NAME, name)).await?)
        })
    }

    async fn secrets_under(
        &self,
        scope: &Scope,
        key: &KeyId,
        page: PageRequest,
    ) -> Result<Page<OwnedSecret>> {
        reading!(self.with(Secrets)?, "secrets_under", |cx, scope, key, page| async {
            let table = cx.table::<SealedSecret>();
            let under =
                Select::new(table, table.in_scope(scope).and(table.is(Col::KEY_ID, key)), 1);
            let read = |row: &Record<'_, tables::SecretVersions>| {
                Ok(OwnedSecret::new(row.owner()?, SealedSecret::read(row)?))
            };
            under
                .page(cx, &("secrets under", scope, key), by_id(Order::OldestFirst), page, read)
                .await
        })
    }

    async fn reseal_secret(
        &self,
        owner: &Owner,
        old: SealedSecret,
        key: KeyId,
        ciphertext: Text,
    ) -> Result<bool> {
        writing!(self.with(Secrets)?, "reseal_secret", |cx, owner, old, key, ciphertext| async {
            let place = of(owner).with(Col::NAME, &old.name).with(Col::VERSION, &old.version);
            Ok(cx
                .decide(place, |current, _| Ok(old.reseal(current, key, ciphertext)))
                .await?
                .is_some())
        })
    }

    async fn purge_secret_versions(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Secrets)?, "purge_secret_versions", |cx, purge| {
            cx.purge_old(tables::SecretVersions, Col::REPLACED_AT, purge)
        })
    }

    async fn erase_secrets(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Secrets)?, "erase_secrets", |cx, owner, limit| {
            cx.erase_family((tables::Secrets, tables::SecretVersions), owner, *limit)
        })
    }
}

pub(super) async fn put(cx: &mut Cx<'_>, owner: &Owner, secret: &SealedSecret) -> Result<bool> {
    let (table, place) = (cx.table::<SealedSecret>(), of(owner).with(Col::NAME, &secret.name));
    let Some(next) =
        cx.decide(place.clone(), |current, now| Ok(secret.succeed(current, now))).await?
    else {
        return Ok(false);
    };
    let place = of(owner).with(Col::NAME, &secret.name);
    if next.version > 1 {
        let earlier = place.clone().with(Col::VERSION, &(next.version - 1)).filter(table);
        cx.update(table, &Cells::new().set(Col::REPLACED_AT, &next.updated_at), earlier).await?;
    }
    cx.add(place, secret).await.map(|_| true)
}
