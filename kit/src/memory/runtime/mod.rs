//! The tables behind [`RuntimeStore`](crate::runtime::RuntimeStore).

mod approvals;
mod conversations;
mod deliveries;
mod history;
mod items;
mod leases;
mod liveness;
mod queues;
mod tool_steps;
mod turns;

use jiff::Timestamp;

use super::MemoryStore;
use crate::Result;
use crate::backend::Firings;
use crate::runtime::{Direction, Lease};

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
    /// Enqueues a schedule's events, unless one that stands in for them is still waiting.
    fn enqueue_firings(&mut self, firings: &Firings, now: Timestamp) {
        let Firings { owner, queue, conversation, events, is_served_by, .. } = firings;
        let stands_in = |row: &items::Row| {
            row.item.state.is_open()
                && row.item.queue == *queue
                && row.lease_end().is_none()
                && row.item.key.as_ref().is_some_and(is_served_by)
        };
        if !self.at(now).inbound.unfinished(owner, Some(conversation)).any(stands_in) {
            self.inbound.enqueue(owner, events);
        }
    }

    pub(super) fn holds(&self, lease: &Lease) -> bool {
        self.items(lease.direction).held(lease).is_some()
    }

    /// Brings the queues to `now`.
    fn at(&mut self, now: Timestamp) -> &mut Self {
        self.inbound.move_to(now);
        self.outbound.move_to(now);
        self
    }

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
    /// Whether `lease` has not ended, for code that cannot await.
    #[doc(hidden)]
    pub fn holds(&self, lease: &Lease) -> bool {
        self.lock().runtime.holds(lease)
    }

    /// For a call that is given the leases that it works under.
    fn leased<T>(&self, call: impl FnOnce(&mut Runtime, Timestamp) -> Result<T>) -> Result<T> {
        self.unfenced_step(|data, now| call(data.runtime.at(now), now))
    }

    fn runtime<T>(&self, call: impl FnOnce(&mut Runtime, Timestamp) -> Result<T>) -> Result<T> {
        self.step(|data, now| call(data.runtime.at(now), now))
    }
}
