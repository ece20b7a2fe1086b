//! Expires overdue approvals: together, or one by one if an app's inbound table refuses an event.

use jiff::Timestamp;

use super::{cancel, finish, one, read_approval, resume_lane};
use crate::runtime::{ApprovalId, ApprovalState, Direction, Order};
use crate::sql::query::{Cx, Position, Select};
use crate::sql::runtime::queues::Lanes;
use crate::sql::statement::sql;
use crate::sql::store::{SqlStore, reading, writing};
use crate::sql::table::{Col, Record, tables};
use crate::{Error, Limit, Owner, Result, Scope};

const BY_DEADLINE: &[Col<tables::Approvals>] = &[Col::DEADLINE, Col::ID];

pub(super) async fn expire(store: &SqlStore<'_>, scope: &Scope, limit: Limit) -> Result<u64> {
    match writing!(store, "expire_approvals", |cx, scope, limit| together(cx, scope, *limit)) {
        Err(Error::NotFound(_) | Error::Invalid(_) | Error::Conflict(_)) => {
            one_by_one(store, scope, limit).await
        }
        expired => expired,
    }
}

async fn together(cx: &mut Cx<'_>, scope: &Scope, limit: Limit) -> Result<u64> {
    let (now, mut position) = (cx.now().await?, None);
    // Others can get to all that was picked, or it can be unreadable; 0 must mean that none is left.
    loop {
        let picked = overdue(cx, scope, now, (&position, limit)).await?;
        let Some(last) = picked.last() else { return Ok(0) };
        position = Some(Position::of(last, BY_DEADLINE)?);
        let expired = finish_all(cx, &picked, now).await?;
        if expired > 0 {
            return Ok(expired);
        }
    }
}

async fn one_by_one(store: &SqlStore<'_>, scope: &Scope, limit: Limit) -> Result<u64> {
    let (mut position, mut expired) = (None::<Position>, 0);
    while expired < limit.get() as u64 {
        let next = reading!(store, "expire_approvals", |cx, scope, position| {
            next_overdue(cx, scope, position)
        })?;
        let Some((place, found)) = next else { break };
        position = Some(place);
        let Some((owner, id)) = found else { continue };
        match writing!(store, "expire_approvals", |cx, owner, id| alone(cx, owner, *id)) {
            // The app has deleted the row that its event refers to, so nothing can resume.
            Err(Error::NotFound(_)) => {
                match writing!(store, "expire_approvals", |cx, owner, id| cancel(cx, owner, *id)) {
                    Ok(_) | Err(Error::NotFound(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            Err(error @ (Error::Invalid(_) | Error::Conflict(_))) => {
                tracing::warn!(%error, approval = %id, "an overdue approval stays pending");
            }
            count => expired += count?,
        }
    }
    Ok(expired)
}

/// The place of the next one, and which it is if that can be read.
async fn next_overdue(
    cx: &mut Cx<'_>,
    scope: &Scope,
    after: &Option<Position>,
) -> Result<Option<(Position, Option<(Owner, ApprovalId)>)>> {
    let now = cx.now().await?;
    let Some(row) = overdue(cx, scope, now, (after, Limit::ONE)).await?.pop() else {
        return Ok(None);
    };
    Ok(Some((Position::of(&row, BY_DEADLINE)?, row.owner().ok().zip(row.get(Col::ID).ok()))))
}

async fn alone(cx: &mut Cx<'_>, owner: &Owner, id: ApprovalId) -> Result<u64> {
    let (row, now) = (one(cx, owner, id).first(cx).await?, cx.now().await?);
    finish_all(cx, row.as_slice(), now).await
}

async fn overdue<'t>(
    cx: &mut Cx<'t>,
    scope: &Scope,
    now: Timestamp,
    (after, limit): (&Option<Position>, Limit),
) -> Result<Vec<Record<'t, tables::Approvals>>> {
    let table = cx.layout.table(tables::Approvals);
    let filter = sql!(
        "{in_scope} AND {table.finished_at} IS NULL AND {pending} AND {due}",
        in_scope = table.in_scope(scope),
        table,
        pending = table.is(Col::STATE, &ApprovalState::Pending),
        due = table.col(Col::DEADLINE).is_before("<=", now),
    );
    let select = Select::new(table, filter, limit.get());
    let select = select.past(cx.dialect, BY_DEADLINE, Order::OldestFirst, after.as_ref())?;
    Ok(select.up_to(cx, limit.get()).await?.0)
}

/// Expires those of `rows` that are readable and still pending, and counts them.
async fn finish_all(
    cx: &mut Cx<'_>,
    rows: &[Record<'_, tables::Approvals>],
    now: Timestamp,
) -> Result<u64> {
    let wanted: Vec<_> = rows.iter().filter_map(|row| resume_lane(row).ok()?).collect();
    let mut lanes = Lanes::open(cx, Direction::Inbound, wanted).await?;
    let mut expired = 0;
    for approval in rows.iter().filter_map(|row| read_approval(row).ok()).collect::<Vec<_>>() {
        let mut approval = approval.finish(ApprovalState::Expired, now);
        expired += u64::from(finish(cx, &mut lanes, &mut approval).await?);
    }
    lanes.save(cx).await?;
    Ok(expired)
}
