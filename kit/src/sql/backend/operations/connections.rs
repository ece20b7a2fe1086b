//! Connections, and the authorizations that lead to them.

use async_trait::async_trait;
use storewright_roles::{AUTHORIZATIONS, CONNECTIONS, Role};

use crate::Feature::Connections;
use crate::operations::{
    Account, AccountId, Authorization, AuthorizationState, Connection, ConnectionState,
    ConnectionStore, NewAuthorization, NewConnection, Refresh, RefreshEnd, RefreshLease,
    RefreshRequest,
};
use crate::runtime::Provider;
use crate::sql::query::{BY_ID, Cx, Place, Stored, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

impl Textual for AccountId {}
impl Textual for ConnectionState {}

impl Stored for Connection {
    const ROLE: &'static Role = &CONNECTIONS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("secret", &self.secret)
            .pack("scopes", &self.scopes)
            .set("state", &self.state)
            .set("expires_at", &self.expires_at)
            .set("metadata", &self.metadata)
            .set("refresh_lease", &self.refresh_lease)
            .set("refreshing_until", &self.refreshing_until)
            .revision("id", self.revision)
            .set("updated_at", &self.updated_at)
            .set("revoked_at", &self.revoked_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            account: Account::new(row.get("provider")?, row.get("account")?),
            secret: row.get("secret")?,
            scopes: row.unpack("scopes")?,
            state: row.get("state")?,
            expires_at: row.get("expires_at")?,
            metadata: row.get("metadata")?,
            refresh_lease: row.get("refresh_lease")?,
            refreshing_until: row.get("refreshing_until")?,
            revision: row.revision("id")?,
            updated_at: row.get("updated_at")?,
            revoked_at: row.get("revoked_at")?,
        })
    }
}

impl Stored for Authorization {
    const ROLE: &'static Role = &AUTHORIZATIONS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("state_digest", &self.state_digest)
            .set("provider", &self.provider)
            .set("context", &self.context)
            .set("expires_at", &self.expires_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            state_digest: row.get("state_digest")?,
            provider: row.get("provider")?,
            context: row.get("context")?,
            expires_at: row.get("expires_at")?,
        })
    }
}

#[async_trait]
impl ConnectionStore for Optional<'_> {
    async fn begin_authorization(
        &self,
        owner: &Owner,
        authorization: NewAuthorization,
    ) -> Result<AuthorizationState> {
        writing!(self.with(Connections)?, "begin_authorization", |cx, owner, authorization| async {
            let (state, pending) = authorization.to_authorization(cx.now().await?);
            cx.add(of(owner), &pending).await.map(|_| state)
        })
    }

    async fn consume_authorization(
        &self,
        owner: &Owner,
        state: AuthorizationState,
    ) -> Result<Option<Authorization>> {
        writing!(self.with(Connections)?, "consume_authorization", |cx, owner, state| {
            consume(cx, of(owner).with("state_digest", &state.digest()))
        })
    }

    async fn connect_account(
        &self,
        owner: &Owner,
        connection: NewConnection,
    ) -> Result<Connection> {
        writing!(self.with(Connections)?, "connect_account", |cx, owner, connection| async {
            let rule =
                |current: Option<&_>, now| connection.to_connection(current, now).map(Written::New);
            Ok(cx.decide(at(owner, &connection.account), rule).await?.into_inner())
        })
    }

    async fn connection(&self, owner: &Owner, account: &Account) -> Result<Option<Connection>> {
        reading!(self.with(Connections)?, "connection", |cx, owner, account| {
            cx.find(at(owner, account))
        })
    }

    async fn connections(
        &self,
        owner: &Owner,
        provider: Option<Provider>,
        page: PageRequest,
    ) -> Result<Page<Connection>> {
        reading!(self.with(Connections)?, "connections", |cx, owner, provider, page| {
            cx.list(of(owner).with("provider", provider), BY_ID, page)
        })
    }

    async fn revoke_connection(&self, owner: &Owner, account: &Account) -> Result<bool> {
        writing!(self.with(Connections)?, "revoke_connection", |cx, owner, account| async {
            let rule = |current: Option<&_>, now| Ok(Connection::revoke(current, now));
            Ok(cx.decide(at(owner, account), rule).await?.is_some())
        })
    }

    async fn begin_refresh(&self, owner: &Owner, request: RefreshRequest) -> Result<Refresh> {
        writing!(self.with(Connections)?, "begin_refresh", |cx, owner, request| {
            cx.decide(at(owner, &request.account), |current, now| {
                Ok(request.apply(owner, current, now))
            })
        })
    }

    async fn finish_refresh(&self, lease: &RefreshLease, end: RefreshEnd) -> Result<Connection> {
        writing!(self.with(Connections)?, "finish_refresh", |cx, lease, end| async {
            let place = at(&lease.owner, &lease.account);
            Ok(cx.decide(place, |current, now| lease.apply(current, end, now)).await?.into_inner())
        })
    }

    async fn purge_authorizations(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Connections)?, "purge_authorizations", |cx, purge| {
            cx.purge_ended(&AUTHORIZATIONS, "expires_at", purge)
        })
    }

    async fn purge_connections(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Connections)?, "purge_connections", |cx, purge| {
            cx.purge_old(&CONNECTIONS, "revoked_at", purge)
        })
    }

    async fn erase_connections(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Connections)?, "erase_connections", |cx, owner, limit| {
            cx.erase_owner(&[&AUTHORIZATIONS, &CONNECTIONS], owner, *limit)
        })
    }
}

fn at<'a>(owner: &'a Owner, account: &Account) -> Place<'a> {
    of(owner).with("provider", &account.provider).with("account", &account.id)
}

async fn consume(cx: &mut Cx<'_>, place: Place<'_>) -> Result<Option<Authorization>> {
    let Some(pending) = cx.lock::<Authorization>(place.clone()).await? else { return Ok(None) };
    cx.remove::<Authorization>(place).await?;
    Ok((cx.now().await? < pending.expires_at).then_some(pending))
}
