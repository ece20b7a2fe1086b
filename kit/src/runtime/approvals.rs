use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::QueueName;
use crate::types::Textual;
use crate::types::clock::whole_micros;
use crate::types::keys::uuid_id;
use crate::{
    Actor, Batch, ByteSize, ConversationId, Error, Json, Key, Limit, Owner, Page, PageRequest,
    Purge, Result, RunId, Scope, Text, Written,
};

/// Requests for a person's decision. A pending one does not hold its conversation.
///
/// - `approval.once`: of any decisions, cancellations and expiries exactly one wins.
/// - `approval.resume`: a winning decision or expiry enqueues the approval's
///   [`resume_item`](Approval::resume_item) in the same atomic step. A cancellation does not.
///
/// ```
/// # use storewright::{memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let request = NewApproval::new("refund".parse()?, "c1".parse()?, Json::new(25)?);
/// let id = store.request_approval(&owner, request.resume_on(ResumeOn::Nothing)).await?.get().id;
/// let first = store.decide_approval(&owner, id, Decision::approve("ann".parse()?)).await?;
/// let late = store.decide_approval(&owner, id, Decision::deny("bob".parse()?)).await?;
/// assert!(matches!((first, late), (Decided::Won(_), Decided::Lost(_))));
/// # Ok(()) }
/// ```
#[store_trait]
pub trait ApprovalStore: Send + Sync {
    /// Asks for a decision.
    ///
    /// - `approval.idempotent`: there is one approval per owner and key. Asking again returns
    ///   its present state and never reopens it.
    /// - `approval.mismatch`: the same key for [another request](NewApproval::repeat_of) is
    ///   [`Error::Conflict`].
    /// - `approval.resume`: a request that does not say where its outcome goes is
    ///   [`Error::Invalid`].
    async fn request_approval(
        &self,
        owner: &Owner,
        request: NewApproval,
    ) -> Result<Written<Approval>>;

    /// One approval. An overdue one stays pending until a decision or an expiry reaches it.
    async fn approval(&self, owner: &Owner, id: ApprovalId) -> Result<Option<Approval>>;

    /// An owner's approvals in one state, by ascending id.
    async fn approvals(
        &self,
        owner: &Owner,
        query: ApprovalQuery,
        page: PageRequest,
    ) -> Result<Page<Approval>>;

    /// Approves or denies, by the rule of [`Approval::decide`]. Fails with [`Error::NotFound`]
    /// if the owner has no such approval.
    async fn decide_approval(
        &self,
        owner: &Owner,
        id: ApprovalId,
        decision: Decision,
    ) -> Result<Decided>;

    /// Cancels a pending approval, or returns the outcome that came first. Fails with
    /// [`Error::NotFound`] if the owner has no such approval.
    async fn cancel_approval(&self, owner: &Owner, id: ApprovalId) -> Result<Written<Approval>>;

    /// Expires up to `limit` overdue approvals, earliest deadline first, and returns how many
    /// this call expired. It also stops at 64 MiB, so repeat it until it returns 0.
    async fn expire_approvals(&self, scope: &Scope, limit: Limit) -> Result<u64>;

    /// Removes approvals that are no longer pending, and returns how many.
    async fn purge_approvals(&self, purge: Purge) -> Result<u64>;
}

uuid_id!(
    /// The UUIDv7 of an approval.
    ApprovalId, "approval id", now_v7
);

/// A request for a decision.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewApproval {
    /// Names the request within its owner.
    pub key: Key,
    /// The conversation that waits for it.
    pub conversation: ConversationId,
    /// Exactly what is to be approved.
    pub subject: Json,
    /// The run to resume. In a turn, that turn's run unless another is named.
    pub run: Option<RunId>,
    /// From this instant on it can only expire or be cancelled.
    pub deadline: Option<Timestamp>,
    /// Who may decide. With `None`, anyone who acts for the owner.
    pub deciders: Option<Batch<Actor>>,
    /// Where its outcome is enqueued.
    pub resume_on: ResumeOn,
}

/// Where an approval's outcome is enqueued.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResumeOn {
    /// On the queue of the turn that asks. It is the default, and is refused outside a turn.
    TurnQueue,
    /// On this inbound queue.
    Queue(QueueName),
    /// Nowhere.
    Nothing,
}

/// Where an approval is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ApprovalState {
    /// Not yet decided.
    Pending,
    /// Approved.
    Approved,
    /// Denied.
    Denied,
    /// Its deadline passed first.
    Expired,
    /// Withdrawn.
    Cancelled,
}

impl Textual for ApprovalState {}

/// A stored approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// The id that the store gave it.
    pub id: ApprovalId,
    /// Whose it is.
    pub owner: Owner,
    /// The caller's key.
    pub key: Key,
    /// The conversation that waits for it.
    pub conversation: ConversationId,
    /// Exactly what is to be approved.
    pub subject: Json,
    /// The run to resume.
    pub run: Option<RunId>,
    /// From this instant on it can only expire or be cancelled.
    pub deadline: Option<Timestamp>,
    /// Who may decide. With `None`, anyone who acts for the owner.
    pub deciders: Option<Vec<Actor>>,
    /// The inbound queue that gets its outcome.
    pub resume_queue: Option<QueueName>,
    /// Where it is in its life.
    pub state: ApprovalState,
    /// Who approved or denied it.
    pub decided_by: Option<Actor>,
    /// Why they did.
    pub reason: Option<Text>,
    /// When it was requested.
    pub created_at: Timestamp,
    /// When it stopped being pending.
    pub finished_at: Option<Timestamp>,
}

/// Which of an owner's approvals to list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ApprovalQuery {
    /// Their state.
    pub state: ApprovalState,
    /// Their conversation, if only one's are wanted.
    pub conversation: Option<ConversationId>,
}

/// Yes or no.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Go ahead.
    Approve,
    /// Do not.
    Deny,
}

/// Somebody's answer to an approval.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The answer.
    pub verdict: Verdict,
    /// Who gives it.
    pub by: Actor,
    /// Why.
    pub reason: Option<Text>,
}

/// What a decision did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decided {
    /// It is the approval's outcome.
    Won(Approval),
    /// It came after the deadline, and this call expired the approval.
    TooLate(Approval),
    /// Another outcome came first. Nothing changed.
    Lost(Approval),
    /// The decider is not among those allowed. Nothing changed.
    NotAllowed,
}

impl NewApproval {
    /// A request with no deadline, which anyone may decide.
    pub fn new(key: Key, conversation: ConversationId, subject: Json) -> Self {
        let resume_on = ResumeOn::TurnQueue;
        Self { key, conversation, subject, run: None, deadline: None, deciders: None, resume_on }
    }

    /// Names the run that the outcome resumes.
    #[must_use]
    pub fn run(mut self, run: RunId) -> Self {
        self.run = Some(run);
        self
    }

    /// Sets the instant at which it is overdue.
    #[must_use]
    pub fn deadline(mut self, deadline: Timestamp) -> Self {
        self.deadline = Some(deadline);
        self
    }

    /// Lets only these decide. An empty batch lets nobody.
    #[must_use]
    pub fn deciders(mut self, deciders: impl Into<Batch<Actor>>) -> Self {
        self.deciders = Some(deciders.into());
        self
    }

    /// Sets where the outcome is enqueued.
    #[must_use]
    pub fn resume_on(mut self, resume_on: ResumeOn) -> Self {
        self.resume_on = resume_on;
        self
    }

    /// The pending approval that a store makes of this at `now`, with a fresh id. `turn_queue`
    /// is the lease's queue when a turn asks.
    pub fn to_approval(
        &self,
        owner: &Owner,
        turn_queue: Option<&QueueName>,
        now: Timestamp,
    ) -> Approval {
        Approval {
            id: ApprovalId::generate(),
            owner: owner.clone(),
            key: self.key.clone(),
            conversation: self.conversation.clone(),
            subject: self.subject.clone(),
            run: self.run.clone(),
            deadline: self.deadline.map(whole_micros),
            deciders: self.deciders.as_deref().map(<[Actor]>::to_vec),
            resume_queue: self.resume_queue(turn_queue).cloned(),
            state: ApprovalState::Pending,
            decided_by: None,
            reason: None,
            created_at: now,
            finished_at: None,
        }
    }

    fn resume_queue<'a>(&'a self, turn_queue: Option<&'a QueueName>) -> Option<&'a QueueName> {
        match &self.resume_on {
            ResumeOn::TurnQueue => turn_queue,
            ResumeOn::Queue(queue) => Some(queue),
            ResumeOn::Nothing => None,
        }
    }

    /// Refuses a request from outside a turn that relies on a turn's queue, since nothing would
    /// hear of its outcome.
    pub fn check_outside_turn(&self) -> Result<()> {
        if self.resume_on == ResumeOn::TurnQueue {
            let reason = "outside a turn, `resume_on` must name a queue or be `ResumeOn::Nothing`";
            return Err(Error::invalid("approval", reason));
        }
        Ok(())
    }

    /// What this request answers on finding `stored` under its key. Unless it is the same request,
    /// that is a conflict. Only the instant of a deadline may differ, as it does when it is counted
    /// from the present; the first one stands.
    pub fn repeat_of(&self, stored: Approval) -> Result<Written<Approval>> {
        let (deciders, stored_deciders) = (self.deciders.as_deref(), stored.deciders.as_deref());
        let has_same_queue = match &self.resume_on {
            ResumeOn::TurnQueue => stored.resume_queue.is_some(),
            ResumeOn::Queue(queue) => stored.resume_queue.as_ref() == Some(queue),
            ResumeOn::Nothing => stored.resume_queue.is_none(),
        };
        let differences = [
            (stored.conversation != self.conversation, "another conversation"),
            (stored.subject != self.subject, "another subject"),
            (stored.run != self.run, "another run"),
            (
                deciders.map(BTreeSet::from_iter) != stored_deciders.map(BTreeSet::from_iter),
                "other deciders",
            ),
            (stored.deadline.is_some() != self.deadline.is_some(), "another deadline"),
            (!has_same_queue, "another queue"),
        ];
        match differences.into_iter().find(|(differs, _)| *differs) {
            Some((_, what)) => {
                Err(Error::conflict(format_args!("an approval with this key has {what}")))
            }
            None => Ok(Written::Existing(stored)),
        }
    }
}

impl Approval {
    /// Whether it is pending at or past its deadline.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.state == ApprovalState::Pending && self.deadline.is_some_and(|due| due <= now)
    }

    /// What `decision` does at `now`. A store keeps the approval in [`Decided::Won`] and
    /// [`Decided::TooLate`], in the atomic step in which it read this one.
    pub fn decide(self, decision: &Decision, now: Timestamp) -> Decided {
        if self.deciders.as_ref().is_some_and(|allowed| !allowed.contains(&decision.by)) {
            return Decided::NotAllowed;
        }
        if self.state != ApprovalState::Pending {
            return Decided::Lost(self);
        }
        if self.is_overdue(now) {
            return Decided::TooLate(self.finish(ApprovalState::Expired, now));
        }
        let state = match decision.verdict {
            Verdict::Approve => ApprovalState::Approved,
            Verdict::Deny => ApprovalState::Denied,
        };
        let (decided_by, reason) = (Some(decision.by.clone()), decision.reason.clone());
        Decided::Won(Self { decided_by, reason, ..self.finish(state, now) })
    }

    /// This approval, having reached `state` at `now`.
    #[must_use]
    pub fn finish(self, state: ApprovalState, now: Timestamp) -> Self {
        Self { state, finished_at: Some(now), ..self }
    }
}

impl ApprovalQuery {
    /// The approvals in `state`, of any conversation.
    pub fn new(state: ApprovalState) -> Self {
        Self { state, conversation: None }
    }

    /// Only those of `conversation`.
    #[must_use]
    pub fn conversation(mut self, conversation: ConversationId) -> Self {
        self.conversation = Some(conversation);
        self
    }
}

impl Decision {
    /// `by` approves.
    pub fn approve(by: Actor) -> Self {
        Self { verdict: Verdict::Approve, by, reason: None }
    }

    /// `by` denies.
    pub fn deny(by: Actor) -> Self {
        Self { verdict: Verdict::Deny, by, reason: None }
    }

    /// Says why.
    #[must_use]
    pub fn reason(mut self, reason: Text) -> Self {
        self.reason = Some(reason);
        self
    }
}

impl ByteSize for Actor {
    fn byte_size(&self) -> usize {
        0
    }
}

impl ByteSize for NewApproval {
    fn byte_size(&self) -> usize {
        self.subject.byte_size()
    }
}

impl ByteSize for Approval {
    fn byte_size(&self) -> usize {
        self.subject.byte_size() + self.reason.byte_size()
    }
}
