//! How far this process has come in a sweep of a table, and how much time that may take.

use std::time::{Duration, Instant};

use tokio::sync::{Mutex, MutexGuard};

use crate::rows::Position;

/// The sweep takes at most one part in this many of the time.
const SHARE: u32 = 50;
/// The most time that it can save up, which is enough for all of a small ledger.
const BURST: Duration = Duration::from_millis(500);

pub(crate) struct Sweep<Position>(Mutex<Progress<Position>>);

struct Progress<Position> {
    place: Position,
    saved: Duration,
    since: Instant,
}

/// A conversation's head, and the last entry that was swept if more follow.
#[derive(Clone)]
pub(crate) struct SweepPosition {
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

pub(crate) struct SweepTurn<'a, Position>(MutexGuard<'a, Progress<Position>>);

/// It starts anywhere, so that processes which are often restarted still cover everything.
impl Default for SweepPosition {
    fn default() -> Self {
        Self { head: format!("{:032x}", fastrand::u128(..)), seq: None }
    }
}

impl<Position: Default> Default for Sweep<Position> {
    fn default() -> Self {
        Self(Mutex::new(Progress {
            place: Position::default(),
            saved: BURST,
            since: Instant::now(),
        }))
    }
}

impl<Position> Sweep<Position> {
    /// `None` while another worker of this process has its turn.
    pub(crate) fn take_turn(&self) -> Option<SweepTurn<'_, Position>> {
        let mut progress = self.0.try_lock().ok()?;
        progress.saved = BURST.min(progress.saved + progress.since.elapsed() / SHARE);
        progress.since = Instant::now();
        Some(SweepTurn(progress))
    }
}

impl<Position> SweepTurn<'_, Position> {
    pub(crate) fn has_time(&self) -> bool {
        self.0.since.elapsed() < self.0.saved
    }

    pub(crate) fn place(&mut self) -> &mut Position {
        &mut self.0.place
    }
}

impl<Position> Drop for SweepTurn<'_, Position> {
    fn drop(&mut self) {
        self.0.saved = self.0.saved.saturating_sub(self.0.since.elapsed());
        self.0.since = Instant::now();
    }
}
