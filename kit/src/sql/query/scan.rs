//! Reads that take several statements: walks that filter in Rust, and rows picked by id.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use super::page::Filling;
use super::{Cx, Position, Select, Sorting, any_of};
use crate::limits::BATCH_BYTES;
use crate::operations::Period;
use crate::sql::dialect::Lock;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, Record, TableDef, Typed};
use crate::sql::value::Datum;
use crate::{ByteSize, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable};

const CHUNK_ROWS: usize = 256;
/// A walk may end at any row, so it reads only this much of large values ahead.
const CHUNK_BYTES: usize = 4 << 20;

/// Owners with no more ids than this share a statement.
const FEW_IDS: usize = 16;

pub(crate) type IdsByOwner = BTreeMap<Owner, Vec<String>>;

/// Every row of a [`Select`], a chunk at a time.
pub(crate) struct Scan<'t, R: 'static> {
    select: Select<'t, R>,
    order: Sorting<R>,
    position: Option<Position>,
    more: bool,
    /// The rows of the next chunk, which follow what has fitted so far.
    rows: usize,
}

impl<'t, R: TableDef> Select<'t, R> {
    /// Walks the rows past `position` in the order of some columns, which together are unique.
    pub(crate) fn scan(self, order: Sorting<R>, position: Option<Position>) -> Scan<'t, R> {
        let mut select = self.limit(CHUNK_ROWS);
        select.bytes = CHUNK_BYTES;
        let rows = if select.inline_bytes().is_some() { CHUNK_ROWS / 4 } else { CHUNK_ROWS };
        Scan { select, order, position, more: true, rows }
    }

    /// One page of the records that are `wanted`, for a filter that only Rust applies alike on
    /// every database. It reads on until the page is full.
    pub(crate) async fn page_where<T: ByteSize>(
        self,
        cx: &mut Cx<'_>,
        (query, sorting): (&impl Serialize, Sorting<R>),
        request: &PageRequest,
        decode: impl Fn(&Record<'t, R>) -> Result<T, Unreadable>,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Page<T>> {
        let mut page = Filling::new(query, sorting.0, request)?;
        let mut scan = self.scan(sorting, page.after().cloned());
        while let Some(rows) = scan.next(cx).await? {
            for row in &rows {
                let record = decode(row);
                let is_wanted = record.as_ref().map_or(true, &wanted);
                if is_wanted && page.offer(row, record).is_break() {
                    return page.finish(true);
                }
            }
        }
        page.finish(false)
    }
}

impl<'t, R: TableDef> Scan<'t, R> {
    pub(crate) async fn next(&mut self, cx: &mut Cx<'_>) -> Result<Option<Vec<Record<'t, R>>>> {
        if !self.more {
            return Ok(None);
        }
        let (keys, order) = self.order;
        let select = self.select.clone().past(cx.dialect, keys, order, self.position.as_ref())?;
        let mut rows;
        (rows, self.more) = select.limit(self.rows + 1).up_to(cx, self.rows).await?;
        self.rows = (rows.len() * 2).clamp(4, CHUNK_ROWS);
        if self.more {
            // As with pages, rows whose place cannot be read start the next chunk.
            let placed = rows.iter().rposition(|row| Position::of(row, keys).is_ok());
            rows.truncate(placed.unwrap_or(0) + 1);
            if let Some(last) = rows.last() {
                self.position = Some(Position::of(last, keys)?);
            }
        }
        Ok(Some(rows))
    }

    /// The next chunk, and the position to go on from if there is more.
    pub(crate) async fn step(
        mut self,
        cx: &mut Cx<'_>,
    ) -> Result<(Vec<Record<'t, R>>, Option<Position>)> {
        let rows = self.next(cx).await?.unwrap_or_default();
        Ok((rows, self.position.filter(|_| self.more)))
    }
}

impl<'t, R: TableDef> Typed<'t, R> {
    /// `filter`, and if there is a `value`, only the rows that have it in `column`.
    pub(crate) fn narrow(self, filter: Sql, column: Col<R>, value: &Option<impl Datum>) -> Sql {
        value.iter().fold(filter, |filter, value| filter.and(self.is(column, value)))
    }

    /// The rows in a purge's scope whose time in `column` is before its cut-off.
    pub(crate) fn reached_by(self, purge: &Purge, column: Col<R>) -> Sql {
        self.in_scope(&purge.scope).and(self.col(column).is_before("<", purge.before))
    }

    /// Those rows of `filter` whose `created_at` is in `period`.
    pub(crate) fn during(self, filter: Sql, period: Period) -> Sql {
        let before = |time| self.col(Col::CREATED_AT).is_before("<", time);
        let from = period.from.map(|from| self.col(Col::CREATED_AT).is_since(from));
        from.into_iter().chain(period.until.map(before)).fold(filter, Sql::and)
    }

    /// The rows whose time in `column` is still to come.
    pub(crate) fn ahead(self, column: Col<R>, now: Timestamp) -> Sql {
        sql!("NOT ({come})", come = self.col(column).is_before("<=", now))
    }

    /// The rows of `owner` that have one of `ids` in `column`.
    fn among(self, owner: &Owner, column: Col<R>, ids: &[String]) -> Sql {
        let (owned, listed) = (self.owned_by(owner), self.col(column).is_in(ids));
        match self.row_key == [column.name] {
            // Without statistics, SQLite would rather read all of the owner's rows than look up each id.
            true => sql!("{listed} AND CASE WHEN {owned} THEN 1 END = 1", listed, owned),
            false => owned.and(listed),
        }
    }

    /// The row of `owner` with this id.
    pub(crate) fn one(self, owner: &Owner, id: &impl Datum) -> Select<'t, R> {
        Select::new(self, self.owned_by(owner).and(self.is(Col::ID, id)), 1)
    }
}

impl Cx<'_> {
    /// Of `ids`, as many as fit a page from the first on, and the rows that `owner` has of those.
    /// An id may repeat, and counts each time.
    pub(crate) async fn by_ids<'t, 'i, R: TableDef>(
        &mut self,
        table: Typed<'t, R>,
        owner: &Owner,
        ids: &'i [String],
    ) -> Result<(&'i [String], HashMap<String, Record<'t, R>>)> {
        let filter = table.among(owner, Col::ID, ids);
        let select = Select::new(table, filter, ids.len().max(1));
        let select = select.seeking_each(("id", &[owner.to_value()]), ids, 1);
        let keyed = |rows: Vec<Record<'t, R>>| -> Result<HashMap<String, Record<'t, R>>> {
            rows.into_iter().map(|row| Ok((row.get(Col::ID)?, row))).collect()
        };
        let mut outlines = keyed(select.outlines(self).await?)?;
        let mut bytes = 0;
        let fitting = ids.iter().enumerate().take_while(|(index, id)| {
            bytes += outlines.get(*id).map_or(0, Record::size);
            *index == 0 || bytes <= BATCH_BYTES
        });
        let ids = &ids[..fitting.count()];
        let outlines = ids.iter().filter_map(|id| outlines.remove(id)).collect();
        Ok((ids, keyed(select.complete(self, outlines).await?)?))
    }

    /// Locks up to `limit` of the rows that match, and returns their ids by owner.
    pub(crate) async fn lock_some<R: TableDef>(
        &mut self,
        table: Typed<'_, R>,
        filter: Sql,
        limit: Limit,
    ) -> Result<IdsByOwner> {
        let select = Select::new(table, table.with_ids(filter), limit.get());
        let mut ids = BTreeMap::<_, Vec<_>>::new();
        for row in select.only(&[Col::ID, Col::OWNER]).lock(Lock::Wait).all(self).await? {
            ids.entry(row.owner()?).or_default().push(row.get(Col::ID)?);
        }
        Ok(ids)
    }

    /// Deletes the rows that have one of their owner's `ids` in `column`.
    pub(crate) async fn delete_in<R: TableDef>(
        &mut self,
        table: Typed<'_, R>,
        column: Col<R>,
        ids: &IdsByOwner,
    ) -> Result<u64> {
        let of_owner = |(owner, ids): (_, &Vec<String>)| table.among(owner, column, ids);
        let (single, several): (Vec<_>, Vec<_>) =
            ids.iter().partition(|(_, ids)| ids.len() <= FEW_IDS);
        let single = single.into_iter().flat_map(|(owner, ids)| {
            ids.iter().map(|id| table.owned_by(owner).and(table.is(column, id)))
        });
        let filters =
            Vec::from_iter(any_of(single).into_iter().chain(several.into_iter().map(of_owner)));
        let mut deleted = 0;
        for filter in filters {
            deleted += self.delete(table, filter).await?;
        }
        Ok(deleted)
    }
}
