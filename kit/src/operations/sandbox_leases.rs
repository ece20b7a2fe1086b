//! Who may start or stop a sandbox.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{ExternalId, Sandbox, SandboxState};
use crate::backend::RuleOutcome;
use crate::runtime::{LeaseToken, Provider};
use crate::types::clock::time_before;
use crate::{Error, FailureText, Json, Key, Limit, Owner, Result, Scope, Written, time_after};

/// A request to use a sandbox.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SandboxRequest {
    /// Names it within its owner, such as a conversation.
    pub key: Key,
    /// Who is to run it, if it has to be provisioned.
    pub provider: Provider,
    /// Anything else to keep with it then.
    pub metadata: Option<Json>,
    /// How long provisioning may take unless its lease is renewed.
    pub lease: Duration,
}

/// What acquiring a sandbox did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use = "the caller may have to provision the sandbox"]
pub enum Acquired {
    /// It can be used, and this counts as a use.
    Ready(Sandbox),
    /// The caller must start it, and then report [`SandboxUpdate::Ready`].
    Provision(SandboxClaim),
    /// Another caller is starting or stopping it. Ask again later.
    Busy(Sandbox),
}

/// The right to provision or stop one sandbox. One that has run out works until it passes on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SandboxLease {
    /// The sandbox's owner.
    pub owner: Owner,
    /// Its key.
    pub key: Key,
    /// What sets this lease apart from every other.
    pub token: LeaseToken,
}

/// A sandbox to provision or to stop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SandboxClaim {
    /// The right to.
    pub lease: SandboxLease,
    /// The sandbox.
    pub sandbox: Sandbox,
}

/// What the holder of a lease tells the store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SandboxUpdate {
    /// The lease is to last this long from now, unless it lasts longer.
    Renew(Duration),
    /// It has started, under this id. A reaper cannot say so.
    Ready(ExternalId),
    /// It is gone.
    Stopped,
    /// It could not be started or stopped. One that may still run keeps its id, and is reaped again.
    Failed(FailureText),
}

/// A request for idle sandboxes to stop.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reaping {
    /// Whose.
    pub scope: Scope,
    /// Only those that were last used longer ago than this.
    pub idle_for: Duration,
    /// The most to take.
    pub limit: Limit,
    /// How long stopping may take unless a lease is renewed.
    pub lease: Duration,
}

impl SandboxRequest {
    /// A request that allows two minutes for provisioning.
    pub fn new(key: Key, provider: Provider) -> Self {
        Self { key, provider, metadata: None, lease: Duration::from_mins(2) }
    }

    /// Sets its [`metadata`](Self#structfield.metadata).
    #[must_use]
    pub fn metadata(mut self, metadata: Json) -> Self {
        self.metadata = Some(metadata);
        self
    }

    /// Sets its [`lease`](Self#structfield.lease).
    #[must_use]
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// What acquiring does to `owner`'s `current` at `now`. A store keeps the sandbox in the answer,
    /// unless that is [`Acquired::Busy`].
    pub fn apply(&self, owner: &Owner, current: Option<&Sandbox>, now: Timestamp) -> Acquired {
        if let Some(it) = current.cloned() {
            match it.state {
                SandboxState::Ready => {
                    return Acquired::Ready(Sandbox {
                        last_used_at: it.last_used_at.max(now),
                        ..it
                    });
                }
                // Even a reaper that has gone quiet may be stopping it. Another reaper takes over.
                SandboxState::Stopping => return Acquired::Busy(it),
                _ if it.lease_until > Some(now) => return Acquired::Busy(it),
                _ => {}
            }
        }
        let Self { key, provider, metadata, lease } = self.clone();
        let id = current.map_or_else(Uuid::now_v7, |it| it.id);
        let sandbox = Sandbox {
            id,
            key,
            provider,
            state: SandboxState::Provisioning,
            external_id: None,
            metadata,
            token: None,
            lease_until: None,
            last_used_at: now,
            error: None,
            finished_at: None,
        };
        Acquired::Provision(SandboxClaim::new(owner, sandbox, time_after(now, lease)))
    }
}

impl Reaping {
    /// Asks for up to 50, for two minutes.
    pub fn new(scope: impl Into<Scope>, idle_for: Duration) -> Self {
        Self {
            scope: scope.into(),
            idle_for,
            limit: Limit::default(),
            lease: Duration::from_mins(2),
        }
    }

    /// Sets its [`limit`](Self#structfield.limit).
    #[must_use]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limit = limit;
        self
    }

    /// Sets its [`lease`](Self#structfield.lease).
    #[must_use]
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// At `now`, a sandbox is idle if its last use was strictly before this instant.
    pub fn cut_off(&self, now: Timestamp) -> Timestamp {
        time_before(now, self.idle_for)
    }

    /// The claim on `owner`'s `sandbox` at `now`, if it is idle and no lease on it lasts.
    pub fn apply(&self, owner: &Owner, sandbox: &Sandbox, now: Timestamp) -> Option<SandboxClaim> {
        let is_free = sandbox.idle_since()? < self.cut_off(now) && sandbox.lease_until <= Some(now);
        let stopping = Sandbox { state: SandboxState::Stopping, error: None, ..sandbox.clone() };
        is_free.then(|| SandboxClaim::new(owner, stopping, time_after(now, self.lease)))
    }
}

impl SandboxLease {
    /// What `update` does to `current` at `now`. A store keeps the sandbox in [`Written::New`].
    pub fn apply(
        &self,
        current: Option<&Sandbox>,
        update: &SandboxUpdate,
        now: Timestamp,
    ) -> Result<Written<Sandbox>> {
        let it = current
            .filter(|it| it.token == Some(self.token.mark()))
            .cloned()
            .ok_or(Error::LeaseLost)?;
        let is_repeat = match update {
            SandboxUpdate::Renew(_) => false,
            SandboxUpdate::Ready(id) => {
                it.state == SandboxState::Ready && it.external_id.as_ref() == Some(id)
            }
            SandboxUpdate::Stopped => it.state == SandboxState::Stopped,
            SandboxUpdate::Failed(_) => it.lease_until.is_none() && it.error.is_some(),
        };
        Ok(Written::New(match update.clone() {
            _ if is_repeat => return Ok(Written::Existing(it)),
            _ if it.lease_until.is_none() => return Err(Error::LeaseLost),
            SandboxUpdate::Renew(length) => {
                Sandbox { lease_until: it.lease_until.max(Some(time_after(now, length))), ..it }
            }
            SandboxUpdate::Ready(_) if it.state == SandboxState::Stopping => {
                return Err(Error::conflict("a lease to stop a sandbox cannot make it ready"));
            }
            SandboxUpdate::Ready(id) => Sandbox {
                state: SandboxState::Ready,
                external_id: Some(id),
                lease_until: None,
                last_used_at: now,
                ..it
            },
            SandboxUpdate::Stopped => it.ended(None, now),
            SandboxUpdate::Failed(error) if it.external_id.is_some() => {
                Sandbox { state: SandboxState::Ready, lease_until: None, error: Some(error), ..it }
            }
            SandboxUpdate::Failed(error) => it.ended(Some(error), now),
        }))
    }
}

impl SandboxClaim {
    fn new(owner: &Owner, sandbox: Sandbox, until: Timestamp) -> Self {
        let token = LeaseToken::generate();
        let lease = SandboxLease { owner: owner.clone(), key: sandbox.key.clone(), token };
        Self {
            lease,
            sandbox: Sandbox { token: Some(token.mark()), lease_until: Some(until), ..sandbox },
        }
    }
}

impl RuleOutcome<Sandbox> for Acquired {
    fn kept(&mut self) -> Option<&mut Sandbox> {
        match self {
            Self::Ready(sandbox) | Self::Provision(SandboxClaim { sandbox, .. }) => Some(sandbox),
            Self::Busy(_) => None,
        }
    }
}
