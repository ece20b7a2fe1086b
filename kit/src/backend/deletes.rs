//! Deletes, purges and erasures, each in steps of a bounded size.

use std::collections::BTreeMap;

use jiff::Timestamp;
use storewright_roles::TableDef;

use super::Tx;
use crate::rows::{Column, Filter, Holds, Lock, Record};
use crate::{Error, Limit, Owner, Purge, Result, Scope};

/// Owners with no more ids than this share a statement.
const FEW_IDS: usize = 16;

pub(crate) type IdsByOwner = BTreeMap<Owner, Vec<String>>;

/// Returns from the function with a count of removed rows, unless that is 0.
macro_rules! unless_done {
    ($removing:expr) => {
        if let removed @ 1.. = $removing.await? {
            return Ok(removed);
        }
    };
}

pub(crate) use unless_done;

impl Tx<'_> {
    /// Deletes the rows that the filter finds, up to its limit, and returns how many.
    pub(crate) async fn delete<R>(&mut self, filter: &Filter<R>) -> Result<u64> {
        self.backend.delete(&filter.query).await
    }

    /// Deletes the rows that any of `filters` finds, in few statements.
    pub(crate) async fn delete_any<R: Record>(&mut self, filters: Vec<Filter<R>>) -> Result<u64> {
        let mut deleted = 0;
        for some in Filter::any_of(filters) {
            deleted += self.delete(&some).await?;
        }
        Ok(deleted)
    }

    /// Locks the rows that the filter finds, up to its limit, and returns their ids.
    pub(crate) async fn lock_ids<R>(&mut self, filter: &Filter<R>) -> Result<IdsByOwner> {
        let mut ids = IdsByOwner::new();
        for row in self.all(&filter.clone().with_ids().select_id().lock(Lock::Wait)).await? {
            ids.entry(row.owner()?).or_default().push(row.id()?);
        }
        Ok(ids)
    }

    /// Deletes the rows that have one of their owner's `ids` in `column`.
    pub(crate) async fn delete_in<R: Record, T>(
        &mut self,
        column: Column<R, T>,
        ids: &IdsByOwner,
    ) -> Result<u64> {
        let (column, mut singly, mut deleted) = (column.cast::<String>(), Vec::new(), 0);
        for (owner, ids) in ids {
            match ids.len() <= FEW_IDS {
                true => singly.extend(ids.iter().map(|id| Filter::of(owner).eq(column, id))),
                false => deleted += self.delete(&Filter::of(owner).one_of(column, ids)).await?,
            }
        }
        Ok(deleted + self.delete_any(singly).await?)
    }

    /// Removes rows whose time in `column` has come, and is before the purge's cut-off.
    pub(crate) async fn purge_ended<R: Record>(
        &mut self,
        column: Column<R, impl Holds<Timestamp>>,
        purge: &Purge,
    ) -> Result<u64> {
        let now = self.now().await?;
        self.delete(&Filter::ended(purge, column, now)).await
    }

    /// Removes the rows that `parents` finds, each with the children that have its id in `link`.
    pub(crate) async fn delete_with_children<P: Record, C: Record, T>(
        &mut self,
        parents: &Filter<P>,
        link: Column<C, T>,
    ) -> Result<u64> {
        let ids = self.lock_ids(parents).await?;
        self.delete_in(link, &ids).await?;
        self.delete_in(Column::<P, _>::ID, &ids).await
    }

    /// Removes up to `limit` of an owner's rows from the first of `tables` that still has any.
    pub(crate) async fn erase(
        &mut self,
        tables: &[&'static TableDef],
        owner: &Owner,
        limit: Limit,
    ) -> Result<u64> {
        for table in tables {
            let owned = Filter::<()>::on(table, &Scope::Owner(owner.clone())).limit(limit.get());
            unless_done!(self.delete(&owned));
            // A row may have come since the delete, so only one that outlasts a second is kept on purpose.
            let owned = owned.with_ids();
            if self.backend.check_erasable(&owned.query).await? && self.exists(&owned).await? {
                unless_done!(self.delete(&owned));
                if self.exists(&owned).await? {
                    let name = self.backend.mapped_name(table).unwrap_or_default();
                    return Err(Error::conflict(format_args!(
                        "`{name}` keeps rows that are deleted, as by a trigger, so they are not erased"
                    )));
                }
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
        let ids = self.lock_ids(&Filter::<P>::of(owner).limit(limit.get())).await?;
        match self.erase(&[C::table()], owner, limit).await? {
            0 => self.delete_in(Column::<P, _>::ID, &ids).await,
            erased => Ok(erased),
        }
    }
}
