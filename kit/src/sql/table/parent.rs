//! The table whose rows are the conversations.

use storewright_roles::{Kind, Shape};

use super::{AppColumn, Column, Mapping, ParentTable, Table, app_only};
use crate::sql::catalog::{Catalog, LiveTable};
use crate::sql::dialect::Dialect;
use crate::sql::statement::{Sql, sql};
use crate::sql::value::TableName;
use crate::{Error, Owner, Result};

pub(crate) struct Parent {
    pub(crate) table: TableName,
    pub(crate) key: String,
    pub(crate) owner: Option<Column>,
    pub(crate) live: Option<LiveTable>,
}

impl Parent {
    /// The parent that `mapping` names, or else the one that the catalog shows.
    pub(super) fn new(
        dialect: &'static dyn Dialect,
        mapping: &Mapping,
        catalog: &Catalog,
    ) -> Result<Option<Self>> {
        let found = catalog.found_parent.as_ref().filter(|_| mapping.role == "messages");
        let found = found.map(|(table, key)| ParentTable {
            table: table.clone(),
            key: key.clone(),
            owner: mapping
                .columns
                .iter()
                .find(|(name, _)| *name == "owner")
                .map(|(_, it)| it.clone()),
        });
        let Some(ParentTable { table, key, owner }) = found.or(mapping.parent.clone()) else {
            return Ok(None);
        };
        // In the owner's check, the parent's name would hide the table's own.
        if table.name.eq_ignore_ascii_case(&mapping.table.name) {
            let reason = format!(
                "`{}` cannot take its owners from itself, or from a table of the same name",
                table.name
            );
            return Err(Error::invalid("mapping", reason));
        }
        let (live, spec) = (
            catalog.table(&table),
            storewright_roles::Column { kind: Kind::Owner, ..app_only("owner") },
        );
        let owner =
            owner.map(|owner: AppColumn| Column::mapped(dialect, &table, spec, &owner, live));
        Ok(Some(Self { table, key, owner, live: live.cloned() }))
    }
}

impl Table {
    /// A column of the parent table, as a query of it names it.
    pub(crate) fn parent_column(&self, parent: &Parent, name: &str) -> Sql {
        Sql::raw(format!("{}.{}", self.dialect.quote(&parent.table.name), self.dialect.quote(name)))
    }

    /// The row of `parent` that is `conversation`, if it is `owner`'s.
    pub(crate) fn parent_filter(&self, parent: &Parent, owner: &Owner, conversation: Sql) -> Sql {
        let (dialect, key) = (self.dialect, self.parent_column(parent, &parent.key));
        let mut same = sql!("{key} = {conversation}", key, conversation);
        if self.named("conversation").shape == Shape::Text {
            let (key, conversation) = (dialect.exactly(key), dialect.exactly(conversation));
            same = same.and(sql!("{key} = {conversation}", key, conversation));
        }
        parent.owner.iter().fold(same, |same, column| same.and(column.is(self.owner_value(owner))))
    }

    /// Whether `owner` has the parent row of `conversation`, read with `lock`. It holds where there
    /// are no parent rows.
    pub(crate) fn has_parent(&self, owner: &Owner, conversation: Sql, lock: &'static str) -> Sql {
        let Some(parent) = &self.parent else { return Sql::truth(true) };
        sql!(
            "EXISTS (SELECT 1 FROM {table} WHERE {filter}{lock})",
            table = Sql::raw(self.dialect.table(&parent.table)),
            filter = self.parent_filter(parent, owner, conversation),
            lock,
        )
    }
}
