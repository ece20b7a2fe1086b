//! Removes old records that nothing needs any more.
//!
//! Finding them can mean passing over any number that must stay. So that is done by reads, a chunk at
//! a time, and only what is found is locked and looked at again. A call that has removed something
//! stops after a few chunks, and the next goes on from there. Only to answer 0 does it read on, since
//! that promises that nothing is left.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use serde::Serialize;

use crate::rows::{Column, Position, Row};
use crate::{Digest, Json, Limit, Owner, Result, RunId};

/// A run, with its owner.
pub(crate) type Run = (Owner, RunId);

/// A call may read this many chunks, and one more for every [`FOUND_IN_A_CHUNK`] of its limit.
const CHUNKS: usize = 4;
const FOUND_IN_A_CHUNK: usize = 64;
/// The most purges that are remembered at once.
const MOST_BOOKMARKS: usize = 1_024;

/// A request to remove one kind of leftovers.
#[async_trait]
pub(crate) trait Leftovers: Sync {
    type Found: Clone + Eq + Hash + Send + Sync;

    /// What tells this request from any other, apart from its cut-off and its limit.
    fn subject(&self) -> impl Serialize;

    /// Those in the next chunk of old rows, and where to go on if there are more.
    async fn find(&self, after: Option<Position>) -> Result<(Vec<Self::Found>, Option<Position>)>;

    /// Removes those of `found` that are still unneeded, and counts them.
    async fn remove(&self, found: Vec<Self::Found>) -> Result<usize>;
}

/// Where each unfinished purge stopped, by a digest of what it removes. It is only a hint: a process
/// that lacks it starts from the beginning, and comes to the same result.
#[derive(Default)]
pub(crate) struct Bookmarks(Mutex<HashMap<Digest, Position>>);

/// Removes up to `limit`, and returns how many.
pub(crate) async fn clear(
    bookmarks: &Bookmarks,
    request: &impl Leftovers,
    limit: Limit,
) -> Result<u64> {
    let name = Json::encode(&request.subject())?.digest();
    let bookmark = bookmarks.lock().get(&name).cloned();
    let has_skipped = bookmark.is_some();
    let mut removed = clear_from((bookmarks, name), request, limit.get(), bookmark).await?;
    if removed == 0 && has_skipped {
        removed = clear_from((bookmarks, name), request, limit.get(), None).await?;
    }
    Ok(removed as u64)
}

/// Removes some of those past `start`, unless there are none, and notes where the next call starts.
async fn clear_from<L: Leftovers>(
    (bookmarks, name): (&Bookmarks, Digest),
    request: &L,
    limit: usize,
    mut start: Option<Position>,
) -> Result<usize> {
    let (mut found, mut removed) = (Vec::new(), 0);
    let mut chunks_left = CHUNKS + limit / FOUND_IN_A_CHUNK;
    loop {
        let (more, next) = request.find(start.clone()).await?;
        let mut seen = HashSet::<L::Found>::from_iter(found.iter().cloned());
        found.extend(more.into_iter().filter(|one| seen.insert(one.clone())));
        chunks_left = chunks_left.saturating_sub(1);
        let may_stop = next.is_none() || chunks_left == 0;
        while removed < limit && found.len() >= if may_stop { 1 } else { limit - removed } {
            let some = Vec::from_iter(found.drain(..found.len().min(limit - removed)));
            removed += request.remove(some).await?;
        }
        let is_done = removed == limit || next.is_none() || (may_stop && removed > 0);
        // What the limit has left over is in this chunk, which the next call reads again.
        if !is_done || found.is_empty() {
            start = next;
        }
        bookmarks.set(name, start.clone());
        if is_done {
            return Ok(removed);
        }
    }
}

/// The runs that `rows` name in `column`, each once, in the order of the rows.
pub(crate) fn runs_of<R, T>(rows: &[Row<R>], column: Column<R, T>) -> Vec<Run> {
    let run = |row: &Row<R>| row.owner().ok().zip(row.get(column.cast()).ok());
    let mut seen = HashSet::new();
    rows.iter().filter_map(run).filter(|run: &Run| seen.insert(run.clone())).collect()
}

impl Bookmarks {
    fn set(&self, purge: Digest, position: Option<Position>) {
        let mut bookmarks = self.lock();
        bookmarks.remove(&purge);
        if bookmarks.len() == MOST_BOOKMARKS {
            bookmarks.clear();
        }
        bookmarks.extend(position.map(|position| (purge, position)));
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Digest, Position>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
