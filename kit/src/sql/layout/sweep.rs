//! How far this process has come in a sweep of a table, and how much time that may take.

use std::time::{Duration, Instant};

use tokio::sync::{Mutex, MutexGuard};

use crate::rows::Position;

/// The sweep takes at most one part in this many of the time.
const SHARE: u32 = 50;
/// The most time that it can save up, which is enough for all of a small ledger.
const BURST: Duration = Duration::from_millis(500);

pub(crate) struct Sweep<Place>(Mutex<Progress<Place>>);

struct Progress<Place> {
    place: Place,
    saved: Duration,
    since: Instant,
}

/// A conversation's head, and the last entry that was swept if more follow.
#[derive(Clone)]
pub(crate) struct SweepPlace {
    pub(crate) head: String,
    pub(crate) seq: Option<i64>,
}

/// How far a walk over all sessions has come. It goes on over the index of their tags, where it
/// finds the sessions that the app has deleted.
#[derive(Clone)]
pub(crate) enum TagWalk {
    Sessions(Option<Position>),
    Entries(Option<Position>),
}

pub(crate) struct SweepTurn<'a, Place>(MutexGuard<'a, Progress<Place>>);

/// It starts anywhere, so that processes which are often restarted still cover everything.
impl Default for SweepPlace {
    fn default() -> Self {
        Self { head: format!("{:032x}", fastrand::u128(..)), seq: None }
    }
}

impl<Place: Default> Default for Sweep<Place> {
    fn default() -> Self {
        Self(Mutex::new(Progress { place: Place::default(), saved: BURST, since: Instant::now() }))
    }
}

impl<Place> Sweep<Place> {
    /// `None` while another worker of this process has its turn.
    pub(crate) fn take_turn(&self) -> Option<SweepTurn<'_, Place>> {
        let mut progress = self.0.try_lock().ok()?;
        progress.saved = BURST.min(progress.saved + progress.since.elapsed() / SHARE);
        progress.since = Instant::now();
        Some(SweepTurn(progress))
    }
}

impl<Place> SweepTurn<'_, Place> {
    pub(crate) fn has_time(&self) -> bool {
        self.0.since.elapsed() < self.0.saved
    }

    pub(crate) fn place(&mut self) -> &mut Place {
        &mut self.0.place
    }
}

impl<Place> Drop for SweepTurn<'_, Place> {
    fn drop(&mut self) {
        self.0.saved = self.0.saved.saturating_sub(self.0.since.elapsed());
        self.0.since = Instant::now();
    }
}
