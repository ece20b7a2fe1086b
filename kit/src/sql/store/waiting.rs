//! Keeps calls that wait for a lock from using up the pool.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::Error;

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

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
