//! What each record counts towards a page or a claim, with every large field filled.

use storewright::ByteSize;
use storewright::limits::{BATCH_BYTES, VALUE_BYTES};
use storewright::operations::*;

use super::schedules::SchedulesAndQueues;
use crate::cases::common::prelude::*;

pub(super) async fn metadata_and_scopes_count(cx: &Context<dyn ConnectionStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let new = NewConnection::new(Account::new(id("mail"), id("a")), id("token"));
    let new = new.metadata(json_of_size(101)).scopes([id("read"), id("write")].into());
    store.connect_account(&owner, new).await?;
    has_size(&only(store.connections(&owner, None, first(9)).await?)?, 101 + 4 + 5)
}

pub(super) async fn a_comment_counts(cx: &Context<dyn QualityStore>) -> Outcome {
    let ((store, owner), target) = (scene(cx).await?, ScoreTarget::Run(id("r")));
    let new = NewScore::new(ScoreKey::new(target.clone(), id("tone"), id("ada")), 1.0);
    store.put_score(&owner, new.comment(text_of_size(101)), None).await?.into_result()?;
    has_size(&only(store.scores(&owner, &target, first(9)).await?)?, 101)
}

pub(super) async fn a_sandboxs_metadata_counts(cx: &Context<dyn SandboxStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let request = SandboxRequest::new(id("k"), id("docker")).metadata(json_of_size(101));
    like!("it is new", store.acquire_sandbox(&owner, request).await?, Acquired::Provision(_))?;
    has_size(&only(store.sandboxes(&owner, first(9)).await?)?, 101)
}

pub(super) async fn a_payload_counts(cx: &Context<dyn SchedulesAndQueues>) -> Outcome {
    let ((store, owner), timing) = (scene(cx).await?, Timing::every(Duration::from_hours(99))?);
    let new = NewSchedule::new(id("k"), timing, id("q"), id("c"), json_of_size(101));
    store.put_schedule(&owner, new, None).await?.into_result()?;
    has_size(&only(store.schedules(&owner, first(9)).await?)?, 101)
}

pub(super) async fn only_a_ciphertext_counts(cx: &Context<dyn SecretStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    store.put_secret(&owner, SealedSecret::new(id("k"), 1, id("ring"), text_of_size(101))).await?;
    has_size(&only(store.secrets(&owner, first(9)).await?)?, 0)?;
    has_size(&only(store.secrets_under(&Scope::from(&owner), &id("ring"), first(9)).await?)?, 101)
}

pub(super) async fn a_state_counts(cx: &Context<dyn SnapshotStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let saved =
        store.save_snapshot(&owner, NewSnapshot::new(id("s"), 0, json_of_size(101))).await?;
    like!("the first is saved", saved, SnapshotSaved::Saved(_))?;
    has_size(&only(store.snapshots(&owner, &id("s"), first(9)).await?)?, 101)
}

pub(super) async fn only_attributes_count(cx: &Context<dyn TraceStore>) -> Outcome {
    let ((store, owner), trace) = (scene(cx).await?, id("a".repeat(32)));
    let span = Span::new(trace, id("b".repeat(16)), id("call"), long_ago(), json_of_size(101));
    store.record_spans(&owner, span.into()).await?;
    has_size(&only(store.traces(&owner, TraceQuery::new(), first(9)).await?)?, 0)?;
    has_size(&only(store.spans(&owner, trace, first(9)).await?)?, 101)
}

pub(super) async fn a_usages_metadata_counts(cx: &Context<dyn UsageStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let new = NewUsage::new(id("tokens"), id("k"), 7.into()).metadata(json_of_size(101));
    store.record_usage(&owner, new).await?;
    has_size(&only(store.usage(&owner, UsageQuery::new(id("tokens")), first(9)).await?)?, 101)
}

pub(super) async fn payload_progress_and_result_count(cx: &Context<dyn TaskStore>) -> Outcome {
    let ((store, owner), kind) = (scene(cx).await?, id::<TaskKind>(cx.unique_name()));
    store.submit_task(&owner, NewTask::new(kind.clone(), id("k"), json_of_size(101))).await?;
    let claims = store.claim_tasks(TaskRequest::new(kind, id("worker"))).await?;
    let lease = exactly_one("the task is claimed", claims.claimed)?.lease;
    store.update_task(&lease, TaskUpdate::Progress(json_of_size(13))).await?;
    store.update_task(&lease, TaskUpdate::Complete(json_of_size(29))).await?;
    has_size(&only(store.tasks(&owner, None, first(9)).await?)?, 101 + 13 + 29)
}

pub(super) async fn claims_keep_their_order_and_stop_at_64_mib(
    cx: &Context<dyn TaskStore>,
) -> Outcome {
    if cx.profile.own_limits().value_bytes < VALUE_BYTES {
        return Err(Stop::Inapplicable("the store declares smaller values"));
    }
    let ((store, owner), kind) = (scene(cx).await?, id::<TaskKind>(cx.unique_name()));
    // Nine large ones fit. The first claim ends within a priority, and the second between two.
    let (large, small, mut expected) = (json_of_size(7 << 20), json(1), Vec::new());
    for (priority, count, payload) in
        [(4, 10, &large), (3, 1, &small), (2, 8, &large), (1, 1, &large)]
    {
        for number in 0..count {
            let new =
                NewTask::new(kind.clone(), id(format!("{priority}/{number}")), payload.clone());
            store.submit_task(&owner, new.priority(priority)).await?;
            expected.push(priority);
        }
    }
    let request = TaskRequest::new(kind, id("worker")).limit(limit(100));
    let (request, mut priorities) = (request.lease(Duration::from_hours(1)), Vec::new());
    while priorities.len() < expected.len() {
        let claimed = store.claim_tasks(request.clone()).await?.claimed;
        let bytes: usize = claimed.iter().map(|claim| claim.task.byte_size()).sum();
        like!("a claim takes some tasks, and at most 64 MiB", bytes, 1..=BATCH_BYTES)?;
        priorities.extend(claimed.iter().map(|claim| claim.task.priority));
    }
    equal("a small task overtakes no large one that is more urgent", priorities, expected)?;
    store.erase_tasks(&owner, Limit::MAX).await.map(drop).map_err(Stop::from)
}
