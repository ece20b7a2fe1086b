//! Starts, ends and cancels the joins that wait for children.
//!
//! Whoever ends a join holds the lanes of its open children first, so that none of them ends meanwhile.

use std::collections::BTreeSet;

use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use super::due::{self, Due, advance_due};
use super::queues::{self, Lane, Lanes};
use crate::limits::JOIN_CHILDREN;
use crate::rows::{Lock, OnConflict};
use crate::runtime::{ChildOutcome, Direction, FanOut, ItemId, Joined, Lease};
use crate::sql::query::{Context, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{SqlStore, child_lane_id};
use crate::sql::table::{Cells, Col, TableRow, tables};
use crate::{ConversationId, Error, Json, Limit, Owner, Result, Scope, Unreadable};

const ADDRESS: &[Col<tables::Joins>] = &[Col::ID, Col::OWNER, Col::CONVERSATION, Col::QUEUE];

impl SqlStore<'_> {
    /// Ends the joins that the children among `leases` may just have completed. Upkeep would do it
    /// too, so a failure here is none of the caller's.
    pub(super) async fn end_joins_of(&self, leases: impl Iterator<Item = &Lease>) {
        for owner in BTreeSet::from_iter(leases.filter(|it| it.is_child).map(|it| &it.owner)) {
            if let Err(error) = advance_due::<Joined>(self, &owner.into(), Limit::default()).await {
                tracing::debug!(%error, "a join is left to the upkeep");
            }
        }
    }
}

/// Enqueues the children of a turn's fan-out, and returns them.
pub(super) async fn start(
    cx: &mut Context<'_>,
    parent: &Lease,
    fan_out: &FanOut,
    now: Timestamp,
) -> Result<Vec<ItemId>> {
    let items = Vec::from_iter(fan_out.children.iter().map(|child| child.to_item(parent, now)));
    let mut lanes = Lanes::open(cx, Direction::Inbound, items.iter().map(Lane::of_item)).await?;
    lanes.enqueue_events(cx, &items).await?;
    lanes.save(cx).await?;

    let (joins, children) = (cx.layout.table(tables::Joins), cx.layout.table(tables::Children));
    let id = Uuid::now_v7();
    let join = Cells::new()
        .set(Col::ID, &id)
        .set(Col::CONVERSATION, &parent.conversation)
        .set(Col::QUEUE, &parent.queue)
        .set(Col::NAME, &fan_out.name)
        .set(Col::PARENT, &parent.item)
        .set(Col::CONTEXT, &fan_out.context)
        .set(Col::CHILDREN, &(items.len() as u64))
        .set(Col::AWAITED, &(fan_out.awaited() as u64))
        .set(Col::DUE_AT, &fan_out.due_at(now));
    cx.insert(joins, &[joins.row(&parent.owner, &join)?], OnConflict::Fail).await?;
    let rows = items.iter().zip(0_u16..).map(|(item, place)| {
        let child = Cells::new()
            .set(Col::ID, &item.id)
            .set(Col::CONVERSATION, &item.conversation)
            .set(Col::JOIN_ID, &id)
            .set(Col::PLACE, &place);
        children.row(&item.owner, &child)
    });
    cx.insert(children, &rows.collect::<Result<Vec<_>>>()?, OnConflict::Fail).await?;
    Ok(items.iter().map(|item| item.id).collect())
}

/// Cancels those of a conversation's joins that are `wanted`, and says whether there were any.
pub(super) async fn cancel(
    cx: &mut Context<'_>,
    (owner, conversation): (&Owner, &ConversationId),
    wanted: Sql,
) -> Result<bool> {
    let joins = cx.layout.table(tables::Joins);
    let wanted =
        Select::new(joins, joins.in_conversation(owner, conversation).and(wanted), usize::MAX);
    let mut was_any = false;
    for join in wanted.only(&[Col::ID]).order_by(&[Col::ID], "ASC").all(cx).await? {
        was_any |= close(cx, &join.get(Col::ID)?, Lock::Wait).await?.is_some();
    }
    Ok(was_any)
}

/// Drops the joins of a conversation whose items are all cancelled.
pub(super) async fn forget_conversation(
    cx: &mut Context<'_>,
    owner: &Owner,
    id: &ConversationId,
) -> Result<()> {
    let (joins, children) = (cx.layout.table(tables::Joins), cx.layout.table(tables::Children));
    cx.delete(joins, joins.in_conversation(owner, id)).await?;
    cx.delete(children, children.in_conversation(owner, id)).await.map(drop)
}

#[async_trait]
impl Due for Joined {
    type Table = tables::Joins;
    const CALL: &'static str = "end_joins";
    const CONVERSATION: Col<Self::Table> = Col::CONVERSATION;

    async fn due<'t>(cx: &mut Context<'t>, scope: &Scope) -> Result<Select<'t, Self::Table>> {
        Ok(due::by_due_at(cx, scope).await?.only(ADDRESS))
    }

    async fn advance(cx: &mut Context<'_>, ids: &[String], lock: Lock) -> Result<usize> {
        let joins = cx.layout.table(tables::Joins);
        let addresses = Select::new(joins, joins.col(Col::ID).is_in(ids), ids.len()).only(ADDRESS);
        let addresses = addresses.order_by(&[Col::DUE_AT, Col::ID], "ASC").all(cx).await?;
        let parents = Vec::from_iter(addresses.iter().filter_map(|row| parent(row).ok()));
        let wanted = parents.iter().map(|(_, lane)| lane.clone()).collect();
        let (mut lanes, mut count) =
            (Lanes::open_as(cx, Direction::Inbound, wanted, lock).await?, 0);
        for (id, Lane { id: lane, owner, queue, conversation, .. }) in &parents {
            if lanes.get(lane).is_some()
                && let Some(joined) = close(cx, id, lock).await?
            {
                let joined = joined.map_err(|row| Error::invalid("join", row.reason))?;
                let event = joined.to_item((owner, queue, conversation), cx.now().await?)?;
                lanes.enqueue_events(cx, &[event]).await?;
                count += 1;
            }
        }
        lanes.save(cx).await.map(|()| count)
    }

    async fn on_refused(cx: &mut Context<'_>, id: &str, error: &Error) -> Result<bool> {
        match error {
            // The app has deleted the row that its event refers to, so nothing can hear of it.
            Error::NotFound(_) => _ = close(cx, &id.to_owned(), Lock::Wait).await?,
            _ => due::put_off::<Self>(cx, id, error).await?,
        }
        Ok(true)
    }
}

fn parent(row: &TableRow<'_, tables::Joins>) -> Result<(String, Lane)> {
    let lane = Lane::idle(&row.owner()?, &row.get(Col::QUEUE)?, &row.get(Col::CONVERSATION)?);
    Ok((row.get(Col::ID)?, lane))
}

/// Removes a join, cancels its open children and returns how they all ended. It does nothing if the join
/// is gone, or if with [`Lock::Skip`] another transaction holds one of its children.
async fn close(
    cx: &mut Context<'_>,
    id: &String,
    lock: Lock,
) -> Result<Option<Result<Joined, Unreadable>>> {
    let (joins, children) = (cx.layout.table(tables::Joins), cx.layout.table(tables::Children));
    let all = Select::new(children, children.is(Col::JOIN_ID, id), JOIN_CHILDREN);
    let open = all.clone().narrow(sql!("{children.outcome} IS NULL", children)).only(&[Col::ID]);
    let open = open.all(cx).await?.into_iter().map(|row| row.get(Col::ID).map(child_lane_id));
    let open = open.collect::<Result<Vec<_>, _>>()?;
    let mut lanes = Lanes::lock_as(cx, Direction::Inbound, &open, lock).await?;
    let (tables, passed) =
        (lanes.tables, Vec::from_iter(open.iter().filter(|id| lanes.get(id).is_none())));
    if !passed.is_empty()
        && cx.exists(&tables.lanes, tables.lanes.col(Col::ID).is_in(passed)).await?
    {
        return Ok(None);
    }
    let Some(join) = Select::new(joins, joins.is(Col::ID, id), 1).lock(lock).first(cx).await?
    else {
        return Ok(None);
    };

    let (rows, now) = (all.order_by(&[Col::PLACE], "ASC").all(cx).await?, cx.now().await?);
    for row in rows.iter().filter(|row| matches!(row.get(Col::OUTCOME), Ok(None::<Json>))) {
        let child = row.get(Col::ID)?;
        if let Some(lane) = lanes.edit(&child_lane_id(child)).filter(|lane| lane.has_open_item()) {
            queues::cancel_open(cx, tables, lane, (child, lane.head_seq), now).await?;
        }
    }
    lanes.save(cx).await?;
    cx.delete(children, children.is(Col::JOIN_ID, id)).await?;
    cx.delete_by_id(joins, joins.is(Col::ID, id)).await?;
    Ok(Some(read(&join, &rows)))
}

fn read(
    join: &TableRow<'_, tables::Joins>,
    children: &[TableRow<'_, tables::Children>],
) -> Result<Joined, Unreadable> {
    let open = ChildOutcome::of_open(join.get::<u16>(Col::AWAITED)?.into());
    let outcome = |child: &TableRow<'_, _>| match child.unpack::<Option<_>>(Col::OUTCOME) {
        Ok(outcome) => outcome.unwrap_or_else(|| open.clone()),
        Err(row) => {
            ChildOutcome::Dead(format!("its outcome cannot be read: {}", row.reason).into())
        }
    };
    Ok(Joined {
        name: join.get(Col::NAME)?,
        parent: join.get(Col::PARENT)?,
        context: join.get(Col::CONTEXT)?,
        outcomes: children.iter().map(outcome).collect(),
        first: join.get::<Option<u16>>(Col::FIRST_ENDED)?.map(usize::from),
    })
}
