use super::after;
use super::heads::{Heads, LEASED};
use crate::Result;
use crate::limits::BATCH_ITEMS;
use crate::runtime::ClaimRequest;
use crate::sql::query::Context;
use crate::sql::runtime::queues::claim::Leased;
use crate::sql::runtime::queues::{Tables, pauses};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::tables::Pauses;
use crate::sql::value::Reader;

/// The leases, and the line that the next claim is to go on from. It is `None`, with nothing leased, if a
/// delay or a lease has run out, or if a due lane is paused, or its head is missing, large, or out of attempts.
///
/// A lane is updated by the `ctid` of the version that was locked. If that version is newer than
/// the statement's snapshot, and so of the items read, the update cannot see it and passes over
/// the lane, as it does over a locked one.
pub(in crate::sql::runtime::queues) async fn claim(
    cx: &mut Context<'_>,
    tables: Tables<'_>,
    request: &ClaimRequest,
    last: &str,
) -> Result<Option<(Vec<Leased>, String)>> {
    let (heads, now, limit) = (Heads::new(cx, tables, request), cx.now_sql(), request.limit.get());
    let ready = tables.due_by(&request.queue, &now);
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
         {head}, \
         verdict AS MATERIALIZED ( \
           SELECT CAST(CAST({expired} IS NULL AND {waited} IS NULL AND NOT {is_paused} \
                  AND NOT ({has_paused_owners} AND EXISTS (SELECT 1 FROM due \
                           WHERE (SELECT true FROM {pauses} WHERE owner = due.line LIMIT 1))) \
                  AND (SELECT count(*) FROM due) \
                  = (SELECT count(*) FROM head WHERE \"(usual)\" = 1) AS int) AS bigint) AS usual, \
                  CASE WHEN (SELECT count(*) FROM due) < {limit} THEN '' ELSE COALESCE( \
                    (SELECT line FROM two ORDER BY lap DESC, line DESC LIMIT 1), {middle}) END AS last, \
                  {until} AS until), \
         leased AS ( \
           UPDATE {lanes} l SET \
             head_seq = head.\"(seq)\", item = head.\"(id)\", token = head.\"(token)\", \
             worker = {worker}, attempts = l.attempts + 1, max_attempts = head.\"(cap)\", \
             vanished = GREATEST(l.vanished, CAST(l.item IS NOT NULL AS int)), \
             available_at = (SELECT until FROM verdict), line = '' \
           FROM head \
           WHERE l.ctid = CAST(head.\"(version)\" AS tid) AND head.\"(usual)\" = 1 \
             AND (SELECT usual FROM verdict) = 1 \
           RETURNING {LEASED}) \
         SELECT leased.*, verdict.usual, verdict.last FROM verdict LEFT JOIN leased ON true",
        lanes = tables.lanes,
        head = heads.query(cx),
        LEASED,
        one = next_lanes(tables, &ready, &last, half),
        two = next_lanes(tables, &others, &middle, limit - half),
        middle,
        expired,
        waited,
        is_paused = tables.is_paused(cx, &request.queue),
        has_paused_owners = pauses::is_any_owner_paused(cx),
        pauses = cx.layout.table(Pauses),
        limit,
        most = Sql::raw(BATCH_ITEMS.to_string()),
        worker = Sql::text_value(request.worker.as_str()),
        until = after(&now, request.lease),
    );
    let (leased, mut verdicts) = heads.lease(cx, &statement, &[Reader::Int, Reader::Text]).await?;
    let Some(mut verdict) = verdicts.pop() else { return Ok(None) };
    Ok(verdict.next::<bool>()?.then_some((leased, verdict.next()?)))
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
    let past = scan("0", sql!("line > {last}", last));
    if !tables.share.wraps() {
        return past;
    }
    sql!(
        "{past} UNION ALL {wrapped} LIMIT (SELECT {count})",
        past,
        wrapped = scan("1", sql!("line > '' AND line <= {last}", last)),
        count,
    )
}
