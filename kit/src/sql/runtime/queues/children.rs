//! Tells a join that one of its children has ended.
//!
//! This takes no lock of the parent's conversation, so a child never waits for it. It only makes the join
//! due, and whoever then finds it due enqueues its event.

use jiff::Timestamp;

use super::lanes::Lane;
use crate::Result;
use crate::rows::Lock;
use crate::runtime::ChildOutcome;
use crate::sql::query::{Context, Select};
use crate::sql::statement::sql;
use crate::sql::table::{Cells, Col, tables};

/// Records `outcome` if the locked `lane` is that of a child which a join still waits for.
pub(in crate::sql::runtime) async fn note_end(
    cx: &mut Context<'_>,
    lane: &Lane,
    outcome: ChildOutcome,
    now: Timestamp,
) -> Result<()> {
    let Some(id) = lane.child() else { return Ok(()) };
    let (children, joins) = (cx.layout.table(tables::Children), cx.layout.table(tables::Joins));
    let awaited = children.is(Col::ID, &id).and(sql!("{children.outcome} IS NULL", children));
    let child = Select::new(children, awaited, 1).only(&[Col::ID, Col::JOIN_ID, Col::PLACE]);
    let Some(child) = child.first(cx).await? else { return Ok(()) };
    let this = joins.is(Col::ID, &child.get::<String>(Col::JOIN_ID)?);
    let join = Select::new(joins, this.clone(), 1).lock(Lock::Wait);
    let join = join.only(&[Col::ID, Col::CHILDREN, Col::AWAITED, Col::FIRST_ENDED, Col::DUE_AT]);
    let Some(join) = join.first(cx).await? else { return Ok(()) };

    outcome.check_size(join.get::<u16>(Col::CHILDREN)?.into())?;
    cx.update(children, &Cells::new().pack(Col::OUTCOME, &outcome), children.is(Col::ID, &id))
        .await?;
    let awaited = join.get::<u16>(Col::AWAITED)?.saturating_sub(1);
    let first = join.get::<Option<u16>>(Col::FIRST_ENDED)?.unwrap_or(child.get(Col::PLACE)?);
    let mut changes = Cells::new().set(Col::AWAITED, &awaited).set(Col::FIRST_ENDED, &first);
    if awaited == 0 {
        let deadline = join.get::<Option<Timestamp>>(Col::DUE_AT)?;
        changes = changes.set(Col::DUE_AT, &deadline.map_or(now, |it| it.min(now)));
    }
    cx.update(joins, &changes, this).await.map(drop)
}
