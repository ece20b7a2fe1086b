//! One column in SQL: how it is named, compared, bound and selected.

use std::fmt;

use jiff::Timestamp;
use storewright_roles::{self as roles, Kind, Need, Shape};

use super::{AppColumn, Format, ParameterType};
use crate::rows::{ColumnValue, ConversionError, Value};
use crate::sessions::Embedding;
use crate::sql::catalog::{Class, LiveColumn, LiveTable, Width};
use crate::sql::dialect::Dialect;
use crate::sql::statement::{Fragment, Sql, padded, sql};
use crate::sql::value::{Bind, Reader, TableName, TimeText};
use crate::{Error, Result};

/// The year 1000, which is the earliest that every database can compare.
const EARLIEST: Timestamp = Timestamp::constant(-30_610_224_000, 0);

pub(crate) struct Column {
    pub(crate) spec: roles::Column,
    pub(crate) name: String,
    pub(crate) quoted: String,
    pub(crate) shape: Shape,
    pub(crate) format: Format,
    /// The app's field, for a mapped column.
    pub(crate) app: Option<AppColumn>,
    /// What the catalog says of a mapped column.
    pub(crate) live: Option<LiveColumn>,
    /// Whether the column is compared and read as normalized microseconds.
    pub(crate) normalized: bool,
    /// The form of a time that is kept as text.
    pub(crate) time_text: Option<TimeText>,
    table: String,
    /// The qualified column in the form that is compared, ordered and read.
    expr: String,
    dialect: &'static dyn Dialect,
}

/// An app's field as a value for the column `live`.
pub(super) fn bound_for(dialect: &dyn Dialect, live: Option<&LiveColumn>, bind: Bind) -> Sql {
    match (bind, live.and_then(|live| dialect.distant_type(live))) {
        (Bind::Native(field), Some(name)) => {
            sql!(
                "CAST({field} AS {name})",
                field = Sql::bind(Bind::Uncast(field)),
                name = Sql::raw(name)
            )
        }
        (bind, _) => Sql::bind(bind),
    }
}

/// The components of `vector` as the text of a PostgreSQL array.
pub(crate) fn real_array(vector: &Embedding) -> String {
    format!("{{{}}}", Vec::from_iter(vector.as_slice().iter().map(|x| format!("{x:e}"))).join(","))
}

impl Column {
    pub(super) fn builtin(
        dialect: &'static dyn Dialect,
        table: &TableName,
        spec: roles::Column,
    ) -> Self {
        let quoted = dialect.quote(spec.name);
        Self {
            spec,
            name: spec.name.to_owned(),
            expr: format!("{}.{quoted}", dialect.quote(&table.name)),
            quoted,
            shape: dialect.builtin_shape(spec.kind),
            format: if spec.kind == Kind::Time { Format::Epoch(1_000) } else { Format::Json },
            app: None,
            live: None,
            normalized: false,
            time_text: None,
            table: table.name.clone(),
            dialect,
        }
    }

    pub(super) fn mapped(
        dialect: &'static dyn Dialect,
        table: &TableName,
        spec: roles::Column,
        app: &AppColumn,
        live: Option<&LiveTable>,
    ) -> Self {
        let is_date = matches!(app.shape, Shape::Instant | Shape::Naive) && !app.converted;
        let checked = |live: LiveColumn| LiveColumn {
            width: app.max_chars.map(Width::Chars).or(live.width),
            ..live
        };
        let mut column = Self {
            name: app.name.clone(),
            quoted: dialect.quote(&app.name),
            shape: app.shape,
            format: app.format.clone(),
            app: Some(app.clone()),
            live: live.and_then(|live| live.column(&app.name)).cloned().map(checked),
            time_text: match app.format {
                Format::TimeLike(example) => TimeText::like(example),
                _ => None,
            },
            normalized: is_date && spec.kind == Kind::Time && dialect.normalized_time("").is_some(),
            ..Self::builtin(dialect, table, spec)
        };
        column.expr =
            column.comparable(&format!("{}.{}", dialect.quote(&table.name), column.quoted));
        column
    }

    /// The column as an index must have it to serve the store's comparisons.
    pub(crate) fn index_expr(&self) -> String {
        let unsure = self.live.as_ref().is_some_and(|live| live.class.hides_collation());
        match self.comparable(&self.quoted) {
            // Ids are ordered as well, and that goes by the column's own collation.
            key if unsure && self.shape == Shape::Text && self.spec.name != "id" => {
                format!("{key} COLLATE BINARY")
            }
            plain if plain == self.quoted => plain,
            expr => format!("({expr})"),
        }
    }

    /// A time that the app left NULL or garbled sorts as 1970, since a keyset cannot pass a NULL.
    fn comparable(&self, column: &str) -> String {
        let needed = self.spec.kind == Kind::Time && self.spec.need == Need::Required;
        match self.dialect.normalized_time(column).filter(|_| self.normalized) {
            Some(micros) if needed || self.spec.need == Need::Builtin => {
                format!("COALESCE({micros}, 0)")
            }
            Some(micros) => micros,
            None if needed && self.app.as_ref().is_some_and(|app| app.optional) => {
                let epoch = if self.shape.is_int() { "0" } else { self.dialect.epoch() };
                format!("COALESCE({column}, {epoch})")
            }
            None => column.to_owned(),
        }
    }

    pub(crate) fn sql(&self) -> Sql {
        Sql::raw(self.expr.as_str())
    }

    /// For a normalized time, the rows where it is what the column holds. In others it only stands in.
    pub(crate) fn is_well_formed(&self) -> Option<Sql> {
        let app = self.app.as_ref().filter(|_| self.normalized)?;
        let stored = Sql::raw(format!("{}.{}", self.dialect.quote(&self.table), self.quoted));
        let holds_time = self.dialect.holds_time(stored.clone())?;
        Some(match app.optional {
            true => sql!("({stored} IS NULL OR {holds_time})", stored, holds_time),
            false => holds_time,
        })
    }

    /// What the catalog says, where that bounds the values that the store hands to the field.
    pub(crate) fn bounds(&self) -> Option<&LiveColumn> {
        self.live.as_ref().filter(|_| self.app.as_ref().is_some_and(|app| !app.converted))
    }

    pub(crate) fn is_enum(&self) -> bool {
        self.live.as_ref().is_some_and(|live| matches!(live.class, Class::Enum(_)))
    }

    pub(crate) fn wire(&self) -> ParameterType {
        self.app.as_ref().map_or(ParameterType::Usual, |app| app.wire)
    }

    /// Its name as the catalog spells it.
    pub(crate) fn live_name(&self) -> Option<&str> {
        self.live.as_ref().map(|live| live.name.as_str())
    }

    pub(crate) fn is_assigned(&self) -> bool {
        matches!(self.format, Format::Assigned)
            || (self.spec.kind == Kind::RowId && self.shape.is_int())
    }

    /// What to select for `expr`, which is this column or has its type, and how to decode it.
    pub(crate) fn select(&self, expr: Sql) -> (Sql, Reader) {
        match (&self.app, self.shape) {
            (Some(_), _) if self.normalized => (expr, Reader::Int),
            (Some(AppColumn { select_as: Some((before, after)), reader, .. }), _) => {
                let parts = [Sql::raw(before.as_str()), expr, Sql::raw(after.as_str())];
                (Sql::join("", parts), reader.clone())
            }
            _ if self.is_json_text() => (self.dialect.to_text(expr), Reader::Text),
            (Some(app), _) => (expr, app.reader.clone()),
            (None, Shape::Int(_)) => (expr, Reader::Int),
            (None, Shape::Bytes) => (expr, Reader::Bytes),
            (None, Shape::Uuid) => (self.dialect.to_text(expr), Reader::Text),
            (None, _) => (expr, Reader::Text),
        }
    }

    /// Whether the app's field is JSON that can be read and written as text. The ORM would build
    /// the value, which can take a hundred times the memory of that.
    fn is_json_text(&self) -> bool {
        // On SQLite, `jsonb` is a binary form, and no column has the class of JSON.
        let is_text = self.wire() != ParameterType::Jsonb
            || self.live.as_ref().is_some_and(|live| matches!(live.class, Class::Json(_)));
        let is_plain = |app: &AppColumn| !app.converted && app.select_as.is_none();
        self.shape == Shape::Json && is_text && self.app.as_ref().is_some_and(is_plain)
    }

    /// Binds a record's value to be written here.
    pub(crate) fn bind(&self, value: Value) -> Result<Sql, ConversionError> {
        self.bind_fitted(self.encode(value)?)
    }

    pub(crate) fn bind_fitted(&self, value: Value) -> Result<Sql, ConversionError> {
        if let (Value::Json(json), true) = (&value, self.is_json_text()) {
            let text = Sql::text_value(json.as_text());
            return Ok(self.dialect.to_json(text, self.wire() == ParameterType::Json));
        }
        if let Some(app) = &self.app {
            return (app.encode)(value)
                .map(|bind| bound_for(self.dialect, self.live.as_ref(), bind));
        }
        Ok(Sql::bind(match (value, self.shape) {
            (Value::Uuid(uuid), _) => {
                return Ok(sql!("CAST({uuid} AS uuid)", uuid = Sql::text_value(&uuid.to_string())));
            }
            (vector @ Value::Bytes(_), Shape::Text) if self.spec.kind == Kind::Vector => {
                let array = real_array(&Embedding::from_value(vector)?);
                return Ok(sql!("CAST({array} AS real[])", array = Sql::text_value(&array)));
            }
            (Value::Int(int), _) => {
                Bind::Int(Some(int.try_into().map_err(|_| ConversionError::wrong_type())?))
            }
            (Value::Text(text), _) => Bind::Text(Some(text.into())),
            (Value::Bytes(bytes), _) => Bind::Bytes(Some(bytes.into())),
            (Value::Null, Shape::Int(_)) => Bind::Int(None),
            (Value::Null, Shape::Bytes) => Bind::Bytes(None),
            (Value::Null, _) => Bind::Text(None),
            _ => return Err(ConversionError::wrong_type()),
        }))
    }

    pub(crate) fn assign(&self, value: Value) -> Result<(String, Sql)> {
        let bound = self.bind(value).map_err(|mismatch| self.refusal(&mismatch))?;
        Ok((self.quoted.clone(), bound))
    }

    pub(crate) fn refusal(&self, mismatch: &ConversionError) -> Error {
        Error::invalid(self.spec.name, format_args!("{self} {mismatch}"))
    }

    /// Binds a value that an attribute gave in the field's own terms.
    pub(crate) fn constant(&self, value: &Value) -> Result<Sql> {
        if matches!(value, Value::Null) {
            return Ok(Sql::raw("NULL"));
        }
        self.bind_fitted(value.clone()).map_err(|mismatch| {
            Error::invalid(
                "mapping",
                format!("{self} {mismatch}: check `visible`, `hidden` and `internal`"),
            )
        })
    }

    pub(crate) fn equals_constant(&self, value: &Value) -> Result<Sql> {
        let op = if matches!(value, Value::Null) { "IS" } else { "=" };
        Ok(sql!("{column} {op} {value}", column = self, op, value = self.constant(value)?))
    }

    pub(super) fn differs_from(&self, value: &Value) -> Result<Sql> {
        if matches!(value, Value::Null) {
            return Ok(sql!("{column} IS NOT NULL", column = self));
        }
        let value = self.constant(value)?;
        Ok(sql!("({column} IS NULL OR {column} <> {value})", column = self, value))
    }

    /// Binds a record's value to be compared with this column.
    pub(crate) fn operand(&self, value: Value) -> Result<Sql, ConversionError> {
        match value {
            Value::Time(time) if self.normalized => {
                Ok(sql!("{micros}", micros = self.truncate(time).as_microsecond()))
            }
            value => self.bind(value),
        }
    }

    /// Binds an integer in the unit that this time column is compared in.
    pub(crate) fn ticks_operand(&self, ticks: i64) -> Result<Sql, ConversionError> {
        match self.normalized {
            true => Ok(sql!("{ticks}", ticks)),
            false => self.bind_fitted(Value::Int(ticks.into())),
        }
    }

    /// Whether the column is a time of the app's that is read as an integer.
    pub(crate) fn counts_ticks(&self) -> bool {
        self.spec.kind == Kind::Time
            && self.app.is_some()
            && (self.normalized || self.shape.is_int())
    }

    /// Rows that have exactly `value`. What the column cannot hold matches nothing.
    pub(crate) fn is(&self, value: Value) -> Sql {
        let Ok(value) = self.operand(value) else { return Sql::truth(false) };
        let equal = sql!("{column} = {value}", column = self, value);
        if !self.may_merge_keys() {
            return equal;
        }
        let (column, value) = (self.dialect.exactly(self.sql()), self.dialect.exactly(value));
        equal.and(sql!("{column} = {value}", column, value))
    }

    /// Whether `=` alone could take one key for another. It still comes first, for the index.
    fn may_merge_keys(&self) -> bool {
        let unsure = |live: &LiveColumn| !live.exact || live.class.hides_collation();
        self.shape == Shape::Text && self.live.as_ref().is_some_and(unsure)
    }

    /// Rows that have exactly one of up to 1,024 `values`.
    pub(crate) fn is_in<'a, T: ColumnValue + 'a>(
        &self,
        values: impl IntoIterator<Item = &'a T>,
    ) -> Sql {
        let values = values.into_iter().filter_map(|value| self.operand(value.to_value()).ok());
        let values: Vec<_> = values.collect();
        if values.is_empty() {
            return Sql::truth(false);
        }
        let among = |form: &dyn Fn(Sql) -> Sql| {
            let list = Sql::join(", ", padded(&values).cloned().map(form));
            sql!("{column} IN ({list})", column = form(self.sql()), list)
        };
        match self.may_merge_keys() {
            true => among(&|plain| plain).and(among(&|expr| self.dialect.exactly(expr))),
            false => among(&|plain| plain),
        }
    }

    /// Whether `expr`, which has this column's type, is one of `values`.
    pub(crate) fn list_has<'a>(
        &self,
        expr: Sql,
        values: impl IntoIterator<Item = &'a String>,
    ) -> Sql {
        let values =
            Vec::from_iter(values.into_iter().filter_map(|it| self.operand(it.to_value()).ok()));
        match values.is_empty() {
            true => Sql::truth(false),
            false => sql!("{expr} IN ({list})", expr, list = Sql::join(", ", padded(&values))),
        }
    }

    /// Rows whose time is `time` or later.
    pub(crate) fn is_since(&self, time: Timestamp) -> Sql {
        match self.operand(Value::Time(time.max(EARLIEST))) {
            Ok(time) => sql!("{column} >= {time}", column = self, time),
            // The time is outside the column's range.
            Err(_) if time < Timestamp::UNIX_EPOCH => sql!("{column} IS NOT NULL", column = self),
            Err(_) => Sql::truth(false),
        }
    }

    /// Rows whose time stands to `time` as `op` says, where `op` is `<` or `<=`.
    pub(crate) fn is_before(&self, op: &'static str, time: Timestamp) -> Sql {
        match self.operand(Value::Time(time.max(EARLIEST))) {
            Ok(time) => sql!("{column} {op} {time}", column = self, op, time),
            // The time is outside the column's range.
            Err(_) if time < Timestamp::UNIX_EPOCH => Sql::truth(false),
            Err(_) => sql!("{column} IS NOT NULL", column = self),
        }
    }
}

impl Fragment for Column {
    fn write(&self, out: &mut Sql) {
        out.push_raw(&self.expr);
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column `{}.{}`", self.table, self.name)
    }
}
