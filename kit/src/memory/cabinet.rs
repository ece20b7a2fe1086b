//! A table whose records are each in several listings.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::contract::Verdict;
use crate::memory::index::{Change, Scoped, fill};
use crate::runtime::Order;
use crate::{
    ByteSize, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, Scope, time_after,
};

/// A field's name and value, which a listing can filter by.
pub(super) type Facet = (&'static str, String);

/// A record in a [`Cabinet`].
pub(super) trait Filed: Clone {
    /// Names it within its owner.
    type Key: Ord + Clone;
    /// Its place in a listing, which no other record of its owner has.
    type Place: Ord + Clone;

    fn key(&self) -> Self::Key;
    fn place(&self) -> Self::Place;

    fn facets(&self) -> Vec<Option<Facet>> {
        Vec::new()
    }

    /// The instant that a purge compares with its cut-off, if one may take the record.
    fn aged_from(&self) -> Option<Timestamp> {
        None
    }

    /// The line that it waits in with other owners' records, and its time there.
    fn queued(&self) -> Option<(String, Timestamp)> {
        None
    }
}

pub(super) type Dated<R> = (Timestamp, (Owner, <R as Filed>::Key));
type Listing<R> = BTreeMap<<R as Filed>::Place, <R as Filed>::Key>;

pub(super) struct Cabinet<R: Filed> {
    records: BTreeMap<(Owner, R::Key), R>,
    listings: BTreeMap<(Owner, Option<Facet>), Listing<R>>,
    by_age: Scoped<(), Dated<R>>,
    lines: Scoped<String, Dated<R>>,
}

pub(super) fn facet(name: &'static str, value: Option<impl Display>) -> Option<Facet> {
    value.map(|value| (name, value.to_string()))
}

impl<R: Filed> Cabinet<R> {
    pub(super) fn get(&self, owner: &Owner, key: &R::Key) -> Option<&R> {
        self.records.get(&(owner.clone(), key.clone()))
    }

    /// Stores `record` in place of any with its key, and hands it back.
    pub(super) fn put(&mut self, owner: &Owner, record: R) -> R {
        self.remove(owner, &record.key());
        self.index(Change::Add, owner, &record);
        self.records.insert((owner.clone(), record.key()), record.clone());
        record
    }

    /// Stores `record` unless one has its key, and returns the one that is stored.
    pub(super) fn put_once(&mut self, owner: &Owner, record: R) -> R {
        self.get(owner, &record.key()).cloned().unwrap_or_else(|| self.put(owner, record))
    }

    pub(super) fn remove(&mut self, owner: &Owner, key: &R::Key) -> Option<R> {
        let record = self.records.remove(&(owner.clone(), key.clone()))?;
        self.index(Change::Remove, owner, &record);
        Some(record)
    }

    /// Shows `rule` the record at `key`, and keeps what it says to.
    pub(super) fn decide<V: Verdict<R>>(
        &mut self,
        owner: &Owner,
        key: &R::Key,
        rule: impl FnOnce(Option<&R>) -> Result<V>,
    ) -> Result<V> {
        let mut verdict = rule(self.get(owner, key))?;
        if let Some(record) = verdict.kept() {
            self.put(owner, record.clone());
        }
        Ok(verdict)
    }

    /// An owner's records that have all of `facets`, in their places' order.
    pub(super) fn all<'a>(
        &'a self,
        owner: &'a Owner,
        facets: impl IntoIterator<Item = Option<Facet>>,
    ) -> Box<dyn Iterator<Item = &'a R> + 'a> {
        self.walk(owner, facets, Order::OldestFirst, None)
    }

    /// The records in `scope` that wait in `line`, with their owners, earliest first.
    pub(super) fn line(
        &self,
        scope: &Scope,
        line: String,
        after: Option<Dated<R>>,
    ) -> impl Iterator<Item = (Timestamp, Owner, R)> {
        let found = |(at, address): Dated<R>| {
            self.records.get(&address).map(|record| (at, address.0, record.clone()))
        };
        self.lines.walk(scope, line, after).filter_map(found)
    }

    /// An owner's records that have all of `facets`, from just past `after`.
    pub(super) fn walk<'a>(
        &'a self,
        owner: &'a Owner,
        facets: impl IntoIterator<Item = Option<Facet>>,
        order: Order,
        after: Option<R::Place>,
    ) -> Box<dyn Iterator<Item = &'a R> + 'a> {
        let facets: Vec<_> = facets.into_iter().filter(Option::is_some).collect();
        let Some(listing) = self.listings.get(&(owner.clone(), facets.first().cloned().flatten()))
        else {
            return Box::new(std::iter::empty());
        };
        let record = move |(_, key): (&R::Place, &R::Key)| {
            let has_all = |record: &&R| facets.iter().all(|facet| record.facets().contains(facet));
            self.get(owner, key).filter(has_all)
        };
        let past = after.map_or(Unbounded, Excluded);
        match order {
            Order::OldestFirst => Box::new(listing.range((past, Unbounded)).filter_map(record)),
            Order::NewestFirst => {
                Box::new(listing.range((Unbounded, past)).rev().filter_map(record))
            }
        }
    }

    /// One page of the listing called `name`.
    pub(super) fn page(
        &self,
        (name, order): (&str, Order),
        owner: &Owner,
        facets: Vec<Option<Facet>>,
        request: &PageRequest,
    ) -> Result<Page<R>>
    where
        R: ByteSize + Filed<Place: Serialize + DeserializeOwned>,
    {
        self.page_where((&name, order), owner, facets, request, |_| true)
    }

    /// One page of those records that are `wanted`. `query` identifies them, but for the facets.
    pub(super) fn page_where(
        &self,
        (query, order): (&impl Serialize, Order),
        owner: &Owner,
        facets: Vec<Option<Facet>>,
        request: &PageRequest,
        wanted: impl Fn(&R) -> bool,
    ) -> Result<Page<R>>
    where
        R: ByteSize + Filed<Place: Serialize + DeserializeOwned>,
    {
        let page = PageBuilder::<R, R::Place>::new(&(query, owner, &facets), request)?;
        let records = self.walk(owner, facets, order, page.after().cloned());
        let records = records.filter(|record| wanted(record));
        fill(page, records.map(|record| (record.place(), record.clone())))
    }

    /// The records in `scope` that can age, with their owners, oldest first from past `after`.
    pub(super) fn by_age(
        &self,
        scope: &Scope,
        after: Option<Dated<R>>,
    ) -> impl Iterator<Item = (Timestamp, Owner, &R)> {
        let found = |(at, address): (_, (Owner, _))| {
            self.records.get(&address).map(|record| (at, address.0, record))
        };
        self.by_age.walk(scope, (), after).filter_map(found)
    }

    /// Removes what `purge` reaches, and returns each record's owner and key.
    pub(super) fn purge(&mut self, purge: &Purge) -> Vec<(Owner, R::Key)> {
        let old = self.by_age.reached_by(purge, ());
        old.iter().for_each(|(owner, key)| drop(self.remove(owner, key)));
        old
    }

    /// The same where a record's time may be to come, and counts only from then on.
    pub(super) fn purge_ended(&mut self, purge: &Purge, now: Timestamp) -> u64 {
        let before = purge.before.min(time_after(now, Duration::from_micros(1)));
        self.purge(&Purge { before, ..purge.clone() }).len() as u64
    }

    /// Removes up to `most` of an owner's records that have `facet`, and returns their keys.
    pub(super) fn remove_with(
        &mut self,
        owner: &Owner,
        facet: Option<Facet>,
        most: usize,
    ) -> Vec<R::Key> {
        let doomed = self.walk(owner, [facet], Order::OldestFirst, None).take(most);
        let keys: Vec<_> = doomed.map(R::key).collect();
        keys.iter().for_each(|key| drop(self.remove(owner, key)));
        keys
    }

    pub(super) fn erase(&mut self, owner: &Owner, limit: Limit) -> u64 {
        self.remove_with(owner, None, limit.get()).len() as u64
    }

    /// Removes one of an owner's records that has `facet`, and says whether there was one.
    pub(super) fn erase_one(&mut self, owner: &Owner, facet: Option<Facet>) -> bool {
        !self.remove_with(owner, facet, 1).is_empty()
    }

    /// Erases `children`, and once they are gone, these.
    pub(super) fn erase_after<C: Filed>(
        &mut self,
        children: &mut Cabinet<C>,
        owner: &Owner,
        limit: Limit,
    ) -> u64 {
        match children.erase(owner, limit) {
            0 => self.erase(owner, limit),
            erased => erased,
        }
    }

    fn index(&mut self, change: Change, owner: &Owner, record: &R) {
        if let Some(at) = record.aged_from() {
            self.by_age.apply(change, owner, (), (at, (owner.clone(), record.key())));
        }
        if let Some((line, at)) = record.queued() {
            self.lines.apply(change, owner, line, (at, (owner.clone(), record.key())));
        }
        for facet in record.facets().into_iter().chain([None]) {
            let name = (owner.clone(), facet);
            let listing = self.listings.entry(name.clone()).or_default();
            match change {
                Change::Add => listing.insert(record.place(), record.key()),
                Change::Remove => listing.remove(&record.place()),
            };
            if listing.is_empty() {
                self.listings.remove(&name);
            }
        }
    }
}

impl<R: Filed> Default for Cabinet<R> {
    fn default() -> Self {
        Self {
            records: BTreeMap::new(),
            listings: BTreeMap::new(),
            by_age: Scoped::default(),
            lines: Scoped::default(),
        }
    }
}
