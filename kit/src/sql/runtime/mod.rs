//! The runtime store's protocol.
//!
//! A transaction takes its locks in one order, each group sorted: inbound lanes, conversation
//! heads, sessions, approvals, outbound lanes.

mod approvals;
mod deliveries;
mod erase;
mod history;
mod queues;
mod tool_steps;
mod turns;
mod upgrade;

pub(super) use history::Thread;
pub(super) use queues::enqueue;
