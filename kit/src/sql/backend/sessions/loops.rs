//! Loops. An iteration is written, and counted, under its loop's lock.

use std::num::NonZeroU16;

use async_trait::async_trait;
use storewright_roles::{ITERATIONS, LOOPS};
use uuid::Uuid;

use super::unpacked;
use crate::Feature::Loops;
use crate::runtime::Order;
use crate::sessions::{Iteration, Loop, LoopEnd, LoopId, LoopQuery, LoopStore, NewLoop};
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, Select};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::{Error, Json, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

#[async_trait]
impl LoopStore for Optional<'_> {
    async fn start_loop(&self, owner: &Owner, new: NewLoop) -> Result<Loop> {
        writing!(self.with(Loops)?, "start_loop", |cx, owner, new| start(cx, owner, new))
    }

    async fn agent_loop(&self, owner: &Owner, id: LoopId) -> Result<Option<Loop>> {
        reading!(self.with(Loops)?, "agent_loop", |cx, owner, id| async {
            let row = cx.layout.table(&LOOPS).one(owner, id).first(cx).await?;
            Ok(row.as_ref().map(read_loop).transpose()?)
        })
    }

    async fn loops(
        &self,
        owner: &Owner,
        query: LoopQuery,
        page: PageRequest,
    ) -> Result<Page<Loop>> {
        reading!(self.with(Loops)?, "loops", |cx, owner, query, page| async {
            let table = cx.layout.table(&LOOPS);
            let filter = table.owned_by(owner);
            let filter = table.narrow(filter, "session", &query.session);
            let filter = table.narrow(filter, "agent", &query.agent);
            let filter = table.narrow(filter, "status", &query.status);
            let (query, order) = (("loops", owner, query), (&["id"][..], Order::NewestFirst));
            Select::new(table, filter, 1).page(cx, &query, order, page, read_loop).await
        })
    }

    async fn record_iteration(
        &self,
        owner: &Owner,
        id: LoopId,
        number: NonZeroU16,
        data: Json,
    ) -> Result<Written<Iteration>> {
        writing!(self.with(Loops)?, "record_iteration", |cx, owner, id, number, data| {
            record(cx, owner, id, *number, data)
        })
    }

    async fn iterations(
        &self,
        owner: &Owner,
        id: LoopId,
        page: PageRequest,
    ) -> Result<Page<Iteration>> {
        reading!(self.with(Loops)?, "iterations", |cx, owner, id, page| async {
            let table = cx.layout.table(&ITERATIONS);
            let select = Select::new(table, table.owned_by(owner).and(table.is("loop_id", id)), 1);
            let order = (&["number"][..], Order::OldestFirst);
            select.page(cx, &("iterations", owner, *id), order, page, read_iteration).await
        })
    }

    async fn finish_loop(&self, owner: &Owner, id: LoopId, end: LoopEnd) -> Result<Written<Loop>> {
        writing!(self.with(Loops)?, "finish_loop", |cx, owner, id, end| finish(cx, owner, id, end))
    }

    async fn purge_loops(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Loops)?, "purge_loops", |cx, purge| {
            cx.purge_family((&LOOPS, "finished_at"), (&ITERATIONS, "loop_id"), purge)
        })
    }

    async fn erase_loops(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Loops)?, "erase_loops", |cx, owner, limit| {
            cx.erase_family((&LOOPS, &ITERATIONS), owner, *limit)
        })
    }
}

async fn start(cx: &mut Cx<'_>, owner: &Owner, new: &NewLoop) -> Result<Loop> {
    let table = cx.layout.table(&LOOPS);
    let started = new.to_loop(table.col("created_at").truncate(cx.now().await?));
    let cells = end_cells(&started)
        .set("id", &started.id)
        .set("agent", &started.agent)
        .set("session", &started.session)
        .set("run", &started.run)
        .set("agent_pool", &Json::encode(&started.agent_pool)?)
        .set("pipeline", &started.pipeline)
        .set("max_iterations", &started.max_iterations)
        .set("iterations", &started.iterations)
        .set("created_at", &started.created_at);
    cx.insert(table, &[table.row(owner, &cells)?], OnConflict::Fail).await?;
    Ok(started)
}

async fn record(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: &LoopId,
    number: NonZeroU16,
    data: &Json,
) -> Result<Written<Iteration>> {
    let (loops, table) = (cx.layout.table(&LOOPS), cx.layout.table(&ITERATIONS));
    let mut stored = lock(cx, owner, id).await?;
    let this = table.owned_by(owner).and(table.is("loop_id", id)).and(table.is("number", &number));
    if let Some(first) = Select::new(table, this, 1).first(cx).await? {
        return Ok(Written::Existing(read_iteration(&first)?));
    }
    let now = table.col("created_at").truncate(cx.now().await?);
    let iteration = stored.admit(number, data.clone(), now)?;
    let cells = Cells::new()
        .set("id", &Uuid::now_v7())
        .set("loop_id", id)
        .set("number", &number)
        .set("data", data)
        .set("created_at", &now);
    cx.insert(table, &[table.row(owner, &cells)?], OnConflict::Fail).await?;
    let count = Cells::new().set("iterations", &stored.iterations);
    cx.update(loops, &count, loops.is("id", id)).await?;
    Ok(Written::New(iteration))
}

async fn finish(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: &LoopId,
    end: &LoopEnd,
) -> Result<Written<Loop>> {
    let (table, stored) = (cx.layout.table(&LOOPS), lock(cx, owner, id).await?);
    let finished = stored.finish(end, table.col("finished_at").truncate(cx.now().await?));
    if finished.is_new() {
        cx.update(table, &end_cells(finished.get()), table.is("id", id)).await?;
    }
    Ok(finished)
}

async fn lock(cx: &mut Cx<'_>, owner: &Owner, id: &LoopId) -> Result<Loop> {
    let row = cx.layout.table(&LOOPS).one(owner, id).lock(Lock::Wait).first(cx).await?;
    Ok(read_loop(&row.ok_or_else(|| Error::not_found("loop"))?)?)
}

fn end_cells(stored: &Loop) -> Cells {
    Cells::new()
        .set("status", &stored.status)
        .set("result", &stored.result)
        .set("finished_at", &stored.finished_at)
}

fn read_loop(row: &Record<'_>) -> Result<Loop, Unreadable> {
    Ok(Loop {
        id: row.get("id")?,
        agent: row.get("agent")?,
        session: row.get("session")?,
        run: row.get("run")?,
        agent_pool: unpacked(row, "agent_pool")?,
        pipeline: row.get("pipeline")?,
        max_iterations: row.get("max_iterations")?,
        iterations: row.get("iterations")?,
        status: row.get("status")?,
        result: row.get("result")?,
        created_at: row.get("created_at")?,
        finished_at: row.get("finished_at")?,
    })
}

fn read_iteration(row: &Record<'_>) -> Result<Iteration, Unreadable> {
    Ok(Iteration {
        number: row.get("number")?,
        data: row.get("data")?,
        created_at: row.get("created_at")?,
    })
}
