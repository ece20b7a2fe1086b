//! The runtime store's protocol.
//!
//! A transaction takes its locks in one order, each group sorted: schedules, inbound lanes, conversation
//! heads, sessions, approvals, outbound lanes.

mod approvals;
mod cascade;
mod deliveries;
mod due;
mod erase;
mod finished_runs;
mod history;
mod leftovers;
mod liveness;
mod present;
mod queues;
mod session_tags;
mod tool_steps;
mod turns;
mod upgrade;
mod upkeep;

pub(super) use cascade::{Cascade, crumb_log_id};
pub(super) use due::{Due, advance_due};
pub(super) use history::Thread;
pub(super) use leftovers::{Leftovers, Run, clear, old_runs};
pub(super) use liveness::{Liveness, attempt_at, conversation_of};
pub(super) use present::Present;
pub(super) use queues::{Firings, enqueue_firings};
pub(super) use session_tags::{fill_tag_index, forget_tags, index_tags, tag_id};
