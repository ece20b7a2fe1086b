//! Writes the app's rows that appends have planned.
//!
//! It goes in rounds, each with the next row of every conversation. So a row knows the id of the one
//! before it, and no statement has two rows of one conversation.

use super::app_rows::AppRows;
use super::placement::{Half, Placement};
use super::projection::{Plan, Target};
use super::{new_row, read_back};
use crate::rows::ColumnValue as _;
use crate::sql::conn::Fault;
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::Col;
use crate::{ErrorKind, Result};

/// The row that a conversation's next one follows.
struct Last {
    id: String,
    child: Option<String>,
}

/// Returns the placement of each plan's messages.
pub(super) async fn carry_out(
    cx: &mut Context<'_>,
    mut plans: Vec<Plan<'_>>,
) -> Result<Vec<Vec<Placement>>> {
    let last = |plan: &Plan<'_>| {
        plan.tail
            .as_ref()
            .map(|tail| Last { id: tail.slot.id.clone(), child: tail.slot.child.clone() })
    };
    let mut lasts = Vec::from_iter(plans.iter().map(last));
    while plans.iter().any(|plan| !plan.rows.is_empty()) {
        let (mut round, mut writers) = (Vec::new(), Vec::new());
        for (plan, last) in plans.iter_mut().zip(&mut lasts) {
            if let Some((mut new, places)) = plan.rows.pop_front() {
                new.parent = last.as_ref().map(|last| last.id.clone());
                round.push((plan.projector.current.rows, new));
                writers.push((plan, last, places));
            }
        }
        for ((plan, last, places), id) in
            writers.into_iter().zip(new_row::insert_each(cx, &round).await?)
        {
            let rows = plan.projector.current.rows;
            if let Some(parent) = last.replace(Last { id: id.clone(), child: None }) {
                link(cx, rows, parent, &id).await?;
            }
            for (at, half) in places.into_iter().zip([Half::First, Half::Second]) {
                if let Some(target) = at.and_then(|at| plan.targets.get_mut(at)) {
                    *target = Some(Target { row: id.clone(), half, inserted: true });
                }
            }
            if let Some(column) = rows.table.chat.leaf_column().filter(|_| plan.rows.is_empty()) {
                rows.point_parent_at(cx, column, Some(&id), Sql::truth(true)).await?;
            }
        }
    }
    read_back::place(cx, plans).await
}

/// Makes `parent` point at its new child, in a table that has such pointers.
async fn link(cx: &mut Context<'_>, rows: AppRows<'_>, parent: Last, id: &String) -> Result<()> {
    let Some(child) = rows.table.get(Col::CHILD) else { return Ok(()) };
    let unmoved =
        parent.child.map_or_else(|| sql!("{child} IS NULL", child), |it| child.is(it.to_value()));
    let (name, value) = child.assign(id.to_value())?;
    match rows.set(cx, (&name, value), rows.among([&parent.id]).and(unmoved)).await? {
        0 => Err(Fault::new(ErrorKind::Contention, "the app has added a row meanwhile").into()),
        _ => Ok(()),
    }
}
