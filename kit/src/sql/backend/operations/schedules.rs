//! Schedules. A transaction that fires some locks them, and then their lanes.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Feature::Schedules;
use crate::operations::{NewSchedule, Schedule, ScheduleState, ScheduleStore, Timing};
use crate::runtime::Order;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select, Stored, by_id, of};
use crate::sql::runtime::{Due, Firings, advance_due, enqueue_firings};
use crate::sql::statement::Sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, Typed, tables};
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
        advance_due::<Schedule>(self.with(Schedules)?, scope, limit).await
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

#[async_trait]
impl Due for Schedule {
    type Table = tables::Schedules;
    const CALL: &'static str = "fire_due";
    const CONVERSATION: Col<tables::Schedules> = Col::CONVERSATION;

    async fn due<'t>(cx: &mut Cx<'t>, scope: &Scope) -> Result<Select<'t, tables::Schedules>> {
        let (table, now) = (cx.table::<Self>(), cx.now().await?);
        let due = Select::new(table, table.in_scope(scope).and(is_due(table, now)), 1);
        Ok(due.only(&[Col::ID, Col::OWNER, Col::CONVERSATION]).order_by(&[Col::NEXT_AT], "ASC"))
    }

    async fn advance(cx: &mut Cx<'_>, ids: &[String], lock: Lock) -> Result<usize> {
        let (table, now) = (cx.table::<Self>(), cx.now().await?);
        let still =
            Select::new(table, table.col(Col::ID).is_in(ids).and(is_due(table, now)), ids.len());
        let (mut rows, _) = still.lock(lock).up_to(cx, ids.len()).await?;
        rows.sort_by_cached_key(|row| {
            (row.get::<Timestamp>(Col::NEXT_AT).ok(), row.get::<String>(Col::ID).ok())
        });
        let (mut firings, mut changes) = (Vec::new(), Vec::new());
        for row in &rows {
            let read = row.owner().and_then(|owner| Ok((owner, Self::read(row)?)));
            let (owner, schedule) = read.map_err(|row| Error::invalid("schedule", row.reason))?;
            let (next, events) = schedule.fire(now)?;
            let this = table.is(Col::ID, &row.get::<String>(Col::ID)?);
            changes.push(next.cells().changed_from(&schedule.cells()).map(|cells| (this, cells)));
            firings.push(Firings { owner, schedule, events });
        }
        let fired = enqueue_firings(cx, &firings, lock).await?;
        let changes =
            changes.into_iter().zip(&fired).filter_map(|(change, fired)| change.filter(|_| *fired));
        let changes = Vec::from_iter(changes);
        cx.update_each(table, &changes).await?;
        Ok(fired.iter().filter(|fired| **fired).count())
    }

    async fn on_refused(cx: &mut Cx<'_>, id: &str, error: &Error) -> Result<bool> {
        let (table, now) = (cx.table::<Self>(), cx.now().await?);
        let paused = Cells::new()
            .set(Col::STATE, &ScheduleState::Paused)
            .set(Col::NEXT_AT, &None::<Timestamp>)
            .set(Col::ERROR, &FailureText::new(error.to_string()));
        Ok(cx
            .update(table, &paused, table.is(Col::ID, &id.to_owned()).and(is_due(table, now)))
            .await?
            > 0)
    }
}

fn is_due(table: Typed<'_, tables::Schedules>, now: Timestamp) -> Sql {
    table.col(Col::NEXT_AT).is_before("<=", now)
}
