//! A table that the app uses too: which rows are the store's to read, and how they are told apart.

use storewright_roles::{Kind, MESSAGES, Mappable, Need};

use super::{Column, Table};
use crate::Result;
use crate::rows::Value;
use crate::sql::catalog::{ForeignKey, LiveIndex, LiveTable};
use crate::sql::statement::{Sql, sql};
use crate::sql::value::TableName;

impl Table {
    /// Rows that the app does not hide from the agent. `or_internal` adds those that are hidden
    /// only by the mark which the store gives its own internal rows.
    pub(crate) fn visible(&self, or_internal: bool) -> Result<Sql> {
        let required = self.visible.iter().map(|(column, is)| (column, column.equals_constant(is)));
        let forbidden = self.hidden.iter().map(|(column, not)| (column, column.differs_from(not)));
        let role = self.named("role");
        let known = role.labels().iter().map(|(_, stored)| role.equals_constant(stored));
        let known = known.collect::<Result<Vec<_>>>()?;
        let known = (self.chat.hides_other_roles && !known.is_empty())
            .then(|| (role, Ok(sql!("({any})", any = Sql::join(" OR ", known)))));
        let mut rules = required.chain(forbidden).chain(known);
        rules.try_fold(Sql::truth(true), |filter, (column, shown)| {
            Ok(filter.and(match &self.internal {
                Some((marker, hidden)) if or_internal && marker.name == column.name => {
                    let (shown, hidden) = (shown?, marker.equals_constant(hidden)?);
                    sql!("({shown} OR {hidden})", shown, hidden)
                }
                _ => shown?,
            }))
        })
    }

    /// The columns that the model requires to be true, but for one that marks internal rows.
    pub(crate) fn flags(&self) -> impl Iterator<Item = &Column> {
        let marks_internal =
            |column: &Column| self.internal.as_ref().is_some_and(|(it, _)| it.name == column.name);
        let required = self.visible.iter().filter(|(_, value)| *value == Value::Bool(true));
        required.map(|(column, _)| column).filter(move |column| !marks_internal(column))
    }

    /// The columns that order a table of messages. The first is what the app sorts by.
    pub(crate) fn order(&self) -> Vec<&Column> {
        let first = self.find("position").or(self.find("created_at"));
        let seq = self.find("seq").filter(|_| self.find("position").is_none());
        let id = self.named("id");
        let id =
            Some(id).filter(|id| id.shape.is_int() && first.is_none_or(|it| it.name != id.name));
        first.into_iter().chain(seq).chain(id).collect()
    }

    /// Whether an index of the app's yields the rows of one conversation in the order of `column`.
    pub(crate) fn has_index_for(&self, column: &Column) -> bool {
        let name = |role: &str| self.find(role).and_then(Column::live_name);
        let needed =
            [name("conversation"), name("recipient"), name("recipient").and(name("sender"))];
        // A window gives each of these one value, so they may come first.
        let constant = self.visible.iter().filter_map(|(column, _)| column.live_name());
        let constant =
            Vec::from_iter(constant.filter(|_| self.internal.is_none()).chain(name("owner")));
        let serves = |index: &LiveIndex| {
            let keys = Vec::from_iter(index.columns.iter().map(Option::as_deref));
            let is_fixed = |key: &&Option<&str>| {
                key.is_some_and(|it| needed.contains(key) || constant.contains(&it))
            };
            let (fixed, rest) = keys.split_at(keys.iter().take_while(is_fixed).count());
            // SQLite and InnoDB end every index with the primary key.
            let ends_with_id =
                rest.is_empty() && column.spec.name == "id" && self.dialect.indexes_end_with_id();
            needed.iter().all(|key| key.is_none() || fixed.contains(key))
                && (ends_with_id
                    || (rest.first() == Some(&column.live_name()) && !column.normalized))
        };
        self.live.iter().flat_map(|live| &live.indexes).any(|index| index.valid && serves(index))
    }

    /// Whether an id alone finds a row, by a unique index.
    pub(crate) fn has_unique_ids(&self) -> bool {
        let id = [self.named("id").live_name().map(str::to_owned)];
        self.live.iter().flat_map(LiveTable::unique_indexes).any(|index| index.columns == id)
    }

    /// Whether a unique index refuses a position that another row has.
    pub(crate) fn has_unique_positions(&self) -> bool {
        let position = self.find("position").and_then(Column::live_name).map(str::to_owned);
        let mut indexes = self.live.iter().flat_map(LiveTable::unique_indexes);
        position.is_some() && indexes.any(|index| index.columns.contains(&position))
    }

    /// The column through which `key` only points at a message, from another message or from the
    /// conversation. The store sets it to NULL before it deletes that message.
    pub(crate) fn pointer<'k>(&self, key: &'k ForeignKey) -> Option<&'k str> {
        let is_near = self.is_named(&key.table)
            || self.parent.as_ref().is_some_and(|it| it.table.name == key.table.name);
        let (own, _) =
            key.columns.iter().find(|(_, to)| Some(&**to) == self.named("id").live_name())?;
        is_near.then_some(own)
    }

    /// Whether rows that refer to a message through `key` keep the store from deleting it.
    pub(crate) fn is_blocked_by(&self, key: &ForeignKey) -> bool {
        let is_handled =
            self.chat.deleter.is_some() || self.chat.cascades.contains(&key.table.name.as_str());
        key.blocks && !is_handled && self.pointer(key).is_none()
    }

    pub(crate) fn is_named(&self, name: &TableName) -> bool {
        let schemas = self.name.schema.as_ref().zip(name.schema.as_ref());
        self.name.name.eq_ignore_ascii_case(&name.name)
            && schemas.is_none_or(|(own, other)| own == other)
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
