//! Purges the crumbs of runs that are over.

use std::collections::HashMap;

use async_trait::async_trait;
use serde::Serialize;

use super::crumbs::Log;
use crate::sessions::CrumbLog;
use crate::sql::dialect::OnConflict;
use crate::sql::query::{Cx, Position, Select, any_of};
use crate::sql::runtime::{Leftovers, Liveness, Run, old_runs};
use crate::sql::statement::sql;
use crate::sql::store::{SqlStore, writing};
use crate::sql::table::{Col, tables};
use crate::{ConversationId, Purge, Result};

/// Runs that are over, and have no crumb from the cut-off on.
#[derive(Clone)]
pub(super) struct OldRuns(pub Purge);

#[async_trait]
impl Leftovers for OldRuns {
    type Found = Run;
    const CALL: &'static str = "purge_crumbs";

    fn subject(&self) -> impl Serialize {
        &self.0.scope
    }

    async fn find(
        &self,
        cx: &mut Cx<'_>,
        after: Option<Position>,
    ) -> Result<(Vec<Run>, Option<Position>)> {
        let old = cx.layout.table(tables::Crumbs).reached_by(&self.0, Col::CREATED_AT);
        let columns: &[Col<tables::Crumbs>; 4] = &[Col::CREATED_AT, Col::ID, Col::OWNER, Col::RUN];
        let old = old_runs(cx, columns, old, after).await?;
        let over = self.among(cx, &old.runs).await?;
        Ok((over.into_iter().map(|(run, _)| run.clone()).collect(), old.next))
    }

    async fn remove(&self, store: &SqlStore<'_>, runs: Vec<Run>) -> Result<usize> {
        let this = self;
        writing!(store, "purge_crumbs", |cx, this, runs| this.purge(cx, runs))
    }
}

impl OldRuns {
    /// Those of `runs` that may go, each with the number of its last crumb.
    async fn among<'r>(&self, cx: &mut Cx<'_>, runs: &'r [Run]) -> Result<Vec<(&'r Run, u64)>> {
        if runs.is_empty() {
            return Ok(Vec::new());
        }
        let table = cx.layout.table(tables::Crumbs);
        let last_if_old = |(owner, run): &Run| {
            let all = Log::of(cx, owner, run).all();
            sql!(
                "CASE WHEN NOT {recent} THEN (SELECT MAX({table.seq}) FROM {table} WHERE {all}{lock}) END",
                recent = cx.any(
                    &table,
                    all.clone().and(table.col(Col::CREATED_AT).is_since(self.0.before))
                ),
                table,
                all,
                lock = cx.lock_if_stale(),
            )
        };
        let lasts = Vec::from_iter(runs.iter().map(last_if_old));
        let (lasts, live) =
            (cx.numbers(lasts).await?, Liveness::read(cx).await?.runs(cx, runs).await?);
        let over = runs.iter().zip(lasts).zip(live).filter(|(_, is_live)| !is_live);
        Ok(over.filter_map(|((run, last), _)| Some((run, last?))).collect())
    }

    async fn purge(&self, cx: &mut Cx<'_>, runs: &[Run]) -> Result<usize> {
        let layout = cx.layout;
        let (crumbs, locks, states) = (
            layout.table(tables::Crumbs),
            layout.table(tables::CrumbRuns),
            layout.table(tables::CrumbLogs),
        );
        let mut logs = Vec::from_iter(runs.iter().map(|(owner, run)| Log::of(cx, owner, run)));
        logs.sort_by_cached_key(|log| log.id());
        let rows = logs.iter().map(|log| log.lock_row(&None)).collect::<Result<Vec<_>>>()?;
        cx.insert(locks, &rows, OnConflict::Lock).await?;

        let over = self.among(cx, runs).await?;
        let over = Vec::from_iter(
            over.into_iter().map(|((owner, run), last)| (Log::of(cx, owner, run), last)),
        );
        let ids = Vec::from_iter(over.iter().map(|(log, _)| log.id()));
        let mut known = HashMap::<String, (Option<ConversationId>, CrumbLog)>::new();
        for row in Select::new(states, states.col(Col::ID).is_in(&ids), ids.len()).all(cx).await? {
            known.insert(row.get(Col::ID)?, (row.get(Col::SESSION)?, row.unpack(Col::STATE)?));
        }
        let mut rows = Vec::with_capacity(over.len());
        for (log, last) in &over {
            let (session, mut state) = known.remove(&log.id()).unwrap_or_default();
            state.purge(*last);
            rows.push(log.state_row(&session, &state)?);
        }
        cx.insert(states, &rows, OnConflict::Replace).await?;
        for some in any_of(over.iter().map(|(log, _)| log.all())) {
            cx.delete(crumbs, some).await?;
        }
        // A competing purge may have emptied the others, and then their rows were made just now.
        let has_crumbs = Vec::from_iter(logs.iter().map(|log| cx.any(&crumbs, log.all())));
        let empty =
            logs.iter().zip(cx.flags(has_crumbs).await?).filter(|(_, has_crumbs)| !has_crumbs);
        let empty = Vec::from_iter(empty.map(|(log, _)| log.id()));
        cx.delete(locks, locks.col(Col::ID).is_in(&empty)).await?;
        Ok(over.len())
    }
}
