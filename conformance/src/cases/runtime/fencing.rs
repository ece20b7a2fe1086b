use super::*;

pub(super) async fn a_lease_that_was_taken_over_changes_nothing(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue("k").await?;
        let stale = s.claim_for(cx.short()).await?.lease;
        cx.pass().await;
        let current = s.claim_next().await?.lease;
        distinct("the same worker's next claim has another token", [stale.token, current.token])?;
        let leased = s.snapshot().await?;
        s.is_lost("the old lease is lost", &stale).await?;
        s.unchanged("the item stays with the new lease", &leased).await?;
        s.complete(&current).await?;
        let done = s.snapshot().await?;
        s.is_lost("the old lease is lost after the completion too", &stale).await?;
        s.unchanged("the item stays done", &done).await?;
    }
    Ok(())
}

pub(super) async fn a_settled_or_cancelled_lease_has_ended(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        for way in 0..4 {
            let s = s.numbered(way);
            let lease = s.lease("k").await?;
            match way {
                0 => {
                    _ = s.settle(Settlement::retry(lease.clone(), "again", Duration::ZERO)).await?
                }
                1 => _ = s.settle(Settlement::release(lease.clone(), Duration::ZERO)).await?,
                2 => _ = s.settle(Settlement::give_up(lease.clone(), "no use")).await?,
                _ => _ = s.cancel(lease.item).await?,
            }
            let before = s.get(lease.item).await?;
            s.is_lost("a lease that has ended is lost", &lease).await?;
            equal("it changes nothing", s.get(lease.item).await?, before)?;
        }
    }
    Ok(())
}

pub(super) async fn an_old_lease_is_lost_when_its_attempt_comes_round_again(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let released = s.lease("k").await?;
        s.settle(Settlement::release(released.clone(), Duration::ZERO)).await?;
        cx.pass().await;
        let given_up = s.claim_next().await?.lease;
        s.is_lost("a released lease is lost after the next claim", &released).await?;
        s.settle(Settlement::give_up(given_up.clone(), "no use")).await?;
        s.requeue(given_up.item).await?;
        let completed = s.claim_next().await?.lease;
        s.is_lost("a lease is lost after a requeue", &given_up).await?;
        s.complete(&completed).await?;
        s.purge_items(QueuePurge::Finished, s.purge()).await?;
        let current = s.lease("k").await?;
        s.is_lost("a lease is lost after a purge and a new enqueue", &completed).await?;
        s.complete(&current).await?;
    }
    Ok(())
}

pub(super) async fn every_field_of_a_lease_must_match(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let sibling = s.sibling().await?;
    for s in s.both() {
        s.enqueue_all([s.item("a"), sibling.item("b")]).await?;
        let claims = s.claim_all().await?;
        equal("both heads are claimed", claims.len(), 2)?;
        let (lease, other) = (&claims[0].lease, &claims[1].lease);
        distinct("each item of a claim has its own token", [lease.token, other.token])?;
        let mut altered = [(); 6].map(|()| lease.clone());
        altered[0].token = LeaseToken::generate();
        altered[1].token = other.token;
        altered[2].item = other.item;
        altered[3].queue = s.numbered(1).queue;
        altered[4].conversation = other.conversation.clone();
        altered[5].direction = DIRECTIONS[usize::from(s.direction == Direction::Inbound)];
        for lease in &altered {
            s.is_lost("a lease with one field altered is lost", lease).await?;
        }
        s.complete(lease).await?;
        s.complete(other).await?;
    }
    Ok(())
}

pub(super) async fn one_of_racing_ends_of_a_lease_wins(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let leased = s.leased_siblings(ROUNDS).await?;
        let race = s.race(ROUNDS, async |s, round, racer| {
            let lease = leased[round].1.clone();
            let (settlement, state) = match (racer + round) % RACERS {
                0 => return Ok(s.cancel(lease.item).await?.then_some(ItemState::Cancelled)),
                1 => (Settlement::complete(lease), ItemState::Done),
                _ => (Settlement::give_up(lease, "no use"), ItemState::Dead),
            };
            Ok((s.settle(settlement).await? != Settled::LeaseLost).then_some(state))
        });
        for (answers, (_, lease)) in race.await?.into_iter().zip(&leased) {
            let winner = exactly_one("one call ends the lease", answers.into_iter().flatten())?;
            equal("the item is as the winner left it", s.get(lease.item).await?.state, winner)?;
        }
    }
    Ok(())
}

/// One racer for each round, by chance. Taking turns could fall in step with the scheduler.
fn odd_ones_out(cx: &Cx, rounds: usize) -> Vec<usize> {
    let mut rng = cx.rng();
    (0..rounds).map(|_| rng.usize(..RACERS)).collect()
}

/// A gap in a call shows only if that call starts first, so most racers make it.
pub(super) async fn racing_cancellations_and_a_completion_have_one_winner(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let (leased, completer) = (s.leased_siblings(ROUNDS * 2).await?, odd_ones_out(cx, ROUNDS * 2));
    let race = s.race(ROUNDS * 2, async |s, round, racer| {
        let lease = &leased[round].1;
        if racer != completer[round] {
            return Ok(s.cancel(lease.item).await?.then_some(ItemState::Cancelled));
        }
        let settled = s.settle(Settlement::complete(lease.clone())).await?;
        Ok((settled != Settled::LeaseLost).then_some(ItemState::Done))
    });
    for (answers, (_, lease)) in race.await?.into_iter().zip(&leased) {
        let winner = exactly_one("one call ends the lease", answers.into_iter().flatten())?;
        equal("the item is as the winner left it", s.get(lease.item).await?.state, winner)?;
    }
    Ok(())
}

pub(super) async fn racing_renewals_and_a_takeover_never_both_win(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let (mut leases, claimer) = (Vec::new(), odd_ones_out(cx, ROUNDS * 2));
    for round in 0..ROUNDS * 2 {
        let s = s.numbered(round);
        s.enqueue("k").await?;
        leases.push(s.claim_for(cx.short()).await?.lease);
    }
    cx.pass().await;
    let race = s.race(ROUNDS * 2, async |s, round, racer| {
        if racer == claimer[round] {
            return Ok(!s.numbered(round).claim(1, LONG).await?.claimed.is_empty());
        }
        Ok(s.store.renew(leases[round].clone().into(), LONG).await? != [Renewal::LeaseLost])
    });
    for (mut renewed, &claimer) in race.await?.into_iter().zip(&claimer) {
        let taken = renewed.remove(claimer);
        equal("the lease is renewed unless it is taken over", renewed, [!taken; RACERS - 1])?;
    }
    Ok(())
}

pub(super) async fn a_late_answer_and_a_takeover_never_both_win(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut leases = Vec::new();
    for round in 0..ROUNDS * 2 {
        // At the cap a takeover makes the item dead, which must not happen to a done one either.
        let s = s.numbered(round);
        s.enqueue_all([s.capped("k", 1 + (round % 2) as u16)]).await?;
        leases.push(s.claim_for(cx.short()).await?.lease);
    }
    cx.pass().await;
    let race = s.race(ROUNDS * 2, async |s, round, racer| {
        if racer != round % RACERS {
            let claims = s.numbered(round).claim(1, LONG).await?;
            let taken = claims.claimed.iter().map(|_| ItemState::Leased);
            return Ok(taken.chain(claims.dead.iter().map(|_| ItemState::Dead)).collect());
        }
        let lease = &leases[round];
        let answer = match round % 3 {
            0 => s.store.complete(lease).await.map(|_| ItemState::Done),
            1 => s.store.commit_turn(lease, Turn::new()).await.map(|_| ItemState::Done),
            _ => s.store.renew_one(lease, LONG).await.map(|_| ItemState::Leased),
        };
        match answer {
            Err(Error::LeaseLost) => Ok(Vec::new()),
            state => Ok(vec![state?]),
        }
    });
    for (answers, lease) in race.await?.into_iter().zip(&leases) {
        let winner =
            exactly_one("the holder or one claim gets the item", answers.into_iter().flatten())?;
        equal("the item is as the winner left it", s.get(lease.item).await?.state, winner)?;
    }
    Ok(())
}

pub(super) async fn completing_again_is_already_done(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let lease = s.lease("k").await?;
        s.enqueue("next").await?;
        s.settle(completion(&lease, "first")?).await?;
        // The conversation moves on, so the answer cannot rest on its latest lease.
        s.complete(&s.claim_next().await?.lease).await?;
        s.lease("third").await?;
        cx.pass().await;
        let before = s.snapshot().await?;
        let repeat = s.on_handle(1).await?.settle(completion(&lease, "second")?).await?;
        equal("a repeated completion is recognised", repeat, Settled::AlreadyDone)?;
        s.has_ended("no other settlement is a repeat", &lease).await?;
        let commit = s.store.commit_turn(&lease, s.turn("late")?).await;
        like!("a turn is another kind of completion", commit, Err(Error::LeaseLost))?;
        let mut other = lease;
        other.token = LeaseToken::generate();
        s.is_lost("only the lease that completed it may repeat", &other).await?;
        s.unchanged("a repeat writes nothing", &before).await?;
    }
    Ok(())
}

pub(super) async fn committing_again_is_already_committed(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let lease = s.lease("k").await?;
    let absorbed = s.get(s.enqueue("absorbed").await?).await?;
    let turn = s.turn("first")?.absorb(&absorbed)?;
    s.store.commit_turn(&lease, turn.clone()).await?;
    s.lease("next").await?;
    let before = s.snapshot().await?;
    for turn in [turn, s.turn("second")?] {
        let repeat = s.on_handle(1).await?.store.commit_turn(&lease, turn).await?;
        equal("a repeated commit is recognised", repeat, TurnOutcome::AlreadyCommitted)?;
    }
    let completed = s.settle(Settlement::complete(lease.clone())).await?;
    equal("completing is another kind of completion", completed, Settled::LeaseLost)?;
    s.has_ended("no other settlement is a repeat", &lease).await?;
    let mut others = [lease.clone(), lease];
    (others[0].token, others[1].item) = (LeaseToken::generate(), absorbed.id);
    for other in &others {
        s.is_lost("only the lease that committed may repeat", other).await?;
    }
    s.unchanged("a repeat writes nothing", &before).await
}

pub(super) async fn one_of_racing_commits_is_the_first(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let race = s.race(ROUNDS, async |s, round, _| {
        Ok(s.store.commit_turn(&leased[round].1, Turn::new()).await?)
    });
    for answers in race.await? {
        let first = answers.iter().filter(|answer| **answer != TurnOutcome::AlreadyCommitted);
        exactly_one("one commits, and the others find it committed", first)?;
    }
    Ok(())
}

pub(super) async fn one_of_racing_completions_is_the_first(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let race = s.race(ROUNDS, async |s, round, _| {
        s.settle(Settlement::complete(leased[round].1.clone())).await
    });
    for mut answers in race.await? {
        answers.sort_by_key(|answer| *answer != Settled::Done);
        let mut expected = [Settled::AlreadyDone; RACERS];
        expected[0] = Settled::Done;
        equal("one completes it, and the others find it done", answers, expected)?;
    }
    Ok(())
}
