//! Secrets. A version is added under its name's lock.

use async_trait::async_trait;
use storewright_roles::{Role, SECRET_VERSIONS, SECRETS};

use crate::Feature::Secrets;
use crate::operations::{KeyId, OwnedSecret, SealedSecret, SecretInfo, SecretName, SecretStore};
use crate::sql::query::{BY_ID, Cx, Select, Stored, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Scope, Text, Unreadable};

impl Textual for KeyId {}
impl Textual for SecretName {}

impl Stored for SecretInfo {
    const ROLE: &'static Role = &SECRETS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("id", &self.id)
            .set("name", &self.name)
            .set("version", &self.version)
            .set("updated_at", &self.updated_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            version: row.get("version")?,
            updated_at: row.get("updated_at")?,
        })
    }
}

impl Stored for SealedSecret {
    const ROLE: &'static Role = &SECRET_VERSIONS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("name", &self.name)
            .set("version", &self.version)
            .set("key_id", &self.key_id)
            .set("ciphertext", &self.ciphertext)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            name: row.get("name")?,
            version: row.get("version")?,
            key_id: row.get("key_id")?,
            ciphertext: row.get("ciphertext")?,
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
                .with("name", name)
                .with("version", version)
                .select(cx.table::<SealedSecret>());
            versions.order_by(&["version"], "DESC").record(cx)
        })
    }

    async fn secrets(&self, owner: &Owner, page: PageRequest) -> Result<Page<SecretInfo>> {
        reading!(self.with(Secrets)?, "secrets", |cx, owner, page| {
            cx.list(of(owner), BY_ID, page)
        })
    }

    async fn delete_secret(&self, owner: &Owner, name: &SecretName) -> Result<bool> {
        writing!(self.with(Secrets)?, "delete_secret", |cx, owner, name| async {
            let place = of(owner).with("name", name);
            Ok(cx.remove::<SecretInfo>(place.clone()).await?
                && cx.remove::<SealedSecret>(place).await?)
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
            let under = Select::new(table, table.in_scope(scope).and(table.is("key_id", key)), 1);
            let read =
                |row: &Record<'_>| Ok(OwnedSecret::new(row.owner()?, SealedSecret::read(row)?));
            under.page(cx, &("secrets under", scope, key), BY_ID, page, read).await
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
            let place = of(owner).with("name", &old.name).with("version", &old.version);
            Ok(cx
                .decide(place, |current, _| Ok(old.reseal(current, key, ciphertext)))
                .await?
                .is_some())
        })
    }

    async fn purge_secret_versions(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Secrets)?, "purge_secret_versions", |cx, purge| {
            cx.purge_old(&SECRET_VERSIONS, "replaced_at", purge)
        })
    }

    async fn erase_secrets(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Secrets)?, "erase_secrets", |cx, owner, limit| {
            cx.erase_family((&SECRETS, &SECRET_VERSIONS), owner, *limit)
        })
    }
}

async fn put(cx: &mut Cx<'_>, owner: &Owner, secret: &SealedSecret) -> Result<bool> {
    let (table, place) = (cx.table::<SealedSecret>(), of(owner).with("name", &secret.name));
    let Some(next) =
        cx.decide(place.clone(), |current, now| Ok(secret.succeed(current, now))).await?
    else {
        return Ok(false);
    };
    if next.version > 1 {
        let earlier = place.clone().with("version", &(next.version - 1)).filter(table);
        cx.update(table, &Cells::new().set("replaced_at", &next.updated_at), earlier).await?;
    }
    cx.add(place, secret).await.map(|_| true)
}
