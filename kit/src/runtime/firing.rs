//! The events of schedules, which no caller can imitate.

use jiff::Timestamp;
use uuid::Uuid;

use super::{Direction, Item, NewItem};
use crate::{Error, Key, Result};

/// Starts the key of a schedule's event, and of no other inbound item.
const PREFIX: &str = "schedule/";

/// An occurrence of a schedule, as the inbound event that it made. See [`Item::firing`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Firing {
    /// The `incarnation` of the schedule's [`Revision`](crate::Revision).
    pub schedule: Uuid,
    /// The instant that was due.
    pub due: Timestamp,
}

impl Firing {
    pub(crate) fn key(self) -> Result<Key> {
        Key::new(format!("{PREFIX}{}@{}", self.schedule, self.due))
    }

    pub(crate) fn of_key(key: &Key) -> Option<Self> {
        let (schedule, due) = key.as_str().strip_prefix(PREFIX)?.split_once('@')?;
        Some(Self { schedule: schedule.parse().ok()?, due: due.parse().ok()? })
    }
}

impl Item {
    /// The occurrence, if a schedule enqueued this inbound item. A caller's item is never one.
    pub fn firing(&self) -> Option<Firing> {
        Firing::of_key(self.key.as_ref()?)
    }
}

impl NewItem {
    /// Refuses a caller's inbound item that would pass for a schedule's. A store asks this of each
    /// item before it enqueues any.
    pub fn check(&self, direction: Direction) -> Result<()> {
        if direction == Direction::Inbound
            && !self.is_firing
            && self.key.as_str().starts_with(PREFIX)
        {
            let reason = format_args!("only a schedule's events may start with `{PREFIX}`");
            return Err(Error::invalid("key", reason));
        }
        Ok(())
    }
}
