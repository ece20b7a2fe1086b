//! The rules by which a capability changes.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Capability, CapabilityEvent, CapabilityManifest, CapabilityName, Permission, Review};
use super::{capability_manifest_digest, check_list};
use crate::{Actor, Digest, Error, Result, Revised, Revision};

/// The most reviews, and the most replaced versions, that a capability keeps.
const KEPT: usize = 100;

/// Someone doing something to a capability.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CapabilityChange {
    /// The capability.
    pub name: CapabilityName,
    /// Who acts.
    pub actor: Actor,
    /// What they do.
    pub action: CapabilityAction,
}

/// What can be done to a capability. A version is named by the digest of its manifest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CapabilityAction {
    /// Approves exactly this manifest.
    Review(CapabilityManifest),
    /// Installs a reviewed version, with no grants, where none is installed or the installed one is
    /// revoked.
    Install(Digest),
    /// Moves to a higher reviewed version. It keeps only the grants that the new version asks for.
    Upgrade(Digest),
    /// Returns to the version before the latest upgrade, unless that is revoked. It keeps only the
    /// grants that this version asks for.
    RollBack,
    /// Bars a version for good. If it is installed, it stops loading.
    Revoke(Digest),
    /// Grants a permission that the installed version asks for.
    Grant(Permission),
    /// Takes a grant back.
    Withdraw(Permission),
}

impl CapabilityChange {
    /// `actor` does `action` to the capability `name`.
    pub fn new(name: CapabilityName, actor: Actor, action: CapabilityAction) -> Self {
        Self { name, actor, action }
    }

    /// What it does at `now` to `current`. An action that is not possible there, as
    /// [`CapabilityAction`] describes, is [`Error::Conflict`].
    pub fn apply(
        &self,
        current: Option<&Capability>,
        expected: Option<Revision>,
        now: Timestamp,
    ) -> Result<Revised<Capability>> {
        Revised::check(current.map(|it| it.revision), expected, |revision| {
            let mut next = current.cloned().unwrap_or_else(|| Capability {
                name: self.name.clone(),
                installed: None,
                previous: Vec::new(),
                reviews: Vec::new(),
                revoked: BTreeSet::new(),
                grants: BTreeSet::new(),
                revision,
                updated_at: now,
            });
            self.act(&mut next, now)?;
            Ok(Capability { revision, updated_at: now, ..next })
        })
    }

    /// What a store logs once it is applied.
    pub fn to_event(&self, now: Timestamp) -> CapabilityEvent {
        let Self { name, actor, action } = self.clone();
        CapabilityEvent { id: Uuid::now_v7(), name, actor, action, created_at: now }
    }

    fn act(&self, capability: &mut Capability, now: Timestamp) -> Result<()> {
        match &self.action {
            CapabilityAction::Review(manifest) => capability.approve(manifest, &self.actor, now)?,
            CapabilityAction::Install(digest) => {
                refuse_if(capability.current().is_some(), "a version is installed; upgrade it")?;
                capability.grants.clear();
                capability.previous.clear();
                capability.switch_to(*digest)?;
            }
            CapabilityAction::Upgrade(digest) => {
                let from = capability.reviewed(capability.installed)?.clone();
                let to = &capability.reviewed(Some(*digest))?.manifest;
                refuse_if(
                    to.version <= from.manifest.version,
                    "an upgrade needs a higher version",
                )?;
                capability.previous.push(from.digest);
                capability.previous.drain(..capability.previous.len().saturating_sub(KEPT));
                capability.switch_to(*digest)?;
            }
            CapabilityAction::RollBack => {
                let earlier = capability.previous.pop();
                capability
                    .switch_to(earlier.ok_or_else(|| Error::conflict("no version came before"))?)?;
            }
            CapabilityAction::Revoke(digest) => {
                capability.revoked.insert(*digest);
                capability.reviews.retain(|review| review.digest != *digest);
            }
            CapabilityAction::Grant(permission) => {
                let asked = &capability.reviewed(capability.installed)?.manifest.permissions;
                refuse_if(
                    !asked.contains(permission),
                    "the installed version does not ask for it",
                )?;
                capability.grants.insert(permission.clone());
            }
            CapabilityAction::Withdraw(permission) => {
                capability.grants.remove(permission);
            }
        }
        Ok(())
    }
}

impl Capability {
    fn approve(&mut self, manifest: &CapabilityManifest, by: &Actor, now: Timestamp) -> Result<()> {
        check_list("dependencies", manifest.dependencies.len())?;
        check_list("permissions", manifest.permissions.len())?;
        if manifest.name != self.name {
            return Err(Error::invalid("manifest", "names another capability"));
        }
        let digest = capability_manifest_digest(manifest);
        refuse_if(self.revoked.contains(&digest), "that version is revoked")?;
        self.reviews.retain(|review| review.digest != digest);
        self.reviews.push(Review {
            manifest: manifest.clone(),
            digest,
            reviewer: by.clone(),
            reviewed_at: now,
        });
        if self.reviews.len() > KEPT {
            self.reviews.remove(usize::from(Some(self.reviews[0].digest) == self.installed));
        }
        Ok(())
    }

    fn reviewed(&self, digest: Option<Digest>) -> Result<&Review> {
        let digest = digest.ok_or_else(|| Error::conflict("no version is installed"))?;
        refuse_if(self.revoked.contains(&digest), "that version is revoked")?;
        self.review(digest).ok_or_else(|| Error::conflict("that version has no review"))
    }

    fn switch_to(&mut self, digest: Digest) -> Result<()> {
        self.grants = &self.grants & &self.reviewed(Some(digest))?.manifest.permissions;
        self.installed = Some(digest);
        Ok(())
    }
}

fn refuse_if(is_wrong: bool, reason: &str) -> Result<()> {
    if is_wrong { Err(Error::conflict(reason)) } else { Ok(()) }
}
