use storewright::time_after;

use super::*;

/// Checks a purge of three records, each of which finished later than the one before.
async fn keeps_to_its_bounds(
    s: &Scene<'_>,
    part: Part,
    finished: &[Timestamp],
    purge: impl AsyncFn(Purge) -> Result<u64>,
) -> Outcome {
    let before = |cut_off| Purge::new(&s.owner, cut_off);
    equal("what finished at the cut-off stays", purge(before(finished[0])).await?, 0)?;
    let just_after = time_after(finished[0], s.limits(part).time_precision);
    equal("what finished before the cut-off goes", purge(before(just_after)).await?, 1)?;
    equal("a purge keeps to its limit", purge(s.purge().limit(Limit::ONE)).await?, 1)?;
    equal("the next takes the rest", purge(s.purge()).await?, 1)?;
    equal("then nothing is left", purge(s.purge()).await?, 0)
}

pub(super) async fn an_item_purge_keeps_to_its_cut_off_and_limit(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        // They are created together, so only the time that they finished tells them apart.
        let done = s.enqueue_all(["a", "b", "c"].map(|key| s.item(key))).await?;
        let failing = s.numbered(1);
        let dead = failing.enqueue_all(["a", "b", "c"].map(|key| failing.item(key))).await?;
        let (mut done_at, mut dead_at) = (Vec::new(), Vec::new());
        for (&done, &dead) in done.iter().zip(&dead) {
            cx.pass().await;
            s.complete(&s.claim_next().await?.lease).await?;
            s.settle(Settlement::give_up(failing.claim_next().await?.lease, "no use")).await?;
            done_at.push(exactly_one("a done item has finished", s.get(done).await?.finished_at)?);
            dead_at.push(exactly_one("a dead item has finished", s.get(dead).await?.finished_at)?);
        }
        for (what, finished) in [
            (QueuePurge::Payloads, &done_at),
            (QueuePurge::Finished, &done_at),
            (QueuePurge::Dead, &dead_at),
        ] {
            let purge = async |purge| s.purge_items(what, purge).await;
            keeps_to_its_bounds(&s, s.direction.into(), finished, purge).await?;
        }
        for item in done.into_iter().chain(dead) {
            equal("a purged item is gone", s.find(item).await?, None)?;
        }
    }
    Ok(())
}

pub(super) async fn the_other_purges_keep_to_their_cut_off_and_limit(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let asking = s.sibling().await?;
    let mut approvals = Vec::new();
    for key in ["a", "b", "c"] {
        approvals.push(asking.ask(asking.request(key)).await?.id);
    }
    let (mut decided, mut recorded, mut saved) = (Vec::new(), Vec::new(), Vec::new());
    for (number, &approval) in approvals.iter().enumerate() {
        cx.pass().await;
        s.approve(approval).await?;
        decided.push(exactly_one(
            "a decided approval has finished",
            s.approval(approval).await?.finished_at,
        )?);
        recorded
            .push(s.report(&format!("m{number}"), DeliveryStatus::Read).await?.get().recorded_at);
        saved.push(s.numbered(number).save("k", "result").await?.step().updated_at);
    }
    let store = &s.store;
    keeps_to_its_bounds(&s, Part::Approvals, &decided, async |p| store.purge_approvals(p).await)
        .await?;
    keeps_to_its_bounds(&s, Part::Deliveries, &recorded, async |p| store.purge_deliveries(p).await)
        .await?;
    keeps_to_its_bounds(&s, Part::ToolSteps, &saved, async |p| store.purge_tool_steps(p).await)
        .await?;
    asking.is_empty("purged approvals are gone").await?;
    like!("a purged report is gone", s.report("m0", DeliveryStatus::Read).await?, Written::New(_))?;
    equal("a purged run is gone", s.numbered(0).steps().await?, [])
}

pub(super) async fn a_purge_removes_only_what_it_names(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let stock = s.stock("").await?;
    for stocked in &stock.queues {
        let s = s.in_direction(stocked.held.direction);
        let cancelled = s.enqueue("cancelled").await?;
        s.cancel(cancelled).await?;
        let (mut done, dead) = (s.get(stocked.completed.item).await?, s.get(stocked.dead).await?);

        let dropped = s.purge_items(QueuePurge::Payloads, s.purge()).await?;
        equal("done and cancelled items lose their payloads", dropped, 2)?;
        (done.payload, done.last_error) = (None, None);
        equal("the rest of the item stays", s.get(done.id).await?, done)?;
        let removed = s.purge_items(QueuePurge::Finished, s.purge()).await?;
        equal("done and cancelled items are removed", removed, 2)?;
        equal("a dead item stays whole, to be requeued", s.get(dead.id).await?, dead)?;
        equal(
            "a dead item is removed on request",
            s.purge_items(QueuePurge::Dead, s.purge()).await?,
            1,
        )?;
    }
    equal("only the decided approval is purged", s.store.purge_approvals(s.purge()).await?, 1)?;

    let s = s.sibling().await?.numbered(1);
    s.settle(Settlement::retry(s.lease("quoted").await?, "bad payload: quoted", Duration::ZERO))
        .await?;
    let lease = s.claim_next().await?.lease;
    s.complete(&lease).await?;
    s.purge_items(QueuePurge::Payloads, s.purge()).await?;
    equal(
        "an error, which may quote the payload, goes with it",
        s.get(lease.item).await?.last_error,
        None,
    )
}

pub(super) async fn no_purge_removes_live_work(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for s in s.both() {
        s.requeue(s.dead("requeued").await?).await?;
        s.claim_next().await?;
        s.enqueue("waiting").await?;
        let retried = s.numbered(1).lease("retried").await?;
        s.settle(Settlement::retry(retried, "later", LONG)).await?;
        s.numbered(2).enqueue("ran out").await?;
        s.numbered(2).claim_for(cx.short()).await?;
    }
    s.ask(s.request("overdue").deadline(long_ago())).await?;
    s.say(&["old"]).await?;
    cx.pass().await;
    let before = s.snapshot().await?;
    for s in s.both() {
        for what in [QueuePurge::Payloads, QueuePurge::Finished, QueuePurge::Dead] {
            equal("no open item is purged", s.purge_items(what, s.purge()).await?, 0)?;
        }
    }
    equal("no pending approval is purged", s.store.purge_approvals(s.purge()).await?, 0)?;
    s.unchanged("live work stays", &before).await
}

pub(super) async fn nothing_is_deleted_by_time_alone(cx: &Cx) -> Outcome {
    let clock = cx.require_clock()?;
    let s = Scene::new(cx).await?;
    for s in s.both() {
        s.settle(completion(&s.lease("done").await?, "sent")?).await?;
        s.dead("dead").await?;
    }
    s.report("sent", DeliveryStatus::Read).await?;
    s.say(&["old"]).await?;
    s.save("old", "result").await?;
    s.approve(s.ask(s.request("old")).await?.id).await?;
    let before = s.snapshot().await?;
    clock.advance(LONG * 24 * 800);
    for s in s.sibling().await?.both() {
        s.complete(&s.lease("new").await?).await?;
    }
    s.unchanged("two years later everything is still there", &before).await
}

pub(super) async fn maintenance_can_cover_all_owners(cx: &Cx) -> Outcome {
    cx.require_exclusive()?;
    let s = Scene::new(cx).await?;
    let scenes = [s.clone(), s.neighbour().await?];
    for s in &scenes {
        s.stock("").await?;
        if s.served(Part::ToolSteps) {
            s.sibling().await?.save("idle", "result").await?;
        }
    }
    let owners = |part: Part| scenes.iter().filter(|s| s.served(part)).count() as u64;
    let all = Purge::new(Scope::All, s.purge().before);
    let claim = "the call covers every owner";
    for s in s.both() {
        for what in [QueuePurge::Payloads, QueuePurge::Finished, QueuePurge::Dead] {
            equal(claim, s.purge_items(what, all.clone()).await?, owners(s.direction.into()))?;
        }
    }
    equal(claim, s.store.purge_deliveries(all.clone()).await?, owners(Part::Deliveries))?;
    equal(claim, s.store.purge_tool_steps(all.clone()).await?, owners(Part::ToolSteps))?;
    equal(
        claim,
        s.store.expire_approvals(&Scope::All, Limit::MAX).await?,
        owners(Part::Approvals),
    )?;
    equal(claim, s.store.purge_approvals(all).await?, 2 * owners(Part::Approvals))
}

pub(super) async fn a_purge_that_races_a_requeue_spares_the_item(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for round in 0..ROUNDS / 2 {
        let s = s.numbered(round);
        let item = s.dead("k").await?;
        let race = s.race(1, async |s, _, racer| match racer % 2 {
            0 => match s.requeue(item).await {
                Err(Error::NotFound(_)) => Ok(None),
                requeued => Ok(requeued?.then_some("requeued")),
            },
            _ => Ok((s.purge_items(QueuePurge::Dead, s.purge()).await? > 0).then_some("purged")),
        });
        let winner =
            exactly_one("one call gets the item", race.await?.into_iter().flatten().flatten())?;
        equal("a requeued item is there", s.find(item).await?.is_some(), winner == "requeued")?;
    }
    Ok(())
}
