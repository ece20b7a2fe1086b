//! Enough records to pass the sizes at which code works in chunks, or sorts a number as text.

use storewright::limits::BATCH_ITEMS;

use super::*;

/// Batches that end just past 9, 100, 255 and 1,000 records.
const BATCHES: [std::ops::Range<usize>; 4] = [0..10, 10..101, 101..257, 257..1_030];
const BULK: usize = 1_030;
/// More than a byte counts.
const MANY: usize = 260;

/// Keys whose order as text is not that of their numbers.
fn numbered(numbers: std::ops::Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("k{number}")).collect()
}

/// Repeats a call until it returns 0, and adds up its answers.
async fn in_all(call: impl AsyncFn() -> Result<u64>) -> Outcome<usize> {
    let mut total = 0;
    for _ in 0..2 * BULK {
        match call().await? {
            0 => return Ok(total),
            count => total += count as usize,
        }
    }
    Err(failure("repeating a bounded call ends", "an answer of 0", format!("{total} so far")))
}

pub(super) async fn a_long_history_keeps_its_order_keys_and_trims(cx: &Cx) -> Outcome {
    let (s, all) = (Scene::new(cx).await?, numbered(0..BULK));
    for batch in BATCHES {
        s.say(&numbered(batch)).await?;
    }
    equal("it is read in the order of the appends", keys(&s.history().await?), &all[..])?;
    let mut backwards = walk(257, async |page| s.messages(Order::NewestFirst, page).await).await?;
    backwards.reverse();
    equal("and backwards", keys(&backwards), &all[..])?;
    let window =
        s.store.recent_messages(&s.owner, &s.conversation, Window::newest(limit(MANY))).await?;
    equal("a large window is full", keys(&window.messages), &all[BULK - MANY..])?;
    let repeats = s.append(all[..MANY].iter().map(|key| s.message(key))).await?;
    equal("its oldest keys are still known", repeats.iter().filter(|it| it.is_new()).count(), 0)?;
    equal("keeping more than there are removes none", s.trim(u32::MAX).await?, 0)?;
    equal("one trim removes all that it should", s.trim(11).await?, BULK as u64 - 11)?;
    equal("and keeps the newest", keys(&s.history().await?), &all[BULK - 11..])
}

pub(super) async fn a_long_queue_keeps_its_order_keys_and_counts(cx: &Cx) -> Outcome {
    let (s, mut all) = (Scene::new(cx).await?, Vec::new());
    for batch in BATCHES {
        all.extend(s.enqueue_all(numbered(batch).iter().map(|key| s.item(key))).await?);
    }
    equal("every item is counted", s.stats().await?.pending, BULK as u64)?;
    equal("every item is listed", ids(&s.items(ItemState::Pending).await?), sorted(all.clone()))?;
    let repeats = s.offer(numbered(0..MANY).iter().map(|key| s.item(key))).await?;
    equal(
        "its oldest keys are still known",
        repeats,
        Vec::from_iter(all[..MANY].iter().copied().map(Written::Existing)),
    )?;
    let mut head = 0;
    // The heads are the first twelve, and then those on either side of each threshold.
    for absorbed in [0; 11].into_iter().chain([87, 0, 154, 0, 742, 0, 0]) {
        let lease = s.claim_next().await?.lease;
        equal("the next head is the next that was enqueued", lease.item, all[head])?;
        let behind = s.store.waiting_behind(&lease, limit(absorbed + 1)).await?;
        equal("the rest wait in order", &ids(&behind)[..], &all[head + 1..head + absorbed + 2])?;
        s.commit(&lease, behind[..absorbed].iter().try_fold(Turn::new(), Turn::absorb)?).await?;
        head += absorbed + 1;
    }
    let purge = s.purge().limit(Limit::MAX);
    for what in [QueuePurge::Payloads, QueuePurge::Finished] {
        let purged = in_all(async || s.purge_items(what, purge.clone()).await).await?;
        equal("a purge reaches every finished item", (what, purged), (what, head))?;
    }
    equal("and no open one", s.stats().await?.pending, (BULK - head) as u64)
}

pub(super) async fn a_key_repeats_far_apart_in_one_batch(cx: &Cx) -> Outcome {
    let (s, mut batch) = (Scene::new(cx).await?, numbered(0..MANY));
    batch.push("k0".to_owned());
    let claim = "the last of a large batch repeats its first";
    for s in s.both() {
        let answers = s.offer(batch.iter().map(|key| s.item(key))).await?;
        like!(claim, (answers.first(), answers.last()), (Some(Written::New(a)), Some(Written::Existing(b))) if a == b)?;
    }
    let answers = s.append(batch.iter().map(|key| s.message(key))).await?;
    like!(claim, (answers.first(), answers.last()), (Some(Written::New(a)), Some(Written::Existing(b))) if a == b)?;
    let reports = batch.iter().map(|key| DeliveryReport::new(receipt(key), DeliveryStatus::Read));
    let answers = s.store.record_deliveries(&s.owner, Batch::new(reports)?).await?;
    equal("and only that one does", answers.iter().position(|it| !it.is_new()), Some(MANY))?;
    let purged = in_all(async || s.store.purge_deliveries(s.purge()).await).await?;
    equal("a purge reaches every report", purged, MANY)
}

pub(super) async fn each_lease_of_a_large_batch_has_its_own_outcome(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let siblings = s.siblings(MANY).await?;
    s.enqueue_all(siblings.iter().map(|s| s.item(s.run.as_str()))).await?;
    equal("every conversation is ready", s.stats().await?.ready, MANY as u64)?;
    let leases =
        Vec::from_iter(s.claim(BATCH_ITEMS, LONG).await?.claimed.into_iter().map(|it| it.lease));
    equal("one claim takes them all", leases.len(), MANY)?;
    let lost = [9, 100, 255, MANY - 1];
    for place in lost {
        s.cancel(leases[place].item).await?;
    }
    let places =
        |is_lost: Vec<bool>| Vec::from_iter((0..is_lost.len()).filter(|place| is_lost[*place]));
    let renewals = s.store.renew(Batch::new(leases.clone())?, LONG * 2).await?;
    equal(
        "a renewal answers for each in its place",
        places(renewals.iter().map(|it| *it == Renewal::LeaseLost).collect()),
        lost,
    )?;
    let settled = s.store.settle(Batch::new(leases.into_iter().map(Settlement::complete))?).await?;
    equal(
        "so does a settlement",
        places(settled.iter().map(|it| *it != Settled::Done).collect()),
        lost,
    )?;
    equal("each of the others is done", s.items(ItemState::Done).await?.len(), MANY - lost.len())
}

pub(super) async fn one_claim_makes_at_most_a_thousand_dead(cx: &Cx) -> Outcome {
    let (clock, s) = (cx.require_clock()?, Scene::new(cx).await?);
    let scenes = Vec::from_iter(
        numbered(0..BULK).iter().map(|key| s.in_conversation(&format!("{}{key}", s.run))),
    );
    if !scenes.iter().all(|s| s.served(Part::Inbound)) {
        return Err(Stop::Inapplicable(
            "it needs more conversations than a fixture is asked to make",
        ));
    }
    for batch in scenes.chunks(BATCH_ITEMS) {
        s.enqueue_all(batch.iter().map(|s| s.capped(s.conversation.as_str(), 1))).await?;
    }
    let mut leases = s.claim(BATCH_ITEMS, LONG).await?.claimed;
    leases.extend(s.claim(BATCH_ITEMS, LONG).await?.claimed);
    equal("two claims take them all", leases.len(), BULK)?;
    clock.advance(LONG * 2);
    like!("a claim makes at most 1,000 dead", s.claim(1, LONG).await?.dead.len(), 1..=BATCH_ITEMS)?;
    in_all(async || Ok(s.claim(1, LONG).await?.dead.len() as u64)).await?;
    equal("later claims make the rest dead", s.stats().await?.dead, BULK as u64)
}

pub(super) async fn many_approvals_expire_and_resume(cx: &Cx) -> Outcome {
    let (s, requests) = (Scene::new(cx).await?, numbered(0..MANY));
    let overdue =
        |turn: Turn, key: &String| turn.request_approval(s.resuming(key).deadline(long_ago()));
    s.commit(&s.lease("k").await?, requests.iter().try_fold(Turn::new(), overdue)?).await?;
    equal("each is listed", s.approvals(ApprovalState::Pending).await?.len(), MANY)?;
    let expired = in_all(async || s.store.expire_approvals(&s.scope(), Limit::MAX).await).await?;
    equal("each expires", expired, MANY)?;
    equal("each resumes", s.stats().await?.pending, MANY as u64)?;
    equal("each is purged", in_all(async || s.store.purge_approvals(s.purge()).await).await?, MANY)
}

pub(super) async fn a_long_run_is_listed_and_purged_whole(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for name in numbered(0..MANY) {
        s.save(&name, "result").await?;
    }
    equal("each step is listed", s.steps().await?.len(), MANY)?;
    equal("it counts as one run", s.store.purge_tool_steps(s.purge().limit(Limit::ONE)).await?, 1)?;
    equal("and goes whole", s.steps().await?, [])
}

pub(super) async fn an_erasure_goes_on_past_a_thousand_of_each(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for batch in [0..BATCH_ITEMS, BATCH_ITEMS..BULK].map(numbered) {
        s.say(&batch).await?;
        for s in s.both() {
            s.enqueue_all(batch.iter().map(|key| s.item(key))).await?;
        }
    }
    s.store.erase(&Erasure::conversation(s.owner.clone(), s.conversation.clone())).await?;
    s.is_empty("nothing is left when a batch returns 0").await
}
