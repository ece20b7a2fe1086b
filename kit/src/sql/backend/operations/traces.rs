//! Traces. A span is written under its trace's lock, and traces are locked in order.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Feature::Traces;
use crate::operations::{
    Span, SpanId, SpanName, SpanStatus, Trace, TraceId, TraceQuery, TraceStatus, TraceStore,
};
use crate::runtime::Order;
use crate::sql::query::{Cx, Select, Stored, of};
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
    let mut by_trace = BTreeMap::<_, Vec<_>>::new();
    for span in spans {
        by_trace.entry(span.trace).or_default().push(span.as_stored());
    }
    let (mut changed, now) = (0, cx.now().await?);
    for (id, spans) in by_trace {
        let (traces, place) = (cx.table::<Trace>(), of(owner).with(Col::ID, &id));
        let row = traces.row(owner, &Trace::new(id, now).cells())?;
        let before = Trace::read(&cx.insert_or_lock(row, place.select(traces)).await?)?;
        let mut trace = before.clone();
        changed += merge(cx, owner, &mut trace, spans, now).await?;
        cx.replace(place, &before, &trace).await?;
    }
    Ok(changed)
}

async fn merge(
    cx: &mut Cx<'_>,
    owner: &Owner,
    trace: &mut Trace,
    spans: Vec<Span>,
    now: Timestamp,
) -> Result<u64> {
    let (table, place) = (cx.table::<Span>(), of(owner).with(Col::TRACE, &trace.id));
    let these =
        place.filter(table).and(table.col(Col::SPAN).is_in(spans.iter().map(|it| &it.span)));
    let mut stored = BTreeMap::<SpanId, bool>::new();
    for row in Select::new(table, these, spans.len())
        .only(&[Col::ID, Col::SPAN, Col::ENDED_AT])
        .all(cx)
        .await?
    {
        stored.insert(row.get(Col::SPAN)?, row.get::<Option<Timestamp>>(Col::ENDED_AT)?.is_some());
    }
    let (mut news, mut changed) = (BTreeMap::<_, Span>::new(), 0);
    for span in spans {
        let earlier = news.get(&span.span).map(|it| it.ended_at.is_some());
        if trace.admit(&span, earlier.or(stored.get(&span.span).copied()), now) {
            news.insert(span.span, span);
            changed += 1;
        }
    }
    let (ends, fresh): (Vec<_>, _) =
        news.into_values().partition(|it| stored.contains_key(&it.span));
    for span in &ends {
        cx.update(table, &span.cells(), place.clone().with(Col::SPAN, &span.span).filter(table))
            .await?;
    }
    cx.add_all(place, &fresh).await.map(|()| changed)
}
