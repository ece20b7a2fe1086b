//! The leases that a worker holds, timed on its own monotonic clock.

use std::collections::HashMap;
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio::time::Instant;

use crate::runtime::{Claim, Lease, LeaseToken};

pub(super) struct Holdings {
    leases: HashMap<LeaseToken, Held>,
    length: Duration,
    next_review: Option<Instant>,
    overdue: bool,
}

pub(super) struct Held {
    pub lease: Lease,
    pub attempt: u16,
    pub stage: Stage,
    /// `None` once the store has said that the lease has ended.
    ends: Option<Instant>,
    renewal_answered: bool,
    strikes: u8,
}

pub(super) enum Stage {
    Waiting,
    Running(AbortHandle),
    /// Its result is on the way to the store, which alone decides whether it is too late.
    Finished,
}

/// What is due.
#[derive(Default)]
pub(super) struct Review {
    pub renew: Vec<Lease>,
    pub run_out: Vec<LeaseToken>,
}

impl Holdings {
    pub fn new(length: Duration) -> Self {
        Self { leases: HashMap::new(), length, next_review: None, overdue: false }
    }

    pub fn len(&self) -> usize {
        self.leases.len()
    }

    pub fn insert(&mut self, claim: &Claim, sent: Instant) {
        let held = Held {
            lease: claim.lease.clone(),
            attempt: claim.item.attempts,
            stage: Stage::Waiting,
            ends: Some(sent + self.length),
            renewal_answered: false,
            strikes: 0,
        };
        self.leases.insert(claim.lease.token, held);
        let due = sent + self.length / 3;
        self.next_review = Some(self.next_review.map_or(due, |next| next.min(due)));
    }

    pub fn get_mut(&mut self, token: LeaseToken) -> Option<&mut Held> {
        self.leases.get_mut(&token)
    }

    pub fn remove(&mut self, token: LeaseToken) -> Option<Held> {
        self.leases.remove(&token)
    }

    /// Records the store's answer to a renewal: the lease's new end, or that it has ended.
    pub fn renewed(&mut self, token: LeaseToken, ends: Option<Instant>) {
        if let Some(held) = self.get_mut(token) {
            held.ends = held.ends.zip(ends).map(|(old, new)| old.max(new));
            held.renewal_answered = true;
        }
    }

    pub fn next_review(&self) -> Option<Instant> {
        self.next_review
    }

    /// Six times in a lease's length, picks those with a third of it spent. A renewal that fails
    /// or hangs is thus followed by three more before the lease runs out.
    pub fn review(&mut self, now: Instant) -> Option<Review> {
        self.next_review.take_if(|due| *due <= now)?;
        let (mut review, mut next) = (Review::default(), now + self.length / 6);
        for (token, held) in &self.leases {
            let ends = held.ends.unwrap_or(now);
            match held.stage {
                _ if ends > now => next = next.min(ends),
                Stage::Finished => self.overdue = true,
                Stage::Waiting | Stage::Running(_) => {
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

    /// Whether a result waits under a lease that has run out, so a claim might take its item.
    pub fn has_overdue(&mut self, now: Instant) -> bool {
        let run_out = |held: &Held| held.ends.is_some_and(|ends| ends <= now);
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
