use super::{Conn, Row};
use crate::rows::{ColumnValue, ConversionError, Value};
use crate::sql::statement::Sql;
use crate::sql::value::Reader;
use crate::{Detail, Error, Result};

/// The cells of a row of plain values, taken in order.
pub(crate) struct Scalars(std::vec::IntoIter<Result<Value, ConversionError>>);

pub(crate) async fn scalars(
    conn: &mut dyn Conn,
    sql: &Sql,
    readers: &[Reader],
) -> Result<Vec<Scalars>> {
    Ok(conn.query(sql, readers).await?.into_iter().map(Scalars::from).collect())
}

/// The first row of a query that always has one.
pub(crate) async fn first(conn: &mut dyn Conn, sql: &Sql, readers: &[Reader]) -> Result<Scalars> {
    Ok(conn.query(sql, readers).await?.into_iter().next().unwrap_or_default().into())
}

impl Scalars {
    pub(crate) fn skip(mut self, cells: usize) -> Self {
        self.0.by_ref().take(cells).for_each(drop);
        self
    }

    pub(crate) fn next<T: ColumnValue>(&mut self) -> Result<T> {
        let cell = self.0.next().unwrap_or(Err(ConversionError::new("is missing")));
        cell.and_then(T::from_value)
            .map_err(|mismatch| Error::Backend(Detail::new(format!("a query's result {mismatch}"))))
    }
}

impl From<Row> for Scalars {
    fn from(row: Row) -> Self {
        Self(row.into_iter())
    }
}
