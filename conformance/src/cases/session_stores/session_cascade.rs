//! What deleting a session does to the other stores of its family.

use super::prelude::*;

/// Every store that knows of sessions.
pub(crate) trait SessionStores:
    SessionStore + CheckpointStore + CrumbStore + LoopStore + TaskRunStore + GraphStore
{
}

impl<S> SessionStores for S where
    S: SessionStore + CheckpointStore + CrumbStore + LoopStore + TaskRunStore + GraphStore + ?Sized
{
}

register_alone! {
    /// Checks what deleting a session does to checkpoints, crumbs, loops, task runs and nodes.
    session_cascade: SessionStores where
        SessionStore + CheckpointStore + CrumbStore + LoopStore + TaskRunStore + GraphStore,
    __session_cascade_cases, alone
    session_cascade: SessionCascade in self {
        checkpoints_and_crumbs_go_and_the_rest_stays
    }
}

async fn checkpoints_and_crumbs_go_and_the_rest_stays(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let idle = Tags::new().with("is", "idle")?;
    let counts = async |name| {
        let (session, run): (ConversationId, RunId) = (id(name), id(name));
        let of_loops = LoopQuery::new().session(session.clone());
        let of_tasks = TaskRunQuery::new().session(session.clone());
        Outcome::Ok([
            usize::from(store.checkpoint(&owner, &run).await?.is_some()),
            store.crumbs(&owner, &run, 0, first(9)).await?.records.len(),
            store.loops(&owner, of_loops, first(9)).await?.records.len(),
            store.task_runs(&owner, of_tasks, first(9)).await?.records.len(),
            store.nodes(&owner, Some(session), first(9)).await?.records.len(),
        ])
    };
    for (name, tags) in [("deleted", Tags::new()), ("idle", idle.clone()), ("kept", Tags::new())] {
        let session: ConversationId = id(name);
        store.create_session(&owner, NewSession::new(session.clone()).tags(tags)).await?;
        let waits = super::checkpoints::new(&session, name, json(1));
        store.save_checkpoint(&owner, waits, None).await?.into_result()?;
        let crumb = NewCrumb::new(1, id("start"), json(1)).session(session.clone());
        store.append_crumbs(&owner, &id(name), CrumbBatch::new([crumb])?).await?;
        store.start_loop(&owner, super::loops::new(name, "a", json(1))).await?;
        store.start_task_run(&owner, super::task_runs::new("t", json(1)).session(id(name))).await?;
        store.add_node(&owner, NewNode::new(text("n"), json(1)).session(session)).await?;
    }
    cx.pass().await;
    store.delete_session(&owner, &id("deleted")).await?;
    store.delete_checkpoint(&owner, &id("idle")).await?;
    store.clean_up_sessions(Cleanup::new(&owner, cx.short())?.tags(idle)).await?;
    for name in ["deleted", "idle"] {
        equal("its checkpoints and crumbs go, and no more", counts(name).await?, [0, 0, 1, 1, 1])?;
    }
    equal("another session keeps all", counts("kept").await?, [1; 5])
}
