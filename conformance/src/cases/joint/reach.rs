//! How far a retry, a deletion or the upkeep reaches into the other stores.

use storewright::knowledge::{BlackboardStore, NewEntry};
use storewright::operations::{Missed, NewSchedule, Timing};
use storewright::sessions::*;

use super::Cx;
use super::chat::{Chat, claim};
use crate::cases::checkpoints::{self, CheckpointsAndHistory};
use crate::cases::common::prelude::*;
use crate::cases::schedules::SchedulesAndQueues;
use crate::cases::sessions::SessionsAndRuntime;

/// One more than a batch removes.
const BULK: usize = 1_001;

pub(super) async fn a_retry_withdraws_only_its_own_items_crumbs(cx: &Cx) -> Outcome {
    let mut chat = Chat::new(cx, &cx.owner().await?).await?;
    let (owner, queue) = (chat.owner.clone(), chat.lease.queue.clone());
    chat.stream(1, "Hm. ").await?;
    chat.retry().await?;
    chat.stream(2, "Asking. ").await?;
    let approval = chat.wait().await?;
    chat.runtime.decide_approval(&owner, approval, Decision::approve(id("ada"))).await?;
    chat.lease = claim(&*chat.runtime, &queue).await?;
    chat.stream(3, "Er. ").await?;
    chat.retry().await?;
    chat.stream(4, "Done. ").await?;
    equal("what came before the pause stays", chat.read(0).await?, "Asking. Done. ")?;
    for seen in [1, 3] {
        like!("each withdrawal is remembered", chat.read(seen).await, Err(Error::Gone(_)))?;
    }
    chat.runtime.commit_turn(&chat.lease, Turn::new()).await?;
    let next = NewItem::new(queue.clone(), chat.id.clone(), id("next"), json("hi"));
    chat.runtime.enqueue_inbound(&owner, next).await?;
    chat.lease = claim(&*chat.runtime, &queue).await?;
    chat.stream(5, "Also ").await?;
    chat.retry().await?;
    chat.stream(6, "this.").await?;
    equal("another run's retry withdraws nothing", chat.read(4).await?, "Also this.")
}

pub(super) async fn a_conversation_takes_the_blackboard_of_each_of_its_runs(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let (erased, kept) = (Chat::new(cx, &owner).await?, Chat::new(cx, &owner).await?);
    let (store, runtime) = (stores.get::<dyn BlackboardStore>()?, &erased.runtime);
    let call =
        ToolCall::new(erased.id.clone(), id("stepped"), id("s"), id("tool"), json(1).digest());
    like!(
        "a first save wins",
        runtime.save_tool_step(&owner, &call, json(1)).await?,
        Saved::Won(_)
    )?;
    let request = NewApproval::new(id("k"), erased.id.clone(), json(1)).run(id("asked"));
    runtime.request_approval(&owner, request.resume_on(ResumeOn::Nothing)).await?;
    let runs = [erased.run.as_str(), "stepped", "asked", kept.run.as_str()];
    for run in runs {
        store.put_entry(&owner, &id(run), NewEntry::new(id("plan"), json(1))).await?;
    }
    runtime.erase(&Erasure::conversation(owner.clone(), erased.id.clone())).await?;
    let mut left = Vec::new();
    for run in runs {
        left.extend(store.entry(&owner, &id(run), &id("plan")).await?.map(|_| run));
    }
    equal("an item, a step or an approval ties a run to it", left, [kept.run.as_str()])
}

/// A new session that has no work.
async fn session(cx: &Cx) -> Outcome<(Arc<dyn SessionsAndRuntime>, Owner, ConversationId)> {
    let (stores, owner) = scene(cx).await?;
    let (sessions, id) = (stores.get::<dyn SessionsAndRuntime>()?, cx.conversation(&owner).await?);
    sessions.create_session(&owner, NewSession::new(id.clone())).await?;
    Ok((sessions, owner, id))
}

pub(super) async fn checkpoints_go_with_their_session_in_bulk(cx: &Cx) -> Outcome {
    let (sessions, owner, session) = session(cx).await?;
    let store = cx.handle(0).await?.get::<dyn CheckpointsAndHistory>()?;
    for number in 0..BULK {
        let new = checkpoints::new(&session, &format!("r{number}"), json(1));
        store.save_checkpoint(&owner, new, None).await?.into_result()?;
    }
    sessions.delete_session(&owner, &session).await?;
    equal("none is left", store.checkpoints(&owner, None, first(9)).await?.records, [])
}

pub(super) async fn schedules_go_with_their_session_in_bulk(cx: &Cx) -> Outcome {
    let (sessions, owner, session) = session(cx).await?;
    let store = cx.handle(0).await?.get::<dyn SchedulesAndQueues>()?;
    for key in (0..BULK).map(|number| id(format!("k{number}"))) {
        // It is too late to fire, so it finishes and leaves no work.
        let new =
            NewSchedule::new(key, Timing::once(long_ago()), id("q"), session.clone(), json(1));
        store.put_schedule(&owner, new.missed(Missed::Skip), None).await?.into_result()?;
    }
    while store.fire_due(&Scope::from(&owner), Limit::MAX).await? > 0 {}
    cx.pass().await;
    equal("it is idle", sessions.clean_up_sessions(Cleanup::new(&owner, cx.short())?).await?, 1)?;
    equal("none is left", store.schedules(&owner, first(9)).await?.records, [])
}

pub(super) async fn upkeep_fires_what_is_due(cx: &Cx) -> Outcome {
    cx.require_exclusive()?;
    let (stores, owner) = scene(cx).await?;
    let (runtime, queue) = (stores.get::<dyn RuntimeStore>()?, id::<QueueName>(cx.unique_name()));
    let conversation = cx.conversation(&owner).await?;
    let due =
        NewSchedule::new(id("k"), Timing::once(long_ago()), queue.clone(), conversation, json(1));
    stores.get::<dyn SchedulesAndQueues>()?.put_schedule(&owner, due, None).await?.into_result()?;
    equal("upkeep counts the schedule", runtime.run_upkeep().await?, 1)?;
    claim(&*runtime, &queue).await?;
    equal("and then has nothing to do", runtime.run_upkeep().await?, 0)
}
