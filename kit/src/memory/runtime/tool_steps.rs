use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;

use super::Runtime;
use crate::memory::index::{ByConversation, Change, Index, fill};
use crate::memory::{Data, MemoryStore};
use crate::runtime::{
    Begun, Erasure, Item, ItemId, Saved, StepId, StepName, ToolCall, ToolStep, ToolStepStore,
};
use crate::{
    ConversationId, Error, Json, Owner, Page, PageBuilder, PageRequest, Purge, Result, RunId,
};

#[derive(Default)]
pub(super) struct Steps {
    rows: BTreeMap<StepId, ToolStep>,
    by_name: Index<(Owner, RunId, StepName), StepId>,
    by_run: Index<(Owner, RunId), StepId>,
    by_conversation: ByConversation<(), StepId>,
}

#[async_trait]
impl ToolStepStore for MemoryStore {
    async fn begin_tool_step(&self, owner: &Owner, call: &ToolCall) -> Result<Begun> {
        self.runtime(|data, now| {
            let steps = data.steps_for(call)?;
            Ok(match steps.get(owner, &call.run, &call.name) {
                Some(step) => Begun::existing(step, call),
                None => Begun::Fresh(steps.put(ToolStep::new(owner.clone(), call.clone(), now))),
            })
        })
    }

    async fn save_tool_step(&self, owner: &Owner, call: &ToolCall, result: Json) -> Result<Saved> {
        self.runtime(|data, now| {
            let steps = data.steps_for(call)?;
            let step = match steps.get(owner, &call.run, &call.name) {
                Some(step) if !step.call.matches(call) => return Ok(Saved::Mismatch(step)),
                Some(step) if step.result.is_some() => return Ok(Saved::Lost(step)),
                Some(begun) => begun,
                None => ToolStep::new(owner.clone(), call.clone(), now),
            };
            Ok(Saved::Won(steps.put(ToolStep { result: Some(result), updated_at: now, ..step })))
        })
    }

    async fn abandon_tool_step(&self, owner: &Owner, run: &RunId, name: &StepName) -> Result<bool> {
        self.runtime(|Runtime { steps, .. }, _| {
            let begun = steps.get(owner, run, name).filter(|step| step.result.is_none());
            Ok(begun.and_then(|step| steps.remove(step.id)).is_some())
        })
    }

    async fn tool_step(
        &self,
        owner: &Owner,
        run: &RunId,
        name: &StepName,
    ) -> Result<Option<ToolStep>> {
        self.runtime(|data, _| Ok(data.steps.get(owner, run, name)))
    }

    async fn tool_steps(
        &self,
        owner: &Owner,
        run: &RunId,
        page: PageRequest,
    ) -> Result<Page<ToolStep>> {
        self.runtime(|data, _| {
            let page = PageBuilder::new(&("tool steps", owner, run), &page)?;
            let steps = data.steps.of_run(owner, run, page.after().copied());
            fill(page, steps.map(|step| (step.id, step.clone())))
        })
    }

    async fn purge_tool_steps(&self, purge: Purge) -> Result<u64> {
        self.step(|all, _| {
            let data = &all.runtime;
            let runs: Vec<Vec<StepId>> = (data.steps.by_run.keys())
                .filter(|(owner, _)| purge.scope.covers(owner))
                .filter(|(owner, run)| all.is_run_over(owner, run, purge.before))
                .take(purge.limit.get())
                .map(|run| data.steps.by_run.walk(run.clone(), None).collect())
                .collect();
            for &id in runs.iter().flatten() {
                all.runtime.steps.remove(id);
            }
            Ok(runs.len() as u64)
        })
    }
}

impl Runtime {
    fn steps_for(&mut self, call: &ToolCall) -> Result<&mut Steps> {
        match call.lease() {
            Some(lease) if !self.holds(lease) => Err(Error::LeaseLost),
            _ => Ok(&mut self.steps),
        }
    }
}

impl Data {
    /// Whether every step of a run is older than `before`, and nothing can still replay it.
    fn is_run_over(&self, owner: &Owner, run: &RunId, before: Timestamp) -> bool {
        self.runtime
            .steps
            .of_run(owner, run, None)
            .all(|step| step.updated_at < before && !self.is_live(owner, &step.call.conversation))
    }
}

impl Steps {
    /// Removes one step that `erasure` covers, if there is any.
    pub(super) fn erase_one(&mut self, erasure: &Erasure) -> Option<()> {
        let Erasure { owner, conversation, .. } = erasure;
        let id = self.by_conversation.walk(owner, conversation.as_ref(), (), None).next()?;
        self.remove(id)
    }

    /// Moves the steps of an interrupted item's run to a run of their own.
    pub(super) fn set_aside(&mut self, owner: &Owner, item: ItemId) {
        let mut runs = (0..).map(|nth| Item::interrupted_run(item, nth));
        let Some(free) = runs.find(|run| self.of_run(owner, run, None).next().is_none()) else {
            return;
        };
        for mut step in Vec::from_iter(self.of_run(owner, &item.into(), None).cloned()) {
            self.remove(step.id);
            step.call.run = free.clone();
            self.put(step);
        }
    }

    fn get(&self, owner: &Owner, run: &RunId, name: &StepName) -> Option<ToolStep> {
        self.rows.get(&self.by_name.first((owner.clone(), run.clone(), name.clone()))?).cloned()
    }

    pub(super) fn runs_in(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
    ) -> impl Iterator<Item = RunId> {
        let ids = self.by_conversation.walk(owner, Some(conversation), (), None);
        ids.filter_map(|id| Some(self.rows.get(&id)?.call.run.clone()))
    }

    pub(super) fn of_run(
        &self,
        owner: &Owner,
        run: &RunId,
        after: Option<StepId>,
    ) -> impl Iterator<Item = &ToolStep> {
        self.by_run.walk((owner.clone(), run.clone()), after).filter_map(|id| self.rows.get(&id))
    }

    fn put(&mut self, step: ToolStep) -> ToolStep {
        self.index(Change::Add, &step);
        self.rows.insert(step.id, step.clone());
        step
    }

    fn remove(&mut self, id: StepId) -> Option<()> {
        self.rows.remove(&id).map(|step| self.index(Change::Remove, &step))
    }

    fn index(&mut self, change: Change, ToolStep { id, owner, call, .. }: &ToolStep) {
        self.by_name.apply(change, (owner.clone(), call.run.clone(), call.name.clone()), *id);
        self.by_run.apply(change, (owner.clone(), call.run.clone()), *id);
        self.by_conversation.apply(change, (owner, &call.conversation), (), *id);
    }
}
