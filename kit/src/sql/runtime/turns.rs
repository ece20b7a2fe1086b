//! A turn: one transaction under the lock of the lease's lane.

use std::borrow::Cow;

use async_trait::async_trait;
use jiff::Timestamp;

use super::history::Thread;
use super::queues::{self, Completion, Ending, Lane, Lanes, Tables, lanes_for};
use super::{approvals, erase, upkeep};
use crate::backend::Tx;
use crate::records::apply_in_turn;
use crate::runtime::fence::Fence;
use crate::runtime::{
    Committed, Direction, Erasure, Extension, ItemId, Lease, RuntimeStore, Turn, TurnOutcome,
};
use crate::sql::backend::SqlTx;
use crate::sql::query::Context;
use crate::sql::store::{SqlStore, operation, writing};
use crate::sql::table::Col;
use crate::{Error, Owner, Result, Written};

#[async_trait]
impl RuntimeStore for SqlStore<'_> {
    async fn commit_turn(&self, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
        let call = self
            .history_call("commit_turn")
            .await?
            .unfenced()
            .on(&lease.owner, &lease.conversation);
        operation!(call, Transaction, |cx, lease, turn| commit(cx, lease, turn))
    }

    async fn supports(&self, _: Extension) -> bool {
        true
    }

    async fn erase_batch(&self, erasure: &Erasure) -> Result<u64> {
        Fence::lift_for_erasure(self.fence(), &erasure.owner, erasure.conversation.as_ref());
        writing!(self, "erase_batch", |cx, erasure| erase::erase(cx, erasure))
    }

    async fn run_upkeep(&self) -> Result<u64> {
        upkeep::run(self).await
    }
}

async fn commit(cx: &mut Context<'_>, lease: &Lease, turn: &Turn) -> Result<TurnOutcome> {
    if lease.direction != Direction::Inbound {
        return Err(Error::LeaseLost);
    }
    let owner = &lease.owner;
    let own = Lane::idle(owner, &lease.queue, &lease.conversation);
    let mut lanes = match turn.handoffs() {
        [] => Lanes::lock(cx, Direction::Inbound, &[own.id]).await?,
        handoffs => {
            let wanted = lanes_for(owner, handoffs).into_iter().chain([own]);
            Lanes::open(cx, Direction::Inbound, wanted).await?
        }
    };
    let (tables, by) = (lanes.tables, Completion::Turn(lease.token));
    let Some(lane) = lanes.held(lease) else {
        if !tables.completed(cx, lease, by).await? {
            return Err(Error::LeaseLost);
        }
        lanes.save(cx).await?;
        return Ok(TurnOutcome::AlreadyCommitted);
    };

    let now = cx.now().await?;
    let ending = Ending::Done { by: Some(by), receipt: None };
    tables.finish(cx, tables.leased_at(lease, lane.head_seq), ending, lane.attempts, now).await?;
    let last = absorb(cx, tables, lane, turn.absorbed(), now).await?;
    lane.advance(last, now);
    let handoffs = lanes.enqueue(cx, owner, turn.handoffs(), now).await?;
    lanes.save(cx).await?;

    // These come first, since one may be the row of the conversation that the messages need.
    apply_in_turn(&mut Tx::new(&mut SqlTx::new(cx)), owner, turn.record_writes()).await?;
    let messages = Thread::of(cx, owner, &lease.conversation).append(cx, turn.messages()).await?;
    let mut turn = Cow::Borrowed(turn);
    if turn.approvals().iter().any(|request| request.run.is_none()) {
        let item = queues::item(cx, Direction::Inbound, owner, lease.item).await?;
        let run = item.map_or_else(|| lease.item.into(), |item| item.run());
        turn = Cow::Owned(turn.into_owned().in_run(&run));
    }
    let approvals = approvals::ask(cx, owner, turn.approvals(), Some(&lease.queue)).await?;
    let outbound = queues::enqueue(cx, Direction::Outbound, owner, turn.outbound()).await?;
    let committed = Committed { messages, approvals, outbound, handoffs };
    check_repeats(cx, owner, &turn, &committed).await?;
    Ok(TurnOutcome::Committed(committed))
}

/// Refuses a turn if one of its parts met something else under its key.
async fn check_repeats(
    cx: &mut Context<'_>,
    owner: &Owner,
    turn: &Turn,
    written: &Committed,
) -> Result<()> {
    for (new, written) in turn.messages().iter().zip(&written.messages) {
        if let Written::Existing(stored) = written {
            new.check_repeat(stored)?;
        }
    }
    for (direction, items, written) in [
        (Direction::Inbound, turn.handoffs(), &written.handoffs),
        (Direction::Outbound, turn.outbound(), &written.outbound),
    ] {
        for (new, written) in items.iter().zip(written) {
            if let Written::Existing(id) = written
                && let Some(stored) = queues::item(cx, direction, owner, *id).await?
            {
                new.check_repeat(&stored)?;
            }
        }
    }
    Ok(())
}

/// Completes the items behind the head, and returns the place of the last one completed.
///
/// They are named by id, because by count a cancellation could make the turn complete an item
/// that its worker never saw.
async fn absorb(
    cx: &mut Context<'_>,
    tables: Tables<'_>,
    lane: &Lane,
    ids: &[ItemId],
    now: Timestamp,
) -> Result<i64> {
    if ids.is_empty() {
        return Ok(lane.head_seq);
    }
    let behind = tables.open_from(&lane.id, lane.head_seq.saturating_add(1), ids.len());
    let behind = behind.only(&[Col::ID, Col::SEQ]).all(cx).await?;
    let found = behind.iter().map(|row| row.get(Col::ID)).collect::<Result<Vec<ItemId>, _>>()?;
    let Some(last) = behind.last().filter(|_| found == ids) else {
        return Err(Error::conflict("the absorbed items are not the next ones waiting"));
    };
    let ending = Ending::Done { by: None, receipt: None };
    tables.finish(cx, tables.items.col(Col::ID).is_in(ids), ending, 0, now).await?;
    Ok(last.get(Col::SEQ)?)
}
