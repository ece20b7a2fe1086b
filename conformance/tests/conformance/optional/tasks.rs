use std::time::Duration;

use storewright::operations::*;

use super::prelude::*;

storewright::__task_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::TaskAttempts, "requeues nothing").requeue_task(async |s, owner, id| {
            s.task(owner, id).await?.map(Written::Existing).ok_or(Error::not_found("task"))
        }),
        Flaw::new(Law::LeaseEffects, "a failure clears unknown effects").update_task(
            async |s, lease, update| {
                if matches!(update, TaskUpdate::Retry(..)) {
                    s.update_task(lease, TaskUpdate::Effects(Effects::None)).await?;
                }
                s.update_task(lease, update).await
            },
        ),
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewTask| new.payload = without_nul(&new.payload)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .submit_task(async |s, owner, mut new| {
                new.payload = blank();
                s.submit_task(owner, new).await
            })
            .submit_task(async |s, owner, new| s.submit_task(owner, new).await),
        Flaw::new(Law::TaskIdempotent, "tells every submission that it is new").submit_task(
            async |s, owner, new| Ok(Written::New(s.submit_task(owner, new).await?.into_inner())),
        ),
        Flaw::new(Law::TaskExclusive, "takes the lease only after the look, so it races")
            .claim_tasks(async |s, request| {
                let seen = s.claim_tasks(request.clone().lease(Duration::ZERO)).await?;
                gap();
                s.claim_tasks(request).await.map(|_| seen)
            }),
        Flaw::new(Law::TaskOrder, "ignores the priority")
            .also(Law::ModelAgrees)
            .change_argument(|new: &mut NewTask| new.priority = 0),
        Flaw::new(Law::TaskOrder, "ignores the start")
            .change_argument(|new: &mut NewTask| new.start_at = None),
        Flaw::new(Law::TaskAttempts, "a release spends an attempt").change_argument(
            |update: &mut TaskUpdate| {
                if let TaskUpdate::Release(delay) = *update {
                    *update = TaskUpdate::Retry("released".into(), delay);
                }
            },
        ),
        Flaw::new(Law::TaskFenced, "answers a lost lease as if it held").update_task(
            async |s, lease, update| match s.update_task(lease, update).await {
                Err(Error::LeaseLost) => {
                    s.task(&lease.owner, lease.task).await?.ok_or(Error::LeaseLost)
                }
                other => other,
            },
        ),
        Flaw::new(Law::TaskCancel, "lets a running task go on").cancel_task(
            async |s, owner, id| match s.task(owner, id).await? {
                Some(task) if task.state == TaskState::Running => {
                    Task::cancel(Some(&task), task.created_at)
                }
                _ => s.cancel_task(owner, id).await,
            },
        ),
    ]
}
