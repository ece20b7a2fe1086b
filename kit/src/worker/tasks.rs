//! Tasks as the loop sees them: each is an item, alone in its conversation.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt as _;
use uuid::Uuid;

use super::attempt::Attempt;
use super::results::Output;
use super::settings::Settings;
use super::source::{Batching, Commit, Source};
use super::{Failure, Handle, Worker};
use crate::operations::{
    FailedTask, TaskClaim, TaskId, TaskKind, TaskLease, TaskRequest, TaskState, TaskStore,
    TaskUpdate,
};
use crate::runtime::fence::{Fence, Guard};
use crate::runtime::{
    Claim, ClaimRequest, Claims, DeadItem, Direction, Effects, Extension, Item, Lease, QueueName,
    Renewal, Settle, Settled, Settlement,
};
use crate::{Batch, ConversationId, Error, Json, Owner, Result};

/// One attempt at one task, as a handler gets it. `S` is the worker's store.
pub struct TaskJob<S> {
    store: Arc<S>,
    lease: TaskLease,
    payload: Json,
    attempt: u16,
    effects_unknown: bool,
    worker: Handle,
}

struct Tasks(Arc<dyn TaskStore>);

impl Worker {
    /// A worker that completes each task of `kind` with what `handler` returns.
    ///
    /// The handler of a task that is cancelled is dropped within two seconds. A task that fails
    /// for good reaches [`on_dead`](Self::on_dead) as an item with the task's id.
    pub fn tasks<S, H, F>(store: S, kind: TaskKind, handler: H) -> Self
    where
        S: TaskStore + 'static,
        H: Fn(TaskJob<S>) -> F + Send + Sync + 'static,
        F: Future<Output = Result<Json, Failure>> + Send + 'static,
    {
        let (store, handler) = (Arc::new(store), Arc::new(handler));
        let source = Arc::new(Tasks(store.clone()));
        let run = move |(Claim { lease, item, effects_unknown, .. }, worker, _)| {
            let (store, handler) = (Arc::clone(&store), Arc::clone(&handler));
            async move {
                let payload = item.payload.map_or_else(|| Json::new(()), Ok)?.into_payload();
                let job = TaskJob {
                    store: Fence::copy_of(store),
                    lease: of_task(&lease),
                    payload,
                    attempt: item.attempts,
                    effects_unknown,
                    worker,
                };
                let result = Attempt::of_item(item.id, handler(job)).await?;
                Ok(Output::Commit(Box::new(Commit::Result(result))))
            }
            .boxed()
        };
        Self::on(source, Settings::new(Direction::Inbound, kind.into_queue()), Box::new(run))
    }
}

impl<S: TaskStore> TaskJob<S> {
    /// The store that the worker was given. It and its clones write only while this job's lease lasts.
    pub fn store(&self) -> &S {
        &self.store
    }

    /// Whose task it is.
    pub fn owner(&self) -> &Owner {
        &self.lease.owner
    }

    /// The task. Reading it from the store gives what an earlier attempt reported.
    pub fn id(&self) -> TaskId {
        self.lease.task
    }

    /// The task's payload.
    pub fn payload(&self) -> &Json {
        &self.payload
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u16 {
        self.attempt
    }

    /// Whether an earlier attempt may have had effects: it vanished, panicked, could not store its
    /// result, or [said so](Failure::effects_unknown). That lasts through retries and requeues,
    /// until an attempt fails with [`no_effects`](Failure::no_effects).
    pub fn effects_unknown(&self) -> bool {
        self.effects_unknown
    }

    /// Whether the worker is shutting down. See [`shutting_down`](Self::shutting_down).
    pub fn is_shutting_down(&self) -> bool {
        self.worker.is_shut_down()
    }

    /// Completes once the worker is shutting down. The handler may still finish within the
    /// [`grace`](super::Worker::grace), or end early with [`Failure::stopped`](super::Failure::stopped).
    pub async fn shutting_down(&self) {
        self.worker.shutting_down().await;
    }

    /// Stores how far the work has come. It is [`Error::LeaseLost`] once the task is cancelled.
    pub async fn report(&self, progress: Json) -> Result<()> {
        self.store.update_task(&self.lease, TaskUpdate::Progress(progress)).await.map(drop)
    }
}

impl<S> fmt::Debug for TaskJob<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskJob")
            .field("task", &self.lease.task)
            .field("attempt", &self.attempt)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Source for Tasks {
    async fn claim(&self, request: ClaimRequest) -> Result<Claims> {
        let ClaimRequest { queue, worker, limit, lease, .. } = request;
        let request = TaskRequest::new(TaskKind::new(&queue)?, worker).limit(limit).lease(lease);
        let (found, mut claims) = (self.0.claim_tasks(request).await?, Claims::default());
        for TaskClaim { lease, task } in found.claimed {
            let vanished = task.has_vanished();
            let item = Item::new(
                Uuid::from(task.id).into(),
                lease.owner,
                queue.clone(),
                alone(task.id)?,
                task.created_at,
            );
            let item = Item { payload: Some(task.payload), attempts: task.attempts, ..item };
            let (lease, end) =
                (Lease::new(Direction::Inbound, &item, lease.token), task.available_at);
            let claim = Claim::new(lease, item, end.unwrap_or_default(), task.effects_unknown);
            claims.claimed.push(Claim { origin: found.origin, ..claim.vanished(vanished) });
        }
        for FailedTask { owner, id, error } in found.failed {
            claims.dead.push(DeadItem::new(Uuid::from(id).into(), owner, alone(id)?, error));
        }
        Ok(claims)
    }

    async fn renew(
        &self,
        leases: Batch<Lease>,
        length: Duration,
        _: Batching,
    ) -> Result<Vec<Option<Renewal>>> {
        let mut renewals = Vec::new();
        for lease in &leases {
            renewals.push(
                match self.0.update_task(&of_task(lease), TaskUpdate::Renew(length)).await {
                    Err(Error::LeaseLost) => Renewal::LeaseLost,
                    task => task?.available_at.map_or(Renewal::LeaseLost, Renewal::Until),
                },
            );
        }
        Ok(renewals.into_iter().map(Some).collect())
    }

    async fn settle(
        &self,
        settlements: Batch<Settlement>,
        _: Batching,
    ) -> Result<Vec<Option<Settled>>> {
        let mut answers = Vec::new();
        for settlement in &settlements {
            let update = match settlement.action().clone() {
                Settle::Complete(_) => TaskUpdate::Complete(Json::new(())?),
                Settle::Retry(error, delay) => TaskUpdate::Retry(error, delay),
                Settle::GiveUp(error) => TaskUpdate::GiveUp(error),
                Settle::Release(delay) => TaskUpdate::Release(delay),
                Settle::Interrupt => return Err(Extension::Interrupts.unsupported()),
            };
            let (lease, effects) = (of_task(settlement.lease()), settlement.effects());
            let updated = async {
                if effects != Effects::AsClaimed {
                    self.0.update_task(&lease, TaskUpdate::Effects(effects)).await?;
                }
                self.0.update_task(&lease, update).await
            };
            answers.push(match updated.await {
                Err(Error::LeaseLost) => Settled::LeaseLost,
                task => match task?.state {
                    TaskState::Completed => Settled::Done,
                    TaskState::Failed => Settled::Dead,
                    _ => Settled::Pending,
                },
            });
        }
        Ok(answers.into_iter().map(Some).collect())
    }

    async fn are_held(&self, leases: Batch<Lease>) -> Result<Vec<bool>> {
        self.0.are_tasks_held(Batch::new(leases.iter().map(of_task))?).await
    }

    fn guard(&self, lease: &Lease) -> Guard {
        Guard::Task(of_task(lease).held_task().select_id().query)
    }

    fn has_batches(&self) -> bool {
        false
    }

    async fn commit(&self, lease: &Lease, commit: Commit) -> Result<()> {
        match commit {
            Commit::Result(result) => {
                self.0.update_task(&of_task(lease), TaskUpdate::Complete(result)).await.map(drop)
            }
            Commit::Turn(_) => Err(Error::invalid("turn", "only an inbound item has one")),
        }
    }

    async fn has_open(&self, queue: &QueueName) -> Result<bool> {
        self.0.has_open_tasks(&TaskKind::new(queue)?).await
    }
}

fn of_task(lease: &Lease) -> TaskLease {
    TaskLease {
        owner: lease.owner.clone(),
        task: Uuid::from(lease.item).into(),
        token: lease.token,
    }
}

fn alone(task: TaskId) -> Result<ConversationId> {
    task.to_string().try_into()
}
