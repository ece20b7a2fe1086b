//! Makes lanes anew from their items, after their table was lost.

use std::collections::BTreeMap;

use super::Tables;
use super::items::stored;
use super::lanes::Lane;
use crate::Result;
use crate::runtime::{Direction, ItemState, Order};
use crate::sql::dialect::OnConflict;
use crate::sql::query::{Cx, Select};
use crate::sql::statement::Sql;
use crate::sql::table::Col;

/// Leases and counts of attempts went with the table, so every head's effects are unknown.
pub(in crate::sql::runtime) async fn rebuild_lanes(
    cx: &mut Cx<'_>,
    direction: Direction,
) -> Result<()> {
    let (Tables { items, lanes: table, .. }, now) = (Tables::of(cx, direction), cx.now().await?);
    let all = Select::new(items, Sql::truth(true), 1).only(&[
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
        let whole = lanes.values().map(|lane| table.row(&lane.owner, &lane.cells()));
        cx.insert(table, &whole.collect::<Result<Vec<_>>>()?, OnConflict::Replace).await?;
        // The last lane may go on in the next chunk.
        let last = rows.last().map(|row| row.get::<String>(Col::LANE)).transpose()?;
        lanes.retain(|id, _| Some(id) == last.as_ref());
    }
    Ok(())
}
