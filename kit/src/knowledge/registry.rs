use std::fmt;

use async_trait::async_trait;

use super::{Capability, CapabilityChange, CapabilityStore};
use crate::{Error, Owner, Result, Revised, Revision};

/// A [`CapabilityStore`] behind the host's policy.
pub struct CapabilityRegistry<S> {
    store: S,
    policy: Box<dyn CapabilityPolicy>,
}

/// The host's say in who may change which capability. A closure with the same arguments that
/// returns a `bool` is one.
///
/// ```
/// # use storewright::{knowledge::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let admins_only = |_: &Owner, change: &CapabilityChange| change.actor.as_str() == "admin";
/// let registry = CapabilityRegistry::new(store, admins_only);
/// let grant = CapabilityAction::Grant("refund".parse()?);
/// let change = CapabilityChange::new("payments".parse()?, "guest".parse()?, grant);
/// let refused = registry.change(&owner, change, None).await;
/// assert!(matches!(refused, Err(storewright::Error::Denied(_))));
/// # Ok(()) }
/// ```
#[async_trait]
pub trait CapabilityPolicy: Send + Sync + 'static {
    /// Whether `change` may be made to `owner`'s capabilities.
    async fn allows(&self, owner: &Owner, change: &CapabilityChange) -> Result<bool>;
}

#[async_trait]
impl<F: Fn(&Owner, &CapabilityChange) -> bool + Send + Sync + 'static> CapabilityPolicy for F {
    async fn allows(&self, owner: &Owner, change: &CapabilityChange) -> Result<bool> {
        Ok(self(owner, change))
    }
}

impl<S: CapabilityStore> CapabilityRegistry<S> {
    /// A registry that asks `policy` before each change.
    pub fn new(store: S, policy: impl CapabilityPolicy) -> Self {
        Self { store, policy: Box::new(policy) }
    }

    /// [`CapabilityStore::change_capability`], unless the policy makes it [`Error::Denied`].
    pub async fn change(
        &self,
        owner: &Owner,
        change: CapabilityChange,
        expected: Option<Revision>,
    ) -> Result<Revised<Capability>> {
        if !self.policy.allows(owner, &change).await? {
            return Err(Error::denied(format_args!("this change to `{}`", change.name)));
        }
        self.store.change_capability(owner, change, expected).await
    }
}

impl<S> fmt::Debug for CapabilityRegistry<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CapabilityRegistry").finish_non_exhaustive()
    }
}
