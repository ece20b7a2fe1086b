use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::runtime::ItemId;

/// Delays that double from a first to a longest. Each is cut at random by up to half, so that
/// workers that failed together do not return together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
}

impl Backoff {
    /// Starts at `first` and never passes `longest`.
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest }
    }

    /// The delay that follows `earlier` others.
    pub fn delay(self, earlier: u32) -> Duration {
        let full = self.first.saturating_mul(2u32.saturating_pow(earlier)).min(self.longest);
        full - (full / 2).mul_f64(fastrand::f64())
    }

    pub(super) fn is_zero(self) -> bool {
        self.first.min(self.longest).is_zero()
    }
}

/// Between calls to a store that is failing.
pub(super) const OUTAGE: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(2));

/// After a turn has lost a race for a record.
pub(super) const STALE: Backoff = Backoff::new(Duration::from_millis(10), Duration::from_secs(1));
/// How many such races an item may lose for free. A handler that never reads anew must still end.
pub(super) const FREE_RACES: u32 = 30;

/// How often each item has failed in a way that spends no attempt, of which the store keeps no count.
#[derive(Default)]
pub(super) struct FreeFailures(HashMap<ItemId, u32>);

impl FreeFailures {
    const REMEMBERED: usize = 10_000;

    /// Counts one, and returns how many came before it.
    pub fn count(&mut self, item: ItemId) -> u32 {
        if self.0.len() >= Self::REMEMBERED {
            self.0.clear();
        }
        let count = self.0.entry(item).or_default();
        std::mem::replace(count, count.saturating_add(1))
    }
}

/// The instant `delay` after `start`, cut to ten years so that no setting can overflow the clock.
pub(super) fn after(start: Instant, delay: Duration) -> Instant {
    start + delay.min(Duration::from_hours(10 * 365 * 24))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_longest_and_differ() {
        let backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(60));
        for (earlier, full) in [(0, 2.0), (1, 4.0), (4, 32.0), (5, 60.0), (u32::MAX, 60.0)] {
            let delays = [(); 50].map(|()| backoff.delay(earlier).as_secs_f64());
            assert!(delays.iter().all(|delay| (full / 2.0..=full).contains(delay)));
            assert!(delays.iter().any(|delay| *delay != delays[0]));
        }
    }

    #[test]
    fn an_endless_delay_does_not_overflow() {
        let (now, delay) = (Instant::now(), Backoff::new(Duration::MAX, Duration::MAX).delay(9));
        assert!(after(now, delay) > now);
    }
}
