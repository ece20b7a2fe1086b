//! Keeps a listing on the index that was made for it.
//!
//! Planners take an owner's rows to be spread evenly among everyone's. Left alone, they walk the
//! primary key past other owners' rows, or read all of the owner's and sort them.

use storewright_roles::{Index, Rows};

use super::Select;
use crate::sql::dialect::Dialect;
use crate::sql::table::{Col, Column, TableMarker};

impl<'t, R: TableMarker> Select<'t, R> {
    /// Steers a read in the order of `keys`. Returns a column that must lead the order, if one must.
    pub(super) fn steer(&mut self, dialect: &dyn Dialect, keys: &[Col<R>]) -> Option<&'t Column> {
        let index = self
            .index_for(keys)
            .filter(|_| self.is_steered && self.index.is_none() && self.seek.is_none())?;
        self.hint = dialect.listing_hint(&self.table.index_name(index.name));
        let owner = self
            .table
            .untyped()
            .find("owner")
            .filter(|_| self.hint.is_none() && index.columns[0] == "owner")?;
        // PostgreSQL takes no hints. But this is no constant to it, so only the index gives the order.
        self.filter.wrap_equated(&owner.sql(), ("ANY (ARRAY[", "])"));
        Some(owner)
    }

    /// The built-in index that ends in `keys`, and starts with the most columns that the filter fixes.
    fn index_for(&self, keys: &[Col<R>]) -> Option<&'static Index> {
        let table = self.table;
        let is_fixed = |name: &&str| self.filter.equates(&table.named(name).sql());
        let serves = |index: &&Index| {
            let Some((fixed, last)) =
                index.columns.split_at_checked(index.columns.len().wrapping_sub(keys.len()))
            else {
                return false;
            };
            let has_every_row = match index.rows {
                Rows::All => true,
                Rows::NotNull(column) => fixed.contains(&column),
                Rows::Null(_) | Rows::Equal(..) => false,
            };
            has_every_row
                && !fixed.is_empty()
                && last.iter().eq(keys.iter().map(|key| &key.name))
                && fixed.iter().all(is_fixed)
                && table.indexes.contains(&table.index_name(index.name))
        };
        table.role.indexes.iter().filter(serves).max_by_key(|index| index.columns.len())
    }
}
