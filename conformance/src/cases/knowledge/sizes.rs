//! What each record counts towards a page.

use storewright::knowledge::*;

use crate::cases::common::prelude::*;

pub(super) async fn a_value_counts(cx: &Context<dyn BlackboardStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    store.put_entry(&owner, &id("run"), NewEntry::new(id("k"), json_of_size(101))).await?;
    has_size(&only(store.entries(&owner, &id("run"), first(9)).await?)?, 101)
}

pub(super) async fn its_data_counts(cx: &Context<dyn EntityStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    store.create_entity(&owner, NewEntity::new(id("trip"), id("k"), json_of_size(101))).await?;
    has_size(&only(store.entities(&owner, &id("trip"), first(9)).await?)?, 101)
}

pub(super) async fn its_text_counts(cx: &Context<dyn FactStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    store.remember_fact(&owner, NewFact::new(id("habit"), text_of_size(101), id("run"))).await?;
    has_size(&only(store.facts(&owner, FactQuery::new(), first(9)).await?)?, 101)
}

pub(super) async fn a_description_counts(cx: &Context<dyn SkillStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let manifest = SkillManifest::new(id("triage"), id("1.0.0"), text_of_size(101));
    store.install_skill(&owner, define_skill(manifest, [("prompt.md", "Sort it.")])?).await?;
    has_size(&only(store.skills(&owner, first(9)).await?)?, 101)
}

pub(super) async fn a_manifest_counts_as_its_json(cx: &Context<dyn CapabilityStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let review = CapabilityAction::Review(CapabilityManifest::new(id("mail"), id("1.0.0")));
    let change = CapabilityChange::new(id("mail"), id("ada"), review.clone());
    let capability = store.change_capability(&owner, change, None).await?.into_result()?;
    has_size(
        &only(store.capabilities(&owner, first(9)).await?)?,
        shown(capability).to_string().len(),
    )?;
    let event = only(store.capability_events(&owner, &id("mail"), first(9)).await?)?;
    has_size(&event, shown(review).to_string().len())
}
