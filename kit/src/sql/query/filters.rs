//! A query of the stores that every backend shares, as SQL.

use super::Select;
use crate::Scope;
use crate::rows::{ColumnValue, Comparison, Condition, Coordinate, Query, Value};
use crate::sql::statement::{Sql, padded, sql};
use crate::sql::table::tables::AnyTable;
use crate::sql::table::{Col, Column, Table, Typed};

impl Table {
    /// The rows in the scope of `query` that meet its conditions.
    pub(crate) fn matching(&self, query: &Query) -> Sql {
        let is_by_key =
            |it: &Condition| matches!(it, Condition::In(name, _) if self.row_key == [*name]);
        let scope = match self.in_scope(&query.scope) {
            // Without statistics, SQLite would rather read all of the owner's rows than look up each id.
            owned if query.scope != Scope::All && query.conditions.iter().any(is_by_key) => {
                sql!("CASE WHEN {owned} THEN 1 END = 1", owned)
            }
            scope => scope,
        };
        query.conditions.iter().fold(scope, |filter, condition| filter.and(self.meeting(condition)))
    }

    pub(crate) fn meeting(&self, condition: &Condition) -> Sql {
        match condition {
            Condition::Equal(name, value) => self.named(name).is(value.clone()),
            Condition::In(name, values) => self.named(name).is_in(values),
            Condition::Compare(name, comparison, value) => {
                let column = self.named(name);
                // A purge must not take a record because its garbled time sorts as 1970.
                let well_formed = column.is_well_formed().filter(|_| self.is_model());
                well_formed.into_iter().fold(compare(column, *comparison, value), Sql::and)
            }
            Condition::Null(name) => sql!("{column} IS NULL", column = self.named(name)),
            Condition::NotNull(name) => sql!("{column} IS NOT NULL", column = self.named(name)),
            Condition::OrNull(name, otherwise) => {
                sql!(
                    "({column} IS NULL OR {otherwise})",
                    column = self.named(name),
                    otherwise = self.meeting(otherwise)
                )
            }
            Condition::Any(queries) => {
                sql!(
                    "(({any}))",
                    any = Sql::join(") OR (", padded(queries).map(|it| self.matching(it)))
                )
            }
        }
    }

    /// The columns that `query` asks for from the rows that it finds, in no order yet.
    pub(crate) fn select(&self, query: &Query) -> Select<'_, AnyTable> {
        let mut select = Select::new(Typed::new(self), self.matching(query), query.limit);
        if query.columns.is_some() {
            let is_read =
                |name| query.reads(name) || (name == "owner" && query.scope == Scope::All);
            let names = self.columns.iter().map(|column| column.spec.name);
            select.only = Some(names.filter(|name| is_read(name)).map(Col::extra).collect());
        }
        (select.bytes, select.lock) = (query.bytes, query.lock);
        match (&query.scope, &query.conditions[..]) {
            _ if query.index.is_some() && !self.mapped => select.using(query.index),
            (Scope::Owner(owner), [Condition::In("id", ids)])
                if query.lock.is_none() && query.order.is_empty() =>
            {
                select.seeking_each(("id", &[owner.to_value()]), ids.iter().cloned(), 1)
            }
            _ => select,
        }
    }
}

fn compare(column: &Column, comparison: Comparison, value: &Value) -> Sql {
    let op = match comparison {
        Comparison::Below => "<",
        Comparison::AtMost => "<=",
        Comparison::AtLeast => ">=",
        Comparison::Above => ">",
    };
    match (value, comparison, Coordinate::bound(value)) {
        (Value::Time(time), Comparison::Below | Comparison::AtMost, _) => {
            column.is_before(op, *time)
        }
        (Value::Time(time), Comparison::AtLeast, _) => column.is_since(*time),
        (Value::Time(time), Comparison::Above, _) => {
            sql!("NOT ({come})", come = column.is_before("<=", *time))
        }
        (.., Some(Coordinate::Int(bound))) => sql!("{column} {op} {bound}", column, op, bound),
        _ => Sql::truth(false),
    }
}
