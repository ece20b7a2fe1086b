//! A row's values by the names of its role's columns: going in, and coming out.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use storewright_roles::Kind;

use super::overflow::Overflow;
use super::{Format, Table};
use crate::sql::value::{Datum, Misfit, Value};
use crate::{Detail, Error, Json, Unreadable};

/// Values to write.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    values: Vec<(&'static str, Value)>,
    /// The row is not for the app's customers to see.
    pub(crate) internal: bool,
}

/// A row that was read.
pub(crate) struct Record<'t> {
    pub(crate) table: &'t Table,
    cells: Vec<(&'static str, Result<Value, Misfit>)>,
    /// The app's integer times as stored, which a timestamp may be too coarse or too small for.
    pub(crate) ticks: Vec<(&'static str, i128)>,
}

impl Cells {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn set(mut self, name: &'static str, value: &impl Datum) -> Self {
        self.values.push((name, value.to_value()));
        self
    }

    /// Keeps a structure in a JSON column.
    pub(crate) fn pack(self, name: &'static str, value: &impl Serialize) -> Self {
        self.set(name, &serde_json::to_value(value).ok().map(Json::unchecked))
    }

    /// These, and those of `others` whose columns have no value here.
    pub(crate) fn or(mut self, others: &Self) -> Self {
        for (name, value) in others.iter() {
            if self.get(name).is_none() {
                self.values.push((name, value.clone()));
            }
        }
        self
    }

    /// Those that `before` does not have, if any.
    pub(crate) fn changed_from(mut self, before: &Self) -> Option<Self> {
        self.values.retain(|(name, value)| before.get(name) != Some(value));
        (!self.values.is_empty()).then_some(self)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub(crate) fn bytes(&self) -> usize {
        let size = |(_, value): (_, &Value)| match value {
            Value::Text(text) => text.len(),
            Value::Json(json) => json.as_text().len(),
            _ => 8,
        };
        self.iter().map(size).sum()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.values.iter().map(|(name, value)| (*name, value))
    }
}

impl Table {
    /// What would be read back once `cells` are written: an app's columns may keep less of a time
    /// or a failure.
    pub(crate) fn as_kept(&self, cells: &Cells) -> Record<'_> {
        let kept = |(name, value): (&'static str, &Value)| match self.get(name) {
            Some(column) if matches!(column.spec.kind, Kind::Time | Kind::Failure) => {
                (name, column.fit(value.clone()).and_then(|stored| column.unfit(stored)))
            }
            _ => (name, Ok(value.clone())),
        };
        Record { table: self, cells: cells.iter().map(kept).collect(), ticks: Vec::new() }
    }
}

impl<'t> Record<'t> {
    /// Puts back whatever overflowed.
    pub(crate) fn new(table: &'t Table, cells: Vec<(&'static str, Result<Value, Misfit>)>) -> Self {
        let mut record = Self { table, cells, ticks: Vec::new() };
        let overflow = match record.cell("overflow") {
            Some(Ok(Value::Json(envelope))) => Overflow::read(envelope),
            Some(Err(misfit)) => Err(misfit.clone()),
            _ => return record,
        };
        match overflow {
            Ok(mut overflow) => {
                for spec in table.role.columns {
                    let shows = record.cell(spec.name).and_then(|cell| cell.as_ref().ok());
                    if let Some(whole) = overflow.restore(spec.name, spec.kind, shows) {
                        record.cells.insert(0, (spec.name, whole));
                    }
                }
            }
            // Any of the large values may be only a readable form.
            Err(misfit) => {
                let misfit = Misfit::new(format!("has an `overflow` that {misfit}"));
                let large = table.role.columns.iter().filter(|spec| spec.kind.is_large());
                record.cells.splice(..0, large.map(|spec| (spec.name, Err(misfit.clone()))));
            }
        }
        record
    }

    fn cell(&self, name: &str) -> Option<&Result<Value, Misfit>> {
        self.cells.iter().find(|(known, _)| *known == name).map(|(_, cell)| cell)
    }

    /// The value of a role's column or of an extra one. One that was not selected is NULL.
    pub(crate) fn get<T: Datum>(&self, name: &str) -> Result<T, Unreadable> {
        let value = self.cell(name).cloned().unwrap_or(Ok(Value::Null));
        value.and_then(T::from_value).map_err(|misfit| self.unreadable(name, misfit))
    }

    /// The integer in the app's time column `name`, if it holds one.
    pub(crate) fn ticks(&self, name: &str) -> Option<i128> {
        self.ticks.iter().find(|(known, _)| *known == name).map(|(_, ticks)| *ticks)
    }

    /// The earliest time that the store can write to the column `name` without sorting before
    /// this row, unless the row's own cannot be read.
    pub(crate) fn time_rounded_up(&self, name: &str) -> Option<Timestamp> {
        let time: Timestamp = self.get(name).ok()?;
        let counts_nanos = matches!(self.table.col(name).format, Format::Epoch(1));
        let was_cut = counts_nanos && self.ticks(name) > Some(time.as_nanosecond());
        Timestamp::from_microsecond(time.as_microsecond() + i64::from(was_cut)).ok()
    }

    /// Reads back [`Cells::pack`]. NULL counts as JSON's.
    pub(crate) fn unpack<T: DeserializeOwned>(&self, name: &str) -> Result<T, Unreadable> {
        let json = self.get::<Option<Json>>(name)?;
        let value = T::deserialize(json.as_ref().map_or(&serde_json::Value::Null, Json::value));
        value.map_err(|_| self.unreadable(name, "does not hold the JSON that the store writes"))
    }

    pub(crate) fn unreadable(&self, name: &str, reason: impl fmt::Display) -> Unreadable {
        let id = self.cell("id").cloned().and_then(|id| id.and_then(Value::into_text).ok());
        let reason = match self.table.get(name) {
            Some(column) => format!("{column} {reason}"),
            None => format!("`{name}` {reason}"),
        };
        Unreadable::new(id.unwrap_or_default(), reason)
    }
}

impl From<Unreadable> for Error {
    fn from(row: Unreadable) -> Self {
        Self::Backend(Detail::new(format!("row {} cannot be read: {}", row.id, row.reason)))
    }
}
