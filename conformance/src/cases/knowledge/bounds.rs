//! The most that a capability keeps, and the least that stops a skill from loading.

use storewright::knowledge::*;

use crate::cases::common::prelude::*;

async fn change(
    store: &dyn CapabilityStore,
    owner: &Owner,
    action: CapabilityAction,
) -> Result<Capability> {
    let seen = store.capability(owner, &id("mail")).await?.map(|it| it.revision);
    let change = CapabilityChange::new(id("mail"), id("ada"), action);
    store.change_capability(owner, change, seen).await?.into_result()
}

fn manifest(major: usize) -> CapabilityManifest {
    CapabilityManifest::new(id("mail"), id(format!("{major}.0.0")))
}

pub(super) async fn past_a_hundred_reviews_the_oldest_that_is_not_installed_lapses(
    cx: &Context<dyn CapabilityStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let digests =
        Vec::from_iter((0..=100).map(|major| capability_manifest_digest(&manifest(major))));
    let reviewed = |it: &Capability| Vec::from_iter(it.reviews.iter().map(|review| review.digest));
    for major in 0..100 {
        change(&*store, &owner, CapabilityAction::Review(manifest(major))).await?;
    }
    let full = change(&*store, &owner, CapabilityAction::Install(digests[0])).await?;
    equal("a hundred are kept", reviewed(&full), &digests[..100])?;
    cx.pass().await;
    let past = change(&*store, &owner, CapabilityAction::Review(manifest(100))).await?;
    equal("the next replaces one", reviewed(&past), [&digests[..1], &digests[2..]].concat())?;
    like!("a change moves the time", past.updated_at, time if *time > full.updated_at)?;
    let revoked = change(&*store, &owner, CapabilityAction::Revoke(digests[2])).await?;
    equal(
        "a revocation ends only its own review",
        reviewed(&revoked),
        [&digests[..1], &digests[3..]].concat(),
    )
}

pub(super) async fn a_manifest_asks_for_up_to_64_permissions(
    cx: &Context<dyn CapabilityStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let review = async |count| {
        let asking =
            (0..count).fold(manifest(1), |it, number| it.requests(id(format!("p{number}"))));
        change(&*store, &owner, CapabilityAction::Review(asking)).await
    };
    equal("the most are kept", review(64).await?.reviews[0].manifest.permissions.len(), 64)?;
    like!("one more is refused", review(65).await, Err(Error::Invalid(_)))
}

pub(super) async fn one_need_that_is_not_met_is_enough(cx: &Context<dyn SkillStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let manifest = SkillManifest::new(id("triage"), id("1.0.0"), text("Sorts mail"));
    let manifest = manifest.depends_on(id("mail")).needs_secret(id("token"));
    let skill = manifest.reference();
    store.install_skill(&owner, define_skill(manifest, [("prompt.md", "Sort it.")])?).await?;
    for available in [Available::new([id("mail")], []), Available::new([], [id("token")])] {
        let loaded = load_skill(&*store, &owner, &skill, &available).await;
        like!("the stored skill needs both", loaded, Err(SkillError::Missing { .. }))?;
    }
    Ok(())
}
