use std::num::NonZeroU16;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::Timing;
use super::schedule_storage::StoredTiming;
use crate::limits::{BATCH_BYTES, BATCH_ITEMS};
use crate::rows::Record;
use crate::runtime::{Firing, NewItem, QueueName};
use crate::types::Textual;
use crate::{
    ByteSize, ConversationId, Error, FailureText, Json, Key, Lifecycle, Limit, Owner, Page,
    PageRequest, Purge, Result, Revised, Revision, Scope, time_after,
};

/// Inbound events that the store enqueues by the clock.
///
/// ```
/// # use storewright::{operations::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let clock = storewright::ManualClock::default();
/// # let (store, owner) = (MemoryStore::with_clock(clock.clone()), Owner::user("42")?);
/// let timing = Timing::cron("30 8 * * *", "Europe/Lisbon")?;
/// let (queue, chat) = ("chat".parse()?, "briefing".parse()?);
/// let daily = NewSchedule::new("morning".parse()?, timing, queue, chat, Json::new("Brief me")?);
/// store.put_schedule(&owner, daily, None).await?.into_result()?;
/// clock.advance(std::time::Duration::from_hours(25));
/// assert_eq!(store.fire_due(&Scope::All, Limit::default()).await?, 1);
/// # Ok(()) }
/// ```
#[store_trait(Schedules)]
pub trait ScheduleStore: Lifecycle {
    /// Creates or edits a schedule. An edit that keeps the timing keeps the next occurrence, and a
    /// paused schedule stays paused.
    ///
    /// `schedule.revision`: it applies only if the schedule is at `expected`, or with `None` only
    /// if it is missing. Firing changes no revision.
    async fn put_schedule(
        &self,
        owner: &Owner,
        schedule: NewSchedule,
        expected: Option<Revision>,
    ) -> Result<Revised<Schedule>>;

    /// Pauses or resumes a schedule, under the same law. What a repeating one would have fired
    /// meanwhile is not made up for, and an interval keeps its rhythm.
    async fn set_schedule_paused(
        &self,
        owner: &Owner,
        key: &Key,
        paused: bool,
        expected: Revision,
    ) -> Result<Revised<Schedule>>;

    /// One schedule.
    async fn schedule(&self, owner: &Owner, key: &Key) -> Result<Option<Schedule>>;

    /// An owner's schedules, oldest first.
    async fn schedules(&self, owner: &Owner, page: PageRequest) -> Result<Page<Schedule>>;

    /// Deletes a schedule, and says whether there was one.
    async fn delete_schedule(&self, owner: &Owner, key: &Key) -> Result<bool>;

    /// Advances up to `limit` schedules that are due, earliest first, and returns how many this
    /// call advanced. Repeat it until it returns 0.
    ///
    /// - `schedule.once`: each is advanced and its events enqueued in one atomic step, so an
    ///   occurrence fires once however many replicas call this.
    /// - `schedule.missed`: after an outage, each does as its [`Missed`] says. One that does not
    ///   catch up never has a second event waiting.
    ///
    /// A schedule that cannot be read, or whose event the queue refuses, is paused with the reason,
    /// and holds up no other.
    async fn fire_due(&self, scope: &Scope, limit: Limit) -> Result<u64>;

    /// Removes schedules that fired for the last time before the cut-off, and returns how many.
    async fn purge_schedules(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's schedules, and returns how many. Repeat it until it
    /// returns 0.
    async fn erase_schedules(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

/// An occurrence that is later than this counts as missed.
const ON_TIME: Duration = Duration::from_mins(1);

/// What a schedule does when it is fired late.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missed {
    /// Fires the latest occurrence only if that was within the last minute.
    Skip,
    /// Fires the latest occurrence, however late.
    FireOnce,
    /// Fires the latest occurrences, oldest first, up to this many. The most is 1,000, and 64 MiB
    /// of payloads.
    CatchUp(NonZeroU16),
}

/// Where a schedule is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ScheduleState {
    /// It fires when it is due.
    Active,
    /// It does not until it is resumed.
    Paused,
    /// It has no occurrence left.
    Finished,
}

impl Textual for ScheduleState {}

/// What to fire, and when.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewSchedule {
    /// Names it within its owner.
    pub key: Key,
    /// When it fires.
    pub timing: Timing,
    /// The inbound queue of its events.
    pub queue: QueueName,
    /// Their conversation.
    pub conversation: ConversationId,
    /// Their payload.
    pub payload: Json,
    /// What it does when it is late.
    pub missed: Missed,
}

/// A stored schedule. The key of each of its events starts with `schedule/`, and ends with `@` and
/// the instant that was due.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = schedules, computed(timing: Json = StoredTiming::of(self)?))]
#[non_exhaustive]
pub struct Schedule {
    /// Names it within its owner.
    pub key: Key,
    /// When it fires.
    #[record(skip, read = row.json::<StoredTiming>(Self::TIMING)?.timing)]
    pub timing: Timing,
    /// The inbound queue of its events.
    pub queue: QueueName,
    /// Their conversation.
    pub conversation: ConversationId,
    /// Their payload.
    pub payload: Json,
    /// What it does when it is late.
    #[record(json)]
    pub missed: Missed,
    /// Where it is in its life.
    pub state: ScheduleState,
    /// Its next occurrence, while it is active.
    pub next_at: Option<Timestamp>,
    /// What was its next occurrence, while it is paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[record(skip, read = row.json::<StoredTiming>(Self::TIMING)?.paused_before)]
    pub(crate) paused_before: Option<Timestamp>,
    /// Why the store paused it.
    pub error: Option<FailureText>,
    /// Changes when it is edited, paused or resumed.
    #[record(revision)]
    pub revision: Revision,
    /// When it fired for the last time.
    pub finished_at: Option<Timestamp>,
}

impl ByteSize for Schedule {
    fn byte_size(&self) -> usize {
        self.payload.byte_size()
    }
}

impl NewSchedule {
    /// A schedule that fires once for all that it missed.
    pub fn new(
        key: Key,
        timing: Timing,
        queue: QueueName,
        conversation: ConversationId,
        payload: Json,
    ) -> Self {
        Self { key, timing, queue, conversation, payload, missed: Missed::FireOnce }
    }

    /// Sets its [`missed`](Self#structfield.missed).
    #[must_use]
    pub fn missed(mut self, missed: Missed) -> Self {
        self.missed = missed;
        self
    }

    /// What putting it does at `now`, where its key has `current`.
    pub fn to_schedule(
        &self,
        current: Option<&Schedule>,
        expected: Option<Revision>,
        now: Timestamp,
    ) -> Result<Revised<Schedule>> {
        let Self { key, timing, queue, conversation, payload, missed } = self.clone();
        if missed.most() > BATCH_ITEMS || missed.most() * payload.byte_size() > BATCH_BYTES {
            return Err(Error::invalid("catch-up", "must be at most 1000 events and 64 MiB"));
        }
        Revised::check(current.map(|it| it.revision), expected, |revision| {
            let (state, next_at, finished_at) = match current {
                Some(it) if it.timing == timing => (it.state, it.next_at, it.finished_at),
                _ => {
                    let first = timing
                        .first(now)
                        .ok_or_else(|| Error::invalid("timing", "has no occurrence to come"))?;
                    match current.map(|it| it.state) {
                        Some(ScheduleState::Paused) => (ScheduleState::Paused, None, None),
                        _ => (ScheduleState::Active, Some(first), None),
                    }
                }
            };
            let error = current.and_then(|it| it.error.clone());
            let paused_before =
                current.filter(|it| it.timing == timing).and_then(|it| it.paused_before);
            Ok(Schedule {
                key,
                timing,
                queue,
                conversation,
                payload,
                missed,
                state,
                next_at,
                paused_before,
                error,
                revision,
                finished_at,
            })
        })
    }
}

impl Schedule {
    /// What pausing or resuming does to `current` at `now`.
    pub fn set_paused(
        current: Option<&Self>,
        paused: bool,
        expected: Revision,
        now: Timestamp,
    ) -> Revised<Self> {
        let Some(current) = current.filter(|it| it.revision == expected) else {
            return Revised::Stale(current.map(|it| it.revision));
        };
        let next = Self { revision: expected.next(), ..current.clone() };
        Revised::Applied(match (current.state, paused) {
            (ScheduleState::Active, true) => Self {
                state: ScheduleState::Paused,
                next_at: None,
                paused_before: current.next_at,
                ..next
            },
            (ScheduleState::Paused, false) => {
                let next_at = current.timing.resumed(current.paused_before, now);
                Self { error: None, paused_before: None, ..next }.waiting_for(next_at, now)
            }
            _ => next,
        })
    }

    /// The schedule after it is fired at `now`, and the events to enqueue with that, in order. A
    /// store drops them if any item that waits in their conversation [stands in](Self::is_served_by).
    pub fn fire(&self, now: Timestamp) -> Result<(Self, Vec<NewItem>)> {
        let Some(due) = self.next_at.filter(|due| *due <= now) else {
            return Ok((self.clone(), Vec::new()));
        };
        let is_wanted =
            |at: &Timestamp| self.missed != Missed::Skip || now <= time_after(*at, ON_TIME);
        let event = |due: Timestamp| {
            let key = Firing { schedule: self.revision.incarnation, due }.key()?;
            let (queue, conversation) = (self.queue.clone(), self.conversation.clone());
            let event = NewItem::new(queue, conversation, key, self.payload.clone());
            Ok(NewItem { is_firing: true, ..event })
        };
        let latest = self.timing.back_to(due, now).take(self.missed.most().min(BATCH_ITEMS));
        let mut events = latest.filter(is_wanted).map(event).collect::<Result<Vec<_>>>()?;
        events.reverse();
        Ok((self.clone().waiting_for(self.timing.following(due, now), now), events))
    }

    /// Whether the item with this key, which waits with no lease on it, stands in for a new event.
    pub fn is_served_by(&self, waiting: &Key) -> bool {
        !matches!(self.missed, Missed::CatchUp(_))
            && Firing::of_key(waiting).is_some_and(|it| it.schedule == self.revision.incarnation)
    }

    fn waiting_for(self, next_at: Option<Timestamp>, now: Timestamp) -> Self {
        match next_at {
            Some(_) => Self { state: ScheduleState::Active, next_at, ..self },
            None => {
                Self { state: ScheduleState::Finished, next_at, finished_at: Some(now), ..self }
            }
        }
    }
}

impl Missed {
    fn most(self) -> usize {
        match self {
            Self::Skip | Self::FireOnce => 1,
            Self::CatchUp(most) => most.get().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paused_schedule_takes_no_timing_that_never_fires() -> Result<()> {
        let (now, name) = (Timestamp::UNIX_EPOCH, "it");
        let put = |expression, current: Option<&Schedule>| {
            let timing = Timing::cron(expression, "UTC")?;
            NewSchedule::new(name.parse()?, timing, name.parse()?, name.parse()?, Json::new(1)?)
                .to_schedule(current, current.map(|it| it.revision), now)?
                .into_result()
        };
        let active = put("0 9 * * *", None)?;
        let paused =
            Schedule::set_paused(Some(&active), true, active.revision, now).into_result()?;
        assert!(matches!(put("0 9 30 2 *", Some(&paused)), Err(Error::Invalid(_))));
        let edited = put("0 8 * * *", Some(&paused))?;
        assert_eq!((edited.state, edited.next_at), (ScheduleState::Paused, None));
        Ok(())
    }
}
