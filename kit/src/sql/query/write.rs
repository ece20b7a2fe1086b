//! Inserts, updates and deletes.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use super::{Context, Select};
use crate::ErrorKind;
use crate::rows::{Lock, OnConflict};
use crate::sql::catalog::ForeignKey;
use crate::sql::conn::Fault;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Cells, Col, Encoded, Table, TableMarker, TableRow, Typed};
use crate::sql::value::TableName;
use crate::{Error, Owner, Result, Unreadable};

/// The numbers of rows in one insert. Drivers keep a prepared statement for each.
const ROW_COUNTS: [usize; 4] = [64, 16, 4, 1];
/// Rows share a statement up to this many bytes of values. Even with a copy of each in
/// `overflow`, that is well under any server's packet limit.
pub(super) const STATEMENT_BYTES: usize = 2 << 20;

/// A row to insert, bound and measured.
pub(crate) struct NewRow {
    columns: Vec<String>,
    values: Vec<Sql>,
    bytes: usize,
}

impl<R: TableMarker> Typed<'_, R> {
    /// Refuses, before anything is written, a row that the table cannot hold.
    pub(crate) fn row(self, owner: &Owner, cells: &Cells<R>) -> Result<NewRow> {
        Ok(NewRow::of(self.encode(owner, cells)?, cells.bytes()))
    }

    /// The same for a table whose rows have no owner.
    pub(crate) fn unowned_row(self, cells: &Cells<R>) -> Result<NewRow> {
        Ok(NewRow::of(self.encode_changes(cells)?, cells.bytes()))
    }
}

impl NewRow {
    fn of(row: Encoded, bytes: usize) -> Self {
        let (columns, values) = row.into_iter().unzip();
        Self { columns, values, bytes }
    }

    /// Finds the stored row of `table` that has this one's key.
    fn same_key(&self, table: &Table) -> Sql {
        let cells = self.columns.iter().zip(&self.values);
        let key = cells.filter_map(|(name, value)| {
            let mut key = table.row_key.iter().map(|part| table.named(part));
            let column = key.find(|column| column.quoted == *name)?;
            Some(sql!("{column} = {value}", column, value))
        });
        Sql::join(" AND ", key)
    }
}

/// Cuts `rows`, in order, into runs for one statement each. A run of several is one that `fits`.
pub(crate) fn in_runs<T>(mut rows: &[T], fits: impl Fn(&[T]) -> bool) -> Vec<&[T]> {
    let mut runs = Vec::new();
    while !rows.is_empty() {
        let count = ROW_COUNTS.into_iter().find(|count| rows.get(..*count).is_some_and(&fits));
        let run;
        (run, rows) = rows.split_at(count.unwrap_or(1));
        runs.push(run);
    }
    runs
}

impl Context<'_> {
    /// Inserts `rows` in order.
    pub(crate) async fn insert<R: TableMarker>(
        &mut self,
        table: Typed<'_, R>,
        rows: &[NewRow],
        on_conflict: OnConflict,
    ) -> Result<()> {
        rows.iter().try_for_each(|row| self.layout.admit_row(row.bytes))?;
        let fits = |run: &[NewRow]| {
            run.is_sorted_by(|one, next| one.columns == next.columns)
                && run.iter().map(|row| row.bytes).sum::<usize>() <= STATEMENT_BYTES
        };
        for run in in_runs(rows, fits) {
            let insert = self.insert_sql(table, run, on_conflict);
            self.conn.execute(&insert).await?;
            if on_conflict == OnConflict::Lock && self.needs_markers(&table) {
                let keys = Sql::join(") OR (", run.iter().map(|row| row.same_key(&table)));
                let digests = self.digests(&table, &sql!("(({keys}))", keys)).await?;
                self.mark(digests, Lock::Wait).await?;
            }
        }
        Ok(())
    }

    /// Inserts `row` unless a unique index has it, and says whether it did.
    pub(crate) async fn insert_if_new<R: TableMarker>(
        &mut self,
        table: Typed<'_, R>,
        row: NewRow,
    ) -> Result<bool> {
        self.layout.admit_row(row.bytes)?;
        let on_conflict =
            if self.dialect.counts_kept_rows() { OnConflict::Fail } else { OnConflict::Keep };
        let insert = self.insert_sql(table, std::slice::from_ref(&row), on_conflict);
        match self.conn.execute(&insert).await {
            Err(fault)
                if fault.kind() == ErrorKind::Duplicate && on_conflict == OnConflict::Fail =>
            {
                Ok(false)
            }
            count => Ok(count? > 0),
        }
    }

    /// `rows` must all have the same columns.
    fn insert_sql<R: TableMarker>(
        &self,
        table: Typed<'_, R>,
        rows: &[NewRow],
        on_conflict: OnConflict,
    ) -> Sql {
        let columns =
            Vec::from_iter(rows.iter().take(1).flat_map(|row| &row.columns).map(String::as_str));
        let id = &table.col(Col::ID).quoted;
        sql!(
            "INSERT INTO {table} ({columns}) VALUES ({rows}){on_conflict}",
            table,
            columns = Sql::raw(columns.join(", ")),
            rows = Sql::join("), (", rows.iter().map(|row| Sql::join(", ", &row.values))),
            on_conflict = Sql::raw(self.dialect.on_conflict(on_conflict, id, &columns)),
        )
    }

    /// Inserts the `rows` that no unique index has yet, and returns what `stored` then finds
    /// under each of their `keys`. The ids there tell who won.
    pub(crate) async fn insert_once<'t, R: TableMarker, K: Eq + Hash>(
        &mut self,
        rows: &[NewRow],
        keys: &[K],
        stored: &[Select<'t, R>],
        key_of: impl Fn(&TableRow<'t, R>) -> Result<K, Unreadable>,
    ) -> Result<HashMap<K, TableRow<'t, R>>> {
        let Some(table) = stored.first().map(|select| select.table) else {
            return Ok(HashMap::new());
        };
        // A key has no row if a delete came between the two statements.
        for _ in 0..8 {
            self.insert(table, rows, OnConflict::Keep).await?;
            let mut found = HashMap::new();
            for record in Select::all_of(self, stored).await?.into_iter().flatten() {
                found.insert(key_of(&record)?, record);
            }
            if keys.iter().all(|key| found.contains_key(key)) {
                return Ok(found);
            }
        }
        Err(Error::conflict(format_args!(
            "a unique index of `{}` refuses a row with a new key: another owner or spelling has that key, or another column repeats",
            table.name.name,
        )))
    }

    /// Returns how many rows matched.
    pub(crate) async fn update<R: TableMarker>(
        &mut self,
        table: Typed<'_, R>,
        changes: &Cells<R>,
        filter: Sql,
    ) -> Result<u64> {
        self.layout.admit_row(changes.bytes())?;
        let set = table.encode_changes(changes)?.into_iter();
        let set = set.map(|(name, value)| sql!("{name} = {value}", name = Sql::raw(name), value));
        let update = sql!(
            "UPDATE {table} SET {set} WHERE {filter}",
            table,
            set = Sql::join(", ", set),
            filter
        );
        self.change(&table, &filter, &update, Error::from).await
    }

    pub(crate) async fn delete<R: TableMarker>(
        &mut self,
        table: Typed<'_, R>,
        filter: Sql,
    ) -> Result<u64> {
        let delete = sql!("DELETE FROM {table} WHERE {filter}", table, filter);
        let refused = |fault| refused_delete(&table.name, &table.around.referrers, fault);
        self.change(&table, &filter, &delete, refused).await
    }

    /// The same for a `filter` that names the rows' ids.
    pub(crate) async fn delete_by_id<R: TableMarker>(
        &mut self,
        table: Typed<'_, R>,
        filter: Sql,
    ) -> Result<u64> {
        if table.mapped {
            return self.delete(table, filter).await;
        }
        let delete = self.dialect.delete_by_key(sql!("{table}", table), filter.clone());
        self.change(&table, &filter, &delete, Error::from).await
    }

    /// Deletes up to `limit` of the rows that match.
    pub(crate) async fn delete_some(
        &mut self,
        table: &Table,
        filter: Sql,
        limit: usize,
    ) -> Result<u64> {
        let filter = self.lock_some(table, table.with_ids(filter), limit).await?;
        let key = Sql::join(", ", table.row_key.iter().map(|name| table.named(name).sql()));
        // An app's collation may take another owner's key for the same, so its rows are tested again.
        let again =
            if table.mapped { sql!(" AND {filter}", filter = &filter) } else { Sql::default() };
        let delete = self.dialect.delete_some(sql!("{table}", table), key, [filter, again], limit);
        self.run_delete(&table.name, &table.around.referrers, &delete).await
    }

    pub(crate) async fn run_delete(
        &mut self,
        table: &TableName,
        referrers: &[ForeignKey],
        delete: &Sql,
    ) -> Result<u64> {
        self.conn.execute(delete).await.map_err(|fault| refused_delete(table, referrers, fault))
    }
}

/// A delete from `table` that a foreign key refuses is a conflict, and no missing row.
fn refused_delete(table: &TableName, referrers: &[ForeignKey], fault: Fault) -> Error {
    match fault.kind() {
        ErrorKind::ForeignKey => blocked(table, referrers.iter().filter(|key| key.blocks)),
        _ => fault.into(),
    }
}

/// Says that rows of `table` cannot be deleted, because of one of `keys`.
pub(crate) fn blocked<'k>(table: &TableName, keys: impl Iterator<Item = &'k ForeignKey>) -> Error {
    let names = BTreeSet::from_iter(keys.map(|key| format!("`{}`", key.table.name)));
    let names = Vec::from_iter(names).join(" or ");
    Error::conflict(format_args!(
        "rows of `{}` cannot be deleted while rows of {} refer to them; delete those first",
        table.name,
        if names.is_empty() { "another table" } else { &names },
    ))
}
