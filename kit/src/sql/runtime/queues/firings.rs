//! Enqueues the events of many schedules at once.

use std::collections::{HashMap, HashSet};

use super::enqueue::missing;
use super::lanes::{Lane, LaneId, Lanes};
use crate::backend::Firings;
use crate::limits::BATCH_ITEMS;
use crate::rows::{Lock, OnConflict};
use crate::runtime::{Direction, ItemId, NewItem, Order};
use crate::sql::query::{Context, Select, any_of};
use crate::sql::statement::sql;
use crate::sql::table::Col;
use crate::{Key, Owner, Result};

/// Enqueues each schedule's events, unless one that stands in for them is still waiting. Says of each
/// whether that is done; with [`Lock::Skip`] it is not where another transaction holds the lane.
pub(in crate::sql) async fn enqueue_firings(
    cx: &mut Context<'_>,
    all: &[Firings],
    lock: Lock,
) -> Result<Vec<bool>> {
    let with_events = all.iter().filter(|firings| !firings.events.is_empty());
    let mut by_lane = HashMap::<LaneId, Vec<&Firings>>::new();
    with_events
        .clone()
        .for_each(|firings| by_lane.entry(firings.lane().id).or_default().push(firings));
    let wanted = Vec::from_iter(with_events.clone().map(Firings::lane));
    let mut lanes = Lanes::open_as(cx, Direction::Inbound, wanted, lock).await?;
    by_lane.retain(|id, _| lanes.get(id).is_some());
    let served = served(cx, &lanes, &by_lane).await?;
    let is_free = |firings: &Firings| by_lane.contains_key(&firings.lane().id);
    let fresh = with_events.filter(|it| is_free(it) && !served.contains(&it.id()));
    let events =
        Vec::from_iter(fresh.flat_map(|it| it.events.iter().map(move |event| (&it.owner, event))));
    for events in events.chunks(BATCH_ITEMS) {
        enqueue(cx, &mut lanes, events).await?;
    }
    lanes.save(cx).await?;
    Ok(all.iter().map(|firings| firings.events.is_empty() || is_free(firings)).collect())
}

impl Firings {
    fn lane(&self) -> Lane {
        Lane::idle(&self.owner, &self.queue, &self.conversation)
    }

    fn id(&self) -> (&Owner, &Key) {
        (&self.owner, &self.key)
    }
}

/// The schedules that have an event waiting which no worker has taken yet.
async fn served<'f>(
    cx: &mut Context<'_>,
    lanes: &Lanes<'_>,
    by_lane: &HashMap<LaneId, Vec<&'f Firings>>,
) -> Result<HashSet<(&'f Owner, &'f Key)>> {
    let (tables, items) = (lanes.tables, lanes.tables.items);
    let waiting = |lane: &Lane| {
        let first = lane.head_seq.saturating_add(lane.holder.is_some().into());
        let from_first = sql!("{items.seq} >= {first}", items, first);
        (first <= lane.tail_seq).then(|| items.is(Col::LANE, &lane.id).and(from_first))
    };
    let (filters, mut served) =
        (any_of(by_lane.keys().filter_map(|id| waiting(lanes.get(id)?))), HashSet::new());
    for filter in filters {
        let open = Select::new(items, filter.and(tables.is_open()), 1);
        let open = open.only(&[Col::ID, Col::LANE, Col::SEQ, Col::KEY]);
        let mut scan = open.scan((&[Col::LANE, Col::SEQ], Order::OldestFirst), None);
        while let Some(rows) = scan.next(cx).await? {
            for row in &rows {
                let (Ok(lane), Ok(key)) = (row.get::<LaneId>(Col::LANE), row.get(Col::KEY)) else {
                    continue;
                };
                let here = by_lane.get(&lane).into_iter().flatten();
                served.extend(here.filter(|it| (it.is_served_by)(&key)).map(|it| it.id()));
            }
        }
    }
    Ok(served)
}

/// An event whose key is taken goes the usual way, which tells a repeat from a refusal.
async fn enqueue(
    cx: &mut Context<'_>,
    lanes: &mut Lanes<'_>,
    events: &[(&Owner, &NewItem)],
) -> Result<()> {
    let (table, now) = (lanes.tables.items, cx.now().await?);
    let (mut places, mut rows) = (Vec::new(), Vec::new());
    for (owner, event) in events {
        let item = event.to_item(owner, now);
        let (lane, seq, row) = lanes.place(&item)?;
        places.push((item.id, lane, seq));
        rows.push(row);
    }
    cx.insert(table, &rows, OnConflict::Keep).await?;
    let stored = table.col(Col::ID).is_in(places.iter().map(|(id, ..)| id));
    let stored = Select::new(table, stored, places.len()).only(&[Col::ID]).all(cx).await?;
    let stored =
        stored.iter().map(|row| row.get(Col::ID)).collect::<Result<HashSet<ItemId>, _>>()?;
    let mut taken = Vec::new();
    for ((id, lane, seq), event) in places.iter().zip(events) {
        match stored.contains(id) {
            true => lanes.edit(lane).ok_or_else(missing)?.push(*seq, now),
            false => taken.push(event),
        }
    }
    for (owner, event) in taken {
        lanes.enqueue(cx, owner, std::slice::from_ref(*event), now).await?;
    }
    Ok(())
}
