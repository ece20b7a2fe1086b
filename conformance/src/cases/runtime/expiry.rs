use super::*;

async fn runs_out(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let held = s.numbered(1);
        held.lease("held").await?;
        let delayed = s.numbered(2);
        s.settle(Settlement::retry(delayed.lease("delayed").await?, "later", LONG)).await?;
        let retried = s.numbered(3);
        s.settle(Settlement::retry(retried.lease("retried").await?, "soon", cx.short())).await?;
        let item = s.enqueue("k").await?;
        s.claim_for(cx.short()).await?;
        cx.pass().await;

        equal(
            "an item whose lease ran out is pending",
            s.get(item).await?.state,
            ItemState::Pending,
        )?;
        equal("and is listed so", ids(&s.items(ItemState::Pending).await?), [item])?;
        equal("and not as leased", s.items(ItemState::Leased).await?, [])?;
        let claim = s.on_handle(1).await?.claim_next().await?;
        equal("another handle claims it", (claim.item.id, claim.item.attempts), (item, 2))?;
        s.is_now_plus("the new lease runs from now", claim.expires_at, LONG)?;
        retried.claim_next().await?;
        held.nothing_due("a longer lease still holds").await?;
        delayed.nothing_due("a longer delay still holds").await?;
    }
    Ok(())
}

pub(super) async fn an_item_is_claimable_once_its_lease_or_delay_ends(cx: &Cx) -> Outcome {
    runs_out(cx).await
}

pub(super) async fn leases_and_delays_end_on_real_time(cx: &Cx) -> Outcome {
    runs_out(cx.on_real_time()).await
}

pub(super) async fn a_lease_on_real_time_holds_for_its_length(cx: &Cx) -> Outcome {
    let s = Scene::new(cx.on_real_time()).await?;
    let (length, slack) = (Duration::from_millis(400), s.limits(Part::Inbound).time_precision);
    s.enqueue("k").await?;
    let start = std::time::Instant::now();
    let lease = s.claim_for(length).await?.lease;
    let granted = start.elapsed();
    loop {
        let asked = start.elapsed();
        if let Some(claim) = s.claim(1, LONG).await?.claimed.pop() {
            // However slow the calls are, the second claim cannot come sooner than this.
            let took = start.elapsed();
            like!("the lease held for its length", took, took if *took + slack >= length * 9 / 10)?;
            equal("the same item comes back", claim.item.id, lease.item)?;
            return s.is_lost("the first lease has ended", &lease).await;
        }
        like!("the lease ends on time", asked, asked if *asked < granted + length * 2 + slack)?;
        tokio::time::sleep(length / 8).await;
    }
}

pub(super) async fn an_item_is_due_at_the_very_instant(cx: &Cx) -> Outcome {
    let (clock, length) = (cx.require_clock()?, Duration::from_secs(60));
    for s in Scene::new(cx).await?.both() {
        let tick = s.limits(s.direction).time_precision;
        s.enqueue("k").await?;
        let mut lease = s.claim_for(length).await?.lease;
        for way in 0..4 {
            clock.advance(Duration::from_secs(way.min(1)));
            match way {
                0 => {}
                1 => _ = s.store.renew_one(&lease, length).await?,
                2 => _ = s.settle(Settlement::retry(lease, "later", length)).await?,
                _ => _ = s.settle(Settlement::release(lease, length)).await?,
            }
            clock.advance(length - tick);
            s.nothing_due("the item is not due an instant before").await?;
            clock.advance(tick);
            lease = s.claim_for(length).await?.lease;
        }
    }
    Ok(())
}

pub(super) async fn a_renewal_extends_a_lease_and_never_shortens_it(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue("k").await?;
        let lease = s.claim_for(cx.short()).await?.lease;
        let end = s.store.renew_one(&lease, LONG).await?;
        s.is_now_plus("the lease lasts its new length from now", end, LONG)?;
        equal("a shorter renewal leaves it", s.store.renew_one(&lease, cx.short()).await?, end)?;
        cx.pass().await;
        s.nothing_due("a renewed lease outlasts its first length").await?;
        let Item { state, attempts, .. } = s.get(lease.item).await?;
        equal("renewing spends no attempt", (state, attempts), (ItemState::Leased, 1))?;
        s.complete(&lease).await?;
    }
    Ok(())
}

pub(super) async fn a_lease_that_ran_out_works_until_it_is_taken(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let mut leases = Vec::new();
        for s in [s.numbered(1), s.numbered(2), s.numbered(3)] {
            s.enqueue("k").await?;
            leases.push(s.claim_for(cx.short()).await?.lease);
        }
        cx.pass().await;
        s.store.renew_one(&leases[0], LONG).await?;
        s.numbered(1).nothing_due("a late renewal holds the item again").await?;
        s.complete(&leases[1]).await?;
        if s.direction == Direction::Inbound {
            let commit = s.store.commit_turn(&leases[2], Turn::new()).await?;
            like!("a late turn commits", commit, TurnOutcome::Committed(_))?;
        }
    }
    Ok(())
}

pub(super) async fn a_claim_says_whether_the_last_attempt_vanished(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue_all(["k", "next"].map(|key| s.item(key))).await?;
        let unknown = async |claim: &str, expected: bool| {
            cx.pass().await;
            let Claim { lease, effects_unknown, vanished, .. } = s.claim_for(cx.short()).await?;
            equal(claim, (effects_unknown, vanished), (expected, expected)).map(|()| lease)
        };
        let lease = unknown("a first attempt has none before it", false).await?;
        s.settle(Settlement::release(lease, Duration::ZERO)).await?;
        unknown("a release is no attempt", false).await?;
        let lease = unknown("a lease that ran out left its effects unknown", true).await?;
        s.settle(Settlement::release(lease, Duration::ZERO)).await?;
        let lease = unknown("a release leaves them unknown", true).await?;
        s.settle(Settlement::retry(lease, "failed", Duration::ZERO)).await?;
        let Claim { lease, vanished, .. } = s.claim_for(cx.short()).await?;
        equal("a reported failure is an answer", vanished, false)?;
        s.settle(Settlement::retry(lease, "failed", Duration::ZERO).with_effects(Effects::None))
            .await?;
        unknown("and it can say that there were no effects", false).await?;
        s.complete(&unknown("the next to vanish is reported again", true).await?).await?;
        unknown("the next item starts afresh", false).await?;
    }
    Ok(())
}

pub(super) async fn an_endless_lease_or_delay_never_ends(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue("k").await?;
        let lease = s.claim_for(Duration::MAX).await?.lease;
        s.store.renew_one(&lease, Duration::MAX).await?;
        s.nothing_due("the longest lease does not overflow").await?;
        s.settle(Settlement::retry(lease, "never", Duration::MAX)).await?;
        s.nothing_due("the longest delay does not overflow").await?;
    }
    Ok(())
}
