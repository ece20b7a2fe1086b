use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

/// A source of time for a store. No safety law depends on it.
///
/// ```
/// use std::time::Duration;
/// use storewright::{Clock, ManualClock, Timestamp};
///
/// let clock = ManualClock::new(Timestamp::UNIX_EPOCH);
/// clock.advance(Duration::from_secs(90));
/// assert_eq!(clock.now().as_second(), 90);
/// ```
pub trait Clock: Debug + Send + Sync + 'static {
    /// The present instant, in whole microseconds.
    fn now(&self) -> Timestamp;
}

/// This process's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

/// A clock for tests, which stands still until it is moved. Clones share their time.
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<Mutex<Timestamp>>);

/// The instant `duration` after `start`, in whole microseconds and at most the last there is.
pub fn time_after(start: Timestamp, duration: Duration) -> Timestamp {
    whole_micros(start.checked_add(duration).unwrap_or(Timestamp::MAX))
}

/// The instant `duration` before `end`, in whole microseconds and at least the first there is.
pub(crate) fn time_before(end: Timestamp, duration: Duration) -> Timestamp {
    whole_micros(end.checked_sub(duration).unwrap_or(Timestamp::MIN))
}

pub(crate) fn whole_micros(time: Timestamp) -> Timestamp {
    Timestamp::new(time.as_second(), time.subsec_microsecond() * 1_000).unwrap_or(time)
}

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        whole_micros(Timestamp::now())
    }
}

impl ManualClock {
    /// A clock that stands at `start`.
    pub fn new(start: Timestamp) -> Self {
        Self(Arc::new(Mutex::new(whole_micros(start))))
    }

    /// Moves the clock forward.
    pub fn advance(&self, by: Duration) {
        let mut now = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *now = time_after(*now, by);
    }

    /// Moves the clock to `time`, which may be in its past.
    pub fn set(&self, time: Timestamp) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = whole_micros(time);
    }
}

/// Stands at the present.
impl Default for ManualClock {
    fn default() -> Self {
        Self::new(Timestamp::now())
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_duration_ends_at_the_last_microsecond() {
        let end = time_after(Timestamp::UNIX_EPOCH, Duration::MAX);
        assert_eq!(end.as_second(), Timestamp::MAX.as_second());
        assert_eq!(end.subsec_nanosecond() % 1_000, 0);
    }
}
