//! Claiming tasks, and what a lease on one can do.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Task, TaskId, TaskKind, TaskState};
use crate::runtime::{Effects, LeaseToken, WorkerName};
use crate::types::{Origin, Uncompared};
use crate::{ByteSize, Error, FailureText, Json, Limit, Owner, Result, Written, time_after};

/// A request for tasks of one kind, across all owners.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskRequest {
    /// The kind.
    pub kind: TaskKind,
    /// Who is asking.
    pub worker: WorkerName,
    /// The most tasks to take.
    pub limit: Limit,
    /// How long each lease lasts unless it is renewed.
    pub lease: Duration,
}

/// The right to update one task. One that has run out works until another claim takes the task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskLease {
    /// The task's owner.
    pub owner: Owner,
    /// The task.
    pub task: TaskId,
    /// What sets this claim apart from every other.
    pub token: LeaseToken,
}

/// A claimed task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskClaim {
    /// The right to update it.
    pub lease: TaskLease,
    /// The task, with this attempt counted.
    pub task: Task,
}

/// A task that a claim found out of attempts, or unreadable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FailedTask {
    /// Its owner.
    pub owner: Owner,
    /// The task.
    pub id: TaskId,
    /// Why it failed.
    pub error: FailureText,
}

impl FailedTask {
    /// The task `id` has failed with `error`.
    pub fn new(owner: Owner, id: TaskId, error: FailureText) -> Self {
        Self { owner, id, error }
    }
}

/// What one claim found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskClaims {
    /// The tasks taken, most urgent first.
    pub claimed: Vec<TaskClaim>,
    /// Those that this call made fail.
    pub failed: Vec<FailedTask>,
    #[serde(skip)]
    pub(crate) origin: Uncompared<Option<Origin>>,
}

/// What the holder of a lease tells the store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskUpdate {
    /// The lease is to last this long from now, unless it lasts longer.
    Renew(Duration),
    /// This is how far the work has come. The next attempt sees it too.
    Progress(Json),
    /// This is what is known of the task's effects. Later attempts are told.
    Effects(Effects),
    /// The task is done, with this result.
    Complete(Json),
    /// The attempt failed. The task is tried again after the delay, or fails at its cap.
    Retry(FailureText, Duration),
    /// The attempt failed, and so does the task.
    GiveUp(FailureText),
    /// No attempt was made. The task gets it back, and is due after the delay.
    Release(Duration),
}

impl TaskRequest {
    /// Asks for one task, for 30 seconds.
    pub fn new(kind: TaskKind, worker: WorkerName) -> Self {
        Self { kind, worker, limit: Limit::ONE, lease: Duration::from_secs(30) }
    }

    /// Sets its [`limit`](Self#structfield.limit).
    #[must_use]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limit = limit;
        self
    }

    /// Sets its [`lease`](Self#structfield.lease).
    #[must_use]
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// What claiming does at `now` to a task that is due: it runs, or fails for want of attempts.
    pub fn apply(&self, task: &Task, now: Timestamp) -> Task {
        let mut task = task.clone();
        let is_spent = task.attempts >= task.max_attempts.get();
        if task.state == TaskState::Running || is_spent {
            (task.effects_unknown, task.error) = (true, Some(FailureText::vanished()));
        }
        if is_spent {
            return task.ended(TaskState::Failed, now);
        }
        let token = LeaseToken::generate();
        Task {
            state: TaskState::Running,
            available_at: Some(time_after(now, self.lease)),
            attempts: task.attempts + 1,
            worker: Some(self.worker.clone()),
            token: Some(token.mark()),
            granted: Uncompared(Some(token)),
            ..task
        }
    }
}

impl TaskClaims {
    /// Notes which store granted the leases, so that it can fence their handlers' writes.
    pub(crate) fn granted_by(self, store: Origin) -> Self {
        Self { origin: Uncompared(Some(store)), ..self }
    }

    /// Adds what [`TaskRequest::apply`] made of one of `owner`'s tasks.
    pub fn push(&mut self, owner: Owner, mut task: Task) {
        match task.granted.0.take().filter(|_| task.state == TaskState::Running) {
            Some(token) => self
                .claimed
                .push(TaskClaim { lease: TaskLease { owner, task: task.id, token }, task }),
            None => self.failed.push(FailedTask::new(
                owner,
                task.id,
                task.error.unwrap_or_else(FailureText::vanished),
            )),
        }
    }
}

impl ByteSize for TaskLease {
    fn byte_size(&self) -> usize {
        0
    }
}

impl TaskLease {
    /// Whether `task` is running under this lease.
    pub(crate) fn holds(&self, task: &Task) -> bool {
        task.state == TaskState::Running && task.token == Some(self.token.mark())
    }

    /// What `update` does to `current` at `now`. A store keeps the task in [`Written::New`].
    pub fn apply(
        &self,
        current: Option<&Task>,
        update: &TaskUpdate,
        now: Timestamp,
    ) -> Result<Written<Task>> {
        let task = current
            .filter(|task| task.token == Some(self.token.mark()))
            .cloned()
            .ok_or(Error::LeaseLost)?;
        let after = |delay| Some(time_after(now, delay));
        let pending = |task, delay| Task {
            state: TaskState::Pending,
            available_at: after(delay),
            token: None,
            ..task
        };
        let failed = |task, error| Task { error: Some(error), ..task };
        Ok(Written::New(match update.clone() {
            TaskUpdate::Complete(_) if task.state == TaskState::Completed => {
                return Ok(Written::Existing(task));
            }
            _ if task.state != TaskState::Running => return Err(Error::LeaseLost),
            TaskUpdate::Renew(length) => {
                Task { available_at: task.available_at.max(after(length)), ..task }
            }
            TaskUpdate::Progress(progress) => Task { progress: Some(progress), ..task },
            TaskUpdate::Effects(effects) => {
                Task { effects_unknown: effects.are_unknown(task.effects_unknown), ..task }
            }
            TaskUpdate::Complete(result) => Task {
                result: Some(result),
                token: task.token,
                ..task.ended(TaskState::Completed, now)
            },
            TaskUpdate::Retry(error, delay) if task.attempts < task.max_attempts.get() => {
                pending(failed(task, error), delay)
            }
            TaskUpdate::Retry(error, _) | TaskUpdate::GiveUp(error) => {
                failed(task, error).ended(TaskState::Failed, now)
            }
            TaskUpdate::Release(delay) => {
                pending(Task { attempts: task.attempts.saturating_sub(1), ..task }, delay)
            }
        }))
    }
}
