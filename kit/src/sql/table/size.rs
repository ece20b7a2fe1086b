//! Keeps plans fit for the size of their tables.
//!
//! PostgreSQL keeps a prepared statement's plan until the next `ANALYZE`, so a scan that was right
//! for an empty table stays after the table has grown. A statement therefore carries its tables'
//! size classes as comments. When a class changes so does the text, and it is planned afresh.

use std::sync::atomic::{AtomicUsize, Ordering};

/// The pages from which each comment applies. Past the last, every plan uses its indexes.
const CLASSES: [(u64, &str); 4] =
    [(0, ""), (8, " /* small */"), (64, " /* medium */"), (512, " /* large */")];

#[derive(Default)]
pub(crate) struct SizeClass(AtomicUsize);

impl SizeClass {
    pub(crate) fn comment(&self) -> &'static str {
        CLASSES.get(self.0.load(Ordering::Relaxed)).map_or("", |(_, comment)| comment)
    }

    pub(crate) fn set_pages(&self, pages: u64) {
        let class = CLASSES.iter().rposition(|(from, _)| pages >= *from).unwrap_or(0);
        self.0.store(class, Ordering::Relaxed);
    }
}
