//! Deletes and purges, each in steps of a bounded size.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Tx;
use crate::rows::{Column, Filter, Holds, Lock, Record};
use crate::{Owner, Purge, Result};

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
}
