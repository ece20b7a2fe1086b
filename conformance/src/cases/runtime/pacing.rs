//! Waiting for a burst to end, and interrupting a turn.

use super::*;

const QUIET: Duration = Duration::from_secs(10);
const LONGEST: Duration = Duration::from_secs(25);

impl Scene<'_> {
    async fn debounced(&self, most: usize, debounce: Debounce) -> Result<Claims> {
        let request = ClaimRequest::new(self.queue.clone(), id("worker")).limit(limit(most));
        self.store.claim(self.direction, request.lease(LONG).debounce(debounce)).await
    }

    async fn behind(&self, lease: &Lease) -> Result<Vec<ItemId>> {
        Ok(ids(&self.store.waiting_behind(lease, Limit::MAX).await?))
    }

    async fn has_news(&self, lease: &Lease, absorbed: usize) -> Outcome<bool> {
        let answers =
            self.store.has_new_message(Watch::new(lease.clone(), absorbed).into()).await?;
        exactly_one("one turn gets one answer", answers)
    }

    /// Enqueues an event of the store's own.
    async fn resume_event(&self) -> Outcome {
        self.approve(self.ask(self.resuming(&self.cx.unique_name())).await?.id).await?;
        Ok(())
    }
}

pub(super) async fn each_message_extends_the_wait_up_to_the_longest(cx: &Cx) -> Outcome {
    let clock = cx.require_clock()?;
    let s = Scene::with(cx, Extension::Debounce).await?;
    let (debounce, seconds) = (Debounce::new(QUIET, LONGEST), Duration::from_secs);
    // Each has the seconds at which its messages come, and the one at which it is claimed.
    for (number, (messages, due)) in
        [(&[0][..], 10), (&[0, 4], 14), (&[0, 8, 16, 24], 25)].into_iter().enumerate()
    {
        let (s, mut items) = (s.numbered(number), Vec::new());
        for second in 0..due {
            if messages.contains(&second) {
                items.push(s.enqueue(&format!("at {second}")).await?);
            }
            let claims = s.on_handle(second as usize % 2).await?.debounced(10, debounce).await?;
            equal(
                &format!("nothing is claimed after {second} of {due} seconds"),
                claims.claimed,
                [],
            )?;
            if second == 0 {
                equal("the claim says how long it is left", claims.put_off, [QUIET])?;
            }
            clock.advance(seconds(1));
        }
        let claim = exactly_one("the wait ends", s.debounced(10, debounce).await?.claimed)?;
        equal(
            "the oldest comes, on its first attempt",
            (claim.item.id, claim.item.attempts),
            (items[0], 1),
        )?;
        equal(
            "the rest of the burst is behind it",
            &s.behind(&claim.lease).await?[..],
            &items[1..],
        )?;
    }
    Ok(())
}

pub(super) async fn a_waiting_conversation_hides_no_other_and_no_event(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Debounce).await?;
    let noisy = s.siblings(12).await?;
    s.enqueue_all(noisy.iter().map(|it| it.item(it.run.as_str()))).await?;
    cx.pass().await;
    s.resume_event().await?;
    let claims = s.debounced(1, Debounce::new(LONG, LONG)).await?;
    let claim = exactly_one("a claim goes on past those that it leaves", claims.claimed)?;
    like!("an event of the store's does not wait", claim.item.kind(), EventKind::Resume(_))?;
    let stats = s.stats().await?;
    equal(
        "the others are pending, and not ready",
        (stats.pending, stats.ready, stats.dead),
        (12, 0, 0),
    )
}

pub(super) async fn a_retry_is_not_put_off_and_sees_the_same_burst(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Debounce).await?;
    let burst = s.enqueue_all([s.item("one"), s.item("two")]).await?;
    cx.pass().await;
    let first = s.debounced(1, Debounce::new(cx.short(), LONG)).await?.claimed;
    let mut lease = exactly_one("a quiet conversation is claimed", first)?.lease;
    equal("the burst is behind its oldest", s.behind(&lease).await?, [burst[1]])?;
    for (key, is_released) in [("three", true), ("four", false)] {
        s.enqueue(key).await?;
        s.settle(match is_released {
            true => Settlement::release(lease, Duration::ZERO),
            false => Settlement::retry(lease, "failed", Duration::ZERO),
        })
        .await?;
        let again = s.debounced(1, Debounce::new(LONG, LONG)).await?.claimed;
        lease = exactly_one("a new message does not put a replay off", again)?.lease;
        equal("nor does it join the burst", s.behind(&lease).await?, [burst[1]])?;
    }
    Ok(())
}

pub(super) async fn a_turn_hears_of_each_new_message_and_nothing_else(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Interrupts).await?;
    let lease = s.lease("first").await?;
    let calm = s.sibling().await?.lease("calm").await?;
    s.offer([s.item("first")]).await?;
    s.numbered(1).enqueue("another queue").await?;
    s.cancel(s.enqueue("cancelled").await?).await?;
    equal("no repeat, cancelled item or other queue is news", s.has_news(&lease, 0).await?, false)?;

    s.on_handle(1).await?.enqueue("second").await?;
    let mut forged = lease.clone();
    forged.token = LeaseToken::generate();
    let turns = [(&calm, 0), (&lease, 0), (&lease, 1), (&forged, 0)];
    let turns = Batch::new(turns.map(|(lease, absorbed)| Watch::new(lease.clone(), absorbed)))?;
    let expected = [false, true, false, false];
    equal(
        "a message is news to its own turn, until that has it",
        s.store.has_new_message(turns).await?,
        expected,
    )?;
    s.enqueue("third").await?;
    equal("the next one is news again", s.has_news(&lease, 1).await?, true)?;
    s.resume_event().await?;
    equal("an event of the store's is none", s.has_news(&lease, 2).await?, false)?;
    s.complete(&lease).await?;
    equal("an ended lease hears nothing", s.has_news(&lease, 0).await?, false)
}

pub(super) async fn an_interrupted_item_starts_afresh_with_all_that_waits(cx: &Cx) -> Outcome {
    let mut s = Scene::with(cx, Extension::Interrupts).await?;
    let spared = s.clone();
    spared.save("tool", "another run's").await?;
    let item = exactly_one("one item is enqueued", s.enqueue_all([s.capped("first", 1)]).await?)?;
    s.run = item.into();
    let mut waiting = Vec::new();
    for result in [Some("one"), None, Some("two")] {
        let claim = s.claim_next().await?;
        equal(
            "the item keeps its place and attempt",
            (claim.item.id, claim.item.attempts),
            (item, 1),
        )?;
        equal("it is shown all that waits", &s.behind(&claim.lease).await?, &waiting)?;
        equal("it replays no step", s.steps().await?, [])?;
        if let Some(result) = result {
            s.save("tool", result).await?;
            s.begin("unfinished").await?;
        }
        waiting.push(s.enqueue(&format!("message {}", waiting.len())).await?);
        s.nothing_due("no turn starts beside the running one").await?;
        let settled = s.settle(Settlement::interrupt(claim.lease.clone())).await?;
        equal("an interrupted item is pending", settled, Settled::Pending)?;
        s.is_lost("its lease has ended", &claim.lease).await?;
    }
    for (nth, expected) in
        (0..).zip([vec![Some(json("one")), None], vec![Some(json("two")), None], vec![]])
    {
        s.run = Item::interrupted_run(item, nth);
        let results = Vec::from_iter(s.steps().await?.into_iter().map(|step| step.result));
        equal("each interrupted turn's steps can be read", results, expected)?;
    }
    equal("another run keeps its steps", spared.steps().await?.len(), 1)
}

pub(super) async fn an_ended_lease_interrupts_nothing(cx: &Cx) -> Outcome {
    let mut s = Scene::with(cx, Extension::Interrupts).await?;
    s.run = s.enqueue("k").await?.into();
    let stale = s.claim_for(cx.short()).await?.lease;
    cx.pass().await;
    let fresh = s.claim_next().await?.lease;
    s.save("tool", "result").await?;
    equal("the lease is lost", s.settle(Settlement::interrupt(stale)).await?, Settled::LeaseLost)?;
    equal("the steps stay", s.steps().await?.len(), 1)?;
    s.complete(&fresh).await
}
