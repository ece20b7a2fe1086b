//! Checks a lease in the transaction that writes under it.
//!
//! The lease's row stays locked until the commit. So a cancellation, an erasure or a takeover comes
//! either before the write, which then fails, or after it, and then sees it. The lock is shared, so
//! that a handler's open transaction does not keep out its own steps and other writes.

use uuid::Uuid;

use crate::rows::Lock;
use crate::runtime::fence::Guard;
use crate::runtime::{ItemId, Lease, QueueName};
use crate::sql::query::{Context, Select};
use crate::sql::table::Col;
use crate::{ConversationId, Digest, Error, Owner, Result};

/// The id of a conversation's row in a queue: 128 bits of a digest, in hex. Any process can tell it
/// without asking, and sort by it to lock.
pub(crate) fn lane_id(owner: &Owner, queue: &QueueName, conversation: &ConversationId) -> String {
    let parts = [&owner.to_string(), queue.as_str(), conversation.as_str()];
    format!("{:032x}", Digest::of_parts(&parts).short())
}

/// The id of a child's own lane. It sorts after those of conversations, and has all of the child's id
/// but the first digit, which is 0 in a UUIDv7.
pub(crate) fn child_lane_id(child: ItemId) -> String {
    format!("z{:031x}", Uuid::from(child).as_u128())
}

/// The child that has this lane to itself, if one does.
pub(crate) fn child_of_lane(lane: &str) -> Option<ItemId> {
    let digits = u128::from_str_radix(lane.strip_prefix('z')?, 16).ok()?;
    Some(Uuid::from_u128(digits).into())
}

pub(crate) fn lane_of(lease: &Lease) -> String {
    match lease.is_child {
        true => child_lane_id(lease.item),
        false => lane_id(&lease.owner, &lease.queue, &lease.conversation),
    }
}

/// Locks the lease's lane, and fails if the lease has ended.
pub(crate) async fn hold_lease(cx: &mut Context<'_>, lease: &Lease) -> Result<()> {
    let (_, lanes) = cx.layout.queues(lease.direction);
    let lane = lanes.is(Col::ID, &lane_of(lease));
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
