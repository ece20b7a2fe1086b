//! Keeps plans fit for the size of their tables.
//!
//! PostgreSQL keeps a prepared statement's plan until the next `ANALYZE`, so a scan that was right
//! for an empty table stays after the table has grown. A statement therefore carries its tables'
//! size classes as comments. When a class changes so does the text, and it is planned afresh.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Instant;

use super::dialect::Dialect;
use super::driver::Reader;
use super::primitives::Cx;
use super::template::{Sql, sql};
use crate::Result;

/// The pages from which each comment applies. Past the last, every plan uses its indexes.
const CLASSES: [(u64, &str); 4] =
    [(0, ""), (8, " /* small */"), (64, " /* medium */"), (512, " /* large */")];
const INTERVAL_MILLIS: u64 = 1_000;

/// When the tables are next measured, if they ever are.
pub(crate) struct Growth {
    start: Option<Instant>,
    next_millis: AtomicU64,
}

#[derive(Default)]
pub(crate) struct SizeClass(AtomicUsize);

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

impl SizeClass {
    pub(crate) fn comment(&self) -> &'static str {
        CLASSES.get(self.0.load(Ordering::Relaxed)).map_or("", |(_, comment)| comment)
    }
}

pub(crate) async fn measure(cx: &mut Cx<'_>) -> Result<()> {
    let (dialect, layout) = (cx.dialect, cx.layout);
    let names = layout.tables().map(|table| Sql::text_value(&dialect.table(&table.name)));
    let pages: Vec<_> = names.filter_map(|name| dialect.pages(name)).collect();
    let query = sql!("SELECT {pages}", pages = Sql::join(", ", &pages));
    let mut row = cx.row(&query, &vec![Reader::Int; pages.len()]).await?;
    for table in layout.tables() {
        let pages = row.next::<Option<u64>>()?.unwrap_or(0);
        let class = CLASSES.iter().rposition(|(from, _)| pages >= *from).unwrap_or(0);
        table.size.0.store(class, Ordering::Relaxed);
    }
    Ok(())
}
