//! What the optional stores have in common: revisions, retention and erasure.

use storewright_roles::Role;
use uuid::Uuid;

use super::{Cx, NewRow, Select};
use crate::contract::id_for_owner;
use crate::sql::dialect::Lock;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Cells, Col, Record, TableDef, Typed};
use crate::sql::value::{Reader, Textual};
use crate::{Error, Limit, Owner, Purge, Result, Revision, Unreadable};

impl Textual for Uuid {}

impl Cx<'_> {
    /// Inserts `row` unless a unique index has it, and locks the row that `stored` then finds.
    ///
    /// The insert comes first because on MySQL a locking read of a missing row locks its gap, and
    /// two writers that both hold the gap deadlock.
    pub(crate) async fn insert_or_lock<'t, R: TableDef>(
        &mut self,
        row: NewRow,
        stored: Select<'t, R>,
    ) -> Result<Record<'t, R>> {
        let stored = [stored.limit(1).lock(Lock::Wait)];
        let mut found = self.insert_once(&[row], &[()], &stored, |_| Ok(())).await?;
        found.remove(&()).ok_or_else(|| Error::backend("an inserted row was not found"))
    }

    /// Inserts the row of `owner` that has `id` unless it is there, and returns it as stored.
    pub(crate) async fn insert_by_id<'t, R: TableDef>(
        &mut self,
        table: Typed<'t, R>,
        (owner, id): (&Owner, Uuid),
        cells: Cells<R>,
    ) -> Result<Record<'t, R>> {
        let id = id_for_owner(id, owner);
        self.insert_or_lock(table.row(owner, &cells.set(Col::ID, &id))?, table.one(owner, &id))
            .await
    }

    /// Removes rows whose time in `column` has come, and is before the purge's cut-off.
    pub(crate) async fn purge_ended<R: TableDef>(
        &mut self,
        role: R,
        column: Col<R>,
        purge: &Purge,
    ) -> Result<u64> {
        let (table, now) = (self.layout.table(role), self.now().await?);
        let ended = match purge.before <= now {
            true => table.col(column).is_before("<", purge.before),
            false => table.col(column).is_before("<=", now),
        };
        self.delete_some(&table, table.in_scope(&purge.scope).and(ended), purge.limit.get()).await
    }

    /// Removes up to `limit` of an owner's rows from the first of `roles` that still has any.
    pub(crate) async fn erase_owner(
        &mut self,
        roles: &[&Role],
        owner: &Owner,
        limit: Limit,
    ) -> Result<u64> {
        let layout = self.layout;
        for table in roles.iter().filter_map(|role| layout.holding(role)) {
            let removed = self.delete_some(table, table.owned_by(owner), limit.get()).await?;
            if removed > 0 {
                return Ok(removed);
            }
        }
        Ok(0)
    }

    /// Erases `children`, which are only written under their parent's lock, and then `parents`.
    pub(crate) async fn erase_family<P: TableDef, C: TableDef>(
        &mut self,
        (parents, _): (P, C),
        owner: &Owner,
        limit: Limit,
    ) -> Result<u64> {
        let parents = self.layout.table(parents);
        // Once locked, these gain no child that would outlive them.
        let ids = self.lock_some(parents, parents.owned_by(owner), limit).await?;
        match self.erase_owner(&[C::ROLE], owner, limit).await? {
            0 => self.delete_in(parents, Col::ID, &ids).await,
            erased => Ok(erased),
        }
    }

    /// Removes rows whose time in `column` is before the purge's cut-off.
    pub(crate) async fn purge_old<R: TableDef>(
        &mut self,
        role: R,
        column: Col<R>,
        purge: &Purge,
    ) -> Result<u64> {
        let table = self.layout.table(role);
        self.delete_some(&table, table.reached_by(purge, column), purge.limit.get()).await
    }

    /// The same for `parents`, each with the `children` that have its id in the column `link`.
    pub(crate) async fn purge_family<P: TableDef, C: TableDef>(
        &mut self,
        (parents, column): (P, Col<P>),
        (children, link): (C, Col<C>),
        purge: &Purge,
    ) -> Result<u64> {
        let (parents, children) = (self.layout.table(parents), self.layout.table(children));
        let ids = self.lock_some(parents, parents.reached_by(purge, column), purge.limit).await?;
        self.delete_in(children, link, &ids).await?;
        self.delete_in(parents, Col::ID, &ids).await
    }

    /// The sum of a column of amounts. Its halves are summed apart, so no database overflows.
    pub(crate) async fn total<R: TableDef>(
        &mut self,
        table: Typed<'_, R>,
        column: Col<R>,
        filter: Sql,
    ) -> Result<u128> {
        let sum = |half: Sql| self.dialect.to_int(sql!("COALESCE(SUM({half}), 0)", half));
        let query = sql!(
            "SELECT {high}, {low} FROM {table} WHERE {filter}{lock}",
            high = sum(sql!("{column} >> 32", column = table.col(column))),
            low = sum(sql!("{column} & 4294967295", column = table.col(column))),
            table,
            filter,
            lock = self.lock_if_stale(),
        );
        let mut sums = self.row(&query, &[Reader::Int, Reader::Int]).await?;
        Ok((u128::from(sums.next::<u64>()?) << 32) + u128::from(sums.next::<u64>()?))
    }
}

impl<R: TableDef> Cells<R> {
    /// Keeps `revision` in two columns: `incarnation`, and the one named `revision`.
    pub(crate) fn revision(self, incarnation: Col<R>, revision: Revision) -> Self {
        self.set(incarnation, &revision.incarnation).set(Col::REVISION, &revision.number)
    }
}

impl<R: TableDef> Record<'_, R> {
    /// Reads back [`Cells::revision`]. A row that the app wrote has no incarnation.
    pub(crate) fn revision(&self, incarnation: Col<R>) -> Result<Revision, Unreadable> {
        let incarnation = self.get::<Option<Uuid>>(incarnation)?.unwrap_or_default();
        Ok(Revision { incarnation, number: self.get(Col::REVISION)? })
    }
}
