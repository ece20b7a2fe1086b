//! Any turn, as one transaction under the lock of the lease's lane.

use jiff::Timestamp;

use super::parts::{self, Part};
use crate::backend::Tx;
use crate::records::apply_in_turn;
use crate::runtime::{Committed, Direction, ItemId, Lease, Turn, TurnOutcome};
use crate::sql::backend::SqlTx;
use crate::sql::query::Context;
use crate::sql::runtime::queues::{self, Completion, Lane, Lanes};
use crate::sql::runtime::{joins, timers};
use crate::sql::store::Admission;
use crate::sql::table::{Col, tables};
use crate::{Error, Result, Written};

pub(super) async fn commit(
    cx: &mut Context<'_>,
    lease: &Lease,
    turn: &Turn,
    admission: &Admission,
) -> Result<TurnOutcome> {
    if lease.direction != Direction::Inbound {
        return Err(Error::LeaseLost);
    }
    let (part, own) = (Part { lease, turn }, Lane::of_lease(lease));
    let mut lanes = lock_inbound(cx, part, &own).await?;
    if lanes.held(lease).is_none() {
        if !lanes.tables.completed(cx, lease, Completion::Turn(lease.token)).await? {
            return Err(Error::LeaseLost);
        }
        lanes.save(cx).await?;
        return Ok(TurnOutcome::AlreadyCommitted);
    }

    turn.check_children(lease)?;
    admission.run(cx, turn).await?;
    let now = cx.now().await?;
    parts::end_items(cx, &mut lanes, &[part], now).await?;
    let (handoffs, mut later_in) = enqueue(cx, lanes, part, now).await?;
    let children = change_joins(cx, (lease, &own), turn, now).await?;

    // These come first, since one may be the row of the conversation that the messages need.
    apply_in_turn(&mut Tx::new(&mut SqlTx::new(cx)), &lease.owner, turn.record_writes()).await?;
    let messages = part.write_history(cx).await?;
    let approvals = part.keep_state_and_ask(cx).await?;
    let lanes = Lanes::open(cx, Direction::Outbound, part.lanes(Direction::Outbound)).await?;
    // Its place in the outbox's line is taken once the lanes are locked, however long that took.
    let now = if turn.outbound().is_empty() { now } else { cx.now().await? };
    let (outbound, mut later_out) = enqueue(cx, lanes, part, now).await?;
    let later = turn.later_items().iter().filter_map(|it| match it.direction {
        Direction::Inbound => later_in.next(),
        Direction::Outbound => later_out.next(),
    });
    let later = later.collect();
    Ok(TurnOutcome::Committed(Committed {
        messages,
        approvals,
        outbound,
        handoffs,
        later,
        children,
    }))
}

/// Locks the turn's `own` lane, and the other inbound lanes that it writes to.
async fn lock_inbound<'t>(cx: &mut Context<'t>, part: Part<'_>, own: &Lane) -> Result<Lanes<'t>> {
    let mut others = part.lanes(Direction::Inbound);
    if part.lease.is_child && !part.turn.timer_changes().is_empty() {
        others.push(part.lane_of_timers());
    }
    if others.is_empty() {
        return Lanes::lock(cx, Direction::Inbound, std::slice::from_ref(&own.id)).await;
    }
    Lanes::open(cx, Direction::Inbound, others.into_iter().chain([own.clone()])).await
}

/// Enqueues the turn's items in the direction of `lanes`, and saves those. Returns the outcomes of the
/// items for now, and of those for later.
async fn enqueue(
    cx: &mut Context<'_>,
    mut lanes: Lanes<'_>,
    part: Part<'_>,
    now: Timestamp,
) -> Result<(Vec<Written<ItemId>>, std::vec::IntoIter<Written<ItemId>>)> {
    let (direction, owner) = (lanes.tables.direction, &part.lease.owner);
    let written = lanes.enqueue(cx, owner, part.items(direction), now).await?;
    part.check_items(cx, direction, part.items(direction), &written).await?;
    let mut later = Vec::new();
    for it in part.turn.later_items().iter().filter(|it| it.direction == direction) {
        let written = timers::enqueue_later(cx, &mut lanes, owner, it, now).await?;
        part.check_items(
            cx,
            direction,
            std::slice::from_ref(&it.item),
            std::slice::from_ref(&written),
        )
        .await?;
        later.push(written);
    }
    lanes.save(cx).await.map(|()| (written, later.into_iter()))
}

/// Ends the turn's item if it is a child, and cancels and starts the turn's fan-outs.
async fn change_joins(
    cx: &mut Context<'_>,
    (lease, lane): (&Lease, &Lane),
    turn: &Turn,
    now: Timestamp,
) -> Result<Vec<Vec<ItemId>>> {
    queues::note_end(cx, lane, turn.outcome(), now).await?;
    if let names @ [_, ..] = turn.cancelled_fan_outs() {
        let named = cx.layout.table(tables::Joins).col(Col::NAME).is_in(names);
        joins::cancel(cx, (&lease.owner, &lease.conversation), named).await?;
    }
    let mut children = Vec::new();
    for fan_out in turn.fan_outs() {
        children.push(joins::start(cx, lease, fan_out, now).await?);
    }
    Ok(children)
}
