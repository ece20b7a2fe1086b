//! Traces. A span is written under its trace's lock, and traces are locked in order.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Feature::Traces;
use crate::operations::{
    Span, SpanId, SpanName, SpanStatus, Trace, TraceId, TraceQuery, TraceStatus, TraceStore,
};
use crate::runtime::Order;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Place, Select, Stored, any_of, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, tables};
use crate::sql::value::Textual;
use crate::{Batch, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable};

impl Textual for SpanId {}
impl Textual for SpanName {}
impl Textual for SpanStatus {}
impl Textual for TraceId {}
impl Textual for TraceStatus {}

impl Stored for Trace {
    type Table = tables::Traces;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .set(Col::NAME, &self.name)
            .set(Col::STATUS, &self.status)
            .set(Col::SPANS, &self.spans)
            .set(Col::OPEN_SPANS, &self.open_spans)
            .set(Col::CREATED_AT, &self.created_at)
            .set(Col::UPDATED_AT, &self.updated_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            name: row.get(Col::NAME)?,
            status: row.get(Col::STATUS)?,
            spans: row.get(Col::SPANS)?,
            open_spans: row.get(Col::OPEN_SPANS)?,
            created_at: row.get(Col::CREATED_AT)?,
            updated_at: row.get(Col::UPDATED_AT)?,
        })
    }
}

impl Stored for Span {
    type Table = tables::Spans;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::TRACE, &self.trace)
            .set(Col::SPAN, &self.span)
            .set(Col::NAME, &self.name)
            .set(Col::STARTED_AT, &self.started_at)
            .set(Col::ATTRIBUTES, &self.attributes)
            .set(Col::PARENT, &self.parent)
            .set(Col::ENDED_AT, &self.ended_at)
            .set(Col::STATUS, &self.status)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            trace: row.get(Col::TRACE)?,
            span: row.get(Col::SPAN)?,
            name: row.get(Col::NAME)?,
            started_at: row.get(Col::STARTED_AT)?,
            attributes: row.get(Col::ATTRIBUTES)?,
            parent: row.get(Col::PARENT)?,
            ended_at: row.get(Col::ENDED_AT)?,
            status: row.get(Col::STATUS)?,
        })
    }
}

#[async_trait]
impl TraceStore for Optional<'_> {
    async fn record_spans(&self, owner: &Owner, spans: Batch<Span>) -> Result<u64> {
        writing!(self.with(Traces)?, "record_spans", |cx, owner, spans| {
            record(cx, owner, spans)
        })
    }

    async fn trace(&self, owner: &Owner, id: TraceId) -> Result<Option<Trace>> {
        reading!(self.with(Traces)?, "trace", |cx, owner, id| {
            cx.find(of(owner).with(Col::ID, id))
        })
    }

    async fn traces(
        &self,
        owner: &Owner,
        query: TraceQuery,
        page: PageRequest,
    ) -> Result<Page<Trace>> {
        reading!(self.with(Traces)?, "traces", |cx, owner, query, page| {
            cx.list_during(
                of(owner).with_some(Col::STATUS, &query.status),
                query.period,
                (&[Col::CREATED_AT, Col::ID], Order::NewestFirst),
                page,
            )
        })
    }

    async fn spans(&self, owner: &Owner, trace: TraceId, page: PageRequest) -> Result<Page<Span>> {
        reading!(self.with(Traces)?, "spans", |cx, owner, trace, page| {
            cx.list(of(owner).with(Col::TRACE, trace), (&[Col::SPAN], Order::OldestFirst), page)
        })
    }

    async fn purge_traces(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Traces)?, "purge_traces", |cx, purge| {
            cx.purge_family((tables::Traces, Col::UPDATED_AT), (tables::Spans, Col::TRACE), purge)
        })
    }

    async fn erase_traces(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Traces)?, "erase_traces", |cx, owner, limit| {
            cx.erase_family((tables::Traces, tables::Spans), owner, *limit)
        })
    }
}

async fn record(cx: &mut Cx<'_>, owner: &Owner, spans: &[Span]) -> Result<u64> {
    let (table, now) = (cx.table::<Span>(), cx.now().await?);
    let before = lock_traces(cx, owner, spans, now).await?;
    let (mut traces, stored) = (before.clone(), stored_spans(cx, owner, spans).await?);
    let (mut news, mut changed) = (BTreeMap::<_, Span>::new(), 0);
    for span in spans.iter().map(Span::as_stored) {
        let key = (span.trace, span.span);
        let has_ended =
            news.get(&key).map(|it| it.ended_at.is_some()).or(stored.get(&key).copied());
        if traces.get_mut(&span.trace).is_some_and(|trace| trace.admit(&span, has_ended, now)) {
            news.insert(key, span);
            changed += 1;
        }
    }
    let (ends, fresh): (Vec<_>, Vec<_>) =
        news.into_values().partition(|it| stored.contains_key(&(it.trace, it.span)));
    let ends =
        Vec::from_iter(ends.iter().map(|span| (place(owner, span).filter(table), span.cells())));
    cx.update_each(table, &ends).await?;
    cx.add_all(of(owner), &fresh).await?;

    let table = cx.table::<Trace>();
    let change = |trace: &Trace| {
        let cells = trace.cells().changed_from(&before.get(&trace.id)?.cells())?;
        Some((of(owner).with(Col::ID, &trace.id).filter(table), cells))
    };
    let changes = Vec::from_iter(traces.values().filter_map(change));
    cx.update_each(table, &changes).await.map(|()| changed)
}

/// Locks the traces of `spans`, creating those that are missing.
async fn lock_traces(
    cx: &mut Cx<'_>,
    owner: &Owner,
    spans: &[Span],
    now: Timestamp,
) -> Result<HashMap<TraceId, Trace>> {
    let (table, ids) =
        (cx.table::<Trace>(), BTreeSet::from_iter(spans.iter().map(|span| span.trace)));
    let rows = ids.iter().map(|id| table.row(owner, &Trace::new(*id, now).cells()));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let stored =
        Select::new(table, table.owned_by(owner).and(table.col(Col::ID).is_in(&ids)), ids.len());
    let stored = [stored.order_by(&[Col::ID], "ASC").lock(Lock::Wait)];
    let stored =
        cx.insert_once(&rows, &Vec::from_iter(ids), &stored, |row| row.get(Col::ID)).await?;
    stored.iter().map(|(id, row)| Ok((*id, Trace::read(row)?))).collect()
}

/// Those of `spans` that are stored, and whether each has ended.
async fn stored_spans(
    cx: &mut Cx<'_>,
    owner: &Owner,
    spans: &[Span],
) -> Result<HashMap<(TraceId, SpanId), bool>> {
    let (table, mut stored) = (cx.table::<Span>(), HashMap::new());
    for these in any_of(spans.iter().map(|span| place(owner, span).filter(table))) {
        let these = Select::new(table, these, spans.len()).only(&[
            Col::ID,
            Col::TRACE,
            Col::SPAN,
            Col::ENDED_AT,
        ]);
        for row in these.all(cx).await? {
            let has_ended = row.get::<Option<Timestamp>>(Col::ENDED_AT)?.is_some();
            stored.insert((row.get(Col::TRACE)?, row.get(Col::SPAN)?), has_ended);
        }
    }
    Ok(stored)
}

fn place<'o>(owner: &'o Owner, span: &Span) -> Place<'o, tables::Spans> {
    of(owner).with(Col::TRACE, &span.trace).with(Col::SPAN, &span.span)
}
