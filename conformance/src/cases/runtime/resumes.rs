use ApprovalState::{Approved, Expired};

use super::approvals::{expire, in_every_state, resumes};
use super::*;

pub(super) async fn each_decision_or_expiry_enqueues_its_event(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let ahead = s.enqueue("ahead").await?;
    let mut outcomes: Vec<_> = in_every_state(&s).await?.into_iter().map(|(_, one)| one).collect();
    let late = s.ask(s.resuming("late").deadline(long_ago())).await?.id;
    s.approve(late).await?;
    outcomes.push(s.approval(late).await?);
    for outcome in &outcomes[1..] {
        s.approve(outcome.id).await?;
    }
    expire(&s, 10).await?;

    let claim = s.claim_next().await?;
    equal("a pending approval holds nothing, and events join the back", claim.item.id, ahead)?;
    s.complete(&claim.lease).await?;
    for mut expected in outcomes.iter().filter_map(Approval::resume_item) {
        let Claim { lease, item, .. } = s.claim_next().await?;
        (expected.id, expected.created_at) = (item.id, item.created_at);
        (expected.state, expected.attempts) = (ItemState::Leased, 1);
        equal("the event has its fixed shape, and no key", item, expected)?;
        s.complete(&lease).await?;
    }
    s.nothing_due("a cancellation or a repeat enqueues nothing").await
}

pub(super) async fn an_approval_resumes_only_where_it_asked_to(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let (elsewhere, sibling) = (s.numbered(1), s.sibling().await?);
    let turn = Turn::new()
        .request_approval(sibling.request("default").resume_on(ResumeOn::TurnQueue))?
        .request_approval(elsewhere.resuming("named"))?
        .request_approval(s.request("nowhere"))?;
    let committed = s.commit(&s.lease("k").await?, turn).await?;
    let mut asked: Vec<_> = committed.approvals.iter().map(|answer| answer.get().id).collect();
    asked.push(s.ask(s.request("outside a turn")).await?.id);
    equal("each request is answered", asked.len(), 4)?;
    for &approval in &asked {
        s.approve(approval).await?;
    }
    equal("a turn's queue is the default", resumes(&s).await?, [(asked[0], Approved)])?;
    equal("a named queue gets its own", resumes(&elsewhere).await?, [(asked[1], Approved)])?;
    let event = s.claim_next().await?.item;
    equal("the event is in the approval's conversation", event.conversation, sibling.conversation)
}

pub(super) async fn a_callers_item_cannot_pose_as_a_resume_event(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.approve(s.ask(s.resuming("k")).await?.id).await?;
    let claim = s.claim_next().await?;
    exactly_one("the store's event is one", claim.item.resume())?;
    s.complete(&claim.lease).await?;
    s.put(Part::Inbound, "copy", &exactly_one("it has a payload", claim.item.payload)?).await?;
    equal("a copy of its payload is not", s.claim_next().await?.item.resume(), None)
}

pub(super) async fn racing_decisions_resume_once(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut expected = Vec::new();
    for round in 0..ROUNDS {
        expected.push((s.ask(s.resuming(&format!("k{round}"))).await?.id, Approved));
    }
    s.race(ROUNDS, async |s, round, _| Ok(s.approve(expected[round].0).await?)).await?;
    equal("each approval has one event", resumes(&s).await?, sorted(expected))
}

pub(super) async fn a_dropped_decision_or_expiry_resumes_exactly_once(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for (outcome, offset) in [(Approved, 0), (Expired, 1)] {
        at_each_poll(async |polls| {
            let s = s.numbered(polls * 2 + offset);
            let mut request = s.resuming(s.run.as_str());
            request.deadline = (outcome == Expired).then(long_ago);
            let approval = s.ask(request).await?.id;
            let answered = match outcome {
                Approved => drop_after(polls, s.approve(approval)).await.transpose()?.is_some(),
                _ => drop_after(polls, expire(&s, 10)).await.transpose()?.is_some(),
            };
            s.approve(approval).await?;
            let events = resumes(&s.on_handle(1).await?).await?;
            equal("the outcome and its event are written together", events, [(approval, outcome)])?;
            Ok(answered)
        })
        .await?;
    }
    Ok(())
}
