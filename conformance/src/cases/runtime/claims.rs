use std::sync::{Mutex, PoisonError};

use super::*;

pub(super) async fn a_conversation_has_one_lease_across_handles(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let items = s.enqueue_all(["a", "b"].map(|key| s.item(key))).await?;
        let claim = s.claim_next().await?;
        let expected = Lease::new(s.direction, &s.get(items[0]).await?, claim.lease.token);
        equal("the lease names the head", &claim.lease, &expected)?;
        equal("the claim holds the item as stored", &claim.item, &s.get(items[0]).await?)?;
        equal("the item is leased", claim.item.state, ItemState::Leased)?;
        s.enqueue("c").await?;
        s.nothing_due("a leased conversation yields nothing more").await?;
        s.on_handle(1).await?.nothing_due("nor does it on another handle").await?;
    }
    Ok(())
}

pub(super) async fn a_claim_keeps_to_its_limit_queue_and_direction(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.nothing_due("the other direction's items are not claimed").await?;
        let elsewhere = s.numbered(1).enqueue("k").await?;
        let siblings = s.siblings(4).await?;
        let items = siblings.iter().chain([&s]).map(|s| s.item(s.run.as_str()));
        let items = s.enqueue_all(items).await?;
        let mut claimed = Vec::new();
        for (most, expected) in [(1, 1), (3, 3), (3, 1)] {
            let claims = s.claim(most, LONG).await?.claimed;
            equal("a claim takes what is due, up to its limit", claims.len(), expected)?;
            claimed.extend(claimed_ids(&claims));
        }
        equal("each item of the queue is claimed once", sorted(claimed), sorted(items))?;
        let other_queue = s.numbered(1).claim_next().await?;
        equal("a conversation has a lease in each queue", other_queue.item.id, elsewhere)?;
        s.sibling().await?.enqueue("left due").await?;
    }
    Ok(())
}

pub(super) async fn a_lease_of_no_length_is_handed_out_once_by_a_claim(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue_all(["a", "b"].map(|key| s.item(key))).await?;
        equal("one attempt is spent", s.claim_for(Duration::ZERO).await?.item.attempts, 1)?;
    }
    Ok(())
}

/// Races claims for the two heads in each round's queue, which an earlier claim may have held.
async fn race_for_heads(cx: &Cx, ran_out: bool) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let sibling = s.sibling().await?;
        let mut heads = Vec::new();
        for round in 0..ROUNDS {
            let (s, sibling) = (s.numbered(round), sibling.numbered(round));
            let items = [s.item("a"), sibling.item("b"), s.item("c"), sibling.item("d")];
            heads.push(sorted(s.enqueue_all(items).await?.into_iter().take(2)));
            if ran_out {
                s.claim(2, cx.short()).await?;
            }
        }
        if ran_out {
            cx.pass().await;
        }
        let race = s.race(ROUNDS, async |s, round, _| {
            Ok(s.numbered(round).claim(1 + round % 3, LONG).await?.claimed)
        });
        for ((round, claims), heads) in race.await?.into_iter().enumerate().zip(heads) {
            // Racing claims may all step aside for each other, so a quiet one takes what is left.
            let left = s.numbered(round).claim(10, LONG).await?.claimed;
            let claimed = sorted(claimed_ids(claims.iter().flatten().chain(&left)));
            equal("each head is claimed exactly once, and nothing behind it", claimed, heads)?;
        }
    }
    Ok(())
}

pub(super) async fn racing_claims_share_no_conversation(cx: &Cx) -> Outcome {
    race_for_heads(cx, false).await
}

pub(super) async fn one_of_racing_claims_takes_over_a_lease(cx: &Cx) -> Outcome {
    race_for_heads(cx, true).await
}

pub(super) async fn racing_first_enqueues_make_one_head(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        s.numbered(round).enqueue(&format!("k{racer}")).await?;
        Ok(s.numbered(round).claim(10, LONG).await?.claimed)
    });
    for (round, claims) in race.await?.into_iter().enumerate() {
        let left = s.numbered(round).claim(10, LONG).await?.claimed;
        exactly_one(
            "one item of the conversation is leased",
            claims.into_iter().flatten().chain(left),
        )?;
    }
    Ok(())
}

/// Claims and completes until the queue is empty, and returns what came.
async fn drain(s: &Scene<'_>) -> Outcome<Vec<Item>> {
    let mut items = Vec::new();
    loop {
        let claims = s.claim(10, LONG).await?.claimed;
        if claims.is_empty() {
            return Ok(items);
        }
        for claim in claims {
            s.complete(&claim.lease).await?;
            items.push(claim.item);
        }
        distinct("a done item is not claimed again", ids(&items))?;
    }
}

pub(super) async fn items_come_in_the_order_they_were_enqueued(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let keys = shuffled_keys(9, cx.rng());
        let mut enqueued = s.enqueue_all(keys[..5].iter().map(|key| s.item(key))).await?;
        for (number, key) in keys[5..].iter().enumerate() {
            enqueued.push(s.on_handle(number % 2).await?.enqueue(key).await?);
        }
        equal("batches and single items keep their order", ids(&drain(&s).await?), enqueued)?;
    }
    Ok(())
}

pub(super) async fn the_order_holds_when_the_clock_steps_back(cx: &Cx) -> Outcome {
    let (clock, start) = (cx.require_clock()?, cx.now());
    for s in Scene::new(cx).await?.both() {
        let mut enqueued = Vec::new();
        for seconds in [30, 10, 20, 0] {
            clock.set(storewright::time_after(start, Duration::from_secs(seconds)));
            enqueued.push(s.enqueue(&format!("k{seconds}")).await?);
        }
        clock.advance(LONG);
        equal("the order is that of the enqueues", ids(&drain(&s).await?), enqueued)?;
    }
    Ok(())
}

pub(super) async fn nothing_overtakes_an_item_that_waits_to_retry(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let retry = |lease| Settlement::retry(lease, "later", LONG);
        let release = |lease| Settlement::release(lease, LONG);
        for (s, delay) in [(s.numbered(1), retry as fn(_) -> _), (s.numbered(2), release)] {
            let lease = s.lease("head").await?;
            s.enqueue("before").await?;
            s.settle(delay(lease)).await?;
            s.enqueue("after").await?;
            s.nothing_due("the items behind a delayed one wait").await?;
            let other = s.sibling().await?.enqueue("other").await?;
            equal("another conversation is not held up", s.claim_next().await?.item.id, other)?;
        }
    }
    Ok(())
}

pub(super) async fn an_item_that_comes_back_is_still_first(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let items = s.enqueue_all(["head", "next"].map(|key| s.item(key))).await?;
        for way in 0..3 {
            let lease = s.claim_for(cx.short()).await?.lease;
            equal("the head keeps its place", lease.item, items[0])?;
            match way {
                0 => _ = s.settle(Settlement::retry(lease, "again", cx.short())).await?,
                1 => _ = s.settle(Settlement::release(lease, Duration::ZERO)).await?,
                _ => {}
            }
            cx.pass().await;
        }
        equal("the order is unchanged", ids(&drain(&s).await?), items)?;
    }
    Ok(())
}

pub(super) async fn racing_producers_and_workers_keep_the_order(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let siblings = s.siblings(2).await?;
    let handled = Mutex::new(Vec::new());
    let race = s.race(ROUNDS, async |s, round, racer| {
        if racer < 2 {
            let items = siblings.iter().map(|s| s.item(&format!("{}-{racer}-{round}", s.run)));
            return s.enqueue_all(items).await;
        }
        for claim in s.claim(2, LONG).await?.claimed {
            handled.lock().unwrap_or_else(PoisonError::into_inner).push(claim.item.id);
            s.complete(&claim.lease).await?;
        }
        Ok(Vec::new())
    });
    let rounds = race.await?;
    let mut handled = handled.into_inner().unwrap_or_else(PoisonError::into_inner);
    handled.extend(ids(&drain(&s).await?));
    for (producer, conversation) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let sent: Vec<_> = rounds.iter().map(|round| round[producer][conversation]).collect();
        let got: Vec<_> = handled.iter().copied().filter(|item| sent.contains(item)).collect();
        equal("a producer's items are each handled once, in order", got, sent)?;
    }
    Ok(())
}

pub(super) async fn the_longest_waiting_conversation_comes_first(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let others = s.siblings(3).await?;
        // The oldest items of all, but claimable only from when they are the head and due.
        let finishing = s.lease("head").await?;
        let promoted = s.enqueue("promoted").await?;
        let released = others[0].lease("released").await?;
        let mut expected = Vec::new();
        for other in [&others[2], &others[1]] {
            expected.push(other.enqueue(other.run.as_str()).await?);
            cx.pass().await;
        }
        s.settle(Settlement::release(released.clone(), Duration::ZERO)).await?;
        cx.pass().await;
        s.complete(&finishing).await?;
        cx.pass().await;
        expected.extend([released.item, promoted]);
        others[2].enqueue("later").await?;

        let mut claimed = claimed_ids(&s.claim(1, LONG).await?.claimed);
        claimed.extend(claimed_ids(&s.claim(3, LONG).await?.claimed));
        equal("conversations come in the order they became claimable", claimed, expected)?;
    }
    Ok(())
}

pub(super) async fn blocked_conversations_hide_no_due_one(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let leased = s.leased_siblings(24).await?;
        let delays =
            leased.iter().step_by(2).map(|(_, lease)| Settlement::release(lease.clone(), LONG));
        s.store.settle(Batch::new(delays)?).await?;
        let backlog = (0..120).zip(leased.iter().cycle());
        s.enqueue_all(backlog.map(|(number, (s, _))| s.item(&format!("k{number}")))).await?;
        let due = s.enqueue("due").await?;
        equal("a claim of one finds it", claimed_ids(&s.claim(1, LONG).await?.claimed), [due])?;
    }
    Ok(())
}

pub(super) async fn cancelling_lets_the_conversation_go_on(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let keys = ["pending", "leased", "delayed", "middle", "last"];
        let items = s.enqueue_all(keys.map(|key| s.item(key))).await?;
        equal("a pending head is cancelled", s.cancel(items[0]).await?, true)?;
        let lease = s.claim_next().await?.lease;
        equal("the next becomes the head", lease.item, items[1])?;
        equal("a waiting item is cancelled", s.cancel(items[3]).await?, true)?;
        s.nothing_due("that leaves the head's lease alone").await?;
        equal("a leased head is cancelled", s.cancel(items[1]).await?, true)?;
        s.settle(Settlement::release(lease, Duration::ZERO)).await?;
        s.settle(Settlement::retry(s.claim_next().await?.lease, "later", LONG)).await?;
        equal("a delayed head is cancelled", s.cancel(items[2]).await?, true)?;
        equal("its delay goes with it", ids(&drain(&s).await?), [items[4]])?;

        let cancelled = s.get(items[0]).await?;
        like!(
            "it has finished",
            (cancelled.state, cancelled.finished_at),
            (ItemState::Cancelled, Some(_))
        )?;
        for item in [items[0], items[4], s.dead("dead").await?] {
            equal("only an open item is cancelled", s.cancel(item).await?, false)?;
        }
        equal("a done item stays done", s.get(items[4]).await?.state, ItemState::Done)?;
        like!(
            "an unknown one is not found",
            s.cancel(ItemId::generate()).await,
            Err(Error::NotFound(_))
        )?;
    }
    Ok(())
}

pub(super) async fn a_turn_lets_the_conversation_go_on(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let lease = s.lease("first").await?;
    let behind = s.enqueue("behind").await?;
    s.commit(&lease, Turn::new()).await?;
    equal("the next becomes the head", ids(&drain(&s).await?), [behind])
}

pub(super) async fn an_enqueue_that_races_the_last_completion_is_claimed(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS * 2).await?;
    let race = s.race(ROUNDS, async |racing, round, racer| {
        let (s, lease) = &leased[round * 2 + racer / 2];
        match (racer % 2, round % 4) {
            (0, _) => return racing.enqueue_all([s.item(&format!("{}+", s.run))]).await,
            (_, 0) => racing.complete(lease).await?,
            (_, 1) => _ = racing.store.commit_turn(lease, Turn::new()).await?,
            (_, 2) => {
                racing.cancel(lease.item).await?;
                racing.settle(Settlement::release(lease.clone(), Duration::ZERO)).await?;
            }
            _ => _ = racing.settle(Settlement::give_up(lease.clone(), "no use")).await?,
        }
        Ok(Vec::new())
    });
    let enqueued = sorted(race.await?.into_iter().flatten().flatten());
    equal("no item is stranded", sorted(claimed_ids(&s.claim_all().await?)), enqueued)
}

pub(super) async fn statistics_count_what_claims_would_find(cx: &Cx) -> Outcome {
    let counts = |stats: QueueStats| (stats.ready, stats.pending, stats.leased, stats.dead);
    for s in Scene::new(cx).await?.both() {
        s.complete(&s.lease("done").await?).await?;
        equal("finished items are no load", s.stats().await?, QueueStats::default())?;
        s.dead("dead").await?;
        equal("a dead item has no age", s.stats().await?.oldest_age, None)?;
        cx.pass().await;
        s.lease("leased").await?;
        let start = cx.now();
        cx.pass().await;
        s.enqueue("behind").await?;
        let others = s.siblings(3).await?;
        s.settle(Settlement::retry(others[0].lease("delayed").await?, "later", LONG)).await?;
        others[1].enqueue("ran out").await?;
        s.claim_for(cx.short()).await?;
        s.enqueue_all(["ready", "second"].map(|key| others[2].item(key))).await?;
        s.numbered(1).enqueue("elsewhere").await?;
        cx.pass().await;

        let stats = s.stats().await?;
        equal("ready, pending, leased and dead are counted", counts(stats), (2, 5, 1, 1))?;
        let claim = "the age is that of the oldest open item";
        match cx.clock() {
            Some(_) => {
                equal(claim, stats.oldest_age, Some(cx.now().duration_since(start).unsigned_abs()))?
            }
            None => like!(claim, stats.oldest_age, Some(age) if *age >= cx.short())?,
        }
        s.neighbour_in(s.direction).await?.enqueue("theirs").await?;
        let all = s.store.queue_stats(s.direction, &Scope::All, &s.queue).await?;
        equal("all owners are counted together", counts(all), (3, 6, 1, 1))?;
        equal("what is ready is claimed", s.claim_all().await?.len(), 3)?;
    }
    Ok(())
}

pub(super) async fn age_counts_from_when_an_item_is_due(cx: &Cx) -> Outcome {
    let (clock, hour) = (cx.require_clock()?, Duration::from_hours(1));
    for s in Scene::new(cx).await?.both() {
        s.settle(Settlement::retry(s.lease("k").await?, "later", hour * 10)).await?;
        clock.advance(hour * 5);
        equal("an item that is put off is no backlog", s.stats().await?.oldest_age, None)?;
        clock.advance(hour * 6);
        equal("until it is due", s.stats().await?.oldest_age, Some(hour))?;
    }
    Ok(())
}
