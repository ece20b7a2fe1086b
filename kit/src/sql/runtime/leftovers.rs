//! Removes old records that nothing needs any more.
//!
//! Finding them can mean passing over any number that must stay. So that is done by reads, a chunk at
//! a time, and only what is found is locked and looked at again. A call that has removed something
//! stops after a few chunks, and the next goes on from there. Only to answer 0 does it read on, since
//! that promises that nothing is left.

use std::collections::HashSet;
use std::hash::Hash;

use async_trait::async_trait;
use serde::Serialize;

use crate::runtime::Order;
use crate::sql::query::{Cx, Position, Select};
use crate::sql::statement::Sql;
use crate::sql::store::{SqlStore, operation};
use crate::sql::table::{Col, Record, TableDef};
use crate::{Digest, Json, Limit, Owner, Result, RunId};

/// A run, with its owner.
pub(crate) type Run = (Owner, RunId);

/// A call may read this many chunks, and one more for every [`FOUND_IN_A_CHUNK`] of its limit.
const CHUNKS: usize = 4;
const FOUND_IN_A_CHUNK: usize = 64;

/// A request to remove one kind of leftovers.
#[async_trait]
pub(crate) trait Leftovers: Clone + Send + Sync + 'static {
    type Found: Clone + Eq + Hash + Send + Sync + 'static;
    const CALL: &'static str;

    /// What tells this request from others of its kind, apart from its cut-off and its limit.
    fn subject(&self) -> impl Serialize;

    /// Those in the next chunk of old rows, and where to go on if there are more.
    async fn find(
        &self,
        cx: &mut Cx<'_>,
        after: Option<Position>,
    ) -> Result<(Vec<Self::Found>, Option<Position>)>;

    /// Removes those of `found` that are still unneeded, and counts them.
    async fn remove(&self, store: &SqlStore<'_>, found: Vec<Self::Found>) -> Result<usize>;
}

/// Removes up to `limit`, and returns how many.
pub(crate) async fn clear<L: Leftovers>(
    store: &SqlStore<'_>,
    request: L,
    limit: Limit,
) -> Result<u64> {
    let name = Json::encode(&(L::CALL, request.subject()))?.digest();
    let bookmark = store.core.bookmarks.get(&name);
    let has_skipped = bookmark.is_some();
    let mut removed = clear_from(store, (&request, name), limit, bookmark).await?;
    if removed == 0 && has_skipped {
        removed = clear_from(store, (&request, name), limit, None).await?;
    }
    Ok(removed as u64)
}

/// Removes some of those past `start`, unless there are none, and notes where the next call starts.
async fn clear_from<L: Leftovers>(
    store: &SqlStore<'_>,
    (request, name): (&L, Digest),
    limit: Limit,
    mut start: Option<Position>,
) -> Result<usize> {
    let (reader, limit) = (store.briefly(), limit.get());
    let call = reader.call(L::CALL).await?;
    let (mut found, mut removed) = (Vec::new(), 0);
    let mut chunks_left = CHUNKS + limit / FOUND_IN_A_CHUNK;
    loop {
        let (more, next) =
            operation!(call, Autocommit, |cx, request, start| request.find(cx, start.clone()))?;
        let mut seen = HashSet::<L::Found>::from_iter(found.iter().cloned());
        found.extend(more.into_iter().filter(|one| seen.insert(one.clone())));
        chunks_left = chunks_left.saturating_sub(1);
        let may_stop = next.is_none() || chunks_left == 0;
        while removed < limit && found.len() >= if may_stop { 1 } else { limit - removed } {
            let some = Vec::from_iter(found.drain(..found.len().min(limit - removed)));
            removed += request.remove(store, some).await?;
        }
        let is_done = removed == limit || next.is_none() || (may_stop && removed > 0);
        // What the limit has left over is in this chunk, which the next call reads again.
        if !is_done || found.is_empty() {
            start = next;
        }
        store.core.bookmarks.set(name, start.clone());
        if is_done {
            return Ok(removed);
        }
    }
}

/// One chunk of the old rows of a table whose rows belong to runs.
pub(crate) struct OldRows<'t, R> {
    pub rows: Vec<Record<'t, R>>,
    /// The runs of those rows, each once.
    pub runs: Vec<Run>,
    pub next: Option<Position>,
}

/// The rows past `after` that match `old`, oldest first. `columns` are the time that they age from,
/// the id, the owner and the run.
pub(crate) async fn old_runs<'t, R: TableDef>(
    cx: &mut Cx<'t>,
    columns: &'static [Col<R>; 4],
    old: Sql,
    after: Option<Position>,
) -> Result<OldRows<'t, R>> {
    let old = Select::new(cx.layout.of::<R>(), old, 1).only(columns);
    let (rows, next) = old.scan((&columns[..2], Order::OldestFirst), after).step(cx).await?;
    let mut seen = HashSet::new();
    let runs = rows.iter().filter_map(|row| row.owner().ok().zip(row.get(columns[3]).ok()));
    let runs = Vec::from_iter(runs.filter(|run: &Run| seen.insert(run.clone())));
    Ok(OldRows { rows, runs, next })
}
