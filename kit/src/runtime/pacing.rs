//! Waiting for a burst of messages to end, and noticing one that comes during a turn.

use std::time::Duration;

use jiff::Timestamp;

use super::Lease;
use crate::{ByteSize, time_after};

/// How long a claim waits for a conversation to go quiet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Debounce {
    /// The time since its newest item that counts as quiet.
    pub quiet: Duration,
    /// The longest that its oldest message waits for that.
    pub longest: Duration,
}

/// A running turn, for [`has_new_message`](super::QueueStore::has_new_message).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watch {
    /// Its lease.
    pub lease: Lease,
    /// How many of the items behind the leased one it answers too.
    pub absorbed: usize,
}

impl Debounce {
    /// Waits until `quiet` has passed since the newest item, or `longest` since the oldest.
    pub fn new(quiet: Duration, longest: Duration) -> Self {
        Self { quiet, longest }
    }

    /// When the wait ends for open items that were enqueued from `oldest` to `newest`.
    pub fn ends(self, oldest: Timestamp, newest: Timestamp) -> Timestamp {
        time_after(newest, self.quiet).min(time_after(oldest, self.longest))
    }
}

impl Watch {
    /// The turn of `lease`, which also answers the next `absorbed` items.
    pub fn new(lease: Lease, absorbed: usize) -> Self {
        Self { lease, absorbed }
    }
}

impl ByteSize for Watch {
    fn byte_size(&self) -> usize {
        0
    }
}
