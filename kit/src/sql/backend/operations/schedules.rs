//! Schedules. Each fires in a transaction of its own, which locks it and then its lane.

use async_trait::async_trait;
use jiff::Timestamp;
use storewright_roles::{Role, SCHEDULES};

use crate::Feature::Schedules;
use crate::operations::{NewSchedule, Schedule, ScheduleState, ScheduleStore};
use crate::runtime::Direction;
use crate::sql::dialect::Lock;
use crate::sql::query::{BY_ID, Cx, Select, Stored, of};
use crate::sql::runtime::enqueue;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{
    Error, FailureText, Key, Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision,
    Scope, Unreadable,
};

impl Textual for ScheduleState {}

impl Stored for Schedule {
    const ROLE: &'static Role = &SCHEDULES;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("key", &self.key)
            .pack("timing", &self.timing)
            .set("queue", &self.queue)
            .set("conversation", &self.conversation)
            .set("payload", &self.payload)
            .pack("missed", &self.missed)
            .set("state", &self.state)
            .set("next_at", &self.next_at)
            .set("error", &self.error)
            .revision("id", self.revision)
            .set("finished_at", &self.finished_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            key: row.get("key")?,
            timing: row.unpack("timing")?,
            queue: row.get("queue")?,
            conversation: row.get("conversation")?,
            payload: row.get("payload")?,
            missed: row.unpack("missed")?,
            state: row.get("state")?,
            next_at: row.get("next_at")?,
            error: row.get("error")?,
            revision: row.revision("id")?,
            finished_at: row.get("finished_at")?,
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
            cx.decide(of(owner).with("key", &schedule.key), |current, now| {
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
                cx.decide(of(owner).with("key", key), |current, now| {
                    Ok(Schedule::set_paused(current, *paused, *expected, now))
                })
            }
        )
    }

    async fn schedule(&self, owner: &Owner, key: &Key) -> Result<Option<Schedule>> {
        reading!(self.with(Schedules)?, "schedule", |cx, owner, key| {
            cx.find(of(owner).with("key", key))
        })
    }

    async fn schedules(&self, owner: &Owner, page: PageRequest) -> Result<Page<Schedule>> {
        reading!(self.with(Schedules)?, "schedules", |cx, owner, page| {
            cx.list(of(owner), BY_ID, page)
        })
    }

    async fn delete_schedule(&self, owner: &Owner, key: &Key) -> Result<bool> {
        writing!(self.with(Schedules)?, "delete_schedule", |cx, owner, key| {
            cx.remove::<Schedule>(of(owner).with("key", key))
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
            cx.purge_old(&SCHEDULES, "finished_at", purge)
        })
    }

    async fn erase_schedules(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Schedules)?, "erase_schedules", |cx, owner, limit| {
            cx.erase_owner(&[&SCHEDULES], owner, *limit)
        })
    }
}

async fn due(cx: &mut Cx<'_>, scope: &Scope, limit: Limit) -> Result<Vec<String>> {
    let (table, now) = (cx.table::<Schedule>(), cx.now().await?);
    let due = table.in_scope(scope).and(table.col("next_at").is_before("<=", now));
    let due = Select::new(table, due, limit.get()).only(&["id"]).order_by(&["next_at"], "ASC");
    due.all(cx).await?.iter().map(|row| Ok(row.get("id")?)).collect()
}

/// Says whether the schedule was still due once it was locked.
async fn fire(cx: &mut Cx<'_>, id: &String) -> Result<bool> {
    let (table, now) = (cx.table::<Schedule>(), cx.now().await?);
    let due = table.is("id", id).and(table.col("next_at").is_before("<=", now));
    let Some(row) = Select::new(table, due, 1).lock(Lock::Wait).first(cx).await? else {
        return Ok(false);
    };
    let read = row.owner().and_then(|owner| Ok((owner, Schedule::read(&row)?)));
    let (owner, schedule) = read.map_err(|row| Error::invalid("schedule", row.reason))?;
    let (next, events) = schedule.fire(now)?;
    enqueue(cx, Direction::Inbound, &owner, &events).await?;
    cx.replace(of(&owner).with("id", id), &schedule, &next).await?;
    Ok(true)
}

async fn halt(cx: &mut Cx<'_>, id: &String, error: &FailureText) -> Result<bool> {
    let (table, now) = (cx.table::<Schedule>(), cx.now().await?);
    let due = table.is("id", id).and(table.col("next_at").is_before("<=", now));
    let paused = Cells::new()
        .set("state", &ScheduleState::Paused)
        .set("next_at", &None::<Timestamp>)
        .set("error", error);
    Ok(cx.update(table, &paused, due).await? > 0)
}
