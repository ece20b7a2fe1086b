//! Values on their way between records, the fields of models, and drivers.

mod bind;
mod datum;
mod field;
mod names;
mod time_text;

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use uuid::Uuid;

pub use self::bind::{Bind, Reader};
pub(crate) use self::datum::{Datum, Textual};
pub use self::field::{Convert, Field, shape, shape_of};
pub use self::names::{Database, TableName};
pub use self::time_text::TimeText;
use crate::Json;

/// A value on its way between a record and a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// SQL's NULL.
    Null,
    /// True or false.
    Bool(bool),
    /// Any signed or unsigned integer.
    Int(i128),
    /// A UUID.
    Uuid(Uuid),
    /// Text, or the name of an enum's variant.
    Text(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// A JSON value.
    Json(Json),
    /// An instant.
    Time(Timestamp),
}

/// Why a value does not fit a column or a field. It never holds the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit(Cow<'static, str>);

impl Value {
    /// The canonical text of a value that can be an id.
    pub(crate) fn into_text(self) -> Result<String, Misfit> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Int(int) => Ok(int.to_string()),
            Self::Bool(bool) => Ok(bool.to_string()),
            Self::Uuid(uuid) => Ok(uuid.to_string()),
            Self::Bytes(bytes) => String::from_utf8(bytes).map_err(|_| Misfit::new("is not UTF-8")),
            Self::Null => Err(Misfit::new("is NULL")),
            Self::Json(_) | Self::Time(_) => Err(Misfit::wrong_type()),
        }
    }
}

impl Misfit {
    /// `reason` completes a sentence that starts with the column's name.
    pub fn new(reason: impl Into<Cow<'static, str>>) -> Self {
        Self(reason.into())
    }

    /// The value is not of the field's type.
    pub fn wrong_type() -> Self {
        Self::new("does not hold a value of its field's type")
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
