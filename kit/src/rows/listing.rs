//! A listing of the app's own records, by one of the indexes that their model declares.

use std::cmp::Ordering;
use std::fmt;

use super::{Condition, Coordinate, Filter, Model, Value, Values};
use crate::types::Order;
use crate::{Owner, Result};

/// Which of an owner's records to list, and in what order.
///
/// Each `index(name, …)` of a model gives it a function of that name, which makes one.
pub struct Listing<T> {
    index: &'static str,
    /// The values that the index's first columns must have, unless one cannot be stored.
    filter: Result<Values>,
    order: &'static [&'static str],
    direction: Order,
    model: std::marker::PhantomData<fn() -> T>,
}

impl<T: Model> Listing<T> {
    /// All of them, in the order of their keys.
    pub fn all() -> Self {
        Self::by_index("", |_| Ok(()), &[])
    }

    #[doc(hidden)]
    pub fn by_index(
        index: &'static str,
        filter: impl FnOnce(&mut Values) -> Result<()>,
        order: &'static [&'static str],
    ) -> Self {
        let mut values = Values::default();
        let filter = filter(&mut values).map(|()| values);
        Self { index, filter, order, direction: Order::OldestFirst, model: Default::default() }
    }

    /// From the last record to the first.
    #[must_use]
    pub fn descending(self) -> Self {
        Self { direction: Order::NewestFirst, ..self }
    }

    /// Whether it goes from the last record to the first.
    pub fn is_descending(&self) -> bool {
        self.direction == Order::NewestFirst
    }

    /// Whether it has `record`, if that is stored.
    pub fn contains(&self, record: &T) -> bool {
        let (Ok(filter), Ok(values)) = (&self.filter, record.to_values()) else { return false };
        filter.iter().all(|(name, wanted)| values.get(name) == Some(wanted))
    }

    /// Which of two records comes first. It is `None` where that is up to how a database sorts text.
    pub fn compare(&self, one: &T, other: &T) -> Option<Ordering> {
        let (one, other) = (one.to_values().ok()?, other.to_values().ok()?);
        let mut columns = self.order.iter().chain(&["id"]);
        let Some(name) = columns.find(|name| one.get(name) != other.get(name)) else {
            return Some(Ordering::Equal);
        };
        match [one, other].map(|values| Coordinate::of(values.get(name)?)) {
            [Some(Coordinate::Int(one)), Some(Coordinate::Int(other))] => {
                Some(match self.direction {
                    Order::OldestFirst => one.cmp(&other),
                    Order::NewestFirst => other.cmp(&one),
                })
            }
            _ => None,
        }
    }

    pub(crate) fn to_filter(&self, owner: &Owner) -> Result<Filter<T>> {
        let (mut filter, mut wanted) = (Filter::of(owner), Vec::new());
        for (name, value) in self.filter.clone()?.iter() {
            wanted.push(Coordinate::of(value));
            filter = filter.and(match value {
                Value::Null => Condition::Null(name),
                value => Condition::Equal(name, value.clone()),
            });
        }
        (filter.query.order, filter.query.direction) = (self.order.to_vec(), self.direction);
        Ok(filter.by_id().named(&(T::table().name, owner, self.index, wanted, self.direction)))
    }
}

impl<T> Clone for Listing<T> {
    fn clone(&self) -> Self {
        Self { filter: self.filter.clone(), ..*self }
    }
}

impl<T> fmt::Debug for Listing<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Listing");
        shown.field("index", &self.index).field("filter", &self.filter);
        shown.field("direction", &self.direction).finish()
    }
}
