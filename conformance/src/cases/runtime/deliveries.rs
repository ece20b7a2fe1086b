use DeliveryStatus::{Delivered, Failed, Read};

use super::*;

async fn outbox(cx: &Cx) -> Outcome<Scene<'_>> {
    Ok(Scene::new(cx).await?.in_direction(Direction::Outbound))
}

async fn send(s: &Scene<'_>, message: &str) -> Outcome<ItemId> {
    let lease = s.lease(message).await?;
    equal("the item is sent", s.settle(completion(&lease, message)?).await?, Settled::Done)?;
    Ok(lease.item)
}

pub(super) async fn a_completion_stores_its_receipt(cx: &Cx) -> Outcome {
    let s = outbox(cx).await?;
    let leased = s.leased_siblings(3).await?;
    let settlements = [
        completion(&leased[0].1, "m0")?,
        Settlement::complete(leased[1].1.clone()),
        completion(&leased[2].1, "m2")?,
    ];
    equal("all are done", s.store.settle(Batch::new(settlements)?).await?, [Settled::Done; 3])?;
    let listed = s.on_handle(1).await?.items(ItemState::Done).await?;
    for ((_, lease), expected) in leased.iter().zip([Some("m0"), None, Some("m2")]) {
        let item = s.get(lease.item).await?;
        equal("each item has its own receipt", &item.receipt, &expected.map(receipt))?;
        ensure("it is listed with it", listed.contains(&item), &format!("{item:?}"), &listed)?;
    }
    Ok(())
}

pub(super) async fn only_the_completion_that_counts_leaves_a_receipt(cx: &Cx) -> Outcome {
    let s = outbox(cx).await?;
    let item = s.enqueue("k").await?;
    let stale = s.claim_for(cx.short()).await?.lease;
    cx.pass().await;
    let lease = s.claim_next().await?.lease;
    s.settle(completion(&stale, "stale")?).await?;
    equal("a lost lease leaves no receipt", s.get(item).await?.receipt, None)?;
    for (lease, message) in [(&lease, "first"), (&lease, "repeat"), (&stale, "stale")] {
        s.settle(completion(lease, message)?).await?;
        equal("the first receipt stays", s.get(item).await?.receipt, Some(receipt("first")))?;
    }
    Ok(())
}

pub(super) async fn a_dropped_completion_never_parts_from_its_receipt(cx: &Cx) -> Outcome {
    let s = outbox(cx).await?;
    at_each_poll(async |polls| {
        let s = s.numbered(polls);
        let lease = s.lease("k").await?;
        let sent = completion(&lease, "m")?;
        let answer = drop_after(polls, s.settle(sent.clone())).await.transpose()?;
        let Item { state, receipt: kept, .. } = s.on_handle(1).await?.get(lease.item).await?;
        let claim = "an item has its receipt exactly if it is done";
        like!(claim, (state, kept), (ItemState::Leased, None) | (ItemState::Done, Some(_)))?;
        like!("it can be repeated", s.settle(sent).await?, Settled::Done | Settled::AlreadyDone)?;
        equal(claim, s.get(lease.item).await?.receipt, Some(receipt("m")))?;
        Ok(answer.is_some())
    })
    .await
}

pub(super) async fn a_repeated_report_returns_the_first(cx: &Cx) -> Outcome {
    let s = outbox(cx).await?;
    let item = send(&s, "m").await?;
    let recorded = s.report("m", Read).await?;
    like!("a first report is new", recorded, Written::New(delivery) if delivery.status == Read)?;
    let recorded = recorded.into_inner();
    s.is_now_plus("it is recorded now", recorded.recorded_at, Duration::ZERO)?;
    cx.pass().await;
    let reports =
        [Delivered, Read, Delivered].map(|status| DeliveryReport::new(receipt("m"), status));
    let answers = s.store.record_deliveries(&s.owner, Batch::new(reports)?).await?;
    use Written::{Existing, New};
    like!(
        "each report is answered in its place",
        answers.as_slice(),
        [New(new), Existing(old), Existing(again)] if *old == recorded && again == new
    )?;
    equal("the item shows each once", s.get(item).await?.deliveries, [*answers[0].get(), recorded])
}

pub(super) async fn reports_arrive_in_any_order_even_before_the_completion(cx: &Cx) -> Outcome {
    let s = outbox(cx).await?;
    let failed = s.report("m", Failed).await?.into_inner();
    cx.pass().await;
    let read = s.report("m", Read).await?.into_inner();
    let (item, other) = (send(&s, "m").await?, send(&s, "other").await?);
    let delivered = s.report("m", Delivered).await?.into_inner();
    let elsewhere = DeliveryReport::new(Receipt::new(id("mail"), id("other")), Read);
    s.store.record_delivery(&s.owner, elsewhere).await?;

    let (item, other) = (s.get(item).await?, s.get(other).await?);
    equal("the item shows all, by status", &item.deliveries, &[delivered, read, failed])?;
    equal("a report leaves the item done", item.state, ItemState::Done)?;
    equal("another message's or provider's reports are not shown", &other.deliveries, &[])?;
    let mut listed = s.items(ItemState::Done).await?;
    listed.sort_by_key(|one| one.id != item.id);
    equal("a listing shows them too", listed, [item, other])
}

pub(super) async fn racing_reports_and_a_completion_lose_nothing(cx: &Cx) -> Outcome {
    let s = outbox(cx).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        let message = format!("m{round}");
        if racer == round % RACERS {
            return s.settle(completion(&leased[round].1, &message)?).await.map(|_| None);
        }
        Ok(Some(s.report(&message, Read).await?))
    });
    for (answers, (_, lease)) in race.await?.into_iter().zip(&leased) {
        let recorded = *one_wrote(&Vec::from_iter(answers.into_iter().flatten()))?;
        equal("the item shows the report once", s.get(lease.item).await?.deliveries, [recorded])?;
    }
    Ok(())
}
