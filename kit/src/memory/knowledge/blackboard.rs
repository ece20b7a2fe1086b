use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use super::Knowledge;
use crate::RunId;
use crate::knowledge::{BlackboardStore, Entry, ExecutionId, NewEntry};
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::memory::index::fill;
use crate::memory::{Data, MemoryStore};
use crate::runtime::Order;
use crate::{Key, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, Revised, Revision};

/// An entry, with its execution.
pub(super) type Posted = (ExecutionId, Entry);

impl Filed for Posted {
    type Key = (ExecutionId, Key);
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        (self.0.clone(), self.1.key.clone())
    }

    fn place(&self) -> Uuid {
        self.1.revision.incarnation
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![on(&self.0)]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.1.expires_at)
    }
}

fn on(execution: &ExecutionId) -> Option<Facet> {
    facet("execution", Some(execution))
}

impl Knowledge {
    pub(in crate::memory) fn has_entries(&self, owner: &Owner) -> bool {
        self.entries.all(owner, []).next().is_some()
    }

    /// Removes one entry of a run's blackboard, and says whether there was one.
    pub(in crate::memory) fn erase_entry(&mut self, owner: &Owner, run: &RunId) -> bool {
        self.entries.erase_one(owner, facet("execution", Some(run)))
    }
}

impl Data {
    /// Whether an entry has not expired, or is spared.
    fn lasts(
        &self,
        (owner, execution): (&Owner, &ExecutionId),
        entry: &Entry,
        now: Timestamp,
    ) -> bool {
        entry.is_live(now) || RunId::new(execution).is_ok_and(|run| self.is_run_live(owner, &run))
    }

    fn live_entry(
        &self,
        (owner, execution): (&Owner, &ExecutionId),
        key: &Key,
        now: Timestamp,
    ) -> Option<&Entry> {
        let (_, entry) = self.knowledge.entries.get(owner, &(execution.clone(), key.clone()))?;
        self.lasts((owner, execution), entry, now).then_some(entry)
    }

    fn put_entry(&mut self, at: (&Owner, &ExecutionId), new: &NewEntry, now: Timestamp) -> Entry {
        let current = self.live_entry(at, &new.key, now).map(|entry| entry.revision);
        let entry = new.to_entry(current, now);
        self.knowledge.entries.put(at.0, (at.1.clone(), entry)).1
    }
}

#[async_trait]
impl BlackboardStore for MemoryStore {
    async fn put_entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        entry: NewEntry,
    ) -> Result<Entry> {
        self.step(|data, now| Ok(data.put_entry((owner, execution), &entry, now)))
    }

    async fn put_entry_if(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        entry: NewEntry,
        expected: Option<Revision>,
    ) -> Result<Revised<Entry>> {
        self.step(|data, now| {
            let at = (owner, execution);
            let current = data.live_entry(at, &entry.key, now).map(|entry| entry.revision);
            if current != expected {
                return Ok(Revised::Stale(current));
            }
            Ok(Revised::Applied(data.put_entry(at, &entry, now)))
        })
    }

    async fn entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        key: &Key,
    ) -> Result<Option<Entry>> {
        self.step(|data, now| Ok(data.live_entry((owner, execution), key, now).cloned()))
    }

    async fn entries(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        page: PageRequest,
    ) -> Result<Page<Entry>> {
        self.step(|data, now| {
            let page = PageBuilder::new(&("entries", owner, execution), &page)?;
            let entries = data.knowledge.entries.walk(
                owner,
                [on(execution)],
                Order::OldestFirst,
                page.after().copied(),
            );
            let live = entries.filter(|(_, entry)| data.lasts((owner, execution), entry, now));
            fill(page, live.map(|posted| (posted.place(), posted.1.clone())))
        })
    }

    async fn delete_entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        key: &Key,
    ) -> Result<bool> {
        self.step(|data, now| {
            let is_live = data.live_entry((owner, execution), key, now).is_some();
            Ok(is_live
                && data
                    .knowledge
                    .entries
                    .remove(owner, &(execution.clone(), key.clone()))
                    .is_some())
        })
    }

    async fn clear_entries(&self, owner: &Owner, execution: &ExecutionId) -> Result<()> {
        self.knowledge(|data, _| {
            data.entries.remove_with(owner, on(execution), usize::MAX);
            Ok(())
        })
    }

    async fn purge_entries(&self, purge: Purge) -> Result<u64> {
        self.step(|data, now| {
            let old = data
                .knowledge
                .entries
                .by_age(&purge.scope, None)
                .take_while(|(at, ..)| *at < purge.before);
            let expired = old.filter(|(_, owner, (execution, entry))| {
                !data.lasts((owner, execution), entry, now)
            });
            let doomed = Vec::from_iter(
                expired.map(|(_, owner, posted)| (owner, posted.key())).take(purge.limit.get()),
            );
            Ok(doomed
                .iter()
                .filter_map(|(owner, key)| data.knowledge.entries.remove(owner, key))
                .count() as u64)
        })
    }

    async fn erase_blackboard(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.knowledge(|data, _| Ok(data.entries.erase(owner, limit)))
    }
}
