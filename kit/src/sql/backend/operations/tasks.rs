//! Tasks.

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Feature::Tasks;
use crate::operations::{
    FailedTask, NewTask, Task, TaskClaims, TaskId, TaskKind, TaskLease, TaskRequest, TaskState,
    TaskStore, TaskUpdate,
};
use crate::runtime::{LeaseToken, Order};
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select, Stored, by_id, of};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::sql::value::Textual;
use crate::{
    Allowance, FailureText, Limit, Owner, Page, PageRequest, Purge, Result, Scope, Unreadable,
    Written,
};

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
        writing!(self.with(Tasks)?, "claim_tasks", |cx, request| { claim(cx, request) })
    }

    async fn update_task(&self, lease: &TaskLease, update: TaskUpdate) -> Result<Task> {
        writing!(self.with(Tasks)?, "update_task", |cx, lease, update| async {
            let place = of(&lease.owner).with(Col::ID, &lease.task);
            Ok(cx
                .decide(place, |current, now| lease.apply(current, update, now))
                .await?
                .into_inner())
        })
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
        reading!(self.with(Tasks)?, "has_open_tasks", |cx, kind| { has_open(cx, kind) })
    }

    async fn purge_tasks(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Tasks)?, "purge_tasks", |cx, purge| {
            cx.purge_old(tables::Tasks, Col::FINISHED_AT, purge)
        })
    }

    async fn erase_tasks(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Tasks)?, "erase_tasks", |cx, owner, limit| {
            cx.erase_owner(&[tables::Tasks::ROLE], owner, *limit)
        })
    }
}

async fn claim(cx: &mut Cx<'_>, request: &TaskRequest) -> Result<TaskClaims> {
    let (table, now) = (cx.table::<Task>(), cx.now().await?);
    let (mut allowance, mut claims) = (Allowance::new(request.limit), TaskClaims::default());
    let (mut priority, mut wanted) = (i64::MAX, request.limit.get());
    while wanted > 0
        && let Some(open) = next_priority(cx, &request.kind, &mut priority).await?
    {
        let due =
            Select::new(table, open.and(table.col(Col::AVAILABLE_AT).is_before("<=", now)), wanted);
        let due = due.order_by(&[Col::AVAILABLE_AT, Col::ID], "ASC").lock(Lock::Skip);
        let (rows, is_full) = due.up_to(cx, wanted).await?;
        for row in &rows {
            let id = row.get(Col::ID)?;
            match row.owner().and_then(|owner| Ok((owner, Task::read(row)?))) {
                Ok((_, task)) if !allowance.admit(&task) => return Ok(claims),
                Ok((owner, task)) => {
                    let place = of(&owner).with(Col::ID, &id);
                    let next = request.apply(&task, now);
                    let kept = cx.replace(place, &task, &next).await?;
                    claims.push(owner, Task { granted: next.granted, ..kept });
                }
                Err(Unreadable { reason, .. }) => {
                    let error = FailureText::new(reason);
                    cx.update(table, &failure(&error, now), table.is(Col::ID, &id)).await?;
                    claims
                        .failed
                        .extend(row.owner().map(|owner| FailedTask::new(owner, id, error)));
                }
            }
        }
        wanted = if is_full { 0 } else { wanted - rows.len() };
    }
    Ok(claims)
}

async fn has_open(cx: &mut Cx<'_>, kind: &TaskKind) -> Result<bool> {
    let (table, mut priority) = (cx.table::<Task>(), i64::MAX);
    while let Some(tasks) = next_priority(cx, kind, &mut priority).await? {
        if cx.exists(&table, tasks.and(sql!("{table.available_at} IS NOT NULL", table))).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Lowers `priority` to the next that a task of `kind` has, and returns the filter for those.
///
/// Taking one priority at a time makes the due tasks a range of the index, so that a claim steps
/// over none that wait for their time.
async fn next_priority(
    cx: &mut Cx<'_>,
    kind: &TaskKind,
    priority: &mut i64,
) -> Result<Option<Sql>> {
    let table = cx.table::<Task>();
    let tasks = table.in_scope(&Scope::All).and(table.is(Col::KIND, kind));
    let lower =
        tasks.clone().and(sql!("{table.priority} < {priority}", table, priority = *priority));
    let next = Select::new(table, lower, 1)
        .only(&[Col::ID, Col::PRIORITY])
        .order_by(&[Col::PRIORITY], "DESC");
    let Some(row) = next.first(cx).await? else { return Ok(None) };
    *priority = row.get(Col::PRIORITY)?;
    Ok(Some(tasks.and(table.is(Col::PRIORITY, priority))))
}

fn failure(error: &FailureText, now: Timestamp) -> Cells<tables::Tasks> {
    Cells::new()
        .set(Col::STATE, &TaskState::Failed)
        .set(Col::AVAILABLE_AT, &None::<Timestamp>)
        .set(Col::TOKEN, &None::<LeaseToken>)
        .set(Col::ERROR, error)
        .set(Col::FINISHED_AT, &now)
}
