//! Loops. An iteration is written, and counted, under its loop's lock.

use std::num::NonZeroU16;

use async_trait::async_trait;
use uuid::Uuid;

use super::unpacked;
use crate::Feature::Loops;
use crate::runtime::Order;
use crate::sessions::{Iteration, Loop, LoopEnd, LoopId, LoopQuery, LoopStore, NewLoop};
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, Select};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, tables};
use crate::{Error, Json, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

#[async_trait]
impl LoopStore for Optional<'_> {
    async fn start_loop(&self, owner: &Owner, new: NewLoop) -> Result<Loop> {
        writing!(self.with(Loops)?, "start_loop", |cx, owner, new| start(cx, owner, new))
    }

    async fn agent_loop(&self, owner: &Owner, id: LoopId) -> Result<Option<Loop>> {
        reading!(self.with(Loops)?, "agent_loop", |cx, owner, id| async {
            let row = cx.layout.table(tables::Loops).one(owner, id).first(cx).await?;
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
            let table = cx.layout.table(tables::Loops);
            let filter = table.owned_by(owner);
            let filter = table.narrow(filter, Col::SESSION, &query.session);
            let filter = table.narrow(filter, Col::AGENT, &query.agent);
            let filter = table.narrow(filter, Col::STATUS, &query.status);
            let (query, order) = (("loops", owner, query), (&[Col::ID][..], Order::NewestFirst));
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
            let table = cx.layout.table(tables::Iterations);
            let select =
                Select::new(table, table.owned_by(owner).and(table.is(Col::LOOP_ID, id)), 1);
            let order = (&[Col::NUMBER][..], Order::OldestFirst);
            select.page(cx, &("iterations", owner, *id), order, page, read_iteration).await
        })
    }

    async fn finish_loop(&self, owner: &Owner, id: LoopId, end: LoopEnd) -> Result<Written<Loop>> {
        writing!(self.with(Loops)?, "finish_loop", |cx, owner, id, end| finish(cx, owner, id, end))
    }

    async fn purge_loops(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Loops)?, "purge_loops", |cx, purge| {
            cx.purge_family(
                (tables::Loops, Col::FINISHED_AT),
                (tables::Iterations, Col::LOOP_ID),
                purge,
            )
        })
    }

    async fn erase_loops(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Loops)?, "erase_loops", |cx, owner, limit| {
            cx.erase_family((tables::Loops, tables::Iterations), owner, *limit)
        })
    }
}

async fn start(cx: &mut Cx<'_>, owner: &Owner, new: &NewLoop) -> Result<Loop> {
    let table = cx.layout.table(tables::Loops);
    let started = new.to_loop(table.col(Col::CREATED_AT).truncate(cx.now().await?));
    let cells = end_cells(&started)
        .set(Col::AGENT, &started.agent)
        .set(Col::SESSION, &started.session)
        .set(Col::RUN, &started.run)
        .set(Col::AGENT_POOL, &Json::encode(&started.agent_pool)?)
        .set(Col::PIPELINE, &started.pipeline)
        .set(Col::MAX_ITERATIONS, &started.max_iterations)
        .set(Col::ITERATIONS, &started.iterations)
        .set(Col::CREATED_AT, &started.created_at);
    Ok(read_loop(&cx.insert_by_id(table, (owner, started.id.into()), cells).await?)?)
}

async fn record(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: &LoopId,
    number: NonZeroU16,
    data: &Json,
) -> Result<Written<Iteration>> {
    let (loops, table) = (cx.layout.table(tables::Loops), cx.layout.table(tables::Iterations));
    let mut stored = lock(cx, owner, id).await?;
    let this =
        table.owned_by(owner).and(table.is(Col::LOOP_ID, id)).and(table.is(Col::NUMBER, &number));
    if let Some(first) = Select::new(table, this, 1).first(cx).await? {
        return Ok(Written::Existing(read_iteration(&first)?));
    }
    let now = table.col(Col::CREATED_AT).truncate(cx.now().await?);
    let iteration = stored.admit(number, data.clone(), now)?;
    let cells = Cells::new()
        .set(Col::ID, &Uuid::now_v7())
        .set(Col::LOOP_ID, id)
        .set(Col::NUMBER, &number)
        .set(Col::DATA, data)
        .set(Col::CREATED_AT, &now);
    cx.insert(table, &[table.row(owner, &cells)?], OnConflict::Fail).await?;
    let count = Cells::new().set(Col::ITERATIONS, &stored.iterations);
    cx.update(loops, &count, loops.is(Col::ID, id)).await?;
    Ok(Written::New(iteration))
}

async fn finish(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: &LoopId,
    end: &LoopEnd,
) -> Result<Written<Loop>> {
    let (table, stored) = (cx.layout.table(tables::Loops), lock(cx, owner, id).await?);
    let finished = stored.finish(end, table.col(Col::FINISHED_AT).truncate(cx.now().await?));
    if finished.is_new() {
        cx.update(table, &end_cells(finished.get()), table.is(Col::ID, id)).await?;
    }
    Ok(finished)
}

async fn lock(cx: &mut Cx<'_>, owner: &Owner, id: &LoopId) -> Result<Loop> {
    let row = cx.layout.table(tables::Loops).one(owner, id).lock(Lock::Wait).first(cx).await?;
    Ok(read_loop(&row.ok_or_else(|| Error::not_found("loop"))?)?)
}

fn end_cells(stored: &Loop) -> Cells<tables::Loops> {
    Cells::new()
        .set(Col::STATUS, &stored.status)
        .set(Col::RESULT, &stored.result)
        .set(Col::FINISHED_AT, &stored.finished_at)
}

fn read_loop(row: &Record<'_, tables::Loops>) -> Result<Loop, Unreadable> {
    Ok(Loop {
        id: row.get(Col::ID)?,
        agent: row.get(Col::AGENT)?,
        session: row.get(Col::SESSION)?,
        run: row.get(Col::RUN)?,
        agent_pool: unpacked(row, Col::AGENT_POOL)?,
        pipeline: row.get(Col::PIPELINE)?,
        max_iterations: row.get(Col::MAX_ITERATIONS)?,
        iterations: row.get(Col::ITERATIONS)?,
        status: row.get(Col::STATUS)?,
        result: row.get(Col::RESULT)?,
        created_at: row.get(Col::CREATED_AT)?,
        finished_at: row.get(Col::FINISHED_AT)?,
    })
}

fn read_iteration(row: &Record<'_, tables::Iterations>) -> Result<Iteration, Unreadable> {
    Ok(Iteration {
        number: row.get(Col::NUMBER)?,
        data: row.get(Col::DATA)?,
        created_at: row.get(Col::CREATED_AT)?,
    })
}
