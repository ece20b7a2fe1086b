//! What removing a session does to the other stores, and what keeps a session.

use storewright::operations::{NewSchedule, Timing};
use storewright::sessions::*;

use super::chat::Chat;
use super::{Cx, Joint};
use crate::cases::checkpoints::CheckpointsAndHistory;
use crate::cases::common::prelude::*;
use crate::cases::schedules::SchedulesAndQueues;
use crate::cases::sessions::{SessionsAndRuntime, session_id};
use crate::cases::{checkpoints, loops, task_runs};

/// How many records of a kind [`fill`] writes.
fn filled(kind: &str) -> usize {
    if kind == "crumbs" { 4 } else { 1 }
}

/// Gives a session a record in each store of its family, under a run of the same name.
async fn fill(stores: &Joint, owner: &Owner, session: &ConversationId) -> Result<()> {
    let name = session.as_str();
    if let Some(store) = stores.find::<dyn CheckpointsAndHistory>() {
        store
            .save_checkpoint(owner, checkpoints::new(session, name, json(1)), None)
            .await?
            .into_result()?;
    }
    if let Some(store) = stores.find::<dyn CrumbStore>() {
        // Only the first names the session. The others belong to it by their run.
        let crumb = |sequence| NewCrumb::new(sequence, id("event"), json(1));
        let crumbs = [crumb(1).session(session.clone()), crumb(2), crumb(3), crumb(4)];
        store.append_crumbs(owner, &id(name), CrumbBatch::new(crumbs)?).await?;
    }
    if let Some(store) = stores.find::<dyn LoopStore>() {
        store.start_loop(owner, loops::new(name, "a", json(1))).await?;
    }
    if let Some(store) = stores.find::<dyn TaskRunStore>() {
        store.start_task_run(owner, task_runs::new("t", json(1)).session(session.clone())).await?;
    }
    if let Some(store) = stores.find::<dyn GraphStore>() {
        store.add_node(owner, NewNode::new(text("n"), json(1)).session(session.clone())).await?;
    }
    Ok(())
}

/// How many records a session has in each of those stores.
async fn counts(
    stores: &Joint,
    owner: &Owner,
    session: &ConversationId,
) -> Result<Vec<(&'static str, usize)>> {
    let (run, mut counts) = (id(session.as_str()), Vec::new());
    if let Some(store) = stores.find::<dyn CheckpointsAndHistory>() {
        counts.push(("checkpoints", store.checkpoint(owner, &run).await?.iter().len()));
    }
    if let Some(store) = stores.find::<dyn CrumbStore>() {
        counts.push(("crumbs", store.crumbs(owner, &run, 0, first(9)).await?.records.len()));
    }
    if let Some(store) = stores.find::<dyn LoopStore>() {
        let query = LoopQuery::new().session(session.clone());
        counts.push(("loops", store.loops(owner, query, first(9)).await?.records.len()));
    }
    if let Some(store) = stores.find::<dyn TaskRunStore>() {
        let query = TaskRunQuery::new().session(session.clone());
        counts.push(("task runs", store.task_runs(owner, query, first(9)).await?.records.len()));
    }
    if let Some(store) = stores.find::<dyn GraphStore>() {
        counts.push((
            "nodes",
            store.nodes(owner, Some(session.clone()), first(9)).await?.records.len(),
        ));
    }
    Ok(counts)
}

pub(super) async fn checkpoints_and_crumbs_go_and_the_rest_stays(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let (sessions, tags) =
        (stores.get::<dyn SessionsAndRuntime>()?, Tags::new().with("is", "idle")?);
    // The name of the one that stays starts with the name of each that goes.
    let [deleted, idle, kept] = ["s", "s1", "s1/0"].map(|name| session_id(cx, name));
    for (session, tags) in [(&deleted, Tags::new()), (&idle, tags.clone()), (&kept, Tags::new())] {
        sessions.create_session(&owner, NewSession::new(session.clone()).tags(tags)).await?;
        fill(&stores, &owner, session).await?;
    }
    cx.pass().await;
    sessions.delete_session(&owner, &deleted).await?;
    if let Some(store) = stores.find::<dyn CheckpointsAndHistory>() {
        store.delete_checkpoint(&owner, &id(idle.as_str())).await?;
    }
    sessions.clean_up_sessions(Cleanup::new(&owner, cx.short())?.tags(tags)).await?;
    for (session, is_removed) in [(&deleted, true), (&idle, true), (&kept, false)] {
        for (kind, count) in counts(&stores, &owner, session).await? {
            let goes = is_removed && matches!(kind, "checkpoints" | "crumbs");
            let claim = "a removed session's checkpoints and crumbs go, and nothing else";
            equal(claim, (kind, count), (kind, if goes { 0 } else { filled(kind) }))?;
        }
    }
    Ok(())
}

pub(super) async fn erasing_a_conversation_spares_its_namesakes(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let other = Some(cx.other_owner().await?)
        .filter(|_| !cx.profile.any(|it| it.global_keys || it.single_owner.is_some()));
    let [erased, kept] = ["s", "s1"].map(|name| session_id(cx, name));
    let places =
        other.iter().map(|other| (other, &erased)).chain([(&owner, &kept), (&owner, &erased)]);
    for (owner, session) in places.clone() {
        fill(&stores, owner, session).await?;
    }
    let erasure = Erasure::conversation(owner.clone(), erased.clone()).limit(limit(2));
    let runtime = stores.get::<dyn RuntimeStore>()?;
    while let removed @ 1.. = runtime.erase_batch(&erasure).await? {
        like!("a batch keeps to its limit", removed, 1..=2)?;
    }
    for place in places {
        for (kind, count) in counts(&stores, place.0, place.1).await? {
            equal(
                "only that owner's conversation goes",
                (place, kind, count),
                (place, kind, if place == (&owner, &erased) { 0 } else { filled(kind) }),
            )?;
        }
    }
    Ok(())
}

pub(super) async fn a_deleted_sessions_work_ends_with_it(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let (running, waiting) = (Chat::new(cx, &owner).await?, Chat::new(cx, &owner).await?);
    running.fill().await?;
    let (approval, runtime) = (waiting.wait().await?, &running.runtime);
    for chat in [&running, &waiting] {
        stores.get::<dyn SessionsAndRuntime>()?.delete_session(&owner, &chat.id).await?;
    }
    if runtime.supports(Extension::Timers).await? && runtime.supports(Extension::Joins).await? {
        nothing_falls_due_for_a_deleted_session(cx, Chat::new(cx, &owner).await?).await?;
    }
    equal("its records go with it", running.records().await?, [""; 0])?;
    let reply = NewMessage::new(id("reply"), Role::User, json("reply"));
    let late = runtime.commit_turn(&running.lease, Turn::new().append(reply)?).await;
    like!("its turn cannot write into it", late, Err(Error::LeaseLost))?;
    let decided = runtime.decide_approval(&owner, approval, Decision::approve(id("ada"))).await?;
    like!("its approval cannot be granted", decided, Decided::Lost(it) if it.state == ApprovalState::Cancelled)
}

async fn nothing_falls_due_for_a_deleted_session(cx: &Cx, chat: Chat) -> Outcome {
    let Chat { stores, runtime, owner, id: session, lease, .. } = chat;
    let child = NewChild::new(lease.queue.clone(), json("child"));
    let later = NewItem::new(lease.queue.clone(), session.clone(), id("later"), json("later"));
    let turn = Turn::new()
        .set_timer(NewTimer::new(id("t"), cx.short(), json("t")))?
        .fan_out(FanOut::new(id("j"), [child]).deadline(cx.short()))?
        .hand_off_later(later, cx.short())?;
    runtime.commit_turn(&lease, turn).await?;
    stores.get::<dyn SessionsAndRuntime>()?.delete_session(&owner, &session).await?;
    cx.pass().await;
    runtime.fire_timers(&Scope::from(&owner), Limit::MAX).await?;
    let claims =
        runtime.claim(Direction::Inbound, ClaimRequest::new(lease.queue, id("worker"))).await?;
    equal("its timers, children and scheduled items end", claims.claimed, [])
}

pub(super) async fn a_run_that_can_come_back_keeps_its_session(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let (dead, waiting) = (Chat::new(cx, &owner).await?, Chat::new(cx, &owner).await?);
    dead.runtime.settle(Settlement::give_up(dead.lease.clone(), "no use").into()).await?;
    waiting.wait().await?;
    let mut kept = vec![("a dead item", dead), ("a pending approval", waiting)];
    if let Some(checkpoints) = stores.find::<dyn CheckpointsAndHistory>() {
        let chat = Chat::new(cx, &owner).await?;
        chat.suspend(&*checkpoints).await?;
        chat.runtime.commit_turn(&chat.lease, Turn::new()).await?;
        kept.push(("a checkpoint", chat));
    }
    if stores.find::<dyn SchedulesAndQueues>().is_some() {
        let chat = Chat::new(cx, &owner).await?;
        chat.fill().await?;
        if let Some(checkpoints) = stores.find::<dyn CheckpointsAndHistory>() {
            checkpoints.delete_checkpoint(&owner, &chat.run).await?;
        }
        chat.runtime.commit_turn(&chat.lease, Turn::new()).await?;
        kept.push(("a schedule", chat));
    }
    if stores.get::<dyn RuntimeStore>()?.supports(Extension::Timers).await? {
        let chat = Chat::new(cx, &owner).await?;
        let timer = NewTimer::new(id("t"), Timestamp::MAX, json("t"));
        chat.runtime.commit_turn(&chat.lease, Turn::new().set_timer(timer)?).await?;
        kept.push(("a timer", chat));
    }
    let finished = Chat::new(cx, &owner).await?;
    if !cx.profile.any(|it| it.global_keys || it.single_owner.is_some() || it.parent_conversations)
    {
        // Another owner's work under the same names keeps nothing of this one's.
        Chat { owner: cx.other_owner().await?, ..finished.clone() }.fill().await?;
    }
    if let Some(schedules) = stores.find::<dyn SchedulesAndQueues>() {
        let (key, queue) = (id(finished.id.as_str()), finished.lease.queue.clone());
        let once = NewSchedule::new(
            key,
            Timing::once(Timestamp::UNIX_EPOCH),
            queue,
            finished.id.clone(),
            json("due"),
        );
        schedules.put_schedule(&owner, once, None).await?.into_result()?;
        schedules.fire_due(&Scope::from(&owner), Limit::ONE).await?;
        let behind = finished.runtime.waiting_behind(&finished.lease, Limit::ONE).await?;
        finished
            .runtime
            .cancel_item(Direction::Inbound, &owner, exactly_one("it fires", behind)?.id)
            .await?;
    }
    finished.runtime.commit_turn(&finished.lease, Turn::new()).await?;
    cx.pass().await;
    let sessions = stores.get::<dyn SessionsAndRuntime>()?;
    let removed = sessions.clean_up_sessions(Cleanup::new(&owner, cx.short())?).await?;
    for (reason, chat) in kept {
        like!(
            &format!("{reason} keeps its session"),
            sessions.session(&owner, &chat.id).await?,
            Some(_)
        )?;
    }
    equal("a finished run or schedule does not", removed, 1)
}
