//! Claims tasks, one priority at a time. That makes the due tasks a range of the index, so that a
//! claim steps over none that have finished or wait for their time.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::limits::{BATCH_BYTES, BATCH_ITEMS};
use crate::operations::{FailedTask, Task, TaskClaims, TaskId, TaskKind, TaskRequest, TaskState};
use crate::runtime::LeaseToken;
use crate::sql::conn::scalars;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select, Stored};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Cells, Col, Record, Typed, tables};
use crate::sql::value::Reader;
use crate::{FailureText, Result, Scope, Unreadable};

/// Values come with their rows up to this share of a page, which any server can send.
const INLINE_SHARE: usize = 64;

type Row<'t> = Record<'t, tables::Tasks>;

/// A claim in progress.
struct Round<'a> {
    request: &'a TaskRequest,
    now: Timestamp,
    claims: TaskClaims,
    changes: Vec<(Sql, Cells<tables::Tasks>)>,
}

pub(super) async fn claim(cx: &mut Cx<'_>, request: &TaskRequest) -> Result<TaskClaims> {
    let (table, now) = (cx.table::<Task>(), cx.now().await?);
    let mut round = Round { request, now, claims: TaskClaims::default(), changes: Vec::new() };
    let (mut wanted, mut bytes) = (request.limit.get(), 0);
    for priority in priorities(cx, &request.kind, Some(now)).await? {
        let due = of_kind(table, &request.kind).and(table.is(Col::PRIORITY, &priority));
        let due = Select::new(table, due.and(table.col(Col::AVAILABLE_AT).is_before("<=", now)), 1);
        let due = due.order_by(&[Col::AVAILABLE_AT, Col::ID], "ASC").lock(Lock::Skip);
        let due = due.sized(wanted.max(INLINE_SHARE));
        let mut readable = Vec::new();
        for row in round.named(cx, &due, wanted).await? {
            if let Err(too_large) = cx.layout.admit_row(row.size()) {
                round.fail(&row, too_large.to_string());
            } else {
                bytes += row.size();
                if bytes > BATCH_BYTES && wanted < request.limit.get() {
                    wanted = 0;
                    break;
                }
                readable.push(row);
            }
            wanted -= 1;
        }
        for row in due.complete(cx, readable).await? {
            if let Err(Unreadable { reason, .. }) = round.lease(&row) {
                round.fail(&row, reason);
            }
        }
        if wanted == 0 {
            break;
        }
    }
    cx.update_each(table, &round.changes).await?;
    Ok(round.claims)
}

impl Round<'_> {
    /// Up to `wanted` of the `due` rows. Those whose id is no task's fail, and take no place among them,
    /// since the column's type may leave no way to name them in an update.
    async fn named<'t>(
        &mut self,
        cx: &mut Cx<'_>,
        due: &Select<'t, tables::Tasks>,
        wanted: usize,
    ) -> Result<Vec<Row<'t>>> {
        let mut reach = wanted;
        loop {
            let rows = due.clone().limit(reach).outlines(cx).await?;
            let is_all = rows.len() < reach || reach > BATCH_ITEMS + wanted;
            let (mut named, nameless): (Vec<_>, Vec<_>) =
                rows.into_iter().partition(|row| row.get::<TaskId>(Col::ID).is_ok());
            if is_all || named.len() >= wanted {
                for row in &nameless {
                    let id = row.get::<String>(Col::ID).unwrap_or_default();
                    tracing::warn!(id, "a task cannot run, since its id is not a UUID");
                    self.fail(row, "its id is not a UUID".to_owned());
                }
                named.truncate(wanted);
                return Ok(named);
            }
            reach = wanted + nameless.len() * 2;
        }
    }

    fn lease(&mut self, row: &Row<'_>) -> Result<(), Unreadable> {
        let (owner, task) = (row.owner()?, Task::read(row)?);
        let next = self.request.apply(&task, self.now);
        let kept = Task::read(&row.table.as_kept(&next.cells()))?;
        let changes = next.cells().changed_from(&task.cells());
        self.changes.extend(changes.map(|cells| (row.table.is(Col::ID, &task.id), cells)));
        self.claims.push(owner, Task { granted: next.granted, ..kept });
        Ok(())
    }

    fn fail(&mut self, row: &Row<'_>, reason: String) {
        let Ok(id) = row.get::<String>(Col::ID) else { return };
        let error = FailureText::new(reason);
        let cells = Cells::new()
            .set(Col::STATE, &TaskState::Failed)
            .set(Col::AVAILABLE_AT, &None::<Timestamp>)
            .set(Col::TOKEN, &None::<LeaseToken>)
            .set(Col::ERROR, &error)
            .set(Col::FINISHED_AT, &self.now);
        self.changes.push((row.table.is(Col::ID, &id), cells));
        let named = row.owner().ok().zip(id.parse().ok());
        self.claims.failed.extend(named.map(|(owner, id)| FailedTask::new(owner, id, error)));
    }
}

/// The priorities at which a task of `kind` is due `by` then, or at any time, highest first. It costs
/// a look into the index for each priority, and none for each task.
pub(super) async fn priorities(
    cx: &mut Cx<'_>,
    kind: &TaskKind,
    by: Option<Timestamp>,
) -> Result<Vec<i64>> {
    let table = cx.table::<Task>();
    let (tasks, time) = (of_kind(table, kind), table.col(Col::AVAILABLE_AT));
    let due = by.map_or_else(|| sql!("{time} IS NOT NULL", time), |now| time.is_before("<=", now));
    if !cx.dialect.seeks_by_outer_rows() {
        let ends = ["MIN", "MAX"].map(|end| {
            cx.dialect.to_int(sql!(
                "(SELECT {end}({table.priority}) FROM {table} WHERE {tasks})",
                end,
                table,
                tasks
            ))
        });
        let mut ends = cx
            .row(&sql!("SELECT {ends}", ends = Sql::join(", ", ends)), &[Reader::Int, Reader::Int])
            .await?;
        let (Some(lowest), Some(highest)) =
            (ends.next::<Option<i64>>()?, ends.next::<Option<i64>>()?)
        else {
            return Ok(Vec::new());
        };
        let levels = BTreeSet::from_iter(
            (lowest.max(0)..=highest.min(u8::MAX.into())).chain([lowest, highest]),
        );
        let is_due =
            |level| cx.any(&table, tasks.clone().and(table.is(Col::PRIORITY, level)).and(&due));
        let are_due = Vec::from_iter(levels.iter().map(is_due));
        let levels = levels.into_iter().zip(cx.flags(are_due).await?).rev();
        return Ok(levels.filter_map(|(level, is_due)| is_due.then_some(level)).collect());
    }
    let query = sql!(
        "WITH RECURSIVE levels (level) AS ( \
           SELECT {above} \
           UNION ALL \
           SELECT (SELECT {priority} FROM {table} WHERE {tasks} AND {table.priority} < levels.level \
                   ORDER BY {table.priority} DESC LIMIT 1) \
           FROM levels WHERE level IS NOT NULL) \
         SELECT level FROM levels \
         WHERE (SELECT 1 FROM {table} WHERE {tasks} AND {table.priority} = levels.level AND {due} \
                ORDER BY {time} LIMIT 1) = 1 \
         ORDER BY level DESC",
        above = cx.dialect.to_int(Sql::raw(i64::MAX.to_string())),
        priority = cx.dialect.to_int(table.col(Col::PRIORITY).sql()),
        table,
        time,
        tasks,
        due,
    );
    scalars(cx.conn, &query, &[Reader::Int]).await?.iter_mut().map(|row| row.next()).collect()
}

fn of_kind(table: Typed<'_, tables::Tasks>, kind: &TaskKind) -> Sql {
    table.in_scope(&Scope::All).and(table.is(Col::KIND, kind))
}
