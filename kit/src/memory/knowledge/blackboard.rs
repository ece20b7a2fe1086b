use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use super::Knowledge;
use crate::knowledge::{BlackboardStore, Entry, ExecutionId, NewEntry};
use crate::memory::MemoryStore;
use crate::memory::index::fill;
use crate::memory::shelf::Shelved;
use crate::{Key, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, Revised, Revision};

impl Shelved for Entry {
    type Group = ExecutionId;
    type Key = Key;
    type Place = Uuid;

    fn key(&self) -> Key {
        self.key.clone()
    }

    fn place(&self) -> Uuid {
        self.revision.incarnation
    }

    fn ends_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

impl Knowledge {
    fn live_entry(
        &self,
        (owner, execution): (&Owner, &ExecutionId),
        key: &Key,
        now: Timestamp,
    ) -> Option<&Entry> {
        self.entries.get(owner, execution, key).filter(|entry| entry.is_live(now))
    }

    fn put_entry(&mut self, at: (&Owner, &ExecutionId), new: &NewEntry, now: Timestamp) -> Entry {
        let current = self.live_entry(at, &new.key, now).map(|entry| entry.revision);
        let entry = new.to_entry(current, now);
        self.entries.put(at.0, at.1, entry.clone());
        entry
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
        self.knowledge(|data, now| Ok(data.put_entry((owner, execution), &entry, now)))
    }

    async fn put_entry_if(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        entry: NewEntry,
        expected: Option<Revision>,
    ) -> Result<Revised<Entry>> {
        self.knowledge(|data, now| {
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
        self.knowledge(|data, now| Ok(data.live_entry((owner, execution), key, now).cloned()))
    }

    async fn entries(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        page: PageRequest,
    ) -> Result<Page<Entry>> {
        self.knowledge(|data, now| {
            let page = PageBuilder::new(&("entries", owner, execution), &page)?;
            let entries = data.entries.ascending(owner, execution, page.after().copied());
            fill(page, entries.filter(|(_, entry)| entry.is_live(now)))
        })
    }

    async fn delete_entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        key: &Key,
    ) -> Result<bool> {
        self.knowledge(|data, now| {
            let is_live = data.live_entry((owner, execution), key, now).is_some();
            Ok(is_live && data.entries.remove(owner, execution, key).is_some())
        })
    }

    async fn clear_entries(&self, owner: &Owner, execution: &ExecutionId) -> Result<()> {
        self.knowledge(|data, _| {
            for (_, entry) in Vec::from_iter(data.entries.ascending(owner, execution, None)) {
                data.entries.remove(owner, execution, &entry.key);
            }
            Ok(())
        })
    }

    async fn purge_entries(&self, purge: Purge) -> Result<u64> {
        self.knowledge(|data, now| Ok(data.entries.purge(&purge, now)))
    }

    async fn erase_blackboard(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.knowledge(|data, _| Ok(data.entries.erase(owner, limit)))
    }
}
