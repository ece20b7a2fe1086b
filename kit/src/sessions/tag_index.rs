//! The index of sessions by tag: how it is kept in step with the sessions, and how it is read.
//!
//! A session's own row is the truth, and a listing checks each entry against it. Entries are written
//! under that row's lock and deleted after the row, so that none outlives an erasure.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::session_storage::session;
use super::{Session, Tags};
use crate::backend::{Conversation, Tx};
use crate::rows::{Fields, Filter, Lock, OnConflict, Position, Record, Row};
use crate::{
    ConversationId, Digest, Limit, Owner, Page, PageBuilder, PageRequest, Result, Unreadable,
};

pub(crate) type SessionKey = (Owner, ConversationId);

/// One tag of one session.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Record)]
#[record(table = session_tags)]
pub(crate) struct TagRow {
    session: ConversationId,
    /// The same for every session of the owner that has the tag.
    id: String,
    created_at: Timestamp,
}

type Entry = (Owner, TagRow);

fn tag_id(owner: &Owner, (name, value): (&str, &str)) -> String {
    format!("{:032x}", Digest::of_parts(&[&owner.to_string(), name, value]).short())
}

/// One page of the sessions that have all of `tags`, of which there is at least one.
pub(super) async fn tagged(
    tx: &mut Tx<'_>,
    owner: &Owner,
    tags: &Tags,
    request: &PageRequest,
) -> Result<Page<Session>> {
    let mut page = PageBuilder::<_, Position>::new(&("sessions", owner, tags), request)?;
    let (mut after, mut count) = (page.after().cloned(), request.limit.get() + 1);
    loop {
        let entries = rarest(tx, owner, tags, (after.as_ref(), count)).await?;
        let ids = entries.iter().map(|entry| entry.get(TagRow::SESSION.cast()));
        let ids = ids.collect::<Result<Vec<String>, _>>()?;
        if ids.is_empty() {
            return page.finish();
        }
        let (ids, rows) = tx.by_ids::<Session>(owner, &ids).await?;
        for (entry, id) in entries.iter().zip(ids) {
            let position = after.insert(entry.position()?).clone();
            if let Some(session) = rows.get(id).map(Session::read)
                && session.as_ref().map_or(true, |session| session.tags.has_all(tags))
                && page.offer(position, session).is_break()
            {
                return page.finish();
            }
        }
        if ids.len() == entries.len() && entries.len() < count {
            return page.finish();
        }
        count = Limit::MAX.get().min(count * 2);
    }
}

/// The next `count` entries of the tag whose entries reach furthest back. A session with all of the
/// tags that is newer than the last of those is among them.
async fn rarest(
    tx: &mut Tx<'_>,
    owner: &Owner,
    tags: &Tags,
    (after, count): (Option<&Position>, usize),
) -> Result<Vec<Row<TagRow>>> {
    let mut rarest = None;
    for id in Vec::from_iter(tags.iter().map(|tag| tag_id(owner, tag))) {
        let entries = Filter::with_id(&id).order_by(TagRow::CREATED_AT).order_by(TagRow::SESSION);
        let entries = tx.all(&entries.descending().after(after.cloned()).limit(count)).await?;
        let Some(last) = entries.get(count - 1) else { return Ok(entries) };
        let reach = last.position()?;
        if rarest.as_ref().is_none_or(|(furthest, _)| reach < *furthest) {
            rarest = Some((reach, entries));
        }
    }
    Ok(rarest.map(|(_, entries)| entries).unwrap_or_default())
}

/// Gives each of `sessions` the entries that its row calls for, and counts the entries that changed.
pub(crate) async fn index_tags(tx: &mut Tx<'_>, sessions: &[SessionKey]) -> Result<u64> {
    let (extra, missing) = differences(tx, sessions, Some(Lock::Wait)).await?;
    let this = |(owner, entry): &Entry| {
        let of_session = Filter::of(owner).eq(TagRow::SESSION, &entry.session);
        of_session.eq(TagRow::ID, &entry.id).eq(TagRow::CREATED_AT, &entry.created_at)
    };
    tx.delete_any(Vec::from_iter(extra.iter().map(this))).await?;
    let rows = Vec::from_iter(missing.iter().map(|(owner, entry)| (owner, entry.clone())));
    tx.insert_each(&rows, OnConflict::Keep).await?;
    Ok((extra.len() + missing.len()) as u64)
}

/// Those of `sessions` that [`index_tags`] would change. It takes no locks.
pub(crate) async fn wrongly_indexed(
    tx: &mut Tx<'_>,
    sessions: &[SessionKey],
) -> Result<Vec<SessionKey>> {
    let (extra, missing) = differences(tx, sessions, None).await?;
    let wrong = extra.into_iter().chain(missing).map(|(owner, entry)| (owner, entry.session));
    Ok(Vec::from_iter(BTreeSet::from_iter(wrong)))
}

/// Deletes the entries of sessions that the app has deleted itself. Each is checked against its row,
/// since a session may be created meanwhile.
pub(super) async fn forget_orphans(tx: &mut Tx<'_>, owner: &Owner) -> Result<()> {
    let mut entries = Filter::of(owner).order_by(TagRow::SESSION).by_id().scan();
    while let Some(rows) = entries.next(tx).await? {
        let ids = rows.iter().filter_map(|row| row.get(TagRow::SESSION).ok());
        let mut sessions = Vec::from_iter(ids.map(|id| (owner.clone(), id)));
        sessions.dedup();
        index_tags(tx, &sessions).await?;
    }
    Ok(())
}

/// The entries that `sessions` have and should not, and those that they lack.
async fn differences(
    tx: &mut Tx<'_>,
    sessions: &[SessionKey],
    lock: Option<Lock>,
) -> Result<(Vec<Entry>, Vec<Entry>)> {
    // The entries are read first, so that the session of each is visible to the second read.
    let (mut extra, mut missing) = (BTreeSet::new(), Vec::new());
    let entries = Filter::any_of(
        sessions.iter().map(|(owner, id)| Filter::of(owner).eq(TagRow::SESSION, id)),
    );
    for some in entries {
        for row in tx.all(&some).await? {
            extra.insert((row.owner()?, TagRow::read(&row)?));
        }
    }
    let rows = Filter::any_of(sessions.iter().map(|(owner, id)| session((owner, id))));
    for some in rows {
        let some = some.select(Session::TAGS).select(Session::CREATED_AT).limit(sessions.len());
        for row in tx.all(&lock.into_iter().fold(some, Filter::lock)).await? {
            let (Ok(owner), Ok(id)) = (row.owner(), row.get(Session::ID)) else { continue };
            match entries_of(&row, (&owner, &id)) {
                Ok(due) => missing.extend(due.into_iter().filter(|entry| !extra.remove(entry))),
                // It keeps its entries, so that their listings report it.
                Err(_) => extra.retain(|entry| (&entry.0, &entry.1.session) != (&owner, &id)),
            }
        }
    }
    Ok((Vec::from_iter(extra), missing))
}

fn entries_of(row: &Row<Session>, (owner, id): Conversation<'_>) -> Result<Vec<Entry>, Unreadable> {
    let (tags, created_at) =
        (row.json_or_null::<Tags>(Session::TAGS)?, row.get(Session::CREATED_AT)?);
    let entry =
        |tag| (owner.clone(), TagRow { session: id.clone(), id: tag_id(owner, tag), created_at });
    Ok(tags.iter().map(entry).collect())
}
