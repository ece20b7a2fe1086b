//! Sharing a queue among owners.

use std::num::NonZeroU16;

use super::*;

impl Scene<'_> {
    /// A scene for each of `count` owners, in one queue.
    async fn owners(cx: &Cx, count: usize) -> Outcome<Vec<Scene<'_>>> {
        let mut all = vec![Scene::with(cx, Extension::Fairness).await?];
        if DIRECTIONS.into_iter().any(|it| all[0].limits(it).single_owner.is_some()) {
            return Err(Stop::Inapplicable("the queues serve a single owner"));
        }
        while all.len() < count {
            all.push(all[0].neighbour().await?);
        }
        Ok(all)
    }

    /// Gives this owner `count` conversations with an item each.
    async fn backlog(&self, count: usize) -> Outcome {
        let siblings = self.siblings(count).await?;
        self.enqueue_all(siblings.iter().map(|it| it.item(it.run.as_str()))).await.map(drop)
    }

    async fn capped_claim(&self, cap: u16, most: usize, lease: Duration) -> Result<Vec<Claim>> {
        let request =
            ClaimRequest::new(self.queue.clone(), id("worker")).limit(limit(most)).lease(lease);
        let request = request.per_owner(NonZeroU16::new(cap).unwrap_or(NonZeroU16::MIN));
        Ok(self.store.claim(self.direction, request).await?.claimed)
    }
}

/// How many of `claims` each of `owners` has.
fn shares<'a>(
    owners: &[Scene<'_>],
    claims: impl IntoIterator<Item = &'a Claim> + Clone,
) -> Vec<usize> {
    let share =
        |s: &Scene<'_>| claims.clone().into_iter().filter(|it| it.item.owner == s.owner).count();
    owners.iter().map(share).collect()
}

pub(super) async fn a_long_backlog_starves_no_other_owner(cx: &Cx) -> Outcome {
    let mut all = Scene::owners(cx, 4).await?;
    // The busy owners are the first and the third in the order of their ids.
    all.sort_by_key(|s| s.owner.to_string());
    for (number, (direction, size)) in
        [(Direction::Inbound, 1), (Direction::Inbound, 5), (Direction::Outbound, 2)]
            .into_iter()
            .enumerate()
    {
        let all = Vec::from_iter(all.iter().map(|s| s.in_direction(direction).numbered(number)));
        for busy in [&all[0], &all[2]] {
            busy.backlog(size * 12).await?;
        }
        cx.pass().await;
        for round in 0..2 {
            for quiet in [&all[1], &all[3]] {
                quiet.enqueue(&format!("round {round}")).await?;
            }
            let mut served = Vec::new();
            for _ in 0..all.len() {
                let claims = all[0].claim(size, LONG).await?.claimed;
                equal("a claim is full while work is due", claims.len(), size)?;
                all[0]
                    .store
                    .settle(Batch::new(
                        claims.iter().map(|it| Settlement::complete(it.lease.clone())),
                    )?)
                    .await?;
                served.extend(claims);
            }
            let shares = shares(&all, &served);
            ensure(
                "four claims serve all four owners",
                !shares.contains(&0),
                "an item of each",
                &shares,
            )?;
        }
    }
    Ok(())
}

pub(super) async fn a_retry_gets_its_turn_among_other_owners_retries(cx: &Cx) -> Outcome {
    let all = Scene::owners(cx, 2).await?;
    let (busy, quiet) = (&all[0], &all[1]);
    for is_retry in [true, false] {
        let (busy, quiet) = (busy.numbered(is_retry.into()), quiet.numbered(is_retry.into()));
        busy.backlog(20).await?;
        quiet.enqueue("k").await?;
        let mut claims = busy.claim(21, if is_retry { LONG } else { cx.short() }).await?.claimed;
        claims.sort_by_key(|claim| claim.item.owner == quiet.owner);
        for claim in claims.into_iter().filter(|_| is_retry) {
            busy.settle(Settlement::retry(claim.lease, "failed", cx.short())).await?;
        }
        cx.pass().await;
        let served =
            [busy.claim(1, LONG).await?.claimed, busy.claim(1, LONG).await?.claimed].concat();
        equal("two claims serve both owners", shares(&all, &served), [1, 1])?;
    }
    Ok(())
}

pub(super) async fn an_owner_at_its_cap_is_passed_over(cx: &Cx) -> Outcome {
    let all = Scene::owners(cx, 4).await?;
    for direction in DIRECTIONS {
        let all = Vec::from_iter(all.iter().map(|s| s.in_direction(direction)));
        for (s, count) in all.iter().zip([30, 30, 1]) {
            s.backlog(count).await?;
        }
        let claims = all[0].capped_claim(3, 8, LONG).await?;
        equal("each owner gets up to its cap", shares(&all, &claims), [3, 3, 1, 0])?;
        let other = all[0].on_handle(1).await?;
        equal("another handle gets no more", other.capped_claim(3, 8, LONG).await?, [])?;
        all[3].enqueue("late").await?;
        equal(
            "a late owner is found behind them",
            shares(&all, &other.capped_claim(3, 1, LONG).await?),
            [0, 0, 0, 1],
        )?;

        let elsewhere = all[0].numbered(1);
        elsewhere.enqueue("k").await?;
        equal(
            "another queue has a cap of its own",
            elsewhere.capped_claim(1, 8, LONG).await?.len(),
            1,
        )?;
        let own = claims.iter().find(|claim| claim.item.owner == all[1].owner);
        all[1].complete(&exactly_one("the owner has a lease", own)?.lease).await?;
        equal(
            "a completion makes room for one",
            shares(&all, &other.capped_claim(3, 8, LONG).await?),
            [0, 1, 0, 0],
        )?;
    }
    Ok(())
}

pub(super) async fn only_running_handlers_count_towards_the_cap(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Fairness).await?;
    s.backlog(5).await?;
    let next = async |claim: &str, lease| exactly_one(claim, s.capped_claim(1, 5, lease).await?);
    let retried = next("the owner gets one lease", LONG).await?.lease;
    s.settle(Settlement::retry(retried, "failed", LONG)).await?;
    next("an item that waits to retry takes no room", cx.short()).await?;
    cx.pass().await;
    let cancelled = next("nor does a lease that has run out", LONG).await?.lease;
    s.store.renew(cancelled.clone().into(), LONG * 2).await?;
    equal("a renewed lease does", s.capped_claim(1, 5, LONG).await?, [])?;
    s.cancel(cancelled.item).await?;
    equal("and so does a cancelled item's handler", s.capped_claim(1, 5, LONG).await?, [])?;
    s.settle(Settlement::release(cancelled, Duration::ZERO)).await?;
    next("until that has stopped", LONG).await.map(drop)
}

pub(super) async fn racing_claims_keep_to_the_cap(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Fairness).await?;
    let siblings = s.siblings(RACERS * 2).await?;
    for round in 0..ROUNDS {
        s.enqueue_all(siblings.iter().map(|it| it.numbered(round).item(it.run.as_str()))).await?;
    }
    let race = s.race(ROUNDS, async |s, round, _| {
        Ok(s.numbered(round).capped_claim(2, 2, LONG).await?.len())
    });
    for counts in race.await? {
        equal("the racers get two leases in all", counts.iter().sum::<usize>(), 2)?;
    }
    Ok(())
}
