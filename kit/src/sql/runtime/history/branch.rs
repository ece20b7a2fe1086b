//! The current branch of a conversation whose rows link to each other.

use std::collections::HashSet;

use super::app_rows::{AppRows, CHUNK, Slot};
use super::placement::Mark;
use crate::Result;
use crate::rows::Value;
use crate::runtime::Order;
use crate::sql::conn::{Scalars, scalars};
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, Column, Leaf};
use crate::sql::value::Reader;

/// How far up from each leaf to look for the one that is current. MySQL ends a recursion at 1,000.
const DEPTHS: [usize; 3] = [8, 64, 900];

/// As much of the branch as has been walked, from its end back.
pub(super) struct Branch<'a> {
    rows: AppRows<'a>,
    /// Newest first, with the hidden rows.
    pub slots: Vec<Slot>,
    rest: Rest,
    seen: HashSet<String>,
}

enum Rest {
    /// It goes on from this row, which is not among the slots yet.
    From(String),
    /// These rows, oldest first.
    Listed(Vec<String>),
}

/// A row leads to the one whose column `to` has the value of its own column `from`.
#[derive(Clone, Copy)]
struct Step<'a> {
    from: &'a Column,
    to: &'a Column,
}

impl<'a> Branch<'a> {
    /// `None` where a filter alone tells which rows are current.
    pub async fn of(cx: &mut Context<'_>, rows: AppRows<'a>) -> Result<Option<Self>> {
        let rest = match (rows.table.get(Col::CHILD), &rows.table.chat.leaf) {
            (Some(child), _) => match current_leaf(cx, rows, child).await? {
                Some(leaf) => Rest::From(leaf),
                None => Rest::Listed(from_the_root(cx, rows, child).await?),
            },
            (None, Some(leaf)) => {
                let last = match rows.thread.fork {
                    Some(fork) => fork.after.cloned(),
                    None => last_row(cx, rows, leaf).await?,
                };
                last.map_or(Rest::Listed(Vec::new()), Rest::From)
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(Self { rows, slots: Vec::new(), rest, seen: HashSet::new() }))
    }

    pub fn is_whole(&self) -> bool {
        matches!(&self.rest, Rest::Listed(ids) if ids.is_empty())
    }

    /// Walks back by up to `count` more rows.
    pub async fn extend(&mut self, cx: &mut Context<'_>, count: usize) -> Result<()> {
        let (table, count) = (self.rows.table, count.clamp(1, CHUNK));
        let ids = match &mut self.rest {
            Rest::Listed(ids) => ids.drain(ids.len().saturating_sub(count)..).rev().collect(),
            Rest::From(id) => {
                let step = match table.get(Col::CHILD) {
                    Some(child) => Step { from: table.col(Col::ID), to: child },
                    None => Step { from: table.col(Col::PARENT), to: table.col(Col::ID) },
                };
                let mut ids = walk(cx, self.rows, id, step, count, &mut self.seen).await?;
                let next = if ids.len() > count { ids.pop() } else { None };
                self.rest = next.map_or(Rest::Listed(Vec::new()), Rest::From);
                ids
            }
        };
        let mut found = self.rows.slots_of(cx, &ids).await?;
        self.slots.extend(ids.iter().filter_map(|id| found.remove(id)));
        Ok(())
    }

    /// The index of the row at `mark`, or else of the first that is older. Without a mark, the
    /// length of the whole branch.
    pub async fn reach(&mut self, cx: &mut Context<'_>, mark: Option<&Mark>) -> Result<usize> {
        let is_there =
            |slot: &Slot| mark.is_some_and(|it| it.row == slot.id || slot.rank < it.rank);
        let mut looked = 0;
        loop {
            let found = self.slots.iter().skip(looked).position(is_there).map(|at| looked + at);
            looked = self.slots.len();
            match found {
                Some(at) => return Ok(at),
                None if self.is_whole() => return Ok(looked),
                None => self.extend(cx, looked.max(8)).await?,
            }
        }
    }
}

/// The ids from `start` on, up to `count` steps away. A circle of links ends where it closes.
async fn walk(
    cx: &mut Context<'_>,
    rows: AppRows<'_>,
    start: &String,
    step: Step<'_>,
    count: usize,
    seen: &mut HashSet<String>,
) -> Result<Vec<String>> {
    let (table, id) = (rows.table, rows.table.col(Col::ID));
    let (selected, reader) = id.select(Sql::raw("sw_path.id"));
    let query = sql!(
        "WITH RECURSIVE sw_path (id, link, depth) AS ( \
           SELECT {id}, {from}, 0 FROM {table} WHERE {start} \
           UNION ALL \
           SELECT {id}, {from}, sw_path.depth + 1 FROM sw_path {join} {table} ON {to} = sw_path.link \
           WHERE sw_path.depth < {count} AND {here}) \
         SELECT {selected} FROM sw_path ORDER BY sw_path.depth",
        id,
        from = step.from,
        to = step.to,
        table,
        join = cx.dialect.join_in_order(),
        start = rows.among([start]),
        here = if step.to.name == id.name { rows.all_unindexed() } else { rows.all() },
        count,
        selected,
    );
    seen.remove(start);
    let mut ids = ids(cx, &query, reader).await?;
    ids.truncate(ids.iter().take_while(|id| seen.insert((*id).clone())).count());
    Ok(ids)
}

async fn last_row(cx: &mut Context<'_>, rows: AppRows<'_>, leaf: &Leaf) -> Result<Option<String>> {
    if let Leaf::Named(column) = leaf {
        let (selected, reader) = rows.table.col(Col::ID).select(rows.parent_value(column)?);
        if let Some(id) = ids(cx, &sql!("SELECT {selected}", selected), reader).await?.pop() {
            return Ok(Some(id));
        }
    }
    let visible = rows.table.visible(true)?;
    let (newest, _) = rows.slots(cx, &visible, (None, Order::NewestFirst), 1).await?;
    Ok(newest.into_iter().next().map(|slot| slot.id))
}

/// Finds the end of the branch without starting at its root, where that is safe and quick.
///
/// A foreign key makes the branch end at a row with no child. Going up from any other such row
/// soon meets a row that nothing points at, so only the current one survives. The cost follows the
/// abandoned rows, and not the branch's length.
async fn current_leaf(
    cx: &mut Context<'_>,
    rows: AppRows<'_>,
    child: &Column,
) -> Result<Option<String>> {
    let (table, id) = (rows.table, rows.table.col(Col::ID));
    let is_key = table.around.references.iter().any(|key| table.pointer(key) == child.live_name());
    if !is_key || !table.has_index_for(child) {
        return Ok(None);
    }
    let (selected, reader) = id.select(Sql::raw("sw_path.leaf"));
    for depth in DEPTHS {
        let query = sql!(
            "WITH RECURSIVE sw_path (leaf, id, parent, depth) AS ( \
               SELECT {id}, {id}, {table.parent}, 0 FROM {table} WHERE {here} AND {child} IS NULL \
               UNION ALL \
               SELECT sw_path.leaf, {id}, {table.parent}, sw_path.depth + 1 \
               FROM sw_path {join} {table} ON {child} = sw_path.id \
               WHERE sw_path.depth < {depth} AND {here}) \
             SELECT {selected} FROM sw_path WHERE sw_path.depth = {depth} OR sw_path.parent IS NULL \
             GROUP BY sw_path.leaf LIMIT 2",
            id,
            child,
            table,
            join = cx.dialect.join_in_order(),
            here = rows.all(),
            depth,
            selected,
        );
        let mut survivors = ids(cx, &query, reader.clone()).await?;
        if survivors.len() < 2 {
            return Ok(survivors.pop());
        }
    }
    Ok(None)
}

/// The whole branch, oldest first, as the app itself finds it.
async fn from_the_root(
    cx: &mut Context<'_>,
    rows: AppRows<'_>,
    child: &Column,
) -> Result<Vec<String>> {
    let is_root = sql!("{table.parent} IS NULL", table = rows.table);
    let (roots, _) = rows.slots(cx, &is_root, (None, Order::OldestFirst), 1).await?;
    let mut branch = Vec::from_iter(roots.into_iter().next().map(|root| root.id));
    let (step, mut seen) = (Step { from: child, to: rows.table.col(Col::ID) }, HashSet::new());
    while let Some(last) = branch.pop() {
        let ids = walk(cx, rows, &last, step, DEPTHS[2], &mut seen).await?;
        let goes_on = ids.len() > DEPTHS[2];
        branch.extend(ids);
        if !goes_on {
            break;
        }
    }
    Ok(branch)
}

async fn ids(cx: &mut Context<'_>, query: &Sql, reader: Reader) -> Result<Vec<String>> {
    let mut rows = scalars(cx.conn, query, &[reader]).await?;
    let values = rows.iter_mut().map(Scalars::next).collect::<Result<Vec<Value>>>()?;
    Ok(values.into_iter().filter_map(|value| value.into_text().ok()).collect())
}
