//! Tool steps. The unique index on owner, run and step picks who is first.

use std::collections::HashSet;

use async_trait::async_trait;
use storewright_roles::Shape;

use super::Liveness;
use crate::limits::BATCH_ITEMS;
use crate::runtime::{Begun, Order, Saved, StepName, ToolCall, ToolStep, ToolStepStore};
use crate::sql::conn::scalars;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Position, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{SqlStore, reading, writing};
use crate::sql::table::{Cells, Col, Record, Typed, tables};
use crate::{Error, Json, Owner, Page, PageRequest, Purge, Result, RunId, Unreadable, Written};

#[async_trait]
impl ToolStepStore for SqlStore<'_> {
    async fn begin_tool_step(&self, owner: &Owner, call: &ToolCall) -> Result<Begun> {
        writing!(self, "begin_tool_step", |cx, owner, call| begin(cx, owner, call))
    }

    async fn save_tool_step(&self, owner: &Owner, call: &ToolCall, result: Json) -> Result<Saved> {
        writing!(self, "save_tool_step", |cx, owner, call, result| save(cx, owner, call, result))
    }

    async fn abandon_tool_step(&self, owner: &Owner, run: &RunId, name: &StepName) -> Result<bool> {
        writing!(self, "abandon_tool_step", |cx, owner, run, name| abandon(cx, owner, run, name))
    }

    async fn tool_step(
        &self,
        owner: &Owner,
        run: &RunId,
        name: &StepName,
    ) -> Result<Option<ToolStep>> {
        reading!(self, "tool_step", |cx, owner, run, name| get(cx, owner, run, name))
    }

    async fn tool_steps(
        &self,
        owner: &Owner,
        run: &RunId,
        page: PageRequest,
    ) -> Result<Page<ToolStep>> {
        reading!(self, "tool_steps", |cx, owner, run, page| list(cx, owner, run, page))
    }

    async fn purge_tool_steps(&self, purge: Purge) -> Result<u64> {
        writing!(self, "purge_tool_steps", |cx, purge| purge_runs(cx, purge))
    }
}

async fn begin(cx: &mut Cx<'_>, owner: &Owner, call: &ToolCall) -> Result<Begun> {
    Ok(match record(cx, owner, call, None).await? {
        Written::New(step) => Begun::Fresh(step),
        Written::Existing(step) => Begun::existing(step, call),
    })
}

async fn save(cx: &mut Cx<'_>, owner: &Owner, call: &ToolCall, result: &Json) -> Result<Saved> {
    let table = cx.layout.table(tables::ToolSteps);
    Ok(match record(cx, owner, call, Some(result)).await? {
        Written::New(step) => Saved::Won(step),
        Written::Existing(step) if !step.call.matches(call) => Saved::Mismatch(step),
        Written::Existing(step) if step.result.is_some() => Saved::Lost(step),
        Written::Existing(step) => {
            let updated_at = table.col(Col::UPDATED_AT).truncate(cx.now().await?);
            let changes = Cells::new().set(Col::RESULT, result).set(Col::UPDATED_AT, &updated_at);
            cx.update(table, &changes, table.is(Col::ID, &step.id)).await?;
            Saved::Won(ToolStep { result: Some(result.clone()), updated_at, ..step })
        }
    })
}

/// Inserts the step unless it exists, and returns it locked.
async fn record(
    cx: &mut Cx<'_>,
    owner: &Owner,
    call: &ToolCall,
    result: Option<&Json>,
) -> Result<Written<ToolStep>> {
    let table = cx.layout.table(tables::ToolSteps);
    let new = ToolStep::new(owner.clone(), call.clone(), cx.now().await?);
    let cells = Cells::new()
        .set(Col::ID, &new.id)
        .set(Col::CONVERSATION, &call.conversation)
        .set(Col::RUN, &call.run)
        .set(Col::STEP, &call.name)
        .set(Col::TOOL, &call.tool)
        .set(Col::INPUT_DIGEST, &call.input)
        .set(Col::RESULT, &result.cloned())
        .set(Col::CREATED_AT, &new.created_at)
        .set(Col::UPDATED_AT, &new.updated_at);
    let stored =
        Select::new(table, one_step(table, owner, &call.run, &call.name), 1).lock(Lock::Wait);
    let stored = cx.insert_once(&[table.row(owner, &cells)?], &[()], &[stored], |_| Ok(())).await?;
    let step = read_step(stored.get(&()).ok_or_else(|| Error::not_found("tool step"))?)?;
    Ok(Written::new(step.id == new.id, step))
}

async fn abandon(cx: &mut Cx<'_>, owner: &Owner, run: &RunId, name: &StepName) -> Result<bool> {
    let table = cx.layout.table(tables::ToolSteps);
    let unfinished = one_step(table, owner, run, name).and(sql!("{table.result} IS NULL", table));
    Ok(cx.delete(table, unfinished).await? > 0)
}

async fn get(
    cx: &mut Cx<'_>,
    owner: &Owner,
    run: &RunId,
    name: &StepName,
) -> Result<Option<ToolStep>> {
    let table = cx.layout.table(tables::ToolSteps);
    let row = Select::new(table, one_step(table, owner, run, name), 1).first(cx).await?;
    Ok(row.as_ref().map(read_step).transpose()?)
}

async fn list(
    cx: &mut Cx<'_>,
    owner: &Owner,
    run: &RunId,
    page: &PageRequest,
) -> Result<Page<ToolStep>> {
    let table = cx.layout.table(tables::ToolSteps);
    let select = Select::new(table, one_run(table, owner, run), 1);
    select
        .page(cx, &("tool_steps", owner, run), (&[Col::ID], Order::OldestFirst), page, read_step)
        .await
}

/// Walks the old steps from the oldest, and removes each run that nothing needs.
async fn purge_runs(cx: &mut Cx<'_>, purge: &Purge) -> Result<u64> {
    const BY_AGE: &[Col<tables::ToolSteps>] = &[Col::UPDATED_AT, Col::ID];
    let table = cx.layout.table(tables::ToolSteps);
    let old = table.col(Col::UPDATED_AT).is_before("<", purge.before);
    let candidates = Select::new(table, table.in_scope(&purge.scope).and(&old), BATCH_ITEMS)
        .only(&[Col::ID, Col::OWNER, Col::RUN, Col::UPDATED_AT]);
    let (live, mut position, mut purged) = (Liveness::read(cx).await?, None, 0);
    loop {
        let next =
            candidates.clone().past(cx.dialect, BY_AGE, Order::OldestFirst, position.as_ref())?;
        let rows = next.all(cx).await?;
        let mut seen = HashSet::new();
        for row in &rows {
            let (Ok(owner), Ok(run)) = (row.owner(), row.get::<RunId>(Col::RUN)) else { continue };
            let steps = one_run(table, &owner, &run);
            if seen.insert((owner.clone(), run))
                && !is_needed(cx, live, &owner, &steps, &old).await?
            {
                // A step saved since the check is newer than the cut-off, and stays.
                purged += u64::from(cx.delete(table, steps.and(&old)).await? > 0);
            }
            if purged == purge.limit.get() as u64 {
                return Ok(purged);
            }
        }
        match rows.last() {
            Some(last) => position = Some(Position::of(last, BY_AGE)?),
            None => return Ok(purged),
        }
    }
}

/// Whether a run has a recent step, or a conversation that still has work to do.
async fn is_needed(
    cx: &mut Cx<'_>,
    live: Liveness<'_>,
    owner: &Owner,
    steps: &Sql,
    old: &Sql,
) -> Result<bool> {
    let table = cx.layout.table(tables::ToolSteps);
    if cx.exists(&table, sql!("{steps} AND NOT ({old})", steps, old)).await? {
        return Ok(true);
    }
    let column = table.col(Col::CONVERSATION);
    let (selected, reader) = column.select(column.sql());
    // Under a collation that merges conversations, the exact form keeps them apart.
    let exact = cx.dialect.exactly(cx.dialect.to_text(column.sql()));
    let exact = if column.shape == Shape::Text { sql!(", {exact}", exact) } else { Sql::default() };
    let query = sql!(
        "SELECT {selected} FROM {table} WHERE {steps} GROUP BY {column}{exact}",
        selected,
        table,
        steps,
        column,
        exact,
    );
    for mut row in scalars(cx.conn, &query, &[reader]).await? {
        let Ok(conversation) = column.unfit(row.next()?) else { continue };
        if live.conversation(cx, owner, &conversation).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn one_run(table: Typed<'_, tables::ToolSteps>, owner: &Owner, run: &RunId) -> Sql {
    table.owned_by(owner).and(table.is(Col::RUN, run))
}

fn one_step(
    table: Typed<'_, tables::ToolSteps>,
    owner: &Owner,
    run: &RunId,
    name: &StepName,
) -> Sql {
    one_run(table, owner, run).and(table.is(Col::STEP, name))
}

fn read_step(row: &Record<'_, tables::ToolSteps>) -> Result<ToolStep, Unreadable> {
    Ok(ToolStep {
        id: row.get(Col::ID)?,
        owner: row.owner()?,
        call: ToolCall {
            conversation: row.get(Col::CONVERSATION)?,
            run: row.get(Col::RUN)?,
            name: row.get(Col::STEP)?,
            tool: row.get(Col::TOOL)?,
            input: row.get(Col::INPUT_DIGEST)?,
        },
        result: row.get(Col::RESULT)?,
        created_at: row.get(Col::CREATED_AT)?,
        updated_at: row.get(Col::UPDATED_AT)?,
    })
}
