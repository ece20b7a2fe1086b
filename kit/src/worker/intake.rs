//! When to claim, and how much.

use tokio::time::Instant;

use super::backoff::{OUTAGE, after};
use super::settings::Settings;
use crate::Limit;
use crate::runtime::Claims;

#[derive(Default)]
pub(super) struct Intake {
    /// Counts the reasons to look again: wakes, polls, and results that free a conversation.
    /// A claim that comes back short speaks only for the news it was sent with.
    news: u64,
    dry_at: Option<u64>,
    claims_in_flight: usize,
    items_asked: usize,
    pace: Pace,
    polls: u32,
    failures: u32,
    next_look: Option<Instant>,
    /// When the last of the items that this worker has put off is due again.
    revisit: Option<Instant>,
}

/// One claim.
#[derive(Clone, Copy)]
pub(super) struct Ask {
    pub limit: Limit,
    news: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Pace {
    /// One claim at a time, until one comes back full.
    #[default]
    Probing,
    /// As many claims as the pipeline takes.
    Flowing,
}

impl Intake {
    /// The next claim to send for a worker that has `busy` places taken, if any is due.
    pub fn ask(&mut self, settings: &Settings, busy: usize) -> Option<Ask> {
        let width = if self.pace == Pace::Flowing { settings.pipeline } else { 1 };
        let paused = self.failures > 0 && self.next_look.is_some();
        if paused || self.is_dry() || self.claims_in_flight >= width {
            return None;
        }
        let free = settings.concurrency.saturating_sub(busy + self.items_asked);
        let free = Limit::new(free.min(Limit::MAX.get())).ok()?;
        let limit = settings.batch.unwrap_or(free);
        // Polls wait for the answer, or a queue behind a slow store would never be found dry.
        self.next_look = None;
        self.claims_in_flight += 1;
        self.items_asked += limit.get();
        Some(Ask { limit, news: self.news })
    }

    pub fn answered(&mut self, settings: &Settings, ask: Ask, claims: &Claims, now: Instant) {
        self.close(ask);
        self.failures = 0;
        // A claim stops after so many dead items, whatever lies behind them.
        let short = claims.claimed.len() < ask.limit.get() && claims.dead.is_empty();
        self.pace = if short { Pace::Probing } else { Pace::Flowing };
        if !claims.claimed.is_empty() {
            self.polls = 0;
        }
        if short {
            self.dry_at = self.dry_at.max(Some(ask.news));
        }
        self.next_look = Some(after(now, settings.poll.delay(self.polls)));
    }

    pub fn failed(&mut self, ask: Ask, now: Instant) {
        self.close(ask);
        self.pace = Pace::Probing;
        self.next_look = Some(after(now, OUTAGE.delay(self.failures)));
        self.failures = self.failures.saturating_add(1);
    }

    pub fn look_again(&mut self) {
        self.news += 1;
    }

    pub fn revisit_at(&mut self, due: Instant) {
        self.revisit = self.revisit.max(Some(due));
    }

    pub fn tick(&mut self, now: Instant) {
        if self.revisit.take_if(|due| *due <= now).is_some() {
            self.look_again();
        }
        if self.next_look.take_if(|due| *due <= now).is_some() {
            self.polls = self.polls.saturating_add(1);
            self.look_again();
        }
    }

    pub fn next_look(&self) -> Option<Instant> {
        self.next_look.into_iter().chain(self.revisit).min()
    }

    /// Whether there is no more to claim, now or of what was put off.
    pub fn is_done(&self) -> bool {
        self.is_dry() && self.revisit.is_none()
    }

    pub fn is_asking(&self) -> bool {
        self.claims_in_flight > 0
    }

    /// Whether the queue had no more to give, and nothing has happened since.
    fn is_dry(&self) -> bool {
        self.dry_at == Some(self.news)
    }

    fn close(&mut self, ask: Ask) {
        self.claims_in_flight -= 1;
        self.items_asked -= ask.limit.get();
    }
}
