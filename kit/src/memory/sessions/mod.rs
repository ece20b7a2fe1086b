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
use crate::Result;
use crate::memory::cabinet::Cabinet;
use crate::sessions::{Checkpoint, Document, Loop, Node, Session, TaskRun};

#[derive(Default)]
pub(super) struct Sessions {
    records: Cabinet<Session>,
    checkpoints: Cabinet<Checkpoint>,
    loops: Cabinet<Loop>,
    iterations: Cabinet<loops::Pass>,
    crumbs: Cabinet<crumbs::Entry>,
    task_runs: Cabinet<TaskRun>,
    nodes: Corpus<Node>,
    edges: Cabinet<graph::Link>,
    documents: Corpus<Document>,
    blobs: Cabinet<blobs::Kept>,
}

impl MemoryStore {
    fn tables<T>(&self, call: impl FnOnce(&mut Sessions, Timestamp) -> Result<T>) -> Result<T> {
        self.step(|data, now| call(&mut data.sessions, now))
    }
}
