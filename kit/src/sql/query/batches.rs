//! One statement for many records, where each has a question or a change of its own.

use super::Context;
use super::write::{STATEMENT_BYTES, in_runs};
use crate::Result;
use crate::sql::statement::{Sql, padded, sql};
use crate::sql::table::{Cells, Encoded, TableMarker, Typed};
use crate::sql::value::Reader;

/// The records in one statement.
const AT_ONCE: usize = 64;

/// Filters that together match what any of `filters` does, each short enough for one statement.
pub(crate) fn any_of(filters: impl IntoIterator<Item = Sql>) -> Vec<Sql> {
    let filters = Vec::from_iter(filters);
    let joined = |some| sql!("(({some}))", some = Sql::join(") OR (", padded(some)));
    filters.chunks(AT_ONCE).map(joined).collect()
}

/// The changes to one row, bound.
struct Change<'f> {
    row: &'f Sql,
    cells: Encoded,
    bytes: usize,
}

impl Context<'_> {
    /// The value of each integer expression.
    pub(crate) async fn numbers(&mut self, expressions: Vec<Sql>) -> Result<Vec<Option<u64>>> {
        let mut values = Vec::with_capacity(expressions.len());
        for some in expressions.chunks(AT_ONCE) {
            // An expression may be costly, so a pair is not padded.
            let list = padded(some).take(if some.len() == 2 { 2 } else { AT_ONCE });
            let list = Vec::from_iter(list.map(|one| self.dialect.to_int(one.clone())));
            let query = sql!("SELECT {list}", list = Sql::join(", ", &list));
            let mut row = self.row(&query, &vec![Reader::Int; list.len()]).await?;
            for _ in some {
                values.push(row.next()?);
            }
        }
        Ok(values)
    }

    /// Whether each condition holds.
    pub(crate) async fn flags(&mut self, conditions: Vec<Sql>) -> Result<Vec<bool>> {
        let flags = Vec::from_iter(conditions.into_iter().map(|condition| self.flag(condition)));
        Ok(self.numbers(flags).await?.into_iter().map(|flag| flag == Some(1)).collect())
    }

    /// Makes each change to the one row that its filter finds. No change may alter what a filter reads.
    pub(crate) async fn update_each<R: TableMarker>(
        &mut self,
        table: Typed<'_, R>,
        changes: &[(Sql, Cells<R>)],
    ) -> Result<()> {
        let mut bound = Vec::with_capacity(changes.len());
        for (row, cells) in changes {
            self.layout.admit_row(cells.bytes())?;
            bound.push(Change { row, cells: table.encode_changes(cells)?, bytes: cells.bytes() });
        }
        bound.sort_by(|one, other| one.columns().cmp(other.columns()));
        let fits = |some: &[Change<'_>]| {
            some.is_sorted_by(|one, next| one.columns().eq(next.columns()))
                && some.iter().map(|change| change.bytes).sum::<usize>() <= STATEMENT_BYTES
        };
        for some in in_runs(&bound, fits) {
            let set =
                some.iter().take(1).flat_map(Change::columns).enumerate().map(|(index, name)| {
                    sql!("{name} = {value}", name = Sql::raw(name), value = choice(some, index))
                });
            let set = Sql::join(", ", set);
            let rows = sql!("({rows})", rows = Sql::join(") OR (", some.iter().map(|it| it.row)));
            let update = sql!("UPDATE {table} SET {set} WHERE {rows}", table, set, rows);
            self.change(&table, &rows, &update, crate::Error::from).await?;
        }
        Ok(())
    }
}

impl Change<'_> {
    fn columns(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|(name, _)| name.as_str())
    }
}

/// The value that each row gets in the column at `index`.
fn choice(changes: &[Change<'_>], index: usize) -> Sql {
    let arm = |change: &Change<'_>| {
        sql!("WHEN {row} THEN {value}", row = change.row, value = change.cells[index].1)
    };
    match changes {
        [only] => only.cells[index].1.clone(),
        _ => sql!("CASE {arms} END", arms = Sql::join(" ", changes.iter().map(arm))),
    }
}
