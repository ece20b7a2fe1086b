//! The tables behind the operations stores.

mod connections;
mod quality;
mod sandboxes;
mod schedules;
mod secrets;
mod snapshots;
mod tasks;
mod traces;
mod usage;

use jiff::Timestamp;

use super::MemoryStore;
use super::cabinet::Cabinet;
use crate::Owner;
use crate::Result;
use crate::operations::{
    Authorization, Budget, Connection, Reservation, Sandbox, Schedule, Score, SecretInfo, Snapshot,
    Span, Task, Trace, Usage,
};

#[derive(Default)]
pub(super) struct Operations {
    schedules: Cabinet<Schedule>,
    tasks: Cabinet<Task>,
    sandboxes: Cabinet<Sandbox>,
    authorizations: Cabinet<Authorization>,
    connections: Cabinet<Connection>,
    secrets: Cabinet<SecretInfo>,
    secret_versions: Cabinet<secrets::Kept>,
    traces: Cabinet<Trace>,
    spans: Cabinet<Span>,
    usage: Cabinet<Usage>,
    budgets: Cabinet<Budget>,
    reservations: Cabinet<Reservation>,
    subjects: Cabinet<snapshots::Head>,
    snapshots: Cabinet<Snapshot>,
    scores: Cabinet<Score>,
}

impl Operations {
    /// Removes one of an owner's records, and says whether there was one.
    pub(super) fn erase_one(&mut self, owner: &Owner) -> bool {
        self.tasks.erase_one(owner, None)
            || self.sandboxes.erase_one(owner, None)
            || self.authorizations.erase_one(owner, None)
            || self.connections.erase_one(owner, None)
            || self.secret_versions.erase_one(owner, None)
            || self.secrets.erase_one(owner, None)
            || self.spans.erase_one(owner, None)
            || self.traces.erase_one(owner, None)
            || self.usage.erase_one(owner, None)
            || self.reservations.erase_one(owner, None)
            || self.budgets.erase_one(owner, None)
            || self.snapshots.erase_one(owner, None)
            || self.subjects.erase_one(owner, None)
            || self.scores.erase_one(owner, None)
    }
}

impl MemoryStore {
    fn operations<T>(
        &self,
        call: impl FnOnce(&mut Operations, Timestamp) -> Result<T>,
    ) -> Result<T> {
        self.step(|data, now| call(&mut data.operations, now))
    }
}
