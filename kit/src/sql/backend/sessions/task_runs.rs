//! Task runs.

use std::time::Duration;

use async_trait::async_trait;

use crate::Feature::TaskRuns;
use crate::runtime::Order;
use crate::sessions::{
    NewTaskRun, TaskRun, TaskRunEnd, TaskRunId, TaskRunQuery, TaskRunStore, TokenUsage,
};
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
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
            let row = cx.layout.table(tables::TaskRuns).one(owner, id).first(cx).await?;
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
            let table = cx.layout.table(tables::TaskRuns);
            let filter = table.owned_by(owner);
            let filter = table.narrow(filter, Col::TASK, &query.task);
            let filter = table.narrow(filter, Col::AGENT, &query.agent);
            let filter = table.narrow(filter, Col::SESSION, &query.session);
            let filter = table.narrow(filter, Col::STATUS, &query.status);
            let (query, order) =
                (("task_runs", owner, query), (&[Col::ID][..], Order::NewestFirst));
            Select::new(table, filter, 1).page(cx, &query, order, page, read).await
        })
    }

    async fn purge_task_runs(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(TaskRuns)?, "purge_task_runs", |cx, purge| {
            cx.purge_old(tables::TaskRuns, Col::FINISHED_AT, purge)
        })
    }

    async fn erase_task_runs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(TaskRuns)?, "erase_task_runs", |cx, owner, limit| {
            cx.erase_owner(&[tables::TaskRuns::ROLE], owner, *limit)
        })
    }
}

async fn start(cx: &mut Cx<'_>, owner: &Owner, new: &NewTaskRun) -> Result<TaskRun> {
    let table = cx.layout.table(tables::TaskRuns);
    let started = new.to_task_run(table.col(Col::CREATED_AT).truncate(cx.now().await?));
    let cells = end_cells(&started)
        .set(Col::TASK, &new.task)
        .set(Col::PROVIDER, &new.provider)
        .set(Col::MODEL, &new.model)
        .set(Col::INPUT, &new.input)
        .set(Col::AGENT, &new.agent)
        .set(Col::SESSION, &new.session)
        .set(Col::RUN, &new.run)
        .set(Col::CREATED_AT, &started.created_at);
    Ok(read(&cx.insert_by_id(table, (owner, started.id.into()), cells).await?)?)
}

async fn finish(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: &TaskRunId,
    end: &TaskRunEnd,
) -> Result<Written<TaskRun>> {
    let table = cx.layout.table(tables::TaskRuns);
    let this = table.one(owner, id).lock(Lock::Wait);
    let missing = || Error::not_found("task run");
    let stored = read(&this.clone().first(cx).await?.ok_or_else(missing)?)?;
    let finished = stored.finish(end, cx.now().await?);
    if !finished.is_new() {
        return Ok(finished);
    }
    cx.update(table, &end_cells(finished.get()), table.is(Col::ID, id)).await?;
    // An app's columns may keep less of the error and the time.
    let kept =
        this.only(&[Col::ID, Col::ERROR, Col::FINISHED_AT]).first(cx).await?.ok_or_else(missing)?;
    let (error, finished_at) = (kept.get(Col::ERROR)?, kept.get(Col::FINISHED_AT)?);
    Ok(Written::New(TaskRun { error, finished_at, ..finished.into_inner() }))
}

fn end_cells(run: &TaskRun) -> Cells<tables::TaskRuns> {
    Cells::new()
        .set(Col::STATUS, &run.status)
        .set(Col::OUTPUT, &run.output)
        .set(Col::ERROR, &run.error)
        .set(Col::INPUT_TOKENS, &run.usage.map(|usage| usage.input))
        .set(Col::OUTPUT_TOKENS, &run.usage.map(|usage| usage.output))
        .set(Col::DURATION_MICROS, &run.duration.map(|duration| duration.as_micros() as u64))
        .set(Col::FINISHED_AT, &run.finished_at)
}

fn read(row: &Record<'_, tables::TaskRuns>) -> Result<TaskRun, Unreadable> {
    let tokens = row.get::<Option<u32>>(Col::INPUT_TOKENS)?.zip(row.get(Col::OUTPUT_TOKENS)?);
    Ok(TaskRun {
        id: row.get(Col::ID)?,
        request: NewTaskRun {
            task: row.get(Col::TASK)?,
            provider: row.get(Col::PROVIDER)?,
            model: row.get(Col::MODEL)?,
            input: row.get(Col::INPUT)?,
            agent: row.get(Col::AGENT)?,
            session: row.get(Col::SESSION)?,
            run: row.get(Col::RUN)?,
            nonce: Default::default(),
        },
        status: row.get(Col::STATUS)?,
        output: row.get(Col::OUTPUT)?,
        error: row.get(Col::ERROR)?,
        usage: tokens.map(|(input, output)| TokenUsage::new(input, output)),
        duration: row.get::<Option<u64>>(Col::DURATION_MICROS)?.map(Duration::from_micros),
        created_at: row.get(Col::CREATED_AT)?,
        finished_at: row.get(Col::FINISHED_AT)?,
    })
}
