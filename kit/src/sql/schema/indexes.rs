//! What can be wrong with a table's indexes.

use storewright_roles::Rows;

use super::Severity;
use super::check::Findings;
use crate::sql::catalog::{IndexKey, IndexSpec, LiveIndex, LiveTable, Storage};
use crate::sql::table::Table;
use crate::sql::value::TableName;

impl Findings<'_> {
    pub(super) fn indexes(&mut self, live: &LiveTable) {
        if self.table.is_shared() {
            return self.window_indexes(live);
        }
        for index in self.table.indexes() {
            let columns: Vec<_> =
                index.keys.iter().map(|key| format!("`{}`", key.column)).collect();
            let columns = columns.join(", ");
            // UUIDs in lower case differ under any collation.
            if index.unique && !index.is_by_id() {
                self.merged_keys(&index, &columns);
            }
            if index.purpose == "key" {
                self.stricter_indexes(&index, live, &columns);
            }
            if !index.exists_in(live) {
                if index.unique {
                    self.cut_keys(&index, &columns);
                }
                let (severity, text) = match index.unique {
                    true => (
                        Severity::Fatal,
                        format!("needs a unique index on ({columns}), which a law rests on"),
                    ),
                    // Statements name a built-in table's indexes, and fail without them.
                    false if !self.table.mapped && !self.dialect.index_hint(None).is_empty() => (
                        Severity::Error,
                        format!("has no visible index on ({columns}), which its statements name"),
                    ),
                    false => (
                        Severity::Warning,
                        format!("has no index on ({columns}), so calls slow as it grows"),
                    ),
                };
                let broken = index.is_broken_in(live).then(|| index.drop_from(self.table));
                self.add(severity, text, broken.into_iter().chain([index.build_on(self.table)]));
            }
        }
    }

    fn window_indexes(&mut self, live: &LiveTable) {
        for index in self.table.missing_indexes(live) {
            let columns = Vec::from_iter(index.keys.iter().map(|key| format!("`{}`", key.column)));
            let reason = match index.purpose {
                "child" => "each window follows the current branch from its very start",
                _ => "each window reads and sorts its whole conversation",
            };
            let text = format!("has no index on ({}), so {reason}", columns.join(", "));
            let broken = index.is_broken_in(live).then(|| index.drop_from(self.table));
            self.add(
                Severity::Warning,
                text,
                broken.into_iter().chain([index.build_on(self.table)]),
            );
        }
    }

    fn merged_keys(&mut self, index: &IndexSpec, columns: &str) {
        for column in &self.table.columns {
            let keyed = index.keys.iter().any(|key| key.column == column.name);
            if keyed && column.merges_keys() && column.spec.kind.labels().is_empty() {
                let text = format!(
                    "compares `{}` loosely, so the unique index on ({columns}) would merge keys",
                    column.name
                );
                self.add(Severity::Error, text, self.retype(column));
            }
        }
    }

    fn cut_keys(&mut self, index: &IndexSpec, columns: &str) {
        for column in &self.table.columns {
            let keyed = index.keys.iter().any(|key| key.column == column.name);
            if keyed && column.needs_prefix() && !column.merges_keys() {
                let text = format!(
                    "has `{}` in a type that the unique index on ({columns}) cannot cover whole",
                    column.name
                );
                self.add(Severity::Error, text, self.retype(column));
            }
        }
    }

    /// The app's own rule stands, so a write that breaks it is a conflict. Only the app can say
    /// whether the rule may go.
    fn stricter_indexes(&mut self, index: &IndexSpec, live: &LiveTable, columns: &str) {
        let wanted = index.live_columns(live);
        for other in live.unique_indexes() {
            let within = other.columns.iter().all(|key| key.is_some() && wanted.contains(key));
            if within && (other.columns.len() < wanted.len() || !other.exact) {
                let text = format!(
                    "has the unique index `{}`, so rows that differ in ({columns}) can still conflict",
                    other.name
                );
                self.add(Severity::Warning, text, []);
            }
        }
    }

    /// Two parent rows with one key would give a conversation to both their owners.
    pub(super) fn parent_index(&mut self, parent: &TableName, live: &LiveTable, key: &str) {
        if live.unique_indexes().any(|index| index.columns == [Some(key.to_owned())]) {
            return;
        }
        // Where each message says whose it is, every owner may number its own conversations.
        let owner =
            self.table.find("owner").and(self.table.parent_owner()).and_then(|it| it.live_name());
        let is_by_owner = |index: &LiveIndex| {
            let has = |name: &str| index.columns.iter().flatten().any(|column| column == name);
            index.columns.len() == 2 && has(key) && owner.is_some_and(has)
        };
        if live.unique_indexes().any(is_by_owner) {
            return;
        }
        let from = format!("takes its owners from `{}`", parent.name);
        if live.indexes.is_empty() {
            let text =
                format!("{from}, a view or a table without indexes, where `{key}` must be unique");
            return self.add(Severity::Warning, text, []);
        }
        let expr = self.dialect.quote(key);
        let index = IndexSpec {
            purpose: "parent",
            name: self.table.index_name("parent"),
            unique: true,
            keys: vec![IndexKey {
                column: key.to_owned(),
                expr,
                width: None,
                needs_prefix: false,
                bytes: 0,
                longest: None,
            }],
            rows: Rows::All,
            rows_column: String::new(),
        };
        let text =
            format!("{from}, where `{key}` is not unique, so owners could share a conversation");
        let (dialect, online) = (self.dialect, live.storage != Storage::Partitioned);
        let broken =
            index.is_broken_in(live).then(|| dialect.drop_index(parent, &index.name, online));
        let build = dialect.create_index(parent, &index, online);
        self.add(Severity::Fatal, text, broken.into_iter().chain([build]));
    }
}

impl IndexSpec {
    fn is_by_id(&self) -> bool {
        self.purpose == "id"
    }

    fn live_columns(&self, live: &LiveTable) -> Vec<Option<String>> {
        let name = |key: &IndexKey| live.column(&key.column).map(|column| column.name.clone());
        self.keys.iter().map(name).collect()
    }

    /// Whether `live` has this index, under any name.
    pub(super) fn exists_in(&self, live: &LiveTable) -> bool {
        let wanted = self.live_columns(live);
        let plain = self.keys.iter().all(|key| !key.expr.starts_with('('));
        let same_columns = |index: &LiveIndex| {
            index.columns.len() == wanted.len()
                && wanted.iter().all(|column| column.is_some() && index.columns.contains(column))
        };
        live.indexes.iter().filter(|index| index.valid).any(|index| match self.unique {
            true => index.unique && (index.exact || self.is_by_id()) && same_columns(index),
            false => index.name == self.name || (plain && index.columns.starts_with(&wanted)),
        })
    }

    /// Whether an index that does not serve has its name, as a failed online build leaves one.
    pub(super) fn is_broken_in(&self, live: &LiveTable) -> bool {
        !self.exists_in(live) && live.indexes.iter().any(|index| index.name == self.name)
    }

    /// Whether it might serve for `other`, a plain index of the app's.
    pub(super) fn covers(&self, other: &LiveIndex, live: &LiveTable) -> bool {
        let mut own = self.live_columns(live);
        own.push(live.column(&self.rows_column).map(|column| column.name.clone()));
        !other.unique
            && ![&self.name, "PRIMARY"].contains(&other.name.as_str())
            && other.columns.iter().all(|key| key.is_some() && own.contains(key))
    }

    pub(super) fn build_on(&self, table: &Table) -> String {
        table.dialect.create_index(&table.name, self, table.indexes_online())
    }

    pub(super) fn drop_from(&self, table: &Table) -> String {
        table.dialect.drop_index(&table.name, &self.name, table.indexes_online())
    }
}

impl Table {
    /// The indexes that it needs and `live` lacks. A view can have none.
    pub(super) fn missing_indexes(&self, live: &LiveTable) -> Vec<IndexSpec> {
        let mut indexes = self.indexes();
        indexes.retain(|index| !index.exists_in(live));
        if self.is_shared() {
            let sorted_by = |purpose| {
                if purpose == "child" { self.find("child") } else { self.order().first().copied() }
            };
            let is_served = |index: &IndexSpec| {
                sorted_by(index.purpose).is_none_or(|it| self.has_index_for(it))
            };
            indexes.retain(|index| !live.around.is_view && !is_served(index));
        }
        indexes
    }

    pub(super) fn indexes_online(&self) -> bool {
        self.storage != Storage::Partitioned
    }
}
