//! Schedules. Each fires in a transaction of its own, which locks it and then its lane.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Feature::Schedules;
use crate::operations::{NewSchedule, Schedule, ScheduleState, ScheduleStore, Timing};
use crate::runtime::Order;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select, Stored, by_id, of};
use crate::sql::runtime::enqueue_firings;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::sql::value::Textual;
use crate::{
    Error, FailureText, Key, Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision,
    Scope, Unreadable,
};

impl Textual for ScheduleState {}

#[derive(Serialize, Deserialize)]
struct StoredTiming {
    #[serde(flatten)]
    timing: Timing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    paused_before: Option<Timestamp>,
}

impl Stored for Schedule {
    type Table = tables::Schedules;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::KEY, &self.key)
            .pack(
                Col::TIMING,
                &StoredTiming { timing: self.timing.clone(), paused_before: self.paused_before },
            )
            .set(Col::QUEUE, &self.queue)
            .set(Col::CONVERSATION, &self.conversation)
            .set(Col::PAYLOAD, &self.payload)
            .pack(Col::MISSED, &self.missed)
            .set(Col::STATE, &self.state)
            .set(Col::NEXT_AT, &self.next_at)
            .set(Col::ERROR, &self.error)
            .revision(Col::ID, self.revision)
            .set(Col::FINISHED_AT, &self.finished_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        let StoredTiming { timing, paused_before } = row.unpack(Col::TIMING)?;
        Ok(Self {
            key: row.get(Col::KEY)?,
            timing,
            paused_before,
            queue: row.get(Col::QUEUE)?,
            conversation: row.get(Col::CONVERSATION)?,
            payload: row.get(Col::PAYLOAD)?,
            missed: row.unpack(Col::MISSED)?,
            state: row.get(Col::STATE)?,
            next_at: row.get(Col::NEXT_AT)?,
            error: row.get(Col::ERROR)?,
            revision: row.revision(Col::ID)?,
            finished_at: row.get(Col::FINISHED_AT)?,
        })
    }
}

#[async_trait]
impl ScheduleStore for Optional<'_> {
    async fn put_schedule(
        &self,
        owner: &Owner,
        schedule: NewSchedule,
        expected: Option<Revision>,
    ) -> Result<Revised<Schedule>> {
        writing!(self.with(Schedules)?, "put_schedule", |cx, owner, schedule, expected| {
            cx.decide(of(owner).with(Col::KEY, &schedule.key), |current, now| {
                schedule.to_schedule(current, *expected, now)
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
        writing!(
            self.with(Schedules)?,
            "set_schedule_paused",
            |cx, owner, key, paused, expected| {
                cx.decide(of(owner).with(Col::KEY, key), |current, now| {
                    Ok(Schedule::set_paused(current, *paused, *expected, now))
                })
            }
        )
    }

    async fn schedule(&self, owner: &Owner, key: &Key) -> Result<Option<Schedule>> {
        reading!(self.with(Schedules)?, "schedule", |cx, owner, key| {
            cx.find(of(owner).with(Col::KEY, key))
        })
    }

    async fn schedules(&self, owner: &Owner, page: PageRequest) -> Result<Page<Schedule>> {
        reading!(self.with(Schedules)?, "schedules", |cx, owner, page| {
            cx.list(of(owner), by_id(Order::OldestFirst), page)
        })
    }

    async fn delete_schedule(&self, owner: &Owner, key: &Key) -> Result<bool> {
        writing!(self.with(Schedules)?, "delete_schedule", |cx, owner, key| {
            cx.remove::<Schedule>(of(owner).with(Col::KEY, key))
        })
    }

    async fn fire_due(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        let store = self.with(Schedules)?;
        let mut advanced = 0;
        for id in reading!(store, "fire_due", |cx, scope, limit| due(cx, scope, *limit))? {
            advanced += u64::from(match writing!(store, "fire_due", |cx, id| fire(cx, id)) {
                Err(error @ (Error::Invalid(_) | Error::Conflict(_) | Error::NotFound(_))) => {
                    let error = FailureText::new(error.to_string());
                    writing!(store, "fire_due", |cx, id, error| halt(cx, id, error))?
                }
                fired => fired?,
            });
        }
        Ok(advanced)
    }

    async fn purge_schedules(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Schedules)?, "purge_schedules", |cx, purge| {
            cx.purge_old(tables::Schedules, Col::FINISHED_AT, purge)
        })
    }

    async fn erase_schedules(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Schedules)?, "erase_schedules", |cx, owner, limit| {
            cx.erase_owner(&[tables::Schedules::ROLE], owner, *limit)
        })
    }
}

async fn due(cx: &mut Cx<'_>, scope: &Scope, limit: Limit) -> Result<Vec<String>> {
    let (table, now) = (cx.table::<Schedule>(), cx.now().await?);
    let due = table.in_scope(scope).and(table.col(Col::NEXT_AT).is_before("<=", now));
    let due =
        Select::new(table, due, limit.get()).only(&[Col::ID]).order_by(&[Col::NEXT_AT], "ASC");
    due.all(cx).await?.iter().map(|row| Ok(row.get(Col::ID)?)).collect()
}

/// Says whether the schedule was still due once it was locked.
async fn fire(cx: &mut Cx<'_>, id: &String) -> Result<bool> {
    let (table, now) = (cx.table::<Schedule>(), cx.now().await?);
    let due = table.is(Col::ID, id).and(table.col(Col::NEXT_AT).is_before("<=", now));
    let Some(row) = Select::new(table, due, 1).lock(Lock::Wait).first(cx).await? else {
        return Ok(false);
    };
    let read = row.owner().and_then(|owner| Ok((owner, Schedule::read(&row)?)));
    let (owner, schedule) = read.map_err(|row| Error::invalid("schedule", row.reason))?;
    let (next, events) = schedule.fire(now)?;
    enqueue_firings(cx, &owner, &schedule, &events).await?;
    cx.replace(of(&owner).with(Col::ID, id), &schedule, &next).await?;
    Ok(true)
}

async fn halt(cx: &mut Cx<'_>, id: &String, error: &FailureText) -> Result<bool> {
    let (table, now) = (cx.table::<Schedule>(), cx.now().await?);
    let due = table.is(Col::ID, id).and(table.col(Col::NEXT_AT).is_before("<=", now));
    let paused = Cells::new()
        .set(Col::STATE, &ScheduleState::Paused)
        .set(Col::NEXT_AT, &None::<Timestamp>)
        .set(Col::ERROR, error);
    Ok(cx.update(table, &paused, due).await? > 0)
}
