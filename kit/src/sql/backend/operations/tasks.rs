//! Tasks.

use std::collections::HashMap;

use async_trait::async_trait;

use super::task_claims::{claim, priorities};
use crate::Feature::Tasks;
use crate::contract::Fence;
use crate::operations::{
    NewTask, Task, TaskClaims, TaskId, TaskKind, TaskLease, TaskRequest, TaskState, TaskStore,
    TaskUpdate,
};
use crate::runtime::Order;
use crate::sql::query::{Cx, Select, Stored, by_id, of};
use crate::sql::store::{Optional, TASK_HOLD, is_running_under, operation, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::sql::value::Textual;
use crate::{Batch, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

impl Textual for TaskId {}
impl Textual for TaskKind {}
impl Textual for TaskState {}

impl Stored for Task {
    type Table = tables::Tasks;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .set(Col::KIND, &self.kind)
            .set(Col::KEY, &self.key)
            .set(Col::PAYLOAD, &self.payload)
            .set(Col::PRIORITY, &self.priority)
            .set(Col::STATE, &self.state)
            .set(Col::AVAILABLE_AT, &self.available_at)
            .set(Col::ATTEMPTS, &self.attempts)
            .set(Col::MAX_ATTEMPTS, &self.max_attempts)
            .set(Col::EFFECTS_UNKNOWN, &self.effects_unknown)
            .set(Col::WORKER, &self.worker)
            .set(Col::TOKEN, &self.token)
            .set(Col::PROGRESS, &self.progress)
            .set(Col::RESULT, &self.result)
            .set(Col::ERROR, &self.error)
            .set(Col::CREATED_AT, &self.created_at)
            .set(Col::FINISHED_AT, &self.finished_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            kind: row.get(Col::KIND)?,
            key: row.get(Col::KEY)?,
            payload: row.get(Col::PAYLOAD)?,
            priority: row.get(Col::PRIORITY)?,
            state: row.get(Col::STATE)?,
            available_at: row.get(Col::AVAILABLE_AT)?,
            attempts: row.get(Col::ATTEMPTS)?,
            max_attempts: row.get(Col::MAX_ATTEMPTS)?,
            effects_unknown: row.get(Col::EFFECTS_UNKNOWN)?,
            worker: row.get(Col::WORKER)?,
            token: row.get(Col::TOKEN)?,
            granted: Default::default(),
            progress: row.get(Col::PROGRESS)?,
            result: row.get(Col::RESULT)?,
            error: row.get(Col::ERROR)?,
            created_at: row.get(Col::CREATED_AT)?,
            finished_at: row.get(Col::FINISHED_AT)?,
        })
    }
}

#[async_trait]
impl TaskStore for Optional<'_> {
    async fn submit_task(&self, owner: &Owner, task: NewTask) -> Result<Written<Task>> {
        writing!(self.with(Tasks)?, "submit_task", |cx, owner, task| {
            cx.decide(
                of(owner).with(Col::KIND, &task.kind).with(Col::KEY, &task.key),
                |first, now| Ok(Written::first(first, || task.to_task(now))),
            )
        })
    }

    async fn claim_tasks(&self, request: TaskRequest) -> Result<TaskClaims> {
        let store = self.with(Tasks)?;
        Ok(writing!(store, "claim_tasks", |cx, request| claim(cx, request))?
            .granted_by(store.origin()))
    }

    async fn update_task(&self, lease: &TaskLease, update: TaskUpdate) -> Result<Task> {
        let call = self.with(Tasks)?.call("update_task").await?.unfenced();
        operation!(call, Transaction, |cx, lease, update| async {
            let place = of(&lease.owner).with(Col::ID, &lease.task);
            Ok(cx
                .decide(place, |current, now| lease.apply(current, update, now))
                .await?
                .into_inner())
        })
    }

    async fn are_tasks_held(&self, leases: Batch<TaskLease>) -> Result<Vec<bool>> {
        reading!(self.with(Tasks)?, "are_tasks_held", |cx, leases| are_held(cx, leases))
    }

    async fn cancel_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>> {
        writing!(self.with(Tasks)?, "cancel_task", |cx, owner, id| {
            cx.decide(of(owner).with(Col::ID, id), Task::cancel)
        })
    }

    async fn requeue_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>> {
        writing!(self.with(Tasks)?, "requeue_task", |cx, owner, id| {
            cx.decide(of(owner).with(Col::ID, id), Task::requeue)
        })
    }

    async fn task(&self, owner: &Owner, id: TaskId) -> Result<Option<Task>> {
        reading!(self.with(Tasks)?, "task", |cx, owner, id| {
            cx.find(of(owner).with(Col::ID, id))
        })
    }

    async fn tasks(
        &self,
        owner: &Owner,
        state: Option<TaskState>,
        page: PageRequest,
    ) -> Result<Page<Task>> {
        reading!(self.with(Tasks)?, "tasks", |cx, owner, state, page| {
            cx.list(of(owner).with_some(Col::STATE, state), by_id(Order::NewestFirst), page)
        })
    }

    async fn has_open_tasks(&self, kind: &TaskKind) -> Result<bool> {
        reading!(self.with(Tasks)?, "has_open_tasks", |cx, kind| async {
            Ok(!priorities(cx, kind, None).await?.is_empty())
        })
    }

    async fn purge_tasks(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Tasks)?, "purge_tasks", |cx, purge| {
            cx.purge_old(tables::Tasks, Col::FINISHED_AT, purge)
        })
    }

    async fn erase_tasks(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        Fence::lift_for_erasure(self.as_sql().fence(), owner, None);
        writing!(self.with(Tasks)?, "erase_tasks", |cx, owner, limit| {
            cx.erase_owner(&[tables::Tasks::ROLE], owner, *limit)
        })
    }
}

async fn are_held(cx: &mut Cx<'_>, leases: &[TaskLease]) -> Result<Vec<bool>> {
    let table = cx.table::<Task>();
    let these = table.col(Col::ID).is_in(leases.iter().map(|lease| &lease.task));
    let mut rows = HashMap::<TaskId, _>::new();
    for row in Select::new(table, these, leases.len()).only(TASK_HOLD).all(cx).await? {
        rows.insert(row.get(Col::ID)?, row);
    }
    let is_held =
        |lease: &TaskLease| rows.get(&lease.task).is_some_and(|row| is_running_under(row, lease));
    Ok(leases.iter().map(is_held).collect())
}
