//! The blackboard. A row's id is its incarnation, so an expired row that is put again gets a new one.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::Serialize;

use crate::Feature::Blackboard;
use crate::knowledge::{BlackboardStore, Entry, ExecutionId, NewEntry};
use crate::runtime::Order;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Position, Select};
use crate::sql::runtime::{Leftovers, Liveness, clear, old_runs};
use crate::sql::statement::Sql;
use crate::sql::store::{Optional, SqlStore, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, Typed, tables};
use crate::sql::value::Textual;
use crate::{
    Key, Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision, RunId, Unreadable,
};

impl Textual for ExecutionId {}

#[async_trait]
impl BlackboardStore for Optional<'_> {
    async fn put_entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        entry: NewEntry,
    ) -> Result<Entry> {
        let store = self.with(Blackboard)?;
        writing!(store, "put_entry", |cx, owner, execution, entry| put(
            cx,
            (owner, execution),
            entry,
            Expect::Anything
        ))?
        .into_result()
    }

    async fn put_entry_if(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        entry: NewEntry,
        expected: Option<Revision>,
    ) -> Result<Revised<Entry>> {
        let store = self.with(Blackboard)?;
        writing!(store, "put_entry_if", |cx, owner, execution, entry, expected| put(
            cx,
            (owner, execution),
            entry,
            Expect::Exactly(*expected)
        ))
    }

    async fn entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        key: &Key,
    ) -> Result<Option<Entry>> {
        let store = self.with(Blackboard)?;
        reading!(store, "entry", |cx, owner, execution, key| get(cx, (owner, execution), key))
    }

    async fn entries(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        page: PageRequest,
    ) -> Result<Page<Entry>> {
        let store = self.with(Blackboard)?;
        reading!(store, "entries", |cx, owner, execution, page| list(cx, (owner, execution), page))
    }

    async fn delete_entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        key: &Key,
    ) -> Result<bool> {
        let store = self.with(Blackboard)?;
        writing!(store, "delete_entry", |cx, owner, execution, key| async {
            let table = cx.layout.table(tables::Blackboard);
            let entry =
                unexpired(cx, (owner, execution), at(table, (owner, execution), key)).await?;
            Ok(cx.delete(table, entry).await? > 0)
        })
    }

    async fn clear_entries(&self, owner: &Owner, execution: &ExecutionId) -> Result<()> {
        writing!(self.with(Blackboard)?, "clear_entries", |cx, owner, execution| async {
            let table = cx.layout.table(tables::Blackboard);
            cx.delete(table, on(table, (owner, execution))).await.map(drop)
        })
    }

    async fn purge_entries(&self, purge: Purge) -> Result<u64> {
        clear(self.with(Blackboard)?, Expired(purge.clone()), purge.limit).await
    }

    async fn erase_blackboard(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Blackboard)?, "erase_blackboard", |cx, owner, limit| {
            cx.erase_owner(&[tables::Blackboard::ROLE], owner, *limit)
        })
    }
}

type Board<'a> = (&'a Owner, &'a ExecutionId);

#[derive(Clone, Copy)]
enum Expect {
    Anything,
    Exactly(Option<Revision>),
}

async fn put(
    cx: &mut Cx<'_>,
    board: Board<'_>,
    new: &NewEntry,
    expect: Expect,
) -> Result<Revised<Entry>> {
    let (table, now) = (cx.layout.table(tables::Blackboard), cx.now().await?);
    let fresh = as_kept(table, new.to_entry(None, now));
    let cells_of_fresh = cells(&fresh).set(Col::EXECUTION, board.1).set(Col::KEY, &new.key);
    let row = table.row(board.0, &cells_of_fresh)?;
    let stored = Select::new(table, at(table, board, &new.key), 1);
    let stored = stored.only(&[Col::ID, Col::REVISION, Col::EXPIRES_AT]).lock(Lock::Wait);
    let stored = match expect {
        Expect::Exactly(Some(_)) => stored.first(cx).await?,
        _ => Some(cx.insert_or_lock(row, stored).await?),
    };
    let current = match stored {
        Some(row) if row.revision(Col::ID)? == fresh.revision => {
            return Ok(Revised::Applied(fresh));
        }
        Some(row) if now < row.get(Col::EXPIRES_AT)? || is_spared(cx, board).await? => {
            Some(row.revision(Col::ID)?)
        }
        _ => None,
    };
    if matches!(expect, Expect::Exactly(expected) if expected != current) {
        return Ok(Revised::Stale(current));
    }
    let entry = as_kept(table, new.to_entry(current, now));
    cx.update(table, &cells(&entry), at(table, board, &new.key)).await?;
    Ok(Revised::Applied(entry))
}

async fn get(cx: &mut Cx<'_>, board: Board<'_>, key: &Key) -> Result<Option<Entry>> {
    let table = cx.layout.table(tables::Blackboard);
    let row =
        Select::new(table, unexpired(cx, board, at(table, board, key)).await?, 1).first(cx).await?;
    Ok(row.as_ref().map(read).transpose()?)
}

async fn list(cx: &mut Cx<'_>, board: Board<'_>, page: &PageRequest) -> Result<Page<Entry>> {
    let table = cx.layout.table(tables::Blackboard);
    let (query, order) = (("entries", board.0, board.1), (&[Col::ID][..], Order::OldestFirst));
    let (entries, now) = (Select::new(table, on(table, board), 1), cx.now().await?);
    let all = entries.clone().page(cx, &query, order, page, read).await?;
    let is_fresh =
        all.unreadable.is_empty() && all.records.iter().all(|entry| entry.expires_at > now);
    if is_fresh || is_spared(cx, board).await? {
        return Ok(all);
    }
    entries.narrow(table.ahead(Col::EXPIRES_AT, now)).page(cx, &query, order, page, read).await
}

/// The entry that matches `filter`, if it has not expired or is spared.
async fn unexpired(cx: &mut Cx<'_>, board: Board<'_>, filter: Sql) -> Result<Sql> {
    let (table, now) = (cx.layout.table(tables::Blackboard), cx.now().await?);
    let expired = filter.clone().and(table.col(Col::EXPIRES_AT).is_before("<=", now));
    match cx.exists(&table, expired).await? && is_spared(cx, board).await? {
        true => Ok(filter),
        false => Ok(filter.and(table.ahead(Col::EXPIRES_AT, now))),
    }
}

async fn is_spared(cx: &mut Cx<'_>, (owner, execution): Board<'_>) -> Result<bool> {
    Ok(Liveness::read(cx).await?.runs(cx, &[(owner.clone(), RunId::new(execution)?)]).await?
        == [true])
}

/// Entries that have expired, on boards whose runs are over.
#[derive(Clone)]
struct Expired(Purge);

#[async_trait]
impl Leftovers for Expired {
    type Found = String;
    const CALL: &'static str = "purge_entries";

    fn subject(&self) -> impl Serialize {
        &self.0.scope
    }

    async fn find(
        &self,
        cx: &mut Cx<'_>,
        after: Option<Position>,
    ) -> Result<(Vec<String>, Option<Position>)> {
        let columns: &[Col<tables::Blackboard>; 4] =
            &[Col::EXPIRES_AT, Col::ID, Col::OWNER, Col::EXECUTION];
        let expired = self.filter(cx).await?;
        let old = old_runs(cx, columns, expired, after).await?;
        let live = Liveness::read(cx).await?.runs(cx, &old.runs).await?;
        let spared = old.runs.iter().zip(live).filter_map(|(run, is_live)| is_live.then_some(run));
        let spared = BTreeSet::from_iter(spared);
        let doomed = old.rows.iter().filter(|row| {
            let run = row.owner().ok().zip(row.get(Col::EXECUTION).ok());
            run.is_none_or(|run| !spared.contains(&run))
        });
        Ok((doomed.filter_map(|row| row.get(Col::ID).ok()).collect(), old.next))
    }

    async fn remove(&self, store: &SqlStore<'_>, ids: Vec<String>) -> Result<usize> {
        let this = self;
        writing!(store, "purge_entries", |cx, this, ids| async {
            let table = cx.layout.table(tables::Blackboard);
            let still = table.col(Col::ID).is_in(ids).and(this.filter(cx).await?);
            Ok(cx.delete(table, still).await? as usize)
        })
    }
}

impl Expired {
    async fn filter(&self, cx: &mut Cx<'_>) -> Result<Sql> {
        let (table, now) = (cx.layout.table(tables::Blackboard), cx.now().await?);
        Ok(table
            .reached_by(&self.0, Col::EXPIRES_AT)
            .and(table.col(Col::EXPIRES_AT).is_before("<=", now)))
    }
}

fn on(table: Typed<'_, tables::Blackboard>, (owner, execution): Board<'_>) -> Sql {
    table.owned_by(owner).and(table.is(Col::EXECUTION, execution))
}

fn at(table: Typed<'_, tables::Blackboard>, board: Board<'_>, key: &Key) -> Sql {
    on(table, board).and(table.is(Col::KEY, key))
}

fn as_kept(table: Typed<'_, tables::Blackboard>, entry: Entry) -> Entry {
    Entry {
        updated_at: table.col(Col::UPDATED_AT).truncate(entry.updated_at),
        expires_at: table.col(Col::EXPIRES_AT).truncate(entry.expires_at),
        ..entry
    }
}

fn cells(entry: &Entry) -> Cells<tables::Blackboard> {
    Cells::new()
        .revision(Col::ID, entry.revision)
        .set(Col::VALUE, &entry.value)
        .set(Col::UPDATED_AT, &entry.updated_at)
        .set(Col::EXPIRES_AT, &entry.expires_at)
}

fn read(row: &Record<'_, tables::Blackboard>) -> Result<Entry, Unreadable> {
    Ok(Entry {
        key: row.get(Col::KEY)?,
        value: row.get(Col::VALUE)?,
        revision: row.revision(Col::ID)?,
        updated_at: row.get(Col::UPDATED_AT)?,
        expires_at: row.get(Col::EXPIRES_AT)?,
    })
}
