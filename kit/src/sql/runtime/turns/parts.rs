//! The steps of a commit that a group and a lone turn share.

use std::borrow::Cow;

use jiff::Timestamp;

use crate::runtime::{Approval, Direction, ItemId, Lease, Message, NewItem, Turn};
use crate::sql::query::Context;
use crate::sql::runtime::queues::{self, Completion, Ending, Lane, Lanes, Tables};
use crate::sql::runtime::{Thread, approvals, state, timers};
use crate::sql::table::Col;
use crate::{Error, Result, Written};

/// One turn of a transaction.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub lease: &'a Lease,
    pub turn: &'a Turn,
}

impl<'a> Part<'a> {
    /// The items that it enqueues at once in `direction`.
    pub fn items(self, direction: Direction) -> &'a [NewItem] {
        if direction == Direction::Inbound { self.turn.handoffs() } else { self.turn.outbound() }
    }

    /// The lanes that it enqueues into, at once or for later.
    pub fn lanes(self, direction: Direction) -> Vec<Lane> {
        let later = self.turn.later_items().iter().filter(|it| it.direction == direction);
        let all = self.items(direction).iter().chain(later.map(|it| &it.item));
        all.map(|item| Lane::idle(&self.lease.owner, &item.queue, &item.conversation)).collect()
    }

    /// A child's timers are those of its conversation.
    pub fn lane_of_timers(self) -> Lane {
        Lane::idle(&self.lease.owner, &self.lease.queue, &self.lease.conversation)
    }

    pub fn thread<'t: 'a>(self, cx: &Context<'t>) -> Thread<'a> {
        Thread::of(cx, &self.lease.owner, &self.lease.conversation)
    }

    /// Refuses the turn if one of its messages meets another under its key.
    pub async fn write_history(self, cx: &mut Context<'_>) -> Result<Vec<Written<Message>>> {
        let written = self.thread(cx).commit(cx, self.turn).await?;
        for (new, written) in self.turn.messages().iter().zip(&written) {
            if let Written::Existing(stored) = written {
                new.check_repeat(stored)?;
            }
        }
        Ok(written)
    }

    pub async fn keep_state_and_ask(self, cx: &mut Context<'_>) -> Result<Vec<Written<Approval>>> {
        let Lease { owner, conversation, queue, item, .. } = self.lease;
        state::set(cx, owner, conversation, self.turn.state()).await?;
        let mut turn = Cow::Borrowed(self.turn);
        if turn.approvals().iter().any(|request| request.run.is_none()) {
            let stored = queues::item(cx, Direction::Inbound, owner, *item).await?;
            let run = stored.map_or_else(|| (*item).into(), |item| item.run());
            turn = Cow::Owned(turn.into_owned().in_run(&run));
        }
        approvals::ask(cx, owner, turn.approvals(), Some(queue)).await
    }

    /// Refuses the turn if one of its `items` has met another under its key.
    pub async fn check_items(
        self,
        cx: &mut Context<'_>,
        direction: Direction,
        items: &[NewItem],
        written: &[Written<ItemId>],
    ) -> Result<()> {
        for (new, written) in items.iter().zip(written) {
            if let Written::Existing(id) = written
                && let Some(stored) = queues::item(cx, direction, &self.lease.owner, *id).await?
            {
                new.check_repeat(&stored)?;
            }
        }
        Ok(())
    }
}

/// Completes the leased and the absorbed items of `parts`, whose leases `lanes` hold, and changes their timers.
pub(super) async fn end_items(
    cx: &mut Context<'_>,
    lanes: &mut Lanes<'_>,
    parts: &[Part<'_>],
    now: Timestamp,
) -> Result<()> {
    let (tables, mut done) = (lanes.tables, Vec::with_capacity(parts.len()));
    for Part { lease, .. } in parts {
        let lane = lanes.held(lease).ok_or_else(queues::missing)?;
        let ending = Ending::Done { by: Some(Completion::Turn(lease.token)), receipt: None };
        done.push((tables.leased_at(lease, lane.head_seq), ending.cells(lane.attempts, now)));
    }
    cx.update_each(tables.items, &done).await?;
    for part @ Part { lease, turn } in parts {
        let lane = lanes.held(lease).ok_or_else(queues::missing)?;
        let last = absorb(cx, tables, lane, turn.absorbed(), now).await?;
        lane.advance(last, now);
        timers::change(cx, (lanes, &part.lane_of_timers()), turn.timer_changes(), now).await?;
    }
    Ok(())
}

/// Completes the items behind the head, and returns the place of the last one completed.
///
/// They are named by id, because by count a cancellation could make the turn complete an item
/// that its worker never saw.
async fn absorb(
    cx: &mut Context<'_>,
    tables: Tables<'_>,
    lane: &Lane,
    ids: &[ItemId],
    now: Timestamp,
) -> Result<i64> {
    if ids.is_empty() {
        return Ok(lane.head_seq);
    }
    let behind = tables.open_from(&lane.id, lane.head_seq.saturating_add(1), ids.len());
    let behind = behind.only(&[Col::ID, Col::SEQ]).all(cx).await?;
    let found = behind.iter().map(|row| row.get(Col::ID)).collect::<Result<Vec<ItemId>, _>>()?;
    let Some(last) = behind.last().filter(|_| found == ids) else {
        return Err(Error::conflict("the absorbed items are not the next ones waiting"));
    };
    let ending = Ending::Done { by: None, receipt: None };
    tables.finish(cx, tables.items.col(Col::ID).is_in(ids), ending, 0, now).await?;
    Ok(last.get(Col::SEQ)?)
}
