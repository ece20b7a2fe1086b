use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Direction, Item, ItemId, QueueName, Receipt};
use crate::contract::keys::{text_id, uuid_id};
use crate::contract::limits::NAME_BYTES;
use crate::{ByteSize, ConversationId, Error, FailureText, Limit, Owner, Result};

text_id!(
    /// Names a worker for operators. It grants nothing: only a lease's token does. 1 to 64 bytes.
    WorkerName, "worker", NAME_BYTES
);
uuid_id!(
    /// The random token of one claim.
    LeaseToken, "lease token", new_v4
);

/// The right to settle one item, from a claim until the lease ends.
///
/// A lease ends when it is settled, its item is cancelled or erased, or another claim takes the
/// item. One that has merely run out still works until then. Every field must match.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lease {
    /// Inbound or outbound.
    pub direction: Direction,
    /// The item's owner.
    pub owner: Owner,
    /// The item's queue.
    pub queue: QueueName,
    /// The item's conversation.
    pub conversation: ConversationId,
    /// The item.
    pub item: ItemId,
    /// What sets this claim apart from every other.
    pub token: LeaseToken,
}

/// A request for work from one queue, across all owners.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClaimRequest {
    /// The queue to take from.
    pub queue: QueueName,
    /// Who is asking.
    pub worker: WorkerName,
    /// The most items to take.
    pub limit: Limit,
    /// How long each lease lasts unless it is renewed.
    pub lease: Duration,
}

/// A claimed item.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim {
    /// The right to settle it.
    pub lease: Lease,
    /// The item, with this attempt counted.
    pub item: Item,
    /// When another claim may take it.
    pub expires_at: Timestamp,
    /// The attempt before this one vanished without an answer, so it may have had effects.
    /// A released claim is no attempt, and leaves this as it was. So does a requeue.
    pub effects_unknown: bool,
}

/// What one claim found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claims {
    /// The items taken, longest-waiting conversation first.
    pub claimed: Vec<Claim>,
    /// Items that this call made dead: their last attempt had vanished, or they were unreadable.
    pub dead: Vec<DeadItem>,
}

/// An item that has just become dead.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadItem {
    /// The item.
    pub id: ItemId,
    /// Its owner.
    pub owner: Owner,
    /// Its conversation.
    pub conversation: ConversationId,
    /// Why it is dead.
    pub error: FailureText,
}

/// A lease, and how its holder ends it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settlement {
    lease: Lease,
    action: Settle,
}

/// The ways to end a lease.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Settle {
    /// The item is done. An outbound one may have a receipt.
    Complete(Option<Receipt>),
    /// The attempt failed. The item is tried again after the delay, or is dead at its cap.
    Retry(FailureText, Duration),
    /// The attempt failed, and the item is dead.
    GiveUp(FailureText),
    /// No attempt was made. The item gets it back, and can be claimed after the delay.
    Release(Duration),
}

/// What a [`Settlement`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Settled {
    /// The item is now done.
    Done,
    /// This lease had completed the item already, in the same way. Nothing changed.
    AlreadyDone,
    /// The item is pending again.
    Pending,
    /// The item is now dead.
    Dead,
    /// The lease had ended. Nothing changed.
    LeaseLost,
}

/// What renewing a lease did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Renewal {
    /// The lease now lasts until this instant.
    Until(Timestamp),
    /// The lease had ended. Nothing changed.
    LeaseLost,
}

impl Lease {
    /// The lease on `item` that `token` stands for.
    pub fn new(direction: Direction, item: &Item, token: LeaseToken) -> Self {
        Self {
            direction,
            owner: item.owner.clone(),
            queue: item.queue.clone(),
            conversation: item.conversation.clone(),
            item: item.id,
            token,
        }
    }
}

impl ClaimRequest {
    /// Asks for one item, for 30 seconds.
    pub fn new(queue: QueueName, worker: WorkerName) -> Self {
        Self { queue, worker, limit: Limit::ONE, lease: Duration::from_secs(30) }
    }

    /// Asks for up to `limit` items.
    #[must_use]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limit = limit;
        self
    }

    /// Sets how long each lease lasts.
    #[must_use]
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }
}

impl Claim {
    /// `item`, held under `lease` until `expires_at`.
    pub fn new(lease: Lease, item: Item, expires_at: Timestamp, effects_unknown: bool) -> Self {
        Self { lease, item, expires_at, effects_unknown }
    }
}

impl DeadItem {
    /// The item `id` is dead because of `error`.
    pub fn new(id: ItemId, owner: Owner, conversation: ConversationId, error: FailureText) -> Self {
        Self { id, owner, conversation, error }
    }
}

impl Settlement {
    /// The item is done.
    pub fn complete(lease: Lease) -> Self {
        Self { lease, action: Settle::Complete(None) }
    }

    /// The outbound item is done, and its provider answered with `receipt`.
    pub fn sent(lease: Lease, receipt: Receipt) -> Result<Self> {
        if lease.direction == Direction::Inbound {
            return Err(Error::invalid("receipt", "only an outbound item has one"));
        }
        Ok(Self { lease, action: Settle::Complete(Some(receipt)) })
    }

    /// The attempt failed; try again after `delay`.
    pub fn retry(lease: Lease, error: impl Into<FailureText>, delay: Duration) -> Self {
        Self { lease, action: Settle::Retry(error.into(), delay) }
    }

    /// The attempt failed, and another would too.
    pub fn give_up(lease: Lease, error: impl Into<FailureText>) -> Self {
        Self { lease, action: Settle::GiveUp(error.into()) }
    }

    /// No attempt was made; offer the item again after `delay`.
    pub fn release(lease: Lease, delay: Duration) -> Self {
        Self { lease, action: Settle::Release(delay) }
    }

    /// The lease to end.
    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    /// How to end it.
    pub fn action(&self) -> &Settle {
        &self.action
    }
}

impl ByteSize for Lease {
    fn byte_size(&self) -> usize {
        0
    }
}

impl ByteSize for Settlement {
    fn byte_size(&self) -> usize {
        0
    }
}
