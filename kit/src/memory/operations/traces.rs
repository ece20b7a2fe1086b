use async_trait::async_trait;
use jiff::Timestamp;

use super::Operations;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::operations::{Span, SpanId, Trace, TraceId, TraceQuery, TraceStatus, TraceStore};
use crate::runtime::Order;
use crate::{Batch, Limit, Owner, Page, PageRequest, Purge, Result};

impl Filed for Trace {
    type Key = TraceId;
    type Place = (Timestamp, TraceId);

    fn key(&self) -> Self::Key {
        self.id
    }

    fn place(&self) -> Self::Place {
        (self.created_at, self.id)
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![with_status(Some(self.status))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.updated_at)
    }
}

impl Filed for Span {
    type Key = (TraceId, SpanId);
    type Place = Self::Key;

    fn key(&self) -> Self::Key {
        (self.trace, self.span)
    }

    fn place(&self) -> Self::Place {
        self.key()
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("trace", Some(self.trace))]
    }
}

fn with_status(status: Option<TraceStatus>) -> Option<Facet> {
    facet("status", status.map(|status| status as u8))
}

impl Operations {
    fn record_span(&mut self, owner: &Owner, span: &Span, now: Timestamp) -> bool {
        let trace = self.traces.get(owner, &span.trace).cloned();
        let mut trace = trace.unwrap_or_else(|| Trace::new(span.trace, now));
        let has_ended = self.spans.get(owner, &span.key()).map(|it| it.ended_at.is_some());
        let is_news = trace.admit(span, has_ended, now);
        if is_news {
            self.traces.put(owner, trace);
            self.spans.put(owner, span.as_stored());
        }
        is_news
    }
}

#[async_trait]
impl TraceStore for MemoryStore {
    async fn record_spans(&self, owner: &Owner, spans: Batch<Span>) -> Result<u64> {
        self.operations(|data, now| {
            Ok(spans.iter().filter(|span| data.record_span(owner, span, now)).count() as u64)
        })
    }

    async fn trace(&self, owner: &Owner, id: TraceId) -> Result<Option<Trace>> {
        self.operations(|data, _| Ok(data.traces.get(owner, &id).cloned()))
    }

    async fn traces(
        &self,
        owner: &Owner,
        query: TraceQuery,
        page: PageRequest,
    ) -> Result<Page<Trace>> {
        self.operations(|data, _| {
            let facets = vec![with_status(query.status)];
            let wanted = |trace: &Trace| query.period.contains(trace.created_at);
            data.traces.page_where((&query, Order::NewestFirst), owner, facets, &page, wanted)
        })
    }

    async fn spans(&self, owner: &Owner, trace: TraceId, page: PageRequest) -> Result<Page<Span>> {
        self.operations(|data, _| {
            data.spans.page(
                ("spans", Order::OldestFirst),
                owner,
                vec![facet("trace", Some(trace))],
                &page,
            )
        })
    }

    async fn purge_traces(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, _| {
            let purged = data.traces.purge(&purge);
            for (owner, trace) in &purged {
                data.spans.remove_with(owner, facet("trace", Some(trace)), usize::MAX);
            }
            Ok(purged.len() as u64)
        })
    }

    async fn erase_traces(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.operations(|data, _| Ok(data.traces.erase_after(&mut data.spans, owner, limit)))
    }
}
