use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::lanes::{Lane, Lanes};
use crate::rows::OnConflict;
use crate::runtime::{Direction, Item, ItemId, ItemState, NewItem, QueueName};
use crate::sql::query::{Context, NewRow, Select};
use crate::sql::table::{Col, TableRow, tables};
use crate::{Error, Key, Owner, Result, Written};

pub(in crate::sql) async fn enqueue(
    cx: &mut Context<'_>,
    direction: Direction,
    owner: &Owner,
    items: &[NewItem],
) -> Result<Vec<Written<ItemId>>> {
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let wanted = items.iter().map(|item| Lane::idle(owner, &item.queue, &item.conversation));
    let mut lanes = Lanes::open(cx, direction, Vec::from_iter(wanted)).await?;
    let now = cx.now().await?;
    let written = lanes.enqueue(cx, owner, items, now).await?;
    lanes.save(cx).await?;
    Ok(written)
}

impl Lanes<'_> {
    /// Enqueues `items` in lanes that are among these.
    pub async fn enqueue(
        &mut self,
        cx: &mut Context<'_>,
        owner: &Owner,
        items: &[NewItem],
        now: Timestamp,
    ) -> Result<Vec<Written<ItemId>>> {
        self.enqueue_as(cx, &of_owner(owner, items), ItemState::Pending, now).await
    }

    /// The same for any owners' items that are pending or scheduled. The caller sets the times of scheduled ones.
    pub async fn enqueue_as(
        &mut self,
        cx: &mut Context<'_>,
        items: &[(&Owner, &NewItem)],
        state: ItemState,
        now: Timestamp,
    ) -> Result<Vec<Written<ItemId>>> {
        let table = self.tables.items;
        // Sorted by key, so that two batches with keys in common wait instead of deadlocking.
        let mut firsts = BTreeMap::new();
        let mut ids = Vec::with_capacity(items.len());
        for &(owner, new) in items {
            let item = Item { state, ..new.to_item(owner, now) };
            let (lane, seq, row) = self.place(&item)?;
            firsts.entry(key_of(owner, new)).or_insert((item.id, lane, seq, row));
            ids.push(item.id);
        }
        let queues: BTreeSet<_> = items.iter().map(|&(owner, item)| (owner, &item.queue)).collect();
        let stored: Vec<_> = (queues.into_iter())
            .map(|(owner, queue)| {
                let keys = firsts
                    .keys()
                    .filter(|it| (&it.0, &it.1) == (owner, queue))
                    .map(|(.., key)| key);
                let filter = table.owned_by(owner).and(table.is(Col::QUEUE, queue));
                let filter = filter.and(table.col(Col::KEY).is_in(keys));
                Select::new(table, filter, items.len()).only(&[
                    Col::ID,
                    Col::OWNER,
                    Col::QUEUE,
                    Col::CONVERSATION,
                    Col::KEY,
                ])
            })
            .collect();
        let keys: Vec<_> = firsts.keys().cloned().collect();
        let (mut places, rows): (Vec<_>, Vec<_>) =
            firsts.into_values().map(|(id, lane, seq, row)| ((id, lane, seq), row)).unzip();
        let key_in = |row: &TableRow<'_, tables::Items>| {
            Ok((row.owner()?, row.get(Col::QUEUE)?, row.get(Col::KEY)?))
        };
        let stored = cx.insert_once(&rows, &keys, &stored, key_in).await?;

        let written = items.iter().zip(ids).map(|(&(owner, item), id)| {
            let winner = stored.get(&key_of(owner, item)).ok_or_else(missing)?;
            match winner.get(Col::ID)? {
                first if first == id => Ok(Written::New(id)),
                first => item.repeat_of(first, &winner.get(Col::CONVERSATION)?),
            }
        });
        let written = written.collect::<Result<Vec<_>>>()?;
        let won: BTreeSet<_> =
            written.iter().filter(|item| item.is_new()).map(Written::get).collect();
        places.sort_by_key(|(.., seq)| *seq);
        for (_, lane, seq) in places.iter().filter(|(id, ..)| won.contains(id)) {
            let lane = self.edit(lane).ok_or_else(missing)?;
            match state {
                ItemState::Scheduled => lane.keep_for(*seq),
                _ => lane.push_message(*seq, now),
            }
        }
        Ok(written)
    }

    /// Enqueues events of the store's own, which have no key to collide on.
    pub async fn enqueue_events(&mut self, cx: &mut Context<'_>, events: &[Item]) -> Result<()> {
        let mut rows = Vec::with_capacity(events.len());
        for event in events {
            let (lane, seq, row) = self.place(event)?;
            self.edit(&lane).ok_or_else(missing)?.push(seq, event.created_at);
            rows.push(row);
        }
        cx.insert(self.tables.items, &rows, OnConflict::Fail).await
    }

    pub(super) fn place(&mut self, item: &Item) -> Result<(String, i64, NewRow)> {
        let lane = Lane::of_item(item).id;
        let seq = self.edit(&lane).ok_or_else(missing)?.reserve();
        let row = self.tables.row(item, &lane, seq)?;
        Ok((lane, seq, row))
    }
}

pub(super) fn of_owner<'a>(
    owner: &'a Owner,
    items: &'a [NewItem],
) -> Vec<(&'a Owner, &'a NewItem)> {
    items.iter().map(|item| (owner, item)).collect()
}

fn key_of(owner: &Owner, item: &NewItem) -> (Owner, QueueName, Key) {
    (owner.clone(), item.queue.clone(), item.key.clone())
}

pub(in crate::sql::runtime) fn missing() -> Error {
    Error::backend("a row that this transaction holds is missing")
}
