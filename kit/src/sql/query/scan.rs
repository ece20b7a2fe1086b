//! Walks every row of a select, and the filters that the runtime store's reads share.

use super::{Context, Select};
use crate::rows::{Chunks, ColumnValue, Position};
use crate::runtime::Order;
use crate::sql::statement::Sql;
use crate::sql::table::{Col, TableMarker, TableRow, Typed};
use crate::{Owner, Purge, Result};

/// The columns that order a walk, which together are unique, and its direction.
type Sorting<R> = (&'static [Col<R>], Order);

/// Every row of a [`Select`], a chunk at a time.
pub(crate) struct Scan<'t, R: 'static> {
    select: Select<'t, R>,
    order: Sorting<R>,
    chunks: Chunks,
}

impl<'t, R: TableMarker> Select<'t, R> {
    /// Walks the rows past `position`.
    pub(crate) fn scan(self, order: Sorting<R>, position: Option<Position>) -> Scan<'t, R> {
        let mut select = self.limit(usize::MAX);
        select.bytes = Chunks::BYTES;
        Scan { chunks: Chunks::new(position, select.inline_bytes().is_some()), select, order }
    }
}

impl<'t, R: TableMarker> Scan<'t, R> {
    pub(crate) async fn next(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Result<Option<Vec<TableRow<'t, R>>>> {
        let Self { select, order: (keys, order), chunks } = self;
        if !chunks.more {
            return Ok(None);
        }
        let select = select.clone().past(cx.dialect, keys, *order, chunks.after.as_ref())?;
        let rows = select.limit(chunks.rows + 1).up_to(cx, chunks.rows).await?;
        chunks.pass(rows, |row| Position::of(row, keys)).map(Some)
    }

    /// The next chunk, and the position to go on from if there is more.
    pub(crate) async fn step(
        mut self,
        cx: &mut Context<'_>,
    ) -> Result<(Vec<TableRow<'t, R>>, Option<Position>)> {
        let rows = self.next(cx).await?.unwrap_or_default();
        Ok((rows, self.chunks.after.filter(|_| self.chunks.more)))
    }
}

impl<'t, R: TableMarker> Typed<'t, R> {
    /// The rows in a purge's scope whose time in `column` is before its cut-off.
    pub(crate) fn reached_by(self, purge: &Purge, column: Col<R>) -> Sql {
        self.in_scope(&purge.scope).and(self.col(column).is_before("<", purge.before))
    }

    /// The row of `owner` with this id.
    pub(crate) fn one(self, owner: &Owner, id: &impl ColumnValue) -> Select<'t, R> {
        Select::new(self, self.owned_by(owner).and(self.is(Col::ID, id)), 1)
    }
}
