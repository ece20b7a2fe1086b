//! The tables behind the stores of a session-based host.

mod blobs;
mod checkpoints;
mod crumbs;
mod documents;
mod graph;
mod loops;
mod records;
mod search;
mod task_runs;

use jiff::Timestamp;

use self::search::Corpus;
use super::MemoryStore;
use crate::memory::cabinet::{Cabinet, facet};
use crate::sessions::{Checkpoint, Document, Loop, Node, Session, TaskRun, Towards};
use crate::{ConversationId, Limit, Owner, Result, RunId};

#[derive(Default)]
pub(super) struct Sessions {
    records: Cabinet<Session>,
    checkpoints: Cabinet<Checkpoint>,
    loops: Cabinet<Loop>,
    iterations: Cabinet<loops::Pass>,
    crumbs: Cabinet<crumbs::Entry>,
    crumb_logs: Cabinet<crumbs::Log>,
    task_runs: Cabinet<TaskRun>,
    nodes: Corpus<Node>,
    edges: Cabinet<graph::Link>,
    documents: Corpus<Document>,
    blobs: Cabinet<blobs::Kept>,
}

impl Sessions {
    /// Removes one of an owner's records, and says whether there was one.
    pub(super) fn erase_one(&mut self, owner: &Owner) -> bool {
        self.checkpoints.erase_one(owner, None)
            || self.iterations.erase_one(owner, None)
            || self.loops.erase_one(owner, None)
            || self.crumbs.erase_one(owner, None)
            || self.crumb_logs.erase_one(owner, None)
            || self.task_runs.erase_one(owner, None)
            || self.edges.erase_one(owner, None)
            || self.blobs.erase_one(owner, None)
            || self.records.erase_one(owner, None)
            || self.nodes.erase(owner, Limit::ONE) > 0
            || self.documents.erase(owner, Limit::ONE) > 0
    }

    /// The same for a conversation's records, its crumbs apart.
    pub(super) fn erase_one_in(&mut self, owner: &Owner, id: &ConversationId) -> bool {
        let of_session = || facet("session", Some(id));
        let first_loop = self.loops.all(owner, [of_session()]).next().map(|it| it.id);
        let first_node = self.nodes.records.all(owner, [of_session()]).next().map(|it| it.id);
        self.checkpoints.erase_one(owner, of_session())
            || self.task_runs.erase_one(owner, of_session())
            || first_loop.is_some_and(|id| {
                self.iterations.erase_one(owner, facet("loop", Some(id)))
                    || self.loops.remove(owner, &id).is_some()
            })
            || first_node.is_some_and(|id| {
                self.edges.erase_one(owner, graph::from(id, Towards::Both))
                    || self.nodes.remove(owner, &id)
            })
            || self.records.remove(owner, id).is_some()
    }

    pub(super) fn has_checkpoint(&self, owner: &Owner, run: &RunId) -> bool {
        self.checkpoints.get(owner, run).is_some()
    }

    pub(super) fn has_checkpoint_in(&self, owner: &Owner, id: &ConversationId) -> bool {
        self.checkpoints.all(owner, [facet("session", Some(id))]).next().is_some()
    }
}

impl MemoryStore {
    fn tables<T>(&self, call: impl FnOnce(&mut Sessions, Timestamp) -> Result<T>) -> Result<T> {
        self.step(|data, now| call(&mut data.sessions, now))
    }
}
