//! Typed descriptions of rows to find and of changes to make.

use std::marker::PhantomData;

use jiff::Timestamp;
use serde::Serialize;
use storewright_roles::TableDef;

use super::column::Holds;
use super::{Column, ColumnValue, Comparison, Condition, Lock, Position, Query, Record, Values};
use crate::types::Order;
use crate::{Error, Owner, Purge, Result, Scope};

/// The most filters that share one statement.
const AT_ONCE: usize = 64;

/// Some rows of the record `R`. It can only start from an owner or a scope, so none is forgotten.
pub(crate) struct Filter<R> {
    pub(crate) query: Query,
    /// What tells its listing from any other, where its owner and equalities are not enough.
    name: Option<serde_json::Value>,
    record: PhantomData<fn() -> R>,
}

/// New values for some of the columns of `R`.
pub(crate) struct Changes<R>(pub(crate) Values, PhantomData<fn() -> R>);

impl<R: Record> Filter<R> {
    /// All of an owner's rows.
    pub(crate) fn of(owner: &Owner) -> Self {
        Self::in_scope(&Scope::Owner(owner.clone()))
    }

    pub(crate) fn in_scope(scope: &Scope) -> Self {
        Self::on(R::table(), scope)
    }

    /// The row with an `id` that no two owners share, or that was just read under its lock.
    pub(crate) fn with_id(id: &str) -> Self {
        Self::in_scope(&Scope::All).eq(Column::ID, &id.to_owned())
    }

    /// The same for up to 1,024 `ids`.
    pub(crate) fn with_ids_in(ids: &[String]) -> Self {
        Self::in_scope(&Scope::All).one_of(Column::ID, ids).limit(ids.len())
    }

    /// The rows in a purge's scope whose time in `column` is before its cut-off, up to its limit.
    pub(crate) fn reached_by(purge: &Purge, column: Column<R, impl Holds<Timestamp>>) -> Self {
        Self::in_scope(&purge.scope).below(column, &purge.before).limit(purge.limit.get())
    }

    /// The same where the time may be to come, and counts only from `now` on.
    pub(crate) fn ended(
        purge: &Purge,
        column: Column<R, impl Holds<Timestamp>>,
        now: Timestamp,
    ) -> Self {
        match purge.before <= now {
            true => Self::reached_by(purge, column),
            false => Self::in_scope(&purge.scope).at_most(column, &now).limit(purge.limit.get()),
        }
    }

    /// Filters that together find what any of `filters` does, each short enough for one statement.
    pub(crate) fn any_of(filters: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let queries = Vec::from_iter(filters.into_iter().map(|filter| filter.query));
        let any = |some: &[Query]| Self::in_scope(&Scope::All).and(Condition::Any(some.to_vec()));
        queries.chunks(AT_ONCE).map(any).collect()
    }
}

impl<R> Filter<R> {
    /// For a table that is known only at run time.
    pub(crate) fn on(table: &'static TableDef, scope: &Scope) -> Self {
        Self { query: Query::new(table, scope.clone()), name: None, record: PhantomData }
    }

    pub(crate) fn and(mut self, condition: Condition) -> Self {
        self.query.conditions.push(condition);
        self
    }

    pub(crate) fn eq<V: ColumnValue>(self, column: Column<R, impl Holds<V>>, value: &V) -> Self {
        const { assert!(!V::OPTIONAL, "use `eq_if_some` for a filter that may be absent") };
        self.and(Condition::Equal(column.name, value.to_value()))
    }

    /// The same if there is a `value`, and otherwise no narrower than before.
    pub(crate) fn eq_if_some<V: ColumnValue>(
        self,
        column: Column<R, impl Holds<V>>,
        value: &Option<V>,
    ) -> Self {
        value.iter().fold(self, |filter, value| filter.eq(column, value))
    }

    /// It takes up to 1,024 `values`.
    pub(crate) fn one_of<'v, V: ColumnValue + 'v>(
        self,
        column: Column<R, impl Holds<V>>,
        values: impl IntoIterator<Item = &'v V>,
    ) -> Self {
        self.and(Condition::In(column.name, values.into_iter().map(V::to_value).collect()))
    }

    pub(crate) fn null<V>(self, column: Column<R, Option<V>>) -> Self {
        self.and(Condition::Null(column.name))
    }

    pub(crate) fn not_null<V>(self, column: Column<R, Option<V>>) -> Self {
        self.and(Condition::NotNull(column.name))
    }

    /// Leaves out the rows that no id can pick out. SQLite lets a primary key be NULL.
    pub(crate) fn with_ids(self) -> Self {
        self.and(Condition::NotNull("id"))
    }

    pub(crate) fn below<V: ColumnValue>(self, column: Column<R, impl Holds<V>>, value: &V) -> Self {
        self.and(Condition::Compare(column.name, Comparison::Below, value.to_value()))
    }

    pub(crate) fn at_most<V: ColumnValue>(
        self,
        column: Column<R, impl Holds<V>>,
        value: &V,
    ) -> Self {
        self.and(Condition::Compare(column.name, Comparison::AtMost, value.to_value()))
    }

    pub(crate) fn at_least<V: ColumnValue>(
        self,
        column: Column<R, impl Holds<V>>,
        value: &V,
    ) -> Self {
        self.and(Condition::Compare(column.name, Comparison::AtLeast, value.to_value()))
    }

    pub(crate) fn above<V: ColumnValue>(self, column: Column<R, impl Holds<V>>, value: &V) -> Self {
        self.and(Condition::Compare(column.name, Comparison::Above, value.to_value()))
    }

    /// The rows whose `column` is NULL, or else stands to `value` as `comparison` says.
    pub(crate) fn null_or<V: ColumnValue>(
        self,
        column: Column<R, Option<V>>,
        comparison: Comparison,
        value: &V,
    ) -> Self {
        let otherwise = Condition::Compare(column.name, comparison, value.to_value());
        self.and(Condition::OrNull(column.name, Box::new(otherwise)))
    }

    /// Sorts by `column`, after any that it sorts by already.
    pub(crate) fn order_by<T>(mut self, column: Column<R, T>) -> Self {
        self.query.order.push(column.name);
        self
    }

    /// Ends the order with the id, which makes it one that a page can follow.
    pub(crate) fn by_id(self) -> Self {
        self.order_by(Column::ID)
    }

    pub(crate) fn descending(mut self) -> Self {
        self.query.direction = Order::NewestFirst;
        self
    }

    pub(crate) fn after(mut self, position: Option<Position>) -> Self {
        self.query.after = position;
        self
    }

    /// Reads `column`, and of the others only the id and those that are named this way.
    pub(crate) fn select<T>(mut self, column: Column<R, T>) -> Self {
        self.query.columns.get_or_insert_default().push(column.name);
        self
    }

    /// Reads no more than the id and the columns of the order.
    pub(crate) fn select_id(self) -> Self {
        self.select(Column::ID)
    }

    pub(crate) fn limit(mut self, limit: usize) -> Self {
        self.query.limit = limit;
        self
    }

    pub(crate) fn unlimited(self) -> Self {
        self.limit(usize::MAX)
    }

    pub(crate) fn using(mut self, index: &'static str) -> Self {
        self.query.index = Some(index);
        self
    }

    pub(crate) fn lock(mut self, lock: Lock) -> Self {
        self.query.lock = Some(lock);
        self
    }

    /// Ties the cursors of its pages to `name`, which must then hold its owner and all that narrows it.
    pub(crate) fn named(mut self, name: &impl Serialize) -> Self {
        self.name = serde_json::to_value(name).ok();
        self
    }

    /// What the cursors of its pages are tied to.
    pub(crate) fn name(&self) -> serde_json::Value {
        let Query { table, scope, conditions, .. } = &self.query;
        let equalities = conditions.iter().filter_map(|condition| match condition {
            Condition::Equal(name, value) => Some((*name, value.clone().into_text().ok())),
            _ => None,
        });
        self.name.clone().unwrap_or_else(|| {
            let owner = if let Scope::Owner(owner) = scope { Some(owner) } else { None };
            serde_json::json!((table.name, owner, Vec::from_iter(equalities)))
        })
    }

    /// Whose rows they are, for a write that may have to insert one.
    pub(crate) fn owner(&self) -> Result<&Owner> {
        match &self.query.scope {
            Scope::Owner(owner) => Ok(owner),
            Scope::All => Err(Error::backend("a row cannot be inserted for all owners")),
        }
    }
}

impl<R> Clone for Filter<R> {
    fn clone(&self) -> Self {
        Self { query: self.query.clone(), name: self.name.clone(), record: PhantomData }
    }
}

impl<R> Changes<R> {
    pub(crate) fn new() -> Self {
        Self::of(Values::default())
    }

    pub(crate) fn of(values: Values) -> Self {
        Self(values, PhantomData)
    }

    /// The columns in which `next` differs from `current`, if there are any.
    pub(crate) fn between<T: super::Fields<R>>(current: &T, next: &T) -> Result<Option<Self>> {
        Ok(next.to_values()?.changed_from(&current.to_values()?).map(Self::of))
    }

    pub(crate) fn set<V: ColumnValue>(
        mut self,
        column: Column<R, impl Holds<V>>,
        value: &V,
    ) -> Self {
        self.0.put(column.name, value.to_value());
        self
    }

    pub(crate) fn set_null<V: ColumnValue>(self, column: Column<R, Option<V>>) -> Self {
        self.set(column, &None::<V>)
    }
}
