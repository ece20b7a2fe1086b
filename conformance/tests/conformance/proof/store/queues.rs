use std::time::Duration;

use storewright::prelude::*;
use storewright::{Error, Result, async_trait};

use super::columns::Flaw;
use super::leases::Completion;
use super::pages::Entry;
use super::{Call, Flawed, Tables, delete};
use crate::proof::faults::Fault::*;
use crate::proof::faults::{Check, KeyColumn, Listing, Nullable, Purged, ValueColumn};

#[derive(Clone)]
pub struct Row {
    pub direction: Direction,
    /// While it is open its state is `Pending`, even under a lease.
    pub item: Item,
    pub place: u64,
    /// When a claim may take it, and a tie-breaker. Only the head of a conversation has one.
    pub due: Option<(Timestamp, u64)>,
    pub lease: Option<Lease>,
    pub worker: Option<WorkerName>,
    pub last_token: Option<LeaseToken>,
    pub completion: Option<(Lease, Completion)>,
    pub effects_unknown: bool,
    pub vanished: bool,
    /// The lease that its cancellation ended, and when that would have run out.
    pub stopping: Option<(Lease, Timestamp)>,
    /// The first lease to look behind it, and what a replay is shown.
    pub seen: Option<(LeaseToken, Vec<ItemId>)>,
}

#[async_trait]
impl QueueStore for Flawed {
    async fn enqueue(
        &self,
        direction: Direction,
        owner: &Owner,
        items: Batch<NewItem>,
    ) -> Result<Vec<Written<ItemId>>> {
        self.flaw.admit(&items, |item| &item.key)?;
        let is_reserved = |item: &NewItem| item.key.as_str().starts_with("schedule/");
        if direction == Direction::Inbound
            && items.iter().any(is_reserved)
            && !self.flaw.is(SchedulesKeysAreFree)
        {
            return Err(Error::invalid("key", "it is a schedule's"));
        }
        let mut db = self.call().await?;
        if !db.agrees_with_queue((direction, owner), &items, false) {
            return Err(Error::conflict("another conversation"));
        }
        Ok(db.enqueue(direction, owner, &items).await)
    }

    async fn claim(&self, direction: Direction, request: ClaimRequest) -> Result<Claims> {
        Ok(self.call().await?.claim(direction, &request).await)
    }

    async fn renew(&self, leases: Batch<Lease>, length: Duration) -> Result<Vec<Renewal>> {
        let (mut db, mut answers) = (self.call().await?, Vec::new());
        for lease in &leases {
            answers.push(db.renew(lease, length).await);
        }
        Ok(answers)
    }

    async fn settle(&self, settlements: Batch<Settlement>) -> Result<Vec<Settled>> {
        let (mut db, mut answers) = (self.call().await?, Vec::new());
        for settlement in &settlements {
            let stopped =
                self.flaw.is(LostLeaseFailsBatch) && answers.contains(&Settled::LeaseLost);
            answers.push(if stopped { Settled::LeaseLost } else { db.settle(settlement).await });
        }
        Ok(answers)
    }

    async fn waiting_behind(&self, lease: &Lease, limit: Limit) -> Result<Vec<Item>> {
        self.call().await?.waiting_behind(lease, limit)
    }

    async fn item(&self, direction: Direction, owner: &Owner, id: ItemId) -> Result<Option<Item>> {
        let db = self.call().await?;
        Ok(db.find(Check::Item, direction, owner, id).map(|row| db.show(row)))
    }

    async fn items(
        &self,
        owner: &Owner,
        query: ItemQuery,
        page: PageRequest,
    ) -> Result<Page<Item>> {
        self.call().await?.list(Listing::Items, Check::Items, owner.into(), &query, page)
    }

    async fn dead_items(
        &self,
        direction: Direction,
        scope: &Scope,
        queue: &QueueName,
        page: PageRequest,
    ) -> Result<Page<Item>> {
        let query = ItemQuery::new(direction, queue.clone(), ItemState::Dead);
        self.call().await?.list(Listing::DeadItems, Check::DeadItems, scope.clone(), &query, page)
    }

    async fn cancel_item(&self, direction: Direction, owner: &Owner, id: ItemId) -> Result<bool> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let Some(row) = db.find(Check::CancelItem, direction, owner, id).cloned() else {
            let exists = f.is(ForeignItemIsNotMissing) && db.row(id).is_some();
            return if exists { Ok(false) } else { Err(Error::not_found("item")) };
        };
        if !row.item.state.is_open() {
            return Ok(false);
        }
        db.gap(CancelRaces).await;
        db.finish(id, ItemState::Cancelled);
        let end = row
            .due
            .map(|(end, _)| if f.is(CancelledLeaseNeverRunsOut) { Timestamp::MAX } else { end });
        let is_last = db.lane(&row).is_empty();
        let waits =
            !(f.is(CancelWaitsForNoHandler) || (f.is(LaterItemWaitsForNoHandler) && is_last));
        db.update(id, |cancelled| {
            cancelled.stopping = row.lease.clone().zip(end).filter(|_| waits)
        });
        if f.is(CancelKeepsLease) {
            db.update(id, |cancelled| cancelled.lease = row.lease.clone());
        }
        if !f.is(CancelStrandsConversation) {
            db.wake(&row);
        }
        Ok(true)
    }

    async fn requeue_item(&self, direction: Direction, owner: &Owner, id: ItemId) -> Result<bool> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let row = db.find(Check::RequeueItem, direction, owner, id).cloned();
        let row = row.ok_or_else(|| Error::not_found("item"))?;
        match row.item.state {
            ItemState::Dead => {}
            ItemState::Done if f.is(RequeueRevivesDoneItems) => {}
            _ => return Ok(false),
        }
        db.gap(RequeueRaces).await;
        let back = db.tick();
        db.update(id, |row| {
            (row.item.state, row.item.finished_at) = (ItemState::Pending, None);
            row.item.attempts = if f.is(RequeueKeepsAttempts) { row.item.attempts } else { 0 };
            row.vanished = false;
            row.place = if f.is(RequeueKeepsPlace) { row.place } else { back };
        });
        db.wake(&row);
        Ok(true)
    }

    async fn queue_stats(
        &self,
        direction: Direction,
        scope: &Scope,
        queue: &QueueName,
    ) -> Result<QueueStats> {
        let (f, db, mut stats) = (self.flaw, self.call().await?, QueueStats::default());
        for row in db.items.iter().filter(|row| row.is_in(f, direction, queue)) {
            if !f.covers(Check::QueueStats, scope, &row.item.owner) {
                continue;
            }
            match db.state(row) {
                ItemState::Pending => {
                    stats.pending += 1;
                    stats.ready += u64::from(db.is_due(row) || f.is(StatsCountEveryPendingAsReady));
                }
                ItemState::Leased => stats.leased += 1,
                ItemState::Dead => stats.dead += 1,
                _ => {}
            }
            let since = match row.due {
                Some((at, _)) if !f.is(AgeCountsFromEnqueue) && db.is_due(row) => Some(at),
                Some(_)
                    if !f.is(AgeCountsFromEnqueue)
                        && (row.lease.is_none() || row.item.attempts != 1) =>
                {
                    None
                }
                _ => Some(row.item.created_at),
            };
            if let Some(since) =
                since.filter(|_| row.item.state.is_open() || f.is(AgeCountsFinishedItems))
            {
                let age = db.now.duration_since(since).try_into().unwrap_or_default();
                stats.oldest_age = stats.oldest_age.max(Some(age));
            }
        }
        Ok(stats)
    }

    async fn purge_items(
        &self,
        direction: Direction,
        what: QueuePurge,
        purge: Purge,
    ) -> Result<u64> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let doomed = |Row { item, direction: its_direction, .. }: &Row| {
            let finished_at = item.finished_at.filter(|_| !f.is(PurgeGoesByItemCreation));
            let in_state = match item.state {
                ItemState::Done | ItemState::Cancelled => what != QueuePurge::Dead,
                ItemState::Dead => what == QueuePurge::Dead || f.is(PurgeTakesDeadItems),
                _ => f.is(PurgeTakesOpenItems),
            };
            in_state
                && (*its_direction == direction || f.is(PurgeTakesBothDirections))
                && f.covers(Check::PurgeItems, &purge.scope, &item.owner)
                && f.is_old(Purged::Items, &purge, finished_at.unwrap_or(item.created_at))
        };
        let limit = f.purge_limit(Purged::Items, &purge);
        db.items.sort_by_key(|row| (row.item.finished_at, row.item.id));
        if what != QueuePurge::Payloads || f.is(PayloadPurgeForgetsKeys) {
            return Ok(delete(&mut db.items, limit, doomed));
        }
        let rows = db.items.iter_mut().filter(|row| doomed(row));
        let rows = rows.filter(|row| row.item.payload.is_some() || f.is(PayloadPurgeNeverEnds));
        let strip = |row: &mut Row| {
            row.item.payload = None;
            row.item.last_error =
                row.item.last_error.take().filter(|_| f.is(PayloadPurgeKeepsError));
        };
        Ok(rows.take(limit).map(strip).count() as u64)
    }

    async fn record_deliveries(
        &self,
        owner: &Owner,
        reports: Batch<DeliveryReport>,
    ) -> Result<Vec<Written<Delivery>>> {
        let (mut db, mut answers) = (self.call().await?, Vec::new());
        for report in &reports {
            answers.push(db.record(owner, report).await);
            db.gap(ReportsTears).await;
        }
        Ok(answers)
    }

    async fn purge_deliveries(&self, purge: Purge) -> Result<u64> {
        Ok(self.call().await?.purge_reports(&purge))
    }
}

impl Call<'_> {
    pub async fn enqueue(
        &mut self,
        direction: Direction,
        owner: &Owner,
        items: &[NewItem],
    ) -> Vec<Written<ItemId>> {
        let (f, mut answers) = (self.flaw, Vec::new());
        let searched = if f.is(DedupSkipsOwnBatch) { self.items.len() } else { usize::MAX };
        for new in items {
            let mut item = new.to_item(owner, self.now);
            item.payload =
                f.nullable(Nullable::Payload, Some(f.keep(ValueColumn::Payload, &new.payload)));
            let mut rows = self.items.iter_mut().take(searched);
            if let Some(first) = rows.find(|row| row.has_key_of(f, direction, owner, new)) {
                if f.is(LastEnqueueWins) {
                    first.item.payload = item.payload;
                }
                let id = if f.is(DuplicateGetsNewId) { item.id } else { first.item.id };
                answers.push(Written::Existing(id));
                continue;
            }
            self.gap(EnqueueRaces).await;
            answers.push(Written::New(item.id));
            self.push(direction, item).await;
            self.gap(EnqueueTears).await;
        }
        answers
    }

    pub async fn push(&mut self, direction: Direction, item: Item) {
        let (f, place) = (self.flaw, self.tick());
        let mut row = Row {
            direction,
            item,
            place,
            due: None,
            lease: None,
            worker: None,
            last_token: None,
            completion: None,
            effects_unknown: false,
            vanished: false,
            stopping: None,
            seen: None,
        };
        let ahead = self.lane(&row).first().map(|head| head.lease.is_some());
        self.gap(WakeUpRaces).await;
        if ahead.is_none()
            || f.is(ClaimTakesWholeConversation)
            || (ahead == Some(true) && f.is(EnqueueWakesLeasedConversation))
        {
            row.due = Some((self.free_from(&row, self.now), place));
        }
        self.items.push(row);
    }
}

impl Tables {
    /// Whether each item is for the conversation of the first with its key, and in a turn has its payload.
    pub fn agrees_with_queue(
        &self,
        (direction, owner): (Direction, &Owner),
        items: &[NewItem],
        in_turn: bool,
    ) -> bool {
        let f = self.flaw;
        items.iter().all(|new| {
            let stored = self.items.iter().filter(|row| row.has_key_of(f, direction, owner, new));
            let stored = stored.map(|row| (&row.item.conversation, row.item.payload.as_ref()));
            let earlier = items.iter().filter(|it| (&it.queue, &it.key) == (&new.queue, &new.key));
            let first =
                stored.chain(earlier.map(|it| (&it.conversation, Some(&it.payload)))).next();
            first.is_none_or(|(conversation, payload)| {
                (*conversation == new.conversation || f.is(DedupIgnoresConversation))
                    && (!in_turn
                        || payload.is_none_or(|it| *it == new.payload)
                        || f.is(TurnDropsOtherItem))
            })
        })
    }

    pub fn row(&self, id: ItemId) -> Option<&Row> {
        self.items.iter().find(|row| row.item.id == id)
    }

    pub fn update(&mut self, id: ItemId, change: impl FnOnce(&mut Row)) {
        self.items.iter_mut().find(|row| row.item.id == id).map(change);
    }

    pub fn finish(&mut self, id: ItemId, state: ItemState) {
        let now = self.now;
        self.update(id, |row| {
            (row.item.state, row.item.finished_at) = (state, Some(now));
            (row.due, row.lease) = (None, None);
        });
    }

    /// The open items in the conversation of `member`, in order.
    pub fn lane(&self, member: &Row) -> Vec<&Row> {
        let f = self.flaw;
        let is_open = |row: &Row| {
            row.item.state.is_open()
                || (row.item.state == ItemState::Dead && f.is(DeadItemBlocksConversation))
        };
        let rows = self.items.iter().filter(|row| is_open(row) && row.shares_lane(f, member));
        let mut lane = Vec::from_iter(rows);
        match f.0 {
            Some(QueueOrdersByTime) => lane.sort_by_key(|row| (row.item.created_at, row.place)),
            Some(QueueOrdersByKey) => lane.sort_by_key(|row| (row.item.created_at, &row.item.key)),
            _ => lane.sort_by_key(|row| row.place),
        }
        lane
    }

    /// Makes the head of the conversation of `member` claimable, if it is not yet.
    pub fn wake(&mut self, member: &Row) {
        let Some(head) = self.lane(member).first().map(|head| head.item.clone()) else { return };
        let since =
            if self.flaw.is(BusyConversationKeepsItsPlace) { head.created_at } else { self.now };
        let due = (self.free_from(member, since), self.tick());
        self.update(head.id, |row| row.due = row.due.or(head.state.is_open().then_some(due)));
    }

    /// `since`, unless the conversation of `member` waits longer for a cancelled item's handler.
    fn free_from(&self, member: &Row, since: Timestamp) -> Timestamp {
        let beside = self.items.iter().filter(|row| row.shares_lane(self.flaw, member));
        beside.filter_map(|row| Some(row.stopping.as_ref()?.1)).fold(since, Timestamp::max)
    }

    pub fn show(&self, row: &Row) -> Item {
        let mut item = row.item.clone();
        (item.state, item.deliveries) = (self.state(row), self.deliveries_of(&item));
        item
    }

    fn state(&self, row: &Row) -> ItemState {
        let lasts = !self.is_due(row) || self.flaw.is(RunOutItemShowsLeased);
        let leased = row.item.state.is_open() && row.lease.is_some() && lasts;
        if leased { ItemState::Leased } else { row.item.state }
    }

    fn find(&self, check: Check, direction: Direction, owner: &Owner, id: ItemId) -> Option<&Row> {
        let row = self.row(id).filter(|row| row.direction == direction);
        row.filter(|row| self.flaw.owns(check, owner, &row.item.owner))
    }

    fn list(
        &self,
        listing: Listing,
        check: Check,
        scope: Scope,
        query: &ItemQuery,
        page: PageRequest,
    ) -> Result<Page<Item>> {
        let f = self.flaw;
        f.page(listing, (scope, query), page, |scope| {
            let wanted = |row: &&Row| {
                let queue = if f.is(ItemsIgnoreQueue) { &row.item.queue } else { &query.queue };
                row.is_in(f, query.direction, queue)
                    && self.state(row) == query.state
                    && f.covers(check, scope, &row.item.owner)
            };
            let entry = |record: Item| Entry {
                position: record.id.to_string(),
                created_at: record.created_at,
                record,
            };
            self.items.iter().filter(wanted).map(|row| entry(self.show(row))).collect()
        })
    }
}

impl Row {
    pub fn is_in(&self, f: Flaw, direction: Direction, queue: &QueueName) -> bool {
        self.direction == direction && f.same(KeyColumn::Queue, queue, &self.item.queue)
    }

    pub fn shares_lane(&self, f: Flaw, Row { direction, item, .. }: &Row) -> bool {
        f.same(KeyColumn::ItemConversation, &item.conversation, &self.item.conversation)
            && (self.is_in(f, *direction, &item.queue) || f.is(ConversationSpansQueues))
            && f.owns(Check::Lane, &item.owner, &self.item.owner)
    }

    fn has_key_of(&self, f: Flaw, direction: Direction, owner: &Owner, new: &NewItem) -> bool {
        let (item, Some(key)) = (&self.item, &self.item.key) else { return false };
        if f.is(KeyPartsAreJoined) && self.direction == direction {
            return format!("{owner}:{}:{}", new.queue, new.key)
                == format!("{}:{}:{key}", item.owner, item.queue);
        }
        let remembered = match f.0 {
            Some(DedupOnlyWhileOpen) => item.state != ItemState::Done,
            Some(DedupForgetsCancelled) => item.state != ItemState::Cancelled,
            Some(DedupForgetsDead) => item.state != ItemState::Dead,
            Some(DedupPerConversation) => item.conversation == new.conversation,
            _ => true,
        };
        f.same(KeyColumn::ItemKey, &new.key, key)
            && (f.same(KeyColumn::Queue, &new.queue, &item.queue) || f.is(DedupAcrossQueues))
            && (self.direction == direction || f.is(DedupAcrossDirections))
            && f.owns(Check::Enqueue, owner, &item.owner)
            && remembered
    }
}
