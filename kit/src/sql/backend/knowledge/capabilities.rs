//! Capabilities. An event is written under its capability's lock, and ordered by the revision it made.

use async_trait::async_trait;

use crate::Feature::Capabilities;
use crate::knowledge::{
    Capability, CapabilityChange, CapabilityEvent, CapabilityName, CapabilityStore,
};
use crate::runtime::Order;
use crate::sql::query::{Stored, by_id, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, tables};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision, Unreadable};

impl Textual for CapabilityName {}

impl Stored for Capability {
    type Table = tables::Capabilities;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::NAME, &self.name)
            .set(Col::INSTALLED, &self.installed)
            .pack(Col::PREVIOUS, &self.previous)
            .pack(Col::REVIEWS, &self.reviews)
            .pack(Col::REVOKED, &self.revoked)
            .pack(Col::GRANTS, &self.grants)
            .revision(Col::ID, self.revision)
            .set(Col::UPDATED_AT, &self.updated_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            name: row.get(Col::NAME)?,
            installed: row.get(Col::INSTALLED)?,
            previous: row.unpack(Col::PREVIOUS)?,
            reviews: row.unpack(Col::REVIEWS)?,
            revoked: row.unpack(Col::REVOKED)?,
            grants: row.unpack(Col::GRANTS)?,
            revision: row.revision(Col::ID)?,
            updated_at: row.get(Col::UPDATED_AT)?,
        })
    }
}

impl Stored for CapabilityEvent {
    type Table = tables::CapabilityEvents;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .set(Col::NAME, &self.name)
            .set(Col::ACTOR, &self.actor)
            .pack(Col::ACTION, &self.action)
            .set(Col::CREATED_AT, &self.created_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            name: row.get(Col::NAME)?,
            actor: row.get(Col::ACTOR)?,
            action: row.unpack(Col::ACTION)?,
            created_at: row.get(Col::CREATED_AT)?,
        })
    }
}

#[async_trait]
impl CapabilityStore for Optional<'_> {
    async fn change_capability(
        &self,
        owner: &Owner,
        change: CapabilityChange,
        expected: Option<Revision>,
    ) -> Result<Revised<Capability>> {
        writing!(
            self.with(Capabilities)?,
            "change_capability",
            |cx, owner, change, expected| async {
                let place = of(owner).with(Col::NAME, &change.name);
                let changed =
                    cx.decide(place, |current, now| change.apply(current, *expected, now)).await?;
                if let Revised::Applied(capability) = &changed {
                    let event = change.to_event(capability.updated_at);
                    cx.add(of(owner).with(Col::NUMBER, &capability.revision.number), &event)
                        .await?;
                }
                Ok(changed)
            }
        )
    }

    async fn capability(&self, owner: &Owner, name: &CapabilityName) -> Result<Option<Capability>> {
        reading!(self.with(Capabilities)?, "capability", |cx, owner, name| {
            cx.find(of(owner).with(Col::NAME, name))
        })
    }

    async fn capabilities(&self, owner: &Owner, page: PageRequest) -> Result<Page<Capability>> {
        reading!(self.with(Capabilities)?, "capabilities", |cx, owner, page| {
            cx.list(of(owner), by_id(Order::OldestFirst), page)
        })
    }

    async fn capability_events(
        &self,
        owner: &Owner,
        name: &CapabilityName,
        page: PageRequest,
    ) -> Result<Page<CapabilityEvent>> {
        reading!(self.with(Capabilities)?, "capability_events", |cx, owner, name, page| {
            cx.list(of(owner).with(Col::NAME, name), (&[Col::NUMBER], Order::OldestFirst), page)
        })
    }

    async fn purge_capability_events(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Capabilities)?, "purge_capability_events", |cx, purge| {
            cx.purge_old(tables::CapabilityEvents, Col::CREATED_AT, purge)
        })
    }

    async fn erase_capabilities(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Capabilities)?, "erase_capabilities", |cx, owner, limit| {
            cx.erase_family((tables::Capabilities, tables::CapabilityEvents), owner, *limit)
        })
    }
}
