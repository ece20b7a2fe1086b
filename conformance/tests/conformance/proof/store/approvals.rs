use storewright::limits::BATCH_BYTES;
use storewright::prelude::*;
use storewright::runtime::ApprovalState::{Cancelled, Denied, Expired, Pending};
use storewright::{ByteSize, Error, Result, async_trait};

use super::columns::lose;
use super::pages::Entry;
use super::{Call, Flawed, Tables, delete};
use crate::proof::faults::Fault::*;
use crate::proof::faults::{Check, Field, KeyColumn, Listing, Loss, Purged, ValueColumn};

#[async_trait]
impl ApprovalStore for Flawed {
    async fn request_approval(
        &self,
        owner: &Owner,
        request: NewApproval,
    ) -> Result<Written<Approval>> {
        let mut db = self.call().await?;
        if request.resume_on == ResumeOn::TurnQueue && !self.flaw.is(RequestNeedsNoQueue) {
            return Err(Error::invalid("approval", "there is no turn"));
        }
        db.request(owner, &request, None).await
    }

    async fn approval(&self, owner: &Owner, id: ApprovalId) -> Result<Option<Approval>> {
        let mut db = self.call().await?;
        let stored = db.approval(Check::Approval, owner, id).ok();
        if !self.flaw.is(HandleCachesApprovals) {
            return Ok(stored);
        }
        db.session.extend(stored);
        Ok(db.session.iter().find(|seen| seen.id == id && seen.owner == *owner).cloned())
    }

    async fn approvals(
        &self,
        owner: &Owner,
        query: ApprovalQuery,
        page: PageRequest,
    ) -> Result<Page<Approval>> {
        let (f, db) = (self.flaw, self.call().await?);
        let only = query.conversation.as_ref().filter(|_| !f.is(ApprovalsIgnoreConversation));
        f.page(Listing::Approvals, (owner.into(), &query), page, |scope| {
            let approvals = db.approvals.iter().filter(|it| {
                it.state == query.state
                    && only.is_none_or(|only| {
                        f.same(KeyColumn::ApprovalConversation, only, &it.conversation)
                    })
                    && f.covers(Check::Approvals, scope, &it.owner)
            });
            let entry = |record: Approval| Entry {
                position: record.id.to_string(),
                created_at: record.created_at,
                record,
            };
            approvals.cloned().map(entry).collect()
        })
    }

    async fn decide_approval(
        &self,
        owner: &Owner,
        id: ApprovalId,
        mut decision: Decision,
    ) -> Result<Decided> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let mut seen = match db.approval(Check::DecideApproval, owner, id) {
            Err(_)
                if f.is(ForeignApprovalIsNotMissing)
                    && db.approvals.iter().any(|it| it.id == id) =>
            {
                return Ok(Decided::NotAllowed);
            }
            found => found?,
        };
        match f.0 {
            Some(LastDecisionWins) if seen.decided_by.is_some() => seen.state = Pending,
            Some(DecidersIgnored) => seen.deciders = None,
            Some(NoDecidersMeansAnyone) => {
                seen.deciders = seen.deciders.filter(|it| !it.is_empty())
            }
            Some(DeadlineIgnored) => seen.deadline = None,
            Some(ReasonLosesNul) => {
                let lose = |text: Text| Text::new(text.as_str().replace('\0', ""));
                decision.reason = decision.reason.map(lose).transpose()?;
            }
            _ => {}
        }
        let decided = seen.decide(&decision, db.now);
        db.gap(DecisionRaces).await;
        match &decided {
            Decided::TooLate(_) if f.is(LateDecisionLeavesPending) => {}
            Decided::TooLate(outcome) if f.is(LateDecisionDoesNotResume) => db.store(outcome),
            Decided::Won(outcome) if outcome.state == Denied && f.is(DenialDoesNotResume) => {
                db.store(outcome);
            }
            Decided::Won(outcome) | Decided::TooLate(outcome) => {
                // The update is conditional, but the event is enqueued whether or not it matched.
                db.gap(ResumeRaces).await;
                if let Ok(first) = db.approval(Check::DecideApproval, owner, id)
                    && first.state != Pending
                    && f.is(ResumeRaces)
                {
                    db.resume(outcome).await;
                    return Ok(Decided::Lost(first));
                }
                db.store(outcome);
                db.gap(DecisionTears).await;
                db.resume(outcome).await;
            }
            Decided::Lost(outcome) if f.is(LosingDecisionResumes) => db.resume(outcome).await,
            Decided::Lost(_) | Decided::NotAllowed => {}
        }
        Ok(decided)
    }

    async fn cancel_approval(&self, owner: &Owner, id: ApprovalId) -> Result<Written<Approval>> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let seen = db.approval(Check::CancelApproval, owner, id)?;
        if seen.state != Pending && !(f.is(CancelOverridesDecision) && seen.decided_by.is_some()) {
            return Ok(Written::Existing(seen));
        }
        db.gap(CancelApprovalRaces).await;
        if f.is(CancellationResumes) {
            let denied = seen.clone().finish(Denied, db.now);
            db.resume(&denied).await;
        }
        let cancelled = seen.finish(Cancelled, db.now);
        db.store(&cancelled);
        Ok(Written::New(cancelled))
    }

    async fn expire_approvals(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let overdue = db.approvals.iter().filter(|it| {
            (it.state == Pending || (f.is(ExpiryOverridesDecision) && it.decided_by.is_some()))
                && it.deadline.is_some_and(|deadline| deadline <= db.now || f.is(ExpiryComesEarly))
                && f.covers(Check::ExpireApprovals, scope, &it.owner)
        });
        let (mut overdue, mut bytes) = (Vec::from_iter(overdue.cloned()), 0);
        overdue.sort_by_key(|it| (it.deadline, it.id));
        overdue.truncate(f.limit_unless(ExpiryIgnoresLimit, limit.get()));
        overdue.retain(|it| {
            bytes += it.byte_size();
            bytes <= BATCH_BYTES
        });
        db.gap(ExpiryRaces).await;
        for approval in &overdue {
            let expired = approval.clone().finish(Expired, db.now);
            db.store(&expired);
            db.gap(ExpiryTears).await;
            if !f.is(ExpiryDoesNotResume) {
                db.resume(&expired).await;
            }
        }
        Ok(overdue.len() as u64)
    }

    async fn purge_approvals(&self, purge: Purge) -> Result<u64> {
        let (f, mut db) = (self.flaw, self.call().await?);
        db.approvals.sort_by_key(|it| (it.finished_at, it.id));
        Ok(delete(&mut db.approvals, f.purge_limit(Purged::Approvals, &purge), |it| {
            let finished_at = it.finished_at.filter(|_| !f.is(PurgeGoesByApprovalCreation));
            (it.state != Pending || f.is(PurgeTakesPendingApprovals))
                && f.is_old(Purged::Approvals, &purge, finished_at.unwrap_or(it.created_at))
                && f.covers(Check::PurgeApprovals, &purge.scope, &it.owner)
        }))
    }
}

impl Call<'_> {
    pub async fn request(
        &mut self,
        owner: &Owner,
        request: &NewApproval,
        turn_queue: Option<&QueueName>,
    ) -> Result<Written<Approval>> {
        let f = self.flaw;
        let first = self.approvals.iter_mut().find(|it| {
            f.same(KeyColumn::ApprovalKey, &request.key, &it.key)
                && (it.conversation == request.conversation || !f.is(ApprovalKeysPerConversation))
                && f.owns(Check::RequestApproval, owner, &it.owner)
        });
        let Some(first) = first else {
            self.gap(RequestRaces).await;
            let turn_queue = turn_queue.filter(|_| !f.is(TurnQueueIsForgotten));
            let mut new = request.to_approval(owner, turn_queue, self.now);
            new.subject = f.keep(ValueColumn::Subject, &new.subject);
            if f.is(DeadlineLosesMicroseconds) {
                new.deadline = new
                    .deadline
                    .and_then(|at| Timestamp::from_millisecond(at.as_millisecond()).ok());
            }
            self.approvals.push(new.clone());
            return Ok(Written::New(new));
        };
        let same_subject = match f.0 {
            Some(SubjectIsNotCompared) => true,
            Some(SubjectComparedOnlyWhilePending) if first.state != Pending => true,
            Some(TurnDoesNotCompareSubject) if turn_queue.is_some() => true,
            Some(SubjectComparedAsFloats) => {
                lose(Loss::LargeIntegers, &first.subject)
                    == lose(Loss::LargeIntegers, &request.subject)
            }
            _ => first.subject == request.subject,
        };
        let asked = request.to_approval(owner, turn_queue, first.created_at);
        let is_turns = request.resume_on == ResumeOn::TurnQueue && first.resume_queue.is_some();
        let same = [
            (Field::Conversation, asked.conversation == first.conversation),
            (Field::Run, asked.run == first.run),
            (Field::Deciders, asked.deciders == first.deciders),
            (Field::Deadline, asked.deadline.is_some() == first.deadline.is_some()),
            (Field::Queue, asked.resume_queue == first.resume_queue || is_turns),
        ];
        if !same_subject
            || same.iter().any(|(field, is_same)| !is_same && !f.is(RequestIgnores(*field)))
        {
            return Err(Error::conflict("another request"));
        }
        match f.0 {
            Some(RequestReopens) => (first.state, first.finished_at) = (Pending, None),
            Some(RequestMovesDeadline) => first.deadline = request.deadline,
            _ => {}
        }
        Ok(Written::Existing(first.clone()))
    }

    async fn resume(&mut self, outcome: &Approval) {
        let Some(event) = outcome.resume_item() else { return };
        let is_taken =
            |item: &Item| item.owner == event.owner && item.key.as_ref() == Some(&outcome.key);
        if !(self.flaw.is(ResumeTakesCallersKey)
            && self.items.iter().any(|row| is_taken(&row.item)))
        {
            self.push(Direction::Inbound, event).await;
        }
    }
}

impl Tables {
    fn approval(&self, check: Check, owner: &Owner, id: ApprovalId) -> Result<Approval> {
        let found =
            self.approvals.iter().find(|it| it.id == id && self.flaw.owns(check, owner, &it.owner));
        found.cloned().ok_or_else(|| Error::not_found("approval"))
    }

    fn store(&mut self, outcome: &Approval) {
        if let Some(stored) = self.approvals.iter_mut().find(|it| it.id == outcome.id) {
            *stored = outcome.clone();
        }
    }
}
