//! Cleans up sessions that are no longer in use, each in a transaction of its own.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Serialize;

use super::records::{lock, read, remove};
use crate::runtime::Order;
use crate::sessions::Cleanup;
use crate::sql::conn::Fault;
use crate::sql::query::{Cx, Position, Select};
use crate::sql::runtime::{Cascade, Leftovers, Liveness, Present, Thread};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{SqlStore, reading, writing};
use crate::sql::table::{Col, Record, Typed, tables};
use crate::{ConversationId, Limit, Owner, Result, Scope};

#[derive(Clone)]
pub(super) struct IdleSessions {
    pub cleanup: Cleanup,
    pub cut_off: Timestamp,
}

type Session = (Owner, ConversationId);

#[async_trait]
impl Leftovers for IdleSessions {
    type Found = Session;
    const CALL: &'static str = "clean_up_sessions";

    fn subject(&self) -> impl Serialize {
        (&self.cleanup.scope, &self.cleanup.tags)
    }

    async fn find(
        &self,
        cx: &mut Cx<'_>,
        after: Option<Position>,
    ) -> Result<(Vec<Session>, Option<Position>)> {
        let table = cx.layout.table(tables::Sessions);
        let (keys, index): (&[Col<_>], _) = match (&self.cleanup.scope, table.get(Col::OWNER)) {
            (Scope::Owner(_), _) => (&[Col::CREATED_AT, Col::ID], "newest"),
            (Scope::All, Some(_)) => (&[Col::UPDATED_AT, Col::ID, Col::OWNER], "updated"),
            (Scope::All, None) => (&[Col::UPDATED_AT, Col::ID], "updated"),
        };
        // Where most sessions are old, MySQL would rather read them all and sort.
        let old = Select::new(table, self.are_old(table), 1);
        let old = if table.mapped { old } else { old.using(Some(index)) };
        let (rows, next) = old.scan((keys, Order::OldestFirst), after).step(cx).await?;
        let tagged = Vec::from_iter(rows.iter().filter_map(|row| self.if_tagged(row)));
        let present = Present::read(cx).await?;
        let has_work = has_work(cx, &present, &tagged).await?;
        let idle = tagged.into_iter().zip(has_work).filter(|(_, has_work)| !has_work);
        Ok((idle.map(|(session, _)| session).collect(), next))
    }

    /// A session that someone has locked is in use.
    async fn remove(&self, store: &SqlStore<'_>, sessions: Vec<Session>) -> Result<usize> {
        let (this, store, mut removed) = (self, store.briefly(), 0);
        for session in &sessions {
            if reading!(store, "clean_up_sessions", |cx, this, session| this
                .has_messages(cx, session))?
            {
                continue;
            }
            match writing!(store, "clean_up_sessions", |cx, this, session| this.delete(cx, session))
            {
                Err(error) if Fault::is_lock_timeout(&error) => {}
                deleted => removed += usize::from(deleted?),
            }
        }
        Ok(removed)
    }
}

impl IdleSessions {
    fn are_old(&self, table: Typed<'_, tables::Sessions>) -> Sql {
        let before = |column| table.col(column).is_before("<", self.cut_off);
        table
            .in_scope(&self.cleanup.scope)
            .and(before(Col::UPDATED_AT))
            .and(before(Col::CREATED_AT))
    }

    fn if_tagged(&self, row: &Record<'_, tables::Sessions>) -> Option<Session> {
        let session = read(row).ok().filter(|session| session.tags.has_all(&self.cleanup.tags))?;
        Some((row.owner().ok()?, session.id))
    }

    async fn has_messages(&self, cx: &mut Cx<'_>, (owner, id): &Session) -> Result<bool> {
        Thread::of(cx, owner, id).has_message_since(cx, self.cut_off).await
    }

    async fn delete(&self, cx: &mut Cx<'_>, session @ (owner, id): &Session) -> Result<bool> {
        let (table, present) = (cx.layout.table(tables::Sessions), Present::read(cx).await?);
        let locked = lock(cx, owner, id, table.one(owner, id).narrow(self.are_old(table))).await?;
        let is_idle = locked.is_some_and(|row| self.if_tagged(&row).is_some())
            && has_work(cx, &present, std::slice::from_ref(session)).await? == [false]
            && !self.has_messages(cx, session).await?;
        Ok(is_idle
            && remove(cx, Cascade { present: &present, owner, limit: Limit::MAX }, id).await?)
    }
}

/// Whether each conversation has work to come.
async fn has_work(cx: &mut Cx<'_>, present: &Present, sessions: &[Session]) -> Result<Vec<bool>> {
    let (live, schedules) =
        (Liveness::read(cx).await?, present.table(cx, tables::Schedules).await?);
    let test = |(owner, id): &Session| {
        let scheduled = schedules.map(|table| {
            cx.any(
                &table,
                table.in_conversation(owner, id).and(sql!("{table.finished_at} IS NULL", table)),
            )
        });
        Sql::join(" OR ", scheduled.into_iter().chain([live.conversation(cx, owner, id)]))
    };
    let tests = Vec::from_iter(sessions.iter().map(test));
    cx.flags(tests).await
}
