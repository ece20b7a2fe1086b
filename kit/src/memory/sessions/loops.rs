use std::num::NonZeroU16;

use async_trait::async_trait;
use jiff::Timestamp;

use super::Sessions;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::memory::index::fill;
use crate::runtime::Order;
use crate::sessions::{Iteration, Loop, LoopEnd, LoopId, LoopQuery, LoopStore, NewLoop};
use crate::{Error, Json, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, Written};

/// An iteration, with its loop.
pub(super) type Pass = (LoopId, Iteration);

impl Filed for Loop {
    type Key = LoopId;
    type Place = LoopId;

    fn key(&self) -> LoopId {
        self.id
    }

    fn place(&self) -> LoopId {
        self.id
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        let query = LoopQuery::new().session(self.session.clone()).agent(self.agent.clone());
        facets(query.status(self.status))
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.finished_at
    }
}

impl Filed for Pass {
    type Key = (LoopId, NonZeroU16);
    type Place = Self::Key;

    fn key(&self) -> Self::Key {
        (self.0, self.1.number)
    }

    fn place(&self) -> Self::Key {
        self.key()
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("loop", Some(self.0))]
    }
}

fn facets(LoopQuery { session, agent, status }: LoopQuery) -> Vec<Option<Facet>> {
    let status = status.map(|status| status as u8);
    vec![facet("session", session), facet("agent", agent), facet("status", status)]
}

#[async_trait]
impl LoopStore for MemoryStore {
    async fn start_loop(&self, owner: &Owner, new: NewLoop) -> Result<Loop> {
        self.tables(|data, now| Ok(data.loops.put_once(owner, new.to_loop(now))))
    }

    async fn agent_loop(&self, owner: &Owner, id: LoopId) -> Result<Option<Loop>> {
        self.tables(|data, _| Ok(data.loops.get(owner, &id).cloned()))
    }

    async fn loops(
        &self,
        owner: &Owner,
        query: LoopQuery,
        page: PageRequest,
    ) -> Result<Page<Loop>> {
        let listing = ("loops", Order::NewestFirst);
        self.tables(|data, _| data.loops.page(listing, owner, facets(query), &page))
    }

    async fn record_iteration(
        &self,
        owner: &Owner,
        id: LoopId,
        number: NonZeroU16,
        data: Json,
    ) -> Result<Written<Iteration>> {
        self.tables(|Sessions { loops, iterations, .. }, now| {
            let mut stored = loops.get(owner, &id).cloned().ok_or_else(missing)?;
            if let Some((_, first)) = iterations.get(owner, &(id, number)) {
                return Ok(Written::Existing(first.clone()));
            }
            let iteration = stored.admit(number, data, now)?;
            loops.put(owner, stored);
            Ok(Written::New(iterations.put(owner, (id, iteration)).1))
        })
    }

    async fn iterations(
        &self,
        owner: &Owner,
        id: LoopId,
        page: PageRequest,
    ) -> Result<Page<Iteration>> {
        self.tables(|data, _| {
            let page = PageBuilder::new(&("iterations", owner, id), &page)?;
            let after = page.after().map(|number| (id, *number));
            let all =
                data.iterations.walk(owner, [facet("loop", Some(id))], Order::OldestFirst, after);
            fill(page, all.map(|(_, iteration)| (iteration.number, iteration.clone())))
        })
    }

    async fn finish_loop(&self, owner: &Owner, id: LoopId, end: LoopEnd) -> Result<Written<Loop>> {
        self.tables(|Sessions { loops, .. }, now| {
            let finished = loops.get(owner, &id).cloned().ok_or_else(missing)?.finish(&end, now);
            loops.put(owner, finished.get().clone());
            Ok(finished)
        })
    }

    async fn purge_loops(&self, purge: Purge) -> Result<u64> {
        self.tables(|data, _| {
            let purged = data.loops.purge(&purge);
            for (owner, id) in &purged {
                data.iterations.remove_with(owner, facet("loop", Some(id)), usize::MAX);
            }
            Ok(purged.len() as u64)
        })
    }

    async fn erase_loops(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.tables(|data, _| Ok(data.loops.erase_after(&mut data.iterations, owner, limit)))
    }
}

fn missing() -> Error {
    Error::not_found("loop")
}
