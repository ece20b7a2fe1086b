//! What `#[derive(Record)]` implements.

use serde::Serialize;
use storewright_roles::TableDef;

use super::{Column, ColumnValue, Row, Value, Values};
use crate::{Json, Result, Revision, Unreadable};

/// A struct that holds all of one row of a table, apart from its owner.
pub trait Record: Fields<Self> {
    /// Its table.
    fn table() -> &'static TableDef;
}

/// A struct that holds some or all of the columns of the record `R`.
pub trait Fields<R>: Clone + Send + Sync + 'static {
    /// Adds the value of each of its columns.
    fn write(&self, values: &mut Values) -> Result<()>;

    /// Reads back [`write`](Self::write).
    fn read(row: &Row<R>) -> Result<Self, Unreadable>;

    /// The value of each of its columns.
    fn to_values(&self) -> Result<Values> {
        let mut values = Values::default();
        self.write(&mut values).map(|()| values)
    }
}

impl Values {
    /// Gives `column` a value.
    pub fn set<R, T: ColumnValue>(&mut self, column: Column<R, T>, value: &T) {
        self.put(column.name, value.to_value());
    }

    /// Keeps a structure in a JSON column.
    pub fn set_json<R>(&mut self, column: Column<R, Json>, value: &impl Serialize) -> Result<()> {
        Json::of_parts(value).map(|json| self.set(column, &json))
    }

    /// The same for a collection, which is NULL while it is empty.
    pub fn set_json_or_null<R, T: Serialize + Default + PartialEq>(
        &mut self,
        column: Column<R, Option<Json>>,
        items: &T,
    ) -> Result<()> {
        let json = (*items != T::default()).then(|| Json::of_parts(items)).transpose()?;
        self.set(column, &json);
        Ok(())
    }

    /// Keeps `revision` in the column `incarnation`, and the one named `revision`.
    pub fn set_revision(&mut self, incarnation: &'static str, revision: Revision) {
        self.put(incarnation, revision.incarnation.to_value());
        self.put("revision", Value::Int(revision.number.into()));
    }
}

/// Whether one of `lists` has `name`. The derive asks this of flattened fields, as it compiles.
pub const fn has_name(lists: &[&[&str]], name: &str) -> bool {
    match lists {
        [] => false,
        [[], others @ ..] => has_name(others, name),
        [[first, rest @ ..], others @ ..] => {
            first.as_bytes().eq_ignore_ascii_case(name.as_bytes())
                || has_name(&[rest], name)
                || has_name(others, name)
        }
    }
}
