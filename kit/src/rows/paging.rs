//! Keyset walks: a row's place in an order, and the pages and chunks that go from place to place.
//!
//! No cursor can point at a row whose place cannot be read, such as a time of `infinity`. Where such
//! rows end a page or a chunk, the next one starts with them.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::Value;
use crate::{ByteSize, Page, PageBuilder, PageRequest, Result, Unreadable};

const CHUNK_ROWS: usize = 256;

/// A row's values in the columns that order a listing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position(pub Vec<Coordinate>);

/// One of those values. A time is its microseconds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Coordinate {
    Int(i64),
    Text(String),
}

/// A page on its way to being full.
pub(crate) struct PartialPage<T> {
    page: PageBuilder<T, Position>,
    has_moved: bool,
    /// The rows without a place before the last row that was taken, and those after it.
    passed: Vec<Unreadable>,
    trailing: Vec<Unreadable>,
}

/// How far a walk over every row of a query has come.
pub(crate) struct Chunks {
    pub after: Option<Position>,
    pub more: bool,
    /// How many rows to ask for next, which follows how many have fitted so far.
    pub rows: usize,
}

impl Coordinate {
    /// `None` for NULL, and for what has no order.
    pub(crate) fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Int(int) => i64::try_from(*int).ok().map(Self::Int),
            Value::Time(time) => Some(Self::Int(time.as_microsecond())),
            value => value.clone().into_text().ok().map(Self::Text),
        }
    }

    /// The same for a value to compare with. An integer past the range stands for its end.
    pub(crate) fn bound(value: &Value) -> Option<Self> {
        Self::of(value).or_else(|| matches!(value, Value::Int(_)).then_some(Self::Int(i64::MAX)))
    }
}

impl<T: ByteSize> PartialPage<T> {
    pub(crate) fn new(listing: &impl Serialize, request: &PageRequest) -> Result<Self> {
        let page = PageBuilder::new(listing, request)?;
        Ok(Self { page, has_moved: false, passed: Vec::new(), trailing: Vec::new() })
    }

    pub(crate) fn after(&self) -> Option<&Position> {
        self.page.after()
    }

    /// Takes the next record, or breaks because the page is full.
    pub(crate) fn offer(
        &mut self,
        position: Result<Position, Unreadable>,
        record: Result<T, Unreadable>,
    ) -> ControlFlow<()> {
        match position {
            Ok(position) => {
                self.page.offer(position, record)?;
                self.passed.append(&mut self.trailing);
                self.has_moved = true;
            }
            Err(row) => self.trailing.push(row),
        }
        ControlFlow::Continue(())
    }

    /// `more` says that rows follow which were not offered.
    pub(crate) fn finish(mut self, more: bool) -> Result<Page<T>> {
        let mut page = self.page.finish()?;
        page.more |= more;
        if !page.more {
            self.passed.append(&mut self.trailing);
        } else if let Some(row) = self.trailing.pop().filter(|_| !self.has_moved) {
            return Err(row.into());
        }
        page.unreadable.append(&mut self.passed);
        Ok(page)
    }
}

impl Chunks {
    /// A walk may end at any row, so it reads only this much of large values ahead.
    pub(crate) const BYTES: usize = 4 << 20;

    pub(crate) fn new(after: Option<Position>, has_large_values: bool) -> Self {
        Self { after, more: true, rows: if has_large_values { CHUNK_ROWS / 4 } else { CHUNK_ROWS } }
    }

    /// Moves past `rows`, and returns those of them that make this chunk.
    pub(crate) fn pass<T>(
        &mut self,
        (mut rows, more): (Vec<T>, bool),
        position: impl Fn(&T) -> Result<Position, Unreadable>,
    ) -> Result<Vec<T>> {
        (self.more, self.rows) = (more, (rows.len() * 2).clamp(4, CHUNK_ROWS));
        if more {
            rows.truncate(rows.iter().rposition(|row| position(row).is_ok()).unwrap_or(0) + 1);
            if let Some(last) = rows.last() {
                self.after = Some(position(last)?);
            }
        }
        Ok(rows)
    }
}
