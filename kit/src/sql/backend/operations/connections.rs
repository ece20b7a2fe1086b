//! Connections, and the authorizations that lead to them.

use async_trait::async_trait;

use crate::Feature::{Connections, Secrets};
use crate::operations::SealedSecret;
use crate::operations::{
    Account, AccountId, Authorization, AuthorizationState, Connection, ConnectionState,
    ConnectionStore, NewAuthorization, NewConnection, Refresh, RefreshEnd, RefreshLease,
    RefreshRequest,
};
use crate::runtime::{Order, Provider};
use crate::sql::query::{Cx, Place, Stored, by_id, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::sql::value::Textual;
use crate::{Error, Timestamp};
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

impl Textual for AccountId {}
impl Textual for ConnectionState {}

impl Stored for Connection {
    type Table = tables::Connections;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::SECRET, &self.secret)
            .pack(Col::SCOPES, &self.scopes)
            .set(Col::STATE, &self.state)
            .set(Col::EXPIRES_AT, &self.expires_at)
            .set(Col::METADATA, &self.metadata)
            .set(Col::REFRESH_LEASE, &self.refresh_lease)
            .set(Col::REFRESHING_UNTIL, &self.refreshing_until)
            .revision(Col::ID, self.revision)
            .set(Col::UPDATED_AT, &self.updated_at)
            .set(Col::REVOKED_AT, &self.revoked_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            account: Account::new(row.get(Col::PROVIDER)?, row.get(Col::ACCOUNT)?),
            secret: row.get(Col::SECRET)?,
            scopes: row.unpack(Col::SCOPES)?,
            state: row.get(Col::STATE)?,
            expires_at: row.get(Col::EXPIRES_AT)?,
            metadata: row.get(Col::METADATA)?,
            refresh_lease: row.get(Col::REFRESH_LEASE)?,
            refreshing_until: row.get(Col::REFRESHING_UNTIL)?,
            revision: row.revision(Col::ID)?,
            updated_at: row.get(Col::UPDATED_AT)?,
            revoked_at: row.get(Col::REVOKED_AT)?,
        })
    }
}

impl Stored for Authorization {
    type Table = tables::Authorizations;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::STATE_DIGEST, &self.state_digest)
            .set(Col::PROVIDER, &self.provider)
            .set(Col::CONTEXT, &self.context)
            .set(Col::EXPIRES_AT, &self.expires_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            state_digest: row.get(Col::STATE_DIGEST)?,
            provider: row.get(Col::PROVIDER)?,
            context: row.get(Col::CONTEXT)?,
            expires_at: row.get(Col::EXPIRES_AT)?,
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
            consume(cx, of(owner).with(Col::STATE_DIGEST, &state.digest()))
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
            cx.list(of(owner).with_some(Col::PROVIDER, provider), by_id(Order::OldestFirst), page)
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

    async fn finish_refresh_with(
        &self,
        lease: &RefreshLease,
        token: SealedSecret,
        expires_at: Option<Timestamp>,
    ) -> Result<Connection> {
        self.with(Secrets)?;
        writing!(
            self.with(Connections)?,
            "finish_refresh_with",
            |cx, lease, token, expires_at| async {
                let (place, end) =
                    (at(&lease.owner, &lease.account), RefreshEnd::Refreshed(*expires_at));
                let ended =
                    cx.decide(place, |current, now| lease.apply(current, &end, now)).await?;
                ended.get().check_secret(token)?;
                if ended.is_new() && !super::secrets::put(cx, &lease.owner, token).await? {
                    return Err(Error::LeaseLost);
                }
                Ok(ended.into_inner())
            }
        )
    }

    async fn purge_authorizations(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Connections)?, "purge_authorizations", |cx, purge| {
            cx.purge_ended(tables::Authorizations, Col::EXPIRES_AT, purge)
        })
    }

    async fn purge_connections(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Connections)?, "purge_connections", |cx, purge| {
            cx.purge_old(tables::Connections, Col::REVOKED_AT, purge)
        })
    }

    async fn erase_connections(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Connections)?, "erase_connections", |cx, owner, limit| {
            cx.erase_owner(
                &[tables::Authorizations::ROLE, tables::Connections::ROLE],
                owner,
                *limit,
            )
        })
    }
}

fn at<'a>(owner: &'a Owner, account: &Account) -> Place<'a, tables::Connections> {
    of(owner).with(Col::PROVIDER, &account.provider).with(Col::ACCOUNT, &account.id)
}

async fn consume(
    cx: &mut Cx<'_>,
    place: Place<'_, tables::Authorizations>,
) -> Result<Option<Authorization>> {
    let Some(pending) = cx.lock::<Authorization>(place.clone()).await? else { return Ok(None) };
    cx.remove::<Authorization>(place).await?;
    Ok((cx.now().await? < pending.expires_at).then_some(pending))
}
