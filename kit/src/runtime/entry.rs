use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Claim, DeadItem, Direction, Item, ItemId, ItemState, Lease, LeaseToken, Renewal, Settle,
    Settled, Settlement,
};
use crate::{Error, FailureText, Result, Written, time_after};

/// Keeps the laws of one item for an implementation: attempts, leases, fencing and repeats.
///
/// A store reads the entry, calls a method and writes it back, in one atomic step. What is left
/// to the store is deduplication, and to [`promote`](Self::promote) each conversation's head.
///
/// ```
/// use std::time::Duration;
/// use storewright::prelude::*;
///
/// let (owner, now) = (Owner::user("42")?, Timestamp::UNIX_EPOCH);
/// let event = NewItem::new("chat".parse()?, "c1".parse()?, "e1".parse()?, Json::new("hi")?);
/// let mut entry = QueueEntry::new(Direction::Inbound, event.to_item(&owner, now));
/// assert!(entry.claim(Duration::ZERO, now).is_none());
///
/// entry.promote(now);
/// let stale = entry.claim(Duration::ZERO, now).unwrap().unwrap();
/// let fresh = entry.claim(Duration::ZERO, now).unwrap().unwrap();
/// assert_eq!(entry.settle(&Settlement::complete(stale.lease), now), Settled::LeaseLost);
/// assert_eq!(entry.settle(&Settlement::complete(fresh.lease), now), Settled::Done);
/// # Ok::<(), storewright::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueEntry {
    direction: Direction,
    item: Item,
    due_at: Option<Timestamp>,
    hold: Option<Hold>,
    effects_unknown: bool,
    #[serde(default)]
    vanished: bool,
    /// The first lease to look behind the item, and the items that it saw there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seen: Option<(LeaseToken, Vec<ItemId>)>,
    /// The lease that its cancellation ended, and when that would have run out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stopping: Option<(LeaseToken, Timestamp)>,
    /// It is a head that waits for the handler of a cancelled item.
    #[serde(default)]
    is_kept_back: bool,
}

/// The one lease that means something to an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Hold {
    Current(LeaseToken),
    Completed(LeaseToken),
    Committed(LeaseToken),
}

impl QueueEntry {
    /// A pending item that is not yet its conversation's head.
    pub fn new(direction: Direction, item: Item) -> Self {
        Self {
            direction,
            item,
            due_at: None,
            hold: None,
            effects_unknown: false,
            vanished: false,
            seen: None,
            stopping: None,
            is_kept_back: false,
        }
    }

    /// Inbound or outbound.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// The item, for indexing. It is leased until its lease ends, even if that has run out.
    pub fn item(&self) -> &Item {
        &self.item
    }

    /// The item as a caller sees it at `now`, when a lease that has run out leaves it pending.
    pub fn item_at(&self, now: Timestamp) -> Item {
        let state = if self.is_due(now) { ItemState::Pending } else { self.item.state };
        Item { state, ..self.item.clone() }
    }

    /// From when a claim may take it, if it is a head. Claims go in this order.
    pub fn due_at(&self) -> Option<Timestamp> {
        self.due_at
    }

    /// Whether a claim may take it at `now`.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.due_at.is_some_and(|due| due <= now)
    }

    /// Whether `lease` is this item's, and has not ended.
    pub fn is_held_by(&self, lease: &Lease) -> bool {
        self.has(lease, Hold::Current)
    }

    /// Makes an open item its conversation's head. Returns false if nothing changed.
    pub fn promote(&mut self, now: Timestamp) -> bool {
        self.promote_after(None, now)
    }

    /// The same where a cancelled item [keeps the conversation](Self::keeps_conversation_until) until
    /// `kept`. Call it again when that changes, to let the head go.
    pub fn promote_after(&mut self, kept: Option<Timestamp>, now: Timestamp) -> bool {
        let kept = kept.filter(|until| *until > now);
        let due = match self.due_at {
            None if self.item.state.is_open() => kept.unwrap_or(now),
            Some(due) if self.is_kept_back && kept.is_none() => due.min(now),
            _ => return false,
        };
        (self.due_at, self.is_kept_back) = (Some(due), kept.is_some());
        true
    }

    /// If it was cancelled under a lease that has not been settled since, when that lease runs out.
    pub fn keeps_conversation_until(&self) -> Option<Timestamp> {
        self.stopping.map(|(_, end)| end)
    }

    /// Leases a due head for `length`, or makes it dead if its attempts are spent. An item that
    /// is not due gives `None`.
    pub fn claim(&mut self, length: Duration, now: Timestamp) -> Option<Result<Claim, DeadItem>> {
        if !self.is_due(now) {
            return None;
        }
        self.is_kept_back = false;
        self.vanished |= self.hold.is_some();
        self.effects_unknown |= self.vanished;
        if self.is_out_of_attempts() {
            self.item.last_error = Some(FailureText::vanished());
            self.finish(ItemState::Dead, None, now);
            let Item { id, owner, conversation, .. } = self.item.clone();
            return Some(Err(DeadItem::new(id, owner, conversation, FailureText::vanished())));
        }
        let (token, until) = (LeaseToken::generate(), time_after(now, length));
        self.item.state = ItemState::Leased;
        self.item.attempts += 1;
        (self.hold, self.due_at) = (Some(Hold::Current(token)), Some(until));
        let lease = Lease::new(self.direction, &self.item, token);
        let claim = Claim::new(lease, self.item.clone(), until, self.effects_unknown);
        Some(Ok(claim.vanished(self.vanished)))
    }

    /// What [`renew`](super::QueueStore::renew) does for one lease.
    pub fn renew(&mut self, lease: &Lease, length: Duration, now: Timestamp) -> Renewal {
        match self.due_at.filter(|_| self.is_held_by(lease)) {
            Some(end) => Renewal::Until(*self.due_at.insert(end.max(time_after(now, length)))),
            None => Renewal::LeaseLost,
        }
    }

    /// What [`settle`](super::QueueStore::settle) does for one lease.
    pub fn settle(&mut self, settlement: &Settlement, now: Timestamp) -> Settled {
        let lease = settlement.lease();
        self.stopping.take_if(|(token, _)| *token == lease.token);
        if self.is_held_by(lease) {
            self.effects_unknown = settlement.effects().are_unknown(self.effects_unknown);
            self.vanished &= self.effects_unknown;
        }
        match settlement.action() {
            Settle::Complete(_) if self.has(lease, Hold::Completed) => Settled::AlreadyDone,
            _ if !self.is_held_by(lease) => Settled::LeaseLost,
            Settle::Complete(receipt) => {
                self.item.receipt.clone_from(receipt);
                self.finish(ItemState::Done, Some(Hold::Completed(lease.token)), now);
                Settled::Done
            }
            Settle::Retry(error, delay) if !self.is_out_of_attempts() => {
                (self.item.last_error, self.vanished) = (Some(error.clone()), false);
                self.offer_again(time_after(now, *delay))
            }
            Settle::Retry(error, _) | Settle::GiveUp(error) => {
                (self.item.last_error, self.vanished) = (Some(error.clone()), false);
                self.finish(ItemState::Dead, None, now);
                Settled::Dead
            }
            Settle::Release(delay) => {
                self.item.attempts = self.item.attempts.saturating_sub(1);
                self.offer_again(time_after(now, *delay))
            }
            Settle::Interrupt => {
                (self.item.attempts, self.seen) = (self.item.attempts.saturating_sub(1), None);
                self.offer_again(now)
            }
        }
    }

    /// What [`waiting_behind`](super::QueueStore::waiting_behind) answers, of the open items that
    /// are `behind` this one. `has_steps` says whether its run has begun a step since it was created.
    pub fn look_behind(
        &mut self,
        lease: &Lease,
        mut behind: Vec<Item>,
        has_steps: bool,
    ) -> Result<Vec<Item>> {
        if !self.is_held_by(lease) {
            return Err(Error::LeaseLost);
        }
        match &self.seen {
            Some((first, seen)) if *first != lease.token => {
                behind.truncate(behind.iter().take_while(|item| seen.contains(&item.id)).count());
            }
            Some(_) if has_steps => {}
            _ => self.seen = Some((lease.token, behind.iter().map(|item| item.id).collect())),
        }
        Ok(behind)
    }

    /// From when it has been waiting for a worker, for [`QueueStats`](super::QueueStats).
    pub fn waiting_since(&self, now: Timestamp) -> Option<Timestamp> {
        match self.due_at {
            None => self.item.state.is_open().then_some(self.item.created_at),
            Some(due) if due <= now => Some(due),
            Some(_) => {
                (self.hold.is_some() && self.item.attempts == 1).then_some(self.item.created_at)
            }
        }
    }

    /// Completes the item for [`commit_turn`](super::RuntimeStore::commit_turn). The rest of the
    /// turn is to be written only if this is [`Written::New`].
    pub fn commit(&mut self, lease: &Lease, now: Timestamp) -> Result<Written<()>> {
        if self.has(lease, Hold::Committed) {
            return Ok(Written::Existing(()));
        }
        if self.direction == Direction::Outbound || !self.is_held_by(lease) {
            return Err(Error::LeaseLost);
        }
        self.finish(ItemState::Done, Some(Hold::Committed(lease.token)), now);
        Ok(Written::New(()))
    }

    /// Completes an open item with the turn of one ahead of it. Returns false if it was not open.
    pub fn absorb(&mut self, now: Timestamp) -> bool {
        self.close(ItemState::Done, now)
    }

    /// Cancels an open item and ends its lease. Returns false if it was not open.
    pub fn cancel(&mut self, now: Timestamp) -> bool {
        if let Some(Hold::Current(token)) = self.hold {
            self.stopping = self.due_at.map(|end| (token, end));
        }
        self.close(ItemState::Cancelled, now)
    }

    /// Reopens a dead item, for the store to put at the back. Returns false if it was not dead.
    pub fn requeue(&mut self) -> bool {
        let is_dead = self.item.state == ItemState::Dead;
        if is_dead {
            self.item.state = ItemState::Pending;
            (self.item.attempts, self.item.finished_at, self.vanished) = (0, None, false);
        }
        is_dead
    }

    /// Drops the payload of a done or cancelled item, and the last error, which may quote it.
    pub fn drop_payload(&mut self) {
        if matches!(self.item.state, ItemState::Done | ItemState::Cancelled) {
            (self.item.payload, self.item.last_error) = (None, None);
        }
    }

    fn has(&self, lease: &Lease, hold: fn(LeaseToken) -> Hold) -> bool {
        self.hold == Some(hold(lease.token))
            && *lease == Lease::new(self.direction, &self.item, lease.token)
    }

    fn is_out_of_attempts(&self) -> bool {
        self.item.attempts >= self.item.max_attempts.get()
    }

    fn offer_again(&mut self, at: Timestamp) -> Settled {
        (self.item.state, self.hold, self.due_at) = (ItemState::Pending, None, Some(at));
        Settled::Pending
    }

    fn close(&mut self, state: ItemState, now: Timestamp) -> bool {
        let is_open = self.item.state.is_open();
        if is_open {
            self.finish(state, None, now);
        }
        is_open
    }

    fn finish(&mut self, state: ItemState, hold: Option<Hold>, now: Timestamp) {
        (self.item.state, self.item.finished_at) = (state, Some(now));
        (self.hold, self.due_at) = (hold, None);
    }
}
