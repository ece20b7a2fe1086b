//! Traces. A span is written under its trace's lock, and traces are locked in order.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use storewright_roles::{Role, SPANS, TRACES};

use crate::Feature::Traces;
use crate::operations::{
    Span, SpanId, SpanName, SpanStatus, Trace, TraceId, TraceQuery, TraceStatus, TraceStore,
};
use crate::runtime::Order;
use crate::sql::query::{Cx, Select, Stored, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Batch, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable};

impl Textual for SpanId {}
impl Textual for SpanName {}
impl Textual for SpanStatus {}
impl Textual for TraceId {}
impl Textual for TraceStatus {}

impl Stored for Trace {
    const ROLE: &'static Role = &TRACES;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("id", &self.id)
            .set("name", &self.name)
            .set("status", &self.status)
            .set("spans", &self.spans)
            .set("open_spans", &self.open_spans)
            .set("created_at", &self.created_at)
            .set("updated_at", &self.updated_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            status: row.get("status")?,
            spans: row.get("spans")?,
            open_spans: row.get("open_spans")?,
            created_at: row.get("created_at")?,
            updated_at: row.get("updated_at")?,
        })
    }
}

impl Stored for Span {
    const ROLE: &'static Role = &SPANS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("trace", &self.trace)
            .set("span", &self.span)
            .set("name", &self.name)
            .set("started_at", &self.started_at)
            .set("attributes", &self.attributes)
            .set("parent", &self.parent)
            .set("ended_at", &self.ended_at)
            .set("status", &self.status)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            trace: row.get("trace")?,
            span: row.get("span")?,
            name: row.get("name")?,
            started_at: row.get("started_at")?,
            attributes: row.get("attributes")?,
            parent: row.get("parent")?,
            ended_at: row.get("ended_at")?,
            status: row.get("status")?,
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
        reading!(self.with(Traces)?, "trace", |cx, owner, id| { cx.find(of(owner).with("id", id)) })
    }

    async fn traces(
        &self,
        owner: &Owner,
        query: TraceQuery,
        page: PageRequest,
    ) -> Result<Page<Trace>> {
        reading!(self.with(Traces)?, "traces", |cx, owner, query, page| {
            cx.list_during(
                of(owner).with("status", &query.status),
                query.period,
                (&["created_at", "id"], Order::NewestFirst),
                page,
            )
        })
    }

    async fn spans(&self, owner: &Owner, trace: TraceId, page: PageRequest) -> Result<Page<Span>> {
        reading!(self.with(Traces)?, "spans", |cx, owner, trace, page| {
            cx.list(of(owner).with("trace", trace), (&["span"], Order::OldestFirst), page)
        })
    }

    async fn purge_traces(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Traces)?, "purge_traces", |cx, purge| {
            cx.purge_family((&TRACES, "updated_at"), (&SPANS, "trace"), purge)
        })
    }

    async fn erase_traces(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Traces)?, "erase_traces", |cx, owner, limit| {
            cx.erase_family((&TRACES, &SPANS), owner, *limit)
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
        let (traces, place) = (cx.table::<Trace>(), of(owner).with("id", &id));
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
    let (table, place) = (cx.table::<Span>(), of(owner).with("trace", &trace.id));
    let these = place.filter(table).and(table.col("span").is_in(spans.iter().map(|it| &it.span)));
    let mut stored = BTreeMap::<SpanId, bool>::new();
    for row in
        Select::new(table, these, spans.len()).only(&["id", "span", "ended_at"]).all(cx).await?
    {
        stored.insert(row.get("span")?, row.get::<Option<Timestamp>>("ended_at")?.is_some());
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
        cx.update(table, &span.cells(), place.clone().with("span", &span.span).filter(table))
            .await?;
    }
    cx.add_all(place, &fresh).await.map(|()| changed)
}
