//! Whether work can still come back to a conversation or a run, and how to end it.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Runtime;
use super::items::Hold;
use crate::memory::Data;
use crate::rows::Filter;
use crate::runtime::{Approval, ApprovalState, Erasure, ItemId, ItemState, LeaseToken};
use crate::sessions::NewCheckpoint;
use crate::{ConversationId, Owner, RunId};

impl Data {
    /// Whether it has an open or dead item, a timer, a join, a pending approval or a checkpoint.
    pub(in crate::memory) fn is_live(&self, owner: &Owner, id: &ConversationId) -> bool {
        let Runtime { inbound, outbound, approvals, timers, joins, .. } = &self.runtime;
        [inbound, outbound].iter().any(|items| items.unfinished(owner, Some(id)).next().is_some())
            || timers.of(owner, Some(id)).next().is_some()
            || joins.has_any(owner, id)
            || approvals.of(owner, Some(id)).any(is_pending)
            || self.tables.has(&Filter::of(owner).eq(NewCheckpoint::SESSION, id).query)
    }

    /// The same for a run.
    pub(in crate::memory) fn is_run_live(&self, owner: &Owner, run: &RunId) -> bool {
        let Runtime { inbound, approvals, .. } = &self.runtime;
        inbound.unfinished(owner, None).any(|row| row.item.run() == *run)
            || approvals.of(owner, None).any(|it| is_pending(it) && it.run.as_ref() == Some(run))
            || self.tables.has(&Filter::of(owner).eq(NewCheckpoint::RUN, run).query)
    }
}

impl Runtime {
    /// The conversation of `run`, by the item that started it or by one of its steps.
    pub(in crate::memory) fn conversation_of(
        &self,
        owner: &Owner,
        run: &RunId,
    ) -> Option<ConversationId> {
        let item = run.as_str().parse().ok().and_then(|id| self.inbound.get(owner, id));
        let by_step = || Some(&self.steps.of_run(owner, run, None).next()?.call.conversation);
        item.map(|item| &item.conversation).or_else(by_step).cloned()
    }

    /// The inbound item of `run` that is leased in `conversation`, with its lease's token.
    pub(in crate::memory) fn attempt_at(
        &self,
        (owner, conversation): (&Owner, &ConversationId),
        run: &RunId,
    ) -> Option<(ItemId, LeaseToken)> {
        self.inbound.unfinished(owner, Some(conversation)).find_map(|row| match &row.hold {
            Hold::Current(lease) if row.item.run() == *run => Some((lease.item, lease.token)),
            _ => None,
        })
    }

    /// Every run that an item, a step or an approval ties to a conversation.
    pub(in crate::memory) fn runs_in(&self, owner: &Owner, id: &ConversationId) -> BTreeSet<RunId> {
        let asked = self.approvals.of(owner, Some(id)).filter_map(|approval| approval.run.clone());
        self.inbound
            .ids_in(owner, id)
            .map(RunId::from)
            .chain(self.steps.runs_in(owner, id))
            .chain(asked)
            .collect()
    }

    /// Cancels a conversation's unfinished inbound items, its timers and joins, and its pending approvals.
    pub(in crate::memory) fn end_work(
        &mut self,
        owner: &Owner,
        id: &ConversationId,
        now: Timestamp,
    ) {
        let conversation = Erasure::conversation(owner.clone(), id.clone());
        while self
            .timers
            .erase_one(&conversation)
            .or_else(|| self.joins.erase_one(&conversation))
            .is_some()
        {}
        let unfinished = self.at(now).inbound.unfinished(owner, Some(id)).map(|row| row.item.id);
        for item in Vec::from_iter(unfinished) {
            self.inbound.finish(item, ItemState::Cancelled, Hold::None);
            self.timers.forget_item(item);
        }
        for pending in
            Vec::from_iter(self.approvals.of(owner, Some(id)).filter(|it| is_pending(it)).cloned())
        {
            self.conclude(&pending.finish(ApprovalState::Cancelled, now));
        }
    }
}

fn is_pending(approval: &Approval) -> bool {
    approval.state == ApprovalState::Pending
}
