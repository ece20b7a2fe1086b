//! The tables behind the stores of knowledge and state.

mod blackboard;
mod capabilities;
mod entities;
mod facts;
mod skills;

use jiff::Timestamp;

use super::MemoryStore;
use super::cabinet::Cabinet;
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

impl MemoryStore {
    fn knowledge<T>(&self, call: impl FnOnce(&mut Knowledge, Timestamp) -> Result<T>) -> Result<T> {
        self.step(|data, now| call(&mut data.knowledge, now))
    }
}
