//! Lets the turns that are being committed free their places before the next claim.
//!
//! Without this, a backlog is claimed a few items at a time as each answer comes, and the groups that
//! those items are committed in stay as small.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::runtime::LeaseToken;

/// The longest that a claim waits. It does not wait at all for a commit that is older.
const LONGEST: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Gathering {
    /// The recent commits, oldest first, each with the time at which it stops being recent.
    commits: VecDeque<(LeaseToken, Instant)>,
    /// When the claim that is waiting goes at the latest.
    ends: Option<Instant>,
}

impl Gathering {
    pub fn committing(&mut self, token: LeaseToken, now: Instant) {
        self.commits.push_back((token, now + LONGEST));
    }

    /// Whether a claim waits. Only a small one, from a backlog, does.
    pub fn delays(
        &mut self,
        is_small: bool,
        mut is_held: impl FnMut(LeaseToken) -> bool,
        now: Instant,
    ) -> bool {
        while self.commits.front().is_some_and(|&(token, end)| end <= now || !is_held(token)) {
            self.commits.pop_front();
        }
        let ends = self.ends.unwrap_or(now + LONGEST);
        self.ends = (is_small && !self.commits.is_empty() && now < ends).then_some(ends);
        self.ends.is_some()
    }

    /// When to ask again.
    pub fn due(&self) -> Option<Instant> {
        self.ends.zip(self.commits.front()).map(|(ends, &(_, oldest))| ends.min(oldest))
    }
}
