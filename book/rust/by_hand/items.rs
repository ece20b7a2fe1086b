//! Queue items, and their order within each conversation.

use serde::{Deserialize, Serialize};
use storewright::Result;
use storewright::prelude::*;

use super::kv::{Path, Record, Tx, instant, number, path, scope, scopes};

// ANCHOR: row
#[derive(Serialize, Deserialize)]
pub struct ItemRow {
    pub entry: QueueEntry,
    /// Its place in its lane: the open items of its conversation in its queue.
    pub place: u64,
}

impl Record for ItemRow {
    fn path(&self) -> Path {
        let Item { owner, id, .. } = self.entry.item();
        path(&[&"item", &side(self.entry.direction()), owner, id])
    }

    fn indexes(&self) -> Vec<Path> {
        let (direction, item) = (self.entry.direction(), self.entry.item());
        let (side, Item { id, owner, queue, conversation, .. }) = (side(direction), item);
        let mut paths = vec![path(&[&side, owner, conversation, id])];
        if let Some(key) = &item.key {
            paths.push(path(&[&"key", &side, owner, queue, key, id]));
        }
        if item.state.is_open() {
            paths.push(path(&[&"lane", &side, owner, conversation, queue, &number(self.place)]));
        }
        if item.state.is_open() || item.state == ItemState::Dead {
            paths.push(path(&[&"unfinished", owner, conversation, id]));
        }
        if self.entry.keeps_conversation_until().is_some() {
            paths.push(path(&[&"kept", &side, owner, conversation, queue, id]));
        }
        if let Some(due) = self.entry.due_at() {
            paths.push(path(&[&"due", &side, queue, &instant(due), id]));
        }
        paths.extend(scopes(owner).iter().flat_map(|scope| self.listings(scope)));
        paths
    }
}

/// Stores `row`, and gives its lane a head if that left it without one.
pub fn save(tx: &mut Tx, row: &ItemRow) -> Result<()> {
    tx.put(row)?;
    promote_head(tx, row)
}

pub fn promote_head(tx: &mut Tx, of: &ItemRow) -> Result<()> {
    let (Item { owner, conversation, queue, .. }, mut kept) = (of.entry.item(), None);
    let side = side(of.entry.direction());
    for cancelled in tx.scan::<ItemRow>(&path(&[&"kept", &side, owner, conversation, queue]))? {
        kept = kept.max(cancelled?.entry.keeps_conversation_until());
    }
    if let Some(mut head) = tx.first::<ItemRow>(&of.lane())?
        && head.entry.promote_after(kept, tx.now)
    {
        tx.put(&head)?;
    }
    Ok(())
}
// ANCHOR_END: row

pub fn find(tx: &Tx, direction: Direction, owner: &Owner, id: ItemId) -> Result<Option<ItemRow>> {
    tx.get(&path(&[&"item", &side(direction), owner, &id]))
}

pub fn enqueue(
    tx: &mut Tx,
    direction: Direction,
    owner: &Owner,
    items: &[NewItem],
) -> Result<Vec<Written<ItemId>>> {
    let enqueue_one = |new: &NewItem| {
        new.check(direction)?;
        let key = path(&[&"key", &side(direction), owner, &new.queue, &new.key]);
        match tx.first::<ItemRow>(&key)? {
            Some(first) => new.repeat_of(first.entry.item().id, &first.entry.item().conversation),
            None => {
                push(tx, QueueEntry::new(direction, new.to_item(owner, tx.now))).map(Written::New)
            }
        }
    };
    items.iter().map(enqueue_one).collect()
}

/// Enqueues a turn's items. One whose key is stored must say what is stored.
pub fn enqueue_parts(
    tx: &mut Tx,
    direction: Direction,
    owner: &Owner,
    items: &[NewItem],
) -> Result<Vec<Written<ItemId>>> {
    let answers = enqueue(tx, direction, owner, items)?;
    for (new, answer) in items.iter().zip(&answers) {
        find(tx, direction, owner, *answer.get())?
            .map_or(Ok(()), |row| new.check_repeat(row.entry.item()))?;
    }
    Ok(answers)
}

/// Puts an entry at the back of its lane.
pub fn push(tx: &mut Tx, entry: QueueEntry) -> Result<ItemId> {
    let row = ItemRow { entry, place: tx.next_number()? };
    save(tx, &row)?;
    Ok(row.entry.item().id)
}

/// The items that may be in `state`. Any open item may be pending, as leases run out unwatched.
pub fn in_state(direction: Direction, of: &Scope, queue: &QueueName, state: ItemState) -> Path {
    path(&[&format!("{direction:?} {state:?}"), &scope(of), queue])
}

/// The index of the items that a kind of purge reaches.
pub fn purgeable(direction: Direction, what: QueuePurge) -> String {
    format!("purge {direction:?} {what:?}")
}

pub fn side(direction: Direction) -> &'static str {
    match direction {
        Direction::Inbound => "inbound",
        Direction::Outbound => "outbound",
    }
}

impl ItemRow {
    pub fn lane(&self) -> Path {
        let Item { owner, conversation, queue, .. } = self.entry.item();
        path(&[&"lane", &side(self.entry.direction()), owner, conversation, queue])
    }

    /// Where lists, statistics and purges of `scope` find it.
    fn listings(&self, scope: &str) -> Vec<Path> {
        let (direction, item) = (self.entry.direction(), self.entry.item());
        let listed =
            |state| path(&[&format!("{direction:?} {state:?}"), &scope, &item.queue, &item.id]);
        let purged =
            |what, at| path(&[&purgeable(direction, what), &scope, &instant(at), &item.id]);
        let mut paths = vec![listed(item.state)];
        match (item.state, item.finished_at) {
            (ItemState::Leased, _) => paths.push(listed(ItemState::Pending)),
            (_, None) => {}
            (ItemState::Dead, Some(at)) => paths.push(purged(QueuePurge::Dead, at)),
            (_, Some(at)) => {
                paths.push(purged(QueuePurge::Finished, at));
                paths.extend(item.payload.is_some().then(|| purged(QueuePurge::Payloads, at)));
            }
        }
        paths
    }
}
