//! From an installed capability to the code for it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::capability_manifest_digest;
use super::{Capability, CapabilityManifest, CapabilityName, CapabilityStore, Permission, Review};
use crate::{Digest, Error, Owner, Result};

/// The code that this process has for capabilities, each making a `T`. A store never holds code.
#[must_use]
pub struct Factories<T>(BTreeMap<CapabilityName, BTreeMap<Digest, Factory<T>>>);

type Factory<T> = Box<dyn Fn() -> T + Send + Sync>;

/// Why a capability did not load. It names the one at fault, which may be a dependency.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CapabilityError {
    /// The owner has not installed it.
    #[error("the capability `{0}` is not installed")]
    NotInstalled(CapabilityName),
    /// The owner has not installed this, which it depends on directly or through others.
    #[error("the dependency `{0}` is not installed")]
    MissingDependency(CapabilityName),
    /// This depends on itself, directly or through others.
    #[error("the capability `{0}` depends on itself")]
    Cycle(CapabilityName),
    /// The installed version has been revoked, or has no review.
    #[error("the installed version of `{0}` has no current review")]
    NotReviewed(CapabilityName),
    /// The stored manifest is not the one that was reviewed.
    #[error("the manifest of `{0}` does not have the installed digest")]
    DigestMismatch(CapabilityName),
    /// This process has no code for it.
    #[error("there is no factory for `{0}`")]
    NoFactory(CapabilityName),
    /// This process has code for it, but with another manifest.
    #[error("no factory for `{0}` has the installed manifest")]
    FactoryMismatch(CapabilityName),
    /// It asks for this permission, and has not been granted it.
    #[error("`{0}` has not been granted `{1}`")]
    MissingGrant(CapabilityName, Permission),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] Error),
}

/// Runs the factory of an owner's installed capability, if all is in order.
///
/// `capability.load`: it and each of its dependencies must be installed, have a current review of
/// the installed digest, a factory with that digest, and every grant. Otherwise no factory runs.
pub async fn load_installed_capability<T>(
    store: &(impl CapabilityStore + ?Sized),
    owner: &Owner,
    name: &CapabilityName,
    factories: &Factories<T>,
) -> Result<T, CapabilityError> {
    let stored = store.capability(owner, name).await?;
    let (factory, needs) = factories.check(name, stored, CapabilityError::NotInstalled)?;
    // A walk in depth: each entry is on the way from `name`, with what is left to visit from it.
    let (mut way, mut sound) = (vec![(name.clone(), needs)], BTreeSet::new());
    while let Some((_, needs)) = way.last_mut() {
        match needs.pop_first() {
            None => sound.extend(way.pop().map(|(done, _)| done)),
            Some(next) if sound.contains(&next) => {}
            Some(next) if way.iter().any(|(open, _)| *open == next) => {
                return Err(CapabilityError::Cycle(next));
            }
            Some(next) => {
                let stored = store.capability(owner, &next).await?;
                let (_, needs) =
                    factories.check(&next, stored, CapabilityError::MissingDependency)?;
                way.push((next, needs));
            }
        }
    }
    Ok(factory())
}

impl<T> Factories<T> {
    /// None yet.
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Adds the code for exactly this manifest. Add each version that an owner may have installed.
    pub fn with(
        mut self,
        manifest: &CapabilityManifest,
        factory: impl Fn() -> T + Send + Sync + 'static,
    ) -> Self {
        let versions = self.0.entry(manifest.name.clone()).or_default();
        versions.insert(capability_manifest_digest(manifest), Box::new(factory));
        self
    }

    /// One capability's factory and its dependencies.
    fn check(
        &self,
        name: &CapabilityName,
        stored: Option<Capability>,
        missing: fn(CapabilityName) -> CapabilityError,
    ) -> Result<(&Factory<T>, BTreeSet<CapabilityName>), CapabilityError> {
        let fault = |make: fn(CapabilityName) -> CapabilityError| make(name.clone());
        let stored = stored.filter(|it| it.installed.is_some()).ok_or_else(|| fault(missing))?;
        let Review { manifest, digest, .. } =
            stored.current().ok_or_else(|| fault(CapabilityError::NotReviewed))?;
        if capability_manifest_digest(manifest) != *digest || manifest.name != *name {
            return Err(fault(CapabilityError::DigestMismatch));
        }
        let versions = self.0.get(name).ok_or_else(|| fault(CapabilityError::NoFactory))?;
        let factory =
            versions.get(digest).ok_or_else(|| fault(CapabilityError::FactoryMismatch))?;
        match manifest.permissions.difference(&stored.grants).next() {
            Some(lacking) => Err(CapabilityError::MissingGrant(name.clone(), lacking.clone())),
            None => Ok((factory, manifest.dependencies.clone())),
        }
    }
}

impl<T> Default for Factories<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Factories<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
