//! The tables behind the stores of knowledge and state.

mod blackboard;

use jiff::Timestamp;

use super::MemoryStore;
use super::shelf::Shelf;
use crate::Result;
use crate::knowledge::Entry;

#[derive(Default)]
pub(super) struct Knowledge {
    entries: Shelf<Entry>,
}

impl MemoryStore {
    fn knowledge<T>(&self, call: impl FnOnce(&mut Knowledge, Timestamp) -> Result<T>) -> Result<T> {
        self.step(|data, now| call(&mut data.knowledge, now))
    }
}
