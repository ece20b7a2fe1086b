use storewright::limits::BATCH_ITEMS;

use super::*;

/// Checks the answers to a repeat of a dropped batch, which may still be running.
#[track_caller]
fn all_or_none<T: Debug>(repeat: &[Written<T>]) -> Outcome {
    let new = repeat.iter().filter(|answer| answer.is_new()).count();
    let whole = new == 0 || new == repeat.len();
    ensure("a dropped batch wrote all or nothing", whole, "all `New` or all `Existing`", &repeat)
}

pub(super) async fn a_dropped_enqueue_writes_all_or_nothing(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let sibling = s.sibling().await?;
        at_each_poll(async |polls| {
            let (s, sibling) = (s.numbered(polls), sibling.numbered(polls));
            let items = [s.item("a"), sibling.item("b"), s.item("c")];
            let answer = drop_after(polls, s.offer(items.clone())).await.transpose()?;
            let repeat = s.offer(items).await?;
            all_or_none(&repeat)?;
            let heads = sorted(repeat.iter().take(2).map(|answer| *answer.get()));
            let other = s.on_handle(1).await?;
            equal(
                "another handle sees all three",
                other.items(ItemState::Pending).await?.len(),
                3,
            )?;
            // The dropped call may hold its locks a little longer, and a claim may pass them by.
            let mut claimed = Vec::new();
            for _ in 0..PATIENCE {
                claimed.extend(claimed_ids(&other.claim_all().await?));
                if claimed.len() >= heads.len() {
                    break;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            equal("no lock is left held", sorted(claimed), heads)?;
            Ok(answer.is_some())
        })
        .await?;
    }
    Ok(())
}

/// How many pauses of 20 ms a dropped call gets to let go of its locks.
const PATIENCE: usize = 500;

pub(super) async fn a_dropped_append_writes_all_or_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    at_each_poll(async |polls| {
        let s = s.sibling().await?;
        let messages = ["a", "b", "c"].map(|key| s.message(key));
        let answer = drop_after(polls, s.append(messages.clone())).await.transpose()?;
        all_or_none(&s.append(messages).await?)?;
        s.say(&["next"]).await?;
        let history = s.on_handle(1).await?.history().await?;
        equal(
            "another handle sees the writes that follow",
            keys(&history),
            ["a", "b", "c", "next"],
        )?;
        Ok(answer.is_some())
    })
    .await
}

pub(super) async fn dropped_reports_are_recorded_all_or_not_at_all(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    at_each_poll(async |polls| {
        let report =
            |name| DeliveryReport::new(receipt(&format!("{name}{polls}")), DeliveryStatus::Read);
        let reports = Batch::new(["a", "b", "c"].map(report))?;
        let record = || s.store.record_deliveries(&s.owner, reports.clone());
        let answer = drop_after(polls, record()).await.transpose()?;
        all_or_none(&record().await?)?;
        Ok(answer.is_some())
    })
    .await
}

pub(super) async fn a_dropped_claim_takes_its_item_wholly_or_not_at_all(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    at_each_poll(async |polls| {
        let s = s.numbered(polls);
        let item = s.enqueue("k").await?;
        let answer = drop_after(polls, s.claim(1, LONG)).await.transpose()?;
        let other = s.on_handle(1).await?;
        let Item { state, attempts, .. } = other.get(item).await?;
        let claim = "an attempt is spent exactly if the item is leased";
        like!(claim, (state, attempts), (ItemState::Pending, 0) | (ItemState::Leased, 1))?;
        equal("no lock is left held", other.cancel(item).await?, true)?;
        Ok(answer.is_some())
    })
    .await
}

pub(super) async fn a_dropped_trim_removes_all_or_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    at_each_poll(async |polls| {
        let s = s.sibling().await?;
        s.say(&["a", "b", "c", "d"]).await?;
        let answer = drop_after(polls, s.trim(1)).await.transpose()?;
        like!("a repeat finds all three or none to remove", s.trim(1).await?, 0 | 3)?;
        Ok(answer.is_some())
    })
    .await
}

pub(super) async fn a_reader_never_sees_half_a_batch(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        let keys = ["a", "b", "c", "d", "e"].map(|key| format!("{key}{round}"));
        match racer {
            0 => s.say(&keys).await.map(drop),
            1 => s.enqueue_all(keys.iter().map(|key| s.item(key))).await.map(drop),
            2 => equal("messages come five at a time", s.history().await?.len() % 5, 0),
            _ => {
                equal("items come five at a time", s.items(ItemState::Pending).await?.len() % 5, 0)
            }
        }
    });
    race.await.map(drop)
}

pub(super) async fn a_full_batch_of_wide_rows_is_stored_whole(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let wide = |part, number: usize| format!("{number:0width$}", width = s.limits(part).key_bytes);
    let value = json_of_size(1_000);
    let count = if cx.profile.any(|limits| limits.parent_conversations) { 40 } else { BATCH_ITEMS };
    let siblings = s.siblings(count).await?;

    let items = (0..BATCH_ITEMS).zip(siblings.iter().cycle()).map(|(number, s)| {
        NewItem::new(
            s.queue.clone(),
            s.conversation.clone(),
            id(wide(Part::Inbound, number)),
            value.clone(),
        )
    });
    let enqueued = s.enqueue_all(items).await?;
    let claims = s.claim_all().await?;
    equal(
        "every head is claimed",
        sorted(claimed_ids(&claims)),
        sorted(enqueued[..count].to_vec()),
    )?;
    let completions = claims.into_iter().map(|claim| Settlement::complete(claim.lease));
    let settled = s.store.settle(Batch::new(completions)?).await?;
    equal("every lease is settled", settled, vec![Settled::Done; count])?;

    let wide_keys: Vec<_> = (0..BATCH_ITEMS).map(|number| wide(Part::History, number)).collect();
    s.say(&wide_keys).await?;
    equal("every message is stored, in order", keys(&s.history().await?), wide_keys)?;

    let report = |number| DeliveryReport::new(receipt(&format!("m{number}")), DeliveryStatus::Read);
    let reports = Batch::new((0..BATCH_ITEMS).map(report))?;
    let recorded = s.store.record_deliveries(&s.owner, reports).await?;
    equal("every report is new", recorded.iter().filter(|one| one.is_new()).count(), BATCH_ITEMS)
}

pub(super) async fn an_empty_batch_does_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let claim = "an empty batch gets an empty answer";
    for s in s.both() {
        equal(claim, s.offer([]).await?, [])?;
    }
    equal(claim, s.append([]).await?, [])?;
    equal(claim, s.store.renew(Batch::new([])?, LONG).await?, [])?;
    equal(claim, s.store.settle(Batch::new([])?).await?, [])?;
    equal(claim, s.store.record_deliveries(&s.owner, Batch::new([])?).await?, [])?;
    s.is_empty("an empty batch writes nothing").await
}

pub(super) async fn each_lease_in_a_batch_has_its_own_outcome(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let other = s.neighbour_in(Part::Outbound).await?.in_direction(Direction::Outbound);
    let (a, b) = (s.lease("a").await?, other.lease("b").await?);
    let c = s.sibling().await?.lease("c").await?;
    let mut stale = a.clone();
    stale.token = LeaseToken::generate();

    let renewed = s.store.renew(Batch::new([b.clone(), stale.clone(), a.clone()])?, LONG).await?;
    let claim = "a lost lease fails no other in its batch";
    like!(claim, renewed.as_slice(), [Renewal::Until(_), Renewal::LeaseLost, Renewal::Until(_)])?;
    let settlements = Batch::new([
        Settlement::release(c.clone(), LONG),
        Settlement::complete(stale),
        Settlement::give_up(b, "no use"),
        Settlement::complete(a.clone()),
        Settlement::complete(a),
        Settlement::complete(c),
    ])?;
    use Settled::{AlreadyDone, Dead, Done, LeaseLost, Pending};
    let expected = [Pending, LeaseLost, Dead, Done, AlreadyDone, LeaseLost];
    equal("settlements apply one by one, in order", s.store.settle(settlements).await?, expected)
}

pub(super) async fn another_handle_sees_every_acknowledged_write(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let other = s.on_handle(1).await?;
    // Reading first gives a cache the chance to go stale.
    other.is_empty("nothing is stored yet").await?;
    let stock = s.stock("").await?;
    other.unchanged("another handle sees the same", &s.snapshot().await?).await?;
    for stocked in &stock.queues {
        other.complete(&stocked.held).await?;
    }
    other.say(&["more"]).await?;
    other.save("begun", "result").await?;
    s.approval(stock.approvals[0]).await?;
    other.approve(stock.approvals[0]).await?;
    let state = s.approval(stock.approvals[0]).await?.state;
    equal("a record that was read before is read afresh", state, ApprovalState::Approved)?;
    s.unchanged("the first handle sees the other's writes", &other.snapshot().await?).await
}

pub(super) async fn everything_survives_reopening(cx: &Cx) -> Outcome {
    if cx.profile.volatile {
        return Err(Stop::Inapplicable("it reopens the store, and the fixture's data is volatile"));
    }
    let s = Scene::new(cx).await?;
    let stock = s.stock("").await?;
    let before = s.snapshot().await?;
    let cursor = s.messages(Order::OldestFirst, first(10)).await?.cursor;
    let s = s.reopened().await?;

    s.unchanged("every record is as it was", &before).await?;
    s.say(&["m3"]).await?;
    let followed = s.messages(Order::OldestFirst, after(&cursor, 10)).await?.records;
    equal("a cursor still works, and appends go on from the end", keys(&followed), ["m3"])?;
    for stocked in stock.queues {
        let s = s.in_direction(stocked.held.direction);
        let repeat = s.offer([s.item("done")]).await?;
        equal("keys still deduplicate", repeat, [Written::Existing(stocked.completed.item)])?;
        s.nothing_due("a lease is still held").await?;
        s.complete(&stocked.held).await?;
        equal("the queue goes on", s.claim_next().await?.item.id, stocked.waiting)?;
    }
    Ok(())
}
