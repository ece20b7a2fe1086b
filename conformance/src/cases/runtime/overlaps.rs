//! Names of which one starts another, or which join to the same text.

use super::bystander::Bystander;
use super::*;

async fn are_unharmed(s: &Scene<'_>, claim: &str, bystanders: &[Bystander]) -> Outcome {
    for bystander in bystanders {
        equal(claim, s.cx.unlogged(bystander.harmed(&*s.store)).await?, [""; 0])?;
    }
    Ok(())
}

/// Checks that no listing or statistic of the scene's queue counts anything.
async fn queue_is_empty(s: &Scene<'_>, claim: &str) -> Outcome {
    for s in s.both() {
        equal(claim, s.stats().await?, QueueStats::default())?;
        for state in [ItemState::Pending, ItemState::Cancelled, ItemState::Dead] {
            equal(claim, s.items(state).await?, [])?;
        }
        equal(
            claim,
            s.store.dead_items(s.direction, &s.scope(), &s.queue, first(9)).await?.records,
            [],
        )?;
    }
    Ok(())
}

pub(super) async fn no_call_reaches_an_owner_whose_id_overlaps(cx: &Cx) -> Outcome {
    cx.without_bystander();
    let (s, mut bystanders) = (Scene::new(cx).await?, Vec::new());
    let mut others = vec![s.neighbour().await?];
    for id in longer(s.owner.id()) {
        others.push(s.as_owner_id(&id)?);
    }
    for other in &others {
        for other in other.both().iter().filter(|other| other.served(other.direction)) {
            other.numbered(1).dead("dead").await?;
        }
        bystanders.push(other.bystander("k").await?);
        if other.served(Part::Deliveries) {
            other.report("m", DeliveryStatus::Read).await?;
        }
    }
    let claim = "an owner sees nothing of one whose id overlaps its own";
    s.is_empty(claim).await?;
    queue_is_empty(&s, claim).await?;
    queue_is_empty(&s.numbered(1), claim).await?;
    equal(
        claim,
        s.store.recent_messages(&s.owner, &s.conversation, Window::default()).await?.messages,
        [],
    )?;
    let pending = ApprovalQuery::new(ApprovalState::Pending);
    equal(claim, s.store.approvals(&s.owner, pending, first(9)).await?.records, [])?;

    let claim = "it changes nothing of theirs";
    for s in s.both() {
        for what in [QueuePurge::Payloads, QueuePurge::Finished, QueuePurge::Dead] {
            equal(claim, (what, s.purge_items(what, s.purge()).await?), (what, 0))?;
        }
    }
    equal(claim, s.store.expire_approvals(&s.scope(), Limit::MAX).await?, 0)?;
    equal(claim, s.store.purge_deliveries(s.purge()).await?, 0)?;
    equal(claim, s.abandon("k").await?, false)?;
    equal(claim, s.trim(0).await?, 0)?;
    s.bystander("k").await?;
    s.store.erase(&Erasure::conversation(s.owner.clone(), s.conversation.clone())).await?;
    s.store.erase(&Erasure::owner(s.owner.clone())).await?;
    for other in others.iter().filter(|other| other.served(Part::Deliveries)) {
        like!(claim, other.report("m", DeliveryStatus::Read).await?, Written::Existing(_))?;
    }
    are_unharmed(&s, claim, &bystanders).await
}

pub(super) async fn no_call_reaches_a_conversation_whose_id_overlaps(cx: &Cx) -> Outcome {
    let (s, mut bystanders) = (Scene::new(cx).await?, Vec::new());
    let leases = [s.lease("head").await?, s.in_direction(Direction::Outbound).lease("head").await?];
    let mut others = vec![s.sibling().await?];
    others.extend(longer(s.conversation.as_str()).iter().map(|id| s.in_conversation(id)));
    for (number, other) in others.iter_mut().enumerate() {
        other.run = s.numbered(number).run;
        bystanders.push(other.bystander(&format!("k{number}")).await?);
    }
    let claim = "a conversation sees nothing of one whose id overlaps its own";
    equal(claim, s.history().await?, [])?;
    equal(
        claim,
        s.store.recent_messages(&s.owner, &s.conversation, Window::default()).await?.messages,
        [],
    )?;
    equal(claim, s.approvals(ApprovalState::Pending).await?, [])?;
    for (s, lease) in s.both().iter().zip(&leases) {
        equal(claim, s.store.waiting_behind(lease, Limit::MAX).await?, [])?;
        let waiting = others.iter().filter(|other| other.served(s.direction)).count();
        equal("its lease holds up none of them", s.stats().await?.ready, waiting as u64)?;
    }
    s.say(&["k0"]).await?;
    equal("a trim counts only its own", s.trim(0).await?, 1)?;
    s.store.erase(&Erasure::conversation(s.owner.clone(), s.conversation.clone())).await?;
    are_unharmed(&s, "its trim and its erasure take nothing of theirs", &bystanders).await
}

pub(super) async fn no_call_reaches_a_queue_or_a_run_whose_name_overlaps(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let saved_at = s.save("k", "result").await?.step().updated_at;
    cx.pass().await;
    let (elsewhere, mut others) = (s.sibling().await?, Vec::new());
    for (queue, run) in overlapping(s.queue.as_str()).iter().zip(overlapping(s.run.as_str())) {
        let other = elsewhere.in_queue_and_run(queue, &run);
        for other in other.both() {
            other.dead("dead").await?;
            other.enqueue("k").await?;
        }
        like!(
            "a run that overlaps another has its own steps",
            other.begin("k").await?,
            Begun::Fresh(_)
        )?;
        others.push(other);
    }
    let claim = "a queue has nothing of one whose name overlaps its own";
    queue_is_empty(&s, claim).await?;
    for s in s.both() {
        s.nothing_due(claim).await?;
        equal(
            claim,
            s.store.dead_items(s.direction, &Scope::All, &s.queue, first(9)).await?.records,
            [],
        )?;
    }
    exactly_one("a run lists only its own step", s.steps().await?)?;
    let cut_off = storewright::time_after(saved_at, s.limits(Part::ToolSteps).time_precision);
    equal(
        "the old run is purged",
        s.store.purge_tool_steps(Purge::new(&s.owner, cut_off)).await?,
        1,
    )?;
    for other in others {
        exactly_one("and none that overlaps it", other.steps().await?)?;
    }
    Ok(())
}

pub(super) async fn a_key_that_starts_another_is_its_own(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let claim = "a key is new beside those that overlap it";
    for part in Part::ALL {
        for key in overlapping("k1").iter().map(String::as_str).chain(["k1"]) {
            s.keeps(claim, part, key, &json(key)).await?;
        }
    }
    for provider in longer("sms").iter().map(String::as_str).chain(["sm"]) {
        let report =
            DeliveryReport::new(Receipt::new(id(provider), id("k1")), DeliveryStatus::Read);
        like!(
            "so is a provider",
            s.store.record_delivery(&s.owner, report).await?,
            Written::New(_)
        )?;
    }
    let run = s.numbered(1);
    for name in overlapping("k1").iter().map(String::as_str).chain(["k1"]) {
        run.begin(name).await?;
    }
    run.abandon("k1").await?;
    equal("abandoning a step takes no other", run.steps().await?.len(), overlapping("k1").len())?;
    let outbox = run.in_direction(Direction::Outbound);
    let lease = outbox.lease("sent").await?;
    outbox.settle(completion(&lease, "k1")?).await?;
    exactly_one(
        "an item shows only the reports of its own receipt",
        outbox.get(lease.item).await?.deliveries,
    )
    .map(drop)
}

pub(super) async fn no_two_names_collide_where_they_meet(cx: &Cx) -> Outcome {
    let (s, claim) = (Scene::new(cx).await?, "where one name ends and the next begins matters");
    for pairs in same_when_joined(s.owner.id(), &cx.unique_name()) {
        let mut bystanders = Vec::new();
        for (owner, inner) in &pairs {
            let other = s.as_owner_id(owner)?.in_conversation(inner).in_queue_and_run(inner, inner);
            if other.served(Part::Deliveries) {
                let report =
                    DeliveryReport::new(Receipt::new(id(inner), id("m")), DeliveryStatus::Read);
                like!(
                    claim,
                    s.store.record_delivery(&other.owner, report).await?,
                    Written::New(_)
                )?;
            }
            if other.served(Part::Approvals) {
                other.keeps(claim, Part::Approvals, inner, &json(&**owner)).await?;
            }
            bystanders.push((other.bystander("k").await?, other));
        }
        let [(kept, _), (_, erased)] = &bystanders[..] else { continue };
        if Part::ALL.into_iter().all(|part| erased.served(part)) {
            s.store
                .erase(&Erasure::conversation(erased.owner.clone(), erased.conversation.clone()))
                .await?;
        }
        are_unharmed(&s, claim, std::slice::from_ref(kept)).await?;
    }
    for (outer, inner) in same_when_joined(s.queue.as_str(), "c").concat() {
        let other = s.in_conversation(&inner).in_queue_and_run(&outer, &outer);
        for other in other.both().iter().filter(|other| other.served(other.direction)) {
            equal(claim, &other.lease("k").await?.conversation, &other.conversation)?;
        }
        let report =
            DeliveryReport::new(Receipt::new(id(&outer), id(&inner)), DeliveryStatus::Read);
        like!(claim, s.store.record_delivery(&s.owner, report).await?, Written::New(_))?;
    }
    Ok(())
}
