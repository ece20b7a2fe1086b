//! The few statements that every store is made of. Dialects differ here, not in the stores.

mod page;
mod records;
mod scan;
mod select;
mod stored;
mod vectors;
mod write;

use jiff::Timestamp;

pub(crate) use page::Position;
pub(crate) use select::Select;
pub(crate) use stored::{BY_ID, NEWEST_ID, Place, Sorting, Stored, of};
pub(crate) use vectors::{Nearest, vector_migrations};
pub(crate) use write::NewRow;

use super::dialect::Dialect;
use super::driver::{Conn, Reader, Row};
use super::layout::Layout;
use super::mapping::{Misfit, Value};
use super::table::{Datum, Table};
use super::template::{Sql, sql};
use crate::{Clock, Detail, Error, Result, SystemClock};

/// What one run of an operation works with.
pub(crate) struct Cx<'a> {
    pub(crate) conn: &'a mut dyn Conn,
    pub(crate) layout: &'a Layout,
    pub(crate) dialect: &'static dyn Dialect,
    pub(crate) clock: Option<&'a dyn Clock>,
    /// Whether a read must lock its rows to see their latest state.
    pub(crate) stale_reads: bool,
}

/// The cells of a row of plain values, taken in order.
pub(crate) struct Scalars(std::vec::IntoIter<Result<Value, Misfit>>);

impl Cx<'_> {
    /// The present as an expression in microseconds.
    pub(crate) fn now_sql(&self) -> Sql {
        match (self.clock, self.dialect.now()) {
            (None, Some(now)) => Sql::raw(now),
            (clock, _) => sql!("{now}", now = clock.unwrap_or(&SystemClock).now().as_microsecond()),
        }
    }

    pub(crate) async fn now(&mut self) -> Result<Timestamp> {
        match (self.clock, self.dialect.now()) {
            (None, Some(now)) => self.row(&sql!("SELECT {now}", now), &[Reader::Int]).await?.next(),
            (clock, _) => Ok(clock.unwrap_or(&SystemClock).now()),
        }
    }

    pub(crate) async fn exists(&mut self, table: &Table, filter: Sql) -> Result<bool> {
        Ok(Select::new(table, filter, 1).only(&["id"]).first(self).await?.is_some())
    }

    /// The first row of a query that always has one.
    pub(crate) async fn row(&mut self, sql: &Sql, readers: &[Reader]) -> Result<Scalars> {
        let first = scalars(self.conn, sql, readers).await?.into_iter().next();
        Ok(first.unwrap_or_else(|| Scalars::from(Row::new())))
    }
}

pub(crate) async fn scalars(
    conn: &mut dyn Conn,
    sql: &Sql,
    readers: &[Reader],
) -> Result<Vec<Scalars>> {
    Ok(conn.query(sql, readers).await?.into_iter().map(Scalars::from).collect())
}

impl Scalars {
    pub(crate) fn skip(mut self, cells: usize) -> Self {
        self.0.by_ref().take(cells).for_each(drop);
        self
    }

    pub(crate) fn next<T: Datum>(&mut self) -> Result<T> {
        let cell = self.0.next().unwrap_or(Err(Misfit::new("is missing")));
        cell.and_then(T::from_value)
            .map_err(|misfit| Error::Backend(Detail::new(format!("a query's result {misfit}"))))
    }
}

impl From<Row> for Scalars {
    fn from(row: Row) -> Self {
        Self(row.into_iter())
    }
}

/// `values`, with the last repeated up to a power of four. Drivers keep a prepared statement for
/// every length of list that they see.
pub(crate) fn padded<T>(values: &[T]) -> impl Iterator<Item = &T> {
    let mut length = 1;
    while length < values.len() {
        length *= 4;
    }
    values.iter().chain(values.last().into_iter().cycle()).take(length)
}
