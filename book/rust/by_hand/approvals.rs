use storewright::prelude::*;
use storewright::{Allowance, Error, Result, async_trait};

use super::kv::{self, Path, Record, Tx, instant, path, scopes};
use super::{RedbStore, items};

impl Record for Approval {
    fn path(&self) -> Path {
        path(&[&"approval", &self.owner, &self.id])
    }

    fn indexes(&self) -> Vec<Path> {
        let Self { id, owner, key, conversation, state, .. } = self;
        let mut paths = vec![
            path(&[&"approvals", owner, conversation, id]),
            path(&[&"approval key", owner, key, id]),
            path(&[&format!("{state:?}"), owner, id]),
            path(&[&format!("{state:?} in"), owner, conversation, id]),
        ];
        let finished = self.finished_at.map(|at| ("finished", at));
        if let Some((index, at)) = finished.or(self.deadline.map(|at| ("deadline", at))) {
            paths.extend(scopes(owner).map(|scope| path(&[&index, &scope, &instant(at), id])));
        }
        paths
    }
}

#[async_trait]
impl ApprovalStore for RedbStore {
    async fn request_approval(&self, owner: &Owner, new: NewApproval) -> Result<Written<Approval>> {
        let owner = owner.clone();
        self.step(move |tx| new.check_outside_turn().and_then(|()| request(tx, &owner, &new, None)))
            .await
    }

    async fn approval(&self, owner: &Owner, id: ApprovalId) -> Result<Option<Approval>> {
        let path = path(&[&"approval", owner, &id]);
        self.step(move |tx| tx.get(&path)).await
    }

    async fn approvals(
        &self,
        owner: &Owner,
        query: ApprovalQuery,
        page: PageRequest,
    ) -> Result<Page<Approval>> {
        let index = in_state(owner, query.state, query.conversation.as_ref());
        self.step(move |tx| tx.page(&index, Order::OldestFirst, &page, |one| Ok(Some(one)))).await
    }

    // ANCHOR: decide
    async fn decide_approval(
        &self,
        owner: &Owner,
        id: ApprovalId,
        decision: Decision,
    ) -> Result<Decided> {
        let owner = owner.clone();
        self.step(move |tx| {
            let decided = required(tx, &owner, id)?.decide(&decision, tx.now);
            if let Decided::Won(outcome) | Decided::TooLate(outcome) = &decided {
                conclude(tx, outcome)?;
            }
            Ok(decided)
        })
        .await
    }
    // ANCHOR_END: decide

    async fn cancel_approval(&self, owner: &Owner, id: ApprovalId) -> Result<Written<Approval>> {
        let owner = owner.clone();
        self.step(move |tx| {
            let approval = required(tx, &owner, id)?;
            if approval.state != ApprovalState::Pending {
                return Ok(Written::Existing(approval));
            }
            let cancelled = approval.finish(ApprovalState::Cancelled, tx.now);
            conclude(tx, &cancelled)?;
            Ok(Written::New(cancelled))
        })
        .await
    }

    async fn expire_approvals(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        let deadlines = path(&[&"deadline", &kv::scope(scope)]);
        self.step(move |tx| {
            let (mut allowance, mut expired) = (Allowance::new(limit), 0);
            while let Some(next) = tx.first::<Approval>(&deadlines)?
                && next.is_overdue(tx.now)
                && allowance.admit(&next)
            {
                conclude(tx, &next.finish(ApprovalState::Expired, tx.now))?;
                expired += 1;
            }
            Ok(expired)
        })
        .await
    }

    async fn purge_approvals(&self, purge: Purge) -> Result<u64> {
        self.step(move |tx| tx.purge("finished", &purge, |tx, old: Approval| tx.remove(&old))).await
    }
}

pub fn request(
    tx: &mut Tx,
    owner: &Owner,
    new: &NewApproval,
    turn_queue: Option<&QueueName>,
) -> Result<Written<Approval>> {
    if let Some(stored) = tx.first(&path(&[&"approval key", owner, &new.key]))? {
        return new.repeat_of(stored);
    }
    let approval = new.to_approval(owner, turn_queue, tx.now);
    tx.put(&approval)?;
    Ok(Written::New(approval))
}

pub fn in_state(owner: &Owner, state: ApprovalState, only: Option<&ConversationId>) -> Path {
    match only {
        None => path(&[&format!("{state:?}"), owner]),
        Some(conversation) => path(&[&format!("{state:?} in"), owner, conversation]),
    }
}

/// Stores an outcome together with the event that resumes its run.
fn conclude(tx: &mut Tx, outcome: &Approval) -> Result<()> {
    if let Some(event) = outcome.resume_item() {
        items::push(tx, QueueEntry::new(Direction::Inbound, event))?;
    }
    tx.put(outcome)
}

fn required(tx: &Tx, owner: &Owner, id: ApprovalId) -> Result<Approval> {
    tx.get(&path(&[&"approval", owner, &id]))?.ok_or_else(|| Error::not_found("approval"))
}
