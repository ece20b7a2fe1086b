use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use super::Operations;
use crate::ConversationId;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::operations::{NewSchedule, Schedule, ScheduleStore};
use crate::runtime::Order;
use crate::{Key, Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision, Scope};

impl Filed for Schedule {
    type Key = Key;
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        self.key.clone()
    }

    fn place(&self) -> Self::Place {
        self.revision.incarnation
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("conversation", Some(&self.conversation))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.finished_at
    }

    fn queued(&self) -> Option<(String, Timestamp)> {
        self.next_at.map(|at| (String::new(), at))
    }
}

impl Operations {
    /// Removes one schedule of an owner or of a conversation, and says whether there was one.
    pub(in crate::memory) fn erase_schedule(
        &mut self,
        owner: &Owner,
        id: Option<&ConversationId>,
    ) -> bool {
        self.schedules.erase_one(owner, facet("conversation", id))
    }

    /// Whether a schedule may yet fire into a conversation.
    pub(in crate::memory) fn is_scheduled(&self, owner: &Owner, id: &ConversationId) -> bool {
        self.schedules
            .all(owner, [facet("conversation", Some(id))])
            .any(|it| it.finished_at.is_none())
    }
}

#[async_trait]
impl ScheduleStore for MemoryStore {
    async fn put_schedule(
        &self,
        owner: &Owner,
        schedule: NewSchedule,
        expected: Option<Revision>,
    ) -> Result<Revised<Schedule>> {
        self.operations(|data, now| {
            data.schedules.decide(owner, &schedule.key, |current| {
                schedule.to_schedule(current, expected, now)
            })
        })
    }

    async fn set_schedule_paused(
        &self,
        owner: &Owner,
        key: &Key,
        paused: bool,
        expected: Revision,
    ) -> Result<Revised<Schedule>> {
        self.operations(|data, now| {
            data.schedules.decide(owner, key, |current| {
                Ok(Schedule::set_paused(current, paused, expected, now))
            })
        })
    }

    async fn schedule(&self, owner: &Owner, key: &Key) -> Result<Option<Schedule>> {
        self.operations(|data, _| Ok(data.schedules.get(owner, key).cloned()))
    }

    async fn schedules(&self, owner: &Owner, page: PageRequest) -> Result<Page<Schedule>> {
        self.operations(|data, _| {
            data.schedules.page(("schedules", Order::OldestFirst), owner, vec![], &page)
        })
    }

    async fn delete_schedule(&self, owner: &Owner, key: &Key) -> Result<bool> {
        self.operations(|data, _| Ok(data.schedules.remove(owner, key).is_some()))
    }

    async fn fire_due(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        self.step(|data, now| {
            let line = data.operations.schedules.line(scope, String::new(), None);
            let due: Vec<_> = line.take_while(|(at, ..)| *at <= now).take(limit.get()).collect();
            for (_, owner, schedule) in &due {
                let (next, events) = schedule.fire(now)?;
                data.runtime.enqueue_firings(owner, schedule, &events, now);
                data.operations.schedules.put(owner, next);
            }
            Ok(due.len() as u64)
        })
    }

    async fn purge_schedules(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, _| Ok(data.schedules.purge(&purge).len() as u64))
    }

    async fn erase_schedules(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.operations(|data, _| Ok(data.schedules.erase(owner, limit)))
    }
}
