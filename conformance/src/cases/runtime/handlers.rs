//! What keeps a handler whose lease has ended from doing harm before it has noticed.

use super::*;

pub(super) async fn a_cancelled_lease_keeps_its_conversation_until_it_is_settled(
    cx: &Cx,
) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        for way in 0..3 {
            let s = s.numbered(way);
            let lease = s.lease("running").await?;
            let early = if way == 0 { None } else { Some(s.enqueue("early").await?) };
            equal("a leased item is cancelled", s.cancel(lease.item).await?, true)?;
            let next = match early {
                Some(early) if way == 1 => early,
                Some(early) => {
                    s.cancel(early).await?;
                    s.enqueue("late").await?
                }
                None => s.enqueue("late").await?,
            };
            cx.pass().await;
            s.nothing_due("the next item waits for the cancelled one's handler").await?;
            let stats = s.stats().await?;
            equal(
                "it is pending, and not ready",
                (stats.pending, stats.ready, stats.leased),
                (1, 0, 0),
            )?;
            s.sibling().await?.lease("elsewhere").await?;

            let mut other = lease.clone();
            other.token = LeaseToken::generate();
            s.settle(Settlement::release(other, Duration::ZERO)).await?;
            s.store.renew(lease.clone().into(), LONG).await?;
            s.nothing_due("only a settlement of that very lease lets it go").await?;

            let settled = s.settle(Settlement::release(lease.clone(), LONG)).await?;
            equal("the lease has ended all the same", settled, Settled::LeaseLost)?;
            equal("the next item is due at once", s.claim_next().await?.item.id, next)?;
            s.settle(Settlement::release(lease, Duration::ZERO)).await?;
            s.nothing_due("settling again leaves the next lease alone").await?;
        }
    }
    Ok(())
}

pub(super) async fn a_cancelled_lease_keeps_its_conversation_until_it_runs_out(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue("running").await?;
        let lease = s.claim_for(cx.short()).await?.lease;
        s.cancel(lease.item).await?;
        let next = s.enqueue("next").await?;
        cx.pass().await;
        let claim = s.claim_next().await?;
        let found = (claim.item.id, claim.item.attempts, claim.vanished, claim.effects_unknown);
        equal("the next item has a clean first attempt", found, (next, 1, false, false))?;
        s.settle(Settlement::release(lease, Duration::ZERO)).await?;
        s.nothing_due("a late settlement leaves its lease alone").await?;

        let s = s.numbered(1);
        s.enqueue("alone").await?;
        s.cancel(s.claim_for(cx.short()).await?.item.id).await?;
        cx.pass().await;
        equal("with nothing behind it, nothing is ready", s.stats().await?, QueueStats::default())?;
    }
    Ok(())
}

pub(super) async fn a_lease_is_held_until_it_ends(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let leases =
            Vec::from_iter(s.leased_siblings(3).await?.into_iter().map(|(_, lease)| lease));
        let mut forged = leases[2].clone();
        forged.token = LeaseToken::generate();
        s.cancel(leases[0].item).await?;
        let all = Batch::new(leases.iter().cloned().chain([forged]))?;
        let expected = [false, true, true, false];
        equal("only the current leases are held", s.store.are_held(all.clone()).await?, expected)?;

        // A store may pass over any lease, but what it does answer must be so.
        let renewals = s.store.try_renew(all.clone(), LONG).await?;
        let kept = renewals
            .iter()
            .zip(expected)
            .map(|(one, held)| one.map_or(held, |one| one != Renewal::LeaseLost));
        equal("only those are renewed", Vec::from_iter(kept), expected)?;
        let settled =
            s.store.try_settle(Batch::new(all.iter().cloned().map(Settlement::complete))?).await?;
        let done = settled
            .iter()
            .zip(expected)
            .map(|(one, held)| one.map_or(held, |one| one == Settled::Done));
        equal("only those are settled", Vec::from_iter(done), expected)?;
        let passed_over = settled.iter().zip(expected).map(|(one, held)| held && one.is_none());
        equal(
            "and are then no longer held",
            s.store.are_held(all).await?,
            Vec::from_iter(passed_over),
        )?;
    }
    Ok(())
}

pub(super) async fn no_step_begins_or_is_saved_under_a_lease_that_has_ended(cx: &Cx) -> Outcome {
    let scene = Scene::new(cx).await?;
    for (way, s) in scene.siblings(4).await?.into_iter().enumerate() {
        let s = s.numbered(way);
        s.enqueue("k").await?;
        let lease = s.claim_for(cx.short()).await?.lease;
        cx.pass().await;
        let call = |name| s.call(name).under(&lease);
        let begun = s.store.begin_tool_step(&s.owner, &call("begun")).await?;
        like!("a lease that has only run out still begins a step", begun, Begun::Fresh(_))?;
        let saved = s.store.save_tool_step(&s.owner, &call("saved"), json("result")).await?;
        like!("and saves one", saved, Saved::Won(_))?;
        equal("a stored step keeps no lease", saved.step().call.lease(), None)?;
        match way {
            0 => _ = s.claim_next().await?,
            1 => _ = s.cancel(lease.item).await?,
            2 => s.complete(&lease).await?,
            _ => {
                s.store
                    .erase(&Erasure::conversation(s.owner.clone(), s.conversation.clone()))
                    .await?
            }
        }
        let before = s.steps().await?;
        for name in ["begun", "saved", "new"] {
            let begun = s.store.begin_tool_step(&s.owner, &call(name)).await;
            like!("a lease that has ended begins nothing", begun, Err(Error::LeaseLost))?;
            let saved = s.store.save_tool_step(&s.owner, &call(name), json("late")).await;
            like!("and saves nothing", saved, Err(Error::LeaseLost))?;
        }
        equal("the steps are as they were", s.steps().await?, before)?;
    }
    Ok(())
}

pub(super) async fn a_step_that_races_an_erasure_leaves_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        let (own, lease) = &leased[round];
        if racer == round % RACERS {
            return Ok(s
                .store
                .erase(&Erasure::conversation(own.owner.clone(), own.conversation.clone()))
                .await?);
        }
        let call = own.call(&racer.to_string()).under(lease);
        match s.store.save_tool_step(&own.owner, &call, json("result")).await {
            Err(Error::LeaseLost) => Ok(()),
            saved => Ok(saved.map(drop)?),
        }
    });
    race.await?;
    for (own, _) in &leased {
        equal("no step outlives the erasure", own.steps().await?, [])?;
    }
    Ok(())
}
