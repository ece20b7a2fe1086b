//! Named timers, and the times of items that were enqueued for later.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Runtime;
use super::items::Hold;
use crate::memory::index::{ByConversation, Change, Index, Scoped, fill};
use crate::runtime::{
    Direction, Erasure, Item, ItemId, ItemState, LaterItem, Lease, NewTimer, PendingTimer,
    QueueName, TimerChange, TimerName,
};
use crate::{ConversationId, Limit, Owner, Page, PageBuilder, PageRequest, Result, Scope, Written};

/// A conversation in one queue.
type Place<'a> = (&'a Owner, &'a QueueName, &'a ConversationId);

#[derive(Default)]
pub(super) struct Timers {
    /// By a number that counts them as they are set.
    rows: BTreeMap<u64, Row>,
    count: u64,
    by_due: Scoped<(), (Timestamp, u64)>,
    /// The named ones.
    by_conversation: ByConversation<(), u64>,
    by_name: Index<(Owner, QueueName, ConversationId, TimerName), u64>,
    by_item: Index<ItemId, u64>,
}

struct Row {
    owner: Owner,
    conversation: ConversationId,
    due: Timestamp,
    waiting: Waiting,
}

enum Waiting {
    Timer(PendingTimer),
    Item(Direction, ItemId),
}

impl Runtime {
    pub(super) fn set_timer(
        &mut self,
        place: Place<'_>,
        new: &NewTimer,
        now: Timestamp,
    ) -> PendingTimer {
        let (owner, queue, conversation) = place;
        self.cancel_timer(place, &new.name);
        let timer = new.to_timer(queue, now);
        self.timers.put((owner, conversation), timer.due, Waiting::Timer(timer.clone()));
        timer
    }

    pub(super) fn cancel_timer(&mut self, place: Place<'_>, name: &TimerName) -> bool {
        let (owner, queue, conversation) = (place.0.clone(), place.1.clone(), place.2.clone());
        let open = self.inbound.open((owner.clone(), queue.clone(), conversation.clone(), None));
        let fired = open.filter(|row| {
            !matches!(row.hold, Hold::Current(_))
                && row.item.timer().is_some_and(|it| it.name == *name)
        });
        let fired = Vec::from_iter(fired.map(|row| row.item.id));
        fired.iter().for_each(|id| self.inbound.cancel(*id));
        let pending = self.timers.by_name.first((owner, queue, conversation, name.clone()));
        pending.and_then(|number| self.timers.take(number)).is_some() || !fired.is_empty()
    }

    /// Applies a turn's changes, once its own items are finished.
    pub(super) fn change_timers(&mut self, lease: &Lease, changes: &[TimerChange], now: Timestamp) {
        let Lease { owner, queue, conversation, .. } = lease;
        let (place, lane) = ((owner, queue, conversation), || {
            (owner.clone(), queue.clone(), conversation.clone(), None)
        });
        for change in changes {
            match change {
                TimerChange::Set(timer)
                    if !(timer.ends_on_message
                        && self.inbound.open(lane()).any(|row| row.item.is_message())) =>
                {
                    self.set_timer(place, timer, now);
                }
                _ => _ = self.cancel_timer(place, change.name()),
            }
        }
    }

    /// Enqueues an item that has been checked.
    pub(super) fn enqueue_later(
        &mut self,
        owner: &Owner,
        LaterItem { direction, item, due }: &LaterItem,
        now: Timestamp,
    ) -> Written<ItemId> {
        let written = self.items_mut(*direction).enqueue(owner, item, ItemState::Scheduled);
        if let Written::New(id) = written {
            self.timers.put(
                (owner, &item.conversation),
                due.resolve(now),
                Waiting::Item(*direction, id),
            );
        }
        written
    }

    pub(super) fn fire_timers(
        &mut self,
        scope: &Scope,
        limit: Limit,
        now: Timestamp,
    ) -> Result<u64> {
        let mut fired = 0;
        while fired < limit.get() as u64
            && let Some((_, number)) =
                { self.timers.by_due.walk(scope, (), None).next().filter(|(due, _)| *due <= now) }
            && let Some(Row { owner, conversation, waiting, .. }) = self.timers.take(number)
        {
            match waiting {
                Waiting::Timer(timer) => {
                    _ = self.inbound.push(timer.to_item(&owner, &conversation, now)?)
                }
                Waiting::Item(direction, id) => {
                    self.items_mut(direction).requeue(id);
                    if let Some(Item { queue, .. }) = self.inbound.get(&owner, id) {
                        self.timers.hear_message((&owner, queue, &conversation));
                    }
                }
            }
            fired += 1;
        }
        Ok(fired)
    }
}

impl Timers {
    /// An owner's named timers, or only those of one conversation.
    pub(super) fn of(
        &self,
        owner: &Owner,
        conversation: Option<&ConversationId>,
    ) -> impl Iterator<Item = u64> {
        self.by_conversation.walk(owner, conversation, (), None)
    }

    pub(super) fn page(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        request: &PageRequest,
    ) -> Result<Page<PendingTimer>> {
        let page = PageBuilder::new(&("timers", owner, conversation), request)?;
        let numbers =
            self.by_conversation.walk(owner, Some(conversation), (), page.after().copied());
        fill(page, numbers.filter_map(|number| Some((number, self.timer(number)?.clone()))))
    }

    pub(super) fn next_due(&self) -> Option<Timestamp> {
        self.by_due.walk(&Scope::All, (), None).next().map(|(due, _)| due)
    }

    /// Ends the timers that wait for no message.
    pub(super) fn hear_message(&mut self, (owner, queue, conversation): Place<'_>) {
        let ends = |number: &u64| {
            self.timer(*number).is_some_and(|timer| timer.ends_on_message && timer.queue == *queue)
        };
        for number in Vec::from_iter(self.of(owner, Some(conversation)).filter(ends)) {
            self.take(number);
        }
    }

    /// Drops the time of an item, if it was scheduled.
    pub(super) fn forget_item(&mut self, id: ItemId) {
        self.by_item.first(id).and_then(|number| self.take(number));
    }

    /// Removes one named timer that `erasure` covers, if there is any.
    pub(super) fn erase_one(&mut self, erasure: &Erasure) -> Option<()> {
        let number = self.of(&erasure.owner, erasure.conversation.as_ref()).next()?;
        self.take(number).map(drop)
    }

    fn timer(&self, number: u64) -> Option<&PendingTimer> {
        match &self.rows.get(&number)?.waiting {
            Waiting::Timer(timer) => Some(timer),
            Waiting::Item(..) => None,
        }
    }

    fn put(
        &mut self,
        (owner, conversation): (&Owner, &ConversationId),
        due: Timestamp,
        waiting: Waiting,
    ) {
        let row = Row { owner: owner.clone(), conversation: conversation.clone(), due, waiting };
        self.count += 1;
        self.index(Change::Add, self.count, &row);
        self.rows.insert(self.count, row);
    }

    fn take(&mut self, number: u64) -> Option<Row> {
        self.rows.remove(&number).inspect(|row| self.index(Change::Remove, number, row))
    }

    fn index(
        &mut self,
        change: Change,
        number: u64,
        Row { owner, conversation, due, waiting }: &Row,
    ) {
        self.by_due.apply(change, owner, (), (*due, number));
        match waiting {
            Waiting::Timer(PendingTimer { queue, name, .. }) => {
                self.by_conversation.apply(change, (owner, conversation), (), number);
                let key = (owner.clone(), queue.clone(), conversation.clone(), name.clone());
                self.by_name.apply(change, key, number);
            }
            Waiting::Item(_, id) => self.by_item.apply(change, *id, number),
        }
    }
}
