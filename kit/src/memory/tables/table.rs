//! One table: its rows, and the indexes that its declaration names.

use std::collections::{BTreeMap, BTreeSet};

use storewright_roles::{TableDef, Unique};

use crate::rows::{ColumnValue, Comparison, Condition, Coordinate, Query, Value, Values};
use crate::{Owner, Scope};

/// Numbers a table's rows in the order that they were inserted.
pub(super) type RowId = u64;
/// A row's values in some columns. NULL is `None`, and so sorts first.
pub(super) type Key = Vec<Option<Coordinate>>;

#[derive(Clone)]
pub(super) struct Stored {
    pub owner: Owner,
    pub values: Values,
}

pub(super) struct Table {
    pub role: &'static TableDef,
    pub rows: BTreeMap<RowId, Stored>,
    pub indexes: Vec<Index>,
}

pub(super) struct Index {
    /// Those that are declared, and then the id and the owner, so that it serves any order that ends in them.
    pub columns: Vec<&'static str>,
    /// How many of the first columns are unique together, if any are.
    pub unique: Option<usize>,
    pub entries: BTreeSet<(Key, RowId)>,
}

impl Table {
    pub(super) fn new(role: &'static TableDef) -> Self {
        let declared =
            role.other_indexes().map(|index| (index.columns, index.unique == Unique::Yes));
        let all = [(role.primary_key(), true)].into_iter().chain(declared);
        let mut indexes =
            Vec::from_iter(all.map(|(columns, is_unique)| Index::new(columns, is_unique)));
        if indexes.iter().all(|index| index.columns[0] != "owner") {
            indexes.push(Index::new(&["owner"], false));
        }
        Self { role, rows: BTreeMap::new(), indexes }
    }

    pub(super) fn next_id(&self) -> RowId {
        self.rows.last_key_value().map_or(0, |(id, _)| id + 1)
    }

    /// The row that a unique index has under the same key as `row`.
    pub(super) fn rival_of(&self, row: &Stored) -> Option<RowId> {
        self.indexes.iter().find_map(|index| {
            let key = row.key(&index.columns[..index.unique?]);
            let (found, id) = index.entries.range((key.clone(), 0)..).next()?;
            (found.starts_with(&key) && !key.contains(&None)).then_some(*id)
        })
    }

    /// Stores or removes a row, and returns what was there.
    pub(super) fn set(&mut self, id: RowId, row: Option<Stored>) -> Option<Stored> {
        let before = self.rows.remove(&id);
        for Index { columns, entries, .. } in &mut self.indexes {
            if let Some(before) = &before {
                entries.remove(&(before.key(columns), id));
            }
            entries.extend(row.iter().map(|row| (row.key(columns), id)));
        }
        self.rows.extend(row.map(|row| (id, row)));
        before
    }
}

impl Index {
    fn new(declared: &[&'static str], is_unique: bool) -> Self {
        let rest = ["id", "owner"].into_iter().filter(|name| !declared.contains(name));
        let columns = declared.iter().copied().chain(rest).collect();
        Self { columns, unique: is_unique.then_some(declared.len()), entries: BTreeSet::new() }
    }
}

impl Stored {
    pub(super) fn new(owner: &Owner, mut values: Values) -> Self {
        values.put("owner", owner.to_value());
        Self { owner: owner.clone(), values }
    }

    pub(super) fn with(&self, changes: &Values) -> Self {
        let mut changed = self.clone();
        changes.iter().for_each(|(name, value)| changed.values.put(name, value.clone()));
        changed
    }

    pub(super) fn coordinate(&self, column: &str) -> Option<Coordinate> {
        self.values.get(column).and_then(Coordinate::of)
    }

    pub(super) fn key(&self, columns: &[&str]) -> Key {
        columns.iter().map(|column| self.coordinate(column)).collect()
    }

    /// The bytes in those of its large columns that `is_counted` picks.
    pub(super) fn size(&self, table: &TableDef, is_counted: impl Fn(&str) -> bool) -> usize {
        let large = table.columns.iter().filter(|it| it.kind.is_large() && is_counted(it.name));
        large.filter_map(|column| self.values.get(column.name)).map(Value::bytes).sum()
    }

    pub(super) fn matches(&self, query: &Query) -> bool {
        let is_in_scope = match &query.scope {
            Scope::Owner(owner) => *owner == self.owner,
            Scope::All => true,
        };
        is_in_scope && query.conditions.iter().all(|condition| self.meets(condition))
    }

    fn meets(&self, condition: &Condition) -> bool {
        let value = |column: &str| self.values.get(column).filter(|value| **value != Value::Null);
        match condition {
            Condition::Equal(column, wanted) => value(column) == Some(wanted),
            Condition::In(column, wanted) => value(column).is_some_and(|it| wanted.contains(it)),
            Condition::Compare(column, comparison, bound) => self
                .coordinate(column)
                .zip(Coordinate::bound(bound))
                .is_some_and(|(own, bound)| match comparison {
                    Comparison::Below => own < bound,
                    Comparison::AtMost => own <= bound,
                    Comparison::AtLeast => own >= bound,
                    Comparison::Above => own > bound,
                }),
            Condition::Null(column) => value(column).is_none(),
            Condition::NotNull(column) => value(column).is_some(),
            Condition::OrNull(column, otherwise) => {
                value(column).is_none() || self.meets(otherwise)
            }
            Condition::Any(queries) => queries.iter().any(|query| self.matches(query)),
        }
    }
}
