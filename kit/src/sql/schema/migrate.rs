//! Built-in tables and format versions.

use std::collections::HashMap;

use storewright_roles::VERSIONS;

use super::Migration;
use super::vectors::vector_migrations;
use crate::Result;
use crate::sql::catalog::Catalog;
use crate::sql::dialect::{Dialect, OnConflict};
use crate::sql::layout::{Blueprint, Layout};
use crate::sql::query::{Cx, Select};
use crate::sql::statement::Sql;
use crate::sql::table::{Col, Record, Table, tables};

/// A role's row in the table of versions.
#[derive(Clone, Copy)]
pub(super) struct Recorded {
    pub(super) version: u16,
    pub(super) oldest_code: u16,
}

pub(crate) fn migrations(blueprint: &Blueprint) -> Result<Vec<Migration>> {
    let layout = blueprint.layout(&Catalog::default())?;
    let tables = layout.tables().map(|table| first_version(blueprint.dialect(), &layout, table));
    Ok(tables.chain(vector_migrations(blueprint.dialect(), &layout, &blueprint.options)).collect())
}

pub(crate) async fn migrate(cx: &mut Cx<'_>, blueprint: &Blueprint) -> Result<()> {
    if let Some(lock) = cx.dialect.migration_lock() {
        cx.conn.script(lock).await?;
    }
    let versions = cx.layout.table(tables::Versions);
    let exists = cx.dialect.describe(cx.conn, &versions.name).await?.is_some();
    let recorded = if exists { recorded(cx).await? } else { HashMap::new() };
    for table in cx.layout.tables() {
        let is_recorded = recorded.contains_key(&version_key(table));
        if is_recorded
            && (table.mapped || cx.dialect.describe(cx.conn, &table.name).await?.is_some())
        {
            continue;
        }
        for statement in first_version(cx.dialect, cx.layout, table).up {
            cx.conn.script(&statement).await?;
        }
    }
    let for_search = vector_migrations(cx.dialect, cx.layout, &blueprint.options);
    for statement in for_search.iter().flat_map(|step| &step.up) {
        cx.conn.script(statement).await?;
    }
    Ok(())
}

pub(super) async fn recorded(cx: &mut Cx<'_>) -> Result<HashMap<String, Recorded>> {
    let rows = Select::new(cx.layout.table(tables::Versions), Sql::truth(true), usize::MAX)
        .all(cx)
        .await?;
    let entry = |row: &Record<'_, tables::Versions>| {
        let recorded =
            Recorded { version: row.get(Col::VERSION)?, oldest_code: row.get(Col::OLDEST_CODE)? };
        Ok((row.get(Col::ID)?, recorded))
    };
    rows.iter().map(entry).collect()
}

pub(super) fn version_key(table: &Table) -> String {
    format!("{}{}", table.role.name, if table.mapped { ":mapped" } else { "" })
}

/// Every statement is repeatable, and the version is recorded last, so a run that was interrupted
/// resumes even where DDL commits by itself.
pub(super) fn first_version(dialect: &dyn Dialect, layout: &Layout, table: &Table) -> Migration {
    let versions = layout.table(tables::Versions);
    let (key, versions_name) = (version_key(table), dialect.table(&versions.name));
    let columns: Vec<_> = versions.columns.iter().map(|column| column.quoted.as_str()).collect();
    let id = &versions.col(Col::ID).quoted;
    let record = format!(
        "INSERT INTO {versions_name} ({}) VALUES ('{key}', 1, 1){}",
        columns.join(", "),
        dialect.on_conflict(OnConflict::Keep, id, &columns),
    );
    let mut up = if table.mapped { Vec::new() } else { table.create(dialect) };
    up.push(record);
    let mut down = vec![format!("DELETE FROM {versions_name} WHERE {id} = '{key}'")];
    down.extend((!table.mapped).then(|| format!("DROP TABLE {}", dialect.table(&table.name))));
    let prefix = versions.name.name.strip_suffix(VERSIONS.name).unwrap_or_default();
    let name = format!("{prefix}{}_v1", key.replace(':', "_"));
    Migration { name, up, down, transactional: true }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::{Database, Options};

    /// Apps keep copies of these statements, so a snapshot never changes once it is released. A
    /// change to a role takes a new version.
    #[test]
    fn every_version_of_every_role_is_pinned() {
        for database in [Database::Postgres, Database::Sqlite, Database::MySql] {
            let blueprint = Blueprint::new(database, Options::new(), Vec::new()).unwrap();
            let layout = blueprint.layout(&Catalog::default()).unwrap();
            for role in storewright_roles::ALL {
                assert_eq!(role.version, 1, "`migrate` has no step to {}'s version", role.name);
                let dialect = blueprint.dialect();
                let table = Table::builtin(dialect, role, blueprint.options.table(role.name));
                let migration = first_version(dialect, &layout, &table);
                let text = format!("{}\n-- down\n{}", migration.up_sql(), migration.down_sql());
                insta::with_settings!({
                    snapshot_path => format!("snapshots/{database:?}").to_lowercase(),
                    prepend_module_to_snapshot => false,
                    omit_expression => true,
                }, {
                    insta::assert_snapshot!(migration.name, text);
                });
            }
        }
    }
}
