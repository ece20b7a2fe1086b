//! Reading the queues.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::{Tables, items};
use crate::rows::{Stretch, Value};
use crate::runtime::{Direction, Item, ItemId, ItemQuery, ItemState, Order, QueueName, QueueStats};
use crate::sql::query::{Context, Select};
use crate::sql::runtime::deliveries;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, TableRow, tables};
use crate::sql::value::Reader;
use crate::{Owner, Page, PageRequest, Result, Scope, Unreadable};

pub(in crate::sql::runtime) async fn item(
    cx: &mut Context<'_>,
    direction: Direction,
    owner: &Owner,
    id: ItemId,
) -> Result<Option<Item>> {
    let tables = Tables::of(cx, direction);
    let filter = tables.items.owned_by(owner).and(tables.items.is(Col::ID, &id));
    let row = tables.with_lanes(cx, filter).first(cx).await?;
    let mut item = row.as_ref().map(read_with_lane).transpose()?;
    deliveries::attach(cx, owner, item.as_mut_slice()).await?;
    Ok(item)
}

pub(super) async fn items(
    cx: &mut Context<'_>,
    owner: &Owner,
    query: &ItemQuery,
    request: &PageRequest,
) -> Result<Page<Item>> {
    let tables = Tables::of(cx, query.direction);
    let Tables { items, lanes, .. } = tables;
    let filter = items.owned_by(owner).and(items.is(Col::QUEUE, &query.queue));
    let filter = filter.and(tables.in_state(query.state));
    let leased = tables.leased(cx);
    let filter = match query.state {
        // The running lanes lead to these, however many items are pending.
        ItemState::Leased => {
            let running = sql!("({lanes.line} = '' OR {lanes.line} IS NULL)", lanes);
            filter.and(lanes.is(Col::QUEUE, &query.queue)).and(running).and(leased)
        }
        // A planner takes `= 0` to pass few rows, and would then read and sort them all.
        ItemState::Pending => filter.and(sql!("CASE WHEN {leased} THEN 1 ELSE 0 END <> 1", leased)),
        _ => filter,
    };
    let select = tables.with_lanes(cx, filter);
    let select = if query.state == ItemState::Leased { select.unsteered() } else { select };
    let mut page = list(cx, select, &("items", owner, query), request).await?.into_page()?;
    deliveries::attach(cx, owner, &mut page.records).await?;
    Ok(page)
}

pub(super) async fn dead_items(
    cx: &mut Context<'_>,
    direction: Direction,
    scope: &Scope,
    queue: &QueueName,
    request: &PageRequest,
) -> Result<Stretch<Item>> {
    let tables = Tables::of(cx, direction);
    let select = tables.with_lanes(cx, tables.dead(scope, queue));
    list(cx, select, &("dead", direction, scope, queue), request).await
}

async fn list(
    cx: &mut Context<'_>,
    select: Select<'_, tables::Items>,
    query: &(impl Serialize + Sync),
    request: &PageRequest,
) -> Result<Stretch<Item>> {
    let by_id = (&[Col::ID][..], Order::OldestFirst);
    select.stretch(cx, query, by_id, request, read_with_lane).await
}

/// One statement, so that the counts are of one moment.
pub(in crate::sql::runtime) async fn stats(
    cx: &mut Context<'_>,
    direction: Direction,
    scope: &Scope,
    queue: &QueueName,
) -> Result<QueueStats> {
    let tables = Tables::of(cx, direction);
    let Tables { items, lanes, .. } = tables;
    let now = cx.now_sql();
    let busy = lanes.in_scope(scope).and(lanes.is(Col::QUEUE, queue)).and(tables.has_head());
    // After a burst the index still has the entries of finished lanes, and MariaDB would read every lane.
    let hint = match scope {
        Scope::All => Sql::raw(cx.dialect.index_hint(Some(&lanes.index_name("line")))),
        Scope::Owner(_) => Sql::default(),
    };
    let open = sql!(
        "{lanes}{hint} JOIN {items} ON {in_lane} AND {items.seq} >= {lanes.head_seq} \
         WHERE {busy} AND {open}",
        lanes,
        hint,
        items,
        in_lane = tables.in_lane(cx.dialect, lanes.col(Col::ID).sql()),
        busy,
        open = tables.is_open(),
    );
    let created_at = items.col(Col::CREATED_AT);
    // A head that waits for a retry, or is being retried, has not been due since it was created.
    let since_created = sql!(
        "MIN(CASE WHEN {items.seq} > {lanes.head_seq} \
                    OR ({lanes.available_at} > {now} AND {lanes.item} IS NOT NULL AND {lanes.attempts} = 1) \
                  THEN {created_at} END)",
        items,
        lanes,
        now,
        created_at,
    );
    let (oldest, time) = created_at.select(since_created);
    let query = sql!(
        "SELECT (SELECT COUNT(*) FROM {lanes}{hint} WHERE {busy} AND {lanes.available_at} <= {now} \
                   AND {lanes.head_seq} <= {lanes.tail_seq}), \
                (SELECT COUNT(*) FROM {lanes}{hint} \
                 WHERE {busy} AND {lanes.available_at} > {now} AND {lanes.item} IS NOT NULL), \
                (SELECT COUNT(*) FROM {items} WHERE {dead}), \
                {now}, COUNT(*), {oldest}, \
                MIN(CASE WHEN {lanes.available_at} <= {now} THEN {lanes.available_at} END) \
         FROM {open}",
        lanes,
        hint,
        items,
        busy,
        now,
        dead = tables.dead(scope, queue),
        oldest,
        open,
    );
    let readers =
        [Reader::Int, Reader::Int, Reader::Int, Reader::Int, Reader::Int, time, Reader::Int];
    let mut row = cx.row(&query, &readers).await?;
    let (ready, leased, dead) = (row.next()?, row.next()?, row.next()?);
    let (now, open): (Timestamp, u64) = (row.next()?, row.next()?);
    let created = match created_at.decode(row.next()?) {
        Ok(Value::Time(oldest)) => Some(oldest),
        _ => None,
    };
    let oldest = created.into_iter().chain(row.next::<Option<Timestamp>>()?).min();
    let oldest_age =
        oldest.map(|since| Duration::try_from(now.duration_since(since)).unwrap_or_default());
    Ok(QueueStats { ready, pending: open.saturating_sub(leased), leased, dead, oldest_age })
}

impl<'t> Tables<'t> {
    pub fn dead(&self, scope: &Scope, queue: &QueueName) -> Sql {
        let in_queue = self.items.in_scope(scope).and(self.items.is(Col::QUEUE, queue));
        in_queue.and(self.in_state(ItemState::Dead))
    }

    /// Items, joined to their lanes, that are under a lease which has not run out.
    pub fn leased(&self, cx: &Context<'_>) -> Sql {
        sql!(
            "{lanes.head_seq} = {items.seq} AND {lanes.item} IS NOT NULL \
             AND {lanes.available_at} > {now}",
            lanes = self.lanes,
            items = self.items,
            now = cx.now_sql(),
        )
    }

    /// Items with what their lanes know of them.
    pub fn with_lanes(&self, cx: &Context<'_>, filter: Sql) -> Select<'t, tables::Items> {
        let Self { items, lanes, .. } = *self;
        let leased = sql!("CASE WHEN {leased} THEN 1 ELSE 0 END", leased = self.leased(cx));
        let attempts = sql!(
            "CASE WHEN {lanes.head_seq} = {items.seq} THEN {lanes.attempts} END",
            lanes,
            items
        );
        Select::new(items, filter, 1)
            .join(sql!("LEFT JOIN {lanes} ON {lanes.id} = {items.lane}", lanes, items))
            .extra(Col::extra("(leased)"), cx.dialect.to_int(leased), Reader::Int)
            .extra(Col::extra("(attempts)"), cx.dialect.to_int(attempts), Reader::Int)
    }
}

pub(in crate::sql::runtime) fn read_with_lane(
    row: &TableRow<'_, tables::Items>,
) -> Result<Item, Unreadable> {
    let mut item = items::read(row)?;
    if item.state.is_open() {
        item.attempts = row.get::<Option<u16>>(Col::extra("(attempts)"))?.unwrap_or(0);
        if row.get(Col::extra("(leased)"))? {
            item.state = ItemState::Leased;
        }
    }
    Ok(item)
}
