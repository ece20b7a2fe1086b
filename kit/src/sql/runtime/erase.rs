//! Erasure. A batch works on the first table that still has rows, and the inbound lanes come
//! first: once they are gone, no turn can commit to the tables after them.

use storewright_roles::{APPROVALS, DELIVERIES, HEADS, TOOL_STEPS};

use super::queues::{Lanes, Tables};
use super::{deliveries, history};
use crate::Result;
use crate::runtime::{Direction, Erasure, Receipt};
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select};
use crate::sql::statement::Sql;
use crate::sql::table::{Col, Record, Table, tables};

pub(super) async fn erase(cx: &mut Cx<'_>, erasure: &Erasure) -> Result<u64> {
    for direction in [Direction::Inbound, Direction::Outbound] {
        let removed = erase_lanes(cx, direction, erasure).await?;
        if removed > 0 {
            return Ok(removed);
        }
    }
    // A conversation's reports went with its items.
    let reports = erasure.conversation.is_none().then_some(&DELIVERIES);
    let (layout, roles) =
        (cx.layout, [&APPROVALS, cx.layout.ledger().untyped().role, &HEADS, &TOOL_STEPS]);
    for table in roles.into_iter().chain(reports).filter_map(|role| layout.holding(role)) {
        let removed = cx.delete_some(table, covered(table, erasure), erasure.limit.get()).await?;
        if removed > 0 {
            return Ok(removed);
        }
    }
    // The app's rows come last, so that all else is gone even if something keeps them.
    history::erase_rows(cx, erasure).await
}

async fn erase_lanes(cx: &mut Cx<'_>, direction: Direction, erasure: &Erasure) -> Result<u64> {
    let Tables { items, lanes: table, .. } = Tables::of(cx, direction);
    let limit = erasure.limit.get();
    let mut lanes = Lanes::none(cx, direction);
    let some = Select::new(table, covered(&table, erasure), limit);
    let ids = lanes.take(cx, some.using(Some("owner")).lock(Lock::Wait)).await?;
    if ids.is_empty() {
        return Ok(0);
    }
    let doomed = Select::new(items, items.col(Col::LANE).is_in(&ids), limit);
    let doomed = doomed
        .only(&[Col::ID, Col::LANE, Col::SEQ, Col::PROVIDER, Col::PROVIDER_MESSAGE_ID])
        .all(cx)
        .await?;
    if doomed.is_empty() {
        return cx.delete(table, table.col(Col::ID).is_in(&ids)).await;
    }

    if erasure.conversation.is_some() {
        let receipt = |row: &Record<'_, tables::Items>| {
            Some(Receipt::new(
                row.get(Col::PROVIDER).ok()?,
                row.get(Col::PROVIDER_MESSAGE_ID).ok()?,
            ))
        };
        let receipts: Vec<_> = doomed.iter().filter_map(receipt).collect();
        let reports = cx.layout.table(tables::Deliveries);
        for filter in deliveries::filters(reports, &erasure.owner, &Vec::from_iter(&receipts)) {
            let removed = cx.delete_some(&reports, filter, limit).await?;
            if removed > 0 {
                return Ok(removed);
            }
        }
    }

    let now = cx.now().await?;
    let mut doomed_ids = Vec::with_capacity(doomed.len());
    for row in &doomed {
        doomed_ids.push(row.get::<String>(Col::ID)?);
        let seq: i64 = row.get(Col::SEQ)?;
        // This ends the head's lease. What is left of the lane stays claimable until its turn.
        if let Some(lane) =
            lanes.edit(&row.get::<String>(Col::LANE)?).filter(|lane| lane.head_seq == seq)
        {
            lane.advance(seq, now);
        }
    }
    let removed = cx.delete(items, items.col(Col::ID).is_in(&doomed_ids)).await?;
    lanes.save(cx).await?;
    Ok(removed)
}

fn covered(table: &Table, erasure: &Erasure) -> Sql {
    match &erasure.conversation {
        Some(conversation) => table.in_conversation(&erasure.owner, conversation),
        None => table.owned_by(&erasure.owner),
    }
}
