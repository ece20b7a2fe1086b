//! Keyset pages.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_roles::Kind;

use super::{Cx, Select};
use crate::runtime::Order;
use crate::sql::dialect::Dialect;
use crate::sql::mapping::Value;
use crate::sql::table::{Record, Table};
use crate::sql::template::Sql;
use crate::{ByteSize, Cursor, Page, PageBuilder, PageRequest, Result, Unreadable};

/// A row's values in the columns that order a listing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Position(Vec<Coordinate>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Coordinate {
    Int(i64),
    Text(String),
}

impl Position {
    pub(crate) fn of(record: &Record<'_>, keys: &[&str]) -> Result<Self, Unreadable> {
        let coordinate = |key: &&str| {
            Ok(match record.table.col(key).spec.kind {
                Kind::Time => Coordinate::Int(match record.ticks(key) {
                    Some(ticks) => i64::try_from(ticks)
                        .map_err(|_| record.unreadable(key, "holds a time out of range"))?,
                    None => record.get::<Timestamp>(key)?.as_microsecond(),
                }),
                Kind::Seq => Coordinate::Int(record.get(key)?),
                _ => Coordinate::Text(record.get(key)?),
            })
        };
        keys.iter().map(coordinate).collect::<Result<_, _>>().map(Self)
    }

    /// Rows whose `keys` stand to this position as `op` says. It may have come from a cursor,
    /// so nothing about it is trusted.
    pub(crate) fn compare(
        &self,
        dialect: &dyn Dialect,
        table: &Table,
        keys: &[&str],
        op: &'static str,
    ) -> Result<Sql> {
        let operand = |(key, coordinate): (&&str, &Coordinate)| {
            let column = table.col(key);
            let value = match (column.spec.kind, coordinate) {
                (_, Coordinate::Int(ticks)) if column.counts_ticks() => {
                    return column.ticks_operand(*ticks).ok();
                }
                (Kind::Time, Coordinate::Int(micros)) => {
                    Value::Time(Timestamp::from_microsecond(*micros).ok()?)
                }
                (Kind::Seq, Coordinate::Int(seq)) => Value::Int((*seq).into()),
                (Kind::Time | Kind::Seq, _) | (_, Coordinate::Int(_)) => return None,
                (_, Coordinate::Text(text)) => Value::Text(text.clone()),
            };
            column.operand(value).ok()
        };
        let values: Option<Vec<_>> = keys.iter().zip(&self.0).map(operand).collect();
        let values = values.filter(|values| values.len() == keys.len());
        let columns: Vec<_> = keys.iter().map(|key| table.col(key).sql()).collect();
        Ok(dialect.keyset(&columns, op, &values.ok_or_else(Cursor::malformed)?))
    }
}

impl<'t> Select<'t> {
    /// The rows past `position` in the order of `keys`, the last of which is unique.
    pub(crate) fn past(
        mut self,
        dialect: &dyn Dialect,
        keys: &[&str],
        order: Order,
        position: Option<&Position>,
    ) -> Result<Self> {
        let (op, direction) = match order {
            Order::OldestFirst => (">", "ASC"),
            Order::NewestFirst => ("<", "DESC"),
        };
        if let Some(position) = position {
            self.filter = self.filter.and(position.compare(dialect, self.table, keys, op)?);
        }
        Ok(self.order_by(keys, direction))
    }

    /// One page of the listing that `query` identifies.
    pub(crate) async fn page<T: ByteSize>(
        self,
        cx: &mut Cx<'_>,
        query: &impl Serialize,
        (keys, order): (&[&str], Order),
        request: &PageRequest,
        decode: impl Fn(&Record<'t>) -> Result<T, Unreadable>,
    ) -> Result<Page<T>> {
        let mut page = PageBuilder::<T, Position>::new(query, request)?;
        let limit = request.limit.get();
        let select = self.past(cx.dialect, keys, order, page.after())?.limit(limit + 1);
        let (records, more) = select.up_to(cx, limit).await?;
        // No cursor can point at a row whose place cannot be read, such as a time of `infinity`.
        // Where such rows end a page, the next one starts with them.
        let (mut passed, mut trailing) = (Vec::new(), Vec::new());
        for record in &records {
            match Position::of(record, keys) {
                Ok(position) => {
                    if page.offer(position, decode(record)).is_break() {
                        break;
                    }
                    passed.append(&mut trailing);
                }
                Err(row) => trailing.push(row),
            }
        }
        let mut page = page.finish()?;
        page.more |= more;
        if !page.more {
            passed.append(&mut trailing);
        } else if trailing.len() == records.len()
            && let Some(row) = trailing.pop()
        {
            return Err(row.into());
        }
        page.unreadable.append(&mut passed);
        Ok(page)
    }
}
