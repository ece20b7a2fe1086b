//! The app's rows that are history now: not hidden, on the current branch, and past any trim.

use std::collections::HashMap;

use super::app_rows::{AppRows, Slot};
use super::branch::Branch;
use super::placement::{Floor, Half, Mark};
use crate::Result;
use crate::runtime::Order;
use crate::sql::query::Context;
use crate::sql::table::Col;

pub(super) struct Current<'a> {
    pub rows: AppRows<'a>,
    /// The newest message that a trim took out of history and left in the table.
    pub floor: Option<Mark>,
    branch: Option<Branch<'a>>,
}

impl<'a> Current<'a> {
    pub async fn open(
        cx: &mut Context<'_>,
        rows: AppRows<'a>,
        floor: Option<&Floor>,
    ) -> Result<Self> {
        let by_position = rows.table.get(Col::POSITION).and(rows.table.get(Col::CREATED_AT));
        let time = floor.and_then(|floor| jiff::Timestamp::from_microsecond(floor.time?).ok());
        let floor = match (floor, by_position.zip(time)) {
            // An app that deletes rows can give their positions to new ones, which are not trimmed.
            (Some(Floor { mark, .. }), Some((column, time))) => {
                let trimmed = column.is_before("<=", time);
                newest_through(cx, rows, &trimmed, mark).await?.map(|floor| floor.mark)
            }
            (floor, _) => floor.map(|floor| floor.mark.clone()),
        };
        Ok(Self { rows, floor, branch: Branch::of(cx, rows).await? })
    }

    /// The next rows in `order`, and whether more follow. The row at `from` is the first of them if
    /// it is still current.
    pub async fn stretch(
        &mut self,
        cx: &mut Context<'_>,
        (from, order): (Option<&Mark>, Order),
        wanted: usize,
    ) -> Result<(Vec<Slot>, bool)> {
        let Some(floor) = self.floor.clone() else {
            return self.untrimmed(cx, (from, order), wanted).await;
        };
        let from = match order {
            Order::OldestFirst => from.filter(|from| from.rank >= floor.rank).or(Some(&floor)),
            Order::NewestFirst => from,
        };
        let (mut slots, more) = self.untrimmed(cx, (from, order), wanted).await?;
        let is_floor = |slot: &Slot| slot.id == floor.row && slot.rank == floor.rank;
        let at_floor = slots.iter().position(is_floor);
        let end = match order {
            Order::OldestFirst => None,
            Order::NewestFirst => (at_floor.map(|at| at + 1))
                .or_else(|| slots.iter().position(|slot| slot.rank < floor.rank)),
        };
        slots.truncate(end.unwrap_or(usize::MAX));
        Ok((slots, more && end.is_none()))
    }

    pub fn is_trimmed(&self, mark: &Mark) -> bool {
        self.floor.as_ref().is_some_and(|floor| match floor.row == mark.row {
            true => mark.key() <= floor.key(),
            false => mark.rank < floor.rank,
        })
    }

    /// The row that a new one follows: the last of the branch, or the newest that is read.
    pub async fn tail(&mut self, cx: &mut Context<'_>) -> Result<Option<Slot>> {
        match &mut self.branch {
            Some(branch) => {
                branch.extend(cx, 1).await?;
                Ok(branch.slots.first().cloned())
            }
            None => {
                Ok(self.untrimmed(cx, (None, Order::NewestFirst), 1).await?.0.into_iter().next())
            }
        }
    }

    /// Those of the rows at `marks` that are current or trimmed, by id.
    pub async fn find(
        &mut self,
        cx: &mut Context<'_>,
        marks: &[&Mark],
    ) -> Result<HashMap<String, Slot>> {
        let Some(branch) = &mut self.branch else {
            let ids: Vec<_> = marks.iter().map(|mark| mark.row.clone()).collect();
            return self.rows.slots_of(cx, &ids).await;
        };
        let mut found = HashMap::new();
        for mark in marks {
            let at = branch.reach(cx, Some(mark)).await?;
            let slot = branch.slots.get(at).filter(|slot| slot.id == mark.row);
            found.extend(slot.map(|slot| (slot.id.clone(), slot.clone())));
        }
        Ok(found)
    }

    async fn untrimmed(
        &mut self,
        cx: &mut Context<'_>,
        (from, order): (Option<&Mark>, Order),
        wanted: usize,
    ) -> Result<(Vec<Slot>, bool)> {
        let Some(branch) = &mut self.branch else {
            let visible = self.rows.table.visible(true)?;
            return self.rows.slots(cx, &visible, (from, order), wanted).await;
        };
        if order == Order::OldestFirst {
            let at = branch.reach(cx, from).await?;
            let is_start =
                branch.slots.get(at).zip(from).is_some_and(|(slot, it)| slot.id == it.row);
            let newer = branch.slots.iter().take(at + usize::from(is_start)).rev();
            let more = newer.len() > wanted;
            return Ok((newer.take(wanted).cloned().collect(), more));
        }
        let at = if from.is_some() { branch.reach(cx, from).await? } else { 0 };
        while branch.slots.len() < at + wanted && !branch.is_whole() {
            branch.extend(cx, at + wanted - branch.slots.len()).await?;
        }
        let more = branch.slots.len() > at + wanted || !branch.is_whole();
        Ok((branch.slots.iter().skip(at).take(wanted).cloned().collect(), more))
    }
}

/// The newest of the rows that match `filter` and are not past `mark`, as a floor.
pub(super) async fn newest_through(
    cx: &mut Context<'_>,
    rows: AppRows<'_>,
    filter: &crate::sql::statement::Sql,
    mark: &Mark,
) -> Result<Option<Floor>> {
    let (slots, _) = rows.slots(cx, filter, (Some(mark), Order::NewestFirst), 1).await?;
    Ok(slots.first().map(|slot| Floor {
        mark: slot.mark(if slot.id == mark.row { mark.half } else { Half::Second }),
        time: slot.time.as_ref().ok().map(|time| time.as_microsecond()),
    }))
}
