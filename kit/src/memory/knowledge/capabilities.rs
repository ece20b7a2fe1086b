use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use crate::knowledge::{
    Capability, CapabilityChange, CapabilityEvent, CapabilityName, CapabilityStore,
};
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::runtime::Order;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision};

impl Filed for Capability {
    type Key = CapabilityName;
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        self.name.clone()
    }

    fn place(&self) -> Self::Place {
        self.revision.incarnation
    }
}

impl Filed for CapabilityEvent {
    type Key = Uuid;
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        self.id
    }

    fn place(&self) -> Self::Place {
        self.id
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("name", Some(&self.name))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.created_at)
    }
}

#[async_trait]
impl CapabilityStore for MemoryStore {
    async fn change_capability(
        &self,
        owner: &Owner,
        change: CapabilityChange,
        expected: Option<Revision>,
    ) -> Result<Revised<Capability>> {
        self.knowledge(|data, now| {
            let changed = data
                .capabilities
                .decide(owner, &change.name, |current| change.apply(current, expected, now))?;
            if changed.is_applied() {
                data.capability_events.put(owner, change.to_event(now));
            }
            Ok(changed)
        })
    }

    async fn capability(&self, owner: &Owner, name: &CapabilityName) -> Result<Option<Capability>> {
        self.knowledge(|data, _| Ok(data.capabilities.get(owner, name).cloned()))
    }

    async fn capabilities(&self, owner: &Owner, page: PageRequest) -> Result<Page<Capability>> {
        self.knowledge(|data, _| {
            data.capabilities.page(("capabilities", Order::OldestFirst), owner, vec![], &page)
        })
    }

    async fn capability_events(
        &self,
        owner: &Owner,
        name: &CapabilityName,
        page: PageRequest,
    ) -> Result<Page<CapabilityEvent>> {
        self.knowledge(|data, _| {
            let facets = vec![facet("name", Some(name))];
            data.capability_events.page(
                ("capability events", Order::OldestFirst),
                owner,
                facets,
                &page,
            )
        })
    }

    async fn purge_capability_events(&self, purge: Purge) -> Result<u64> {
        self.knowledge(|data, _| Ok(data.capability_events.purge(&purge).len() as u64))
    }

    async fn erase_capabilities(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.knowledge(|data, _| {
            Ok(data.capabilities.erase_after(&mut data.capability_events, owner, limit))
        })
    }
}
