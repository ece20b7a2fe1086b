use async_trait::async_trait;
use jiff::Timestamp;

use super::Runtime;
use super::items::Hold;
use crate::backend::unless_done;
use crate::memory::MemoryStore;
use crate::operations::ScheduleStore as _;
use crate::records::apply_in_turn;
use crate::runtime::fence::Fence;
use crate::runtime::{
    ApprovalStore as _, Committed, Direction, Erasure, Extension, ItemState, Lease, NewItem,
    RuntimeStore, Turn, TurnOutcome,
};
use crate::{Error, Limit, Result, Scope, erasure};

#[async_trait]
impl RuntimeStore for MemoryStore {
    async fn commit_turn(&self, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
        self.unfenced_step(|data, now| {
            // These come first, since they are undone if the rest is refused.
            if data.runtime.holds(lease) {
                data.transact(now, async |tx| {
                    apply_in_turn(tx, &lease.owner, turn.record_writes()).await
                })?;
            }
            let outcome = data.runtime.at(now).commit(lease, &turn, now)?;
            if let TurnOutcome::Committed(Committed { messages, .. }) = &outcome {
                data.touch_session((&lease.owner, &lease.conversation), messages, now);
            }
            Ok(outcome)
        })
    }

    async fn supports(&self, _: Extension) -> bool {
        true
    }

    async fn erase_batch(&self, erasure: &Erasure) -> Result<u64> {
        Fence::lift_for_erasure(self.fence(), &erasure.owner, erasure.conversation.as_ref());
        self.step(|data, now| {
            let mut removed =
                data.transact(now, async |tx| erasure::before_runtime(tx, erasure).await)?;
            if removed == 0 {
                let runtime = data.runtime.at(now);
                removed = std::iter::from_fn(|| runtime.erase_one(erasure))
                    .take(erasure.limit.get())
                    .count() as u64;
            }
            if removed == 0 && erasure.conversation.is_none() {
                removed = data.blobs.erase(&erasure.owner, erasure.limit);
            }
            if removed > 0 {
                return Ok(removed);
            }
            data.transact(now, async |tx| {
                unless_done!(erasure::after_runtime(tx, erasure));
                erasure::after_messages(tx, erasure).await
            })
        })
    }

    async fn run_upkeep(&self) -> Result<u64> {
        let expired = self.expire_approvals(&Scope::All, Limit::default()).await?;
        Ok(expired + self.fire_due(&Scope::All, Limit::default()).await?)
    }
}

impl Runtime {
    fn commit(&mut self, lease: &Lease, turn: &Turn, now: Timestamp) -> Result<TurnOutcome> {
        let committed = Hold::Committed(lease.clone());
        if self.inbound.row(lease.item).is_some_and(|row| row.hold == committed) {
            return Ok(TurnOutcome::AlreadyCommitted);
        }
        let item = &self.inbound.held(lease).ok_or(Error::LeaseLost)?.item;
        let turn = &turn.clone().in_run(&item.run());
        let next = self.inbound.behind(lease).take(turn.absorbed().len());
        if !next.map(|item| &item.id).eq(turn.absorbed()) {
            return Err(Error::conflict("the absorbed items are not the next behind the lease"));
        }
        let Lease { owner, queue, conversation, .. } = lease;
        let approvals = self.approvals.answers(owner, turn.approvals(), queue, now)?;
        self.history.check(owner, conversation, turn.messages())?;
        self.outbound.check(
            (Direction::Outbound, owner),
            turn.outbound(),
            NewItem::check_repeat,
        )?;
        self.inbound.check((Direction::Inbound, owner), turn.handoffs(), NewItem::check_repeat)?;

        // Nothing below can fail.
        self.approvals.keep_new(&approvals);
        self.inbound.finish(lease.item, ItemState::Done, committed);
        for &id in turn.absorbed() {
            self.inbound.finish(id, ItemState::Done, Hold::None);
        }
        Ok(TurnOutcome::Committed(Committed {
            messages: self.history.append(owner, conversation, turn.messages(), now),
            approvals,
            outbound: self.outbound.enqueue(owner, turn.outbound()),
            handoffs: self.inbound.enqueue(owner, turn.handoffs()),
        }))
    }

    /// Removes one row that `erasure` covers, if there is any. Inbound items go first, because
    /// while one is leased a turn can write more.
    pub(in crate::memory) fn erase_one(&mut self, erasure: &Erasure) -> Option<()> {
        if let Some(item) = self.inbound.first_of(erasure) {
            self.inbound.remove(item.id);
            return Some(());
        }
        if let Some(item) = self.outbound.first_of(erasure) {
            // Only the item ties its reports to a conversation, so it goes after them.
            if self.deliveries.erase_one_on(item).is_none() {
                self.outbound.remove(item.id);
            }
            return Some(());
        }
        (self.approvals.erase_one(erasure))
            .or_else(|| self.steps.erase_one(erasure))
            .or_else(|| self.history.erase_one(erasure))
            .or_else(|| match erasure.conversation {
                None => self.deliveries.erase_one(&erasure.owner),
                Some(_) => None,
            })
    }
}
