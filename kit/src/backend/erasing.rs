//! The deletes of an erasure, where 0 must mean that no row is left.
//!
//! A table of the app's can keep a row by a trigger, or hide it by a policy. A plain delete then counts
//! nothing, as if the table were empty. The calls here fail instead.

use storewright_roles::TableDef;

use super::{IdsByOwner, Tx, unless_done};
use crate::rows::{Column, Filter, Record};
use crate::{Error, Limit, Owner, Result, Scope};

impl Tx<'_> {
    /// Removes up to `limit` of an owner's rows from the first of `tables` that still has any.
    pub(crate) async fn erase(
        &mut self,
        tables: &[&'static TableDef],
        owner: &Owner,
        limit: Limit,
    ) -> Result<u64> {
        for table in tables {
            let owned = Filter::<()>::on(table, &Scope::Owner(owner.clone())).limit(limit.get());
            unless_done!(self.erase_rows(owned));
        }
        Ok(0)
    }

    /// Removes the rows that the filter finds, up to its limit, and returns how many.
    pub(crate) async fn erase_rows<R>(&mut self, rows: Filter<R>) -> Result<u64> {
        unless_done!(self.delete(&rows));
        // A row may have come since the delete, so only one that outlasts a second is kept on purpose.
        let rows = rows.with_ids();
        if self.backend.check_erasable(&rows.query).await? && self.has_row(&rows).await? {
            unless_done!(self.delete(&rows));
            if self.has_row(&rows).await? {
                return Err(self.keeps_rows(rows.query.table));
            }
        }
        Ok(0)
    }

    /// Erases the children `C`, which are only written under their parent's lock, and then the parents.
    pub(crate) async fn erase_family<P: Record, C: Record>(
        &mut self,
        owner: &Owner,
        limit: Limit,
    ) -> Result<u64> {
        // Once locked, these gain no child that would outlive them.
        let ids = self.lock_to_erase(&Filter::<P>::of(owner).limit(limit.get())).await?;
        unless_done!(self.erase(&[C::table()], owner, limit));
        let removed = self.delete_in(Column::<P, _>::ID, &ids).await?;
        self.confirm_erased::<P>(&ids, removed)
    }

    /// Locks the rows that the filter finds, and returns their ids. It returns none only if none is hidden.
    pub(crate) async fn lock_to_erase<R>(&mut self, rows: &Filter<R>) -> Result<IdsByOwner> {
        let ids = self.lock_ids(rows).await?;
        if ids.is_empty() {
            self.backend.check_erasable(&rows.query).await?;
        }
        Ok(ids)
    }

    /// Passes on how many of the `locked` rows were `removed`, and fails if every one was kept.
    pub(crate) fn confirm_erased<R: Record>(
        &self,
        locked: &IdsByOwner,
        removed: u64,
    ) -> Result<u64> {
        if removed == 0 && !locked.is_empty() {
            return Err(self.keeps_rows(R::table()));
        }
        Ok(removed)
    }

    fn keeps_rows(&self, table: &'static TableDef) -> Error {
        let name = self.backend.mapped_name(table).unwrap_or_else(|| table.name.to_owned());
        Error::conflict(format_args!(
            "`{name}` keeps rows that are deleted, as by a trigger or a policy, so they are not erased"
        ))
    }
}
