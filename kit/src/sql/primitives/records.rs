//! What the optional stores have in common: revisions, retention and erasure.

use storewright_roles::Role;
use uuid::Uuid;

use super::{Cx, NewRow, Select};
use crate::sql::dialect::Lock;
use crate::sql::table::{Cells, Record, Textual};
use crate::{Error, Limit, Owner, Purge, Result, Revision, Unreadable};

impl Textual for Uuid {}

impl Cx<'_> {
    /// Inserts `row` unless a unique index has it, and locks the row that `stored` then finds.
    ///
    /// The insert comes first because on MySQL a locking read of a missing row locks its gap, and
    /// two writers that both hold the gap deadlock.
    pub(crate) async fn insert_or_lock<'t>(
        &mut self,
        row: NewRow,
        stored: Select<'t>,
    ) -> Result<Record<'t>> {
        let stored = [stored.limit(1).lock(Lock::Wait)];
        let mut found = self.insert_once(&[row], &[()], &stored, |_| Ok(())).await?;
        found.remove(&()).ok_or_else(|| Error::backend("an inserted row was not found"))
    }

    /// Removes rows whose time in `column` has come, and is before the purge's cut-off.
    pub(crate) async fn purge_ended(
        &mut self,
        role: &Role,
        column: &str,
        purge: &Purge,
    ) -> Result<u64> {
        let (table, now) = (self.layout.table(role), self.now().await?);
        let ended = match purge.before <= now {
            true => table.col(column).is_before("<", purge.before),
            false => table.col(column).is_before("<=", now),
        };
        self.delete_some(table, table.in_scope(&purge.scope).and(ended), purge.limit.get()).await
    }

    /// Removes up to `limit` of an owner's rows from the first of `roles` that still has any.
    pub(crate) async fn erase_owner(
        &mut self,
        roles: &[&Role],
        owner: &Owner,
        limit: Limit,
    ) -> Result<u64> {
        for role in roles {
            let table = self.layout.table(role);
            let removed = self.delete_some(table, table.owned_by(owner), limit.get()).await?;
            if removed > 0 {
                return Ok(removed);
            }
        }
        Ok(0)
    }
}

impl Cells {
    /// Keeps `revision` in two columns: `incarnation`, and the one named `revision`.
    pub(crate) fn revision(self, incarnation: &'static str, revision: Revision) -> Self {
        self.set(incarnation, &revision.incarnation).set("revision", &revision.number)
    }
}

impl Record<'_> {
    /// Reads back [`Cells::revision`]. A row that the app wrote has no incarnation.
    pub(crate) fn revision(&self, incarnation: &str) -> Result<Revision, Unreadable> {
        let incarnation = self.get::<Option<Uuid>>(incarnation)?.unwrap_or_default();
        Ok(Revision { incarnation, number: self.get("revision")? })
    }
}
