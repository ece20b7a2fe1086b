//! The rows that appends lock, and that say where the latest left off.

use std::collections::HashMap;

use jiff::Timestamp;

use super::Thread;
use crate::rows::{Lock, OnConflict};
use crate::sql::query::{Context, Select, any_of};
use crate::sql::table::tables::{Heads, Sessions};
use crate::sql::table::{Cells, Col};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Head {
    pub seq: i64,
    pub at: Timestamp,
}

impl Head {
    pub const UNUSED: Self = Self { seq: 0, at: Timestamp::UNIX_EPOCH };
}

/// Locks the head of each of `threads`, which are all different, and makes those that are missing.
pub(super) async fn lock(cx: &mut Context<'_>, threads: &[Thread<'_>]) -> Result<Vec<Head>> {
    write(cx, &Vec::from_iter(threads.iter().map(|it| (*it, Head::UNUSED))), OnConflict::Lock)
        .await?;
    let (table, ids) =
        (cx.layout.table(Heads), Vec::from_iter(threads.iter().map(|it| it.head_id())));
    let select = Select::new(table, table.col(Col::ID).is_in(&ids), ids.len()).using(None);
    let mut heads = HashMap::<String, _>::new();
    for row in select.only(&[Col::ID, Col::SEQ, Col::APPENDED_AT]).lock(Lock::Wait).all(cx).await? {
        heads.insert(
            row.get(Col::ID)?,
            Head { seq: row.get(Col::SEQ)?, at: row.get(Col::APPENDED_AT)? },
        );
    }
    ids.iter().map(|id| heads.remove(id).ok_or_else(|| Error::not_found("head"))).collect()
}

/// Writes them in the order of their ids, which is the order for their locks.
pub(super) async fn write(
    cx: &mut Context<'_>,
    heads: &[(Thread<'_>, Head)],
    on_conflict: OnConflict,
) -> Result<()> {
    let table = cx.layout.table(Heads);
    let mut heads =
        Vec::from_iter(heads.iter().map(|(thread, head)| (thread.head_id(), thread, head)));
    heads.sort_by(|one, other| one.0.cmp(&other.0));
    let rows = heads.iter().map(|(id, thread, head)| {
        let cells = Cells::new()
            .set(Col::ID, id)
            .set(Col::CONVERSATION, thread.conversation)
            .set(Col::SEQ, &head.seq)
            .set(Col::APPENDED_AT, &head.at);
        table.row(thread.owner, &cells)
    });
    cx.insert(table, &rows.collect::<Result<Vec<_>>>()?, on_conflict).await
}

/// Tells the sessions of `threads`, whose heads are locked, that they were written to at `now`.
pub(super) async fn touch_sessions(
    cx: &mut Context<'_>,
    threads: &[Thread<'_>],
    now: Timestamp,
) -> Result<()> {
    let Some(sessions) = cx.layout.enabled(Sessions) else { return Ok(()) };
    let each = threads
        .iter()
        .map(|it| sessions.owned_by(it.owner).and(sessions.is(Col::ID, it.conversation)));
    for these in any_of(each) {
        let behind = these.and(sessions.col(Col::UPDATED_AT).is_before("<", now));
        cx.update(sessions, &Cells::new().set(Col::UPDATED_AT, &now), behind).await?;
    }
    Ok(())
}
