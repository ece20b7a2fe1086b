use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::rows::Record;
use crate::runtime::Provider;
use crate::types::keys::uuid_id;
use crate::{Digest, Json, time_after};

uuid_id!(
    /// The random `state` value of one trip to a provider and back.
    AuthorizationState, "state", new_v4
);

/// A trip to a provider that is about to start.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewAuthorization {
    /// The provider.
    pub provider: Provider,
    /// What the callback will need, such as where to return to. It is not sealed.
    pub context: Json,
    /// How long the owner has.
    pub lifetime: Duration,
}

/// A pending authorization.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = authorizations, generated_id)]
#[non_exhaustive]
pub struct Authorization {
    /// The digest of its `state` value.
    pub state_digest: Digest,
    /// The provider.
    pub provider: Provider,
    /// What the callback needs.
    pub context: Json,
    /// From this instant on it is gone.
    pub expires_at: Timestamp,
}

impl NewAuthorization {
    /// An authorization that lasts ten minutes.
    pub fn new(provider: Provider, context: Json) -> Self {
        Self { provider, context, lifetime: Duration::from_mins(10) }
    }

    /// Sets its [`lifetime`](Self#structfield.lifetime).
    #[must_use]
    pub fn lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = lifetime;
        self
    }

    /// A fresh `state` value, and what a store keeps for it at `now`.
    pub fn to_authorization(&self, now: Timestamp) -> (AuthorizationState, Authorization) {
        let (state, Self { provider, context, lifetime }) =
            (AuthorizationState::generate(), self.clone());
        (
            state,
            Authorization {
                state_digest: state.digest(),
                provider,
                context,
                expires_at: time_after(now, lifetime),
            },
        )
    }
}

impl AuthorizationState {
    /// What a store keeps in its place, so that a reader of the database cannot use it.
    pub fn digest(self) -> Digest {
        Digest::of_parts(&["authorization", &self.to_string()])
    }
}
