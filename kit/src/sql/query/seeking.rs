//! Keeps PostgreSQL on the right index where several start with the same columns.
//!
//! It takes an owner and a conversation to be independent, so among many owners it expects one row
//! in a conversation. Every index that starts with the two then looks as good as the right one, and
//! it may read the whole conversation. So these reads ask for the few rows from a place in the
//! order of one index. Only that index gives them cheaply, whatever the statistics say.

use super::Select;
use crate::rows::Value;
use crate::runtime::Order;
use crate::sql::statement::{Sql, padded, sql};
use crate::sql::table::{Column, Table, TableMarker};

/// A place in an index, and the direction to read in from there.
#[derive(Clone)]
pub(super) struct Seek<'t> {
    columns: Vec<&'t Column>,
    /// The values of the first columns.
    pub start: Vec<Sql>,
    pub order: Order,
    /// Several values for the next column, and the most rows to read of each.
    each: Option<(Vec<Sql>, usize)>,
}

impl<'t, R: TableMarker> Select<'t, R> {
    /// Finds the rows through the built-in `index`, from the place `start` on. They must be the
    /// first that come there in `order`. A page goes on from its own position, in its own order.
    pub(crate) fn seeking_from(mut self, (index, start): (&str, &[Value]), order: Order) -> Self {
        let table = self.table.untyped();
        let is_needed = !table.mapped && table.dialect.listing_hint(index).is_none();
        let Some(index) = table.role.indexes.iter().find(|it| is_needed && it.name == index) else {
            return self;
        };
        let columns = Vec::from_iter(index.columns.iter().map(|name| table.named(name)));
        // A subquery hides the value, so that the plan is the same for every owner.
        let hidden = |(column, value): (&&Column, &Value)| {
            Some(sql!("(SELECT {value})", value = column.operand(value.clone()).ok()?))
        };
        let start: Option<_> = columns.iter().zip(start).map(hidden).collect();
        self.seek = start.map(|start| Seek { columns, start, order, each: None });
        self
    }

    /// Finds the rows through the built-in `index`, whose first columns the filter sets to `fixed`,
    /// and whose next to one of `values`. It reads at most the last `each` rows of each value.
    pub(crate) fn seeking_each(
        self,
        (index, fixed): (&str, &[Value]),
        values: impl IntoIterator<Item = Value>,
        each: usize,
    ) -> Self {
        let mut select = self.seeking_from((index, fixed), Order::NewestFirst);
        select.seek = select.seek.take().and_then(|seek| {
            let column = seek.columns.get(fixed.len())?;
            let values = values.into_iter().filter_map(|it| column.operand(it).ok());
            let values = Vec::from_iter(values);
            (!values.is_empty()).then_some(Seek { each: Some((values, each)), ..seek })
        });
        select
    }

    /// The clauses from `FROM` on of a subquery for the first row, in a select that has no position.
    pub(crate) fn first_row(&self) -> Sql {
        let (table, filter) = (self.table, &self.filter);
        let Some(seek) = &self.seek else {
            let order = self.order.clone().unwrap_or_default();
            return sql!("FROM {table} WHERE {filter}{order} LIMIT 1", table, filter, order);
        };
        let name = Sql::raw(table.dialect.quote(&table.name.name));
        let row = seek.rows_from(&table, &seek.start, 1);
        sql!("FROM {row} {name} WHERE {filter}", row, name, filter)
    }

    /// What follows `FROM`: the table, or a subquery under its name that has the rows which are sought.
    pub(super) fn source(&self) -> Sql {
        let table = self.table;
        let Some(seek) = &self.seek else { return sql!("{table}", table) };
        let name = Sql::raw(table.dialect.quote(&table.name.name));
        let (Some((values, each)), Some(column)) = (&seek.each, seek.columns.get(seek.start.len()))
        else {
            // The row at a page's position comes too. Drivers keep a prepared statement for each count.
            let count = self.limit.saturating_add(1).checked_next_power_of_two();
            let rows = seek.rows_from(&table, &seek.start, count.unwrap_or(self.limit));
            return sql!("{rows} {name}", rows, name);
        };
        let start = [&seek.start[..], &[Sql::raw("wanted.value")]].concat();
        sql!(
            "(SELECT found.* FROM (SELECT DISTINCT unnest(ARRAY[{values}])) wanted (value), \
             LATERAL {rows} found WHERE found.{column} = wanted.value) {name}",
            values = Sql::join(", ", padded(values)),
            rows = seek.rows_from(&table, &start, *each),
            column = Sql::raw(column.quoted.as_str()),
            name,
        )
    }
}

impl Seek<'_> {
    /// The first `count` rows from `start` on. The count is in the text, for the planner to see.
    fn rows_from(&self, table: &Table, start: &[Sql], count: usize) -> Sql {
        let (op, direction) = match self.order {
            Order::OldestFirst => (">=", "ASC"),
            Order::NewestFirst => ("<=", "DESC"),
        };
        let keys =
            self.columns.iter().map(|column| sql!("{column} {direction}", column, direction));
        sql!(
            "(SELECT * FROM {table} WHERE ({first}) {op} ({start}) ORDER BY {keys} LIMIT {count})",
            table,
            first = Sql::join(", ", self.columns.iter().take(start.len())),
            op,
            start = Sql::join(", ", start),
            keys = Sql::join(", ", keys),
            count = Sql::raw(count.to_string()),
        )
    }
}
