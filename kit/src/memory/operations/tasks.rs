use async_trait::async_trait;
use jiff::Timestamp;

use super::Operations;
use crate::contract::Fence;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::operations::{
    NewTask, Task, TaskClaims, TaskId, TaskKind, TaskLease, TaskRequest, TaskState, TaskStore,
    TaskUpdate,
};
use crate::runtime::Order;
use crate::{Allowance, Key, Limit, Owner, Page, PageRequest, Purge, Result, Scope, Written};

impl Filed for Task {
    type Key = TaskId;
    type Place = TaskId;

    fn key(&self) -> Self::Key {
        self.id
    }

    fn place(&self) -> Self::Place {
        self.id
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![named(&self.kind, &self.key), in_state(Some(self.state))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.finished_at
    }

    fn queued(&self) -> Option<(String, Timestamp)> {
        self.available_at.map(|at| (line(&self.kind, self.priority), at))
    }
}

fn named(kind: &TaskKind, key: &Key) -> Option<Facet> {
    facet("key", Some(format!("{kind}\0{key}")))
}

fn in_state(state: Option<TaskState>) -> Option<Facet> {
    facet("state", state.map(|state| state as u8))
}

fn line(kind: &TaskKind, priority: u8) -> String {
    format!("{priority}/{kind}")
}

impl Operations {
    pub(in crate::memory) fn holds(&self, lease: &TaskLease) -> bool {
        self.tasks.get(&lease.owner, &lease.task).is_some_and(|task| lease.holds(task))
    }

    /// The tasks that are due by `now`, most urgent first.
    fn waiting_tasks(
        &self,
        kind: &TaskKind,
        now: Timestamp,
    ) -> impl Iterator<Item = (Timestamp, Owner, Task)> {
        let lines = (0..=u8::MAX)
            .rev()
            .map(|priority| self.tasks.line(&Scope::All, line(kind, priority), None));
        lines.flat_map(move |line| line.take_while(move |(at, ..)| *at <= now))
    }

    fn claim_tasks(&mut self, request: &TaskRequest, now: Timestamp) -> TaskClaims {
        let (mut allowance, mut claims) = (Allowance::new(request.limit), TaskClaims::default());
        let due =
            self.waiting_tasks(&request.kind, now).take_while(|(.., task)| allowance.admit(task));
        for (_, owner, task) in Vec::from_iter(due) {
            let task = self.tasks.put(&owner, request.apply(&task, now));
            claims.push(owner, task);
        }
        claims
    }
}

#[async_trait]
impl TaskStore for MemoryStore {
    async fn submit_task(&self, owner: &Owner, task: NewTask) -> Result<Written<Task>> {
        self.operations(|data, now| {
            let first = data.tasks.all(owner, [named(&task.kind, &task.key)]).next().cloned();
            Ok(Written::first(first.as_ref(), || data.tasks.put(owner, task.to_task(now))))
        })
    }

    async fn claim_tasks(&self, request: TaskRequest) -> Result<TaskClaims> {
        self.operations(|data, now| Ok(data.claim_tasks(&request, now).granted_by(self.origin())))
    }

    async fn update_task(&self, lease: &TaskLease, update: TaskUpdate) -> Result<Task> {
        self.unfenced_step(|data, now| {
            data.operations
                .tasks
                .decide(&lease.owner, &lease.task, |current| lease.apply(current, &update, now))
                .map(Written::into_inner)
        })
    }

    async fn cancel_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>> {
        self.operations(|data, now| {
            data.tasks.decide(owner, &id, |current| Task::cancel(current, now))
        })
    }

    async fn requeue_task(&self, owner: &Owner, id: TaskId) -> Result<Written<Task>> {
        self.operations(|data, now| {
            data.tasks.decide(owner, &id, |current| Task::requeue(current, now))
        })
    }

    async fn task(&self, owner: &Owner, id: TaskId) -> Result<Option<Task>> {
        self.operations(|data, _| Ok(data.tasks.get(owner, &id).cloned()))
    }

    async fn tasks(
        &self,
        owner: &Owner,
        state: Option<TaskState>,
        page: PageRequest,
    ) -> Result<Page<Task>> {
        self.operations(|data, _| {
            data.tasks.page(("tasks", Order::NewestFirst), owner, vec![in_state(state)], &page)
        })
    }

    async fn has_open_tasks(&self, kind: &TaskKind) -> Result<bool> {
        self.operations(|data, _| Ok(data.waiting_tasks(kind, Timestamp::MAX).next().is_some()))
    }

    async fn purge_tasks(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, _| Ok(data.tasks.purge(&purge).len() as u64))
    }

    async fn erase_tasks(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        Fence::lift_for_erasure(self.fence(), owner, None);
        self.operations(|data, _| Ok(data.tasks.erase(owner, limit)))
    }
}
