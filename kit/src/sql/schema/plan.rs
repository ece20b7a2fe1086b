//! The additive migrations that mapped tables need.

use super::{Catalog, LiveTable, Migration};
use crate::Result;
use crate::sql::dialect::Dialect;
use crate::sql::layout::Blueprint;
use crate::sql::primitives::Cx;
use crate::sql::table::Table;

pub(crate) async fn plan(cx: &mut Cx<'_>, blueprint: &Blueprint) -> Result<Vec<Migration>> {
    plan_for(blueprint, &Catalog::read(cx).await?)
}

pub(crate) fn plan_for(blueprint: &Blueprint, catalog: &Catalog) -> Result<Vec<Migration>> {
    let (layout, dialect) = (blueprint.layout(catalog)?, blueprint.dialect());
    let mapped = layout.tables().filter(|table| table.mapped);
    let steps = mapped.flat_map(|table| match catalog.table(&table.name) {
        Some(live) => additions(dialect, table, live),
        None => vec![creation(dialect, table)],
    });
    Ok(steps.filter(|step| !step.up.is_empty()).collect())
}

fn creation(dialect: &dyn Dialect, table: &Table) -> Migration {
    Migration {
        name: format!("create_{}", table.role.name),
        up: table.create(dialect),
        down: vec![format!("DROP TABLE {}", dialect.table(&table.name))],
        transactional: true,
    }
}

/// The columns, and then each index by itself, since its build may have to be.
fn additions(dialect: &dyn Dialect, table: &Table, live: &LiveTable) -> Vec<Migration> {
    let (role, name) = (table.role.name, dialect.table(&table.name));
    let missing = table.columns.iter().filter(|column| column.live.is_none());
    let drops = missing
        .clone()
        .rev()
        .map(|column| format!("ALTER TABLE {name} DROP COLUMN {}", column.quoted));
    let mut steps = vec![Migration {
        name: format!("add_{role}_columns"),
        up: missing.map(|column| table.add_column(dialect, column)).collect(),
        down: drops.collect(),
        transactional: true,
    }];
    let names = std::iter::once("id").chain(table.role.indexes.iter().map(|index| index.name));
    for (index, short) in
        table.indexes().iter().zip(names).filter(|(index, _)| !index.exists_in(live))
    {
        steps.push(Migration {
            name: format!("add_{role}_{short}_index"),
            up: index.build(dialect, table, live),
            down: vec![dialect.drop_index(&table.name, &index.name)],
            transactional: !dialect.indexes_outside_transactions(),
        });
    }
    steps
}
