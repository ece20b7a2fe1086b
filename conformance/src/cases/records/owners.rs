//! Keeping owners apart, and erasing one.

use super::prelude::*;

pub(super) async fn another_owners_records_look_missing<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (store, record) = (&scene.store, scene.add(0).await?);
    for other in &scene.strangers(cx).await? {
        equal("another owner reads nothing", store.get(other, &record).await?, None)?;
        for listing in record.0.listings().into_iter().chain([Listing::all()]) {
            equal("another owner lists nothing", store.walk(other, &listing, 9).await?, [])?;
        }
        equal("another owner removes nothing", store.delete(other, &record).await?, false)?;
        equal("another owner has nothing to erase", store.erase(other, Limit::MAX).await?, 0)?;
    }
    if let Some(other) = &scene.neighbour(cx).await? {
        let (seen, next) = (scene.sample_of(other, 0, 0)?, scene.sample_of(other, 0, 1)?);
        equal(
            "another owner updates nothing",
            store.update(other, &seen, &next).await?,
            Swapped::Stale(None),
        )?;
    }
    equal("the record is untouched", store.get(&scene.owner, &record).await?, Some(record))
}

pub(super) async fn a_record_is_written_only_by_the_owner_that_it_names<T: Model>(
    cx: &Cx<T>,
) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (store, record) = (&scene.store, scene.add(0).await?);
    for other in &scene.strangers(cx).await? {
        like!(
            "another owner cannot create it",
            store.create(other, &scene.sample(1, 0)?).await,
            Err(Error::Invalid(_))
        )?;
        let updated = store.update(other, &record, &scene.sample(0, 1)?).await;
        like!("another owner cannot update it", updated, Err(Error::Invalid(_)))?;
    }
    if let Some(other) = &scene.neighbour(cx).await? {
        let given = store.update(&scene.owner, &record, &scene.sample_of(other, 0, 1)?).await;
        like!("its owner cannot give it away", given, Err(Error::Invalid(_)))?;
        equal("the other owner has nothing", store.count(other).await?, 0)?;
    }
    equal(
        "a refused write changes nothing",
        store.walk(&scene.owner, &Listing::all(), 9).await?,
        [record],
    )
}

pub(super) async fn one_key_under_two_owners_is_never_shared<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let other =
        scene.neighbour(cx).await?.ok_or(Stop::Inapplicable("the model has only one owner"))?;
    let (store, record) = (&scene.store, scene.add(0).await?);
    let theirs = scene.sample_of(&other, 0, 1)?;
    match store.create(&other, &theirs).await {
        // The app's table may keep keys unique across owners.
        Err(Error::Conflict(_)) => {
            equal("a refused write leaves nothing", store.count(&other).await?, 0)?
        }
        written => {
            let written = written?;
            like!("another owner's record with the key is new", written, Written::New(_))?;
            equal("and is its own", written.get().written()?, theirs.written()?)?;
            store
                .update(&other, written.get(), &scene.sample_of(&other, 0, 2)?)
                .await?
                .into_result()?;
            store.delete(&other, &theirs).await?;
        }
    }
    equal("the first owner's is untouched", store.get(&scene.owner, &record).await?, Some(record))
}

pub(super) async fn an_erasure_is_bounded_and_leaves_nothing<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (Scene { store, owner, .. }, bystander) = (&scene, Bystander::new(cx, &scene).await?);
    scene.stock(5).await?;
    for (removed, left) in [(2, 3), (2, 1), (1, 0), (0, 0)] {
        equal("a batch removes up to its limit", store.erase(owner, limit(2)).await?, removed)?;
        equal("as many records go as were counted", store.count(owner).await?, left)?;
    }
    bystander.check(store).await
}

pub(super) async fn erasing_the_owner_in_the_runtime_store_takes_its_records<T: Model>(
    cx: &Cx<T>,
) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (Scene { store, owner, .. }, bystander) = (&scene, Bystander::new(cx, &scene).await?);
    scene.stock(5).await?;
    store
        .runtime
        .erase(&Erasure::conversation(owner.clone(), cx.conversation(owner).await?))
        .await?;
    equal("erasing a conversation leaves the owner's records", store.count(owner).await?, 5)?;
    let erasure = Erasure::owner(owner.clone()).limit(limit(2));
    like!("a batch keeps to its limit", store.runtime.erase_batch(&erasure).await?, 1..=2)?;
    like!("no more records go than that", store.count(owner).await?, 3..)?;
    store.runtime.erase(&erasure).await?;
    equal("erasing the owner takes them all", store.count(owner).await?, 0)?;
    bystander.check(store).await
}

/// Another owner with records that must stay, unless the model has only one owner.
pub(super) struct Bystander(Option<Owner>);

impl Bystander {
    const RECORDS: usize = 3;

    pub(super) async fn new<T: Model>(cx: &Cx<T>, scene: &Scene<T>) -> Outcome<Self> {
        let owner = scene.neighbour(cx).await?;
        if let Some(owner) = &owner {
            scene.stock_for(owner, 100, Self::RECORDS).await?;
        }
        Ok(Self(owner))
    }

    pub(super) async fn check<T: Model>(&self, store: &Handle<T>) -> Outcome {
        let Some(owner) = &self.0 else { return Ok(()) };
        equal("another owner's records stay", store.count(owner).await?, Self::RECORDS)
    }
}
