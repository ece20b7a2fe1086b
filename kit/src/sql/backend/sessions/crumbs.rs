//! The crumb log. A joined entry stands for a range of numbers, which no unique index can keep from
//! overlapping another, so appends to a run take turns on a row of its own.

use async_trait::async_trait;
use uuid::Uuid;

use super::old_crumbs::OldRuns;
use super::{packed, unpacked};
use crate::Feature::Crumbs;
use crate::runtime::Order;
use crate::sessions::{Crumb, CrumbBatch, CrumbLog, CrumbStore, NewCrumb};
use crate::sql::dialect::OnConflict;
use crate::sql::query::{Cx, NewRow, Select};
use crate::sql::runtime::{attempt_at, clear, conversation_of, crumb_log_id};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, Typed, tables};
use crate::{
    ConversationId, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, RunId, Unreadable,
};

/// The stored entries that one statement fetches to compare with a batch.
const COMPARED: usize = 64;

#[async_trait]
impl CrumbStore for Optional<'_> {
    async fn append_crumbs(&self, owner: &Owner, run: &RunId, crumbs: CrumbBatch) -> Result<u64> {
        writing!(self.with(Crumbs)?, "append_crumbs", |cx, owner, run, crumbs| {
            Log::of(cx, owner, run).append(cx, crumbs)
        })
    }

    async fn crumbs(
        &self,
        owner: &Owner,
        run: &RunId,
        after: u64,
        page: PageRequest,
    ) -> Result<Page<Crumb>> {
        reading!(self.with(Crumbs)?, "crumbs", |cx, owner, run, after, page| {
            Log::of(cx, owner, run).page(cx, *after, page)
        })
    }

    async fn last_crumb(&self, owner: &Owner, run: &RunId) -> Result<u64> {
        reading!(self.with(Crumbs)?, "last_crumb", |cx, owner, run| async {
            let log = Log::of(cx, owner, run);
            let stored = log.last_stored(cx).await?;
            Ok(log.state(cx).await?.1.last(stored))
        })
    }

    async fn purge_crumbs(&self, purge: Purge) -> Result<u64> {
        clear(self.with(Crumbs)?, OldRuns(purge.clone()), purge.limit).await
    }

    async fn erase_crumbs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Crumbs)?, "erase_crumbs", |cx, owner, limit| {
            cx.erase_owner(
                &[tables::Crumbs::ROLE, tables::CrumbLogs::ROLE, tables::CrumbRuns::ROLE],
                owner,
                *limit,
            )
        })
    }
}

/// One run's crumbs.
#[derive(Clone, Copy)]
pub(super) struct Log<'a> {
    crumbs: Typed<'a, tables::Crumbs>,
    runs: Typed<'a, tables::CrumbRuns>,
    logs: Typed<'a, tables::CrumbLogs>,
    owner: &'a Owner,
    run: &'a RunId,
}

impl<'a> Log<'a> {
    pub(super) fn of<'t: 'a>(cx: &Cx<'t>, owner: &'a Owner, run: &'a RunId) -> Self {
        Self {
            crumbs: cx.layout.table(tables::Crumbs),
            runs: cx.layout.table(tables::CrumbRuns),
            logs: cx.layout.table(tables::CrumbLogs),
            owner,
            run,
        }
    }

    async fn append(self, cx: &mut Cx<'_>, batch: &[NewCrumb]) -> Result<u64> {
        if batch.is_empty() {
            return Ok(0);
        }
        let named = batch.iter().find_map(|crumb| crumb.session.clone());
        cx.insert(self.runs, &[self.lock_row(&named)?], OnConflict::Lock).await?;
        let (fresh, before) = (self.unstored(cx, batch).await?, self.state(cx).await?);
        let (mut session, mut state) = before.clone();
        if session.is_none() {
            session = conversation_of(cx, self.owner, self.run).await?.or(named);
        }
        let attempt = match &session {
            Some(session) => attempt_at(cx, (self.owner, session), self.run).await?,
            None => None,
        };
        if let Some(start) = state.admit((batch, &fresh), self.last_stored(cx).await?, attempt)? {
            cx.delete(self.crumbs, self.above(start)).await?;
        }
        if (&session, &state) != (&before.0, &before.1) {
            cx.insert(self.logs, &[self.state_row(&session, &state)?], OnConflict::Replace).await?;
        }
        let row = |crumb: &Crumb| {
            let cells = Cells::new()
                .set(Col::ID, &Uuid::now_v7())
                .set(Col::RUN, self.run)
                .set(Col::SEQ, &crumb.sequence)
                .set(Col::KIND, &crumb.kind)
                .set(Col::DATA, &crumb.data)
                .set(Col::JOINS, &packed(&crumb.joins)?)
                .set(Col::SESSION, &crumb.session)
                .set(Col::AGENT, &crumb.agent)
                .set(Col::CREATED_AT, &crumb.created_at);
            self.crumbs.row(self.owner, &cells)
        };
        let now = cx.now().await?;
        let rows = Crumb::join(&fresh, now).iter().map(row).collect::<Result<Vec<_>>>()?;
        cx.insert(self.crumbs, &rows, OnConflict::Fail).await?;
        Ok(fresh.len() as u64)
    }

    /// Each statement starts at the next crumb to judge, so a sparse batch reads no more than a
    /// dense one.
    async fn unstored<'b>(
        self,
        cx: &mut Cx<'_>,
        mut rest: &'b [NewCrumb],
    ) -> Result<Vec<&'b NewCrumb>> {
        let mut fresh = Vec::new();
        while let Some(next) = rest.first() {
            let stored = self.after(next.sequence - 1).order_by(&[Col::SEQ], "ASC");
            let (rows, more) = stored.limit(COMPARED + 1).up_to(cx, COMPARED).await?;
            for row in &rows {
                let (stored, reached) = (read(row)?, rest);
                let count = rest.partition_point(|new| new.sequence <= stored.sequence);
                rest = &rest[count..];
                for new in &reached[..count] {
                    fresh.extend((!new.is_in(&stored)?).then_some(new));
                }
            }
            if !more {
                break;
            }
        }
        fresh.extend(rest);
        Ok(fresh)
    }

    /// The state is read last, so that a purge between the two reads is noticed.
    async fn page(self, cx: &mut Cx<'_>, after: u64, request: &PageRequest) -> Result<Page<Crumb>> {
        let (query, order) =
            (("crumbs", self.owner, self.run, after), (&[Col::SEQ][..], Order::OldestFirst));
        let rest =
            |row: &Record<'_, tables::Crumbs>| read(row).map(|crumb| crumb.rest_after(after));
        let seen =
            PageBuilder::<Crumb, (u64,)>::new(&query, request)?.after().map_or(after, |(at,)| *at);
        // Given two lower bounds, SQLite may start from either.
        let mut page = self.after(after.max(seen)).page(cx, &query, order, request, rest).await?;
        page.unreadable.extend(self.state(cx).await?.1.check_reader(seen)?);
        Ok(page)
    }

    async fn last_stored(self, cx: &mut Cx<'_>) -> Result<u64> {
        let last = self.after(0).only(&[Col::ID, Col::SEQ]).order_by(&[Col::SEQ], "DESC");
        Ok(last.first(cx).await?.map_or(Ok(0), |row| row.get(Col::SEQ))?)
    }

    /// The run's conversation, if that is known, and what its crumbs have been through.
    async fn state(self, cx: &mut Cx<'_>) -> Result<(Option<ConversationId>, CrumbLog)> {
        match Select::new(self.logs, self.logs.is(Col::ID, &self.id()), 1).first(cx).await? {
            Some(row) => Ok((row.get(Col::SESSION)?, row.unpack(Col::STATE)?)),
            None => Ok(Default::default()),
        }
    }

    pub(super) fn state_row(
        self,
        session: &Option<ConversationId>,
        state: &CrumbLog,
    ) -> Result<NewRow> {
        let cells = Cells::new()
            .set(Col::ID, &self.id())
            .set(Col::RUN, self.run)
            .set(Col::SESSION, session);
        self.logs.row(self.owner, &cells.pack(Col::STATE, state))
    }

    pub(super) fn all(self) -> Sql {
        self.crumbs.owned_by(self.owner).and(self.crumbs.is(Col::RUN, self.run))
    }

    fn after(self, sequence: u64) -> Select<'a, tables::Crumbs> {
        Select::new(self.crumbs, self.above(sequence), 1)
    }

    fn above(self, sequence: u64) -> Sql {
        let (table, sequence) = (self.crumbs, i64::try_from(sequence).unwrap_or(i64::MAX));
        self.all().and(sql!("{table.seq} > {sequence}", table, sequence))
    }

    pub(super) fn id(self) -> String {
        crumb_log_id(self.owner, self.run.as_str())
    }

    /// The row on which writes to the run take turns.
    pub(super) fn lock_row(self, session: &Option<ConversationId>) -> Result<NewRow> {
        let cells = Cells::new().set(Col::ID, &self.id()).set(Col::SESSION, session);
        self.runs.row(self.owner, &cells)
    }
}

fn read(row: &Record<'_, tables::Crumbs>) -> Result<Crumb, Unreadable> {
    let crumb = Crumb {
        sequence: row.get(Col::SEQ)?,
        kind: row.get(Col::KIND)?,
        data: row.get(Col::DATA)?,
        joins: unpacked(row, Col::JOINS)?,
        session: row.get(Col::SESSION)?,
        agent: row.get(Col::AGENT)?,
        created_at: row.get(Col::CREATED_AT)?,
    };
    if crumb.is_sound() {
        Ok(crumb)
    } else {
        Err(row.unreadable(Col::JOINS, "does not fit the text"))
    }
}
