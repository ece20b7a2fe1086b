//! Renewing and ending leases.

use std::time::Duration;

use jiff::Timestamp;

use super::items::{Completion, Ending};
use super::lanes::{Lane, Lanes, lane_of};
use super::notes::Notes;
use super::{Tables, children};
use crate::rows::Lock;
use crate::runtime::{Direction, Effects, Lease, Renewal, Settle, Settled, Settlement};
use crate::sql::query::{Context, Select};
use crate::sql::runtime::tool_steps;
use crate::sql::table::Col;
use crate::{Result, time_after};

/// The locked lanes of some leases, in both directions.
struct Held<'t> {
    inbound: Lanes<'t>,
    outbound: Lanes<'t>,
    lock: Lock,
}

/// Whether each lease has not ended. It takes no lock.
pub(super) async fn are_held(cx: &mut Context<'_>, leases: &[Lease]) -> Result<Vec<bool>> {
    Ok(held_lanes(cx, &Vec::from_iter(leases)).await?.iter().map(Option::is_some).collect())
}

/// The lane of each lease that has not ended. It takes no lock.
pub(super) async fn held_lanes(
    cx: &mut Context<'_>,
    leases: &[&Lease],
) -> Result<Vec<Option<Lane>>> {
    let mut held = vec![None; leases.len()];
    for direction in [Direction::Inbound, Direction::Outbound] {
        let these = leases.iter().zip(&mut held).filter(|(lease, _)| lease.direction == direction);
        let these = Vec::from_iter(these.map(|(lease, held)| (lane_of(lease), lease, held)));
        if these.is_empty() {
            continue;
        }
        let mut lanes = Lanes::none(cx, direction);
        let table = lanes.tables.lanes;
        let filter = table.col(Col::ID).is_in(these.iter().map(|(id, ..)| id));
        lanes.take(cx, Select::new(table, filter, these.len())).await?;
        for (id, lease, held) in these {
            *held = lanes.get(&id).filter(|lane| lane.is_held_by(lease)).cloned();
        }
    }
    Ok(held)
}

pub(super) async fn renew(
    cx: &mut Context<'_>,
    leases: &[Lease],
    length: Duration,
    lock: Lock,
) -> Result<Vec<Option<Renewal>>> {
    let mut held = Held::lock(cx, leases.iter().collect(), lock).await?;
    let until = time_after(cx.now().await?, length);
    let renew = |lease: &Lease| {
        let Some(lane) = held.lanes(lease)?.held(lease) else { return Some(Renewal::LeaseLost) };
        (lane.available_at, lane.is_ready) = (lane.available_at.max(Some(until)), false);
        lane.available_at.map(Renewal::Until)
    };
    let renewals = leases.iter().map(renew).collect();
    held.save(cx).await?;
    Ok(renewals)
}

pub(super) async fn settle(
    cx: &mut Context<'_>,
    settlements: &[Settlement],
    lock: Lock,
) -> Result<Vec<Option<Settled>>> {
    let mut held =
        Held::lock(cx, settlements.iter().map(Settlement::lease).collect(), lock).await?;
    let now = cx.now().await?;
    let mut outcomes = Vec::with_capacity(settlements.len());
    for settlement in settlements {
        let (lease, action) = (settlement.lease(), settlement.action());
        let Some(lanes) = held.lanes(lease) else {
            outcomes.push(None);
            continue;
        };
        lanes.note_stopped(lease, now);
        let tables = lanes.tables;
        let outcome = match (lanes.held(lease), action) {
            (Some(lane), _) => end_lease(cx, tables, lane, settlement, now).await?,
            (None, Settle::Complete(_))
                if tables.completed(cx, lease, Completion::Settled(lease.token)).await? =>
            {
                Settled::AlreadyDone
            }
            (None, _) => Settled::LeaseLost,
        };
        outcomes.push(Some(outcome));
    }
    held.save(cx).await?;
    Ok(outcomes)
}

async fn end_lease(
    cx: &mut Context<'_>,
    tables: Tables<'_>,
    lane: &mut Lane,
    settlement: &Settlement,
    now: Timestamp,
) -> Result<Settled> {
    let head = tables.leased_at(settlement.lease(), lane.head_seq);
    let mut notes = Notes::default();
    if !matches!(settlement.action(), Settle::Complete(_)) {
        notes = tables.notes(cx, head.clone()).await?;
        notes.effects_unknown =
            settlement.effects().are_unknown(notes.effects_unknown || lane.vanished);
    }
    let (ending, outcome) = match settlement.action() {
        Settle::Release(delay) => {
            if settlement.effects() != Effects::AsClaimed {
                cx.update(tables.items, &notes.cells(), head).await?;
            }
            return Ok(give_back(lane, &notes, time_after(now, *delay), now));
        }
        Settle::Interrupt => {
            notes.seen = None;
            cx.update(tables.items, &notes.cells(), head).await?;
            tool_steps::set_aside(cx, &lane.owner, settlement.lease().item).await?;
            return Ok(give_back(lane, &notes, now, now));
        }
        Settle::Retry(error, delay) if lane.attempts < lane.max_attempts.get() => {
            cx.update(tables.items, &notes.cells().set(Col::LAST_ERROR, error), head).await?;
            lane.vanished = false;
            lane.offer_again(time_after(now, *delay), now);
            return Ok(Settled::Pending);
        }
        Settle::Retry(error, _) | Settle::GiveUp(error) => {
            (Ending::Dead { error, notes }, Settled::Dead)
        }
        Settle::Complete(receipt) => {
            let by = Some(Completion::Settled(settlement.lease().token));
            (Ending::Done { by, receipt: receipt.as_ref() }, Settled::Done)
        }
    };
    children::note_end(cx, lane, ending.outcome(), now).await?;
    tables.finish(cx, head, ending, lane.attempts, now).await?;
    lane.advance(lane.head_seq, now);
    Ok(outcome)
}

/// Ends a lease without spending its attempt.
fn give_back(lane: &mut Lane, notes: &Notes, due: Timestamp, now: Timestamp) -> Settled {
    lane.vanished &= notes.effects_unknown;
    lane.attempts = lane.attempts.saturating_sub(1);
    lane.offer_again(due, now);
    Settled::Pending
}

impl Tables<'_> {
    /// Whether `lease` completed its item, and in this way.
    pub async fn completed(
        &self,
        cx: &mut Context<'_>,
        lease: &Lease,
        by: Completion,
    ) -> Result<bool> {
        let items = self.items;
        let filter = (items.is(Col::ID, &lease.item).and(items.is(Col::LANE, &lane_of(lease))))
            .and(items.is(Col::SETTLED_BY, &by.text()));
        cx.exists(&items, filter).await
    }
}

impl<'t> Held<'t> {
    async fn lock(cx: &mut Context<'t>, leases: Vec<&Lease>, lock: Lock) -> Result<Self> {
        let ids = |direction| {
            let leases = leases.iter().filter(|lease| lease.direction == direction);
            leases.map(|lease| lane_of(lease)).collect::<Vec<_>>()
        };
        let inbound =
            Lanes::lock_as(cx, Direction::Inbound, &ids(Direction::Inbound), lock).await?;
        let outbound =
            Lanes::lock_as(cx, Direction::Outbound, &ids(Direction::Outbound), lock).await?;
        Ok(Self { inbound, outbound, lock })
    }

    /// The lanes of `lease`'s direction, unless its own may have been passed over.
    fn lanes(&mut self, lease: &Lease) -> Option<&mut Lanes<'t>> {
        let lanes = match lease.direction {
            Direction::Inbound => &mut self.inbound,
            Direction::Outbound => &mut self.outbound,
        };
        (self.lock == Lock::Wait || lanes.get(&lane_of(lease)).is_some()).then_some(lanes)
    }

    async fn save(self, cx: &mut Context<'_>) -> Result<()> {
        self.inbound.save(cx).await?;
        self.outbound.save(cx).await
    }
}
