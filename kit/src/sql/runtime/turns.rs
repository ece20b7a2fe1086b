//! A turn: one transaction under the lock of the lease's lane.

use std::borrow::Cow;

use async_trait::async_trait;
use jiff::Timestamp;

use super::history::Thread;
use super::queues::{self, Completion, Ending, Lane, Lanes, Tables};
use super::{advance_due, approvals, erase, joins, timers, upkeep};
use crate::backend::Tx;
use crate::records::apply_in_turn;
use crate::runtime::fence::Fence;
use crate::runtime::{
    Committed, Direction, Erasure, Extension, ItemId, Joined, LaterItem, Lease, NewItem, NewTimer,
    PendingTimer, QueueName, RuntimeStore, TimerName, Turn, TurnOutcome, When,
};
use crate::sql::backend::SqlTx;
use crate::sql::query::Context;
use crate::sql::store::{Admission, SqlStore, operation, reading, writing};
use crate::sql::table::{Col, tables};
use crate::{ConversationId, Error, Limit, Owner, Page, PageRequest, Result, Scope, Written};

#[async_trait]
impl RuntimeStore for SqlStore<'_> {
    async fn commit_turn(&self, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
        let call = self
            .history_call("commit_turn")
            .await?
            .unfenced()
            .on(&lease.owner, &lease.conversation);
        let admission = self.admit_app_writes(&turn).await;
        let outcome = operation!(call, Transaction, |cx, lease, turn, admission| {
            commit(cx, lease, turn, admission)
        })?;
        drop(admission);
        self.end_joins_of([lease].into_iter()).await;
        Ok(outcome)
    }

    async fn conversation_state(
        &self,
        owner: &Owner,
        conversation: &crate::ConversationId,
    ) -> Result<Option<crate::runtime::ConversationState>> {
        let call = self.call("conversation_state").await?;
        operation!(call, Autocommit, |cx, owner, conversation| {
            super::state::read(cx, owner, conversation)
        })
    }

    async fn supports(&self, _: Extension) -> Result<bool> {
        Ok(true)
    }

    async fn erase_batch(&self, erasure: &Erasure) -> Result<u64> {
        Fence::lift_for_erasure(self.fence(), &erasure.owner, erasure.conversation.as_ref());
        writing!(self, "erase_batch", |cx, erasure| erase::erase(cx, erasure))
    }

    async fn current_time(&self) -> Result<Timestamp> {
        reading!(self, "current_time", |cx| cx.now())
    }

    async fn set_timer(
        &self,
        owner: &Owner,
        queue: &QueueName,
        conversation: &ConversationId,
        timer: NewTimer,
    ) -> Result<PendingTimer> {
        let call = self.call("set_timer").await?.on(owner, conversation);
        let lane = Lane::idle(owner, queue, conversation);
        operation!(call, Transaction, |cx, lane, timer| timers::set(cx, lane, timer))
    }

    async fn cancel_timer(
        &self,
        owner: &Owner,
        queue: &QueueName,
        conversation: &ConversationId,
        name: &TimerName,
    ) -> Result<bool> {
        let call = self.call("cancel_timer").await?.on(owner, conversation);
        let lane = Lane::idle(owner, queue, conversation);
        operation!(call, Transaction, |cx, lane, name| timers::cancel(cx, lane, name))
    }

    async fn timers(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        page: PageRequest,
    ) -> Result<Page<PendingTimer>> {
        reading!(self, "timers", |cx, owner, conversation, page| timers::list(
            cx,
            owner,
            conversation,
            page
        ))
    }

    async fn enqueue_later(
        &self,
        direction: Direction,
        owner: &Owner,
        item: NewItem,
        due: When,
    ) -> Result<Written<ItemId>> {
        item.check(direction)?;
        let call = self.call("enqueue_later").await?.on(owner, &item.conversation);
        let later = LaterItem { direction, item, due };
        operation!(call, Transaction, |cx, owner, later| timers::enqueue_one_later(
            cx, owner, later
        ))
    }

    async fn fire_timers(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        let fired = advance_due::<PendingTimer>(self, scope, limit).await;
        let ended = advance_due::<Joined>(self, scope, limit).await;
        Ok(fired? + ended?)
    }

    async fn run_upkeep(&self) -> Result<u64> {
        upkeep::run(self).await
    }
}

async fn commit(
    cx: &mut Context<'_>,
    lease: &Lease,
    turn: &Turn,
    admission: &Admission,
) -> Result<TurnOutcome> {
    if lease.direction != Direction::Inbound {
        return Err(Error::LeaseLost);
    }
    let owner = &lease.owner;
    let own = Lane::of_lease(lease);
    // A child's timers are those of its conversation.
    let with_timers = Lane::idle(owner, &lease.queue, &lease.conversation);
    let mut others = lanes_of(owner, turn, Direction::Inbound);
    others
        .extend((lease.is_child && !turn.timer_changes().is_empty()).then(|| with_timers.clone()));
    let mut lanes = match others.is_empty() {
        true => Lanes::lock(cx, Direction::Inbound, std::slice::from_ref(&own.id)).await?,
        false => {
            Lanes::open(cx, Direction::Inbound, others.into_iter().chain([own.clone()])).await?
        }
    };
    let (tables, by) = (lanes.tables, Completion::Turn(lease.token));
    let Some(lane) = lanes.held(lease) else {
        if !tables.completed(cx, lease, by).await? {
            return Err(Error::LeaseLost);
        }
        lanes.save(cx).await?;
        return Ok(TurnOutcome::AlreadyCommitted);
    };

    turn.check_children(lease)?;
    admission.run(cx, turn).await?;
    let now = cx.now().await?;
    let ending = Ending::Done { by: Some(by), receipt: None };
    tables.finish(cx, tables.leased_at(lease, lane.head_seq), ending, lane.attempts, now).await?;
    let last = absorb(cx, tables, lane, turn.absorbed(), now).await?;
    lane.advance(last, now);
    timers::change(cx, (&mut lanes, &with_timers), turn.timer_changes(), now).await?;
    let mut later = vec![None; turn.later_items().len()];
    let handoffs = enqueue(cx, lanes, (owner, turn), &mut later, now).await?;
    let children = change_joins(cx, (lease, &own), turn, now).await?;

    // These come first, since one may be the row of the conversation that the messages need.
    apply_in_turn(&mut Tx::new(&mut SqlTx::new(cx)), owner, turn.record_writes()).await?;
    let messages = Thread::of(cx, owner, &lease.conversation).commit(cx, turn).await?;
    super::state::set(cx, owner, &lease.conversation, turn.state()).await?;
    let mut turn = Cow::Borrowed(turn);
    if turn.approvals().iter().any(|request| request.run.is_none()) {
        let item = queues::item(cx, Direction::Inbound, owner, lease.item).await?;
        let run = item.map_or_else(|| lease.item.into(), |item| item.run());
        turn = Cow::Owned(turn.into_owned().in_run(&run));
    }
    let approvals = approvals::ask(cx, owner, turn.approvals(), Some(&lease.queue)).await?;
    let lanes =
        Lanes::open(cx, Direction::Outbound, lanes_of(owner, &turn, Direction::Outbound)).await?;
    // Its place in the outbox's line is taken once the lanes are locked, however long that took.
    let now = if turn.outbound().is_empty() { now } else { cx.now().await? };
    let outbound = enqueue(cx, lanes, (owner, &turn), &mut later, now).await?;
    let later = later.into_iter().flatten().collect();
    let committed = Committed { messages, approvals, outbound, handoffs, later, children };
    check_repeats(cx, owner, &turn, &committed).await?;
    Ok(TurnOutcome::Committed(committed))
}

/// The items that a turn enqueues at once in `direction`.
fn items_of(turn: &Turn, direction: Direction) -> &[NewItem] {
    if direction == Direction::Inbound { turn.handoffs() } else { turn.outbound() }
}

/// The lanes that a turn enqueues into, at once or for later.
fn lanes_of(owner: &Owner, turn: &Turn, direction: Direction) -> Vec<Lane> {
    let later = turn.later_items().iter().filter(|it| it.direction == direction);
    let all = items_of(turn, direction).iter().chain(later.map(|it| &it.item));
    all.map(|item| Lane::idle(owner, &item.queue, &item.conversation)).collect()
}

/// Enqueues a turn's items in the direction of `lanes`, and saves those. The outcomes of the items for
/// later go into their places in `later`.
async fn enqueue(
    cx: &mut Context<'_>,
    mut lanes: Lanes<'_>,
    (owner, turn): (&Owner, &Turn),
    later: &mut [Option<Written<ItemId>>],
    now: Timestamp,
) -> Result<Vec<Written<ItemId>>> {
    let direction = lanes.tables.direction;
    let written = lanes.enqueue(cx, owner, items_of(turn, direction), now).await?;
    for (item, outcome) in turn.later_items().iter().zip(later) {
        if item.direction == direction {
            *outcome = Some(timers::enqueue_later(cx, &mut lanes, owner, item, now).await?);
        }
    }
    lanes.save(cx).await.map(|()| written)
}

/// Ends the turn's item if it is a child, and cancels and starts the turn's fan-outs.
async fn change_joins(
    cx: &mut Context<'_>,
    (lease, lane): (&Lease, &Lane),
    turn: &Turn,
    now: Timestamp,
) -> Result<Vec<Vec<ItemId>>> {
    queues::note_end(cx, lane, turn.outcome(), now).await?;
    if let names @ [_, ..] = turn.cancelled_fan_outs() {
        let named = cx.layout.table(tables::Joins).col(Col::NAME).is_in(names);
        joins::cancel(cx, (&lease.owner, &lease.conversation), named).await?;
    }
    let mut children = Vec::new();
    for fan_out in turn.fan_outs() {
        children.push(joins::start(cx, lease, fan_out, now).await?);
    }
    Ok(children)
}

/// Refuses a turn if one of its parts met something else under its key.
async fn check_repeats(
    cx: &mut Context<'_>,
    owner: &Owner,
    turn: &Turn,
    written: &Committed,
) -> Result<()> {
    for (new, written) in turn.messages().iter().zip(&written.messages) {
        if let Written::Existing(stored) = written {
            new.check_repeat(stored)?;
        }
    }
    let mut items = Vec::from_iter(turn.handoffs().iter().map(|item| (Direction::Inbound, item)));
    items.extend(turn.outbound().iter().map(|item| (Direction::Outbound, item)));
    items.extend(turn.later_items().iter().map(|it| (it.direction, &it.item)));
    let outcomes = [&written.handoffs[..], &written.outbound, &written.later].concat();
    for ((direction, new), written) in items.into_iter().zip(outcomes) {
        if let Written::Existing(id) = written
            && let Some(stored) = queues::item(cx, direction, owner, id).await?
        {
            new.check_repeat(&stored)?;
        }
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
