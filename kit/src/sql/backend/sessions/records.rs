//! Sessions. Creating and deleting one take its conversation's head, as appends do.

use async_trait::async_trait;
use jiff::Timestamp;

use super::idle::IdleSessions;
use super::{packed, tagged, unpacked};
use crate::Feature::Sessions;
use crate::runtime::Order;
use crate::sessions::{Cleanup, NewSession, Session, SessionStore, Tags};
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, Select};
use crate::sql::runtime::{
    Cascade, Present, Thread, clear, fill_tag_index, forget_tags, index_tags,
};
use crate::sql::store::{Optional, operation, reading, writing};
use crate::sql::table::{Cells, Col, Record, tables};
use crate::{ConversationId, Error, Limit, Owner, Page, PageRequest, Result, Unreadable, Written};

const BY_CREATION: &[Col<tables::Sessions>] = &[Col::CREATED_AT, Col::ID];

#[async_trait]
impl SessionStore for Optional<'_> {
    async fn create_session(&self, owner: &Owner, session: NewSession) -> Result<Written<Session>> {
        let store = self.with(Sessions)?;
        writing!(store, "create_session", |cx, owner, session| create(cx, owner, session))
    }

    async fn session(&self, owner: &Owner, id: &ConversationId) -> Result<Option<Session>> {
        reading!(self.with(Sessions)?, "session", |cx, owner, id| get(cx, owner, id))
    }

    async fn sessions(
        &self,
        owner: &Owner,
        tags: Tags,
        page: PageRequest,
    ) -> Result<Page<Session>> {
        let call = self.with(Sessions)?.call("sessions").await?;
        if tags.is_empty() {
            return operation!(call, Autocommit, |cx, owner, page| list(cx, owner, page));
        }
        fill_tag_index(&call).await?;
        operation!(call, Autocommit, |cx, owner, tags, page| tagged::list(cx, owner, tags, page))
    }

    async fn delete_session(&self, owner: &Owner, id: &ConversationId) -> Result<bool> {
        writing!(self.with(Sessions)?, "delete_session", |cx, owner, id| delete(cx, owner, id))
    }

    async fn clean_up_sessions(&self, cleanup: Cleanup) -> Result<u64> {
        let store = self.with(Sessions)?;
        let cut_off = cleanup.cut_off(reading!(store, "clean_up_sessions", |cx| cx.now())?);
        clear(store, IdleSessions { cleanup: cleanup.clone(), cut_off }, cleanup.limit).await
    }

    async fn erase_sessions(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        let store = self.with(Sessions)?;
        writing!(store, "erase_sessions", |cx, owner, limit| erase(cx, owner, *limit))
    }
}

async fn create(cx: &mut Cx<'_>, owner: &Owner, new: &NewSession) -> Result<Written<Session>> {
    let (written, table) = (insert(cx, owner, new).await?, cx.layout.table(tables::Sessions));
    // The app may have written a row of its own table, or deleted an earlier one with this id.
    let may_have_changed = table.mapped && table.get(Col::TAGS).is_some();
    if may_have_changed || (written.is_new() && !new.tags.is_empty()) {
        index_tags(cx, &[(owner.clone(), written.get().id.clone())]).await?;
    }
    Ok(written)
}

async fn insert(cx: &mut Cx<'_>, owner: &Owner, new: &NewSession) -> Result<Written<Session>> {
    if let Some(stored) = get(cx, owner, &new.id).await? {
        return Ok(Written::Existing(stored));
    }
    let (table, now) = (cx.layout.table(tables::Sessions), cx.now().await?);
    let cells = Cells::new()
        .set(Col::ID, &new.id)
        .set(Col::AGENT, &new.agent)
        .set(Col::TAGS, &packed(&new.tags)?)
        .set(Col::CREATED_AT, &now)
        .set(Col::UPDATED_AT, &now);
    let row = table.row(owner, &cells)?;
    Thread::of(cx, owner, &new.id).lock(cx).await?;
    if let Some(stored) = get(cx, owner, &new.id).await? {
        return Ok(Written::Existing(stored));
    }
    cx.insert(table, &[row], OnConflict::Keep).await?;
    // An app's primary key can be unique across owners.
    let stored = get(cx, owner, &new.id).await?;
    stored.map(Written::New).ok_or_else(|| Error::conflict("this session id is taken"))
}

async fn get(cx: &mut Cx<'_>, owner: &Owner, id: &ConversationId) -> Result<Option<Session>> {
    let row = cx.layout.table(tables::Sessions).one(owner, id).first(cx).await?;
    Ok(row.as_ref().map(read).transpose()?)
}

async fn list(cx: &mut Cx<'_>, owner: &Owner, request: &PageRequest) -> Result<Page<Session>> {
    let table = cx.layout.table(tables::Sessions);
    let (query, order) = (("sessions", owner, Tags::new()), (BY_CREATION, Order::NewestFirst));
    Select::new(table, table.owned_by(owner), 1).page(cx, &query, order, request, read).await
}

async fn delete(cx: &mut Cx<'_>, owner: &Owner, id: &ConversationId) -> Result<bool> {
    let this = cx.layout.table(tables::Sessions).one(owner, id).only(&[Col::ID]);
    if this.clone().first(cx).await?.is_none() {
        return Ok(false);
    }
    let present = Present::read(cx).await?;
    let cascade = Cascade { present: &present, owner, limit: Limit::MAX };
    cascade.end_work(cx, id).await?;
    Ok(lock(cx, owner, id, this).await?.is_some() && remove(cx, cascade, id).await?)
}

/// Locks a conversation, and then the session that `this` finds. If that has gone meanwhile, no
/// head stays behind for it.
pub(super) async fn lock<'t>(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: &ConversationId,
    this: Select<'t, tables::Sessions>,
) -> Result<Option<Record<'t, tables::Sessions>>> {
    let thread = Thread::of(cx, owner, id);
    thread.lock(cx).await?;
    let row = this.lock(Lock::Wait).first(cx).await?;
    if row.is_none() {
        thread.forget_if_unused(cx).await?;
    }
    Ok(row)
}

async fn erase(cx: &mut Cx<'_>, owner: &Owner, limit: Limit) -> Result<u64> {
    let table = cx.layout.table(tables::Sessions);
    let some = Select::new(table, table.with_ids(table.owned_by(owner)), limit.get());
    let some = some.only(&[Col::ID]).order_by(&[Col::ID], "ASC");
    let mut seen = Vec::new();
    // Another erasure can get to all that were picked; 0 must mean that none is left.
    loop {
        let rows = some.all(cx).await?;
        let ids = rows.iter().map(|row| row.get(Col::ID)).collect::<Result<Vec<String>, _>>()?;
        let mut erased = 0;
        for id in &ids {
            erased += u64::from(match id.parse() {
                Ok(id) => delete(cx, owner, &id).await?,
                Err(_) => remove_stray(cx, owner, id).await?,
            });
        }
        // Entries outlive the sessions that the app has deleted itself.
        if ids.is_empty() {
            forget_orphans(cx, owner).await?;
        }
        if erased > 0 || ids.is_empty() {
            return Ok(erased);
        }
        if std::mem::replace(&mut seen, ids) == seen {
            return Err(Error::conflict("the database keeps a session that was deleted"));
        }
    }
}

/// Each is checked against its row, since a session may be created meanwhile.
async fn forget_orphans(cx: &mut Cx<'_>, owner: &Owner) -> Result<()> {
    let index = cx.layout.table(tables::SessionTags);
    let entries = Select::new(index, index.owned_by(owner), 1);
    let mut entries = entries.scan((&[Col::SESSION, Col::ID], Order::OldestFirst), None);
    while let Some(rows) = entries.next(cx).await? {
        let ids = rows.iter().filter_map(|row| row.get(Col::SESSION).ok());
        let mut sessions = Vec::from_iter(ids.map(|id| (owner.clone(), id)));
        sessions.dedup();
        index_tags(cx, &sessions).await?;
    }
    Ok(())
}

/// Removes a session whose id the store refuses, so that only the app has written to it.
async fn remove_stray(cx: &mut Cx<'_>, owner: &Owner, id: &String) -> Result<bool> {
    let sessions = cx.layout.table(tables::Sessions);
    Thread::remove_stray(cx, owner, id).await?;
    Ok(cx.delete(sessions, sessions.owned_by(owner).and(sessions.is(Col::ID, id))).await? > 0)
}

/// The session's row goes late, since its messages may take their owner from it.
pub(super) async fn remove(
    cx: &mut Cx<'_>,
    cascade: Cascade<'_>,
    id: &ConversationId,
) -> Result<bool> {
    while cascade.crumbs(cx, id).await? > 0 {}
    while cascade.by_session(cx, tables::Checkpoints, id).await? > 0 {}
    while cascade.schedules(cx, Some(id)).await? > 0 {}
    Thread::of(cx, cascade.owner, id).remove(cx).await?;
    let table = cx.layout.table(tables::Sessions);
    let removed =
        cx.delete(table, table.owned_by(cascade.owner).and(table.is(Col::ID, id))).await?;
    forget_tags(cx, (cascade.owner, Some(id.as_str())), Limit::MAX).await?;
    Ok(removed > 0)
}

pub(super) fn read(row: &Record<'_, tables::Sessions>) -> Result<Session, Unreadable> {
    let created_at: Timestamp = row.get(Col::CREATED_AT)?;
    Ok(Session {
        id: row.get(Col::ID)?,
        agent: row.get(Col::AGENT)?,
        tags: unpacked(row, Col::TAGS)?,
        created_at,
        // In a row that the app wrote, it may never have been set.
        updated_at: created_at.max(row.get(Col::UPDATED_AT)?),
    })
}
