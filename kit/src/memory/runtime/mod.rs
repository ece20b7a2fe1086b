//! The tables behind [`RuntimeStore`](crate::runtime::RuntimeStore).

mod approvals;
mod deliveries;
mod history;
mod items;
mod leases;
mod queues;
mod tool_steps;
mod turns;

use jiff::Timestamp;

use super::MemoryStore;
use crate::Result;
use crate::runtime::Direction;

#[derive(Default)]
pub(super) struct Runtime {
    inbound: items::Items,
    outbound: items::Items,
    deliveries: deliveries::Deliveries,
    history: history::History,
    steps: tool_steps::Steps,
    approvals: approvals::Approvals,
}

impl Runtime {
    fn items(&self, direction: Direction) -> &items::Items {
        match direction {
            Direction::Inbound => &self.inbound,
            Direction::Outbound => &self.outbound,
        }
    }

    fn items_mut(&mut self, direction: Direction) -> &mut items::Items {
        match direction {
            Direction::Inbound => &mut self.inbound,
            Direction::Outbound => &mut self.outbound,
        }
    }
}

impl MemoryStore {
    fn runtime<T>(&self, call: impl FnOnce(&mut Runtime, Timestamp) -> Result<T>) -> Result<T> {
        self.step(|data, now| {
            data.runtime.inbound.move_to(now);
            data.runtime.outbound.move_to(now);
            call(&mut data.runtime, now)
        })
    }
}
