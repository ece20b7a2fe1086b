//! Finds a query's rows through the best index, so that the work of a page or a claim does not grow
//! with the data. An index only narrows the search: every row is still tested against the query.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::table::{Index, Key, RowId, Stored, Table};
use crate::Scope;
use crate::rows::{ColumnValue, Comparison, Condition, Coordinate, Query};
use crate::types::Order;

/// One end of a range of an index.
type IndexBound = Bound<(Key, RowId)>;

type Found<'t> = Box<dyn DoubleEndedIterator<Item = RowId> + 't>;

/// One way to look into an index.
struct Plan<'t> {
    index: &'t Index,
    /// The values that the query allows in the index's first columns.
    prefixes: Vec<Key>,
    width: usize,
    /// Whether the index then yields the rows in the query's order.
    is_ordered: bool,
}

impl Table {
    pub(super) fn find<'t>(
        &'t self,
        query: &'t Query,
    ) -> Box<dyn Iterator<Item = (RowId, &'t Stored)> + 't> {
        let (ids, is_ordered) = self.candidates(query);
        let rows = ids.filter_map(|id| Some((id, self.rows.get(&id)?)));
        let after =
            query.after.as_ref().map(|after| Key::from_iter(after.0.iter().cloned().map(Some)));
        let rows = rows.filter(move |(_, row)| {
            let is_past = |after: &Key| match query.direction {
                Order::OldestFirst => row.key(&query.order) > *after,
                Order::NewestFirst => row.key(&query.order) < *after,
            };
            row.matches(query) && after.as_ref().is_none_or(is_past)
        });
        let rows: Box<dyn DoubleEndedIterator<Item = _>> = if is_ordered || query.order.is_empty() {
            Box::new(rows)
        } else {
            let mut rows = Vec::from_iter(rows);
            rows.sort_by_cached_key(|(_, row)| row.key(&query.order));
            Box::new(rows.into_iter())
        };
        match query.direction {
            Order::OldestFirst => rows,
            Order::NewestFirst => Box::new(rows.rev()),
        }
    }

    /// The rows that may match, and whether they are in the query's order.
    fn candidates<'t>(&'t self, query: &'t Query) -> (Found<'t>, bool) {
        if let Some(Condition::Any(queries)) = query.conditions.first() {
            let ids = BTreeSet::from_iter(queries.iter().flat_map(|one| self.candidates(one).0));
            return (Box::new(ids.into_iter()), false);
        }
        let plans = self.indexes.iter().map(|index| Plan::new(index, query));
        match plans.max_by_key(|plan| plan.merit(query)) {
            Some(plan) => {
                let ranges = plan.prefixes.iter().filter_map(|prefix| plan.range(prefix, query));
                let entries =
                    Vec::from_iter(ranges).into_iter().flat_map(|it| plan.index.entries.range(it));
                (Box::new(entries.map(|(_, id)| *id)), plan.is_ordered)
            }
            None => (Box::new(self.rows.keys().copied()), false),
        }
    }
}

impl<'t> Plan<'t> {
    fn new(index: &'t Index, query: &Query) -> Self {
        let (mut prefixes, mut width) = (vec![Key::new()], 0);
        while let Some(allowed) = index.columns.get(width).and_then(|name| allowed_in(query, name))
        {
            let longer = |prefix: &Key| {
                Vec::from_iter(
                    allowed.iter().map(|it| [&prefix[..], std::slice::from_ref(it)].concat()),
                )
            };
            (prefixes, width) = (prefixes.iter().flat_map(longer).collect(), width + 1);
        }
        let is_ordered = prefixes.len() == 1
            && !query.order.is_empty()
            && index.columns[width..].starts_with(&query.order);
        Self { index, prefixes, width, is_ordered }
    }

    /// A unique key is best. Next is a narrowed walk in the query's order, which can stop at its limit.
    fn merit(&self, query: &Query) -> impl Ord + use<> {
        let is_unique = self.index.unique.is_some_and(|width| self.width >= width);
        let has_range = self.comparisons(query).next().is_some();
        // Most rows may have NULL in a column, so asking for that narrows little.
        let is_null = |key: &&Option<Coordinate>| key.is_none();
        let width =
            self.width - self.prefixes.first().map_or(0, |it| it.iter().filter(is_null).count());
        let can_stop = self.is_ordered && (self.width > 0 || has_range);
        (is_unique, can_stop, width, self.is_ordered, has_range, self.width)
    }

    /// What the query asks of the column that follows the prefix.
    fn comparisons<'q>(
        &self,
        query: &'q Query,
    ) -> impl Iterator<Item = (Comparison, Coordinate)> + use<'q> {
        let next = self.index.columns.get(self.width).copied();
        query.conditions.iter().filter_map(move |condition| match condition {
            Condition::Compare(column, comparison, bound) if Some(*column) == next => {
                Some((*comparison, Coordinate::bound(bound)?))
            }
            Condition::NotNull(column) if Some(*column) == next && *column != "id" => {
                Some((Comparison::AtLeast, Coordinate::Int(i64::MIN)))
            }
            _ => None,
        })
    }

    /// The entries under `prefix` that may match, unless none can.
    fn range(&self, prefix: &Key, query: &Query) -> Option<(IndexBound, IndexBound)> {
        let extended = |rest: &[Coordinate]| {
            Key::from_iter(prefix.iter().cloned().chain(rest.iter().cloned().map(Some)))
        };
        let (mut from, mut through) = (vec![prefix.clone()], vec![prefix.clone()]);
        for (comparison, bound) in self.comparisons(query) {
            // NULL meets no comparison.
            from.push(extended(&[Coordinate::Int(i64::MIN)]));
            match comparison {
                Comparison::AtLeast | Comparison::Above => from.push(extended(&[bound])),
                Comparison::Below | Comparison::AtMost => through.push(extended(&[bound])),
            }
        }
        if let Some(after) = query.after.as_ref().filter(|_| self.is_ordered) {
            let ends = if query.direction == Order::OldestFirst { &mut from } else { &mut through };
            ends.push(extended(&after.0));
        }
        let (start, end) =
            (from.into_iter().max()?, through.into_iter().filter_map(successor).min());
        match end {
            Some(end) if end <= start => None,
            end => Some((
                Bound::Included((start, 0)),
                end.map_or(Bound::Unbounded, |end| Bound::Excluded((end, 0))),
            )),
        }
    }
}

/// The values that `query` allows in `column`, if it names them.
fn allowed_in(query: &Query, column: &str) -> Option<BTreeSet<Option<Coordinate>>> {
    if let ("owner", Scope::Owner(owner)) = (column, &query.scope) {
        return Some([Coordinate::of(&owner.to_value())].into());
    }
    query.conditions.iter().find_map(|condition| match condition {
        Condition::Equal(name, value) if *name == column => Some([Coordinate::of(value)].into()),
        Condition::In(name, values) if *name == column => {
            Some(values.iter().map(Coordinate::of).collect())
        }
        Condition::Null(name) if *name == column => Some([None].into()),
        _ => None,
    })
}

/// The first key after all that start with `prefix`, unless that is every key.
fn successor(mut prefix: Key) -> Option<Key> {
    let next = match prefix.pop()? {
        None => Coordinate::Int(i64::MIN),
        Some(Coordinate::Int(i64::MAX)) => Coordinate::Text(String::new()),
        Some(Coordinate::Int(int)) => Coordinate::Int(int + 1),
        Some(Coordinate::Text(text)) => Coordinate::Text(text + "\0"),
    };
    prefix.push(Some(next));
    Some(prefix)
}
