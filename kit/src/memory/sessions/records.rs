use async_trait::async_trait;
use jiff::Timestamp;

use super::Sessions;
use crate::memory::cabinet::{Filed, facet};
use crate::memory::{Data, MemoryStore};
use crate::runtime::{Message, Order};
use crate::sessions::{Cleanup, NewSession, Session, SessionStore, Tags};
use crate::{ConversationId, Limit, Owner, Page, PageRequest, Result, Written};

impl Filed for Session {
    type Key = ConversationId;
    type Place = (Timestamp, ConversationId);

    fn key(&self) -> ConversationId {
        self.id.clone()
    }

    fn place(&self) -> Self::Place {
        (self.created_at, self.id.clone())
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.updated_at)
    }
}

#[async_trait]
impl SessionStore for MemoryStore {
    async fn create_session(&self, owner: &Owner, session: NewSession) -> Result<Written<Session>> {
        self.tables(|Sessions { records, .. }, now| {
            Ok(match records.get(owner, &session.id) {
                Some(stored) => Written::Existing(stored.clone()),
                None => Written::New(records.put(owner, session.to_session(now))),
            })
        })
    }

    async fn session(&self, owner: &Owner, id: &ConversationId) -> Result<Option<Session>> {
        self.tables(|data, _| Ok(data.records.get(owner, id).cloned()))
    }

    async fn sessions(
        &self,
        owner: &Owner,
        tags: Tags,
        page: PageRequest,
    ) -> Result<Page<Session>> {
        self.tables(|data, _| {
            let listing = (&("sessions", &tags), Order::NewestFirst);
            data.records.page_where(listing, owner, vec![], &page, |it| it.tags.has_all(&tags))
        })
    }

    async fn delete_session(&self, owner: &Owner, id: &ConversationId) -> Result<bool> {
        self.step(|data, now| Ok(data.delete_session(owner, id, now)))
    }

    async fn clean_up_sessions(&self, cleanup: Cleanup) -> Result<u64> {
        self.step(|data, now| {
            let cut_off = cleanup.cut_off(now);
            let idle: Vec<_> = (data.sessions.records.by_age(&cleanup.scope, None))
                .take_while(|(updated_at, ..)| *updated_at < cut_off)
                .filter(|(_, _, session)| session.tags.has_all(&cleanup.tags))
                .filter(|(_, owner, session)| data.runtime.is_idle(owner, &session.id, cut_off))
                .filter(|(_, owner, session)| !data.is_live(owner, &session.id))
                .filter(|(_, owner, session)| !data.operations.is_scheduled(owner, &session.id))
                .take(cleanup.limit.get())
                .map(|(_, owner, session)| (owner, session.key()))
                .collect();
            Ok(idle.iter().filter(|(owner, id)| data.delete_session(owner, id, now)).count() as u64)
        })
    }

    async fn erase_sessions(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.step(|data, now| {
            let all = data.sessions.records.walk(owner, [], Order::OldestFirst, None);
            let doomed: Vec<_> = all.take(limit.get()).map(Session::key).collect();
            Ok(doomed.iter().filter(|id| data.delete_session(owner, id, now)).count() as u64)
        })
    }
}

impl Data {
    fn delete_session(&mut self, owner: &Owner, id: &ConversationId, now: Timestamp) -> bool {
        if self.sessions.records.remove(owner, id).is_none() {
            return false;
        }
        let runs = self.runs_in(owner, id);
        while self.sessions.erase_crumb((owner, id), &runs) {}
        while self.operations.erase_schedule(owner, Some(id)) {}
        self.sessions.checkpoints.remove_with(owner, facet("session", Some(id)), usize::MAX);
        self.runtime.end_work(owner, id, now);
        self.runtime.clear_messages(owner, id);
        true
    }
}

impl Sessions {
    /// Moves a session's time forward if any of `appended` is new.
    pub(in crate::memory) fn touch(
        &mut self,
        (owner, id): (&Owner, &ConversationId),
        appended: &[Written<Message>],
        now: Timestamp,
    ) {
        if let Some(session) = self.records.get(owner, id)
            && appended.iter().any(Written::is_new)
        {
            let session = Session { updated_at: session.updated_at.max(now), ..session.clone() };
            self.records.put(owner, session);
        }
    }
}
