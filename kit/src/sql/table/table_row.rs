//! A row's values by the names of its role's columns: going in, and coming out.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;
use storewright_roles::Kind;

use super::overflow::Overflow;
use super::{Col, Table, TableMarker, Typed};
use crate::rows::{ColumnValue, ConversionError, Position, RawRow, Value, Values};
use crate::{Json, Owner, Unreadable};

/// Values to write to the table `R`.
#[derive(Clone)]
pub(crate) struct Cells<R>(Values, PhantomData<R>);

/// The cells of a row that was read. One that cannot be decoded fails no other.
pub(crate) type Decoded = Vec<(&'static str, Result<Value, ConversionError>)>;

/// A row that was read from the table `R`.
pub(crate) struct TableRow<'t, R> {
    pub(crate) table: Typed<'t, R>,
    cells: Decoded,
    /// The app's integer times as stored, which a timestamp may be too coarse or too small for.
    pub(crate) ticks: Vec<(&'static str, i128)>,
}

impl<R: TableMarker> Cells<R> {
    pub(crate) fn new() -> Self {
        Self(Values::default(), PhantomData)
    }

    pub(crate) fn of(values: Values) -> Self {
        Self(values, PhantomData)
    }

    pub(crate) fn set(mut self, column: Col<R>, value: &impl ColumnValue) -> Self {
        self.0.put(column.name, value.to_value());
        self
    }

    /// Sets each column that `others` has a value for.
    pub(crate) fn with(mut self, others: &Self) -> Self {
        others.iter().for_each(|(name, value)| self.0.put(name, value.clone()));
        self
    }

    /// Keeps a structure in a JSON column.
    pub(crate) fn pack(self, column: Col<R>, value: &impl Serialize) -> Self {
        self.set(column, &Json::of_parts(value).ok())
    }
}

impl<R> Deref for Cells<R> {
    type Target = Values;
    fn deref(&self) -> &Values {
        &self.0
    }
}

impl<'t, R: TableMarker> Typed<'t, R> {
    /// What would be read back once `cells` are written: an app's columns may keep less of a time
    /// or a failure.
    pub(crate) fn as_kept(self, cells: &Cells<R>) -> TableRow<'t, R> {
        let kept = |(name, value): (&'static str, &Value)| match self.find(name) {
            Some(column) if matches!(column.spec.kind, Kind::Time | Kind::Failure) => {
                (name, column.encode(value.clone()).and_then(|stored| column.decode(stored)))
            }
            _ => (name, Ok(value.clone())),
        };
        TableRow { table: self, cells: cells.iter().map(kept).collect(), ticks: Vec::new() }
    }
}

impl<'t, R: TableMarker> TableRow<'t, R> {
    pub(crate) fn new(table: Typed<'t, R>, cells: Decoded) -> Self {
        Self { table, cells: table.with_overflow(cells), ticks: Vec::new() }
    }

    /// The value of a role's column or of an extra one. One that was not selected is NULL.
    pub(crate) fn get<T: ColumnValue>(&self, column: Col<R>) -> Result<T, Unreadable> {
        let value = cell(&self.cells, column.name).cloned().unwrap_or(Ok(Value::Null));
        value.and_then(T::from_value).map_err(|mismatch| self.unreadable(column, mismatch))
    }

    /// Whether `overflow` stands in for what the column itself holds, or might if both could be read.
    pub(crate) fn is_restored(&self, column: Col<R>) -> bool {
        let mut cells = self.cells.iter().filter(|(name, _)| *name == column.name);
        cells.next().is_some_and(|(_, cell)| cell.is_err()) || cells.next().is_some()
    }

    /// The integer in a time column of the app's, if it holds one.
    pub(crate) fn ticks(&self, column: Col<R>) -> Option<i128> {
        self.ticks.iter().find(|(known, _)| *known == column.name).map(|(_, ticks)| *ticks)
    }

    /// Reads back [`Cells::pack`]. NULL counts as JSON's.
    pub(crate) fn unpack<T: DeserializeOwned>(&self, column: Col<R>) -> Result<T, Unreadable> {
        let json = self.get::<Option<Json>>(column)?;
        let value = serde_json::from_str(json.as_ref().map_or("null", Json::as_text));
        value.map_err(|_| self.unreadable(column, "does not hold the JSON that the store writes"))
    }

    /// Makes each of its large values unreadable, since they cannot be fetched.
    pub(crate) fn without_large_values(mut self, reason: &ConversionError) -> Self {
        let large = self.table.role.columns.iter().filter(|spec| spec.kind.is_large());
        self.cells.splice(..0, large.map(|spec| (spec.name, Err(reason.clone()))));
        self
    }

    /// The row as the stores that every backend shares read it.
    pub(crate) fn into_raw(
        self,
        owner: Result<Owner, Unreadable>,
        position: Result<Position, Unreadable>,
        size: usize,
    ) -> RawRow {
        RawRow {
            owner,
            position,
            size,
            names: self.table.column_names().clone(),
            cells: self.cells,
        }
    }

    pub(crate) fn unreadable(&self, column: Col<R>, reason: impl fmt::Display) -> Unreadable {
        let id = cell(&self.cells, "id").cloned().and_then(|id| id.and_then(Value::into_text).ok());
        let reason = match self.table.get(column) {
            Some(column) => format!("{column} {reason}"),
            None => format!("`{}` {reason}", column.name),
        };
        Unreadable::new(id.unwrap_or_default(), reason)
    }
}

impl Table {
    /// Puts back whatever overflowed.
    fn with_overflow(&self, mut cells: Decoded) -> Decoded {
        let overflow = match cell(&cells, "overflow") {
            Some(Ok(Value::Json(envelope))) => Overflow::read(envelope),
            Some(Err(mismatch)) => Err(mismatch.clone()),
            _ => return cells,
        };
        match overflow {
            Ok(mut overflow) => {
                for spec in self.role.columns {
                    let shows = cell(&cells, spec.name).and_then(|cell| cell.as_ref().ok());
                    if let Some(whole) = overflow.restore(spec.name, spec.kind, shows) {
                        cells.insert(0, (spec.name, whole));
                    }
                }
            }
            // Any of the large values may be only a readable form.
            Err(mismatch) => {
                let mismatch = ConversionError::new(format!("has an `overflow` that {mismatch}"));
                let large = self.role.columns.iter().filter(|spec| spec.kind.is_large());
                cells.splice(..0, large.map(|spec| (spec.name, Err(mismatch.clone()))));
            }
        }
        cells
    }
}

fn cell<'c>(cells: &'c Decoded, name: &str) -> Option<&'c Result<Value, ConversionError>> {
    cells.iter().find(|(known, _)| *known == name).map(|(_, cell)| cell)
}
