//! Data that an empty table would hide: a table that was lost, or one further along the search path.

use storewright_roles::{HEADS, INBOUND_LANES, OUTBOUND_LANES, QUEUES, SESSION_TAGS, VERSIONS};

use super::migrate::{recorded_if_any, version_key};
use super::{Problem, Severity};
use crate::Result;
use crate::runtime::Direction;
use crate::sql::layout::Options;
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Table, tables};
use crate::sql::value::{Reader, TableName};

/// Whether all that `table` holds can be worked out from other tables.
pub(super) fn is_derived(table: &Table) -> bool {
    [&HEADS, &INBOUND_LANES, &OUTBOUND_LANES, &QUEUES, &SESSION_TAGS]
        .iter()
        .any(|role| role.name == table.role.name)
}

/// The problem of a built-in table that is recorded, but missing.
pub(super) fn lost(table: &Table, options: &Options) -> Problem {
    Problem {
        severity: Severity::Fatal,
        table: table.name.name.clone(),
        description: "was created, and is missing now; restore it, or give up its data with this \
                      statement and then call `migrate()`"
            .to_owned(),
        fix: Some(format!("{};\n", forget(table, options))),
    }
}

/// The problem of a store that has no tables where it would create them, while the same names lead
/// to rows in another schema.
pub(super) async fn shadowed(cx: &mut Context<'_>) -> Result<Option<Problem>> {
    let (layout, dialect) = (cx.layout, cx.dialect);
    let versions = &layout.table(tables::Versions).untyped().name;
    let Some(schema) = dialect.further_schema(cx.conn, versions).await? else { return Ok(None) };
    for table in layout.tables().filter(|it| !it.mapped && it.role.name != VERSIONS.name) {
        let name = TableName { schema: Some(schema.clone()), ..table.name.clone() };
        if dialect.describe(cx.conn, &name).await?.is_none() {
            continue;
        }
        let any = sql!("EXISTS (SELECT 1 FROM {name})", name = Sql::raw(dialect.table(&name)));
        if cx.row(&sql!("SELECT {any}", any = cx.flag(any)), &[Reader::Int]).await?.next()? {
            let text = format!(
                "the store's tables are not in the first schema of `search_path`, but `{schema}` \
                 has such tables with rows; set `Options::schema` to `{schema}` to go on with \
                 those, or to the first schema to start a store there"
            );
            return Ok(Some(Problem::of_server(Severity::Fatal, text)));
        }
    }
    Ok(None)
}

/// Whether the lanes of `direction` are all gone, though items are open.
pub(super) async fn is_stranded(cx: &mut Context<'_>, direction: Direction) -> Result<bool> {
    let (items, lanes) = cx.layout.queues(direction);
    let open = sql!(
        "NOT EXISTS (SELECT 1 FROM {lanes}) AND {items.finished_at} IS NULL \
         AND {items.lane} IS NOT NULL",
        items,
        lanes,
    );
    cx.exists(&items, open).await
}

/// Creates the tables of lanes that must be rebuilt from their items, and returns their directions.
/// They stay unrecorded until the migration goes on, so that no other process uses them before.
pub(crate) async fn recreate_lanes(
    cx: &mut Context<'_>,
    options: &Options,
) -> Result<Vec<Direction>> {
    let (recorded, mut emptied) = (recorded_if_any(cx).await?, Vec::new());
    for direction in [Direction::Inbound, Direction::Outbound] {
        let (items, lanes) = cx.layout.queues(direction);
        let is_recorded = recorded.contains_key(&version_key(&lanes));
        // An app's table may lack its columns still, unless it has had lanes.
        let has_items = match items.mapped {
            true => recorded.contains_key(&version_key(&items)),
            false => cx.dialect.describe_builtin(cx.conn, &items.name).await?.is_some(),
        };
        let exists = cx.dialect.describe_builtin(cx.conn, &lanes.name).await?.is_some();
        let is_whole = exists
            && is_recorded
            && (items.mapped || !has_items || !is_stranded(cx, direction).await?);
        if is_whole || !has_items {
            continue;
        }
        let forgetting = is_recorded.then(|| forget(&lanes, options));
        for statement in forgetting.into_iter().chain(lanes.create(u16::MAX)) {
            cx.conn.script(&statement).await?;
        }
        emptied.push(direction);
    }
    Ok(emptied)
}

fn forget(table: &Table, options: &Options) -> String {
    let (versions, id) =
        (table.dialect.table(&options.table(VERSIONS.name)), table.dialect.quote("id"));
    format!("DELETE FROM {versions} WHERE {id} = '{}'", version_key(table))
}
