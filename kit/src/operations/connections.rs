use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::{
    Authorization, AuthorizationState, NewAuthorization, Refresh, RefreshEnd, RefreshLease,
    RefreshRequest, SealedSecret, SecretName,
};
use crate::limits::{BATCH_ITEMS, KEY_BYTES};
use crate::rows::Record;
use crate::runtime::{LeaseMark, Provider};
use crate::types::Textual;
use crate::types::clock::whole_micros;
use crate::types::keys::text_id;
use crate::{
    ByteSize, Error, Json, Lifecycle, Limit, Owner, Page, PageRequest, Purge, Result, Revision,
};

/// An owner's links to outside accounts. A link names a secret, and never holds a token.
///
/// ```
/// # use storewright::{operations::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let sign_in = NewAuthorization::new("calendar".parse()?, Json::new("/settings")?);
/// let state = store.begin_authorization(&owner, sign_in).await?;
/// assert!(store.consume_authorization(&owner, state).await?.is_some());
/// assert!(store.consume_authorization(&owner, state).await?.is_none());
/// # Ok(()) }
/// ```
#[store_trait(Connections)]
pub trait ConnectionStore: Lifecycle {
    /// Records that the owner was sent to a provider, and returns the `state` value to send along.
    /// Only a digest of that value is stored.
    async fn begin_authorization(
        &self,
        owner: &Owner,
        authorization: NewAuthorization,
    ) -> Result<AuthorizationState>;

    /// Takes the pending authorization that a callback's `state` value stands for.
    ///
    /// `connection.state-once`: exactly one caller gets it, and nobody does once it has expired.
    async fn consume_authorization(
        &self,
        owner: &Owner,
        state: AuthorizationState,
    ) -> Result<Option<Authorization>>;

    /// Stores an active connection in place of any to its account, even a revoked one. Any refresh
    /// in flight loses its lease.
    async fn connect_account(&self, owner: &Owner, connection: NewConnection)
    -> Result<Connection>;

    /// One connection.
    async fn connection(&self, owner: &Owner, account: &Account) -> Result<Option<Connection>>;

    /// An owner's connections, or only those to `provider`, oldest first.
    async fn connections(
        &self,
        owner: &Owner,
        provider: Option<Provider>,
        page: PageRequest,
    ) -> Result<Page<Connection>>;

    /// Revokes a connection, and says whether this call did.
    ///
    /// `connection.revoked`: no refresh brings it back, not even one in flight.
    async fn revoke_connection(&self, owner: &Owner, account: &Account) -> Result<bool>;

    /// Asks for the right to refresh a connection's token.
    ///
    /// `connection.refresh`: of the callers that saw one revision, exactly one gets it at a time,
    /// and none once it has been refreshed.
    async fn begin_refresh(&self, owner: &Owner, request: RefreshRequest) -> Result<Refresh>;

    /// Ends a refresh. With a lease that has ended it is [`Error::LeaseLost`], and changes nothing.
    async fn finish_refresh(&self, lease: &RefreshLease, end: RefreshEnd) -> Result<Connection>;

    /// Stores the new token as the next version of the connection's secret, and ends the refresh as
    /// [`RefreshEnd::Refreshed`] does. A `Vault` seals the token and calls this.
    ///
    /// `connection.token`: both happen or neither. If the lease has ended, or the secret has been
    /// replaced or deleted since the version before, it is [`Error::LeaseLost`].
    async fn finish_refresh_with(
        &self,
        lease: &RefreshLease,
        token: SealedSecret,
        expires_at: Option<Timestamp>,
    ) -> Result<Connection> {
        let _ = (lease, token, expires_at);
        Err(Error::not_configured("`finish_refresh_with` of this store"))
    }

    /// Removes authorizations that have expired, and did so before the cut-off. Returns how many.
    async fn purge_authorizations(&self, purge: Purge) -> Result<u64>;

    /// Removes connections that were revoked before the cut-off, and returns how many.
    async fn purge_connections(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's authorizations and connections, and returns how many.
    /// Repeat it until it returns 0.
    async fn erase_connections(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

text_id!(
    /// A provider's id for an account. 1 to 512 bytes.
    AccountId, "account", KEY_BYTES
);
text_id!(
    /// Something that a provider lets a connection do, such as `calendar.read`. 1 to 512 bytes.
    AccessScope, "scope", KEY_BYTES
);

/// An account at a provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Record)]
#[record(table = connections, part_of = Connection)]
#[non_exhaustive]
pub struct Account {
    /// The provider.
    pub provider: Provider,
    /// Its id there.
    #[record(column = account)]
    pub id: AccountId,
}

impl Account {
    /// The account `id` at `provider`.
    pub fn new(provider: Provider, id: AccountId) -> Self {
        Self { provider, id }
    }
}

/// Whether a connection can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConnectionState {
    /// It can.
    Active,
    /// The provider refused a refresh, so its owner must authorize it again.
    Reauthorize,
    /// Its owner or the host ended it.
    Revoked,
}

impl Textual for ConnectionState {}

/// A connection that its owner has authorized.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewConnection {
    /// Whose it is at the provider.
    pub account: Account,
    /// The secret that holds its tokens.
    pub secret: SecretName,
    /// What it may do: up to 1,000 scopes.
    pub scopes: BTreeSet<AccessScope>,
    /// When its token expires.
    pub expires_at: Option<Timestamp>,
    /// Anything else to keep with it, such as a display name.
    pub metadata: Option<Json>,
}

/// A stored connection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = connections)]
#[non_exhaustive]
pub struct Connection {
    /// Whose it is at the provider.
    #[record(flatten)]
    pub account: Account,
    /// The secret that holds its tokens.
    pub secret: SecretName,
    /// What it may do.
    #[record(json)]
    pub scopes: BTreeSet<AccessScope>,
    /// Whether it can be used.
    pub state: ConnectionState,
    /// When its token expires.
    pub expires_at: Option<Timestamp>,
    /// Anything else kept with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::types::json::present")]
    pub metadata: Option<Json>,
    /// The lease of its latest refresh.
    pub(crate) refresh_lease: Option<LeaseMark>,
    /// When a refresh in flight may pass to another caller.
    pub refreshing_until: Option<Timestamp>,
    /// Changes when it is connected, refreshed or revoked.
    #[record(revision)]
    pub revision: Revision,
    /// When that last was.
    pub updated_at: Timestamp,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
}

impl ByteSize for Connection {
    fn byte_size(&self) -> usize {
        self.metadata.byte_size() + self.scopes.iter().map(|it| it.as_str().len()).sum::<usize>()
    }
}

impl NewConnection {
    /// A connection with no scopes or expiry.
    pub fn new(account: Account, secret: SecretName) -> Self {
        Self { account, secret, scopes: BTreeSet::new(), expires_at: None, metadata: None }
    }

    /// Sets its [`scopes`](Self#structfield.scopes).
    #[must_use]
    pub fn scopes(mut self, scopes: BTreeSet<AccessScope>) -> Self {
        self.scopes = scopes;
        self
    }

    /// Sets its [`expires_at`](Self#structfield.expires_at).
    #[must_use]
    pub fn expires_at(mut self, expires_at: Timestamp) -> Self {
        self.expires_at = Some(expires_at);
        self
    }

    /// Sets its [`metadata`](Self#structfield.metadata).
    #[must_use]
    pub fn metadata(mut self, metadata: Json) -> Self {
        self.metadata = Some(metadata);
        self
    }

    /// The connection that a store makes of this at `now`, in place of `current`. It refuses more
    /// than 1,000 scopes.
    pub fn to_connection(
        &self,
        current: Option<&Connection>,
        now: Timestamp,
    ) -> Result<Connection> {
        if self.scopes.len() > BATCH_ITEMS {
            let reason = format!("must be at most {BATCH_ITEMS}, and are {}", self.scopes.len());
            return Err(Error::invalid("scopes", reason));
        }
        let Self { account, secret, scopes, expires_at, metadata } = self.clone();
        Ok(Connection {
            account,
            secret,
            scopes,
            state: ConnectionState::Active,
            expires_at: expires_at.map(whole_micros),
            metadata,
            refresh_lease: None,
            refreshing_until: None,
            revision: current.map_or_else(Revision::first, |it| it.revision.next()),
            updated_at: now,
            revoked_at: None,
        })
    }
}

impl Connection {
    /// What revoking does to `current` at `now`, if anything.
    pub fn revoke(current: Option<&Self>, now: Timestamp) -> Option<Self> {
        let it = current.filter(|it| it.state != ConnectionState::Revoked)?.clone().revised(now);
        Some(Self {
            state: ConnectionState::Revoked,
            refresh_lease: None,
            revoked_at: Some(now),
            ..it
        })
    }

    pub(super) fn revised(self, now: Timestamp) -> Self {
        Self { refreshing_until: None, revision: self.revision.next(), updated_at: now, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_are_bounded() -> Result<()> {
        let with = |count: usize| {
            let scopes = (0..count).map(|number| number.to_string().parse());
            let account = Account::new("mail".parse()?, "ann".parse()?);
            let new = NewConnection::new(account, "token".parse()?);
            new.scopes(scopes.collect::<Result<_>>()?).to_connection(None, Timestamp::UNIX_EPOCH)
        };
        assert_eq!(with(1_000)?.scopes.len(), 1_000);
        let refusal = with(1_001).unwrap_err().to_string();
        assert_eq!(refusal, "invalid scopes: must be at most 1000, and are 1001");
        Ok(())
    }
}
