//! The items that wait behind a leased one.

use super::lanes::{Lane, Lanes, lane_of};
use super::notes::{Notes, Seen};
use super::{Tables, items, settle};
use crate::runtime::{Item, Lease, Watch};
use crate::sql::query::{Context, Select};
use crate::sql::statement::sql;
use crate::sql::table::{Col, tables};
use crate::{Error, Key, Limit, Result};

/// It locks the lane, since it notes on the leased item how far it has seen.
pub(super) async fn waiting(
    cx: &mut Context<'_>,
    lease: &Lease,
    limit: Limit,
) -> Result<Vec<Item>> {
    let id = lane_of(lease);
    let lanes = Lanes::lock(cx, lease.direction, std::slice::from_ref(&id)).await?;
    let head =
        lanes.get(&id).filter(|lane| lane.is_held_by(lease)).ok_or(Error::LeaseLost)?.head_seq;
    let (tables, table) = (lanes.tables, lanes.tables.items);
    let notes = tables.notes(cx, tables.leased_at(lease, head)).await?;

    let mut behind = tables.open_from(&id, head.saturating_add(1), limit.get());
    let replayed =
        notes.seen.as_ref().filter(|seen| **seen != Seen::new(lease.token, seen.through));
    if let Some(seen) = replayed {
        behind = behind.narrow(sql!("{table.seq} <= {through}", table, through = seen.through));
    }
    let (rows, _) = behind.up_to(cx, limit.get()).await?;
    let found = Vec::from_iter(rows.iter().map_while(|row| items::read(row).ok()));

    let through =
        rows.iter().take(found.len()).next_back().map_or(Ok(head), |row| row.get(Col::SEQ))?;
    let seen = Some(Seen::new(lease.token, through));
    if notes.seen.is_none()
        || (replayed.is_none() && notes.seen != seen && !has_steps(cx, tables, lease, head).await?)
    {
        cx.update(table, &Notes { seen, ..notes }.cells(), tables.leased_at(lease, head)).await?;
    }
    Ok(found)
}

/// Reads only the lanes, unless one has room for more items than its turn answers.
pub(super) async fn has_new_message(cx: &mut Context<'_>, turns: &[Watch]) -> Result<Vec<bool>> {
    let lanes =
        settle::held_lanes(cx, &Vec::from_iter(turns.iter().map(|turn| &turn.lease))).await?;
    let mut answers = Vec::with_capacity(turns.len());
    for (Watch { lease, absorbed }, lane) in turns.iter().zip(lanes) {
        let behind = |lane: &Lane| usize::try_from(lane.tail_seq.saturating_sub(lane.head_seq));
        let Some(lane) = lane.filter(|lane| behind(lane).is_ok_and(|most| most > *absorbed)) else {
            answers.push(false);
            continue;
        };
        let next =
            Tables::of(cx, lease.direction).open_from(&lane.id, lane.head_seq.saturating_add(1), 1);
        let next = next.only(&[Col::ID, Col::KEY]).offset(*absorbed).first(cx).await?;
        answers.push(
            next.is_some_and(|row| row.get::<Key>(Col::KEY).is_ok_and(|it| it.names_message())),
        );
    }
    Ok(answers)
}

/// Whether the leased item's run has begun a step since the item was created.
async fn has_steps(
    cx: &mut Context<'_>,
    tables: Tables<'_>,
    lease: &Lease,
    head: i64,
) -> Result<bool> {
    let row = Select::new(tables.items, tables.leased_at(lease, head), 1).first(cx).await?;
    let Some(item) = row.and_then(|row| items::read(&row).ok()) else { return Ok(false) };
    let steps = cx.layout.table(tables::ToolSteps);
    let of_run = steps.owned_by(&lease.owner).and(steps.is(Col::RUN, &item.run()));
    let since = steps.col(Col::CREATED_AT);
    cx.exists(&steps, of_run.and(since.is_since(since.truncate(item.created_at)))).await
}
