//! Capabilities. An event is written under its capability's lock, and ordered by the revision it made.

use async_trait::async_trait;
use storewright_roles::{CAPABILITIES, CAPABILITY_EVENTS, Role};

use crate::Feature::Capabilities;
use crate::knowledge::{
    Capability, CapabilityChange, CapabilityEvent, CapabilityName, CapabilityStore,
};
use crate::runtime::Order;
use crate::sql::query::{BY_ID, Stored, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision, Unreadable};

impl Textual for CapabilityName {}

impl Stored for Capability {
    const ROLE: &'static Role = &CAPABILITIES;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("name", &self.name)
            .set("installed", &self.installed)
            .pack("previous", &self.previous)
            .pack("reviews", &self.reviews)
            .pack("revoked", &self.revoked)
            .pack("grants", &self.grants)
            .revision("id", self.revision)
            .set("updated_at", &self.updated_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            name: row.get("name")?,
            installed: row.get("installed")?,
            previous: row.unpack("previous")?,
            reviews: row.unpack("reviews")?,
            revoked: row.unpack("revoked")?,
            grants: row.unpack("grants")?,
            revision: row.revision("id")?,
            updated_at: row.get("updated_at")?,
        })
    }
}

impl Stored for CapabilityEvent {
    const ROLE: &'static Role = &CAPABILITY_EVENTS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("id", &self.id)
            .set("name", &self.name)
            .set("actor", &self.actor)
            .pack("action", &self.action)
            .set("created_at", &self.created_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            actor: row.get("actor")?,
            action: row.unpack("action")?,
            created_at: row.get("created_at")?,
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
                let place = of(owner).with("name", &change.name);
                let changed =
                    cx.decide(place, |current, now| change.apply(current, *expected, now)).await?;
                if let Revised::Applied(capability) = &changed {
                    let event = change.to_event(capability.updated_at);
                    cx.add(of(owner).with("number", &capability.revision.number), &event).await?;
                }
                Ok(changed)
            }
        )
    }

    async fn capability(&self, owner: &Owner, name: &CapabilityName) -> Result<Option<Capability>> {
        reading!(self.with(Capabilities)?, "capability", |cx, owner, name| {
            cx.find(of(owner).with("name", name))
        })
    }

    async fn capabilities(&self, owner: &Owner, page: PageRequest) -> Result<Page<Capability>> {
        reading!(self.with(Capabilities)?, "capabilities", |cx, owner, page| {
            cx.list(of(owner), BY_ID, page)
        })
    }

    async fn capability_events(
        &self,
        owner: &Owner,
        name: &CapabilityName,
        page: PageRequest,
    ) -> Result<Page<CapabilityEvent>> {
        reading!(self.with(Capabilities)?, "capability_events", |cx, owner, name, page| {
            cx.list(of(owner).with("name", name), (&["number"], Order::OldestFirst), page)
        })
    }

    async fn purge_capability_events(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Capabilities)?, "purge_capability_events", |cx, purge| {
            cx.purge_old(&CAPABILITY_EVENTS, "created_at", purge)
        })
    }

    async fn erase_capabilities(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Capabilities)?, "erase_capabilities", |cx, owner, limit| {
            cx.erase_family((&CAPABILITIES, &CAPABILITY_EVENTS), owner, *limit)
        })
    }
}
