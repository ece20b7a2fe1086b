//! Finds an item that kills its process, without holding up other work.
//!
//! A *suspect* is an item whose last attempt vanished. After one crash every item that was in flight
//! is a suspect, and most likely none is to blame, so they run together. With each further attempt
//! a suspect runs beside fewer others, until the one that is to blame spends only its own attempts.
//! New work goes on all the while, except what has no attempt to spare.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::runtime::{Claim, LeaseToken};

/// How long an item that cannot run here yet is put off: at first, and at most.
const DELAYS: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(5));

#[derive(Default)]
pub(super) struct Suspects(HashMap<LeaseToken, Watched>);

struct Watched {
    risk: Risk,
    since: Instant,
    /// A handler that has run this long is slow, and no reason to keep others waiting.
    until: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Risk {
    /// A suspect that runs beside any number of others.
    Slight,
    /// A suspect that runs in a group of at most this many.
    Serious(usize),
    /// No suspect, but on its last attempt, so that another item's crash would make it dead.
    LastAttempt,
}

/// What to do with a claimed item.
pub(super) enum Admission {
    Start,
    /// Start it once nothing is held that its crash would harm.
    StartApart,
    /// Give it back for this long.
    PutOff(Duration),
}

impl Suspects {
    pub fn admit(&mut self, claim: &Claim, lease: Duration, now: Instant) -> Admission {
        let attempt = claim.item.attempts;
        let risk = match (claim.vanished, attempt >= claim.item.max_attempts.get(), attempt) {
            (false, false, _) => return Admission::Start,
            (false, true, _) => Risk::LastAttempt,
            (true, false, ..=2) => Risk::Slight,
            (true, false, 3) => Risk::Serious(4),
            (true, ..) => Risk::Serious(1),
        };
        let present = || self.0.values().filter(|watched| watched.until > now);
        let group =
            || present().map(|watched| watched.risk).filter(|risk| *risk != Risk::LastAttempt);
        let most = group().chain([risk]).filter_map(Risk::largest_group).min();
        if most.is_some_and(|most| risk == Risk::LastAttempt || group().count() >= most) {
            let waited = present().map(|watched| now - watched.since).min().unwrap_or_default();
            return Admission::PutOff(waited.clamp(DELAYS.0, DELAYS.1));
        }
        let until = now + lease * u32::from(attempt.clamp(2, 10));
        self.0.insert(claim.lease.token, Watched { risk, since: now, until });
        if risk.largest_group().is_some() { Admission::StartApart } else { Admission::Start }
    }

    pub fn forget(&mut self, token: LeaseToken) {
        self.0.remove(&token);
    }

    /// Whether an item is here that a crash would make dead, through no fault of its own.
    pub fn has_last_attempt(&self, now: Instant) -> bool {
        self.0.values().any(|watched| watched.risk == Risk::LastAttempt && watched.until > now)
    }
}

impl Risk {
    fn largest_group(self) -> Option<usize> {
        match self {
            Self::Serious(most) => Some(most),
            Self::Slight | Self::LastAttempt => None,
        }
    }
}
