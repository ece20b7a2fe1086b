//! Records that are one row each: found, locked, decided on in Rust, and written back.

use jiff::Timestamp;
use storewright_roles::Role;
use uuid::Uuid;

use super::{Cx, Select};
use crate::contract::Verdict;
use crate::operations::Period;
use crate::runtime::Order;
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::statement::Sql;
use crate::sql::table::{Cells, Record, Table};
use crate::sql::value::{Datum, Value};
use crate::{ByteSize, Owner, Page, PageRequest, Result, Unreadable};

/// The columns that order a listing, which together are unique, and its direction.
pub(crate) type Sorting = (&'static [&'static str], Order);

pub(crate) const BY_ID: Sorting = (&["id"], Order::OldestFirst);
pub(crate) const NEWEST_ID: Sorting = (&["id"], Order::NewestFirst);

/// A record of one row.
pub(crate) trait Stored: Clone + Send + Sync {
    const ROLE: &'static Role;
    /// The column whose UUID tells which of two inserts won. It is made up if `cells` lack it.
    const MARK: &'static str = "id";

    fn cells(&self) -> Cells;

    fn read(row: &Record<'_>) -> Result<Self, Unreadable>;
}

/// Those of an owner's rows that have certain values. A row that is put there gets them.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    owner: &'a Owner,
    values: Cells,
}

/// All of an owner's rows.
pub(crate) fn of(owner: &Owner) -> Place<'_> {
    Place { owner, values: Cells::new() }
}

impl Place<'_> {
    /// Only the rows with `value` in the column `name`. `None` leaves them all.
    pub(crate) fn with(self, name: &'static str, value: &impl Datum) -> Self {
        match value.to_value() {
            Value::Null => self,
            value => Self { values: self.values.set(name, &value), ..self },
        }
    }

    pub(crate) fn filter(&self, table: &Table) -> Sql {
        let owned = table.owned_by(self.owner);
        self.values.iter().fold(owned, |filter, (name, value)| filter.and(table.is(name, value)))
    }

    pub(crate) fn select<'t>(&self, table: &'t Table) -> Select<'t> {
        Select::new(table, self.filter(table), 1)
    }

    /// What identifies its listing in `table` to a cursor.
    pub(crate) fn query(&self, table: &Table) -> impl serde::Serialize + Send + Sync + use<> {
        let values = self.values.iter().map(|(name, value)| (name, value.clone().into_text().ok()));
        (table.role.name, self.owner.clone(), Vec::from_iter(values))
    }

    /// Every cell of a new row here.
    pub(crate) fn cells<R: Stored>(&self, record: &R) -> Cells {
        record.cells().or(&self.values).or(&Cells::new().set(R::MARK, &Uuid::now_v7()))
    }
}

impl<'a> Cx<'a> {
    pub(crate) fn table<R: Stored>(&self) -> &'a Table {
        self.layout.table(R::ROLE)
    }

    pub(crate) async fn find<R: Stored>(&mut self, place: Place<'_>) -> Result<Option<R>> {
        place.select(self.table::<R>()).record(self).await
    }

    pub(crate) async fn lock<R: Stored>(&mut self, place: Place<'_>) -> Result<Option<R>> {
        place.select(self.table::<R>()).lock(Lock::Wait).record(self).await
    }

    pub(crate) async fn list<R: Stored + ByteSize>(
        &mut self,
        place: Place<'_>,
        sorting: Sorting,
        page: &PageRequest,
    ) -> Result<Page<R>> {
        let table = self.table::<R>();
        place.select(table).page(self, &place.query(table), sorting, page, R::read).await
    }

    /// The same for those whose `created_at` is in `period`.
    pub(crate) async fn list_during<R: Stored + ByteSize>(
        &mut self,
        place: Place<'_>,
        period: Period,
        sorting: Sorting,
        page: &PageRequest,
    ) -> Result<Page<R>> {
        let table = self.table::<R>();
        let select = Select::new(table, table.during(place.filter(table), period), 1);
        select.page(self, &(place.query(table), period), sorting, page, R::read).await
    }

    /// Inserts `record`, and returns it as the table keeps it.
    pub(crate) async fn add<R: Stored>(&mut self, place: Place<'_>, record: &R) -> Result<R> {
        let (table, cells) = (self.table::<R>(), place.cells(record));
        self.insert(table, &[table.row(place.owner, &cells)?], OnConflict::Fail).await?;
        Ok(R::read(&table.as_kept(&cells))?)
    }

    pub(crate) async fn add_all<R: Stored>(
        &mut self,
        place: Place<'_>,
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
        place: Place<'_>,
        current: &R,
        next: &R,
    ) -> Result<R> {
        let table = self.table::<R>();
        if let Some(changes) = next.cells().changed_from(&current.cells()) {
            self.update(table, &changes, place.filter(table)).await?;
        }
        Ok(R::read(&table.as_kept(&place.cells(next)))?)
    }

    /// Deletes every row there, and says whether there was one.
    pub(crate) async fn remove<R: Stored>(&mut self, place: Place<'_>) -> Result<bool> {
        let table = self.table::<R>();
        Ok(self.delete(table, place.filter(table)).await? > 0)
    }

    /// Shows `rule` the record at a unique place, under its lock, and keeps what it says to.
    ///
    /// The rule is first asked about no record. If it would make one, the insert is what takes
    /// the lock, so racing creators agree on a winner.
    pub(crate) async fn decide<R: Stored, V: Verdict<R> + Send>(
        &mut self,
        place: Place<'_>,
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
                if cells.get(R::MARK) == Some(&row.get(R::MARK)?) {
                    *fresh = R::read(&row)?;
                    return verdict;
                }
                Some(R::read(&row)?)
            }
        };
        let Some(current) = current else { return verdict };
        let mut verdict = rule(Some(&current), now)?;
        if let Some(next) = verdict.kept() {
            *next = self.replace(place, &current, next).await?;
        }
        Ok(verdict)
    }
}

impl Select<'_> {
    /// The record in its first row.
    pub(crate) async fn record<R: Stored>(self, cx: &mut Cx<'_>) -> Result<Option<R>> {
        Ok(self.first(cx).await?.as_ref().map(R::read).transpose()?)
    }
}
