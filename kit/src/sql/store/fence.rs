//! Checks a lease in the transaction that writes under it.
//!
//! The lease's row stays locked until the commit. So a cancellation, an erasure or a takeover comes
//! either before the write, which then fails, or after it, and then sees it. The lock is shared, so
//! that a handler's open transaction does not keep out its own steps and other writes.

use crate::rows::Lock;
use crate::runtime::fence::Guard;
use crate::runtime::{Lease, QueueName};
use crate::sql::query::{Context, Select};
use crate::sql::table::Col;
use crate::{ConversationId, Digest, Error, Owner, Result};

/// The id of a conversation's row in a queue: 128 bits of a digest, in hex. Any process can tell it
/// without asking, and sort by it to lock.
pub(crate) fn lane_id(owner: &Owner, queue: &QueueName, conversation: &ConversationId) -> String {
    let parts = [&owner.to_string(), queue.as_str(), conversation.as_str()];
    format!("{:032x}", Digest::of_parts(&parts).short())
}

/// Locks the lease's lane, and fails if the lease has ended.
pub(crate) async fn hold_lease(cx: &mut Context<'_>, lease: &Lease) -> Result<()> {
    let (_, lanes) = cx.layout.queues(lease.direction);
    let lane = lanes.is(Col::ID, &lane_id(&lease.owner, &lease.queue, &lease.conversation));
    let held = lane.and(lanes.is(Col::ITEM, &lease.item)).and(lanes.is(Col::TOKEN, &lease.token));
    let held = Select::new(lanes, held, 1).only(&[Col::ID]).lock(Lock::Share);
    held.first(cx).await?.map(drop).ok_or(Error::LeaseLost)
}

pub(super) async fn hold(cx: &mut Context<'_>, guard: &Guard) -> Result<()> {
    match guard {
        Guard::Item(lease) => hold_lease(cx, lease).await,
        Guard::Task(task) => {
            let table =
                cx.layout.holding(task.table).ok_or_else(|| super::not_enabled(task.table))?;
            table.select(task).lock(Lock::Share).first(cx).await?.map(drop).ok_or(Error::LeaseLost)
        }
    }
}
