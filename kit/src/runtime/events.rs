//! Tells the store's own events from callers' messages.
//!
//! The store's events have no key, and their payload is an object whose `type` names their kind. A
//! caller's item always has a key, so it cannot pass for one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{FiredTimer, Firing, Item, ItemId, Joined, QueueName, Resume};
use crate::{ConversationId, Json, Key, Owner, Result, Timestamp};

/// Why an inbound item is in its queue. See [`Item::kind`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A caller enqueued it, or a turn handed it off.
    Message,
    /// A timer's time has come.
    Timer(FiredTimer),
    /// A turn started it as a child.
    Child,
    /// A turn's children have ended.
    Joined(Joined),
    /// An approval has its outcome.
    Resume(Resume),
    /// A schedule's time has come.
    Firing(Firing),
    /// An event of the store's whose payload was purged or damaged.
    Unknown,
}

#[derive(Serialize)]
struct Tagged<'a, T> {
    r#type: &'a str,
    #[serde(flatten)]
    event: &'a T,
}

impl Item {
    /// Why this inbound item is in its queue. No payload can make a caller's item pass for another kind.
    pub fn kind(&self) -> EventKind {
        match (self.is_child, self.firing()) {
            (true, _) => EventKind::Child,
            (_, Some(firing)) => EventKind::Firing(firing),
            _ if self.key.is_some() => EventKind::Message,
            _ => (self.timer().map(EventKind::Timer))
                .or_else(|| self.joined().map(EventKind::Joined))
                .or_else(|| self.resume().map(EventKind::Resume))
                .unwrap_or(EventKind::Unknown),
        }
    }

    /// Whether a caller enqueued this inbound item, or a turn handed it off.
    pub fn is_message(&self) -> bool {
        self.key.as_ref().is_some_and(Key::names_message)
    }

    /// Its payload, if it is an event of the store's own of this `kind`.
    pub(super) fn event<T: DeserializeOwned>(&self, kind: &str) -> Option<T> {
        #[derive(Deserialize)]
        struct Tag {
            r#type: String,
        }
        let payload = self.payload.as_ref().filter(|_| self.key.is_none() && !self.is_child)?;
        (payload.decode::<Tag>().ok()?.r#type == kind).then(|| payload.decode().ok())?
    }

    /// A pending event of the store's own, with a fresh id.
    pub(super) fn of_event(
        (owner, queue, conversation): (&Owner, &QueueName, &ConversationId),
        (kind, event): (&str, &impl Serialize),
        now: Timestamp,
    ) -> Result<Self> {
        let payload = Some(Json::of_parts(&Tagged { r#type: kind, event })?);
        let (owner, queue, conversation) = (owner.clone(), queue.clone(), conversation.clone());
        Ok(Self { payload, ..Self::new(ItemId::generate(), owner, queue, conversation, now) })
    }
}

impl Key {
    /// Whether the inbound item with this key is a message, and no schedule's event.
    pub(crate) fn names_message(&self) -> bool {
        Firing::of_key(self).is_none()
    }
}
