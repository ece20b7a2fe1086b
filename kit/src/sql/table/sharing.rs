//! A table that the app uses too: which rows are the store's to read, and how they are told apart.

use storewright_roles::{Kind, MESSAGES, Mappable, Need};

use super::overflow::words;
use super::{Column, Table};
use crate::runtime::Role;
use crate::sql::catalog::{LiveIndex, LiveTable};
use crate::sql::statement::{Sql, sql};
use crate::sql::value::Datum;
use crate::{Json, Result};

impl Table {
    /// Rows that the app does not hide from the agent. `ours` picks the rows that the store
    /// itself wrote as internal.
    pub(crate) fn visible(&self, ours: Sql) -> Result<Sql> {
        let required = self.visible.iter().map(|(column, is)| (column, column.equals_constant(is)));
        let forbidden = self.hidden.iter().map(|(column, not)| (column, column.differs_from(not)));
        required.chain(forbidden).try_fold(Sql::truth(true), |filter, (column, shown)| {
            Ok(filter.and(match &self.internal {
                Some((marker, hidden)) if marker.name == column.name => {
                    let (shown, hidden) = (shown?, marker.equals_constant(hidden)?);
                    sql!("({shown} OR ({hidden} AND {ours}))", shown, hidden, ours)
                }
                _ => shown?,
            }))
        })
    }

    /// Whether a message is for the app's customers to see: it is no tool's or system's, and the
    /// app's own columns can show who said it and in what words.
    pub(crate) fn is_for_customers(&self, role: &Role, content: &Json) -> bool {
        !matches!(role, Role::System | Role::Tool)
            && self.named("role").bind(role.to_value()).is_ok()
            && (!self.named("content").is_prose() || words(content.value()).is_some())
    }

    /// Whether only what the store wrote counts as a record, as in an outbox with older rows.
    pub(crate) fn ignores_app_rows(&self) -> bool {
        self.role.mappable == Mappable::Yes && self.named("id").spec.kind == Kind::Id
    }

    /// The columns that are NULL in rows which are no records: those that it
    /// [ignores](Self::ignores_app_rows), and those that have no id or no owner.
    pub(crate) fn telltales(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| {
            let spec = &column.spec;
            let names_it =
                ["id", "owner"].contains(&spec.name) && self.role.mappable == Mappable::Yes;
            let is_own = matches!(spec.kind, Kind::Id | Kind::Token(_)) || spec.name == "key";
            column.live.as_ref().is_some_and(|live| live.nullable)
                && spec.need == Need::Required
                && (names_it || (is_own && self.ignores_app_rows()))
        })
    }

    /// `filter`, without the rows that it ignores.
    pub(super) fn among_records(&self, filter: Sql) -> Sql {
        let written = self.telltales().map(|column| sql!("{column} IS NOT NULL", column));
        written.fold(filter, |filter, written| filter.and(written))
    }

    /// `filter`, without the rows that no id can pick out. SQLite lets a primary key be NULL.
    pub(crate) fn with_ids(&self, filter: Sql) -> Sql {
        filter.and(sql!("{id} IS NOT NULL", id = self.named("id")))
    }

    /// An app's ids may be unique across owners. Those of its messages may also be unique only
    /// within a conversation, or with the time by which the table is partitioned.
    pub(super) fn row_key_in(&self, live: &LiveTable) -> Vec<&'static str> {
        let parts = match self.role.name == MESSAGES.name {
            true => &["id", "owner", "conversation", "created_at"],
            false => self.role.primary_key(),
        };
        let part = |name: &Option<String>| {
            let parts = parts.iter().filter_map(|part| self.find(part));
            let mut parts = parts.filter(|part| !part.normalized);
            let found = parts.find(|part| name.is_some() && part.live_name() == name.as_deref());
            found.map(|column| column.spec.name)
        };
        let key = |index: &LiveIndex| index.columns.iter().map(part).collect::<Option<Vec<_>>>();
        let keys = live.unique_indexes().filter_map(key).filter(|key| key.contains(&"id"));
        keys.min_by_key(Vec::len).unwrap_or_else(|| self.row_key.clone())
    }
}
