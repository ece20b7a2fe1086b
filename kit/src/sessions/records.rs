//! Sessions themselves.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::{AgentId, Tags};
use crate::rows::Record;
use crate::types::clock::time_before;
use crate::{
    ByteSize, ConversationId, Error, Lifecycle, Limit, Owner, Page, PageRequest, Result, Scope,
    Written,
};

/// The parent records of conversations. A session's id is its conversation's, and its messages are
/// that conversation's [history](crate::runtime::HistoryStore).
///
/// `session.activity`: appending a message moves the session's `updated_at` forward.
///
/// ```
/// # use storewright::{sessions::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let web = Tags::new().with("channel", "web")?;
/// store.create_session(&owner, NewSession::generate().tags(web.clone())).await?;
/// assert_eq!(store.sessions(&owner, web, PageRequest::default()).await?.records.len(), 1);
/// # Ok(()) }
/// ```
#[store_trait(Sessions)]
pub trait SessionStore: Lifecycle {
    /// Creates a session.
    ///
    /// `session.idempotent`: if the owner has one with this id, it is returned untouched.
    async fn create_session(&self, owner: &Owner, session: NewSession) -> Result<Written<Session>>;

    /// One session.
    async fn session(&self, owner: &Owner, id: &ConversationId) -> Result<Option<Session>>;

    /// The sessions that have all of `tags`, newest created first (`session.tags`).
    async fn sessions(&self, owner: &Owner, tags: Tags, page: PageRequest)
    -> Result<Page<Session>>;

    /// Deletes a session, and says whether there was one.
    ///
    /// `session.cascade`: its messages, checkpoints, schedules and the crumbs of its runs go with it.
    /// Its open and dead inbound items and its pending approvals are cancelled, so that nothing
    /// writes to it again. All else stays.
    async fn delete_session(&self, owner: &Owner, id: &ConversationId) -> Result<bool>;

    /// Deletes idle sessions as [`delete_session`](Self::delete_session) does, and returns how
    /// many. Repeat it until it returns 0.
    ///
    /// `session.cleanup`: idle counts from the later of `updated_at` and the newest message. A
    /// session stays while it has an open or dead item, a pending approval, a checkpoint or a
    /// schedule that has not finished.
    async fn clean_up_sessions(&self, cleanup: Cleanup) -> Result<u64>;

    /// Deletes up to `limit` of an owner's sessions, each with what belongs to it, and returns how
    /// many. Repeat it until it returns 0.
    async fn erase_sessions(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

/// A session to create.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewSession {
    /// Its id, which is its conversation's.
    pub id: ConversationId,
    /// The agent that it is with.
    pub agent: Option<AgentId>,
    /// What to find it by.
    pub tags: Tags,
}

/// A stored session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = sessions)]
#[non_exhaustive]
pub struct Session {
    /// Its id, which is its conversation's.
    pub id: ConversationId,
    /// The agent that it is with.
    pub agent: Option<AgentId>,
    /// What to find it by.
    #[record(json_or_null)]
    pub tags: Tags,
    /// When it was created.
    pub created_at: Timestamp,
    /// When the store last appended a message to it, or else when it was created.
    // In a row that the app wrote, it may never have been set.
    #[record(read = row.get(Self::UPDATED_AT)?.max(row.get(Self::CREATED_AT)?))]
    pub updated_at: Timestamp,
}

/// One bounded step of deleting idle sessions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cleanup {
    /// Whose sessions.
    pub scope: Scope,
    /// Only those that have all of these.
    pub tags: Tags,
    /// The most to delete in this call.
    pub limit: Limit,
    idle_for: Duration,
}

impl NewSession {
    /// A session with the id `id`.
    pub fn new(id: ConversationId) -> Self {
        Self { id, agent: None, tags: Tags::new() }
    }

    /// A session whose id is a new UUIDv7.
    pub fn generate() -> Self {
        Self::new(ConversationId::generate())
    }

    /// Names its agent.
    #[must_use]
    pub fn agent(mut self, agent: AgentId) -> Self {
        self.agent = Some(agent);
        self
    }

    /// Sets its tags.
    #[must_use]
    pub fn tags(mut self, tags: Tags) -> Self {
        self.tags = tags;
        self
    }

    /// The session that a store makes of this at `now`.
    pub fn to_session(&self, now: Timestamp) -> Session {
        let Self { id, agent, tags } = self.clone();
        Session { id, agent, tags, created_at: now, updated_at: now }
    }
}

impl Cleanup {
    /// Deletes up to 50 sessions in `scope` that have been idle for longer than `idle_for`. Zero is
    /// refused, since a setting that was never filled in would delete them all.
    pub fn new(scope: impl Into<Scope>, idle_for: Duration) -> Result<Self> {
        if idle_for.is_zero() {
            return Err(Error::invalid("idle time", "must be more than zero"));
        }
        Ok(Self { scope: scope.into(), tags: Tags::new(), limit: Limit::default(), idle_for })
    }

    /// Only sessions that have all of `tags`.
    #[must_use]
    pub fn tags(mut self, tags: Tags) -> Self {
        self.tags = tags;
        self
    }

    /// Deletes at most `limit`.
    #[must_use]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limit = limit;
        self
    }

    /// At `now`, a session is idle if its last activity was strictly before this instant.
    pub fn cut_off(&self, now: Timestamp) -> Timestamp {
        time_before(now, self.idle_for)
    }
}

impl ByteSize for Session {
    fn byte_size(&self) -> usize {
        self.tags.iter().map(|(name, value)| name.len() + value.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_of_zero_is_refused_and_an_endless_one_reaches_nothing() {
        assert!(Cleanup::new(Scope::All, Duration::ZERO).is_err());
        let never = Cleanup::new(Scope::All, Duration::MAX).unwrap();
        assert_eq!(never.cut_off(Timestamp::UNIX_EPOCH), Timestamp::MIN);
    }
}
