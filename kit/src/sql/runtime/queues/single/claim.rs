use jiff::Timestamp;

use super::after;
use crate::Result;
use crate::limits::{BATCH_BYTES, BATCH_ITEMS};
use crate::runtime::{Claim, ClaimRequest, Direction, Item, ItemState, Lease};
use crate::sql::conn::Scalars;
use crate::sql::query::Context;
use crate::sql::runtime::queues::claim::Leased;
use crate::sql::runtime::queues::{Tables, items, notes};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::Col;
use crate::sql::value::Reader;

/// What the statement returns after an item's own columns: those of `head`, then of its lane.
const AFTER_ITEM: [Reader; 14] = {
    use Reader::{Int, Text};
    [Text, Int, Int, Int, Int, Int, Text, Text, Text, Text, Int, Int, Int, Int]
};

/// `None`, with nothing leased, if a due lane's head is missing, large, or out of attempts.
///
/// A lane is updated by the `ctid` of the version that was locked. If that version is newer than
/// the statement's snapshot, and so of the items read, the update cannot see it and passes over
/// the lane, as it does over a locked one.
pub(in crate::sql::runtime::queues) async fn claim(
    cx: &mut Context<'_>,
    direction: Direction,
    request: &ClaimRequest,
) -> Result<Option<Vec<Leased>>> {
    let tables = Tables::of(cx, direction);
    let Tables { items, lanes, .. } = tables;
    let item = tables.open_from("", 0, 1);
    let (size, projection) = (item.size(cx.dialect), item.projection(cx.dialect, None));
    let (now, limit) = (cx.now_sql(), request.limit.get());
    let statement = sql!(
        "WITH due AS MATERIALIZED ( \
           SELECT * FROM ( \
             SELECT ctid AS version, id, head_seq, attempts, token, available_at FROM {lanes} \
             WHERE {in_queue} AND available_at <= {now} \
             ORDER BY available_at LIMIT (SELECT {limit}) FOR NO KEY UPDATE SKIP LOCKED) l \
           LIMIT {most}), \
         head AS MATERIALIZED ( \
           SELECT h.* FROM due, LATERAL ( \
             SELECT {columns}, CAST(due.version AS text) AS \"(version)\", due.available_at, \
                    CAST({items.seq} AS bigint) AS \"(seq)\", \
                    CAST({items.max_attempts} AS bigint) AS \"(cap)\", \
                    CAST(CASE WHEN {items.settled_by} LIKE '{noted}%' \
                              THEN 1 ELSE 0 END AS bigint) AS \"(noted)\", \
                    CAST(CASE WHEN due.attempts < {items.max_attempts} AND {size} <= {inline} \
                               AND {items.id} IS NOT NULL \
                               AND ({items.seq} = due.head_seq OR due.attempts = 0) \
                              THEN 1 ELSE 0 END AS bigint) AS \"(usual)\", \
                    CAST({items.id} AS text) AS \"(id)\" \
             FROM {items} WHERE {in_lane} AND {items.seq} >= due.head_seq AND {open} \
             ORDER BY {items.seq} LIMIT 1) h), \
         verdict AS MATERIALIZED ( \
           SELECT CAST(CAST((SELECT count(*) FROM due) \
                  = (SELECT count(*) FROM head WHERE \"(usual)\" = 1) AS int) AS bigint) AS usual), \
         leased AS ( \
           UPDATE {lanes} l SET \
             head_seq = head.\"(seq)\", item = head.\"(id)\", token = CAST(gen_random_uuid() AS text), \
             worker = {worker}, attempts = l.attempts + 1, max_attempts = head.\"(cap)\", \
             vanished = GREATEST(l.vanished, CAST(l.item IS NOT NULL AS int)), \
             available_at = {until} \
           FROM head \
           WHERE l.ctid = CAST(head.\"(version)\" AS tid) AND head.\"(usual)\" = 1 \
             AND (SELECT usual FROM verdict) = 1 \
           RETURNING head.*, l.token, l.owner, l.conversation, l.attempts, l.vanished, l.available_at) \
         SELECT leased.*, verdict.usual FROM verdict LEFT JOIN leased ON true",
        items,
        lanes,
        in_queue = lanes.is(Col::QUEUE, &request.queue),
        now,
        limit,
        most = Sql::raw(BATCH_ITEMS.to_string()),
        columns = projection.list,
        noted = notes::EFFECTS_UNKNOWN,
        size,
        inline = BATCH_BYTES / limit,
        in_lane = tables.in_lane(cx.dialect, Sql::raw("due.id")),
        open = tables.in_state(ItemState::Pending),
        worker = Sql::text_value(request.worker.as_str()),
        until = after(&now, request.lease),
    );
    let readers: Vec<_> = projection.readers.iter().cloned().chain(AFTER_ITEM).collect();
    let mut leased = Vec::new();
    for mut row in cx.conn.query(&statement, &readers).await? {
        let usual: bool = Scalars::from(row.split_off(row.len().saturating_sub(1))).next()?;
        let mut rest = Scalars::from(row.split_off(projection.readers.len().min(row.len())));
        let Some(_version) = rest.next::<Option<String>>()? else {
            return Ok(usual.then(Vec::new));
        };
        let since: i64 = rest.next()?;
        let mut rest = rest.skip(2);
        let is_noted: bool = rest.next()?;
        let mut rest = rest.skip(1);
        let (id, token, owner, conversation) =
            (rest.next(), rest.next()?, rest.next()?, rest.next()?);
        let (attempts, vanished, expires_at): (_, _, Timestamp) =
            (rest.next()?, rest.next()?, rest.next()?);
        // An item whose very id is corrupt is left to a later claim, which finds it out of attempts.
        let Ok(item) = id else { continue };
        let lease =
            Lease { direction, owner, queue: request.queue.clone(), conversation, item, token };
        leased.push((
            since,
            match items::read(&projection.decode(row)) {
                Ok(item) => {
                    let item = Item { attempts, ..items::under(&lease, item) };
                    let claim = Claim::new(lease, item, expires_at, vanished || is_noted);
                    Leased::Claim(Box::new(claim.vanished(vanished)))
                }
                Err(_) => Leased::Unreadable(lease),
            },
        ));
    }
    leased.sort_by_key(|(since, _)| *since);
    Ok(Some(leased.into_iter().map(|(_, leased)| leased).collect()))
}
