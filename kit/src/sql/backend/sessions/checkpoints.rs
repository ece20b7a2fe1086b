//! Checkpoints. A row's id is its incarnation.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::Feature::Checkpoints;
use crate::contract::present;
use crate::runtime::{NewMessage, Order};
use crate::sessions::{Checkpoint, CheckpointStore, NewCheckpoint, Taken};
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select};
use crate::sql::runtime::Thread;
use crate::sql::statement::Sql;
use crate::sql::store::{Optional, operation, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, Typed, tables};
use crate::{
    Actor, Batch, ConversationId, Json, Limit, Owner, Page, PageRequest, Purge, Result, Revised,
    Revision, RunId, Unreadable,
};

#[async_trait]
impl CheckpointStore for Optional<'_> {
    async fn suspend_run(
        &self,
        owner: &Owner,
        checkpoint: NewCheckpoint,
        messages: Batch<NewMessage>,
        expected: Option<Revision>,
    ) -> Result<Revised<Checkpoint>> {
        let call = self.with(Checkpoints)?.history_call("suspend_run").await?;
        operation!(call, Transaction, |cx, owner, checkpoint, messages, expected| {
            suspend(cx, owner, checkpoint, messages, *expected)
        })
    }

    async fn checkpoint(&self, owner: &Owner, run: &RunId) -> Result<Option<Checkpoint>> {
        reading!(self.with(Checkpoints)?, "checkpoint", |cx, owner, run| async {
            let table = cx.layout.table(tables::Checkpoints);
            let row = Select::new(table, of_run(table, owner, run), 1).first(cx).await?;
            Ok(row.as_ref().map(read).transpose()?)
        })
    }

    async fn checkpoints(
        &self,
        owner: &Owner,
        session: Option<ConversationId>,
        page: PageRequest,
    ) -> Result<Page<Checkpoint>> {
        reading!(self.with(Checkpoints)?, "checkpoints", |cx, owner, session, page| async {
            let table = cx.layout.table(tables::Checkpoints);
            let filter = table.narrow(table.owned_by(owner), Col::SESSION, session);
            let (query, order) =
                (("checkpoints", owner, session), (&[Col::ID][..], Order::OldestFirst));
            Select::new(table, filter, 1).page(cx, &query, order, page, read).await
        })
    }

    async fn take_checkpoint(&self, owner: &Owner, run: &RunId, taker: &Actor) -> Result<Taken> {
        let store = self.with(Checkpoints)?;
        writing!(store, "take_checkpoint", |cx, owner, run, taker| take(cx, owner, run, taker))
    }

    async fn delete_checkpoint(&self, owner: &Owner, run: &RunId) -> Result<Option<Checkpoint>> {
        writing!(self.with(Checkpoints)?, "delete_checkpoint", |cx, owner, run| async {
            let (table, stored) =
                (cx.layout.table(tables::Checkpoints), lock(cx, owner, run).await?);
            if stored.is_some() {
                cx.delete(table, of_run(table, owner, run)).await?;
            }
            Ok(stored)
        })
    }

    async fn purge_checkpoints(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Checkpoints)?, "purge_checkpoints", |cx, purge| {
            cx.purge_old(tables::Checkpoints, Col::TAKEN_AT, purge)
        })
    }

    async fn erase_checkpoints(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Checkpoints)?, "erase_checkpoints", |cx, owner, limit| {
            cx.erase_owner(&[tables::Checkpoints::ROLE], owner, *limit)
        })
    }
}

async fn suspend(
    cx: &mut Cx<'_>,
    owner: &Owner,
    new: &NewCheckpoint,
    messages: &[NewMessage],
    expected: Option<Revision>,
) -> Result<Revised<Checkpoint>> {
    let (table, thread) =
        (cx.layout.table(tables::Checkpoints), Thread::of(cx, owner, &new.session));
    let now = table.col(Col::CREATED_AT).truncate(cx.now().await?);
    let fresh = new.to_checkpoint(None, now);
    let row =
        table.row(owner, &cells(&fresh).set(Col::RUN, &new.run).set(Col::CREATED_AT, &now))?;
    if !messages.is_empty() {
        thread.lock(cx).await?;
    }
    let this = of_run(table, owner, &new.run);
    let written = match expected {
        None => {
            let stored = Select::new(table, this, 1).only(&[Col::ID, Col::REVISION]);
            match cx.insert_or_lock(row, stored).await?.revision(Col::ID)? {
                current if current == fresh.revision => fresh,
                current => return Ok(Revised::Stale(Some(current))),
            }
        }
        Some(expected) => match lock(cx, owner, &new.run).await? {
            Some(current) if current.revision == expected => {
                let next = new.to_checkpoint(Some(&current), now);
                cx.update(table, &cells(&next), this).await?;
                next
            }
            current => return Ok(Revised::Stale(current.map(|current| current.revision))),
        },
    };
    thread.append(cx, messages).await?;
    Ok(Revised::Applied(written))
}

async fn take(cx: &mut Cx<'_>, owner: &Owner, run: &RunId, taker: &Actor) -> Result<Taken> {
    let table = cx.layout.table(tables::Checkpoints);
    let Some(stored) = lock(cx, owner, run).await? else { return Ok(Taken::Missing) };
    let before = stored.revision;
    let taken = stored.take(taker, table.col(Col::TAKEN_AT).truncate(cx.now().await?));
    if let Taken::Yours(checkpoint) = &taken
        && checkpoint.revision != before
    {
        cx.update(table, &taker_cells(checkpoint), of_run(table, owner, run)).await?;
    }
    Ok(taken)
}

async fn lock(cx: &mut Cx<'_>, owner: &Owner, run: &RunId) -> Result<Option<Checkpoint>> {
    let table = cx.layout.table(tables::Checkpoints);
    let row = Select::new(table, of_run(table, owner, run), 1).lock(Lock::Wait).first(cx).await?;
    Ok(row.as_ref().map(read).transpose()?)
}

fn of_run(table: Typed<'_, tables::Checkpoints>, owner: &Owner, run: &RunId) -> Sql {
    table.owned_by(owner).and(table.is(Col::RUN, run))
}

fn taker_cells(checkpoint: &Checkpoint) -> Cells<tables::Checkpoints> {
    Cells::new()
        .revision(Col::ID, checkpoint.revision)
        .set(Col::TAKEN_BY, &checkpoint.taken_by)
        .set(Col::TAKEN_AT, &checkpoint.taken_at)
}

fn cells(checkpoint: &Checkpoint) -> Cells<tables::Checkpoints> {
    let request = &checkpoint.request;
    taker_cells(checkpoint)
        .set(Col::SESSION, &request.session)
        .set(Col::AGENT, &request.agent)
        .set(Col::TOOL, &request.tool)
        .set(Col::TOOL_CALL, &request.tool_call)
        .set(Col::INPUT_SCHEMA, &request.input_schema)
        .set(Col::PROMPT, &request.prompt)
        .set(Col::SKILL, &request.skill)
        .set(Col::PARENT, &request.parent)
        .set(Col::DELEGATIONS, &Extras::pack(request))
}

/// What `delegations` holds for a checkpoint that has `data`, so that no table needs another column.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Extras {
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    delegations: Option<Json>,
    /// Empty where the delegations only look like this structure.
    #[serde(rename = "storewright:data")]
    data: Vec<Json>,
}

impl Extras {
    fn pack(request: &NewCheckpoint) -> Option<Json> {
        let delegations = request.delegations.clone();
        if request.data.is_none() && delegations.as_ref().and_then(Self::of).is_none() {
            return delegations;
        }
        Json::of_parts(&Self { delegations, data: Vec::from_iter(request.data.clone()) }).ok()
    }

    fn of(stored: &Json) -> Option<Self> {
        // Serde would also take a struct's fields as an array.
        stored.as_text().starts_with('{').then(|| stored.decode().ok())?
    }
}

fn read(row: &Record<'_, tables::Checkpoints>) -> Result<Checkpoint, Unreadable> {
    let delegations: Option<Json> = row.get(Col::DELEGATIONS)?;
    let mut extras = delegations
        .as_ref()
        .and_then(Extras::of)
        .unwrap_or(Extras { delegations, data: Vec::new() });
    Ok(Checkpoint {
        request: NewCheckpoint {
            agent: row.get(Col::AGENT)?,
            session: row.get(Col::SESSION)?,
            run: row.get(Col::RUN)?,
            tool: row.get(Col::TOOL)?,
            tool_call: row.get(Col::TOOL_CALL)?,
            input_schema: row.get(Col::INPUT_SCHEMA)?,
            prompt: row.get(Col::PROMPT)?,
            skill: row.get(Col::SKILL)?,
            parent: row.get(Col::PARENT)?,
            data: extras.data.pop(),
            delegations: extras.delegations,
        },
        revision: row.revision(Col::ID)?,
        taken_by: row.get(Col::TAKEN_BY)?,
        taken_at: row.get(Col::TAKEN_AT)?,
        created_at: row.get(Col::CREATED_AT)?,
    })
}
