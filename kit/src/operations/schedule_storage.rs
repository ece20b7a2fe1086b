//! Stores schedules, and fires them. A transaction that fires some locks them, and then their conversations.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{NewSchedule, Schedule, ScheduleState, ScheduleStore, Timing};
use crate::backend::{Firings, Storage, Tx};
use crate::rows::{Changes, Fields, Filter, Lock};
use crate::{
    Error, FailureText, Json, Key, Limit, Owner, Page, PageRequest, Purge, Result, Revised,
    Revision, Scope,
};

/// What the column `timing` holds.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredTiming {
    #[serde(flatten)]
    pub timing: Timing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_before: Option<Timestamp>,
}

impl StoredTiming {
    pub(super) fn of(schedule: &Schedule) -> Result<Json> {
        Json::of_parts(&Self {
            timing: schedule.timing.clone(),
            paused_before: schedule.paused_before,
        })
    }
}

#[async_trait]
impl ScheduleStore for dyn Storage + '_ {
    async fn put_schedule(
        &self,
        owner: &Owner,
        schedule: NewSchedule,
        expected: Option<Revision>,
    ) -> Result<Revised<Schedule>> {
        let key = Filter::of(owner).eq(Schedule::KEY, &schedule.key);
        self.decide(key, move |current, now| schedule.to_schedule(current, expected, now)).await
    }

    async fn set_schedule_paused(
        &self,
        owner: &Owner,
        key: &Key,
        paused: bool,
        expected: Revision,
    ) -> Result<Revised<Schedule>> {
        let key = Filter::of(owner).eq(Schedule::KEY, key);
        self.decide(key, move |current, now| {
            Ok(Schedule::set_paused(current, paused, expected, now))
        })
        .await
    }

    async fn schedule(&self, owner: &Owner, key: &Key) -> Result<Option<Schedule>> {
        self.get(Filter::of(owner).eq(Schedule::KEY, key)).await
    }

    async fn schedules(&self, owner: &Owner, page: PageRequest) -> Result<Page<Schedule>> {
        self.page(Filter::of(owner).by_id(), page).await
    }

    async fn delete_schedule(&self, owner: &Owner, key: &Key) -> Result<bool> {
        Ok(self.delete(Filter::of(owner).eq(Schedule::KEY, key)).await? > 0)
    }

    async fn fire_due(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        self.fire_schedules(scope, limit).await
    }

    async fn purge_schedules(&self, purge: Purge) -> Result<u64> {
        self.delete(Filter::reached_by(&purge, Schedule::FINISHED_AT)).await
    }

    async fn erase_schedules(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.erase::<Schedule>(owner, limit).await
    }
}

/// Fires those of `schedules` that are due and can be locked, and counts them.
pub(crate) async fn fire(
    tx: &mut Tx<'_>,
    schedules: Filter<Schedule>,
    lock: Lock,
) -> Result<usize> {
    let now = tx.now().await?;
    let (mut rows, _) = tx.up_to(&schedules.at_most(Schedule::NEXT_AT, &now).lock(lock)).await?;
    rows.sort_by_cached_key(|row| (row.get(Schedule::NEXT_AT).ok(), row.id().ok()));
    let (mut firings, mut changes) = (Vec::new(), Vec::new());
    for row in &rows {
        let read = row.owner().and_then(|owner| Ok((owner, Schedule::read(row)?)));
        let (owner, schedule) = read.map_err(|row| Error::invalid("schedule", row.reason))?;
        let (next, events) = schedule.fire(now)?;
        changes.push((Filter::with_id(&row.id()?), Changes::between(&schedule, &next)?));
        let Schedule { key, queue, conversation, .. } = next;
        let is_served_by = Box::new(move |waiting: &Key| schedule.is_served_by(waiting));
        firings.push(Firings { owner, key, queue, conversation, events, is_served_by });
    }
    let are_fired = tx.conversations().enqueue_firings(&firings, lock).await?;
    let fired = Vec::from_iter(
        changes.into_iter().zip(are_fired).filter_map(|(it, is_fired)| is_fired.then_some(it)),
    );
    let count = fired.len();
    let changes =
        Vec::from_iter(fired.into_iter().filter_map(|(row, changes)| Some((row, changes?))));
    tx.update_each(changes).await.map(|()| count)
}

/// Pauses a schedule that is due and that `error` says can never fire, and says whether it did.
pub(crate) async fn pause_refused(tx: &mut Tx<'_>, id: &str, error: &Error) -> Result<bool> {
    let this = Filter::with_id(id).at_most(Schedule::NEXT_AT, &tx.now().await?);
    let paused = Changes::new()
        .set(Schedule::STATE, &ScheduleState::Paused)
        .set_null(Schedule::NEXT_AT)
        .set(Schedule::ERROR, &FailureText::new(error.to_string()));
    Ok(tx.update(&this, paused).await? > 0)
}
