//! Many rows' values as arrays, for the statements that do a whole call at once on PostgreSQL.
//!
//! Sizes are passed as `(SELECT $n)`, which the planner cannot see into. It then estimates a row
//! or so for every batch, keeps one plan for all of them, and finds each row by its index.

use std::sync::Arc;

use storewright_roles::Shape;

use crate::Json;
use crate::rows::{ColumnValue, Value};
use crate::sql::catalog::Class;
use crate::sql::conn::LOCK_WAIT;
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Column, Format};
use crate::sql::value::Bind;

pub(super) fn texts(values: impl IntoIterator<Item = String>) -> Sql {
    sql!("(SELECT {array})", array = Sql::bind(Bind::Texts(Arc::new(values.into_iter().collect()))))
}

/// JSON for a built-in column. None is empty text, which no JSON is, so `NULLIF` reads it back.
pub(super) fn optional_json<'a>(values: impl IntoIterator<Item = Option<&'a Json>>) -> Sql {
    texts(values.into_iter().map(|json| json.map_or("", Json::as_text).to_owned()))
}

pub(super) fn integers(values: impl IntoIterator<Item = usize>) -> Sql {
    let values = values.into_iter().map(|value| i64::try_from(value).unwrap_or(i64::MAX));
    sql!("(SELECT {array})", array = Sql::bind(Bind::Ints(Arc::new(values.collect()))))
}

/// A batch's size. Working it out also bounds the statement's waits for rows, which come later.
pub(super) fn size_of_batch(cx: &Context<'_>, count: usize) -> Sql {
    match cx.is_within {
        true => sql!("(SELECT {count})", count),
        false => sql!(
            "(SELECT {count} WHERE set_config('lock_timeout', {LOCK_WAIT}, true) IS NOT NULL)",
            count,
            LOCK_WAIT
        ),
    }
}

impl Column {
    /// The class of a mapped column, unless the app's own code stands between it and its values.
    fn plain_class(&self) -> Option<&Class> {
        let app = self.app.as_ref().filter(|app| !app.converted && app.select_as.is_none());
        app.and(self.live.as_ref()).map(|live| &live.class)
    }

    /// The text expression `text`, an element of [`array`](Self::array), as this column's type.
    pub(super) fn cast(&self, text: &'static str) -> Option<Sql> {
        let to = match (self.shape, self.app.as_ref().map(|_| self.plain_class())) {
            (Shape::Text, None | Some(Some(Class::Text))) => return Some(Sql::raw(text)),
            (Shape::Int(_), None | Some(Some(Class::Int(_)))) => "bigint",
            (Shape::Uuid, None | Some(Some(Class::Uuid))) => "uuid",
            // It casts to `jsonb` on assignment.
            (Shape::Json, Some(Some(Class::Json(_)))) => "json",
            _ => return None,
        };
        Some(sql!("CAST({text} AS {to})", text, to))
    }

    /// The same for a comparison, which must not merge keys.
    pub(super) fn exact_cast(&self, text: &'static str) -> Option<Sql> {
        self.cast(text).filter(|_| self.live.as_ref().is_none_or(|live| live.exact))
    }

    /// `values` as an array of text, if this column holds them all.
    pub(super) fn array<'a, T: ColumnValue + 'a>(
        &self,
        values: impl IntoIterator<Item = &'a T>,
    ) -> Option<Sql> {
        let text = |value: &T| match self.encode(value.to_value()).ok()? {
            Value::Json(json) => Some(json.as_text().to_owned()),
            Value::Text(text) => Some(text),
            // Only the field knows the range of its integers.
            other => self.bind_fitted(other.clone()).and_then(|_| other.into_text()).ok(),
        };
        values.into_iter().map(text).collect::<Option<Vec<_>>>().map(texts)
    }

    /// The expression `micros` as this time column's type, cut to its precision.
    pub(super) fn instant(&self, micros: &Sql) -> Option<Sql> {
        let (zoned, digits) = match (&self.format, self.app.as_ref().map(|_| self.plain_class())) {
            (_, None) => return Some(micros.clone()),
            (Format::Epoch(unit @ 1_000..), Some(Some(Class::Int(_)))) => {
                let unit = i64::try_from(unit / 1_000).ok()?;
                return Some(sql!("({micros} / {unit})", micros, unit));
            }
            (_, Some(Some(Class::Time { zoned: Some(zoned), digits }))) => (*zoned, *digits),
            _ => return None,
        };
        Some(sql!(
            "({epoch} 'epoch' + {micros} / {step} * {step} * INTERVAL '1 microsecond')",
            epoch = if zoned { "TIMESTAMPTZ" } else { "TIMESTAMP" },
            micros,
            step = 10_i64.pow(6_u32.saturating_sub(digits)),
        ))
    }
}
