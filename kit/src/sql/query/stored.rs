//! Records that are one row each: found, locked, decided on in Rust, and written back.

use jiff::Timestamp;
use uuid::Uuid;

use super::{Cx, Select};
use crate::contract::Verdict;
use crate::operations::Period;
use crate::runtime::Order;
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::statement::Sql;
use crate::sql::table::{Cells, Col, Record, TableDef, Typed};
use crate::sql::value::Datum;
use crate::{ByteSize, Owner, Page, PageRequest, Result, Unreadable};

/// The columns that order a listing, which together are unique, and its direction.
pub(crate) type Sorting<R> = (&'static [Col<R>], Order);

pub(crate) fn by_id<R: TableDef>(order: Order) -> Sorting<R> {
    (const { &[Col::ID] }, order)
}

/// A record of one row.
pub(crate) trait Stored: Clone + Send + Sync {
    type Table: TableDef;

    /// The column whose UUID tells which of two inserts won. It is made up if `cells` lack it.
    const MARK: Col<Self::Table> = Col::ID;

    fn cells(&self) -> Cells<Self::Table>;

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable>;
}

/// Those of an owner's rows that have certain values. A row that is put there gets them.
#[derive(Clone)]
pub(crate) struct Place<'a, R> {
    owner: &'a Owner,
    values: Cells<R>,
}

/// All of an owner's rows.
pub(crate) fn of<R: TableDef>(owner: &Owner) -> Place<'_, R> {
    Place { owner, values: Cells::new() }
}

impl<R: TableDef> Place<'_, R> {
    /// Only the rows with `value` in `column`.
    pub(crate) fn with<T: Datum>(self, column: Col<R>, value: &T) -> Self {
        const { assert!(!T::OPTIONAL, "`with_some` takes a filter that may be absent") };
        Self { values: self.values.set(column, value), ..self }
    }

    /// The same if there is a `value`, and otherwise all the rows.
    pub(crate) fn with_some(self, column: Col<R>, value: &Option<impl Datum>) -> Self {
        value.iter().fold(self, |place, value| place.with(column, value))
    }

    pub(crate) fn filter(&self, table: Typed<'_, R>) -> Sql {
        let owned = table.owned_by(self.owner);
        self.values
            .iter()
            .fold(owned, |filter, (name, value)| filter.and(table.named(name).is(value.clone())))
    }

    pub(crate) fn select<'t>(&self, table: Typed<'t, R>) -> Select<'t, R> {
        Select::new(table, self.filter(table), 1)
    }

    /// What identifies its listing in `table` to a cursor.
    pub(crate) fn query(
        &self,
        table: Typed<'_, R>,
    ) -> impl serde::Serialize + Send + Sync + use<R> {
        let values = self.values.iter().map(|(name, value)| (name, value.clone().into_text().ok()));
        (table.role.name, self.owner.clone(), Vec::from_iter(values))
    }

    /// Every cell of a new row here.
    pub(crate) fn cells<S: Stored<Table = R>>(&self, record: &S) -> Cells<R> {
        record.cells().or(&self.values).or(&Cells::new().set(S::MARK, &Uuid::now_v7()))
    }
}

impl<'a> Cx<'a> {
    pub(crate) fn table<R: Stored>(&self) -> Typed<'a, R::Table> {
        self.layout.of()
    }

    pub(crate) async fn find<R: Stored>(
        &mut self,
        place: Place<'_, R::Table>,
    ) -> Result<Option<R>> {
        place.select(self.table::<R>()).record(self).await
    }

    pub(crate) async fn lock<R: Stored>(
        &mut self,
        place: Place<'_, R::Table>,
    ) -> Result<Option<R>> {
        place.select(self.table::<R>()).lock(Lock::Wait).record(self).await
    }

    pub(crate) async fn list<R: Stored + ByteSize>(
        &mut self,
        place: Place<'_, R::Table>,
        sorting: Sorting<R::Table>,
        page: &PageRequest,
    ) -> Result<Page<R>> {
        let table = self.table::<R>();
        place.select(table).page(self, &place.query(table), sorting, page, R::read).await
    }

    /// The same for those whose `created_at` is in `period`.
    pub(crate) async fn list_during<R: Stored + ByteSize>(
        &mut self,
        place: Place<'_, R::Table>,
        period: Period,
        sorting: Sorting<R::Table>,
        page: &PageRequest,
    ) -> Result<Page<R>> {
        let table = self.table::<R>();
        let select = Select::new(table, table.during(place.filter(table), period), 1);
        select.page(self, &(place.query(table), period), sorting, page, R::read).await
    }

    /// Inserts `record`, and returns it as the table keeps it.
    pub(crate) async fn add<R: Stored>(
        &mut self,
        place: Place<'_, R::Table>,
        record: &R,
    ) -> Result<R> {
        let (table, cells) = (self.table::<R>(), place.cells(record));
        self.insert(table, &[table.row(place.owner, &cells)?], OnConflict::Fail).await?;
        Ok(R::read(&table.as_kept(&cells))?)
    }

    pub(crate) async fn add_all<R: Stored>(
        &mut self,
        place: Place<'_, R::Table>,
        records: &[R],
    ) -> Result<()> {
        let table = self.table::<R>();
        let rows = records.iter().map(|record| table.row(place.owner, &place.cells(record)));
        self.insert(table, &rows.collect::<Result<Vec<_>>>()?, OnConflict::Fail).await
    }

    /// Writes the cells in which `next` differs from the locked `current`, and returns it as the
    /// table keeps it.
    pub(crate) async fn replace<R: Stored>(
        &mut self,
        place: Place<'_, R::Table>,
        current: &R,
        next: &R,
    ) -> Result<R> {
        let table = self.table::<R>();
        if let Some(changes) = next.cells().changed_from(&current.cells()) {
            self.layout.admit_row(next.cells().bytes())?;
            self.update(table, &changes, place.filter(table)).await?;
        }
        Ok(R::read(&table.as_kept(&place.cells(next)))?)
    }

    /// Deletes every row there, and says whether there was one.
    pub(crate) async fn remove<R: Stored>(&mut self, place: Place<'_, R::Table>) -> Result<bool> {
        let table = self.table::<R>();
        Ok(self.delete(table, place.filter(table)).await? > 0)
    }

    /// Shows `rule` the record at a unique place, under its lock, and keeps what it says to.
    ///
    /// The rule is first asked about no record. If it would make one, the insert is what takes
    /// the lock, so racing creators agree on a winner.
    pub(crate) async fn decide<R: Stored, V: Verdict<R> + Send>(
        &mut self,
        place: Place<'_, R::Table>,
        rule: impl Fn(Option<&R>, Timestamp) -> Result<V> + Send + Sync,
    ) -> Result<V> {
        let (table, now) = (self.table::<R>(), self.now().await?);
        let mut verdict = rule(None, now);
        let current = match verdict.as_mut().ok().and_then(V::kept) {
            None => self.lock(place.clone()).await?,
            Some(fresh) => {
                let cells = place.cells(fresh);
                let row = table.row(place.owner, &cells)?;
                let row = self.insert_or_lock(row, place.select(table)).await?;
                if cells.get(R::MARK.name) == Some(&row.get(R::MARK)?) {
                    *fresh = R::read(&row)?;
                    return verdict;
                }
                Some(R::read(&row)?)
            }
        };
        let Some(current) = current else { return verdict };
        // The wait for the lock may have been long.
        let mut verdict = rule(Some(&current), self.now().await?)?;
        if let Some(next) = verdict.kept() {
            *next = self.replace(place, &current, next).await?;
        }
        Ok(verdict)
    }
}

impl<T: TableDef> Select<'_, T> {
    /// The record in its first row.
    pub(crate) async fn record<R: Stored<Table = T>>(self, cx: &mut Cx<'_>) -> Result<Option<R>> {
        Ok(self.first(cx).await?.as_ref().map(R::read).transpose()?)
    }
}
