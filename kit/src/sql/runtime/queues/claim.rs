use std::collections::HashMap;

use jiff::Timestamp;

use super::items::{self, Ending};
use super::lanes::{Lane, LaneId, Lanes, lane_of};
use super::lines::Room;
use super::notes::Notes;
use super::{Share, Tables, children, pauses};
use crate::limits::{BATCH_BYTES, BATCH_ITEMS};
use crate::runtime::{
    ChildOutcome, Claim, ClaimRequest, Claims, DeadItem, Direction, Item, Lease, LeaseToken,
};
use crate::sql::query::{Context, Select, any_of};
use crate::sql::statement::{Sql, sql};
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

/// Goes on from what is `leased` already, with the owner past the line `after`. Returns the line that the
/// next claim is to go on from, too.
pub(super) async fn claim(
    cx: &mut Context<'_>,
    tables: Tables<'_>,
    request: &ClaimRequest,
    (leased, after): (&[Leased], &str),
) -> Result<(Claims, String)> {
    let room = Room::read(cx, tables, request).await?;
    let now = cx.now().await?;
    let mut round = Round {
        request,
        now,
        room,
        has_paused_owners: false,
        after: after.to_owned(),
        claims: Claims::default(),
        taken: Vec::new(),
        share: tables.share,
        bytes: tables.share.bytes,
    };
    for leased in leased {
        match leased {
            Leased::Claim(claim) => round.keep(claim),
            Leased::Unreadable(lease) => round.bury(cx, lease).await?,
        }
    }
    let [expired, waited] =
        tables.fallen_due(cx, &request.queue).map(|it| sql!("{it} IS NOT NULL", it));
    let questions = vec![
        expired,
        waited,
        tables.is_paused(cx, &request.queue),
        pauses::is_any_owner_paused(cx),
    ];
    if let [expired, waited, false, has_paused_owners] = cx.flags(questions).await?[..] {
        round.has_paused_owners = has_paused_owners;
        let expired = expired && tables.share.takes_over();
        tables.promote(cx, (&request.queue, [expired, waited]), now).await?;
        round.go_round(cx, tables).await?;
    }
    round.taken.sort_by_key(|claim| claim.due_since.0);
    Ok((Claims { claimed: round.taken, ..round.claims }, round.after))
}

/// A claim in progress.
struct Round<'a> {
    request: &'a ClaimRequest,
    now: Timestamp,
    room: Room,
    has_paused_owners: bool,
    /// The line that was served last.
    after: String,
    claims: Claims,
    taken: Vec<Claim>,
    share: Share,
    bytes: usize,
}

impl Round<'_> {
    fn keep(&mut self, claim: &Claim) {
        self.bytes += claim.item.byte_size();
        self.taken.push(claim.clone());
    }

    /// Takes back a lease on an unreadable item, and serves its lane anew, which makes the item dead.
    async fn bury(&mut self, cx: &mut Context<'_>, lease: &Lease) -> Result<()> {
        let ids = [lane_of(lease)];
        let mut lanes = Lanes::lock(cx, lease.direction, &ids).await?;
        if let Some(lane) = lanes.held(lease) {
            lane.attempts = lane.attempts.saturating_sub(1);
            lane.offer_again(self.now, self.now);
            self.serve_lanes(cx, &mut lanes, &ids).await?;
        }
        lanes.save(cx).await
    }

    /// Takes lanes from one owner's line after another. Half of the limit comes from where the last
    /// claim ended, and the rest from the lines past that, so that one long line never fills a claim.
    async fn go_round(&mut self, cx: &mut Context<'_>, tables: Tables<'_>) -> Result<()> {
        let (queue, limit) = (&self.request.queue, self.request.limit.get());
        // Whether this lap may have passed over a lane that could be served.
        let (mut most, mut needs_lap) = (limit.div_ceil(2), !self.after.is_empty());
        loop {
            let unleased =
                self.claims.dead.len().max(self.claims.put_off.len()) + self.share.unleased;
            let wanted =
                most.min(limit - self.taken.len()).min(BATCH_ITEMS.saturating_sub(unleased));
            if wanted == 0 || self.bytes > BATCH_BYTES {
                return Ok(());
            }
            let mut lanes = Lanes::none(cx, tables.direction);
            let ids =
                lanes.take(cx, tables.ready_after((queue, &self.after), wanted, self.now)).await?;
            let before = self.taken.len();
            let served = self.serve_lanes(cx, &mut lanes, &ids).await?;
            needs_lap |= served > self.taken.len() - before || (served > 0 && ids.len() == wanted);
            match ids.last().and_then(|id| lanes.get(id)) {
                _ if self.bytes > BATCH_BYTES => {}
                Some(last) if ids.len() == wanted => self.after = last.owner.to_string(),
                _ => {
                    self.after.clear();
                    most =
                        if std::mem::take(&mut needs_lap) && self.share.wraps() { most } else { 0 };
                }
            }
            most = if most == 0 || self.taken.is_empty() { most } else { limit };
            lanes.save(cx).await?;
        }
    }

    /// Serves those of the lanes `ids` whose owners have room and whose heads fit. Returns how many.
    async fn serve_lanes(
        &mut self,
        cx: &mut Context<'_>,
        lanes: &mut Lanes<'_>,
        ids: &[LaneId],
    ) -> Result<usize> {
        let (tables, mut counts) = (lanes.tables, HashMap::new());
        let mut due = Vec::from_iter(ids.iter().filter_map(|id| lanes.get(id)));
        if self.has_paused_owners && !due.is_empty() {
            let paused =
                pauses::among(cx, &Vec::from_iter(due.iter().map(|lane| &lane.owner))).await?;
            due.retain(|lane| !paused.contains(&lane.owner));
        }
        due.retain(|lane| {
            self.room
                .has(&lane.owner, *counts.entry(&lane.owner).and_modify(|it| *it += 1).or_insert(1))
        });
        let (mut heads, served) = self.heads(cx, tables, &due).await?;
        let newest = self.newest(cx, tables, &due[..served]).await?;
        for id in Vec::from_iter(due[..served].iter().map(|lane| lane.id.clone())) {
            let Some(lane) = lanes.edit(&id) else { continue };
            match heads.remove(&id) {
                Some(head) => {
                    self.serve(cx, tables, lane, (&head, newest.get(&id).copied())).await?
                }
                // The app deleted the lane's items.
                None => {
                    children::note_end(cx, lane, ChildOutcome::Cancelled, self.now).await?;
                    lane.advance(lane.tail_seq, self.now);
                }
            }
            self.after = lane.owner.to_string();
        }
        Ok(served)
    }

    /// For a claim that waits for quiet, when the last item was enqueued in each lane that has several.
    async fn newest(
        &self,
        cx: &mut Context<'_>,
        tables: Tables<'_>,
        lanes: &[&Lane],
    ) -> Result<HashMap<LaneId, Timestamp>> {
        let several =
            lanes.iter().filter(|it| self.request.debounce.is_some() && it.tail_seq > it.head_seq);
        let mut newest = HashMap::new();
        for tails in any_of(several.map(|lane| tables.at(&lane.id, lane.tail_seq))) {
            let tails = Select::new(tables.items, tails, lanes.len());
            let tails = tails.only(&[Col::ID, Col::LANE, Col::CREATED_AT]).all(cx).await?;
            newest.extend(
                tails
                    .iter()
                    .filter_map(|it| it.get(Col::LANE).ok().zip(it.get(Col::CREATED_AT).ok())),
            );
        }
        Ok(newest)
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
            let filter = places.and(tables.is_open());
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
            if self.bytes > BATCH_BYTES && served + self.taken.len() + self.share.bytes > 0 {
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
        (head, newest): (&TableRow<'_, tables::Items>, Option<Timestamp>),
    ) -> Result<()> {
        let seq: i64 = head.get(Col::SEQ)?;
        if seq != lane.head_seq {
            let since = lane.available_at;
            lane.advance(seq.saturating_sub(1), self.now);
            lane.available_at = since;
        }
        lane.vanished |= lane.holder.is_some();
        let mut notes = Notes::read(head);
        notes.effects_unknown |= lane.vanished;
        let error = match items::read(head) {
            Ok(item) if lane.attempts < item.max_attempts.get() => {
                let is_fresh = lane.attempts == 0 && notes.seen.is_none() && item.is_message();
                let quiet_at = (self.request.debounce.filter(|_| is_fresh))
                    .map(|it| it.ends(item.created_at, newest.unwrap_or(item.created_at)));
                match quiet_at.filter(|at| *at > self.now) {
                    None => self.lease(tables.direction, lane, item, notes.effects_unknown),
                    Some(at) => {
                        self.bytes -= head.size();
                        self.claims.put_off.push(at.duration_since(self.now).unsigned_abs());
                        lane.offer_again(at, self.now);
                    }
                }
                return Ok(());
            }
            Ok(_) => FailureText::vanished(),
            Err(row) => FailureText::new(format!("the item cannot be read: {}", row.reason)),
        };
        let place = tables.at(&lane.id, seq).and(tables.is_open());
        let ending = Ending::Dead { error: &error, notes };
        tables.finish(cx, place, ending, lane.attempts, self.now).await?;
        children::note_end(cx, lane, ChildOutcome::Dead(error.clone()), self.now).await?;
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
        let since = lane.available_at.replace(expires_at);
        lane.is_ready = false;
        self.room.take(&lane.owner);
        lane.attempts += 1;
        lane.max_attempts = item.max_attempts;
        let Lane { owner, queue, conversation, .. } = lane.clone();
        let is_child = lane.child().is_some();
        let lease = Lease { direction, owner, queue, conversation, item: item.id, token, is_child };
        let item = Item { attempts: lane.attempts, ..items::under(&lease, item) };
        let claim = Claim::new(lease, item, expires_at, effects_unknown);
        self.taken.push(claim.vanished(lane.vanished).due_since(since));
    }
}

fn by_lane(
    heads: Vec<TableRow<'_, tables::Items>>,
) -> Result<HashMap<LaneId, TableRow<'_, tables::Items>>> {
    heads.into_iter().map(|head| Ok((head.get(Col::LANE)?, head))).collect()
}
