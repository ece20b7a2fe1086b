use async_trait::async_trait;
use jiff::Timestamp;

use super::Sessions;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::runtime::Order;
use crate::sessions::{NewTaskRun, TaskRun, TaskRunEnd, TaskRunId, TaskRunQuery, TaskRunStore};
use crate::{Error, Limit, Owner, Page, PageRequest, Purge, Result, Written};

impl Filed for TaskRun {
    type Key = TaskRunId;
    type Place = TaskRunId;

    fn key(&self) -> TaskRunId {
        self.id
    }

    fn place(&self) -> TaskRunId {
        self.id
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        let NewTaskRun { task, agent, session, .. } = self.request.clone();
        facets(TaskRunQuery { task: Some(task), agent, session, status: Some(self.status) })
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.finished_at
    }
}

fn facets(TaskRunQuery { task, agent, session, status }: TaskRunQuery) -> Vec<Option<Facet>> {
    let status = facet("status", status.map(|status| status as u8));
    vec![facet("session", session), facet("task", task), facet("agent", agent), status]
}

#[async_trait]
impl TaskRunStore for MemoryStore {
    async fn start_task_run(&self, owner: &Owner, new: NewTaskRun) -> Result<TaskRun> {
        self.tables(|data, now| Ok(data.task_runs.put_once(owner, new.to_task_run(now))))
    }

    async fn finish_task_run(
        &self,
        owner: &Owner,
        id: TaskRunId,
        end: TaskRunEnd,
    ) -> Result<Written<TaskRun>> {
        self.tables(|Sessions { task_runs, .. }, now| {
            let stored = task_runs.get(owner, &id).ok_or_else(|| Error::not_found("task run"))?;
            let finished = stored.clone().finish(&end, now);
            task_runs.put(owner, finished.get().clone());
            Ok(finished)
        })
    }

    async fn task_run(&self, owner: &Owner, id: TaskRunId) -> Result<Option<TaskRun>> {
        self.tables(|data, _| Ok(data.task_runs.get(owner, &id).cloned()))
    }

    async fn task_runs(
        &self,
        owner: &Owner,
        query: TaskRunQuery,
        page: PageRequest,
    ) -> Result<Page<TaskRun>> {
        let listing = ("task_runs", Order::NewestFirst);
        self.tables(|data, _| data.task_runs.page(listing, owner, facets(query), &page))
    }

    async fn purge_task_runs(&self, purge: Purge) -> Result<u64> {
        self.tables(|data, _| Ok(data.task_runs.purge(&purge).len() as u64))
    }

    async fn erase_task_runs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.tables(|data, _| Ok(data.task_runs.erase(owner, limit)))
    }
}
