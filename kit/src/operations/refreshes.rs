//! Refreshing a connection's token, one caller at a time.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Account, Connection, ConnectionState};
use crate::backend::RuleOutcome;
use crate::runtime::LeaseToken;
use crate::types::clock::whole_micros;
use crate::{Error, Owner, Result, Revision, Written, time_after};

/// A request to refresh a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RefreshRequest {
    /// Its account.
    pub account: Account,
    /// The revision at which the caller found its token stale.
    pub seen: Revision,
    /// How long the refresh may take before another caller may try.
    pub lease: Duration,
}

/// What asking to refresh did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use = "the caller may have to refresh the connection"]
pub enum Refresh {
    /// The caller must refresh it, and then finish the refresh.
    Yours(RefreshLease, Connection),
    /// Another caller is refreshing it. Read it again shortly.
    Busy,
    /// It has changed since the caller saw it, is not active, or is missing. This is how it is now.
    Unneeded(Option<Connection>),
}

/// The right to refresh one connection. One that has run out works until it passes on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RefreshLease {
    /// The connection's owner.
    pub owner: Owner,
    /// Its account.
    pub account: Account,
    /// What sets this lease apart from every other.
    pub token: LeaseToken,
}

/// How a refresh ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RefreshEnd {
    /// The new token is in the connection's secret, and expires then.
    Refreshed(Option<Timestamp>),
    /// The provider refused for good, so the owner must authorize it again.
    Refused,
    /// It did not work this time. Another caller may try at once.
    Failed,
}

impl RefreshRequest {
    /// A request that allows 30 seconds.
    pub fn new(account: Account, seen: Revision) -> Self {
        Self { account, seen, lease: Duration::from_secs(30) }
    }

    /// Sets its [`lease`](Self#structfield.lease).
    #[must_use]
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// What it does to `owner`'s `current` at `now`. A store keeps the connection in
    /// [`Refresh::Yours`].
    pub fn apply(&self, owner: &Owner, current: Option<&Connection>, now: Timestamp) -> Refresh {
        match current.cloned() {
            Some(it) if it.revision == self.seen && it.state == ConnectionState::Active => {
                if it.refreshing_until > Some(now) {
                    return Refresh::Busy;
                }
                let (token, until) = (LeaseToken::generate(), time_after(now, self.lease));
                let lease =
                    RefreshLease { owner: owner.clone(), account: it.account.clone(), token };
                Refresh::Yours(
                    lease,
                    Connection {
                        refresh_lease: Some(token.mark()),
                        refreshing_until: Some(until),
                        ..it
                    },
                )
            }
            other => Refresh::Unneeded(other),
        }
    }
}

impl RefreshLease {
    /// What `end` does to `current` at `now`. A store keeps the connection in [`Written::New`].
    /// The first end of a lease wins, and a repeat gets the connection as that left it.
    pub fn apply(
        &self,
        current: Option<&Connection>,
        end: &RefreshEnd,
        now: Timestamp,
    ) -> Result<Written<Connection>> {
        let it = current
            .filter(|it| it.refresh_lease == Some(self.token.mark()))
            .cloned()
            .ok_or(Error::LeaseLost)?;
        Ok(Written::New(match end {
            _ if it.refreshing_until.is_none() => return Ok(Written::Existing(it)),
            RefreshEnd::Refreshed(expiry) => {
                Connection { expires_at: expiry.map(whole_micros), ..it.revised(now) }
            }
            RefreshEnd::Refused => {
                Connection { state: ConnectionState::Reauthorize, ..it.revised(now) }
            }
            RefreshEnd::Failed => Connection { refresh_lease: None, refreshing_until: None, ..it },
        }))
    }
}

impl Connection {
    /// Refuses a token that is sealed for another secret than its own.
    pub fn check_secret(&self, token: &super::SealedSecret) -> Result<()> {
        match token.name == self.secret {
            true => Ok(()),
            false => Err(Error::invalid("secret", "is not the one that the connection names")),
        }
    }
}

impl RuleOutcome<Connection> for Refresh {
    fn kept(&mut self) -> Option<&mut Connection> {
        if let Self::Yours(_, connection) = self { Some(connection) } else { None }
    }
}
