//! Lets a simulation stop a worker at a chosen place, as the death of its process would.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Notify;

use super::attempt::locked;

/// Counts the places that handlers pass, and crashes at one of them.
#[derive(Debug, Default)]
pub(crate) struct Crashes {
    chosen: Option<usize>,
    passed: AtomicUsize,
    place: Mutex<Option<String>>,
    crashed: Notify,
}

impl Crashes {
    /// Crashes at the place that is passed after `others`.
    pub(crate) fn after(others: usize) -> Self {
        Self { chosen: Some(others), ..Self::default() }
    }

    /// Where the crash was, if there has been one.
    pub(crate) fn place(&self) -> Option<String> {
        locked(&self.place).clone()
    }

    /// Completes at the crash. The caller is then to drop its workers.
    pub(crate) async fn crashed(&self) {
        self.crashed.notified().await;
    }

    pub(super) async fn pass(&self, name: impl FnOnce() -> String) {
        if Some(self.passed.fetch_add(1, Ordering::Relaxed)) == self.chosen {
            *locked(&self.place) = Some(name());
            self.crashed.notify_one();
            std::future::pending().await
        }
    }
}
