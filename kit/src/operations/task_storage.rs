//! Stores tasks, and claims them one priority at a time. That makes the due tasks a range of an index,
//! so that a claim steps over none that have finished or wait for their time.

use async_trait::async_trait;
use jiff::Timestamp;

use super::{
    FailedTask, NewTask, Task, TaskClaims, TaskId, TaskKind, TaskLease, TaskRequest, TaskState,
    TaskStore, TaskUpdate, task_cells,
};
use crate::backend::{Storage, Tx};
use crate::cells::{CellId, unless_all_failed};
use crate::limits::{BATCH_BYTES, BATCH_ITEMS};
use crate::rows::{Changes, Fields, Filter, Lock, Row};
use crate::runtime::fence::Fence;
use crate::{Batch, FailureText, Limit, Owner, Page, PageRequest, Purge, Result, Scope, Written};

/// A claim in progress.
struct Round<'a> {
    request: &'a TaskRequest,
    now: Timestamp,
    claims: TaskClaims,
    changes: Vec<(Filter<Task>, Changes<Task>)>,
}

#[async_trait]
impl TaskStore for dyn Storage + '_ {
    async fn submit_task(&self, owner: &Owner, task: NewTask) -> Result<Written<Task>> {
        let key = Filter::of(owner).eq(Task::KIND, &task.kind).eq(Task::KEY, &task.key);
        self.decide(key, move |first, now| Ok(Written::first(first, || task.to_task(now)))).await
    }

    async fn claim_tasks(&self, request: TaskRequest) -> Result<TaskClaims> {
        let claims = match self.router().only_cell(&Scope::All) {
            Some(cell) => claim_in(self, cell, request, Part::default()).await?,
            None => task_cells::claim(self, &request).await?,
        };
        Ok(claims.granted_by(self.origin()))
    }

    async fn update_task(&self, lease: &TaskLease, update: TaskUpdate) -> Result<Task> {
        let (key, lease) = (Filter::of(&lease.owner).eq(Task::ID, &lease.task), lease.clone());
        let update = self.writing::<Task>(&lease.owner).unfenced().run(async move |tx| {
            tx.decide(&key, |current, now| lease.apply(current, &update, now)).await
        });
        Ok(update.await?.into_inner())
    }

    async fn are_tasks_held(&self, leases: Batch<TaskLease>) -> Result<Vec<bool>> {
        let ask = |cell, leases: Batch<TaskLease>| {
            let held = Vec::from_iter(leases.iter().map(TaskLease::held_task));
            self.reading::<Task>(cell).run(async move |tx| tx.exist(held).await)
        };
        // Nobody can take a task over in a cell that does not answer.
        unless_all_failed(self.router().split(leases, |it| &it.owner, ask).await?, || true)
    }

    async fn cancel_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>> {
        self.decide(Filter::of(owner).eq(Task::ID, &id), Task::cancel).await
    }

    async fn requeue_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>> {
        self.decide(Filter::of(owner).eq(Task::ID, &id), Task::requeue).await
    }

    async fn task(&self, owner: &Owner, id: TaskId) -> Result<Option<Task>> {
        self.get(Filter::of(owner).eq(Task::ID, &id)).await
    }

    async fn tasks(
        &self,
        owner: &Owner,
        state: Option<TaskState>,
        page: PageRequest,
    ) -> Result<Page<Task>> {
        self.page(Filter::of(owner).eq_if_some(Task::STATE, &state).by_id().descending(), page)
            .await
    }

    async fn has_open_tasks(&self, kind: &TaskKind) -> Result<bool> {
        let look = |cell| {
            let open = of_kind(kind).not_null(Task::AVAILABLE_AT);
            self.reading::<Task>(cell)
                .run(async move |tx| Ok(tx.distinct(&open, Task::PRIORITY).await?.pop()))
        };
        Ok(self.router().find(look).await?.is_some())
    }

    async fn purge_tasks(&self, purge: Purge) -> Result<u64> {
        self.delete(Filter::reached_by(&purge, Task::FINISHED_AT)).await
    }

    async fn erase_tasks(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        Fence::lift_for_erasure(self.fence(), owner, None);
        self.erase::<Task>(owner, limit).await
    }
}

impl TaskLease {
    /// Finds its task, for as long as that is running under this lease.
    pub(crate) fn held_task(&self) -> Filter<Task> {
        let task = Filter::of(&self.owner).eq(Task::ID, &self.task);
        task.eq(Task::STATE, &TaskState::Running).eq(Task::TOKEN, &self.token.mark())
    }
}

pub(super) fn of_kind(kind: &TaskKind) -> Filter<Task> {
    Filter::in_scope(&Scope::All).eq(Task::KIND, kind)
}

/// What a cell's part of a claim must know of the others.
#[derive(Clone, Copy, Default)]
pub(super) struct Part {
    /// The size of the tasks that the claim has taken so far.
    pub spent: usize,
    /// When the claim began. A lease that has run out since then may be its own, so it is left alone.
    pub due_by: Option<Timestamp>,
}

/// Claims in one cell.
pub(super) async fn claim_in(
    storage: &dyn Storage,
    cell: CellId,
    request: TaskRequest,
    part: Part,
) -> Result<TaskClaims> {
    storage.writing::<Task>(cell).run(async move |tx| claim(tx, &request, part).await).await
}

async fn claim(tx: &mut Tx<'_>, request: &TaskRequest, part: Part) -> Result<TaskClaims> {
    let (now, Part { spent, due_by }) = (tx.now().await?, part);
    let due = of_kind(&request.kind).at_most(Task::AVAILABLE_AT, &due_by.unwrap_or(now));
    let mut round = Round { request, now, claims: TaskClaims::default(), changes: Vec::new() };
    let (mut wanted, mut room) = (request.limit.get(), BATCH_BYTES.saturating_sub(spent));
    'claim: for priority in tx.distinct(&due, Task::PRIORITY).await? {
        let due = due.clone().eq(Task::PRIORITY.cast::<i64>(), &priority);
        let mut due = due.order_by(Task::AVAILABLE_AT).by_id().lock(Lock::Skip);
        due.query.bytes = room;
        let (rows, is_full) = round.with_ids(tx, due, wanted).await?;
        for row in &rows {
            if row.bytes() > room && (spent > 0 || wanted < request.limit.get()) {
                break 'claim;
            }
            (wanted, room) = (wanted - 1, room.saturating_sub(row.bytes()));
            if let Err(reason) = round.lease(tx, row) {
                round.fail(row, reason);
            }
        }
        if is_full || wanted == 0 {
            break;
        }
    }
    tx.update_each(round.changes).await?;
    Ok(round.claims)
}

impl Round<'_> {
    /// Up to `wanted` of the `due` rows, and whether their bytes left others out. Those whose id is no
    /// task's fail, and take no place among them, since the column's type may leave no way to name them
    /// in an update.
    async fn with_ids(
        &mut self,
        tx: &mut Tx<'_>,
        due: Filter<Task>,
        wanted: usize,
    ) -> Result<(Vec<Row<Task>>, bool)> {
        let mut reach = wanted;
        loop {
            let (rows, is_full) = tx.up_to(&due.clone().limit(reach)).await?;
            let is_all = rows.len() < reach || reach > BATCH_ITEMS + wanted;
            let (mut named, nameless): (Vec<_>, Vec<_>) =
                rows.into_iter().partition(|row| row.get(Task::ID).is_ok());
            if is_all || named.len() >= wanted {
                for row in &nameless {
                    tracing::warn!(
                        id = row.id().unwrap_or_default(),
                        "a task cannot run, since its id is not a UUID"
                    );
                    self.fail(row, "its id is not a UUID".to_owned());
                }
                named.truncate(wanted);
                return Ok((named, is_full));
            }
            reach = wanted + nameless.len() * 2;
        }
    }

    /// The error is the reason why the task cannot run.
    fn lease(&mut self, tx: &Tx<'_>, row: &Row<Task>) -> Result<(), String> {
        let read = row.owner().and_then(|owner| Ok((owner, Task::read(row)?)));
        let (owner, task) = read.map_err(|row| row.reason)?;
        let next = self.request.apply(&task, self.now);
        let written =
            tx.as_kept(&owner, &next).and_then(|kept| Ok((kept, Changes::between(&task, &next)?)));
        let (kept, changes) = written.map_err(|error| error.to_string())?;
        self.changes
            .extend(changes.map(|changes| (Filter::with_id(&task.id.to_string()), changes)));
        self.claims.push(owner, Task { granted: next.granted, ..kept });
        Ok(())
    }

    fn fail(&mut self, row: &Row<Task>, reason: String) {
        let Ok(id) = row.id() else { return };
        let error = FailureText::new(reason);
        let failed = Changes::new()
            .set(Task::STATE, &TaskState::Failed)
            .set_null(Task::AVAILABLE_AT)
            .set_null(Task::TOKEN)
            .set(Task::ERROR, &error)
            .set(Task::FINISHED_AT, &self.now);
        self.changes.push((Filter::with_id(&id), failed));
        let named = row.owner().ok().zip(id.parse().ok());
        self.claims.failed.extend(named.map(|(owner, id)| FailedTask::new(owner, id, error)));
    }
}
