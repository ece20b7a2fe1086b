//! Named timers, and items that are enqueued for later.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Direction, Item, NewItem, QueueName, Turn};
use crate::types::clock::whole_micros;
use crate::types::keys::text_id;
use crate::types::limits::KEY_BYTES;
use crate::{ByteSize, ConversationId, Json, Owner, Result, time_after};

text_id!(
    /// Names a timer within its conversation and queue. 1 to 512 bytes.
    TimerName, "timer name", KEY_BYTES
);

const TYPE: &str = "timer";

/// An instant, or a delay that the store counts on its own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// At this instant. One that has passed is due at once.
    At(Timestamp),
    /// This long after the write.
    After(Duration),
}

/// A timer to set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewTimer {
    /// Setting this name again replaces the timer.
    pub name: TimerName,
    /// When it fires.
    pub due: When,
    /// What its event carries.
    pub payload: Json,
    /// Whether a message that comes first ends it.
    pub ends_on_message: bool,
}

/// A timer that has yet to fire.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingTimer {
    /// The inbound queue that gets its event.
    pub queue: QueueName,
    /// Its name.
    pub name: TimerName,
    /// When it fires.
    pub due: Timestamp,
    /// What its event carries.
    pub payload: Json,
    /// Whether a message that comes first ends it.
    pub ends_on_message: bool,
}

/// A timer, as the inbound event that it became. See [`Item::timer`].
///
/// The item's payload is an object with these fields and `"type": "timer"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FiredTimer {
    /// Its name.
    pub name: TimerName,
    /// When it was due.
    pub due: Timestamp,
    /// What it was set with.
    pub payload: Json,
}

/// What a turn does to one timer of its conversation and queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TimerChange {
    /// Sets it, in place of any with its name.
    Set(NewTimer),
    /// Cancels it.
    Cancel(TimerName),
}

/// An item that a turn enqueues for later.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaterItem {
    /// Inbound or outbound.
    pub direction: Direction,
    /// The item.
    pub item: NewItem,
    /// When it joins its conversation.
    pub due: When,
}

impl When {
    /// The instant that this stands for at `now`, in whole microseconds.
    pub fn resolve(self, now: Timestamp) -> Timestamp {
        match self {
            Self::At(time) => whole_micros(time),
            Self::After(delay) => time_after(now, delay),
        }
    }
}

impl From<Timestamp> for When {
    fn from(time: Timestamp) -> Self {
        Self::At(time)
    }
}

impl From<Duration> for When {
    fn from(delay: Duration) -> Self {
        Self::After(delay)
    }
}

impl NewTimer {
    /// A timer that fires at an instant, or after a delay.
    pub fn new(name: TimerName, due: impl Into<When>, payload: Json) -> Self {
        Self { name, due: due.into(), payload, ends_on_message: false }
    }

    /// Ends the timer if a [message](Item::is_message) joins its conversation and queue before it fires.
    #[must_use]
    pub fn unless_message(mut self) -> Self {
        self.ends_on_message = true;
        self
    }

    /// The timer that a store makes of this in `queue` at `now`.
    pub fn to_timer(&self, queue: &QueueName, now: Timestamp) -> PendingTimer {
        PendingTimer {
            queue: queue.clone(),
            name: self.name.clone(),
            due: self.due.resolve(now),
            payload: self.payload.clone(),
            ends_on_message: self.ends_on_message,
        }
    }
}

impl PendingTimer {
    /// The inbound item that a store enqueues when this fires, with a fresh id and no key.
    pub fn to_item(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        now: Timestamp,
    ) -> Result<Item> {
        let fired =
            FiredTimer { name: self.name.clone(), due: self.due, payload: self.payload.clone() };
        Item::of_event((owner, &self.queue, conversation), (TYPE, &fired), now)
    }
}

impl TimerChange {
    /// The timer's name.
    pub fn name(&self) -> &TimerName {
        match self {
            Self::Set(timer) => &timer.name,
            Self::Cancel(name) => name,
        }
    }
}

impl Item {
    /// The timer, if one made this inbound item. A caller's item is never one.
    pub fn timer(&self) -> Option<FiredTimer> {
        self.event(TYPE)
    }
}

impl Turn {
    /// Sets a timer of the lease's conversation and queue, in place of any with its name.
    ///
    /// One that [ends on a message](NewTimer::unless_message) ends at once if a message is waiting that
    /// this turn does not absorb.
    pub fn set_timer(mut self, timer: NewTimer) -> Result<Self> {
        self.size.add("turn", &timer.payload)?;
        self.timers.push(TimerChange::Set(timer));
        Ok(self)
    }

    /// Cancels a timer of the lease's conversation and queue, if there is one with this name.
    pub fn cancel_timer(mut self, name: TimerName) -> Result<Self> {
        self.size.add("turn", &None::<Json>)?;
        self.timers.push(TimerChange::Cancel(name));
        Ok(self)
    }

    /// Enqueues an outbound item for later.
    pub fn send_later(self, item: NewItem, due: impl Into<When>) -> Result<Self> {
        self.later(Direction::Outbound, item, due.into())
    }

    /// Enqueues an inbound item for later.
    pub fn hand_off_later(self, item: NewItem, due: impl Into<When>) -> Result<Self> {
        self.later(Direction::Inbound, item, due.into())
    }

    /// What it does to timers, in order.
    pub fn timer_changes(&self) -> &[TimerChange] {
        &self.timers
    }

    /// The items to enqueue for later.
    pub fn later_items(&self) -> &[LaterItem] {
        &self.later
    }

    fn later(mut self, direction: Direction, item: NewItem, due: When) -> Result<Self> {
        item.check(direction)?;
        self.size.add("turn", &item)?;
        self.later.push(LaterItem { direction, item, due });
        Ok(self)
    }
}

impl ByteSize for PendingTimer {
    fn byte_size(&self) -> usize {
        self.payload.byte_size()
    }
}
