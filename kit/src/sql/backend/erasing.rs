//! What an erasure must know of the app's tables: their order, and whether it can see their rows.

use crate::backend::ModelTables;
use crate::sql::layout::Layout;
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Access, Table};
use crate::sql::value::Reader;
use crate::{Error, Result};

/// Orders the models by their foreign keys. Those in a circle go in the order that they are listed.
pub(super) fn models_in_order(layout: &Layout) -> ModelTables {
    let (mut waiting, mut outlasting): (Vec<_>, Vec<_>) =
        layout.tables().partition(|table| table.is_model());
    let mut ordered = ModelTables::default();
    while !waiting.is_empty() {
        let is_free = |table: &&Table| {
            !waiting
                .iter()
                .any(|other| other.role.name != table.role.name && depends_on(other, table))
        };
        let table = waiting.remove(waiting.iter().position(is_free).unwrap_or(0));
        if outlasting.iter().any(|other| depends_on(other, table)) {
            ordered.parents.push(table.role);
            outlasting.push(table);
        } else {
            ordered.children.push(table.role);
        }
    }
    ordered
}

fn depends_on(child: &Table, parent: &Table) -> bool {
    child.parent.as_ref().is_some_and(|its| parent.is_named(&its.table))
        || parent.around.referrers.iter().any(|key| child.is_named(&key.table))
}

/// An erasure must not go by policies that have changed since the store read them.
pub(in crate::sql) async fn access_now(cx: &mut Context<'_>, table: &Table) -> Result<Access> {
    let names = table
        .parent
        .iter()
        .map(|parent| &parent.table)
        .chain(Some(&table.name).filter(|_| table.chat.query.is_none()));
    let tests = Vec::from_iter(names.filter_map(|name| cx.dialect.is_restricted(name)));
    let is_restricted = sql!("SELECT {any}", any = cx.flag(Sql::join(" OR ", &tests)));
    if tests.is_empty() || !cx.row(&is_restricted, &[Reader::Int]).await?.next::<bool>()? {
        return Ok(Access::Whole);
    }
    let own = cx.dialect.surroundings(cx.conn, &table.name).await?;
    let parent = match &table.parent {
        Some(parent) => Some(cx.dialect.surroundings(cx.conn, &parent.table).await?),
        None => None,
    };
    Ok(table.access_with(&own, parent.as_ref()))
}

/// Refuses to erase a table that its policies would make look empty.
pub(super) async fn check_policies(cx: &mut Context<'_>, table: &Table) -> Result<()> {
    match access_now(cx, table).await? {
        Access::Blind(reason) => {
            Err(Error::conflict(format_args!("`{}` cannot be erased: {reason}", table.name.name)))
        }
        _ => Ok(()),
    }
}
