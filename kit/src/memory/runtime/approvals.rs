use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;

use super::Runtime;
use crate::limits::BATCH_BYTES;
use crate::memory::MemoryStore;
use crate::memory::index::{ByConversation, Change, Index, Scoped, fill};
use crate::runtime::{
    Approval, ApprovalId, ApprovalQuery, ApprovalState, ApprovalStore, Decided, Decision, Erasure,
    NewApproval, QueueName,
};
use crate::{
    ByteSize, ConversationId, Error, Key, Limit, Owner, Page, PageBuilder, PageRequest, Purge,
    Result, Scope, Written,
};

#[derive(Default)]
pub(super) struct Approvals {
    rows: BTreeMap<ApprovalId, Approval>,
    by_key: Index<(Owner, Key), ApprovalId>,
    by_state: ByConversation<ApprovalState, ApprovalId>,
    by_conversation: ByConversation<(), ApprovalId>,
    /// Only the pending ones.
    by_deadline: Scoped<(), (Timestamp, ApprovalId)>,
    by_finish: Scoped<(), (Timestamp, ApprovalId)>,
}

#[async_trait]
impl ApprovalStore for MemoryStore {
    async fn request_approval(
        &self,
        owner: &Owner,
        request: NewApproval,
    ) -> Result<Written<Approval>> {
        self.runtime(|data, now| {
            request.check_outside_turn()?;
            let stored = data.approvals.with_key(owner, &request.key);
            let answer = answer(&request, stored, owner, None, now)?;
            data.approvals.keep_new([&answer]);
            Ok(answer)
        })
    }

    async fn approval(&self, owner: &Owner, id: ApprovalId) -> Result<Option<Approval>> {
        self.runtime(|data, _| Ok(data.approvals.get(owner, id).ok()))
    }

    async fn approvals(
        &self,
        owner: &Owner,
        query: ApprovalQuery,
        page: PageRequest,
    ) -> Result<Page<Approval>> {
        self.runtime(|Runtime { approvals, .. }, _| {
            let page = PageBuilder::new(&("approvals", owner, &query), &page)?;
            let (conversation, after) = (query.conversation.as_ref(), page.after().copied());
            let ids = approvals.by_state.walk(owner, conversation, query.state, after);
            fill(page, ids.filter_map(|id| Some((id, approvals.rows.get(&id)?.clone()))))
        })
    }

    async fn decide_approval(
        &self,
        owner: &Owner,
        id: ApprovalId,
        decision: Decision,
    ) -> Result<Decided> {
        self.runtime(|data, now| {
            let decided = data.approvals.get(owner, id)?.decide(&decision, now);
            if let Decided::Won(outcome) | Decided::TooLate(outcome) = &decided {
                data.conclude(outcome);
            }
            Ok(decided)
        })
    }

    async fn cancel_approval(&self, owner: &Owner, id: ApprovalId) -> Result<Written<Approval>> {
        self.runtime(|data, now| {
            let approval = data.approvals.get(owner, id)?;
            if approval.state != ApprovalState::Pending {
                return Ok(Written::Existing(approval));
            }
            let cancelled = approval.finish(ApprovalState::Cancelled, now);
            data.conclude(&cancelled);
            Ok(Written::New(cancelled))
        })
    }

    async fn expire_approvals(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        self.runtime(|data, now| {
            let mut bytes = 0;
            let expired: Vec<_> = (data.approvals.by_deadline.walk(scope, (), None))
                .filter_map(|(_, id)| data.approvals.rows.get(&id))
                .take(limit.get())
                .take_while(|approval| {
                    bytes += approval.byte_size();
                    approval.is_overdue(now) && bytes <= BATCH_BYTES
                })
                .map(|approval| approval.clone().finish(ApprovalState::Expired, now))
                .collect();
            expired.iter().for_each(|outcome| data.conclude(outcome));
            Ok(expired.len() as u64)
        })
    }

    async fn purge_approvals(&self, purge: Purge) -> Result<u64> {
        self.runtime(|Runtime { approvals, .. }, _| {
            let old = approvals.by_finish.reached_by(&purge, ());
            Ok(old.into_iter().filter_map(|id| approvals.remove(id)).count() as u64)
        })
    }
}

impl Runtime {
    /// Stores an approval's outcome together with the event that resumes its run.
    pub(super) fn conclude(&mut self, outcome: &Approval) {
        self.approvals.put(outcome);
        if let Some(event) = outcome.resume_item() {
            self.inbound.push(event);
        }
    }
}

impl Approvals {
    /// What a turn's requests answer, without writing, so that a conflict leaves nothing behind.
    pub(super) fn answers(
        &self,
        owner: &Owner,
        requests: &[NewApproval],
        turn_queue: &QueueName,
        now: Timestamp,
    ) -> Result<Vec<Written<Approval>>> {
        let mut earlier = BTreeMap::new();
        let mut answers = Vec::new();
        for request in requests {
            let stored = earlier.get(&request.key).or_else(|| self.with_key(owner, &request.key));
            let answer = answer(request, stored, owner, Some(turn_queue), now)?;
            earlier.insert(&request.key, answer.get().clone());
            answers.push(answer);
        }
        Ok(answers)
    }

    pub(super) fn keep_new<'a>(
        &mut self,
        answers: impl IntoIterator<Item = &'a Written<Approval>>,
    ) {
        answers.into_iter().filter(|answer| answer.is_new()).for_each(|new| self.put(new.get()));
    }

    /// An owner's approvals, or only those of one conversation.
    pub(super) fn of(
        &self,
        owner: &Owner,
        conversation: Option<&ConversationId>,
    ) -> impl Iterator<Item = &Approval> {
        self.by_conversation.walk(owner, conversation, (), None).filter_map(|id| self.rows.get(&id))
    }

    /// Removes one approval that `erasure` covers, if there is any.
    pub(super) fn erase_one(&mut self, erasure: &Erasure) -> Option<()> {
        let Erasure { owner, conversation, .. } = erasure;
        let id = self.by_conversation.walk(owner, conversation.as_ref(), (), None).next()?;
        self.remove(id)
    }

    pub(super) fn next_deadline(&self) -> Option<Timestamp> {
        self.by_deadline.walk(&Scope::All, (), None).next().map(|(at, _)| at)
    }

    fn get(&self, owner: &Owner, id: ApprovalId) -> Result<Approval> {
        let approval = self.rows.get(&id).filter(|approval| approval.owner == *owner);
        approval.cloned().ok_or_else(|| Error::not_found("approval"))
    }

    fn with_key(&self, owner: &Owner, key: &Key) -> Option<&Approval> {
        self.rows.get(&self.by_key.first((owner.clone(), key.clone()))?)
    }

    fn put(&mut self, approval: &Approval) {
        self.remove(approval.id);
        self.index(Change::Add, approval);
        self.rows.insert(approval.id, approval.clone());
    }

    fn remove(&mut self, id: ApprovalId) -> Option<()> {
        self.rows.remove(&id).map(|approval| self.index(Change::Remove, &approval))
    }

    fn index(&mut self, change: Change, approval: &Approval) {
        let Approval { id, owner, key, conversation, state, .. } = approval;
        self.by_key.apply(change, (owner.clone(), key.clone()), *id);
        self.by_state.apply(change, (owner, conversation), *state, *id);
        self.by_conversation.apply(change, (owner, conversation), (), *id);
        match (approval.finished_at, approval.deadline) {
            (Some(finished_at), _) => self.by_finish.apply(change, owner, (), (finished_at, *id)),
            (None, Some(deadline)) => self.by_deadline.apply(change, owner, (), (deadline, *id)),
            (None, None) => {}
        }
    }
}

fn answer(
    request: &NewApproval,
    stored: Option<&Approval>,
    owner: &Owner,
    turn_queue: Option<&QueueName>,
    now: Timestamp,
) -> Result<Written<Approval>> {
    match stored {
        Some(stored) => request.repeat_of(stored.clone()),
        None => Ok(Written::New(request.to_approval(owner, turn_queue, now))),
    }
}
