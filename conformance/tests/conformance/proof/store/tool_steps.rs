use std::collections::BTreeMap;

use storewright::prelude::*;
use storewright::{Error, Result, async_trait};

use super::pages::Entry;
use super::{Flawed, Tables, delete};
use crate::proof::faults::Fault::{self, *};
use crate::proof::faults::{Check, KeyColumn, Listing, Nullable, Purged, ValueColumn};

#[async_trait]
impl ToolStepStore for Flawed {
    async fn begin_tool_step(&self, owner: &Owner, call: &ToolCall) -> Result<Begun> {
        let (f, mut db) = (self.flaw, self.call().await?);
        db.fence(call, BeginIgnoresLease)?;
        let Some(step) = db.step(Check::BeginToolStep, owner, &call.run, &call.name) else {
            db.gap(BeginRaces).await;
            let step = ToolStep::new(owner.clone(), call.clone(), db.now);
            db.steps.push(step.clone());
            return Ok(Begun::Fresh(step));
        };
        Ok(match step.result {
            _ if db.differs(&step, call, BeginIgnoresTool, BeginIgnoresInput) => {
                Begun::Mismatch(step)
            }
            Some(_) if !f.is(BeginHidesResult) => Begun::Done(step),
            None if f.is(BegunStepIsFreshAgain) => Begun::Fresh(step),
            _ => Begun::Unknown(step),
        })
    }

    async fn save_tool_step(&self, owner: &Owner, call: &ToolCall, result: Json) -> Result<Saved> {
        let (f, mut db) = (self.flaw, self.call().await?);
        db.fence(call, SaveIgnoresLease)?;
        db.gap(StepFenceRaces).await;
        let result = f.nullable(Nullable::Result, Some(f.keep(ValueColumn::Result, &result)));
        let stored = db.step(Check::SaveToolStep, owner, &call.run, &call.name);
        let mut step = stored.unwrap_or_else(|| ToolStep::new(owner.clone(), call.clone(), db.now));
        if db.differs(&step, call, SaveIgnoresTool, SaveIgnoresInput) {
            return Ok(Saved::Mismatch(step));
        }
        let wins_again =
            f.is(LastSaveWins) || (f.is(EqualResultWinsAgain) && step.result == result);
        if step.result.is_some() && !wins_again {
            if f.is(LoserGetsItsOwnResult) {
                step.result = result;
            }
            return Ok(Saved::Lost(step));
        }
        db.gap(SaveRaces).await;
        (step.result, step.updated_at) = (result, db.now);
        db.steps.retain(|stored| stored.id != step.id);
        db.steps.push(step.clone());
        Ok(Saved::Won(step))
    }

    async fn abandon_tool_step(&self, owner: &Owner, run: &RunId, name: &StepName) -> Result<bool> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let step = db.step(Check::AbandonToolStep, owner, run, name);
        let Some(step) = step.filter(|step| step.result.is_none() || f.is(AbandonRemovesResult))
        else {
            return Ok(false);
        };
        db.gap(AbandonRaces).await;
        db.steps.retain(|stored| stored.id != step.id || f.is(AbandonKeepsStep));
        Ok(true)
    }

    async fn tool_step(
        &self,
        owner: &Owner,
        run: &RunId,
        name: &StepName,
    ) -> Result<Option<ToolStep>> {
        Ok(self.call().await?.step(Check::ToolStep, owner, run, name))
    }

    async fn tool_steps(
        &self,
        owner: &Owner,
        run: &RunId,
        page: PageRequest,
    ) -> Result<Page<ToolStep>> {
        let (f, db) = (self.flaw, self.call().await?);
        f.page(Listing::Steps, (owner.into(), run), page, |scope| {
            let steps = db.steps.iter().filter(|step| {
                f.same(KeyColumn::Run, run, &step.call.run)
                    && f.covers(Check::ToolSteps, scope, &step.owner)
            });
            let entry = |record: ToolStep| Entry {
                position: record.id.to_string(),
                created_at: record.created_at,
                record,
            };
            steps.cloned().map(entry).collect()
        })
    }

    async fn purge_tool_steps(&self, purge: Purge) -> Result<u64> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let mut runs = BTreeMap::<_, Vec<&ToolStep>>::new();
        for step in
            db.steps.iter().filter(|it| f.covers(Check::PurgeToolSteps, &purge.scope, &it.owner))
        {
            runs.entry((&step.owner, &step.call.run)).or_default().push(step);
        }
        let is_old = |step: &&ToolStep| {
            let at = if f.is(PurgeGoesByStepCreation) { step.created_at } else { step.updated_at };
            f.is_old(Purged::Steps, &purge, at)
        };
        if f.is(PurgeSplitsRuns) {
            runs.values_mut().for_each(|steps| steps.retain(is_old));
        }
        let checked = if f.is(PurgeChecksOneConversation) { 1 } else { usize::MAX };
        let over = runs.into_values().filter(|steps| {
            !steps.is_empty()
                && steps.iter().all(is_old)
                && !steps.iter().take(checked).any(|step| db.may_replay(step))
        });
        let over = Vec::from_iter(over.take(f.purge_limit(Purged::Steps, &purge)));
        let (count, ids) = (over.len(), Vec::from_iter(over.iter().flatten().map(|step| step.id)));
        let rows = if f.is(PurgeLimitSplitsRuns) { purge.limit.get() } else { usize::MAX };
        delete(&mut db.steps, rows, |step| ids.contains(&step.id));
        Ok(count as u64)
    }
}

impl Tables {
    fn fence(&self, call: &ToolCall, ignored: Fault) -> Result<()> {
        let is_current = |lease: &Lease| {
            self.row(lease.item).is_some_and(|row| row.lease.as_ref() == Some(lease))
        };
        if call.lease().is_none_or(is_current) || self.flaw.is(ignored) {
            Ok(())
        } else {
            Err(Error::LeaseLost)
        }
    }

    fn step(&self, check: Check, owner: &Owner, run: &RunId, name: &StepName) -> Option<ToolStep> {
        let f = self.flaw;
        let found = self.steps.iter().find(|step| {
            f.same(KeyColumn::StepName, name, &step.call.name)
                && (f.same(KeyColumn::Run, run, &step.call.run) || f.is(StepNamesSpanRuns))
                && f.owns(check, owner, &step.owner)
        });
        found.cloned()
    }

    fn differs(&self, step: &ToolStep, call: &ToolCall, no_tool: Fault, no_input: Fault) -> bool {
        let f = self.flaw;
        let differs = (step.call.tool != call.tool && !f.is(no_tool))
            || (step.call.input != call.input && !f.is(no_input))
            || (step.call.conversation != call.conversation && !f.is(StepIgnoresConversation));
        differs && !(step.result.is_some() && f.is(FinishedStepNeverMismatches))
    }

    fn may_replay(&self, ToolStep { owner, call, .. }: &ToolStep) -> bool {
        let f = self.flaw;
        let has_item = self.items.iter().any(|row| {
            (&row.item.owner, &row.item.conversation) == (owner, &call.conversation)
                && match row.item.state {
                    ItemState::Dead => !f.is(PurgeIgnoresDeadItems),
                    ItemState::Pending if row.lease.is_some() => !f.is(PurgeIgnoresLeasedItems),
                    ItemState::Pending => !f.is(PurgeIgnoresPendingItems),
                    _ => false,
                }
        });
        let has_approval = self.approvals.iter().any(|it| {
            (&it.owner, &it.conversation, it.state)
                == (owner, &call.conversation, ApprovalState::Pending)
        });
        has_item || (has_approval && !f.is(PurgeIgnoresPendingApprovals))
    }
}
