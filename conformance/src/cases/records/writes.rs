//! Creating, updating and deleting one record.

use super::prelude::*;

pub(super) async fn fields_return_as_they_were_written<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let Scene { store, owner, .. } = &scene;
    for variant in 0..3 {
        let (new, next) =
            (scene.sample(variant, variant)?, scene.sample(variant, (variant + 1) % 3)?);
        let created = store.create(owner, &new).await?.into_inner();
        equal("a new record has the fields that it was given", created.written()?, new.written()?)?;
        equal("it is read as it was stored", store.get(owner, &new).await?, Some(created.clone()))?;
        let updated = store.update(owner, &created, &next).await?.into_result()?;
        equal("an update writes every field", updated.written()?, next.written()?)?;
        equal("it is read as it was updated", store.get(owner, &new).await?, Some(updated))?;
    }
    Ok(())
}

pub(super) async fn writes_are_seen_by_another_handle<T: Model>(cx: &Cx<T>) -> Outcome {
    let (scene, elsewhere) = (Scene::new(cx).await?, cx.handle(1).await?);
    let Scene { store, owner, .. } = &scene;
    equal("nothing is there yet", elsewhere.get(owner, &scene.sample(0, 0)?).await?, None)?;
    let (record, bystander) = (scene.add(0).await?, scene.add(1).await?);
    equal(
        "another handle sees a new record",
        elsewhere.get(owner, &record).await?,
        Some(record.clone()),
    )?;
    let updated = store.update(owner, &record, &scene.sample(0, 1)?).await?.into_result()?;
    equal("it sees an update", elsewhere.get(owner, &record).await?, Some(updated))?;
    equal("a removal says that there was a record", store.delete(owner, &record).await?, true)?;
    equal("a second removal finds none", elsewhere.delete(owner, &record).await?, false)?;
    equal("only that record is gone", elsewhere.walk(owner, &Listing::all(), 9).await?, [bystander])
}

pub(super) async fn a_closed_handle_refuses_calls_and_others_go_on<T: Model>(
    cx: &Cx<T>,
) -> Outcome {
    let (scene, open) = (Scene::new(cx).await?, cx.handle(1).await?);
    let (closed, owner, record) = (&scene.store, &scene.owner, scene.sample(0, 0)?);
    closed.close().await;
    closed.close().await;
    like!("a write is refused", closed.create(owner, &record).await, Err(Error::Closed))?;
    like!("a read is refused", closed.get(owner, &record).await, Err(Error::Closed))?;
    like!("another handle goes on", open.create(owner, &record).await?, Written::New(_))
}

pub(super) async fn a_repeat_returns_the_first_record<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let Scene { store, owner, .. } = &scene;
    let first = store.create(owner, &scene.sample(0, 0)?).await?;
    like!("the first write is new", first, Written::New(_))?;
    let first = first.into_inner();
    for variant in [0, 1] {
        let repeat = cx.handle(1).await?.create(owner, &scene.sample(0, variant)?).await?;
        equal("a repeat returns the first record", repeat, Written::Existing(first.clone()))?;
    }
    equal("and changes nothing", store.walk(owner, &Listing::all(), 9).await?, [first.clone()])?;
    store.delete(owner, &first).await?;
    like!(
        "a deleted record's key is free",
        store.create(owner, &scene.sample(0, 1)?).await?,
        Written::New(_)
    )
}

pub(super) async fn one_of_racing_creates_wins<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let create = async |store: &Arc<Handle<T>>, round, racer| {
        Ok(store.create(&scene.owner, &scene.sample(round, racer % 3)?).await?)
    };
    for answers in cx.race(ROUNDS, create).await? {
        let won = winner(&answers)?;
        equal(
            "the winner's record is stored",
            scene.store.get(&scene.owner, &won).await?,
            Some(won),
        )?;
    }
    equal("there is one record for each key", scene.store.count(&scene.owner).await?, ROUNDS)
}

pub(super) async fn an_update_needs_the_record_as_it_was_seen<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let Scene { store, owner, .. } = &scene;
    let (second, third) = (scene.sample(0, 1)?, scene.sample(0, 2)?);
    equal(
        "an update creates no record",
        store.update(owner, &second, &third).await?,
        Swapped::Stale(None),
    )?;
    let (first, bystander) = (scene.add(0).await?, scene.add(1).await?);
    like!(
        "an update that changes nothing applies",
        store.update(owner, &first, &first).await?,
        Swapped::Applied(_)
    )?;
    let current = store.update(owner, &first, &second).await?.into_result()?;
    let late = store.update(owner, &first, &third).await?;
    equal("a late update says that it is not applied", late.is_applied(), false)?;
    equal("a late update gets the current record", late, Swapped::Stale(Some(current.clone())))?;
    let moved = store.update(owner, &current, &scene.sample(2, 0)?).await;
    like!("an update cannot change the key", moved, Err(Error::Invalid(_)))?;
    equal(
        "a refused update changes nothing",
        store.get(owner, &first).await?,
        Some(current.clone()),
    )?;
    equal("no other record changes", store.get(owner, &bystander).await?, Some(bystander))?;
    store.delete(owner, &current).await?;
    equal(
        "an update brings back no record",
        store.update(owner, &current, &third).await?,
        Swapped::Stale(None),
    )?;
    equal("and leaves none", store.count(owner).await?, 1)
}

pub(super) async fn one_of_racing_updates_wins<T: Model>(cx: &Cx<T>) -> Outcome {
    let (scene, mut seen) = (Scene::new(cx).await?, Vec::new());
    for round in 0..ROUNDS {
        seen.push(scene.add(round).await?);
    }
    let update = async |store: &Arc<Handle<T>>, round: usize, racer| {
        Ok(store.update(&scene.owner, &seen[round], &scene.sample(round, 1 + racer % 2)?).await?)
    };
    for answers in cx.race(ROUNDS, update).await? {
        let won = exactly_one(
            "exactly one wins",
            answers.iter().cloned().flat_map(Swapped::into_result),
        )?;
        for lost in answers.iter().filter(|answer| !answer.is_applied()) {
            equal(
                "every other gets the winner's record",
                lost,
                &Swapped::Stale(Some(won.clone())),
            )?;
        }
        equal(
            "the winner's record is stored",
            scene.store.get(&scene.owner, &won).await?,
            Some(won),
        )?;
    }
    Ok(())
}
