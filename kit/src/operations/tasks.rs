use std::num::NonZeroU16;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::{TaskClaims, TaskLease, TaskRequest, TaskUpdate};
use crate::limits::NAME_BYTES;
use crate::rows::Record;
use crate::runtime::{LeaseMark, LeaseToken, NewItem, QueueName, WorkerName};
use crate::types::clock::whole_micros;
use crate::types::keys::{text_id, uuid_id};
use crate::types::{Textual, Uncompared};
use crate::{
    Batch, ByteSize, Error, FailureText, Json, Key, Lifecycle, Limit, Owner, Page, PageRequest,
    Purge, Result, Written,
};

/// Background work with no order among its items: most urgent first, under leases.
///
/// ```
/// # use storewright::{operations::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let new = NewTask::new("index".parse()?, "file-9".parse()?, Json::new("report.pdf")?);
/// let id = store.submit_task(&owner, new).await?.get().id;
/// assert!(store.has_open_tasks(&"index".parse()?).await?);
/// assert_eq!(store.cancel_task(&owner, id).await?.get().state, TaskState::Cancelled);
/// # Ok(()) }
/// ```
#[store_trait(Tasks)]
pub trait TaskStore: Lifecycle {
    /// Submits a task.
    ///
    /// `task.idempotent`: there is one for each owner, kind and key. A repeat returns the first as
    /// it is now.
    async fn submit_task(&self, owner: &Owner, task: NewTask) -> Result<Written<Task>>;

    /// Leases tasks of one kind that are due, across all owners, up to the limit and 64 MiB.
    ///
    /// - `task.exclusive`: a task has at most one current lease, across all handles.
    /// - `task.order`: a higher priority comes first, then the one that has been due longest. None
    ///   starts before its time.
    /// - `task.attempts`: each claim spends an attempt. A due task with none left fails, and takes
    ///   a place in the limit.
    async fn claim_tasks(&self, request: TaskRequest) -> Result<TaskClaims>;

    /// Renews a lease, reports progress, or ends the lease.
    ///
    /// `task.fenced`: with a lease that has ended it is [`Error::LeaseLost`], and changes nothing.
    /// Only completing again with the lease that completed the task succeeds.
    async fn update_task(&self, lease: &TaskLease, update: TaskUpdate) -> Result<Task>;

    /// Whether each lease has not ended. Workers ask every second, so it should wait for no lock.
    async fn are_tasks_held(&self, leases: Batch<TaskLease>) -> Result<Vec<bool>> {
        let mut answers = Vec::with_capacity(leases.len());
        for lease in &leases {
            let task = self.task(&lease.owner, lease.task).await?;
            answers.push(task.is_some_and(|task| lease.holds(&task)));
        }
        Ok(answers)
    }

    /// Cancels a task, unless it has finished. Fails with [`Error::NotFound`] if the owner has no
    /// such task.
    ///
    /// `task.cancel`: it is final. A pending task never runs, and a running one loses its lease, so
    /// it never completes.
    async fn cancel_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>>;

    /// Makes a failed task pending again, with no attempts spent. Any other is returned as it is.
    /// Fails with [`Error::NotFound`] if the owner has no such task.
    async fn requeue_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>> {
        let _ = (owner, id);
        Err(Error::not_configured("`requeue_task` of this store"))
    }

    /// One task.
    async fn task(&self, owner: &Owner, id: TaskId) -> Result<Option<Task>>;

    /// An owner's tasks, or only those in `state`, newest first.
    async fn tasks(
        &self,
        owner: &Owner,
        state: Option<TaskState>,
        page: PageRequest,
    ) -> Result<Page<Task>>;

    /// Whether any owner has a pending or running task of this kind.
    async fn has_open_tasks(&self, kind: &TaskKind) -> Result<bool>;

    /// Removes finished tasks, whose keys can then be submitted again. Returns how many.
    async fn purge_tasks(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's tasks, and returns how many. Repeat it until it returns
    /// 0.
    async fn erase_tasks(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

uuid_id!(
    /// The UUIDv7 of a task.
    TaskId, "task id", now_v7
);
text_id!(
    /// A sort of work, which workers ask for by name. 1 to 64 bytes.
    TaskKind, "task kind", NAME_BYTES
);

/// Where a task is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskState {
    /// It waits for its start, a worker or a retry.
    Pending,
    /// It was claimed, and its worker has not answered.
    Running,
    /// It is done.
    Completed,
    /// It was given up on, or is out of attempts.
    Failed,
    /// It was cancelled before it finished.
    Cancelled,
}

impl Textual for TaskState {}

/// Work to submit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewTask {
    /// What sort of work it is.
    pub kind: TaskKind,
    /// Names it within its owner and kind.
    pub key: Key,
    /// What the worker gets.
    pub payload: Json,
    /// Higher runs first.
    pub priority: u8,
    /// Its earliest start.
    pub start_at: Option<Timestamp>,
    /// How many claims it gets.
    pub max_attempts: NonZeroU16,
}

/// A stored task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = tasks)]
#[non_exhaustive]
pub struct Task {
    /// The id that the store gave it.
    pub id: TaskId,
    /// What sort of work it is.
    pub kind: TaskKind,
    /// Names it within its owner and kind.
    pub key: Key,
    /// What the worker gets.
    pub payload: Json,
    /// Higher runs first.
    pub priority: u8,
    /// Where it is in its life.
    pub state: TaskState,
    /// When a claim may take it: its start, its retry, or the end of its lease.
    pub available_at: Option<Timestamp>,
    /// The claims it has had, a current one included and released ones not.
    pub attempts: u16,
    /// The claims it may have.
    pub max_attempts: NonZeroU16,
    /// Whether an attempt may have had effects, as [`Claim`](crate::runtime::Claim) has it for an item.
    pub effects_unknown: bool,
    /// Who claimed it last.
    pub worker: Option<WorkerName>,
    /// The lease that holds it, or that completed it.
    pub(crate) token: Option<LeaseMark>,
    /// That lease's token, on its way from a claim to the claimant.
    #[serde(skip)]
    #[record(skip)]
    pub(crate) granted: Uncompared<Option<LeaseToken>>,
    /// What a worker last reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::types::json::present")]
    pub progress: Option<Json>,
    /// What it completed with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::types::json::present")]
    pub result: Option<Json>,
    /// Why its latest failed attempt failed.
    pub error: Option<FailureText>,
    /// When it was submitted.
    pub created_at: Timestamp,
    /// When it completed, failed or was cancelled.
    pub finished_at: Option<Timestamp>,
}

impl ByteSize for Task {
    fn byte_size(&self) -> usize {
        self.payload.byte_size() + self.progress.byte_size() + self.result.byte_size()
    }
}

impl TaskKind {
    pub(crate) fn into_queue(self) -> QueueName {
        QueueName::checked(self.0)
    }
}

impl NewTask {
    /// A task of priority 0 that can start at once, with ten attempts.
    pub fn new(kind: TaskKind, key: Key, payload: Json) -> Self {
        Self {
            kind,
            key,
            payload,
            priority: 0,
            start_at: None,
            max_attempts: NewItem::DEFAULT_ATTEMPTS,
        }
    }

    /// Sets its [`priority`](Self#structfield.priority).
    #[must_use]
    pub fn priority(mut self, priority: u8) -> Self {
        self.priority = priority;
        self
    }

    /// Sets its [`start_at`](Self#structfield.start_at).
    #[must_use]
    pub fn start_at(mut self, start_at: Timestamp) -> Self {
        self.start_at = Some(start_at);
        self
    }

    /// Sets its [`max_attempts`](Self#structfield.max_attempts).
    #[must_use]
    pub fn max_attempts(mut self, max_attempts: NonZeroU16) -> Self {
        self.max_attempts = max_attempts;
        self
    }

    /// The pending task that a store makes of this at `now`, with a fresh id.
    pub fn to_task(&self, now: Timestamp) -> Task {
        let Self { kind, key, payload, priority, start_at, max_attempts } = self.clone();
        let available_at = Some(start_at.map_or(now, whole_micros).max(now));
        Task {
            id: TaskId::generate(),
            kind,
            key,
            payload,
            priority,
            state: TaskState::Pending,
            available_at,
            attempts: 0,
            max_attempts,
            effects_unknown: false,
            worker: None,
            token: None,
            granted: Uncompared(None),
            progress: None,
            result: None,
            error: None,
            created_at: now,
            finished_at: None,
        }
    }
}

impl Task {
    /// What cancelling does to `current` at `now`.
    pub fn cancel(current: Option<&Self>, now: Timestamp) -> Result<Written<Self>> {
        let task = current.cloned().ok_or_else(|| Error::not_found("task"))?;
        Ok(match task.finished_at {
            Some(_) => Written::Existing(task),
            None => Written::New(task.ended(TaskState::Cancelled, now)),
        })
    }

    /// What requeueing does to `current` at `now`.
    pub fn requeue(current: Option<&Self>, now: Timestamp) -> Result<Written<Self>> {
        let task = current.cloned().ok_or_else(|| Error::not_found("task"))?;
        if task.state != TaskState::Failed {
            return Ok(Written::Existing(task));
        }
        let (state, available_at) = (TaskState::Pending, Some(now));
        Ok(Written::New(Self { state, available_at, attempts: 0, finished_at: None, ..task }))
    }

    /// Whether the attempt before the present one vanished without an answer.
    pub(crate) fn has_vanished(&self) -> bool {
        self.attempts > 1 && self.error == Some(FailureText::vanished())
    }

    pub(super) fn ended(self, state: TaskState, now: Timestamp) -> Self {
        Self { state, available_at: None, token: None, finished_at: Some(now), ..self }
    }
}
