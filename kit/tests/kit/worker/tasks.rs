use storewright::Result;
use storewright::memory::MemoryStore;
use storewright::operations::{NewTask, TaskId, TaskState, TaskStore};
use storewright::worker::TaskJob;

use super::*;

async fn submit(store: &MemoryStore, name: &str) -> Result<TaskId> {
    let task = NewTask::new("report".parse()?, name.parse()?, Json::new(name)?);
    Ok(store.submit_task(&owner(), task).await?.get().id)
}

async fn report(job: TaskJob<MemoryStore>) -> Result<Json, Failure> {
    job.report(Json::new(job.attempt())?).await?;
    match (job.payload().decode::<String>()?.as_str(), job.attempt()) {
        ("flaky", 1) => return Err(Failure::retry_after("busy", Duration::ZERO)),
        ("hopeless", _) => return Err(Failure::give_up("no such report")),
        ("cancelled", _) => {
            job.store().cancel_task(job.owner(), job.id()).await?;
            std::future::pending::<()>().await;
        }
        _ => {}
    }
    Ok(Json::new("done")?)
}

#[tokio::test(start_paused = true)]
async fn tasks_complete_retry_fail_and_are_dropped_once_cancelled() -> Result<()> {
    let (store, dead, mut tasks) =
        (MemoryStore::new(), Arc::new(Mutex::new(Vec::new())), Vec::new());
    for name in ["plain", "flaky", "hopeless", "cancelled"] {
        tasks.push(submit(&store, name).await?);
    }
    let log = dead.clone();
    let worker = Worker::tasks(store.clone(), "report".parse()?, report).on_dead(move |item| {
        log.lock().unwrap().push(item.id.to_string());
        async {}
    });
    let summary = drain(worker).await;
    assert_eq!((summary.completed, summary.retried, summary.dead, summary.lost), (2, 1, 1, 1));
    assert_eq!(*dead.lock().unwrap(), [tasks[2].to_string()]);
    let done = Some(Json::new("done")?);
    let ends = [
        (TaskState::Completed, 1, &done),
        (TaskState::Completed, 2, &done),
        (TaskState::Failed, 1, &None),
        (TaskState::Cancelled, 1, &None),
    ];
    for (id, (state, attempt, result)) in tasks.into_iter().zip(ends) {
        let task = store.task(&owner(), id).await?.unwrap();
        assert_eq!(
            (task.state, task.progress, &task.result),
            (state, Some(Json::new(attempt)?), result)
        );
    }
    Ok(())
}
