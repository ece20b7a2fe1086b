//! Which rows of one table a backend is asked for. Stores build these through a typed `Filter`.

use storewright_roles::TableDef;

use super::{Position, Value};
use crate::Scope;
use crate::limits::BATCH_BYTES;
use crate::types::Order;

#[derive(Clone)]
pub(crate) struct Query {
    pub table: &'static TableDef,
    pub scope: Scope,
    /// A row must meet them all.
    pub conditions: Vec<Condition>,
    /// The columns to sort by. For a page or a scan they are unique together.
    pub order: Vec<&'static str>,
    pub direction: Order,
    /// Only the rows past this place in the order.
    pub after: Option<Position>,
    /// The columns to read beside the id and those of the order, if not all.
    pub columns: Option<Vec<&'static str>>,
    pub limit: usize,
    /// The most bytes of large values to read. The first row is read whatever its size.
    pub bytes: usize,
    /// Whether to find out if more rows follow the limit.
    pub looks_ahead: bool,
    /// Whether to tell the size of each row's large values, read or not.
    pub measures: bool,
    pub lock: Option<Lock>,
    /// The index of a built-in table to read, where a planner would choose badly.
    pub index: Option<&'static str>,
}

/// A test of one row. Only `Null` and `OrNull` are met by NULL.
#[derive(Clone)]
pub(crate) enum Condition {
    Equal(&'static str, Value),
    /// It takes up to 1,024 values.
    In(&'static str, Vec<Value>),
    Compare(&'static str, Comparison, Value),
    Null(&'static str),
    NotNull(&'static str),
    /// The column is NULL, or else meets the condition.
    OrNull(&'static str, Box<Condition>),
    /// The row is in the scope of one of these queries, and meets its conditions.
    Any(Vec<Query>),
}

/// How a column of times or integers stands to a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Below,
    AtMost,
    AtLeast,
    Above,
}

/// How a select locks its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lock {
    /// Waits for each.
    Wait,
    /// Passes over those that others hold.
    Skip,
    /// Waits for writers, and keeps them out, but not other readers.
    Share,
}

/// What an insert does with a row that a unique index already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnConflict {
    /// Fails.
    Fail,
    /// Keeps the stored row. Read back to learn who won.
    Keep,
    /// Keeps the stored row with this `id`, and locks it.
    Lock,
    /// Overwrites the stored row with this `id`.
    Replace,
}

impl Query {
    /// Every row of `table` in `scope`.
    pub(crate) fn new(table: &'static TableDef, scope: Scope) -> Self {
        Self {
            table,
            scope,
            conditions: Vec::new(),
            order: Vec::new(),
            direction: Order::OldestFirst,
            after: None,
            columns: None,
            limit: usize::MAX,
            bytes: BATCH_BYTES,
            looks_ahead: false,
            measures: false,
            lock: None,
            index: None,
        }
    }

    /// Whether the column `name` is to be read.
    pub(crate) fn reads(&self, name: &str) -> bool {
        let is_listed = self.columns.as_ref().is_none_or(|columns| columns.contains(&name));
        is_listed || name == "id" || self.order.contains(&name)
    }
}
