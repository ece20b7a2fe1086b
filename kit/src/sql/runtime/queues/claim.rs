use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::Tables;
use super::items::{self, Ending};
use super::lanes::{Lane, LaneId, Lanes, lane_of};
use super::notes::Notes;
use crate::limits::{BATCH_BYTES, BATCH_ITEMS};
use crate::rows::Lock;
use crate::runtime::{
    Claim, ClaimRequest, Claims, DeadItem, Direction, Item, ItemState, Lease, LeaseToken,
};
use crate::sql::query::{Context, Select, any_of};
use crate::sql::statement::Sql;
use crate::sql::table::{Col, TableRow, tables};
use crate::{ByteSize, FailureText, Result, time_after};

/// A lease that a single statement took before its item was decoded.
#[derive(Clone)]
pub(super) enum Leased {
    Claim(Box<Claim>),
    Unreadable(Lease),
}

impl Leased {
    pub(super) fn is_readable(&self) -> bool {
        matches!(self, Self::Claim(_))
    }

    pub(super) fn into_claim(self) -> Option<Claim> {
        match self {
            Self::Claim(claim) => Some(*claim),
            Self::Unreadable(_) => None,
        }
    }
}

/// Goes on from what is `leased` already.
pub(super) async fn claim(
    cx: &mut Context<'_>,
    direction: Direction,
    request: &ClaimRequest,
    leased: &[Leased],
) -> Result<Claims> {
    let now = cx.now().await?;
    let mut round =
        Round { request, now, claims: Claims::default(), taken: BTreeSet::new(), bytes: 0 };
    for leased in leased {
        match leased {
            Leased::Claim(claim) => round.keep(claim),
            Leased::Unreadable(lease) => hand_back(cx, lease).await?,
        }
    }
    while round.run(cx, direction).await? {}
    Ok(round.claims)
}

/// Puts the head at the front of the line, where the round finds it unreadable and buries it.
async fn hand_back(cx: &mut Context<'_>, lease: &Lease) -> Result<()> {
    let mut lanes = Lanes::lock(cx, lease.direction, &[lane_of(lease)]).await?;
    if let Some(lane) = lanes.held(lease) {
        lane.attempts = lane.attempts.saturating_sub(1);
        lane.offer_again(Timestamp::UNIX_EPOCH);
    }
    lanes.save(cx).await
}

/// A claim in progress. It needs another round only after finding heads that it could not lease.
struct Round<'a> {
    request: &'a ClaimRequest,
    now: Timestamp,
    claims: Claims,
    /// A lease of no length is due again at once, but not for the claim that made it.
    taken: BTreeSet<LaneId>,
    bytes: usize,
}

impl Round<'_> {
    fn keep(&mut self, claim: &Claim) {
        self.bytes += claim.item.byte_size();
        self.taken.insert(lane_of(&claim.lease));
        self.claims.claimed.push(claim.clone());
    }

    /// Returns whether another round could find more.
    async fn run(&mut self, cx: &mut Context<'_>, direction: Direction) -> Result<bool> {
        let limit = self.request.limit.get();
        let mut lanes = Lanes::none(cx, direction);
        let tables = lanes.tables;
        let due = tables.lanes.is(Col::QUEUE, &self.request.queue);
        let due = due.and(tables.lanes.col(Col::AVAILABLE_AT).is_before("<=", self.now));
        let due = Select::new(tables.lanes, due, limit).order_by(&[Col::AVAILABLE_AT], "ASC");
        let mut ids = lanes.take(cx, due.using(Some("due")).lock(Lock::Skip)).await?;
        ids.retain(|id| !self.taken.contains(id));
        ids.truncate((limit - self.taken.len()).min(BATCH_ITEMS - self.claims.dead.len()));

        let due: Vec<_> = ids.iter().filter_map(|id| lanes.get(id)).collect();
        let (mut heads, served) = self.heads(cx, tables, &due).await?;
        let before = self.taken.len();
        for id in &ids[..served] {
            let Some(lane) = lanes.edit(id) else { continue };
            match heads.remove(id) {
                Some(head) => self.serve(cx, tables, lane, &head).await?,
                // The app deleted the lane's items.
                None => lane.advance(lane.tail_seq, self.now),
            }
        }
        lanes.save(cx).await?;
        Ok(served == ids.len() && self.taken.len() - before < served)
    }

    /// The first open item of as many of `lanes` as fit the byte limit, and how many that is.
    async fn heads<'t>(
        &mut self,
        cx: &mut Context<'_>,
        tables: Tables<'t>,
        lanes: &[&Lane],
    ) -> Result<(HashMap<LaneId, TableRow<'t, tables::Items>>, usize)> {
        // One limit for every query, so that they all leave out the same sizes.
        let limit = lanes.len().max(2);
        let any = Select::new(tables.items, Sql::truth(true), limit);
        let mut found = Vec::new();
        for places in any_of(lanes.iter().map(|lane| tables.at(&lane.id, lane.head_seq))) {
            let filter = places.and(tables.in_state(ItemState::Pending));
            found.extend(Select::new(tables.items, filter, limit).outlines(cx).await?);
        }
        let mut found = by_lane(found)?;
        let (mut outlines, mut served) = (Vec::new(), 0);
        for lane in lanes {
            let head = match found.remove(&lane.id) {
                Some(head) => Some(head),
                // Duplicates and cancellations leave gaps.
                None => tables
                    .open_from(&lane.id, lane.head_seq, 1)
                    .sized(limit)
                    .outlines(cx)
                    .await?
                    .pop(),
            };
            self.bytes += head.as_ref().map_or(0, TableRow::size);
            if self.bytes > BATCH_BYTES && served + self.taken.len() > 0 {
                break;
            }
            outlines.extend(head);
            served += 1;
        }
        Ok((by_lane(any.complete(cx, outlines).await?)?, served))
    }

    async fn serve(
        &mut self,
        cx: &mut Context<'_>,
        tables: Tables<'_>,
        lane: &mut Lane,
        head: &TableRow<'_, tables::Items>,
    ) -> Result<()> {
        let seq: i64 = head.get(Col::SEQ)?;
        if seq != lane.head_seq {
            lane.advance(seq.saturating_sub(1), self.now);
        }
        lane.vanished |= lane.holder.is_some();
        let mut notes = Notes::read(head);
        notes.effects_unknown |= lane.vanished;
        let error = match items::read(head) {
            Ok(item) if lane.attempts < item.max_attempts.get() => {
                self.lease(tables.direction, lane, item, notes.effects_unknown);
                return Ok(());
            }
            Ok(_) => FailureText::vanished(),
            Err(row) => FailureText::new(format!("the item cannot be read: {}", row.reason)),
        };
        let place = tables.at(&lane.id, seq).and(tables.in_state(ItemState::Pending));
        let ending = Ending::Dead { error: &error, notes };
        tables.finish(cx, place, ending, lane.attempts, self.now).await?;
        lane.advance(seq, self.now);
        let (owner, conversation) = (lane.owner.clone(), lane.conversation.clone());
        self.claims
            .dead
            .extend(head.get(Col::ID).map(|id| DeadItem::new(id, owner, conversation, error)));
        Ok(())
    }

    fn lease(&mut self, direction: Direction, lane: &mut Lane, item: Item, effects_unknown: bool) {
        let (token, expires_at) =
            (LeaseToken::generate(), time_after(self.now, self.request.lease));
        (lane.holder, lane.stopping) = (Some((item.id, token)), None);
        lane.worker = Some(self.request.worker.clone());
        lane.available_at = Some(expires_at);
        lane.attempts += 1;
        lane.max_attempts = item.max_attempts;
        let Lane { owner, queue, conversation, .. } = lane.clone();
        let lease = Lease { direction, owner, queue, conversation, item: item.id, token };
        let item = Item { attempts: lane.attempts, ..items::under(&lease, item) };
        let claim = Claim::new(lease, item, expires_at, effects_unknown);
        self.claims.claimed.push(claim.vanished(lane.vanished));
        self.taken.insert(lane.id.clone());
    }
}

fn by_lane(
    heads: Vec<TableRow<'_, tables::Items>>,
) -> Result<HashMap<LaneId, TableRow<'_, tables::Items>>> {
    heads.into_iter().map(|head| Ok((head.get(Col::LANE)?, head))).collect()
}
