use storewright::prelude::*;
use storewright::{Error, Result, async_trait};

use super::deliveries::{self, ReportRow};
use super::history::{self, MessageRow};
use super::items::{self, ItemRow, side};
use super::kv::{Path, Record, Tx, path};
use super::{RedbStore, approvals};

#[async_trait]
impl RuntimeStore for RedbStore {
    async fn commit_turn(&self, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
        let lease = lease.clone();
        self.step(move |tx| commit(tx, &lease, turn)).await
    }

    async fn erase_batch(&self, erasure: &Erasure) -> Result<u64> {
        let erasure = erasure.clone();
        self.step(move |tx| {
            let mut erased = 0;
            while erased < erasure.limit.get() as u64 && erase_one(tx, &erasure)? {
                erased += 1;
            }
            Ok(erased)
        })
        .await
    }
}

// ANCHOR: commit
fn commit(tx: &mut Tx, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
    let Lease { direction, owner, queue, conversation, item, .. } = lease;
    let mut head = items::find(tx, *direction, owner, *item)?.ok_or(Error::LeaseLost)?;
    if !head.entry.commit(lease, tx.now)?.is_new() {
        return Ok(TurnOutcome::AlreadyCommitted);
    }
    items::save(tx, &head)?;
    for id in turn.absorbed() {
        let next = tx.first::<ItemRow>(&head.lane())?.filter(|row| row.entry.item().id == *id);
        let mut next = next.ok_or_else(|| Error::conflict("an absorbed item is not the next"))?;
        next.entry.absorb(tx.now);
        items::save(tx, &next)?;
    }

    let (turn, mut written) = (turn.in_run(&head.entry.item().run()), Committed::default());
    for message in turn.messages() {
        let answer = history::append(tx, owner, conversation, message)?;
        message.check_repeat(answer.get())?;
        written.messages.push(answer);
    }
    for request in turn.approvals() {
        written.approvals.push(approvals::request(tx, owner, request, Some(queue))?);
    }
    written.outbound = items::enqueue_parts(tx, Direction::Outbound, owner, turn.outbound())?;
    written.handoffs = items::enqueue_parts(tx, Direction::Inbound, owner, turn.handoffs())?;
    Ok(TurnOutcome::Committed(written))
}
// ANCHOR_END: commit

/// Inbound items go first, because while one is leased a turn can write more.
fn erase_one(tx: &mut Tx, Erasure { owner, conversation, .. }: &Erasure) -> Result<bool> {
    let under = |index: &str| match conversation {
        Some(conversation) => path(&[&index, owner, conversation]),
        None => path(&[&index, owner]),
    };
    Ok(erase_item(tx, &under(side(Direction::Inbound)))?
        || erase_item(tx, &under(side(Direction::Outbound)))?
        || erase_first::<Approval>(tx, &under("approvals"))?
        || erase_first::<ToolStep>(tx, &under("steps"))?
        || erase_first::<MessageRow>(tx, &under("messages"))?
        || (conversation.is_none() && erase_first::<ReportRow>(tx, &under("reports"))?))
}

fn erase_item(tx: &mut Tx, prefix: &Path) -> Result<bool> {
    let Some(row) = tx.first::<ItemRow>(prefix)? else { return Ok(false) };
    // Only the item ties its reports to a conversation, so it goes after them.
    if let Some(report) = deliveries::of(tx, row.entry.item())?.pop() {
        tx.remove(&report)?;
    } else {
        tx.remove(&row)?;
        items::promote_head(tx, &row)?;
    }
    Ok(true)
}

fn erase_first<R: Record>(tx: &mut Tx, prefix: &Path) -> Result<bool> {
    tx.first::<R>(prefix)?.map_or(Ok(false), |record| tx.remove(&record).map(|()| true))
}
