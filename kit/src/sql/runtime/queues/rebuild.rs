//! Makes lanes anew from their items, after their table was lost.

use std::collections::BTreeMap;

use super::Tables;
use super::items::stored;
use super::lanes::Lane;
use crate::Result;
use crate::rows::OnConflict;
use crate::runtime::{Direction, ItemState, Order};
use crate::sql::query::{Context, Select};
use crate::sql::statement::sql;
use crate::sql::table::Col;

/// Leases and counts of attempts went with the table, so every head's effects are unknown.
/// A lane that is there stays as it is, since another process may have rebuilt and used it.
pub(in crate::sql::runtime) async fn rebuild_lanes(
    cx: &mut Context<'_>,
    direction: Direction,
) -> Result<()> {
    let (items, now) = (Tables::of(cx, direction).items, cx.now().await?);
    let all = Select::new(items, sql!("{items.lane} IS NOT NULL", items), 1).only(&[
        Col::ID,
        Col::OWNER,
        Col::QUEUE,
        Col::CONVERSATION,
        Col::LANE,
        Col::SEQ,
        Col::STATE,
    ]);
    let mut scan = all.scan((&[Col::LANE, Col::SEQ], Order::OldestFirst), None);
    let mut lanes = BTreeMap::<String, Lane>::new();
    while let Some(rows) = scan.next(cx).await? {
        for row in &rows {
            let (id, seq): (String, i64) = (row.get(Col::LANE)?, row.get(Col::SEQ)?);
            let idle =
                Lane::idle(&row.owner()?, &row.get(Col::QUEUE)?, &row.get(Col::CONVERSATION)?);
            let lane = lanes.entry(id.clone()).or_insert(Lane { id, ..idle });
            lane.next_seq = seq.saturating_add(1);
            if row.get::<String>(Col::STATE)? == stored(ItemState::Pending) {
                lane.push(seq, now);
                lane.vanished = true;
            } else if lane.available_at.is_none() {
                (lane.head_seq, lane.tail_seq) = (lane.next_seq, seq);
            }
        }
        // The last lane may go on in the next chunk.
        let last = rows.last().map(|row| row.get::<String>(Col::LANE)).transpose()?;
        let last = last.and_then(|id| lanes.remove_entry(&id));
        insert(cx, direction, std::mem::replace(&mut lanes, BTreeMap::from_iter(last))).await?;
    }
    insert(cx, direction, lanes).await
}

async fn insert(
    cx: &mut Context<'_>,
    direction: Direction,
    lanes: BTreeMap<String, Lane>,
) -> Result<()> {
    let table = Tables::of(cx, direction).lanes;
    let rows = lanes.values().map(|lane| table.row(&lane.owner, &lane.cells()));
    cx.insert(table, &rows.collect::<Result<Vec<_>>>()?, OnConflict::Keep).await
}
