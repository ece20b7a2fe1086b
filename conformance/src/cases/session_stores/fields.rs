//! Optional fields, and fields that a store keeps together.

use serde_json::json as value;

use super::checkpoints::CheckpointsAndHistory;
use super::prelude::*;
use super::{checkpoints, task_runs};

pub(super) async fn delegations_and_data_never_mix(
    cx: &Context<dyn CheckpointsAndHistory>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let session = cx.conversation(&owner).await?;
    // The last looks like the form in which the two are stored together.
    let each = [None, Some(json(value!(["a"]))), Some(json(value!({ "storewright:data": [1] })))];
    for (number, (delegations, data)) in
        each.iter().flat_map(|one| each.iter().map(move |other| (one, other))).enumerate()
    {
        let mut new = checkpoints::new(&session, &format!("r{number}"), json(1));
        (new.delegations, new.data) = (delegations.clone(), data.clone());
        store.save_checkpoint(&owner, new.clone(), None).await?.into_result()?;
        let stored = store.checkpoint(&owner, &new.run).await?;
        equal("both return as they were given", stored.map(|it| it.request), Some(new))?;
    }
    Ok(())
}

pub(super) async fn an_end_is_stored_whole(cx: &Context<dyn TaskRunStore>) -> Outcome {
    let ((store, owner), usage) = (scene(cx).await?, TokenUsage::new(7, 9));
    for (end, expected) in [
        (TaskRunEnd::completed(json("done")).usage(usage), (Some(json("done")), None, Some(usage))),
        (TaskRunEnd::failed("no use"), (None, Some(FailureText::new("no use")), None)),
    ] {
        let run = store.start_task_run(&owner, task_runs::new("t", json(1))).await?.id;
        store.finish_task_run(&owner, run, end).await?;
        let stored = store.task_run(&owner, run).await?.map(|it| (it.output, it.error, it.usage));
        equal("its output, error and usage are kept", stored, Some(expected))?;
    }
    Ok(())
}

pub(super) async fn only_deltas_that_follow_on_are_joined(cx: &Context<dyn CrumbStore>) -> Outcome {
    let ((store, owner), piece) = (scene(cx).await?, "x".repeat(300));
    let each = [(1, "text"), (2, "text"), (3, "thought"), (5, "thought"), (6, "thought")];
    let deltas = each.map(|(sequence, kind)| NewCrumb::delta(sequence, id(kind), &piece));
    let deltas = deltas.into_iter().collect::<Result<Vec<_>>>()?;
    store.append_crumbs(&owner, &id("run"), CrumbBatch::new(deltas)?).await?;
    let stored = store.crumbs(&owner, &id("run"), 0, first(9)).await?.records;
    let sequences = Vec::from_iter(stored.iter().map(Crumb::sequences));
    equal("another type or a gap starts a new entry", sequences, [1..=2, 3..=3, 5..=6])
}
