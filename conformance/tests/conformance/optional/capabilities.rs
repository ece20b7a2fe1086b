use storewright::knowledge::*;

use super::prelude::*;

storewright::__capability_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|change: &mut CapabilityChange| {
            if let CapabilityAction::Review(manifest) = &mut change.action {
                manifest.permissions = manifest
                    .permissions
                    .iter()
                    .map(|it| id(&it.as_str().replace("a\\u0000", "a")))
                    .collect();
            }
        }),
        Flaw::new(Law::WriteAtomic, "makes the record and then changes it")
            .change_capability(async |s, owner, mut change, at| {
                change.action = CapabilityAction::Withdraw(id("none"));
                s.change_capability(owner, change, at).await
            })
            .change_capability(async |s, owner, change, _| force(s, owner, change).await),
        Flaw::new(Law::CapabilityRevision, "ignores the revision")
            .also(Law::ModelAgrees)
            .change_capability(async |s, owner, change, _| force(s, owner, change).await),
        Flaw::new(Law::CapabilityRules, "an upgrade grants what is asked for").change_capability(
            async |s, owner, change, at| {
                let changed = s.change_capability(owner, change.clone(), at).await?;
                if !matches!(change.action, CapabilityAction::Upgrade(_)) {
                    return Ok(changed);
                }
                force(
                    s,
                    owner,
                    CapabilityChange::new(
                        change.name,
                        change.actor,
                        CapabilityAction::Grant(id("send")),
                    ),
                )
                .await
            },
        ),
        Flaw::new(Law::CapabilityRules, "forgets a revocation")
            .also(Law::CapabilityLoad)
            .change_argument(|change: &mut CapabilityChange| {
                if let CapabilityAction::Revoke(_) = change.action {
                    change.action = CapabilityAction::Withdraw(id("none"));
                }
            }),
        Flaw::new(Law::CapabilityAudit, "does not record who acted")
            .change_argument(|change: &mut CapabilityChange| change.actor = id("system")),
    ]
}

async fn force(
    s: &MemoryStore,
    owner: &Owner,
    change: CapabilityChange,
) -> Result<Revised<Capability>> {
    let current = s.capability(owner, &change.name).await?.map(|it| it.revision);
    s.change_capability(owner, change, current).await
}
