//! The protocol of the stores of a session-based host.
//!
//! Locks are taken in one order: a conversation's head, its session, checkpoints, runs of crumbs.
//! A loop is locked before its iterations, and a node or a document before its edges and vector.

mod checkpoints;
mod crumbs;
mod documents;
mod graph;
mod idle;
mod loops;
mod old_crumbs;
mod records;
mod search;
mod tagged;
mod task_runs;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sessions::{
    AgentId, CrumbKind, DocumentId, LoopId, LoopStatus, ModelName, NodeId, Relation, TaskName,
    TaskRunId, TaskRunStatus, ToolCallId,
};
use crate::sql::table::{Col, Record, TableDef};
use crate::sql::value::Textual;
use crate::{Json, Result, Unreadable};

impl Textual for AgentId {}
impl Textual for CrumbKind {}
impl Textual for DocumentId {}
impl Textual for LoopId {}
impl Textual for LoopStatus {}
impl Textual for ModelName {}
impl Textual for NodeId {}
impl Textual for Relation {}
impl Textual for TaskName {}
impl Textual for TaskRunId {}
impl Textual for TaskRunStatus {}
impl Textual for ToolCallId {}

/// A collection as a JSON column has it, which is NULL for an empty one.
fn packed<T: Serialize + Default + PartialEq>(items: &T) -> Result<Option<Json>> {
    (*items != T::default()).then(|| Json::encode(items)).transpose()
}

fn unpacked<T: DeserializeOwned + Default, R: TableDef>(
    row: &Record<'_, R>,
    column: Col<R>,
) -> Result<T, Unreadable> {
    row.unpack(column).map(Option::unwrap_or_default)
}
