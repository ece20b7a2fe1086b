//! Approvals. An outcome is written under the lock of the lane that gets its resume event.

mod expiry;

use std::collections::BTreeMap;

use async_trait::async_trait;
use storewright_roles::APPROVALS;

use super::queues::{Lane, Lanes, Tables};
use crate::runtime::{
    Approval, ApprovalId, ApprovalQuery, ApprovalState, ApprovalStore, Decided, Decision,
    Direction, NewApproval, Order, QueueName,
};
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select};
use crate::sql::store::{SqlStore, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::{
    Error, Json, Limit, Owner, Page, PageRequest, Purge, Result, Scope, Unreadable, Written,
};

#[async_trait]
impl ApprovalStore for SqlStore<'_> {
    async fn request_approval(
        &self,
        owner: &Owner,
        request: NewApproval,
    ) -> Result<Written<Approval>> {
        let requests = [request];
        let written = writing!(self, "request_approval", |cx, owner, requests| ask(
            cx, owner, requests, None
        ));
        crate::contract::only(written?)
    }

    async fn approval(&self, owner: &Owner, id: ApprovalId) -> Result<Option<Approval>> {
        reading!(self, "approval", |cx, owner, id| get(cx, owner, *id))
    }

    async fn approvals(
        &self,
        owner: &Owner,
        query: ApprovalQuery,
        page: PageRequest,
    ) -> Result<Page<Approval>> {
        reading!(self, "approvals", |cx, owner, query, page| list(cx, owner, query, page))
    }

    async fn decide_approval(
        &self,
        owner: &Owner,
        id: ApprovalId,
        decision: Decision,
    ) -> Result<Decided> {
        writing!(self, "decide_approval", |cx, owner, id, decision| decide(
            cx, owner, *id, decision
        ))
    }

    async fn cancel_approval(&self, owner: &Owner, id: ApprovalId) -> Result<Written<Approval>> {
        writing!(self, "cancel_approval", |cx, owner, id| cancel(cx, owner, *id))
    }

    async fn expire_approvals(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        expiry::expire(self, scope, limit).await
    }

    async fn purge_approvals(&self, purge: Purge) -> Result<u64> {
        writing!(self, "purge_approvals", |cx, purge| purge_finished(cx, purge))
    }
}

/// The columns that tell which lane an approval resumes on.
const ADDRESS: &[&str] = &["id", "owner", "conversation", "resume_queue"];

pub(super) async fn ask(
    cx: &mut Cx<'_>,
    owner: &Owner,
    requests: &[NewApproval],
    turn_queue: Option<&QueueName>,
) -> Result<Vec<Written<Approval>>> {
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let table = cx.layout.table(&APPROVALS);
    let now = cx.now().await?;
    let (mut rows, mut ids) = (BTreeMap::new(), Vec::new());
    for request in requests {
        let approval = request.to_approval(owner, turn_queue, now);
        refuse_if_unresumable(cx, &approval)?;
        rows.entry(request.key.clone()).or_insert(table.row(owner, &cells(&approval))?);
        ids.push(approval.id);
    }
    let (keys, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let stored =
        Select::new(table, table.owned_by(owner).and(table.col("key").is_in(&keys)), keys.len());
    let stored = cx.insert_once(&rows, &keys, &[stored], |row| row.get("key")).await?;
    let answer = |(request, id): (&NewApproval, ApprovalId)| {
        let approval = read_approval(stored.get(&request.key).ok_or_else(missing)?)?;
        if approval.id == id { Ok(Written::New(approval)) } else { request.repeat_of(approval) }
    };
    requests.iter().zip(ids).map(answer).collect()
}

/// An approval whose event a mapped inbound table cannot hold could never be decided.
fn refuse_if_unresumable(cx: &Cx<'_>, approval: &Approval) -> Result<()> {
    let inbound = Tables::of(cx, Direction::Inbound);
    let expired = approval.clone().finish(ApprovalState::Expired, approval.created_at);
    match inbound.items.mapped.then(|| expired.resume_item()).flatten() {
        Some(event) => inbound.row(&event, "", 0).map(drop),
        None => Ok(()),
    }
}

async fn get(cx: &mut Cx<'_>, owner: &Owner, id: ApprovalId) -> Result<Option<Approval>> {
    let row = one(cx, owner, id).first(cx).await?;
    Ok(row.as_ref().map(read_approval).transpose()?)
}

async fn list(
    cx: &mut Cx<'_>,
    owner: &Owner,
    query: &ApprovalQuery,
    page: &PageRequest,
) -> Result<Page<Approval>> {
    let table = cx.layout.table(&APPROVALS);
    let mut filter = table.owned_by(owner).and(table.is("state", &query.state));
    if let Some(conversation) = &query.conversation {
        filter = filter.and(table.is("conversation", conversation));
    }
    let by_id = (&["id"][..], Order::OldestFirst);
    Select::new(table, filter, 1)
        .page(cx, &("approvals", owner, query), by_id, page, read_approval)
        .await
}

async fn decide(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: ApprovalId,
    decision: &Decision,
) -> Result<Decided> {
    let address = one(cx, owner, id).only(ADDRESS).first(cx).await?.ok_or_else(missing)?;
    let mut lanes = Lanes::open(cx, Direction::Inbound, resume_lane(&address)?).await?;
    let approval = lock(cx, owner, id).await?;
    let mut decided = approval.decide(decision, cx.now().await?);
    if let Decided::Won(approval) | Decided::TooLate(approval) = &mut decided {
        finish(cx, &mut lanes, approval).await?;
    }
    lanes.save(cx).await?;
    Ok(decided)
}

async fn cancel(cx: &mut Cx<'_>, owner: &Owner, id: ApprovalId) -> Result<Written<Approval>> {
    let approval = lock(cx, owner, id).await?;
    if approval.state != ApprovalState::Pending {
        return Ok(Written::Existing(approval));
    }
    let mut approval = approval.finish(ApprovalState::Cancelled, cx.now().await?);
    finish(cx, &mut Lanes::none(cx, Direction::Inbound), &mut approval).await?;
    Ok(Written::New(approval))
}

async fn purge_finished(cx: &mut Cx<'_>, purge: &Purge) -> Result<u64> {
    let table = cx.layout.table(&APPROVALS);
    let old =
        table.in_scope(&purge.scope).and(table.col("finished_at").is_before("<", purge.before));
    cx.delete_some(table, old, purge.limit.get()).await
}

/// Writes an outcome and its resume event, unless another outcome came first.
async fn finish(cx: &mut Cx<'_>, lanes: &mut Lanes<'_>, approval: &mut Approval) -> Result<bool> {
    let table = cx.layout.table(&APPROVALS);
    let pending = table.is("id", &approval.id).and(table.is("state", &ApprovalState::Pending));
    let won = cx.update(table, &outcome_cells(approval), pending).await? > 0;
    if won {
        lanes.enqueue_events(cx, approval.resume_item().as_slice()).await?;
    }
    approval.finished_at = approval.finished_at.map(|at| table.col("finished_at").truncate(at));
    Ok(won)
}

fn one<'t>(cx: &Cx<'t>, owner: &Owner, id: ApprovalId) -> Select<'t> {
    let table = cx.layout.table(&APPROVALS);
    Select::new(table, table.owned_by(owner).and(table.is("id", &id)), 1)
}

async fn lock(cx: &mut Cx<'_>, owner: &Owner, id: ApprovalId) -> Result<Approval> {
    let row = one(cx, owner, id).lock(Lock::Wait).first(cx).await?.ok_or_else(missing)?;
    Ok(read_approval(&row)?)
}

fn resume_lane(row: &Record<'_>) -> Result<Option<Lane>, Unreadable> {
    let (owner, conversation) = (row.owner()?, row.get("conversation")?);
    let queue: Option<QueueName> = row.get("resume_queue")?;
    Ok(queue.map(|queue| Lane::idle(&owner, &queue, &conversation)))
}

fn missing() -> Error {
    Error::not_found("approval")
}

fn outcome_cells(approval: &Approval) -> Cells {
    Cells::new()
        .set("state", &approval.state)
        .set("decided_by", &approval.decided_by)
        .set("reason", &approval.reason)
        .set("finished_at", &approval.finished_at)
}

fn cells(approval: &Approval) -> Cells {
    let deciders = approval
        .deciders
        .as_ref()
        .map(|deciders| Json::unchecked(deciders.iter().map(|decider| decider.as_str()).collect()));
    outcome_cells(approval)
        .set("id", &approval.id)
        .set("conversation", &approval.conversation)
        .set("key", &approval.key)
        .set("subject", &approval.subject)
        .set("run", &approval.run)
        .set("deadline", &approval.deadline)
        .set("deciders", &deciders)
        .set("resume_queue", &approval.resume_queue)
        .set("created_at", &approval.created_at)
}

fn read_approval(row: &Record<'_>) -> Result<Approval, Unreadable> {
    let deciders = row.get::<Option<Json>>("deciders")?.map(|deciders| deciders.decode());
    Ok(Approval {
        id: row.get("id")?,
        owner: row.owner()?,
        key: row.get("key")?,
        conversation: row.get("conversation")?,
        subject: row.get("subject")?,
        run: row.get("run")?,
        deadline: row.get("deadline")?,
        deciders: (deciders.transpose())
            .map_err(|_| row.unreadable("deciders", "is not an array of names"))?,
        resume_queue: row.get("resume_queue")?,
        state: row.get("state")?,
        decided_by: row.get("decided_by")?,
        reason: row.get("reason")?,
        created_at: row.get("created_at")?,
        finished_at: row.get("finished_at")?,
    })
}
