use std::collections::BTreeSet;

use storewright::prelude::*;
use storewright::{Error, Result, async_trait};

use super::items::{self, ItemRow};
use super::kv::{Path, Record, Tx, path};
use super::{RedbStore, approvals};

impl Record for ToolStep {
    fn path(&self) -> Path {
        step(&self.owner, &self.call.run, &self.call.name)
    }

    fn indexes(&self) -> Vec<Path> {
        let Self { id, owner, call, .. } = self;
        vec![
            path(&[&"steps", owner, &call.conversation, id]),
            path(&[&"run", owner, &call.run, id]),
        ]
    }
}

#[async_trait]
impl ToolStepStore for RedbStore {
    async fn begin_tool_step(&self, owner: &Owner, call: &ToolCall) -> Result<Begun> {
        let (owner, call) = (owner.clone(), call.clone());
        self.step(move |tx| match stored(tx, &owner, &call)? {
            Some(stored) => Ok(Begun::existing(stored, &call)),
            None => {
                let fresh = ToolStep::new(owner, call, tx.now);
                tx.put(&fresh).map(|()| Begun::Fresh(fresh))
            }
        })
        .await
    }

    async fn save_tool_step(&self, owner: &Owner, call: &ToolCall, result: Json) -> Result<Saved> {
        let (owner, call) = (owner.clone(), call.clone());
        self.step(move |tx| {
            let stored = stored(tx, &owner, &call)?;
            let step = stored.unwrap_or_else(|| ToolStep::new(owner, call.clone(), tx.now));
            let saved = step.save(&call, result, tx.now);
            if let Saved::Won(step) = &saved {
                tx.put(step)?;
            }
            Ok(saved)
        })
        .await
    }

    async fn abandon_tool_step(&self, owner: &Owner, run: &RunId, name: &StepName) -> Result<bool> {
        let path = step(owner, run, name);
        self.step(move |tx| match tx.get::<ToolStep>(&path)? {
            Some(begun) if begun.result.is_none() => tx.remove(&begun).map(|()| true),
            _ => Ok(false),
        })
        .await
    }

    async fn tool_step(
        &self,
        owner: &Owner,
        run: &RunId,
        name: &StepName,
    ) -> Result<Option<ToolStep>> {
        let path = step(owner, run, name);
        self.step(move |tx| tx.get(&path)).await
    }

    async fn tool_steps(
        &self,
        owner: &Owner,
        run: &RunId,
        page: PageRequest,
    ) -> Result<Page<ToolStep>> {
        let run = path(&[&"run", owner, run]);
        self.step(move |tx| tx.page(&run, Order::OldestFirst, &page, |step| Ok(Some(step)))).await
    }

    async fn purge_tool_steps(&self, purge: Purge) -> Result<u64> {
        self.step(move |tx| {
            let runs = finished_runs(tx, &purge)?;
            for (owner, run) in &runs {
                while let Some(step) = tx.first::<ToolStep>(&path(&[&"run", owner, run]))? {
                    tx.remove(&step)?;
                }
            }
            Ok(runs.len() as u64)
        })
        .await
    }
}

/// The step that `call` names, unless its lease has ended.
fn stored(tx: &Tx, owner: &Owner, call: &ToolCall) -> Result<Option<ToolStep>> {
    if let Some(lease) = call.lease() {
        let item = items::find(tx, lease.direction, &lease.owner, lease.item)?;
        item.filter(|row| row.entry.is_held_by(lease)).ok_or(Error::LeaseLost)?;
    }
    tx.get(&step(owner, &call.run, &call.name))
}

fn step(owner: &Owner, run: &RunId, name: &StepName) -> Path {
    path(&[&"step", owner, run, name])
}

fn finished_runs(tx: &Tx, purge: &Purge) -> Result<BTreeSet<(Owner, RunId)>> {
    let steps = match &purge.scope {
        Scope::Owner(owner) => path(&[&"run", owner]),
        Scope::All => path(&[&"run"]),
    };
    // A run's steps lie together. It counts as finished from its first, until one says otherwise.
    let (mut finished, mut current) = (BTreeSet::new(), None);
    for step in tx.scan::<ToolStep>(&steps)? {
        let step = step?;
        let run = (step.owner.clone(), step.call.run.clone());
        if current.replace(run.clone()).as_ref() != Some(&run) {
            if finished.len() == purge.limit.get() {
                break;
            }
            finished.insert(run.clone());
        }
        if step.updated_at >= purge.before || may_replay(tx, &step)? {
            finished.remove(&run);
        }
    }
    Ok(finished)
}

fn may_replay(tx: &Tx, ToolStep { owner, call, .. }: &ToolStep) -> Result<bool> {
    let open = path(&[&"unfinished", owner, &call.conversation]);
    let pending = approvals::in_state(owner, ApprovalState::Pending, Some(&call.conversation));
    Ok(tx.first::<ItemRow>(&open)?.is_some() || tx.first::<Approval>(&pending)?.is_some())
}
