//! When to measure the tables, whose sizes decide how statements are planned.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crate::sql::dialect::Dialect;
use crate::sql::statement::Sql;

const INTERVAL_MILLIS: u64 = 1_000;

/// When the tables are next measured, if they ever are.
pub(crate) struct Growth {
    start: Option<Instant>,
    next_millis: AtomicU64,
}

impl Growth {
    pub(crate) fn new(dialect: &dyn Dialect) -> Self {
        let start = dialect.pages(Sql::default()).map(|_| Instant::now());
        Self { start, next_millis: AtomicU64::new(INTERVAL_MILLIS) }
    }

    /// True for one call in each second that has any.
    pub(crate) fn is_due(&self) -> bool {
        self.start.is_some_and(|start| {
            let now = u64::try_from(start.elapsed().as_millis()).unwrap_or(u64::MAX);
            let later = |next| (now >= next).then(|| now.saturating_add(INTERVAL_MILLIS));
            self.next_millis.fetch_update(Ordering::Relaxed, Ordering::Relaxed, later).is_ok()
        })
    }
}
