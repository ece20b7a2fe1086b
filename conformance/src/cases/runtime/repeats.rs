//! What must stay the same when a request, a turn or an attempt comes again.

use super::*;

pub(super) async fn another_conversations_key_is_a_conflict(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let (stored, sibling) = (s.get(s.enqueue("k").await?).await?, s.sibling().await?);
        for items in [[s.item("new"), sibling.item("k")], [s.item("new"), sibling.item("new")]] {
            like!(
                "it is no repeat, and nobody would handle it",
                s.offer(items).await,
                Err(Error::Conflict(_))
            )?;
        }
        equal("nothing of those batches is stored", s.items(ItemState::Pending).await?, [stored])?;
    }
    Ok(())
}

pub(super) async fn no_caller_can_use_a_schedules_key(cx: &Cx) -> Outcome {
    let (s, forged) = (Scene::new(cx).await?, "schedule/1");
    like!("it is refused", s.offer([s.item("k"), s.item(forged)]).await, Err(Error::Invalid(_)))?;
    s.nothing_due("with all of its batch").await?;
    s.enqueue_all(["schedule", "Schedule/1"].map(|key| s.item(key))).await?;
    s.in_direction(Direction::Outbound).enqueue(forged).await.map(drop)
}

pub(super) async fn unknown_effects_last_until_a_settlement_clears_them(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue("k").await?;
        let unknown = async |claim: &str, expected: bool| {
            let Claim { lease, effects_unknown, .. } = s.claim_next().await?;
            equal(claim, effects_unknown, expected).map(|()| lease)
        };
        let retry = |lease| Settlement::retry(lease, "failed", Duration::ZERO);
        s.settle(retry(unknown("a first attempt has none before it", false).await?)).await?;
        let lease = unknown("a plain failure leaves them known", false).await?;
        s.settle(retry(lease).with_effects(Effects::Unknown)).await?;
        s.settle(retry(unknown("an attempt can say that they are unknown", true).await?)).await?;
        let lease = unknown("a later failure leaves them unknown", true).await?;
        s.settle(Settlement::release(lease.clone(), Duration::ZERO)).await?;
        s.settle(retry(lease).with_effects(Effects::None)).await?;
        let lease = unknown("so do a release and a lease that has ended", true).await?;
        s.settle(Settlement::give_up(lease.clone(), "no use")).await?;
        s.requeue(lease.item).await?;
        let lease = unknown("so do death and a requeue", true).await?;
        s.settle(retry(lease).with_effects(Effects::None)).await?;
        s.complete(&unknown("an attempt that has made sure clears them", false).await?).await?;
    }
    Ok(())
}

pub(super) async fn an_item_that_died_by_vanishing_has_unknown_effects(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let item = exactly_one("one answer", s.enqueue_all([s.capped("k", 1)]).await?)?;
        s.claim_for(cx.short()).await?;
        cx.pass().await;
        equal("its last attempt vanished", s.claim(10, LONG).await?.dead.len(), 1)?;
        s.requeue(item).await?;
        equal("a requeue does not forget that", s.claim_next().await?.effects_unknown, true)?;
    }
    Ok(())
}

pub(super) async fn any_other_request_under_a_key_is_a_conflict(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let asked = || s.resuming("k").run(s.run.clone());
    s.approve(s.ask(asked()).await?.id).await?;
    let mut elsewhere = asked();
    elsewhere.conversation = s.sibling().await?.conversation;
    let before = s.snapshot().await?;
    for request in [
        elsewhere,
        asked().run(s.sibling().await?.run),
        asked().deciders(id::<Actor>("eve")),
        asked().deadline(s.in_a(LONG)),
        asked().resume_on(ResumeOn::Nothing),
        s.numbered(1).resuming("k").run(s.run.clone()),
    ] {
        let answer = s.store.request_approval(&s.owner, request).await;
        like!("it does not get the first one's approval", answer, Err(Error::Conflict(_)))?;
    }
    s.unchanged("a conflict changes nothing", &before).await
}

pub(super) async fn a_request_that_nothing_would_hear_of_is_refused(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let answer =
        s.store.request_approval(&s.owner, s.request("k").resume_on(ResumeOn::TurnQueue)).await;
    like!("outside a turn there is no turn's queue", answer, Err(Error::Invalid(_)))?;
    equal("nothing is stored", s.approvals(ApprovalState::Pending).await?, [])
}

pub(super) async fn a_turns_request_resumes_the_turns_run(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let run = RunId::from(s.enqueue("k").await?);
    for key in ["first", "second"] {
        let Claim { lease, item, .. } = s.claim_next().await?;
        equal("each event of the run belongs to it", item.run(), run.clone())?;
        let turn = Turn::new().request_approval(s.request(key).resume_on(ResumeOn::TurnQueue))?;
        let asked =
            exactly_one("one answer", s.commit(&lease, turn).await?.approvals)?.into_inner();
        equal("a request that names no run gets the turn's", asked.run.as_ref(), Some(&run))?;
        s.approve(asked.id).await?;
    }
    Ok(())
}

pub(super) async fn a_part_that_differs_from_its_keys_is_a_conflict(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.commit(&s.lease("first").await?, s.turn("old")?).await?;
    let lease = s.lease("second").await?;
    let (mut message, mut sent, mut handed) =
        (s.message("old"), s.item("old"), s.numbered(0).item("old"));
    (message.content, sent.payload, handed.payload) = (json("other"), json("other"), json("other"));
    let mut twin = s.item("new");
    twin.payload = json("other");
    let before = s.snapshot().await?;
    for turn in [
        s.turn("new")?.append(message)?,
        s.turn("new")?.send(sent)?,
        s.turn("new")?.hand_off(handed)?,
        s.turn("new")?.send(s.sibling().await?.item("old"))?,
        s.turn("new")?.send(twin)?,
    ] {
        let answer = s.store.commit_turn(&lease, turn).await;
        like!("a part is never dropped in silence", answer, Err(Error::Conflict(_)))?;
    }
    s.unchanged("a conflict writes nothing", &before).await
}

pub(super) async fn a_replay_is_shown_what_the_first_attempt_saw(cx: &Cx) -> Outcome {
    let mut s = Scene::new(cx).await?;
    s.run = s.enqueue("head").await?.into();
    let behind =
        async |lease: &Lease| Outcome::Ok(ids(&s.store.waiting_behind(lease, limit(10)).await?));
    let first = s.claim_for(cx.short()).await?.lease;
    let mut seen = vec![s.enqueue("a").await?];
    equal("the first look shows what waits", behind(&first).await?, &seen[..])?;
    seen.push(s.enqueue("b").await?);
    equal("so does the next", behind(&first).await?, &seen[..])?;
    s.save("model", "answer").await?;
    let late = s.enqueue("late").await?;
    equal("and one after a step", behind(&first).await?.len(), 3)?;
    cx.pass().await;

    let other = s.on_handle(1).await?;
    let replay = other.claim_next().await?.lease;
    let shown = other.store.waiting_behind(&replay, limit(10)).await?;
    equal("a replay sees what the step was given", ids(&shown), seen)?;
    s.commit(&replay, shown.iter().try_fold(Turn::new(), Turn::absorb)?).await?;
    equal("what came later gets a turn of its own", s.claim_next().await?.item.id, late)
}
