//! Records that are written in a turn's commit.

use super::prelude::*;

/// The lease of a new inbound item of the scene's owner.
async fn leased<T: Model>(cx: &Cx<T>, scene: &Scene<T>) -> Outcome<Lease> {
    let (runtime, owner, queue) = (&scene.store.runtime, &scene.owner, cx.unique_name());
    runtime
        .enqueue_event(owner, &queue, cx.conversation(owner).await?, cx.unique_name(), "hi")
        .await?;
    let claims =
        runtime.claim(Direction::Inbound, ClaimRequest::new(id(queue), id("worker"))).await?;
    Ok(exactly_one("the item is claimed", claims.claimed)?.lease)
}

pub(super) async fn a_turns_writes_commit_with_it_once<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (Scene { store, owner, .. }, lease) = (&scene, leased(cx, &scene).await?);
    let (edited, removed, repeated) =
        (scene.add(0).await?, scene.add(1).await?, scene.add(2).await?);
    let (next, new) = (scene.sample(0, 1)?, scene.sample(3, 2)?);
    let turn =
        Turn::new().update_record(&edited.0, &next.0)?.delete_record::<T>(removed.0.key())?;
    let turn = turn.create_record(&scene.sample(2, 0)?.0)?.create_record(&new.0)?;
    like!(
        "the turn commits",
        store.commit_turn(&lease, turn.clone()).await?,
        TurnOutcome::Committed(_)
    )?;
    for expected in [&next, &new, &repeated] {
        let stored =
            store.get(owner, expected).await?.map(|stored| stored.written()).transpose()?;
        equal("what it wrote is stored", stored, Some(expected.written()?))?;
    }
    equal("what it removed is gone", store.get(owner, &removed).await?, None)?;
    store.delete(owner, &new).await?;
    equal(
        "a repeat is recognised",
        store.commit_turn(&lease, turn).await?,
        TurnOutcome::AlreadyCommitted,
    )?;
    equal("and writes nothing again", store.get(owner, &new).await?, None)
}

pub(super) async fn a_write_that_would_be_dropped_refuses_the_whole_turn<T: Model>(
    cx: &Cx<T>,
) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (Scene { store, owner, .. }, lease) = (&scene, leased(cx, &scene).await?);
    let (stored, kept) = (scene.add(0).await?, scene.add(1).await?);
    let start =
        Turn::new().create_record(&scene.sample(2, 0)?.0)?.delete_record::<T>(kept.0.key())?;
    let (second, third) = (scene.sample(0, 1)?.0, scene.sample(0, 2)?.0);
    for turn in
        [start.clone().update_record(&second, &third)?, start.clone().create_record(&second)?]
    {
        like!(
            "a stale update, or a taken key, is a conflict",
            store.commit_turn(&lease, turn).await,
            Err(Error::Conflict(_))
        )?;
    }
    if let Some(other) = scene.neighbour(cx).await? {
        let turn = start.create_record(&scene.sample_of(&other, 3, 0)?.0)?;
        like!(
            "a turn writes only its own owner's records",
            store.commit_turn(&lease, turn).await,
            Err(Error::Invalid(_))
        )?;
        equal("the other owner has nothing", store.count(&other).await?, 0)?;
    }
    for record in [stored, kept] {
        equal("no record changes", store.get(owner, &record).await?, Some(record))?;
    }
    equal("none is added", store.count(owner).await?, 2)?;
    like!(
        "the item is still leased",
        store.commit_turn(&lease, Turn::new()).await?,
        TurnOutcome::Committed(_)
    )
}

pub(super) async fn a_turn_that_is_refused_writes_no_record<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (Scene { store, owner, .. }, lease) = (&scene, leased(cx, &scene).await?);
    let turn = Turn::new().create_record(&scene.sample(0, 0)?.0)?;
    let item = exactly_one(
        "the item is stored",
        store.runtime.item(Direction::Inbound, owner, lease.item).await?,
    )?;
    let refused = store.commit_turn(&lease, turn.clone().absorb(&item)?).await;
    like!("a turn that absorbs its own item is a conflict", refused, Err(Error::Conflict(_)))?;
    equal("its record is not stored", store.count(owner).await?, 0)?;
    store.runtime.cancel_item(Direction::Inbound, owner, lease.item).await?;
    like!(
        "a cancelled item's turn is refused",
        store.commit_turn(&lease, turn).await,
        Err(Error::LeaseLost)
    )?;
    equal("its record is not stored either", store.count(owner).await?, 0)
}
