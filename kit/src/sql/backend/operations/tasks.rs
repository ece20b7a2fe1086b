//! Tasks.

use async_trait::async_trait;
use jiff::Timestamp;
use storewright_roles::{Role, TASKS};

use crate::Feature::Tasks;
use crate::operations::{
    FailedTask, NewTask, Task, TaskClaims, TaskId, TaskKind, TaskLease, TaskRequest, TaskState,
    TaskStore, TaskUpdate,
};
use crate::runtime::LeaseToken;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, NEWEST_ID, Select, Stored, of};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{
    Allowance, FailureText, Limit, Owner, Page, PageRequest, Purge, Result, Scope, Unreadable,
    Written,
};

impl Textual for TaskId {}
impl Textual for TaskKind {}
impl Textual for TaskState {}

impl Stored for Task {
    const ROLE: &'static Role = &TASKS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("id", &self.id)
            .set("kind", &self.kind)
            .set("key", &self.key)
            .set("payload", &self.payload)
            .set("priority", &self.priority)
            .set("state", &self.state)
            .set("available_at", &self.available_at)
            .set("attempts", &self.attempts)
            .set("max_attempts", &self.max_attempts)
            .set("effects_unknown", &self.effects_unknown)
            .set("worker", &self.worker)
            .set("token", &self.token)
            .set("progress", &self.progress)
            .set("result", &self.result)
            .set("error", &self.error)
            .set("created_at", &self.created_at)
            .set("finished_at", &self.finished_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            kind: row.get("kind")?,
            key: row.get("key")?,
            payload: row.get("payload")?,
            priority: row.get("priority")?,
            state: row.get("state")?,
            available_at: row.get("available_at")?,
            attempts: row.get("attempts")?,
            max_attempts: row.get("max_attempts")?,
            effects_unknown: row.get("effects_unknown")?,
            worker: row.get("worker")?,
            token: row.get("token")?,
            progress: row.get("progress")?,
            result: row.get("result")?,
            error: row.get("error")?,
            created_at: row.get("created_at")?,
            finished_at: row.get("finished_at")?,
        })
    }
}

#[async_trait]
impl TaskStore for Optional<'_> {
    async fn submit_task(&self, owner: &Owner, task: NewTask) -> Result<Written<Task>> {
        writing!(self.with(Tasks)?, "submit_task", |cx, owner, task| {
            cx.decide(of(owner).with("kind", &task.kind).with("key", &task.key), |first, now| {
                Ok(Written::first(first, || task.to_task(now)))
            })
        })
    }

    async fn claim_tasks(&self, request: TaskRequest) -> Result<TaskClaims> {
        writing!(self.with(Tasks)?, "claim_tasks", |cx, request| { claim(cx, request) })
    }

    async fn update_task(&self, lease: &TaskLease, update: TaskUpdate) -> Result<Task> {
        writing!(self.with(Tasks)?, "update_task", |cx, lease, update| async {
            let place = of(&lease.owner).with("id", &lease.task);
            Ok(cx
                .decide(place, |current, now| lease.apply(current, update, now))
                .await?
                .into_inner())
        })
    }

    async fn cancel_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>> {
        writing!(self.with(Tasks)?, "cancel_task", |cx, owner, id| {
            cx.decide(of(owner).with("id", id), Task::cancel)
        })
    }

    async fn task(&self, owner: &Owner, id: TaskId) -> Result<Option<Task>> {
        reading!(self.with(Tasks)?, "task", |cx, owner, id| { cx.find(of(owner).with("id", id)) })
    }

    async fn tasks(
        &self,
        owner: &Owner,
        state: Option<TaskState>,
        page: PageRequest,
    ) -> Result<Page<Task>> {
        reading!(self.with(Tasks)?, "tasks", |cx, owner, state, page| {
            cx.list(of(owner).with("state", state), NEWEST_ID, page)
        })
    }

    async fn has_open_tasks(&self, kind: &TaskKind) -> Result<bool> {
        reading!(self.with(Tasks)?, "has_open_tasks", |cx, kind| { has_open(cx, kind) })
    }

    async fn purge_tasks(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Tasks)?, "purge_tasks", |cx, purge| {
            cx.purge_old(&TASKS, "finished_at", purge)
        })
    }

    async fn erase_tasks(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Tasks)?, "erase_tasks", |cx, owner, limit| {
            cx.erase_owner(&[&TASKS], owner, *limit)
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
            Select::new(table, open.and(table.col("available_at").is_before("<=", now)), wanted);
        let due = due.order_by(&["available_at", "id"], "ASC").lock(Lock::Skip);
        let (rows, is_full) = due.up_to(cx, wanted).await?;
        for row in &rows {
            let id = row.get("id")?;
            match row.owner().and_then(|owner| Ok((owner, Task::read(row)?))) {
                Ok((_, task)) if !allowance.admit(&task) => return Ok(claims),
                Ok((owner, task)) => {
                    let place = of(&owner).with("id", &id);
                    let task = cx.replace(place, &task, &request.apply(&task, now)).await?;
                    claims.push(owner, task);
                }
                Err(Unreadable { reason, .. }) => {
                    let error = FailureText::new(reason);
                    cx.update(table, &failure(&error, now), table.is("id", &id)).await?;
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
        if cx.exists(table, tasks.and(sql!("{table.available_at} IS NOT NULL", table))).await? {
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
    let tasks = table.in_scope(&Scope::All).and(table.is("kind", kind));
    let lower =
        tasks.clone().and(sql!("{table.priority} < {priority}", table, priority = *priority));
    let next =
        Select::new(table, lower, 1).only(&["id", "priority"]).order_by(&["priority"], "DESC");
    let Some(row) = next.first(cx).await? else { return Ok(None) };
    *priority = row.get("priority")?;
    Ok(Some(tasks.and(table.is("priority", priority))))
}

fn failure(error: &FailureText, now: Timestamp) -> Cells {
    Cells::new()
        .set("state", &TaskState::Failed)
        .set("available_at", &None::<Timestamp>)
        .set("token", &None::<LeaseToken>)
        .set("error", error)
        .set("finished_at", &now)
}
