//! The host's policy in front of the capability store.

use storewright::knowledge::*;
use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Error, Result};

#[tokio::test]
async fn a_change_that_the_policy_denies_is_not_made() -> Result<()> {
    let (store, owner) = (MemoryStore::new(), Owner::installation("1")?);
    let admins = |_: &Owner, change: &CapabilityChange| change.actor.as_str() == "admin";
    let registry = CapabilityRegistry::new(&store, admins);
    let manifest = CapabilityManifest::new("mail".parse()?, "1.0.0".parse()?);
    let review = async |actor: &str| {
        let action = CapabilityAction::Review(manifest.clone());
        registry
            .change(
                &owner,
                CapabilityChange::new(manifest.name.clone(), actor.parse()?, action),
                None,
            )
            .await
    };
    assert!(matches!(review("guest").await, Err(Error::Denied(_))));
    assert_eq!(store.capability(&owner, &manifest.name).await?, None);
    assert!(review("admin").await?.is_applied());
    Ok(())
}
