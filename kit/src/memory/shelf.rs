//! The table that most optional stores need: records by owner, group and key.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::index::{Change, Index, Scoped};
use crate::{Limit, Owner, Purge};

/// A record on a [`Shelf`].
pub(super) trait Shelved: Clone {
    /// What is listed together, such as an execution.
    type Group: Ord + Clone;
    /// Names it within its group.
    type Key: Ord + Clone;
    /// Its place in its group's listing, which no other record has.
    type Place: Ord + Clone;

    fn key(&self) -> Self::Key;
    fn place(&self) -> Self::Place;

    /// The instant from which a purge may take it.
    fn ends_at(&self) -> Option<Timestamp> {
        None
    }
}

type Address<R> = (Owner, <R as Shelved>::Group, <R as Shelved>::Key);
type Places<R> = BTreeMap<<R as Shelved>::Place, <R as Shelved>::Key>;

pub(super) struct Shelf<R: Shelved> {
    records: BTreeMap<Address<R>, R>,
    by_owner: Index<Owner, (R::Group, R::Key)>,
    by_place: BTreeMap<(Owner, R::Group), Places<R>>,
    by_end: Scoped<(), (Timestamp, Address<R>)>,
}

impl<R: Shelved> Shelf<R> {
    pub(super) fn get(&self, owner: &Owner, group: &R::Group, key: &R::Key) -> Option<&R> {
        self.records.get(&(owner.clone(), group.clone(), key.clone()))
    }

    /// Stores `record` in place of any with its key.
    pub(super) fn put(&mut self, owner: &Owner, group: &R::Group, record: R) {
        self.remove(owner, group, &record.key());
        let address = (owner.clone(), group.clone(), record.key());
        self.index(Change::Add, &address, &record);
        self.records.insert(address, record);
    }

    pub(super) fn remove(&mut self, owner: &Owner, group: &R::Group, key: &R::Key) -> Option<R> {
        let address = (owner.clone(), group.clone(), key.clone());
        let record = self.records.remove(&address)?;
        self.index(Change::Remove, &address, &record);
        Some(record)
    }

    /// A group's records with their places, ascending from just past `after`.
    pub(super) fn ascending(
        &self,
        owner: &Owner,
        group: &R::Group,
        after: Option<R::Place>,
    ) -> impl Iterator<Item = (R::Place, R)> {
        self.range(owner, group, after, None)
    }

    fn range(
        &self,
        owner: &Owner,
        group: &R::Group,
        above: Option<R::Place>,
        below: Option<R::Place>,
    ) -> impl DoubleEndedIterator<Item = (R::Place, R)> {
        use std::ops::Bound::{Excluded, Unbounded};
        let bounds = (above.map_or(Unbounded, Excluded), below.map_or(Unbounded, Excluded));
        let places = self.by_place.get(&(owner.clone(), group.clone()));
        let places = places.map(|places| places.range(bounds)).into_iter().flatten();
        places
            .filter_map(|(place, key)| Some((place.clone(), self.get(owner, group, key)?.clone())))
    }

    /// Removes what ended before the cut-off and by `now`, and returns how many.
    pub(super) fn purge(&mut self, purge: &Purge, now: Timestamp) -> u64 {
        let ends = self.by_end.walk(&purge.scope, (), None);
        let ended = ends.take_while(|(at, _)| *at < purge.before && *at <= now);
        let doomed: Vec<_> = ended.take(purge.limit.get()).map(|(_, address)| address).collect();
        doomed.iter().filter_map(|(owner, group, key)| self.remove(owner, group, key)).count()
            as u64
    }

    /// Removes up to `limit` of an owner's records, and returns how many.
    pub(super) fn erase(&mut self, owner: &Owner, limit: Limit) -> u64 {
        let doomed: Vec<_> = self.by_owner.walk(owner.clone(), None).take(limit.get()).collect();
        doomed.iter().filter_map(|(group, key)| self.remove(owner, group, key)).count() as u64
    }

    fn index(&mut self, change: Change, address: &Address<R>, record: &R) {
        let (owner, group, key) = address.clone();
        self.by_owner.apply(change, owner.clone(), (group.clone(), key.clone()));
        if let Some(at) = record.ends_at() {
            self.by_end.apply(change, &owner, (), (at, address.clone()));
        }
        let listing = (owner, group);
        let places = self.by_place.entry(listing.clone()).or_default();
        match change {
            Change::Add => places.insert(record.place(), key),
            Change::Remove => places.remove(&record.place()),
        };
        if places.is_empty() {
            self.by_place.remove(&listing);
        }
    }
}

impl<R: Shelved> Default for Shelf<R> {
    fn default() -> Self {
        Self {
            records: BTreeMap::new(),
            by_owner: Index::default(),
            by_place: BTreeMap::new(),
            by_end: Scoped::default(),
        }
    }
}
