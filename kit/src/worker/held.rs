//! The leases that a worker holds, timed on its own monotonic clock.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio::time::Instant;

use crate::runtime::fence::Fence;
use crate::runtime::{Claim, Lease, LeaseToken};

/// How often the store is asked whether the leases of unfinished items have ended.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct HeldLeases {
    leases: HashMap<LeaseToken, Held>,
    length: Duration,
    next_review: Option<Instant>,
    next_check: Option<Instant>,
    overdue: bool,
}

pub(super) struct Held {
    pub lease: Lease,
    pub attempt: u16,
    pub stage: Stage,
    /// The store answers, but someone else has this lease's conversation locked.
    pub is_locked_out: bool,
    /// `None` once the store has said that the lease has ended.
    ends: Option<Instant>,
    renewal_answered: bool,
    strikes: u8,
}

pub(super) enum Stage {
    Waiting,
    Running(AbortHandle, Arc<Fence>),
    /// Its handler has been told to stop, and the item goes back once it has.
    Stopping,
    /// It is on its way back to the store, unstarted.
    Released,
    /// Its result is on the way to the store, which alone decides whether it is too late.
    Finished,
}

/// What is due.
#[derive(Default)]
pub(super) struct Review {
    pub renew: Vec<Lease>,
    pub run_out: Vec<LeaseToken>,
}

impl HeldLeases {
    pub fn new(length: Duration) -> Self {
        Self { leases: HashMap::new(), length, next_review: None, next_check: None, overdue: false }
    }

    pub fn len(&self) -> usize {
        self.leases.len()
    }

    pub fn insert(&mut self, claim: &Claim, sent: Instant) {
        let held = Held {
            lease: claim.lease.clone(),
            attempt: claim.item.attempts,
            stage: Stage::Waiting,
            is_locked_out: false,
            ends: Some(sent + self.length),
            renewal_answered: false,
            strikes: 0,
        };
        self.leases.insert(claim.lease.token, held);
        let due = sent + self.length / 3;
        self.next_review = Some(self.next_review.map_or(due, |next| next.min(due)));
        self.next_check.get_or_insert(sent + CHECK_INTERVAL);
    }

    pub fn get_mut(&mut self, token: LeaseToken) -> Option<&mut Held> {
        self.leases.get_mut(&token)
    }

    pub fn remove(&mut self, token: LeaseToken) -> Option<Held> {
        self.leases.remove(&token)
    }

    pub fn is_releasing(&self) -> bool {
        self.leases.values().any(|held| matches!(held.stage, Stage::Released))
    }

    /// Records the store's answer to a renewal: the lease's new end, or that it has ended.
    pub fn renewed(&mut self, token: LeaseToken, ends: Option<Instant>) {
        if let Some(held) = self.get_mut(token) {
            held.ends = held.ends.zip(ends).map(|(old, new)| old.max(new));
            (held.renewal_answered, held.is_locked_out) = (true, false);
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.next_review.into_iter().chain(self.next_check).min()
    }

    /// The leases to ask the store about, if that is due.
    pub fn check(&mut self, now: Instant) -> Option<Vec<Lease>> {
        self.next_check.take_if(|due| *due <= now)?;
        self.next_check = Some(now + CHECK_INTERVAL).filter(|_| !self.leases.is_empty());
        let unfinished = |held: &&Held| matches!(held.stage, Stage::Waiting | Stage::Running(..));
        Some(self.leases.values().filter(unfinished).map(|held| held.lease.clone()).collect())
    }

    /// Six times in a lease's length, picks those with a third of it spent. A renewal that fails
    /// or hangs is thus followed by three more before the lease runs out.
    pub fn review(&mut self, now: Instant) -> Option<Review> {
        self.next_review.take_if(|due| *due <= now)?;
        let (mut review, mut next) = (Review::default(), now + self.length / 6);
        for (token, held) in &self.leases {
            let Some(ends) = held.ends else { continue };
            match held.stage {
                _ if ends > now => next = next.min(ends),
                Stage::Released | Stage::Finished => self.overdue = true,
                Stage::Waiting | Stage::Running(..) | Stage::Stopping => {
                    review.run_out.push(*token);
                    continue;
                }
            }
            if ends + self.length / 3 <= now + self.length {
                review.renew.push(held.lease.clone());
            }
        }
        self.next_review = Some(next).filter(|_| !self.leases.is_empty());
        Some(review)
    }

    /// Whether a result waits under a lease that has run out, so a claim might take its item. No
    /// claim can take one whose conversation is locked.
    pub fn has_overdue(&mut self, now: Instant) -> bool {
        let run_out =
            |held: &Held| !held.is_locked_out && held.ends.is_some_and(|ends| ends <= now);
        self.overdue = self.overdue && self.leases.values().any(run_out);
        self.overdue
    }
}

impl Held {
    /// Whether to send a result again after the store was unavailable. In an outage, always. But
    /// one that keeps failing while renewals get through would hold its conversation for ever.
    pub fn may_repeat(&mut self) -> bool {
        self.strikes += u8::from(std::mem::take(&mut self.renewal_answered));
        self.strikes < 3
    }
}
