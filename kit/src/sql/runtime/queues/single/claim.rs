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
use crate::sql::store::child_of_lane;
use crate::sql::table::Col;
use crate::sql::value::Reader;

/// What the statement returns after an item's own columns: those of `head`, of its lane, and of `verdict`.
const AFTER_ITEM: [Reader; 16] = {
    use Reader::{Int, Text};
    [Text, Int, Int, Int, Int, Int, Text, Text, Text, Text, Int, Int, Int, Text, Int, Text]
};

/// The leases, and the line that the next claim is to go on from. It is `None`, with nothing leased, if a
/// delay or a lease has run out, or if a due lane's head is missing, large, or out of attempts.
///
/// A lane is updated by the `ctid` of the version that was locked. If that version is newer than
/// the statement's snapshot, and so of the items read, the update cannot see it and passes over
/// the lane, as it does over a locked one.
pub(in crate::sql::runtime::queues) async fn claim(
    cx: &mut Context<'_>,
    direction: Direction,
    request: &ClaimRequest,
    last: &str,
) -> Result<Option<(Vec<Leased>, String)>> {
    let tables = Tables::of(cx, direction);
    let Tables { items, lanes, .. } = tables;
    let item = tables.open_from("", 0, 1);
    let (size, projection) = (item.size(cx.dialect), item.projection(cx.dialect, None));
    let (now, limit) = (cx.now_sql(), request.limit.get());
    let ready = lanes.is(Col::QUEUE, &request.queue).and(sql!("available_at <= {now}", now));
    let (last, half) = (Sql::text_value(last), limit.div_ceil(2));
    let others = sql!(
        "{ready} AND (SELECT count(*) FROM one) = {half} AND id NOT IN (SELECT id FROM one)",
        ready,
        half
    );
    let middle = Sql::raw("(SELECT line FROM middle)");
    let [expired, waited] = tables.fallen_due(cx, &request.queue);
    let statement = sql!(
        "WITH one AS MATERIALIZED ({one}), \
         middle AS MATERIALIZED (SELECT line FROM one ORDER BY lap DESC, line DESC LIMIT 1), \
         two AS MATERIALIZED ({two}), \
         due AS MATERIALIZED ( \
           SELECT * FROM (SELECT * FROM one UNION ALL SELECT * FROM two) l LIMIT {most}), \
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
           SELECT CAST(CAST({expired} IS NULL AND {waited} IS NULL AND (SELECT count(*) FROM due) \
                  = (SELECT count(*) FROM head WHERE \"(usual)\" = 1) AS int) AS bigint) AS usual, \
                  CASE WHEN (SELECT count(*) FROM due) < {limit} THEN '' ELSE COALESCE( \
                    (SELECT line FROM two ORDER BY lap DESC, line DESC LIMIT 1), {middle}) END AS last), \
         leased AS ( \
           UPDATE {lanes} l SET \
             head_seq = head.\"(seq)\", item = head.\"(id)\", token = CAST(gen_random_uuid() AS text), \
             worker = {worker}, attempts = l.attempts + 1, max_attempts = head.\"(cap)\", \
             vanished = GREATEST(l.vanished, CAST(l.item IS NOT NULL AS int)), \
             available_at = {until}, line = '' \
           FROM head \
           WHERE l.ctid = CAST(head.\"(version)\" AS tid) AND head.\"(usual)\" = 1 \
             AND (SELECT usual FROM verdict) = 1 \
           RETURNING head.*, l.token, l.owner, l.conversation, l.attempts, l.vanished, l.available_at, \
                     l.id) \
         SELECT leased.*, verdict.usual, verdict.last FROM verdict LEFT JOIN leased ON true",
        items,
        lanes,
        one = next_lanes(tables, &ready, &last, half),
        two = next_lanes(tables, &others, &middle, limit - half),
        middle,
        expired,
        waited,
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
    let (mut leased, mut last) = (Vec::new(), String::new());
    for mut row in cx.conn.query(&statement, &readers).await? {
        let mut verdict = Scalars::from(row.split_off(row.len().saturating_sub(2)));
        let usual: bool = verdict.next()?;
        last = verdict.next()?;
        let mut rest = Scalars::from(row.split_off(projection.readers.len().min(row.len())));
        let Some(_version) = rest.next::<Option<String>>()? else {
            return Ok(usual.then(|| (Vec::new(), last)));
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
        let (queue, is_child) =
            (request.queue.clone(), child_of_lane(&rest.next::<String>()?).is_some());
        let lease = Lease { direction, owner, queue, conversation, item, token, is_child };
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
    Ok(Some((leased.into_iter().map(|(_, leased)| leased).collect(), last)))
}

/// Locks `count` of the lanes that are `ready`, from the lines past `last` and then from the first line on.
/// The second scan runs only if the first comes short, so no more are locked than are returned.
fn next_lanes(tables: Tables<'_>, ready: &Sql, last: &Sql, count: usize) -> Sql {
    let scan = |lap: &'static str, lines: Sql| {
        sql!(
            "SELECT * FROM ( \
               SELECT {lap} AS lap, ctid AS version, id, line, head_seq, attempts, available_at \
               FROM {lanes} WHERE {ready} AND {lines} \
               ORDER BY line, available_at LIMIT (SELECT {count}) FOR NO KEY UPDATE SKIP LOCKED) l",
            lap,
            lanes = tables.lanes,
            ready,
            lines,
            count,
        )
    };
    sql!(
        "{past} UNION ALL {wrapped} LIMIT (SELECT {count})",
        past = scan("0", sql!("line > {last}", last)),
        wrapped = scan("1", sql!("line > '' AND line <= {last}", last)),
        count,
    )
}
