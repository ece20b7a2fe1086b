//! Keeps calls that wait for a lock from using up the pool.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::Error;

/// A statement without bounds that takes this long may be waiting for a whole table.
const SUSPICIOUSLY_LONG: Duration = Duration::from_secs(1);

/// How long a call waits for a lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waits {
    /// In short tries, for as long as the pool's patience lasts.
    Usual,
    /// For one short try, since the caller has other work to go on to.
    Once,
    /// The same, and the wait for a whole table is short too. On PostgreSQL that takes a transaction.
    Brief,
    /// For as long as it takes, as a migration waits for another.
    Endless,
}

/// Calls that would wait for one another in the database take turns here, where they need no
/// connection. It holds the error of the last of them, if that met a lock of someone else's.
pub(super) type Gate = Arc<tokio::sync::Mutex<Option<Error>>>;

/// The gates that are in use, each by a hash of what it stands for.
#[derive(Default)]
pub(super) struct Gates(Mutex<HashMap<u64, Weak<tokio::sync::Mutex<Option<Error>>>>>);

/// When each running operation began that the server does not bound.
#[derive(Clone, Default)]
pub(super) struct Unbounded(Arc<Mutex<BTreeSet<(Instant, u64)>>>);

/// Counts an operation among the [`Unbounded`] until it is dropped.
pub(super) struct Running(Unbounded, (Instant, u64));

impl Gates {
    pub(super) fn of(&self, key: u64) -> Gate {
        let mut gates = locked(&self.0);
        if let Some(gate) = gates.get(&key).and_then(Weak::upgrade) {
            return gate;
        }
        if gates.len() == gates.capacity() {
            gates.retain(|_, gate| gate.strong_count() > 0);
            let in_use = gates.len();
            gates.reserve(in_use.max(64));
        }
        let gate = Gate::default();
        gates.insert(key, Arc::downgrade(&gate));
        gate
    }
}

impl Unbounded {
    /// Admits one more, unless one is stuck. Then others would be too, and need bounds.
    pub(super) fn admit(&self) -> Option<Running> {
        let (mut running, entry) = (locked(&self.0), (Instant::now(), fastrand::u64(..)));
        if running.first().is_some_and(|(began, _)| began.elapsed() > SUSPICIOUSLY_LONG) {
            return None;
        }
        running.insert(entry);
        Some(Running(self.clone(), entry))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        locked(&self.0.0).remove(&self.1);
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
