use storewright::time_after;

use super::*;

/// The step's call with another tool, and with another input.
fn mismatches(s: &Scene<'_>, step: &str) -> [ToolCall; 3] {
    let mut calls = [(); 3].map(|()| s.call(step));
    calls[0].tool = id("another");
    calls[1].tool = id("Tool");
    calls[2].input = json("another").digest();
    calls
}

async fn purge(s: &Scene<'_>) -> Result<u64> {
    s.store.purge_tool_steps(s.purge()).await
}

pub(super) async fn a_saved_result_is_never_overwritten_or_abandoned(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.begin("begun").await?;
    for name in ["begun", "not begun"] {
        let saved = s.save(name, "A").await?;
        like!("the first save wins", saved, Saved::Won(step) if step.result == Some(json("A")))?;
        cx.pass().await;
        for result in ["B", "A"] {
            let replay = s.on_handle(1).await?.save(name, result).await?;
            equal("a replay gets the first record", replay, Saved::Lost(saved.step().clone()))?;
        }
        equal("a saved step is not abandoned", s.abandon(name).await?, false)?;
        equal("the first record stays", s.step(name).await?.as_ref(), Some(saved.step()))?;
    }
    Ok(())
}

pub(super) async fn a_null_result_is_a_result(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let empty = if s.limits(Part::ToolSteps).text_only { json("") } else { json(()) };
    let step = s.store.save_tool_step(&s.owner, &s.call("k"), empty.clone()).await?.step().clone();
    equal("it is stored", &step.result, &Some(empty))?;
    equal("it is not abandoned", s.abandon("k").await?, false)?;
    equal("it is not overwritten", s.save("k", "B").await?, Saved::Lost(step.clone()))?;
    equal("the step is done", s.begin("k").await?, Begun::Done(step))
}

pub(super) async fn one_of_racing_saves_wins(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for round in 0..ROUNDS {
        s.begin(&format!("k{}", round * 2)).await?;
    }
    let race = s.race(ROUNDS * 2, async |s, round, racer| {
        match s.save(&format!("k{round}"), &format!("racer {racer}")).await? {
            Saved::Won(step) => {
                equal(
                    "the winner's own result is saved",
                    &step.result,
                    &Some(json(format!("racer {racer}"))),
                )?;
                Ok(Written::New(step))
            }
            saved => like!("the others lose", saved, Saved::Lost(_))
                .map(|()| Written::Existing(saved.step().clone())),
        }
    });
    for (round, answers) in race.await?.iter().enumerate() {
        let stored = s.step(&format!("k{round}")).await?;
        equal("the winner's record is stored", stored.as_ref(), Some(one_wrote(answers)?))?;
    }
    Ok(())
}

pub(super) async fn an_abandon_that_races_a_save_spares_the_result(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for round in 0..ROUNDS {
        s.begin(&format!("k{round}")).await?;
    }
    let race = s.race(ROUNDS, async |s, round, racer| match racer == round % RACERS {
        true => {
            like!("the only save wins", s.save(&format!("k{round}"), "A").await?, Saved::Won(_))
        }
        false => Ok(s.abandon(&format!("k{round}")).await.map(drop)?),
    });
    race.await?;
    let results: Vec<_> = s.steps().await?.into_iter().map(|step| step.result).collect();
    equal("every result is stored", results, vec![Some(json("A")); ROUNDS])
}

pub(super) async fn a_step_is_fresh_then_unknown_then_done(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    equal("there is no step yet", s.step("k").await?, None)?;
    let begun = s.begin("k").await?;
    let mut step = ToolStep::new(s.owner.clone(), s.call("k"), begun.step().created_at);
    step.id = begun.step().id;
    equal("the first begin is fresh", begun, Begun::Fresh(step.clone()))?;
    cx.pass().await;
    let other = s.on_handle(1).await?;
    equal(
        "the next finds the outcome unknown",
        other.begin("k").await?,
        Begun::Unknown(step.clone()),
    )?;

    let saved = s.save("k", "result").await?;
    let updated_at = saved.step().updated_at;
    like!("saving updates the step", updated_at, at if *at > step.created_at)?;
    (step.result, step.updated_at) = (Some(json("result")), updated_at);
    equal("the save completes the begun step", saved, Saved::Won(step.clone()))?;
    equal("then a begin gets the result", other.begin("k").await?, Begun::Done(step))?;
    like!("another run is apart", s.numbered(1).begin("k").await?, Begun::Fresh(_))
}

pub(super) async fn an_abandoned_step_is_fresh_again(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    equal("a missing step is not abandoned", s.abandon("k").await?, false)?;
    let key = s.begin("k").await?.step().idempotency_key();
    let kept = [s.begin("other").await?, s.numbered(1).begin("k").await?];
    equal("a begun step is abandoned", s.abandon("k").await?, true)?;
    equal(
        "only that step goes",
        [s.step("other").await?, s.numbered(1).step("k").await?],
        kept.map(|begun| Some(begun.step().clone())),
    )?;
    let again = s.begin("k").await?;
    like!("it is fresh, with the same key", again, Begun::Fresh(step) if step.idempotency_key() == key)
}

pub(super) async fn one_of_racing_begins_is_fresh(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let race = s.race(ROUNDS, async |s, round, _| {
        let begun = s.begin(&format!("k{round}")).await?;
        like!(
            "a step without a result is fresh or unknown",
            begun,
            Begun::Fresh(_) | Begun::Unknown(_)
        )?;
        Ok(Written::new(matches!(begun, Begun::Fresh(_)), begun.step().clone()))
    });
    race.await?.iter().try_for_each(|answers| one_wrote(answers).map(drop))
}

pub(super) async fn another_tool_or_input_is_a_mismatch(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let stored =
        [s.begin("begun").await?.step().clone(), s.save("saved", "A").await?.step().clone()];
    cx.pass().await;
    for step in stored {
        for call in mismatches(&s, step.call.name.as_str()) {
            let begun = s.store.begin_tool_step(&s.owner, &call).await?;
            equal("a begin is told so", begun, Begun::Mismatch(step.clone()))?;
            let saved = s.store.save_tool_step(&s.owner, &call, json("B")).await?;
            equal("a save is told so", saved, Saved::Mismatch(step.clone()))?;
        }
        equal("nothing changes", s.step(step.call.name.as_str()).await?, Some(step))?;
    }
    Ok(())
}

pub(super) async fn another_conversation_is_a_mismatch(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.begin("k").await?;
    let mut call = s.call("k");
    call.conversation = s.sibling().await?.conversation;
    let saved = s.store.save_tool_step(&s.owner, &call, json("A")).await?;
    like!("the call stays as first recorded", saved, Saved::Mismatch(step) if step.call == s.call("k"))?;
    s.save("k", "result").await?;
    like!(
        "it never gets another conversation's result",
        s.store.begin_tool_step(&s.owner, &call).await?,
        Begun::Mismatch(_)
    )
}

pub(super) async fn racing_saves_of_other_inputs_are_mismatches(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        let mut call = s.call(&format!("k{round}"));
        call.input = json(racer).digest();
        let saved = s.store.save_tool_step(&s.owner, &call, json(format!("racer {racer}"))).await?;
        like!("another input wins or is a mismatch", saved, Saved::Won(_) | Saved::Mismatch(_))?;
        Ok(Written::new(matches!(saved, Saved::Won(_)), saved.step().clone()))
    });
    race.await?.iter().try_for_each(|answers| one_wrote(answers).map(drop))
}

pub(super) async fn a_run_is_purged_whole_or_not_at_all(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let (old, resumed, completed) = (s.numbered(1), s.numbered(2), s.numbered(3));
    for s in [&old, &resumed, &completed] {
        s.save("a", "result").await?;
        s.begin("b").await?;
    }
    cx.pass().await;
    let cut_off = resumed.begin("c").await?.step().updated_at;
    let latest = completed.save("b", "result").await?.step().updated_at;

    let purged = s.store.purge_tool_steps(Purge::new(&s.owner, cut_off)).await?;
    equal("only the run with no recent step goes, and runs are counted", purged, 1)?;
    let left = async || -> Outcome<_> {
        Ok([
            ("old", old.steps().await?.len()),
            ("resumed", resumed.steps().await?.len()),
            ("completed", completed.steps().await?.len()),
        ])
    };
    equal(
        "a recent step or result keeps its whole run",
        left().await?,
        [("old", 0), ("resumed", 3), ("completed", 2)],
    )?;
    let one = Purge::new(&s.owner, time_after(latest, LONG)).limit(Limit::ONE);
    equal("the limit is in runs", s.store.purge_tool_steps(one).await?, 1)?;
    like!(
        "a limit never splits a run",
        left().await?,
        [(_, 0), (_, 0), (_, 2)] | [(_, 0), (_, 3), (_, 0)]
    )
}

pub(super) async fn an_unfinished_item_spares_its_conversations_runs(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    // Only the run's second step is in the busy conversation.
    let mut busy = s.sibling().await?;
    busy.run = s.run.clone();
    s.save("a", "result").await?;
    busy.save("b", "result").await?;
    busy.enqueue("k").await?;
    equal("a pending item spares the run", purge(&s).await?, 0)?;
    let lease = busy.claim_next().await?.lease;
    equal("a leased item spares the run", purge(&s).await?, 0)?;
    equal("all of it", s.steps().await?.len(), 2)?;

    s.settle(Settlement::give_up(lease, "no use")).await?;
    equal("so does a dead one, which can be requeued", purge(&s).await?, 0)?;
    s.purge_items(QueuePurge::Dead, s.purge()).await?;
    let stranger = busy.as_owner(cx.other_owner().await?);
    if stranger.served(Part::Inbound) {
        stranger.enqueue("k").await?;
    }
    equal("another owner's item does not", purge(&s).await?, 1)
}

pub(super) async fn a_pending_approval_spares_its_conversations_runs(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.save("k", "result").await?;
    let approval = s.ask(s.resuming("k")).await?;
    cx.pass().await;
    s.sibling().await?.save("k", "result").await?;
    let one = s.store.purge_tool_steps(s.purge().limit(Limit::ONE)).await?;
    equal("an older, spared run does not hide one that can go", one, 1)?;
    equal("a pending approval spares the run", (purge(&s).await?, s.steps().await?.len()), (0, 1))?;
    s.approve(approval.id).await?;
    equal("then its resume event does", purge(&s).await?, 0)?;
    s.complete(&s.claim_next().await?.lease).await?;
    equal("once that is handled the run goes", purge(&s).await?, 1)
}
