//! Fires the timers and scheduled items that are due.

use async_trait::async_trait;
use jiff::Timestamp;

use super::{read, stands};
use crate::rows::Lock;
use crate::runtime::{Direction, ItemState, PendingTimer};
use crate::sql::query::{Context, Select};
use crate::sql::runtime::due::{self, Due};
use crate::sql::runtime::queues::{self, Lane, Lanes};
use crate::sql::table::{Col, TableRow, tables};
use crate::{Error, Result, Scope};

const ADDRESS: &[Col<tables::Timers>] =
    &[Col::ID, Col::OWNER, Col::CONVERSATION, Col::QUEUE, Col::DIRECTION];

#[async_trait]
impl Due for PendingTimer {
    type Table = tables::Timers;
    const CALL: &'static str = "fire_timers";
    const CONVERSATION: Col<Self::Table> = Col::CONVERSATION;

    async fn due<'t>(cx: &mut Context<'t>, scope: &Scope) -> Result<Select<'t, Self::Table>> {
        Ok(due::by_due_at(cx, scope).await?.only(ADDRESS))
    }

    async fn advance(cx: &mut Context<'_>, ids: &[String], lock: Lock) -> Result<usize> {
        let timers = cx.layout.table(tables::Timers);
        let addresses =
            Select::new(timers, timers.col(Col::ID).is_in(ids), ids.len()).only(ADDRESS);
        let (addresses, mut count) = (addresses.all(cx).await?, 0);
        for direction in [Direction::Inbound, Direction::Outbound] {
            let these =
                addresses.iter().filter(|row| row.get(Col::DIRECTION).ok() == Some(direction));
            let these = Vec::from_iter(
                these.filter_map(|row| row.get::<String>(Col::ID).ok().zip(lane(row).ok())),
            );
            if these.is_empty() {
                continue;
            }
            let wanted = these.iter().map(|(_, lane)| lane.clone()).collect();
            let mut lanes = Lanes::open_as(cx, direction, wanted, lock).await?;
            let free = these.iter().filter(|(_, lane)| lanes.get(&lane.id).is_some());
            // An erasure deletes these rows without their lanes, so they are locked too.
            let still =
                Select::new(timers, timers.col(Col::ID).is_in(free.map(|(id, _)| id)), ids.len());
            let (rows, _) = still.lock(lock).up_to(cx, ids.len()).await?;
            count += fire(cx, &mut lanes, rows).await?;
            lanes.save(cx).await?;
        }
        Ok(count)
    }

    async fn on_refused(cx: &mut Context<'_>, id: &str, error: &Error) -> Result<bool> {
        let timers = cx.layout.table(tables::Timers);
        match error {
            // The app has deleted the row that its event refers to, so nothing can hear of it.
            Error::NotFound(_) => {
                _ = cx.delete_by_id(timers, timers.is(Col::ID, &id.to_owned())).await?
            }
            _ => due::put_off::<Self>(cx, id, error).await?,
        }
        Ok(true)
    }
}

fn lane(row: &TableRow<'_, tables::Timers>) -> Result<Lane> {
    Ok(Lane::idle(&row.owner()?, &row.get(Col::QUEUE)?, &row.get(Col::CONVERSATION)?))
}

/// Fires `rows` in the order that they were due, and removes them. Their lanes are among `lanes`.
async fn fire(
    cx: &mut Context<'_>,
    lanes: &mut Lanes<'_>,
    mut rows: Vec<TableRow<'_, tables::Timers>>,
) -> Result<usize> {
    let (tables, now) = (lanes.tables, cx.now().await?);
    rows.sort_by_cached_key(|row| {
        (row.get::<Timestamp>(Col::DUE_AT).ok(), row.get::<String>(Col::ID).ok())
    });
    let (mut events, mut ids) = (Vec::new(), Vec::<String>::new());
    for row in &rows {
        let id = lane(row)?.id;
        ids.push(row.get(Col::ID)?);
        if let Some(item) = row.get(Col::ITEM)? {
            // The events that were due before it go first.
            lanes.enqueue_events(cx, &std::mem::take(&mut events)).await?;
            let lane = lanes.edit(&id).ok_or_else(queues::missing)?;
            queues::reopen(cx, tables, lane, (item, ItemState::Scheduled), now).await?;
        } else if let Some(lane) = lanes.get(&id)
            && stands(row, lane)?
        {
            let timer = read(row).map_err(|row| Error::invalid("timer", row.reason))?;
            events.push(timer.to_item(&lane.owner, &lane.conversation, now)?);
        }
    }
    lanes.enqueue_events(cx, &events).await?;
    let timers = cx.layout.table(tables::Timers);
    cx.delete_by_id(timers, timers.col(Col::ID).is_in(&ids)).await?;
    Ok(ids.len())
}
