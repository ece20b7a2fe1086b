use super::*;

fn error(text: &str) -> Option<FailureText> {
    Some(FailureText::new(text))
}

pub(super) async fn failures_reach_the_cap_and_unblock_the_conversation(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let items = s.enqueue_all([s.capped("failing", 3), s.item("next")]).await?;
        for (attempt, expected) in
            [(1, Settled::Pending), (2, Settled::Pending), (3, Settled::Dead)]
        {
            let Claim { lease, item, .. } = s.claim_next().await?;
            equal("each claim spends an attempt", (item.id, item.attempts), (items[0], attempt))?;
            // The last delay is long, and must not hold up the item behind.
            let delay = if attempt == 3 { LONG } else { cx.short() };
            let settled =
                s.settle(Settlement::retry(lease, format!("error {attempt}"), delay)).await?;
            equal("only the last attempt's failure is fatal", settled, expected)?;
            cx.pass().await;
        }
        let Item { state, attempts, last_error, finished_at, .. } = s.get(items[0]).await?;
        equal(
            "it is dead, with its last error",
            (state, attempts, last_error),
            (ItemState::Dead, 3, error("error 3")),
        )?;
        exactly_one("it has finished", finished_at)?;
        equal("the conversation goes on", s.claim_next().await?.item.id, items[1])?;
    }
    Ok(())
}

pub(super) async fn an_item_that_kills_its_worker_dies_at_the_cap(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let items = s.enqueue_all([s.capped("poison", 1), s.item("next")]).await?;
        let lease = s.claim_for(cx.short()).await?.lease;
        cx.pass().await;
        let claims = s.claim(1, LONG).await?;
        let dead = DeadItem::new(
            items[0],
            s.owner.clone(),
            s.conversation.clone(),
            FailureText::vanished(),
        );
        equal("the claim reports it dead", claims.dead, [dead])?;
        equal(
            "the same claim goes on to the item behind",
            claimed_ids(&claims.claimed),
            [items[1]],
        )?;
        equal("that one has had no attempt before", claims.claimed[0].effects_unknown, false)?;
        s.is_lost("the dead item's lease has ended", &lease).await?;
        let Item { state, attempts, last_error, .. } = s.get(items[0]).await?;
        equal(
            "it is not run again",
            (state, attempts, last_error),
            (ItemState::Dead, 1, Some(FailureText::vanished())),
        )?;
        s.nothing_due("it is reported once").await?;
    }
    Ok(())
}

pub(super) async fn dead_heads_do_not_use_up_a_claims_limit(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let siblings = s.siblings(3).await?;
    let poison = s.enqueue_all(siblings.iter().map(|s| s.capped(s.run.as_str(), 1))).await?;
    s.claim(3, cx.short()).await?;
    cx.pass().await;
    let healthy = s.enqueue("healthy").await?;
    let claims = s.claim(1, LONG).await?;
    equal("the claim reaches the healthy item", claimed_ids(&claims.claimed), [healthy])?;
    equal(
        "it reports those that it passed",
        sorted(claims.dead.iter().map(|dead| dead.id)),
        sorted(poison),
    )
}

pub(super) async fn the_last_attempt_can_still_complete(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue_all([s.capped("k", 2)]).await?;
        s.settle(Settlement::retry(s.claim_next().await?.lease, "first", Duration::ZERO)).await?;
        cx.pass().await;
        let lease = s.claim_next().await?.lease;
        s.nothing_due("an item on its last attempt is not dead").await?;
        s.complete(&lease).await?;
        let Item { state, attempts, last_error, finished_at, .. } = s.get(lease.item).await?;
        equal(
            "it is done, and keeps its last error",
            (state, attempts, last_error),
            (ItemState::Done, 2, error("first")),
        )?;
        s.is_now_plus(
            "it finished now",
            exactly_one("it has finished", finished_at)?,
            Duration::ZERO,
        )?;
    }
    Ok(())
}

pub(super) async fn a_release_gives_the_attempt_back(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue_all([s.capped("k", 1)]).await?;
        for _ in 0..2 {
            let Claim { lease, item, .. } = s.claim_next().await?;
            equal("it is always the first attempt", item.attempts, 1)?;
            let settled = s.settle(Settlement::release(lease, Duration::ZERO)).await?;
            equal("a release at the cap is not fatal", settled, Settled::Pending)?;
            let Item { state, attempts, last_error, .. } = s.get(item.id).await?;
            equal(
                "no attempt is recorded",
                (state, attempts, last_error),
                (ItemState::Pending, 0, None),
            )?;
            cx.pass().await;
        }
    }
    Ok(())
}

pub(super) async fn a_requeued_item_goes_to_the_back_with_fresh_attempts(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let mut expected = s.get(s.dead("dead").await?).await?;
        equal("giving up keeps the error", &expected.last_error, &error("no use"))?;
        let ahead = s.enqueue_all(["a", "b"].map(|key| s.item(key))).await?;
        cx.pass().await;
        equal("a dead item is requeued", s.requeue(expected.id).await?, true)?;
        equal("only once", s.requeue(expected.id).await?, false)?;
        (expected.state, expected.attempts, expected.finished_at) = (ItemState::Pending, 0, None);
        equal("it keeps its error and its age", &s.get(expected.id).await?, &expected)?;
        for item in [ahead[0], ahead[1], expected.id, s.enqueue("behind").await?] {
            let claim = s.claim_next().await?;
            equal("it waits its turn", (claim.item.id, claim.item.attempts), (item, 1))?;
            equal("a leased item is not requeued", s.requeue(item).await?, false)?;
            s.complete(&claim.lease).await?;
        }
        equal("a done item is not requeued", s.requeue(expected.id).await?, false)?;
        like!(
            "an unknown one is not found",
            s.requeue(ItemId::generate()).await,
            Err(Error::NotFound(_))
        )?;
    }
    Ok(())
}

pub(super) async fn one_of_racing_calls_buries_or_requeues_an_item(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let items = s.enqueue_all((0..ROUNDS).map(|round| s.numbered(round).capped("k", 1))).await?;
    for round in 0..ROUNDS {
        s.numbered(round).claim_for(cx.short()).await?;
    }
    cx.pass().await;
    let race = s.race(ROUNDS, async |s, round, _| Ok(s.numbered(round).claim(1, LONG).await?));
    for (round, mut claims) in race.await?.into_iter().enumerate() {
        claims.push(s.numbered(round).claim(1, LONG).await?);
        equal(
            "no claim passes the cap",
            claimed_ids(claims.iter().flat_map(|one| &one.claimed)),
            [],
        )?;
        exactly_one("one claim reports the death", claims.iter().flat_map(|one| &one.dead))?;
    }
    for answers in s.race(ROUNDS, async |s, round, _| Ok(s.requeue(items[round]).await?)).await? {
        exactly_one("one requeue succeeds", answers.into_iter().filter(|&requeued| requeued))?;
    }
    Ok(())
}
