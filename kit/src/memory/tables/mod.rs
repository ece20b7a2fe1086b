//! The rows of the optional stores, and of the app's own records.

mod backend;
mod plan;
mod table;

use std::collections::HashMap;

use storewright_roles::TableDef;

pub(super) use self::backend::MemoryTx;
use self::table::{RowId, Stored, Table};
use crate::rows::{Query, Values};

/// A table for each that has been written to, and the means to undo the call in progress.
#[derive(Default)]
pub(super) struct Tables {
    tables: HashMap<&'static str, Table>,
    /// What each row held before it was changed, oldest change first.
    undo: Vec<(&'static TableDef, RowId, Option<Stored>)>,
}

impl Tables {
    pub(super) fn has(&self, query: &Query) -> bool {
        self.find(query).next().is_some()
    }

    /// Returns how many rows matched.
    pub(super) fn update(&mut self, query: &Query, changes: &Values) -> u64 {
        let found = Vec::from_iter(self.find(query).map(|(id, row)| (id, row.with(changes))));
        let count = found.len() as u64;
        found.into_iter().for_each(|(id, row)| self.set(query.table, id, Some(row)));
        count
    }

    /// Ends the call in progress, and takes back what it wrote unless it `has_succeeded`.
    pub(super) fn finish(&mut self, has_succeeded: bool) {
        for (role, id, before) in std::mem::take(&mut self.undo).into_iter().rev() {
            if !has_succeeded {
                self.table(role).set(id, before);
            }
        }
    }

    /// The rows that `query` finds, in its order and up to no limit.
    fn find<'t>(&'t self, query: &'t Query) -> impl Iterator<Item = (RowId, &'t Stored)> {
        self.tables.get(query.table.name).into_iter().flat_map(move |table| table.find(query))
    }

    fn set(&mut self, role: &'static TableDef, id: RowId, row: Option<Stored>) {
        let before = self.table(role).set(id, row);
        self.undo.push((role, id, before));
    }

    fn table(&mut self, role: &'static TableDef) -> &mut Table {
        self.tables.entry(role.name).or_insert_with(|| Table::new(role))
    }
}
