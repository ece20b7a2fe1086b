use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

macro_rules! laws {
    ($($variant:ident $name:literal $sentence:literal)*) => {
        /// A rule that every store keeps. Its name is stable, and every case checks one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Law {
            $(#[doc = concat!("`", $name, "`: ", $sentence)] $variant,)*
        }

        impl Law {
            /// Every law, in the order of the book.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The law's name, such as `queue.dedup`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What holds.
            pub fn sentence(self) -> &'static str {
                match self {
                    $(Self::$variant => $sentence,)*
                }
            }
        }
    };
}

laws! {
    OwnerIsolation "owner.isolation"
    "Every call checks its owner, by kind and id, and another owner's record looks like a missing one."
    OwnerErase "owner.erase"
    "All that is held for an owner or a conversation can be erased in bounded batches, which ends its leases and touches nothing else."
    KeyExact "key.exact"
    "Text keys compare byte for byte: case, accents and trailing spaces matter, and no character is special."
    ValueExact "value.exact"
    "JSON, free text and instants return equal to what was stored."
    PageBounded "page.bounded"
    "No call returns more records than its limit, or more than 64 MiB."
    PageComplete "page.complete"
    "A walk over pages yields each record that existed throughout exactly once, in order, and can resume from its end."
    PageCursor "page.cursor"
    "A malformed cursor is invalid, and one from another owner or query reveals nothing."
    WriteAtomic "write.atomic"
    "A call takes effect wholly or not at all, even if its future is dropped; calls on leases are atomic for each lease."
    WriteDurable "write.durable"
    "What was acknowledged is seen by every other handle, and after reopening."
    PurgeBounded "purge.bounded"
    "Nothing is deleted unless asked; a purge keeps to its cut-off and limit, returns a count, and never removes live work."
    LimitsDeclared "limits.declared"
    "A store takes everything up to the limits that it declares; beyond them it refuses the call and writes nothing."
    CloseOnce "close.once"
    "Closing lets calls in flight finish, refuses new ones, leaves other handles open, and is harmless twice."
    QueueDedup "queue.dedup"
    "There is one item per owner, queue and key; the first write wins, and every other gets its id."
    QueueExclusive "queue.exclusive"
    "A conversation has at most one current lease in a queue, across all handles, and a claim never exceeds its limit or its queue."
    QueueOrder "queue.order"
    "A conversation's items are handed out in the order they were enqueued; nothing overtakes one that is leased or waiting to retry."
    QueueLive "queue.live"
    "No item is stranded: repeated claims reach every due item, longest-waiting conversation first."
    QueueAttempts "queue.attempts"
    "Each claim spends an attempt and a release gives it back; at its cap an item is dead, keeps its last error and unblocks its conversation."
    LeaseExpiry "lease.expiry"
    "An item is claimable once its lease or delay ends and not before, and the claim says if the last attempt vanished."
    LeaseFenced "lease.fenced"
    "Each claim has its own token, and calls on a lease that has ended report it lost and change nothing."
    LeaseRepeatable "lease.repeatable"
    "Repeating the same kind of completion with the lease that made it reports that it is done, and writes nothing."
    OutboundReceipt "outbound.receipt"
    "Completing an outbound item stores its provider's receipt in the same atomic step."
    OutboundDelivery "outbound.delivery"
    "A delivery report is recorded once per owner, receipt and status, in any order, and the item shows them all."
    HistoryIdempotent "history.idempotent"
    "There is one message per owner, conversation and key while it is stored; a repeat changes nothing and returns the first."
    HistoryOrder "history.order"
    "Messages return in append order whatever the clock does, a batch stays contiguous, and a follower misses none."
    HistoryWindow "history.window"
    "A window or a trim keeps the newest messages that fit, and never starts with a tool message."
    StepFirstWins "step.first-wins"
    "A saved result is never overwritten or abandoned; exactly one save wins, and every other gets its record."
    StepIntent "step.intent"
    "Exactly one begin is told that a step is fresh; the others learn its result, or that its outcome is unknown."
    StepMismatch "step.mismatch"
    "A begin or save with another tool or input than the stored step's is told so, and changes nothing."
    StepRetention "step.retention"
    "A purge removes whole runs, and spares any whose conversation has an open inbound item or a pending approval."
    ApprovalIdempotent "approval.idempotent"
    "There is one approval per owner and key; asking again returns its present state and never reopens it."
    ApprovalMismatch "approval.mismatch"
    "The same key with another subject is a conflict."
    ApprovalOnce "approval.once"
    "Of all decisions, cancellations and expiries exactly one wins; a late decision expires the approval, and one not allowed changes nothing."
    ApprovalResume "approval.resume"
    "A winning decision or expiry enqueues its resume event in the same atomic step, exactly once."
    TurnAtomic "turn.atomic"
    "A turn writes all its parts and completes its item, or with a lost lease or a conflict writes nothing."
    TurnAbsorb "turn.absorb"
    "A lease holder can read the items waiting behind its own, and a turn can complete exactly the next of them."
    ModelAgrees "model.agrees"
    "Any sequence of calls gets the answers that the memory store gives, wherever the contract allows only one."

    BlackboardScope "blackboard.scope"
    "An entry is invisible to every other execution, and clearing one execution spares the others."
    BlackboardRevision "blackboard.revision"
    "Of the writers that expect one revision exactly one wins, and the others learn the current one; no revision outlives its entry."
    BlackboardExpiry "blackboard.expiry"
    "An entry lasts for its lifetime, 24 hours by default, from its latest put; then every call treats it as missing."
}

impl fmt::Display for Law {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Law {
    type Err = storewright::Error;
    fn from_str(name: &str) -> storewright::Result<Self> {
        let found = Self::ALL.iter().copied().find(|law| law.name() == name);
        found.ok_or_else(|| Self::Err::invalid("law", format_args!("none is named {name:?}")))
    }
}

impl Serialize for Law {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name())
    }
}
