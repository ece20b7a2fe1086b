//! Task runs.

use std::time::Duration;

use async_trait::async_trait;
use storewright_roles::TASK_RUNS;

use crate::Feature::TaskRuns;
use crate::runtime::Order;
use crate::sessions::{
    NewTaskRun, TaskRun, TaskRunEnd, TaskRunId, TaskRunQuery, TaskRunStore, TokenUsage,
};
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, Select};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::{Error, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

#[async_trait]
impl TaskRunStore for Optional<'_> {
    async fn start_task_run(&self, owner: &Owner, new: NewTaskRun) -> Result<TaskRun> {
        writing!(self.with(TaskRuns)?, "start_task_run", |cx, owner, new| start(cx, owner, new))
    }

    async fn finish_task_run(
        &self,
        owner: &Owner,
        id: TaskRunId,
        end: TaskRunEnd,
    ) -> Result<Written<TaskRun>> {
        let store = self.with(TaskRuns)?;
        writing!(store, "finish_task_run", |cx, owner, id, end| finish(cx, owner, id, end))
    }

    async fn task_run(&self, owner: &Owner, id: TaskRunId) -> Result<Option<TaskRun>> {
        reading!(self.with(TaskRuns)?, "task_run", |cx, owner, id| async {
            let row = cx.layout.table(&TASK_RUNS).one(owner, id).first(cx).await?;
            Ok(row.as_ref().map(read).transpose()?)
        })
    }

    async fn task_runs(
        &self,
        owner: &Owner,
        query: TaskRunQuery,
        page: PageRequest,
    ) -> Result<Page<TaskRun>> {
        reading!(self.with(TaskRuns)?, "task_runs", |cx, owner, query, page| async {
            let table = cx.layout.table(&TASK_RUNS);
            let filter = table.owned_by(owner);
            let filter = table.narrow(filter, "task", &query.task);
            let filter = table.narrow(filter, "agent", &query.agent);
            let filter = table.narrow(filter, "session", &query.session);
            let filter = table.narrow(filter, "status", &query.status);
            let (query, order) = (("task_runs", owner, query), (&["id"][..], Order::NewestFirst));
            Select::new(table, filter, 1).page(cx, &query, order, page, read).await
        })
    }

    async fn purge_task_runs(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(TaskRuns)?, "purge_task_runs", |cx, purge| {
            cx.purge_old(&TASK_RUNS, "finished_at", purge)
        })
    }

    async fn erase_task_runs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(TaskRuns)?, "erase_task_runs", |cx, owner, limit| {
            cx.erase_owner(&[&TASK_RUNS], owner, *limit)
        })
    }
}

async fn start(cx: &mut Cx<'_>, owner: &Owner, new: &NewTaskRun) -> Result<TaskRun> {
    let table = cx.layout.table(&TASK_RUNS);
    let started = new.to_task_run(table.col("created_at").truncate(cx.now().await?));
    let cells = end_cells(&started)
        .set("id", &started.id)
        .set("task", &new.task)
        .set("provider", &new.provider)
        .set("model", &new.model)
        .set("input", &new.input)
        .set("agent", &new.agent)
        .set("session", &new.session)
        .set("run", &new.run)
        .set("created_at", &started.created_at);
    cx.insert(table, &[table.row(owner, &cells)?], OnConflict::Fail).await?;
    Ok(started)
}

async fn finish(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: &TaskRunId,
    end: &TaskRunEnd,
) -> Result<Written<TaskRun>> {
    let table = cx.layout.table(&TASK_RUNS);
    let this = table.one(owner, id).lock(Lock::Wait);
    let missing = || Error::not_found("task run");
    let stored = read(&this.clone().first(cx).await?.ok_or_else(missing)?)?;
    let finished = stored.finish(end, cx.now().await?);
    if !finished.is_new() {
        return Ok(finished);
    }
    cx.update(table, &end_cells(finished.get()), table.is("id", id)).await?;
    // An app's columns may keep less of the error and the time.
    let kept = this.only(&["id", "error", "finished_at"]).first(cx).await?.ok_or_else(missing)?;
    let (error, finished_at) = (kept.get("error")?, kept.get("finished_at")?);
    Ok(Written::New(TaskRun { error, finished_at, ..finished.into_inner() }))
}

fn end_cells(run: &TaskRun) -> Cells {
    Cells::new()
        .set("status", &run.status)
        .set("output", &run.output)
        .set("error", &run.error)
        .set("input_tokens", &run.usage.map(|usage| usage.input))
        .set("output_tokens", &run.usage.map(|usage| usage.output))
        .set("duration_micros", &run.duration.map(|duration| duration.as_micros() as u64))
        .set("finished_at", &run.finished_at)
}

fn read(row: &Record<'_>) -> Result<TaskRun, Unreadable> {
    let tokens = row.get::<Option<u32>>("input_tokens")?.zip(row.get("output_tokens")?);
    Ok(TaskRun {
        id: row.get("id")?,
        request: NewTaskRun {
            task: row.get("task")?,
            provider: row.get("provider")?,
            model: row.get("model")?,
            input: row.get("input")?,
            agent: row.get("agent")?,
            session: row.get("session")?,
            run: row.get("run")?,
        },
        status: row.get("status")?,
        output: row.get("output")?,
        error: row.get("error")?,
        usage: tokens.map(|(input, output)| TokenUsage::new(input, output)),
        duration: row.get::<Option<u64>>("duration_micros")?.map(Duration::from_micros),
        created_at: row.get("created_at")?,
        finished_at: row.get("finished_at")?,
    })
}
