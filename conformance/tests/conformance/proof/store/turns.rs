use storewright::prelude::*;
use storewright::runtime::Direction::{Inbound, Outbound};
use storewright::{Error, Result, async_trait};

use super::leases::Completion;
use super::queues::Row;
use super::{Call, Flawed, Tables, delete};
use crate::proof::faults::Fault::*;
use crate::proof::faults::{Check, Fenced, Table};

#[async_trait]
impl RuntimeStore for Flawed {
    async fn commit_turn(&self, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
        let (f, mut db) = (self.flaw, self.call().await?);
        if db.repeats(lease, Completion::Turn) && !f.is(RepeatedTurnIsLost) {
            if f.is(RepeatedTurnWritesAgain) {
                db.write_parts(lease, &turn).await;
            }
            return Ok(TurnOutcome::AlreadyCommitted);
        }
        let head = db.held(Check::CommitTurn, Fenced::CommitTurn, lease);
        let Some(head) =
            head.filter(|row| row.direction == Inbound || f.is(TurnTakesOutboundLease))
        else {
            if f.is(StaleTurnStillSends) {
                db.enqueue(Outbound, &lease.owner, turn.outbound()).await;
            }
            return Err(Error::LeaseLost);
        };
        let absorbed = db.absorbed(&head, turn.absorbed())?;
        let turn = if f.is(TurnsRunIsForgotten) { turn } else { turn.in_run(&head.item.run()) };
        let agrees = (db.agrees_with_history(lease, turn.messages())
            || f.is(TurnDropsOtherMessage))
            && db.agrees_with_queue((Outbound, &lease.owner), turn.outbound(), true)
            && db.agrees_with_queue((Inbound, &lease.owner), turn.handoffs(), true);
        if !agrees {
            return Err(Error::conflict("a part differs from what is stored"));
        }
        db.gap(TurnRaces).await;
        db.gap(RepeatedTurnRaces).await;

        let (before, mut approvals) = (db.approvals.len(), Vec::new());
        for request in turn.approvals() {
            match db.request(&lease.owner, request, Some(&lease.queue)).await {
                Ok(answer) => approvals.push(answer),
                Err(conflict) => {
                    match f.0 {
                        Some(ConflictKeepsEarlierApprovals) => return Err(conflict),
                        Some(TurnCommitsHalfway) => {
                            db.append(&lease.owner, &lease.conversation, turn.messages()).await;
                        }
                        Some(ConflictCompletesItem) => db.finish(lease.item, ItemState::Done),
                        _ => {}
                    }
                    db.approvals.truncate(before);
                    return Err(conflict);
                }
            }
        }
        if !f.is(TurnLeavesItemOpen) {
            db.finish(lease.item, ItemState::Done);
            db.update(lease.item, |row| row.completion = Some((lease.clone(), Completion::Turn)));
        }
        absorbed.into_iter().for_each(|id| db.finish(id, ItemState::Done));
        if !f.is(TurnStrandsConversation) {
            db.wake(&head);
        }
        db.gap(TurnTears).await;
        let mut committed = db.write_parts(lease, &turn).await;
        committed.approvals = approvals;
        Ok(TurnOutcome::Committed(committed))
    }

    async fn erase_batch(&self, erasure: &Erasure) -> Result<u64> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let db = &mut *db;
        let covers = |table, owner: &Owner, conversation: Option<&ConversationId>| {
            !f.is(EraseSkips(table))
                && (f.owns(Check::Erase, &erasure.owner, owner)
                    || f.is(EraseTakesOtherOwners(table)))
                && (erasure.conversation.as_ref().is_none_or(|only| Some(only) == conversation)
                    || f.is(EraseTakesOtherConversations(table)))
        };
        let limit = f.limit_unless(EraseIgnoresLimit, erasure.limit.get());
        let left = |erased: u64| limit - erased as usize;
        let mut erased = delete(&mut db.reports, limit, |report| {
            let mut items = db.items.iter().map(|row| &row.item).filter(|item| {
                item.owner == report.owner && item.receipt.as_ref() == Some(&report.receipt)
            });
            covers(Table::Reports, &report.owner, None)
                || (!f.is(EraseOfConversationLeavesReports)
                    && items.any(|it| covers(Table::Reports, &it.owner, Some(&it.conversation))))
        });
        // From the back, so that no conversation is left without its head.
        db.items.sort_by_key(|row| std::cmp::Reverse(row.place));
        erased += delete(&mut db.items, left(erased), |row| {
            let spared = match f.0 {
                Some(EraseSkipsOutbox) => row.direction == Outbound,
                Some(EraseSparesLeasedItems) => row.lease.is_some(),
                Some(EraseSparesFinishedItems) => !row.item.state.is_open(),
                _ => false,
            };
            !spared && covers(Table::Items, &row.item.owner, Some(&row.item.conversation))
        });
        erased += delete(&mut db.messages, left(erased), |row| {
            covers(Table::Messages, &row.owner, Some(&row.conversation))
        });
        erased += delete(&mut db.steps, left(erased), |step| {
            covers(Table::Steps, &step.owner, Some(&step.call.conversation))
        });
        erased += delete(&mut db.approvals, left(erased), |approval| {
            covers(Table::Approvals, &approval.owner, Some(&approval.conversation))
        });
        Ok(erased)
    }
}

impl Call<'_> {
    async fn write_parts(&mut self, lease: &Lease, turn: &Turn) -> Committed {
        let (owner, mut committed) = (&lease.owner, Committed::default());
        committed.messages = self.append(owner, &lease.conversation, turn.messages()).await;
        if self.flaw.is(TurnSkipsDedup) {
            for new in turn.outbound() {
                let item = new.to_item(owner, self.now);
                committed.outbound.push(Written::New(item.id));
                self.push(Outbound, item).await;
            }
        } else {
            committed.outbound = self.enqueue(Outbound, owner, turn.outbound()).await;
        }
        if !self.flaw.is(TurnDropsHandOffs) {
            committed.handoffs = self.enqueue(Inbound, owner, turn.handoffs()).await;
        }
        committed
    }
}

impl Tables {
    /// The items to complete with `head`, for a turn that names `asked`.
    fn absorbed(&self, head: &Row, asked: &[ItemId]) -> Result<Vec<ItemId>> {
        let waiting = Vec::from_iter(self.behind(head).iter().map(|row| row.item.id));
        match self.flaw.0 {
            Some(AbsorbGoesByCount) => Ok(waiting.into_iter().take(asked.len()).collect()),
            Some(AbsorbMaySkip) if asked.iter().all(|id| waiting.contains(id)) => {
                Ok(asked.to_vec())
            }
            _ if !waiting.starts_with(asked) => Err(Error::conflict("not the next items")),
            Some(AbsorbedItemsStayOpen) => Ok(Vec::new()),
            Some(AbsorbTakesAllWaiting) if !asked.is_empty() => Ok(waiting),
            _ => Ok(asked.to_vec()),
        }
    }
}
