//! What an agent knows and keeps between turns. Each store is optional: see
//! [`Feature`](crate::Feature).

mod blackboard;

pub use blackboard::{BlackboardStore, Entry, ExecutionId, NewEntry};
