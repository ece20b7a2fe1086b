use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use crate::Error;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::operations::SealedSecret;
use crate::operations::{
    Account, Authorization, AuthorizationState, Connection, ConnectionStore, NewAuthorization,
    NewConnection, Refresh, RefreshEnd, RefreshLease, RefreshRequest,
};
use crate::runtime::{Order, Provider};
use crate::{Digest, Limit, Owner, Page, PageRequest, Purge, Result, Written};

impl Filed for Connection {
    type Key = Account;
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        self.account.clone()
    }

    fn place(&self) -> Self::Place {
        self.revision.incarnation
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("provider", Some(&self.account.provider))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.revoked_at
    }
}

impl Filed for Authorization {
    type Key = Digest;
    type Place = Digest;

    fn key(&self) -> Self::Key {
        self.state_digest
    }

    fn place(&self) -> Self::Place {
        self.state_digest
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

#[async_trait]
impl ConnectionStore for MemoryStore {
    async fn begin_authorization(
        &self,
        owner: &Owner,
        authorization: NewAuthorization,
    ) -> Result<AuthorizationState> {
        self.operations(|data, now| {
            let (state, pending) = authorization.to_authorization(now);
            data.authorizations.put(owner, pending);
            Ok(state)
        })
    }

    async fn consume_authorization(
        &self,
        owner: &Owner,
        state: AuthorizationState,
    ) -> Result<Option<Authorization>> {
        self.operations(|data, now| {
            Ok(data.authorizations.remove(owner, &state.digest()).filter(|it| now < it.expires_at))
        })
    }

    async fn connect_account(
        &self,
        owner: &Owner,
        connection: NewConnection,
    ) -> Result<Connection> {
        self.operations(|data, now| {
            let current = data.connections.get(owner, &connection.account);
            let next = connection.to_connection(current, now)?;
            Ok(data.connections.put(owner, next))
        })
    }

    async fn connection(&self, owner: &Owner, account: &Account) -> Result<Option<Connection>> {
        self.operations(|data, _| Ok(data.connections.get(owner, account).cloned()))
    }

    async fn connections(
        &self,
        owner: &Owner,
        provider: Option<Provider>,
        page: PageRequest,
    ) -> Result<Page<Connection>> {
        self.operations(|data, _| {
            let facets = vec![facet("provider", provider)];
            data.connections.page(("connections", Order::OldestFirst), owner, facets, &page)
        })
    }

    async fn revoke_connection(&self, owner: &Owner, account: &Account) -> Result<bool> {
        self.operations(|data, now| {
            Ok(data
                .connections
                .decide(owner, account, |current| Ok(Connection::revoke(current, now)))?
                .is_some())
        })
    }

    async fn begin_refresh(&self, owner: &Owner, request: RefreshRequest) -> Result<Refresh> {
        self.operations(|data, now| {
            data.connections
                .decide(owner, &request.account, |current| Ok(request.apply(owner, current, now)))
        })
    }

    async fn finish_refresh(&self, lease: &RefreshLease, end: RefreshEnd) -> Result<Connection> {
        self.operations(|data, now| {
            data.connections
                .decide(&lease.owner, &lease.account, |current| lease.apply(current, &end, now))
                .map(Written::into_inner)
        })
    }

    async fn finish_refresh_with(
        &self,
        lease: &RefreshLease,
        token: SealedSecret,
        expires_at: Option<Timestamp>,
    ) -> Result<Connection> {
        self.operations(|data, now| {
            let current = data.connections.get(&lease.owner, &lease.account);
            let ended = lease.apply(current, &RefreshEnd::Refreshed(expires_at), now)?;
            ended.get().check_secret(&token)?;
            match ended {
                Written::Existing(connection) => Ok(connection),
                Written::New(_) if !data.put_secret(&lease.owner, token, now) => {
                    Err(Error::LeaseLost)
                }
                Written::New(connection) => Ok(data.connections.put(&lease.owner, connection)),
            }
        })
    }

    async fn purge_authorizations(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, now| Ok(data.authorizations.purge_ended(&purge, now)))
    }

    async fn purge_connections(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, _| Ok(data.connections.purge(&purge).len() as u64))
    }

    async fn erase_connections(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.operations(|data, _| {
            Ok(data.connections.erase_after(&mut data.authorizations, owner, limit))
        })
    }
}
