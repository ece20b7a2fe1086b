//! Each condition of a listing or a cleanup by itself, among records that it must pass over.

use super::prelude::*;
use super::sessions::{SessionsAndRuntime, session_id};
use super::{loops, task_runs};

pub(super) async fn loops_are_listed_by_agent_and_by_status(
    cx: &Context<dyn LoopStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let ada = store.start_loop(&owner, loops::new("s", "ada", json(1))).await?.id;
    let bob = store.start_loop(&owner, loops::new("s", "bob", json(1))).await?.id;
    store.finish_loop(&owner, bob, LoopEnd::failed()).await?;
    for (query, expected) in [
        (LoopQuery::new().agent(id("ada")), ada),
        (LoopQuery::new().status(LoopStatus::Failed), bob),
    ] {
        equal(
            "only the match is listed",
            only(store.loops(&owner, query, first(9)).await?)?.id,
            expected,
        )?;
    }
    Ok(())
}

pub(super) async fn runs_are_listed_by_agent_and_by_status(
    cx: &Context<dyn TaskRunStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let ada = store.start_task_run(&owner, task_runs::new("t", json(1)).agent(id("ada"))).await?.id;
    let bob = store.start_task_run(&owner, task_runs::new("t", json(1)).agent(id("bob"))).await?.id;
    store.finish_task_run(&owner, bob, TaskRunEnd::failed("no use")).await?;
    let all = TaskRunQuery::new;
    for (query, expected) in
        [(all().agent(id("ada")), ada), (all().status(TaskRunStatus::Failed), bob)]
    {
        equal(
            "only the match is listed",
            only(store.task_runs(&owner, query, first(9)).await?)?.id,
            expected,
        )?;
    }
    Ok(())
}

pub(super) async fn the_edges_of_one_end_fill_several_pages(
    cx: &Context<dyn GraphStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let add =
        async || store.add_node(&owner, NewNode::new(text("n"), json(1))).await.map(|it| it.id);
    let (hub, others) = (add().await?, [add().await?, add().await?, add().await?]);
    for other in others {
        store.link_nodes(&owner, Edge::new(hub, id("knows"), other)).await?;
        store.link_nodes(&owner, Edge::new(other, id("knows"), hub)).await?;
    }
    for towards in [Towards::Targets, Towards::Sources] {
        let listed =
            walk(1, async |page| store.neighbours(&owner, hub, towards, page).await).await?;
        equal("each is listed", sorted(listed.iter().map(|it| it.node.id)), sorted(others))?;
    }
    Ok(())
}

pub(super) async fn matches_are_found_among_sessions_with_one_tag_each(
    cx: &Context<dyn SessionsAndRuntime>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (a, b) = (Tags::new().with("a", "1")?, Tags::new().with("b", "1")?);
    let (both, mut expected) = (a.clone().with("b", "1")?, Vec::new());
    for number in 10..40 {
        let tags = if number % 11 == 0 { &both } else { [&a, &b][number % 2] };
        let new = NewSession::new(session_id(cx, format!("s{number}"))).tags(tags.clone());
        let made = store.create_session(&owner, new).await?.into_inner();
        expected.splice(..0, Some(made).filter(|it| it.tags == both));
    }
    for size in [1, 2] {
        let listed =
            walk(size, async |page| store.sessions(&owner, both.clone(), page).await).await?;
        equal("every match is listed, newest first", &listed, &expected)?;
    }
    Ok(())
}

pub(super) async fn a_session_that_stays_takes_no_place_in_the_limit(
    cx: &Context<dyn SessionsAndRuntime>,
) -> Outcome {
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    let (start, hour, kept) = (cx.now(), Duration::from_hours(1), session_id(cx, "s0"));
    let create = async |id| store.create_session(&owner, NewSession::new(id)).await;
    if cx.profile.own_limits().parent_conversations {
        create(kept.clone()).await?;
    }
    // Its message is exactly as old as the cleanup allows, and later than any time of its own.
    clock.advance(hour);
    store.append_message(&owner, &kept, said("m")).await?;
    clock.set(start);
    for number in 0..6 {
        create(session_id(cx, format!("s{number}"))).await?;
    }
    clock.advance(hour * 2);
    for expected in [2, 2, 1, 0] {
        let removed = store.clean_up_sessions(Cleanup::new(&owner, hour)?.limit(limit(2))).await?;
        equal("a cleanup removes up to its limit", removed, expected)?;
    }
    equal(
        "the one with the message stays",
        only(store.sessions(&owner, Tags::new(), first(9)).await?)?.id,
        kept,
    )
}
