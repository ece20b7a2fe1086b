//! Renewing and ending leases.

use std::time::Duration;

use jiff::Timestamp;

use super::Tables;
use super::items::{Completion, Ending};
use super::lanes::{Lane, Lanes, lane_of};
use crate::runtime::{Direction, Lease, Renewal, Settle, Settled, Settlement};
use crate::sql::primitives::Cx;
use crate::sql::table::Cells;
use crate::{Result, time_after};

/// The locked lanes of some leases, in both directions.
struct Held<'t> {
    inbound: Lanes<'t>,
    outbound: Lanes<'t>,
}

pub(super) async fn renew(
    cx: &mut Cx<'_>,
    leases: &[Lease],
    length: Duration,
) -> Result<Vec<Renewal>> {
    let mut held = Held::lock(cx, leases.iter().collect()).await?;
    let until = time_after(cx.now().await?, length);
    let renew = |lease: &Lease| match held.lanes(lease).held(lease) {
        Some(lane) => {
            Renewal::Until(*lane.available_at.insert(until.max(lane.available_at.unwrap_or(until))))
        }
        None => Renewal::LeaseLost,
    };
    let renewals = leases.iter().map(renew).collect();
    held.save(cx).await?;
    Ok(renewals)
}

pub(super) async fn settle(cx: &mut Cx<'_>, settlements: &[Settlement]) -> Result<Vec<Settled>> {
    let mut held = Held::lock(cx, settlements.iter().map(Settlement::lease).collect()).await?;
    let now = cx.now().await?;
    let mut outcomes = Vec::with_capacity(settlements.len());
    for settlement in settlements {
        let (lease, action) = (settlement.lease(), settlement.action());
        let lanes = held.lanes(lease);
        let tables = lanes.tables;
        outcomes.push(match (lanes.held(lease), action) {
            (Some(lane), _) => end_lease(cx, tables, lane, settlement, now).await?,
            (None, Settle::Complete(_))
                if tables.completed(cx, lease, Completion::Settled(lease.token)).await? =>
            {
                Settled::AlreadyDone
            }
            (None, _) => Settled::LeaseLost,
        });
    }
    held.save(cx).await?;
    Ok(outcomes)
}

async fn end_lease(
    cx: &mut Cx<'_>,
    tables: Tables<'_>,
    lane: &mut Lane,
    settlement: &Settlement,
    now: Timestamp,
) -> Result<Settled> {
    let head = tables.at(&lane.id, lane.head_seq);
    let (ending, outcome) = match settlement.action() {
        Settle::Release(delay) => {
            lane.attempts = lane.attempts.saturating_sub(1);
            lane.offer_again(time_after(now, *delay));
            return Ok(Settled::Pending);
        }
        Settle::Retry(error, delay) if lane.attempts < lane.max_attempts.get() => {
            cx.update(tables.items, &Cells::new().set("last_error", error), head).await?;
            lane.vanished = false;
            lane.offer_again(time_after(now, *delay));
            return Ok(Settled::Pending);
        }
        Settle::Retry(error, _) | Settle::GiveUp(error) => {
            (Ending::Dead { error, vanished: false }, Settled::Dead)
        }
        Settle::Complete(receipt) => {
            let by = Some(Completion::Settled(settlement.lease().token));
            (Ending::Done { by, receipt: receipt.as_ref() }, Settled::Done)
        }
    };
    tables.finish(cx, head, ending, lane.attempts, now).await?;
    lane.advance(lane.head_seq, now);
    Ok(outcome)
}

impl Tables<'_> {
    /// Whether `lease` completed its item, and in this way.
    pub async fn completed(&self, cx: &mut Cx<'_>, lease: &Lease, by: Completion) -> Result<bool> {
        let items = self.items;
        let filter = (items.is("id", &lease.item).and(items.is("lane", &lane_of(lease))))
            .and(items.is("settled_by", &by.text()));
        cx.exists(items, filter).await
    }
}

impl<'t> Held<'t> {
    async fn lock(cx: &mut Cx<'t>, leases: Vec<&Lease>) -> Result<Self> {
        let ids = |direction| {
            let leases = leases.iter().filter(|lease| lease.direction == direction);
            leases.map(|lease| lane_of(lease)).collect::<Vec<_>>()
        };
        let inbound = Lanes::lock(cx, Direction::Inbound, &ids(Direction::Inbound)).await?;
        let outbound = Lanes::lock(cx, Direction::Outbound, &ids(Direction::Outbound)).await?;
        Ok(Self { inbound, outbound })
    }

    fn lanes(&mut self, lease: &Lease) -> &mut Lanes<'t> {
        match lease.direction {
            Direction::Inbound => &mut self.inbound,
            Direction::Outbound => &mut self.outbound,
        }
    }

    async fn save(self, cx: &mut Cx<'_>) -> Result<()> {
        self.inbound.save(cx).await?;
        self.outbound.save(cx).await
    }
}
