//! Keeps the index of sessions by tag in step with the sessions.
//!
//! A session's own row is the truth, and a listing checks each entry against it. Entries are written
//! under that row's lock and deleted after the row, so that none outlives an erasure.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::Ordering;

use jiff::Timestamp;

use crate::runtime::Order;
use crate::sessions::Tags;
use crate::sql::conn::Fault;
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, Select, any_of};
use crate::sql::store::{Call, SqlStore, TagWalk, operation};
use crate::sql::table::tables::{SessionTags, Sessions, Versions};
use crate::sql::table::{Cells, Col, Record, TableDef};
use crate::{ConversationId, Digest, Limit, Owner, Result, Scope, Unreadable};

type SessionKey = (Owner, ConversationId);

/// One row of the index.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    session: SessionKey,
    tag: String,
    created_at: Timestamp,
}

/// The `id` of the entries of one tag.
pub(crate) fn tag_id(owner: &Owner, (name, value): (&str, &str)) -> String {
    format!("{:032x}", Digest::of_parts(&[&owner.to_string(), name, value]).short())
}

/// Gives each of `sessions` the entries that its row calls for, and counts the entries that changed.
pub(crate) async fn index_tags(cx: &mut Cx<'_>, sessions: &[SessionKey]) -> Result<u64> {
    let (extra, missing) = differences(cx, sessions, Some(Lock::Wait)).await?;
    let index = cx.layout.table(SessionTags);
    let this = |Entry { session: (owner, id), tag, created_at }: &Entry| {
        let of_session = index.owned_by(owner).and(index.is(Col::SESSION, id));
        of_session.and(index.is(Col::ID, tag)).and(index.is(Col::CREATED_AT, created_at))
    };
    for some in any_of(extra.iter().map(this)) {
        cx.delete(index, some).await?;
    }
    let row = |Entry { session: (owner, id), tag, created_at }: &Entry| {
        let cells = Cells::new().set(Col::ID, tag).set(Col::SESSION, id);
        index.row(owner, &cells.set(Col::CREATED_AT, created_at))
    };
    let rows = missing.iter().map(row).collect::<Result<Vec<_>>>()?;
    cx.insert(index, &rows, OnConflict::Keep).await?;
    Ok((extra.len() + missing.len()) as u64)
}

/// The entries that `sessions` have and should not, and those that they lack.
async fn differences(
    cx: &mut Cx<'_>,
    sessions: &[SessionKey],
    lock: Option<Lock>,
) -> Result<(Vec<Entry>, Vec<Entry>)> {
    let (table, index) = (cx.layout.table(Sessions), cx.layout.table(SessionTags));
    // The entries are read first, so that the session of each is visible to the second read.
    let mut extra = BTreeSet::new();
    let of = |(owner, id): &SessionKey| index.owned_by(owner).and(index.is(Col::SESSION, id));
    for some in any_of(sessions.iter().map(of)) {
        for row in Select::new(index, some, usize::MAX).all(cx).await? {
            let (session, tag) = (key_of(&row, Col::SESSION)?, row.get(Col::ID)?);
            extra.insert(Entry { session, tag, created_at: row.get(Col::CREATED_AT)? });
        }
    }
    let mut missing = Vec::new();
    let this = |(owner, id): &SessionKey| table.owned_by(owner).and(table.is(Col::ID, id));
    for some in any_of(sessions.iter().map(this)) {
        let rows = Select::new(table, some, sessions.len());
        let rows = rows.only(&[Col::ID, Col::OWNER, Col::TAGS, Col::CREATED_AT]);
        for row in lock.into_iter().fold(rows, Select::lock).all(cx).await? {
            let Ok(session) = key_of(&row, Col::ID) else { continue };
            match entries_of(&row, &session) {
                Ok(due) => missing.extend(due.into_iter().filter(|entry| !extra.remove(entry))),
                // It keeps its entries, so that their listings report it.
                Err(_) => extra.retain(|entry| entry.session != session),
            }
        }
    }
    Ok((Vec::from_iter(extra), missing))
}

fn entries_of(row: &Record<'_, Sessions>, session: &SessionKey) -> Result<Vec<Entry>, Unreadable> {
    let tags = row.unpack::<Option<Tags>>(Col::TAGS)?.unwrap_or_default();
    let created_at = row.get(Col::CREATED_AT)?;
    let entry = |tag| Entry { session: session.clone(), tag: tag_id(&session.0, tag), created_at };
    Ok(tags.iter().map(entry).collect())
}

fn key_of<R: TableDef>(row: &Record<'_, R>, session: Col<R>) -> Result<SessionKey, Unreadable> {
    Ok((row.owner()?, row.get(session)?))
}

/// The sessions of the next chunk of a walk, and the rest of the walk if there is any.
async fn next_chunk(cx: &mut Cx<'_>, walk: &TagWalk) -> Result<(Vec<SessionKey>, Option<TagWalk>)> {
    match walk.clone() {
        TagWalk::Sessions(after) => {
            let table = cx.layout.table(Sessions);
            let keys: &[Col<_>] = match table.row_key.contains(&"owner") {
                true => &[Col::OWNER, Col::ID],
                false => &[Col::ID],
            };
            let all = Select::new(table, table.with_ids(table.in_scope(&Scope::All)), 1);
            let all = all.only(&[Col::ID, Col::OWNER]).scan((keys, Order::OldestFirst), after);
            let (rows, next) = all.step(cx).await?;
            let rest =
                if next.is_some() { TagWalk::Sessions(next) } else { TagWalk::Entries(None) };
            Ok((distinct(&rows, Col::ID), Some(rest)))
        }
        TagWalk::Entries(after) => {
            let index = cx.layout.table(SessionTags);
            let all = Select::new(index, index.in_scope(&Scope::All), 1);
            let all = all.scan((&[Col::OWNER, Col::SESSION, Col::ID], Order::OldestFirst), after);
            let (rows, next) = all.step(cx).await?;
            Ok((distinct(&rows, Col::SESSION), next.map(|next| TagWalk::Entries(Some(next)))))
        }
    }
}

/// Moves `walk` on by a chunk and corrects that. Only the sessions that need it are locked.
async fn advance(call: &Call<'_, '_>, walk: &mut Option<TagWalk>) -> Result<u64> {
    let here = walk.clone().unwrap_or(TagWalk::Sessions(None));
    let (wrong, rest) = operation!(call, Autocommit, |cx, here| async {
        let (sessions, rest) = next_chunk(cx, here).await?;
        let (extra, missing) = differences(cx, &sessions, None).await?;
        let wrong = BTreeSet::from_iter(extra.into_iter().chain(missing).map(|it| it.session));
        Ok((Vec::from_iter(wrong), rest))
    })?;
    *walk = rest;
    match wrong.is_empty() {
        true => Ok(0),
        false => operation!(call, Transaction, |cx, wrong| index_tags(cx, wrong)),
    }
}

fn distinct<R: TableDef>(rows: &[Record<'_, R>], session: Col<R>) -> Vec<SessionKey> {
    let mut seen = HashSet::new();
    let keys = rows.iter().filter_map(|row| key_of(row, session).ok());
    keys.filter(|key| seen.insert(key.clone())).collect()
}

/// Indexes the sessions that are older than the index, unless that is recorded as done. Each chunk
/// is a transaction of its own, and can be repeated.
pub(crate) async fn fill_tag_index(call: &Call<'_, '_>) -> Result<()> {
    let layout = call.layout();
    let Some(table) = layout.enabled(Sessions) else { return Ok(()) };
    if table.get(Col::TAGS).is_none() || layout.are_tags_indexed.load(Ordering::Relaxed) {
        return Ok(());
    }
    let source = if table.mapped { "mapped" } else { "built_in" };
    let done = format!("{}:{source}_indexed", SessionTags::ROLE.name);
    let is_done = operation!(call, Autocommit, |cx, done| async {
        let versions = cx.layout.table(Versions);
        cx.exists(&versions, versions.is(Col::ID, done)).await
    })?;
    if !is_done {
        let mut walk = Some(TagWalk::Sessions(None));
        while matches!(walk, Some(TagWalk::Sessions(_))) {
            advance(call, &mut walk).await?;
        }
        operation!(call, Transaction, |cx, done| async {
            let versions = cx.layout.table(Versions);
            let row = Cells::new().set(Col::ID, done).set(Col::VERSION, &1_u16);
            let row = versions.unowned_row(&row.set(Col::OLDEST_CODE, &1_u16))?;
            cx.insert(versions, &[row], OnConflict::Keep).await
        })?;
    }
    // The app may still roll back a transaction of its own.
    layout.are_tags_indexed.fetch_or(!call.is_within(), Ordering::Relaxed);
    Ok(())
}

impl SqlStore<'_> {
    /// Follows what the app has written to its own table of sessions, for one round at most and for
    /// as long as this sweep's share of the time allows.
    pub(crate) async fn sweep_tags(&self) -> Result<u64> {
        let call = self.call("sweep").await?;
        let table = call.layout().enabled(Sessions);
        let is_apps = table.is_some_and(|table| table.mapped && table.get(Col::TAGS).is_some());
        let Some(mut turn) = self.core.tag_sweep.take_turn().filter(|_| is_apps) else {
            return Ok(0);
        };
        let mut changed = 0;
        while turn.has_time() {
            match advance(&call, turn.place()).await {
                // The next round comes back to a session that is locked.
                Err(error) if Fault::is_lock_timeout(&error) => break,
                count => changed += count?,
            }
            if turn.place().is_none() {
                break;
            }
        }
        Ok(changed)
    }
}

/// Deletes up to `limit` entries of an owner, or of one of its sessions, once their rows have gone.
pub(crate) async fn forget_tags(
    cx: &mut Cx<'_>,
    (owner, session): (&Owner, Option<&str>),
    limit: Limit,
) -> Result<u64> {
    let index = cx.layout.table(SessionTags);
    let filter = index.narrow(index.owned_by(owner), Col::SESSION, &session.map(str::to_owned));
    cx.delete_some(&index, filter, limit.get()).await
}
