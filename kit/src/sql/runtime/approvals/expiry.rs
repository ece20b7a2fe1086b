//! Expires overdue approvals.

use std::collections::HashSet;

use async_trait::async_trait;
use jiff::Timestamp;

use super::{ADDRESS, cancel, outcome_cells, read_approval, resume_lane};
use crate::rows::Lock;
use crate::runtime::{Approval, ApprovalId, ApprovalState, Direction};
use crate::sql::query::{Context, Select};
use crate::sql::runtime::Due;
use crate::sql::runtime::queues::Lanes;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, Typed, tables};
use crate::{Error, Result, Scope};

#[async_trait]
impl Due for Approval {
    type Table = tables::Approvals;
    const CALL: &'static str = "expire_approvals";
    const CONVERSATION: Col<Self::Table> = Col::CONVERSATION;

    async fn due<'t>(cx: &mut Context<'t>, scope: &Scope) -> Result<Select<'t, Self::Table>> {
        let table = cx.layout.table(tables::Approvals);
        let due = table.in_scope(scope).and(overdue(table, cx.now().await?));
        Ok(Select::new(table, due, 1).only(ADDRESS).order_by(&[Col::DEADLINE], "ASC"))
    }

    async fn advance(cx: &mut Context<'_>, ids: &[String], lock: Lock) -> Result<usize> {
        let table = cx.layout.table(tables::Approvals);
        let addresses = Select::new(table, table.col(Col::ID).is_in(ids), ids.len()).only(ADDRESS);
        let addresses = addresses.all(cx).await?;
        let wanted = Vec::from_iter(addresses.iter().filter_map(|row| resume_lane(row).ok()?));
        let mut lanes = Lanes::open_as(cx, Direction::Inbound, wanted, lock).await?;
        let free = addresses.iter().filter(|row| {
            resume_lane(row).is_ok_and(|lane| lane.is_none_or(|lane| lanes.get(&lane.id).is_some()))
        });
        let free = HashSet::<String>::from_iter(free.filter_map(|row| row.get(Col::ID).ok()));

        let now = cx.now().await?;
        let still = table.col(Col::ID).is_in(&free).and(overdue(table, now));
        let (rows, _) =
            Select::new(table, still, ids.len()).lock(lock).up_to(cx, ids.len()).await?;
        let expired = rows.iter().filter_map(|row| read_approval(row).ok());
        let mut expired = Vec::from_iter(expired.map(|it| it.finish(ApprovalState::Expired, now)));
        expired.sort_by_key(|approval| (approval.deadline, approval.id));
        if let Some(first) = expired.first() {
            let all = table.col(Col::ID).is_in(expired.iter().map(|approval| &approval.id));
            cx.update(table, &outcome_cells(first), all).await?;
        }
        lanes
            .enqueue_events(cx, &Vec::from_iter(expired.iter().filter_map(Approval::resume_item)))
            .await?;
        lanes.save(cx).await?;
        Ok(expired.len())
    }

    async fn on_refused(cx: &mut Context<'_>, id: &str, error: &Error) -> Result<bool> {
        let table = cx.layout.table(tables::Approvals);
        let row = Select::new(table, table.is(Col::ID, &id.to_owned()), 1)
            .only(ADDRESS)
            .first(cx)
            .await?;
        match (error, row.and_then(|row| row.owner().ok()).zip(id.parse::<ApprovalId>().ok())) {
            // The app has deleted the row that its event refers to, so nothing can resume.
            (Error::NotFound(_), Some((owner, id))) => drop(cancel(cx, &owner, id).await?),
            _ => tracing::warn!(%error, approval = %id, "an overdue approval stays pending"),
        }
        Ok(false)
    }
}

fn overdue(table: Typed<'_, tables::Approvals>, now: Timestamp) -> Sql {
    sql!(
        "{table.finished_at} IS NULL AND {pending} AND {due}",
        table,
        pending = table.is(Col::STATE, &ApprovalState::Pending),
        due = table.col(Col::DEADLINE).is_before("<=", now),
    )
}
