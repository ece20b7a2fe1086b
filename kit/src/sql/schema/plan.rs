//! The additive migrations that mapped tables need.

use super::Migration;
use crate::Result;
use crate::sql::catalog::{Catalog, LiveTable};
use crate::sql::dialect::Dialect;
use crate::sql::layout::Blueprint;
use crate::sql::query::Context;
use crate::sql::table::{Column, Table};

pub(crate) async fn plan(cx: &mut Context<'_>, blueprint: &Blueprint) -> Result<Vec<Migration>> {
    plan_for(blueprint, &Catalog::read(cx).await?)
}

pub(crate) fn plan_for(blueprint: &Blueprint, catalog: &Catalog) -> Result<Vec<Migration>> {
    let (layout, dialect) = (blueprint.layout(catalog)?, blueprint.dialect());
    let mapped = layout.tables().filter(|table| table.mapped && table.chat.query.is_none());
    let steps = mapped.flat_map(|table| match catalog.table(&table.name) {
        Some(live) => additions(dialect, table, live),
        None if table.is_model() => Vec::new(),
        None => vec![creation(dialect, table)],
    });
    Ok(steps.collect())
}

fn creation(dialect: &dyn Dialect, table: &Table) -> Migration {
    Migration {
        name: format!("create_{}", table.role.name),
        up: table.create(u16::MAX),
        down: vec![format!("DROP TABLE {}", dialect.table(&table.name))],
        transactional: true,
    }
}

/// The columns, and then each index by itself, since its build may have to be.
fn additions(dialect: &dyn Dialect, table: &Table, live: &LiveTable) -> Vec<Migration> {
    let (role, name) = (table.role.name, dialect.table(&table.name));
    let missing: Vec<_> = table.columns.iter().filter(|column| column.live.is_none()).collect();
    // Only its ORM knows the types of a model's columns, so those are the app's to add.
    if table.is_model() && !missing.is_empty() {
        return Vec::new();
    }
    let drop = |column: &&Column| format!("ALTER TABLE {name} DROP COLUMN {}", column.quoted);
    // A migrator applies a name once, so a later plan for other columns needs another.
    let mut steps = Vec::from_iter(missing.first().map(|first| Migration {
        name: format!("add_{role}_columns_from_{}", first.spec.name),
        up: dialect.with_lock_timeout(
            missing.iter().map(|column| table.add_column(dialect, column)).collect(),
        ),
        down: dialect.with_lock_timeout(missing.iter().rev().map(drop).collect()),
        transactional: true,
    }));
    let transactional = !(dialect.indexes_outside_transactions() && table.indexes_online());
    let mut at_risk = Vec::from_iter(&live.indexes);
    for index in &table.missing_indexes(live) {
        let covered = at_risk.extract_if(.., |other| index.covers(other, live));
        let kept = covered.filter_map(|other| dialect.keep_index(&table.name, &other.name));
        let build = Vec::from_iter(kept.chain([index.build_on(table)]));
        let drop = vec![index.drop_from(table)];
        // A concurrent build holds up no query, and has to wait for every older transaction.
        let bounded = |ddl| if transactional { dialect.with_lock_timeout(ddl) } else { ddl };
        let (build, drop) = (bounded(build), bounded(drop));
        let mut step = |verb, up, down| {
            let name = format!("{verb}_{role}_{}_index", index.purpose);
            steps.push(Migration { name, up, down, transactional });
        };
        if index.is_broken_in(live) {
            // There is nothing to undo, and Diesel refuses an empty script.
            step("drop_broken", drop.clone(), vec!["SELECT 1".to_owned()]);
            step("rebuild", build, drop);
        } else {
            step("add", build, drop);
        }
    }
    steps
}
