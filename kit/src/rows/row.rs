//! A row that a backend has read.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::{Column, ColumnValue, ConversionError, Position, Value};
use crate::{Json, Owner, Revision, Unreadable};

/// What an error calls each column, which on an app's table may have a name of its own.
pub(crate) type ColumnNames = Arc<[(&'static str, String)]>;

/// A row of any table. A cell that cannot be decoded fails no other.
#[derive(Clone)]
pub(crate) struct RawRow {
    pub owner: Result<Owner, Unreadable>,
    pub cells: Vec<(&'static str, Result<Value, ConversionError>)>,
    /// Its place in the order of the query that found it.
    pub position: Result<Position, Unreadable>,
    /// The bytes in its large columns, if the query asked to measure them.
    pub size: usize,
    pub names: ColumnNames,
}

/// A row of the table of the record `R`.
pub struct Row<R>(pub(crate) RawRow, PhantomData<fn() -> R>);

impl<R> From<RawRow> for Row<R> {
    fn from(row: RawRow) -> Self {
        Self(row, PhantomData)
    }
}

impl<R> Row<R> {
    /// The value in `column`. One that was not selected is NULL.
    pub fn get<T: ColumnValue>(&self, column: Column<R, T>) -> Result<T, Unreadable> {
        self.decode(column.name, T::from_value)
    }

    /// Reads back a structure from a JSON column.
    pub fn json<T: DeserializeOwned>(&self, column: Column<R, Json>) -> Result<T, Unreadable> {
        self.decode(column.name, |value| {
            let json = Option::<Json>::from_value(value)?;
            serde_json::from_str(json.as_ref().map_or("null", Json::as_text))
                .map_err(|_| ConversionError::new("does not hold the JSON that the store writes"))
        })
    }

    /// The same for a collection that is NULL while it is empty.
    pub fn json_or_null<T: DeserializeOwned + Default>(
        &self,
        column: Column<R, Option<Json>>,
    ) -> Result<T, Unreadable> {
        self.json(Column::new(column.name)).map(Option::unwrap_or_default)
    }

    /// Reads back a revision. A row that the app wrote has no incarnation.
    pub fn revision(&self, incarnation: &'static str) -> Result<Revision, Unreadable> {
        let incarnation = self.decode(incarnation, Option::<Uuid>::from_value)?.unwrap_or_default();
        Ok(Revision { incarnation, number: self.decode("revision", u64::from_value)? })
    }

    pub(crate) fn id(&self) -> Result<String, Unreadable> {
        self.get(Column::ID)
    }

    pub(crate) fn owner(&self) -> Result<Owner, Unreadable> {
        self.0.owner.clone()
    }

    pub(crate) fn position(&self) -> Result<Position, Unreadable> {
        self.0.position.clone()
    }

    /// The bytes that were read from its large columns.
    pub(crate) fn bytes(&self) -> usize
    where
        R: super::Record,
    {
        let is_large = |name| R::table().column(name).is_some_and(|column| column.kind.is_large());
        let large = self.0.cells.iter().filter(|(name, _)| is_large(name));
        large.map(|(_, cell)| cell.as_ref().map_or(0, Value::bytes)).sum()
    }

    /// Says that the row cannot be read. `reason` completes a sentence about `column`.
    pub(crate) fn unreadable<T>(
        &self,
        column: Column<R, T>,
        reason: impl fmt::Display,
    ) -> Unreadable {
        let id = self.cell("id").and_then(Value::into_text).unwrap_or_default();
        Unreadable::new(
            id,
            match self.0.names.iter().find(|(name, _)| *name == column.name) {
                Some((_, described)) => format!("{described} {reason}"),
                None => format!("`{}` {reason}", column.name),
            },
        )
    }

    pub(super) fn decode<T>(
        &self,
        name: &'static str,
        convert: impl FnOnce(Value) -> Result<T, ConversionError>,
    ) -> Result<T, Unreadable> {
        let value = self.cell(name).and_then(convert);
        value.map_err(|reason| self.unreadable(Column::<R, T>::new(name), reason))
    }

    fn cell(&self, name: &str) -> Result<Value, ConversionError> {
        let found = self.0.cells.iter().find(|(known, _)| *known == name);
        found.map_or(Ok(Value::Null), |(_, cell)| cell.clone())
    }
}
