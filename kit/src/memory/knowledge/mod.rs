//! The tables behind the stores of knowledge and state.

mod blackboard;
mod capabilities;
mod entities;
mod facts;
mod skills;

use jiff::Timestamp;

use super::MemoryStore;
use super::cabinet::Cabinet;
use crate::Owner;
use crate::Result;
use crate::knowledge::{Capability, CapabilityEvent, Entity, Fact};

#[derive(Default)]
pub(super) struct Knowledge {
    entities: Cabinet<Entity>,
    entries: Cabinet<blackboard::Posted>,
    facts: Cabinet<Fact>,
    skills: Cabinet<skills::Installed>,
    capabilities: Cabinet<Capability>,
    capability_events: Cabinet<CapabilityEvent>,
}

impl Knowledge {
    /// Removes one of an owner's records, and says whether there was one.
    pub(super) fn erase_one(&mut self, owner: &Owner) -> bool {
        self.entities.erase_one(owner, None)
            || self.entries.erase_one(owner, None)
            || self.facts.erase_one(owner, None)
            || self.skills.erase_one(owner, None)
            || self.capability_events.erase_one(owner, None)
            || self.capabilities.erase_one(owner, None)
    }
}

impl MemoryStore {
    fn knowledge<T>(&self, call: impl FnOnce(&mut Knowledge, Timestamp) -> Result<T>) -> Result<T> {
        self.step(|data, now| call(&mut data.knowledge, now))
    }
}
