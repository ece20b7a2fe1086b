use ApprovalState::{Approved, Cancelled, Denied, Expired, Pending};
use storewright::time_after;

use super::*;

/// Brings a new approval to each state, and returns each with its request.
pub(super) async fn in_every_state(s: &Scene<'_>) -> Outcome<Vec<(NewApproval, Approval)>> {
    let mut all = Vec::new();
    for state in APPROVAL_STATES {
        let mut request = s.resuming(&format!("{state:?}")).run(s.run.clone());
        request.deadline = (state == Expired).then(long_ago);
        let approval = s.ask(request.clone()).await?.id;
        match state {
            Approved => _ = s.approve(approval).await?,
            Denied => {
                _ = s.store.decide_approval(&s.owner, approval, Decision::deny(id("bob"))).await?
            }
            Expired => _ = expire(s, 10).await?,
            Cancelled => _ = s.store.cancel_approval(&s.owner, approval).await?,
            _ => {}
        }
        let approval = s.approval(approval).await?;
        equal("the approval reaches its state", approval.state, state)?;
        all.push((request, approval));
    }
    Ok(all)
}

pub(super) async fn expire(s: &Scene<'_>, most: usize) -> Result<u64> {
    s.store.expire_approvals(&s.scope(), limit(most)).await
}

/// The outcomes that wait in the scene's queue.
pub(super) async fn resumes(s: &Scene<'_>) -> Outcome<Vec<(ApprovalId, ApprovalState)>> {
    let outcome = |item: &Item| {
        exactly_one("the item is a resume event", item.resume())
            .map(|event| (event.approval, event.outcome))
    };
    s.items(ItemState::Pending).await?.iter().map(outcome).collect::<Outcome<Vec<_>>>().map(sorted)
}

pub(super) async fn a_request_is_stored_as_it_was_given(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let deciders = Batch::new([id::<Actor>("zoe"), id("ada")])?;
    let full = s.resuming("full").run(s.run.clone()).deadline(long_ago()).deciders(deciders);
    for request in [s.request("plain"), full, s.request("nobody").deciders(Batch::new([])?)] {
        let asked = s.ask(request.clone()).await?;
        let mut expected = request.to_approval(&s.owner, None, asked.created_at);
        expected.id = asked.id;
        equal("a new approval is pending", &asked, &expected)?;
        equal("it is stored so, even if overdue", s.approval(asked.id).await?, expected)?;
    }
    equal(
        "an unknown id finds nothing",
        s.store.approval(&s.owner, ApprovalId::generate()).await?,
        None,
    )
}

pub(super) async fn asking_again_never_reopens_an_approval(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let all = in_every_state(&s).await?;
    let before = s.snapshot().await?;
    cx.pass().await;
    for (request, approval) in all {
        // A deadline that is counted from the present is another each time.
        let mut altered = request.clone();
        altered.deadline = request.deadline.map(|_| s.in_a(LONG));
        for request in [request, altered] {
            let answer = s.store.request_approval(&s.owner, request).await?;
            equal("a repeat gets the present state", answer, Written::Existing(approval.clone()))?;
        }
    }
    s.unchanged("a repeat changes nothing", &before).await
}

pub(super) async fn one_of_racing_requests_is_new(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let race = s.race(ROUNDS, async |s, round, _| {
        Ok(s.store.request_approval(&s.owner, s.request(&format!("k{round}"))).await?)
    });
    race.await?.iter().try_for_each(|answers| one_wrote(answers).map(drop))?;
    equal("only the winners are stored", s.approvals(Pending).await?.len(), ROUNDS)
}

pub(super) async fn another_subject_is_a_conflict_in_every_state(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let all = in_every_state(&s).await?;
    let before = s.snapshot().await?;
    for (mut request, _) in all {
        request.subject = json("secret 500");
        let answer = s.store.request_approval(&s.owner, request).await;
        like!("another subject is a conflict", answer, Err(Error::Conflict(_)))?;
        let text = answer.err().map(|error| format!("{error} {error:?}")).unwrap_or_default();
        ensure("an error holds no payload", !text.contains("secret"), "no subject", &text)?;
    }
    s.unchanged("a conflict changes nothing", &before).await
}

pub(super) async fn subjects_compare_as_values(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let pairs = [
        (r#""pay""#, r#""Pay""#, false),
        (r#""pay""#, r#""pay ""#, false),
        (r#""\u00e9""#, r#""é""#, true),
        (r#"{"cents":9007199254740992}"#, r#"{"cents":9007199254740993}"#, false),
        (r#"{"to":"a"}"#, r#"{"to":"a","cc":null}"#, false),
        (r#"{"a":1,"b":2}"#, r#"{"b":2, "a":1}"#, true),
    ];
    for (number, (asked, again, same)) in pairs.into_iter().enumerate() {
        let mut request = s.request(&format!("k{number}"));
        request.subject = Json::from_stored(asked)?;
        if s.limits(Part::Approvals).text_only && !request.subject.value().is_string() {
            continue;
        }
        s.ask(request.clone()).await?;
        request.subject = Json::from_stored(again)?;
        let answer = s.store.request_approval(&s.owner, request).await;
        match same {
            true => like!("an equal value is a repeat", answer, Ok(Written::Existing(_)))?,
            false => like!("any difference is a conflict", answer, Err(Error::Conflict(_)))?,
        }
    }
    Ok(())
}

pub(super) async fn one_of_racing_subjects_is_stored(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        let mut request = s.request(&format!("k{round}"));
        request.subject = json(format!("racer {racer}"));
        match s.store.request_approval(&s.owner, request).await {
            Err(Error::Conflict(_)) => Ok(None),
            answer => Ok(Some(answer?.into_inner())),
        }
    });
    for answers in race.await? {
        let winner = exactly_one("all but one are conflicts", answers.into_iter().flatten())?;
        equal("the winner is stored", s.approval(winner.id).await?, winner)?;
    }
    Ok(())
}

pub(super) async fn a_decision_is_recorded_with_its_decider(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let denial = Decision::deny(id("bob")).reason(Text::new("too dear")?);
    for (key, decision) in [("yes", Decision::approve(id("ada"))), ("no", denial)] {
        let asked = s.ask(s.request(key).deadline(s.in_a(LONG))).await?;
        cx.pass().await;
        let decided = s.store.decide_approval(&s.owner, asked.id, decision.clone()).await?;
        let stored = s.approval(asked.id).await?;
        let at = exactly_one("it has finished", stored.finished_at)?;
        s.is_now_plus("it finished now", at, Duration::ZERO)?;
        equal("the decision wins", &decided, &asked.decide(&decision, at))?;
        equal("it is stored", decided, Decided::Won(stored))?;
    }
    let unknown = ApprovalId::generate();
    like!("an unknown one is not found", s.approve(unknown).await, Err(Error::NotFound(_)))?;
    like!(
        "nor cancelled",
        s.store.cancel_approval(&s.owner, unknown).await,
        Err(Error::NotFound(_))
    )
}

pub(super) async fn the_first_outcome_is_final(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let all = in_every_state(&s).await?;
    let before = s.snapshot().await?;
    cx.pass().await;
    for (_, approval) in all.into_iter().filter(|(_, approval)| approval.state != Pending) {
        equal(
            "a decision gets the outcome",
            s.approve(approval.id).await?,
            Decided::Lost(approval.clone()),
        )?;
        let cancelled = s.store.cancel_approval(&s.owner, approval.id).await?;
        equal("so does a cancellation", cancelled, Written::Existing(approval))?;
    }
    equal("nothing is left to expire", expire(&s, 10).await?, 0)?;
    s.unchanged("later calls change and enqueue nothing", &before).await
}

pub(super) async fn a_decider_who_is_not_allowed_changes_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let bob = || Batch::new([id::<Actor>("bob"), id("eve")]);
    let mut asked = Vec::new();
    for request in [
        s.resuming("some").deciders(bob()?),
        s.resuming("nobody").deciders(Batch::new([])?),
        s.resuming("overdue").deciders(bob()?).deadline(long_ago()),
    ] {
        asked.push(s.ask(request).await?.id);
    }
    let before = s.snapshot().await?;
    for &approval in &asked {
        equal("another decider is not allowed", s.approve(approval).await?, Decided::NotAllowed)?;
    }
    s.unchanged("nothing changes", &before).await?;
    let decided = s.store.decide_approval(&s.owner, asked[0], Decision::deny(id("eve"))).await?;
    like!("any of those allowed decides", decided, Decided::Won(_))?;
    equal("another learns nothing afterwards", s.approve(asked[0]).await?, Decided::NotAllowed)
}

pub(super) async fn a_late_decision_expires_the_approval(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let asked = s.ask(s.request("late").deadline(long_ago())).await?;
    let decided = s.approve(asked.id).await?;
    let stored = s.approval(asked.id).await?;
    let expired = asked.finish(Expired, exactly_one("it has finished", stored.finished_at)?);
    equal("the decision is too late", decided, Decided::TooLate(expired.clone()))?;
    equal("the approval is expired, with no decider", stored, expired)?;

    let overdue = s.ask(s.request("cancelled").deadline(long_ago())).await?;
    let cancelled = s.store.cancel_approval(&s.owner, overdue.id).await?;
    like!("an overdue one can be cancelled", cancelled, Written::New(one) if one.state == Cancelled)?;
    equal("then it does not expire", expire(&s, 10).await?, 0)
}

pub(super) async fn a_deadline_passes_at_its_very_instant(cx: &Cx) -> Outcome {
    let clock = cx.require_clock()?;
    let s = Scene::new(cx).await?;
    let mut asked = Vec::new();
    for key in ["in time", "late", "swept"] {
        asked.push(s.ask(s.request(key).deadline(s.in_a(LONG))).await?.id);
    }
    let tick = s.limits(Part::Approvals).time_precision;
    clock.advance(LONG - tick);
    equal("nothing expires an instant before", expire(&s, 10).await?, 0)?;
    like!("a decision is still in time", s.approve(asked[0]).await?, Decided::Won(_))?;
    clock.advance(tick);
    like!("at the deadline it is too late", s.approve(asked[1]).await?, Decided::TooLate(_))?;
    equal("only what is still pending expires", expire(&s, 10).await?, 1)
}

pub(super) async fn expiry_takes_the_earliest_deadlines_up_to_its_limit(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let waiting =
        [s.ask(s.request("open")).await?, s.ask(s.request("later").deadline(s.in_a(LONG))).await?];
    let mut overdue = Vec::new();
    for hours in [3, 1, 2] {
        let deadline = time_after(long_ago(), LONG * hours);
        overdue.push(s.ask(s.request(&format!("k{hours}")).deadline(deadline)).await?.id);
    }
    equal("expiry keeps to its limit", expire(&s, 2).await?, 2)?;
    let expired: Vec<_> = s.approvals(Expired).await?.iter().map(|approval| approval.id).collect();
    equal("the earliest deadlines go first", expired, sorted([overdue[1], overdue[2]]))?;
    equal("the next call takes the rest", expire(&s, 10).await?, 1)?;
    equal("what is not overdue stays pending", s.approvals(Pending).await?, waiting)
}

pub(super) async fn one_of_racing_decisions_and_cancellations_wins(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut asked = Vec::new();
    for round in 0..ROUNDS * 2 {
        // Without a queue to resume on, there is no conversation whose lock would order them.
        let ask = if round % 2 == 0 { Scene::resuming } else { Scene::request };
        asked.push(s.ask(ask(&s, &format!("k{round}"))).await?.id);
    }
    let race = s.race(asked.len(), async |s, round, racer| {
        let decision = match (racer + round / 2) % RACERS {
            0 => return Ok(s.store.cancel_approval(&s.owner, asked[round]).await?),
            1 => Decision::deny(id(format!("racer {racer}"))),
            _ => Decision::approve(id(format!("racer {racer}"))),
        };
        match s.store.decide_approval(&s.owner, asked[round], decision).await? {
            Decided::Won(approval) => Ok(Written::New(approval)),
            Decided::Lost(approval) => Ok(Written::Existing(approval)),
            other => Err(failure(
                "a decision in time wins or loses",
                "`Won` or `Lost`",
                format!("{other:?}"),
            )),
        }
    });
    for answers in race.await? {
        let winner = one_wrote(&answers)?;
        equal("the winner's outcome is stored", &s.approval(winner.id).await?, winner)?;
    }
    Ok(())
}

pub(super) async fn one_of_racing_expiries_and_late_calls_wins(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut expected = Vec::new();
    for round in 0..ROUNDS {
        let approval = s.ask(s.resuming(&format!("k{round}")).deadline(long_ago())).await?.id;
        let race = s.race(1, async |s, _, racer| {
            Ok(match (racer + round) % RACERS {
                0 => matches!(s.approve(approval).await?, Decided::TooLate(_)).then_some(Expired),
                1 => {
                    s.store.cancel_approval(&s.owner, approval).await?.is_new().then_some(Cancelled)
                }
                _ => (expire(&s, 10).await? > 0).then_some(Expired),
            })
        });
        let winner =
            exactly_one("one call ends the approval", race.await?.into_iter().flatten().flatten())?;
        equal("it is as the winner left it", s.approval(approval).await?.state, winner)?;
        expected.extend((winner == Expired).then_some((approval, Expired)));
    }
    equal("each expiry resumed once", resumes(&s).await?, sorted(expected))
}
