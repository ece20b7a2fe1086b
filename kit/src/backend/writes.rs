//! Inserts and updates. A write locks its record, decides in Rust, and writes what has changed.

use jiff::Timestamp;
use storewright_roles::TableDef;
use uuid::Uuid;

use super::{RuleOutcome, Tx};
use crate::rows::{
    Changes, Column, ColumnValue, Fields, Filter, Lock, OnConflict, Record, Row, Values,
};
use crate::types::id_for_owner;
use crate::{Error, Owner, Result};

/// How often an insert is tried, when the row that it meets is gone before it can be read.
const INSERT_TRIES: usize = 8;

impl Tx<'_> {
    /// Inserts `record`, and returns it as the table keeps it.
    pub(crate) async fn insert<R: Record>(&mut self, owner: &Owner, record: &R) -> Result<R> {
        self.insert_all(owner, std::slice::from_ref(record), OnConflict::Fail).await?;
        self.as_kept(owner, record)
    }

    pub(crate) async fn insert_all<R: Record>(
        &mut self,
        owner: &Owner,
        records: &[R],
        on_conflict: OnConflict,
    ) -> Result<()> {
        let rows = records
            .iter()
            .map(|record| Ok((owner, new_row(record)?)))
            .collect::<Result<Vec<_>>>()?;
        self.backend.insert(R::table(), &rows, on_conflict).await
    }

    /// The same where each record has an owner of its own.
    pub(crate) async fn insert_each<R: Record>(
        &mut self,
        records: &[(&Owner, R)],
        on_conflict: OnConflict,
    ) -> Result<()> {
        let rows = records.iter().map(|(owner, record)| Ok((*owner, new_row(record)?)));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        self.backend.insert(R::table(), &rows, on_conflict).await
    }

    /// Inserts `records` unless a unique index has them, and locks the rows that `stored` then finds,
    /// of which there must be as many.
    ///
    /// The insert comes first because on MySQL a locking read of a missing row locks its gap, and
    /// two writers that both hold the gap deadlock.
    pub(crate) async fn insert_or_lock_all<R: Record>(
        &mut self,
        stored: &Filter<R>,
        records: &[R],
    ) -> Result<Vec<Row<R>>> {
        let rows = records.iter().map(new_row).collect::<Result<_>>()?;
        self.insert_or_lock_rows(stored, rows).await
    }

    /// The same for one record.
    pub(crate) async fn insert_or_lock<R: Record>(
        &mut self,
        key: &Filter<R>,
        record: &R,
    ) -> Result<Row<R>> {
        self.insert_or_lock_row(key, new_row(record)?).await
    }

    /// Inserts a record whose `id` was made before the call, unless it is there, and returns its row.
    pub(crate) async fn insert_by_id<R: Record>(
        &mut self,
        owner: &Owner,
        id: Uuid,
        record: &R,
    ) -> Result<Row<R>> {
        let (id, mut values) = (id_for_owner(id, owner).to_string(), record.to_values()?);
        values.set(Column::<R, _>::ID, &id);
        self.insert_or_lock_row(&Filter::of(owner).eq(Column::ID, &id), values).await
    }

    /// Returns how many rows matched.
    pub(crate) async fn update<R>(
        &mut self,
        filter: &Filter<R>,
        changes: Changes<R>,
    ) -> Result<u64> {
        self.backend.update(&filter.query, &changes.0).await
    }

    /// Makes each change to the one row that its filter finds. No change may alter what a filter reads.
    pub(crate) async fn update_each<R>(
        &mut self,
        changes: Vec<(Filter<R>, Changes<R>)>,
    ) -> Result<()> {
        let changes =
            Vec::from_iter(changes.into_iter().map(|(row, changes)| (row.query, changes.0)));
        self.backend.update_each(&changes).await
    }

    /// Writes the columns in which `next` differs from the locked `current`, and returns it as the
    /// table keeps it.
    pub(crate) async fn replace<R: Record, T: Fields<R>>(
        &mut self,
        key: &Filter<R>,
        current: &T,
        next: &T,
    ) -> Result<T> {
        let kept = self.as_kept(key.owner()?, next)?;
        if let Some(changes) = Changes::between(current, next)? {
            self.update(key, changes).await?;
        }
        Ok(kept)
    }

    /// `fields` as they would be read back from their table.
    pub(crate) fn as_kept<R: Record, T: Fields<R>>(&self, owner: &Owner, fields: &T) -> Result<T> {
        Ok(T::read(&self.backend.as_kept(R::table(), (owner, fields.to_values()?))?.into())?)
    }

    /// Shows `rule` the record with a unique key, under its lock, and keeps what it says to.
    ///
    /// The rule is first asked about no record. If it would make one, the insert is what takes the
    /// lock, so racing creators agree on a winner.
    pub(crate) async fn decide<R: Record, V: RuleOutcome<R>>(
        &mut self,
        key: &Filter<R>,
        rule: impl Fn(Option<&R>, Timestamp) -> Result<V>,
    ) -> Result<V> {
        let mut verdict = rule(None, self.now().await?);
        let current = match verdict.as_mut().ok().and_then(V::kept) {
            None => self.lock(key).await?,
            Some(fresh) => {
                // Every new record has a UUID of its own here, which tells whose insert won.
                let name = R::table().column("incarnation").map_or("id", |column| column.name);
                let values = new_row(fresh)?;
                let own = values.get(name).cloned();
                let row = self.insert_or_lock_row(key, values).await?;
                if own == Some(row.get(Column::new(name))?) {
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
            *next = self.replace(key, &current, next).await?;
        }
        Ok(verdict)
    }

    /// The error for an insert that meets a row which its key does not find.
    pub(crate) fn key_is_taken(&self, table: &'static TableDef) -> Error {
        let name = self.backend.mapped_name(table).unwrap_or_else(|| table.name.to_owned());
        Error::conflict(format_args!(
            "a unique index of `{name}` refuses a row with a new key: another owner or spelling has that key, or another column repeats"
        ))
    }

    async fn insert_or_lock_row<R: Record>(
        &mut self,
        key: &Filter<R>,
        values: Values,
    ) -> Result<Row<R>> {
        crate::types::exactly_one(self.insert_or_lock_rows(key, vec![values]).await?)
    }

    async fn insert_or_lock_rows<R: Record>(
        &mut self,
        stored: &Filter<R>,
        rows: Vec<Values>,
    ) -> Result<Vec<Row<R>>> {
        let owner = stored.owner()?;
        let rows = Vec::from_iter(rows.into_iter().map(|values| (owner, values)));
        let stored = stored.clone().limit(rows.len()).lock(Lock::Wait);
        for _ in 0..INSERT_TRIES {
            self.backend.insert(R::table(), &rows, OnConflict::Keep).await?;
            let found = self.all(&stored).await?;
            if found.len() == rows.len() {
                return Ok(found);
            }
        }
        Err(self.key_is_taken(R::table()))
    }
}

/// The values of `record`, with a new id if it holds none.
fn new_row<R: Record>(record: &R) -> Result<Values> {
    let mut values = record.to_values()?;
    if values.get("id").is_none() {
        values.put("id", Uuid::now_v7().to_value());
    }
    Ok(values)
}
