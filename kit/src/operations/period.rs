use jiff::Timestamp;
use serde::Serialize;

use crate::rows::{Column, Filter};
use crate::types::clock::whole_micros;

/// A stretch of time that includes its start and not its end. The default is all of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Period {
    /// Its first instant.
    pub from: Option<Timestamp>,
    /// The first instant after it.
    pub until: Option<Timestamp>,
}

impl Period {
    /// From `from`, up to but not including `until`.
    pub fn between(from: Timestamp, until: Timestamp) -> Self {
        Self { until: Some(whole_micros(until)), ..Self::since(from) }
    }

    /// From `from` on.
    pub fn since(from: Timestamp) -> Self {
        Self { from: Some(whole_micros(from)), until: None }
    }

    /// Whether `time` is in it.
    pub fn contains(self, time: Timestamp) -> bool {
        self.from.is_none_or(|from| from <= time) && self.until.is_none_or(|until| time < until)
    }

    /// Those of `rows` whose time in `column` is in this period.
    pub(super) fn narrow<R>(self, rows: Filter<R>, column: Column<R, Timestamp>) -> Filter<R> {
        let name = (rows.name(), self);
        let rows = self.from.iter().fold(rows, |rows, from| rows.at_least(column, from));
        self.until.iter().fold(rows, |rows, until| rows.below(column, until)).named(&name)
    }
}
