//! Begins and saves many steps in one statement, on PostgreSQL's built-in table.

use std::collections::HashMap;

use super::record::{Step, StepKey};
use crate::runtime::{Direction, Lease, StepId, ToolStep};
use crate::sql::conn::scalars;
use crate::sql::query::Context;
use crate::sql::runtime::arrays::{optional_json, size_of_batch, texts};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::lane_of;
use crate::sql::table::tables;
use crate::sql::value::Reader;
use crate::{Result, Written};

/// The `steps` are all different, and sorted. It writes one only under a lease that it has locked, and
/// leaves out each that it has not written, such as one that a replay finds done.
pub(super) async fn record(
    cx: &mut Context<'_>,
    steps: &[&Step],
) -> Result<Vec<Option<Written<ToolStep>>>> {
    let each = |text: fn(&Step) -> String| texts(steps.iter().map(|step| text(step)));
    let leases = |text: fn(&Lease) -> String| {
        texts(steps.iter().map(|step| step.call.lease().map(text).unwrap_or_default()))
    };
    let arrays = [
        each(|_| StepId::generate().to_string()),
        each(|step| step.owner.to_string()),
        each(|step| step.call.conversation.to_string()),
        each(|step| step.call.run.to_string()),
        each(|step| step.call.name.to_string()),
        each(|step| step.call.tool.to_string()),
        each(|step| step.call.input.to_string()),
        optional_json(steps.iter().map(|step| step.result.as_ref())),
        leases(lane_of),
        leases(|lease| lease.item.to_string()),
        leases(|lease| lease.token.to_string()),
    ];
    let statement = sql!(
        "INSERT INTO {steps} AS s \
           (id, owner, conversation, run, step, tool, input_digest, result, created_at, updated_at) \
         SELECT CAST(id AS uuid), owner, conversation, run, step, tool, input, NULLIF(result, ''), {now}, {now} \
         FROM (SELECT * FROM unnest({arrays}) \
               u (id, owner, conversation, run, step, tool, input, result, lane, item, token) LIMIT {count}) w \
         WHERE w.lane = '' OR (SELECT true FROM {lanes} \
                               WHERE id = w.lane AND item = w.item AND token = w.token FOR SHARE SKIP LOCKED) \
         ON CONFLICT (owner, run, step) DO UPDATE SET result = excluded.result, updated_at = excluded.updated_at \
         WHERE s.result IS NULL AND excluded.result IS NOT NULL AND s.conversation = excluded.conversation \
           AND s.tool = excluded.tool AND s.input_digest = excluded.input_digest \
         RETURNING owner, run, step, CAST(id AS text), created_at, updated_at",
        steps = cx.layout.table(tables::ToolSteps),
        now = cx.now_sql(),
        arrays = Sql::join(", ", arrays),
        count = size_of_batch(cx, steps.len()),
        lanes = cx.layout.queues(Direction::Inbound).1,
    );
    let readers =
        [Reader::Text, Reader::Text, Reader::Text, Reader::Text, Reader::Int, Reader::Int];
    let mut written = HashMap::<StepKey, _>::new();
    for mut row in scalars(cx.conn, &statement, &readers).await? {
        written.insert(
            (row.next()?, row.next()?, row.next()?),
            (row.next()?, row.next()?, row.next()?),
        );
    }
    let answer = |step: &&Step| {
        let (id, created_at, updated_at) = written.remove(&step.key())?;
        let begun = ToolStep::new(step.owner.clone(), step.call.clone(), created_at);
        Some(Written::New(ToolStep { id, result: step.result.clone(), updated_at, ..begun }))
    };
    Ok(steps.iter().map(answer).collect())
}
