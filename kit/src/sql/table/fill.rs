use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use super::{Values, words};
use crate::rows::Value;
use crate::{Error, Json, Owner, Result};

/// The record being written, as a `fill = function` sees it.
#[derive(Clone, Copy)]
pub struct Fill<'a> {
    pub(crate) owner: &'a Owner,
    pub(crate) cells: &'a Values,
}

impl Fill<'_> {
    /// Whose record it is.
    pub fn owner(&self) -> &Owner {
        self.owner
    }

    /// The owner's id as a `T`, such as an integer or a UUID. An id that is none is refused.
    pub fn owner_id<T: FromStr + ToString>(&self) -> Result<T> {
        let id = self.owner.id();
        // `01` must not be written as the owner `1`.
        id.parse().ok().filter(|parsed: &T| parsed.to_string() == id).ok_or_else(|| {
            Error::invalid("owner", "its id is not of the type of the column that repeats it")
        })
    }

    /// The value for one of the role's text columns, such as `"conversation"` or `"role"`.
    pub fn text(&self, column: &str) -> Option<&str> {
        match self.cells.get(column)? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value for one of the role's JSON columns, such as `"content"` or `"payload"`.
    pub fn json(&self, column: &str) -> Option<&Json> {
        match self.cells.get(column)? {
            Value::Json(json) => Some(json),
            _ => None,
        }
    }

    /// The value for one of the role's time columns, such as `"created_at"`.
    pub fn time(&self, column: &str) -> Option<Timestamp> {
        match self.cells.get(column)? {
            Value::Time(time) => Some(*time),
            _ => None,
        }
    }

    /// What a person would read of a message: its content if that is a string, or its text parts.
    /// A NUL, which many columns refuse, becomes U+FFFD.
    pub fn words(&self) -> String {
        let words = self.json("content").and_then(|it| words(it.view()));
        words.unwrap_or_default().replace('\0', "\u{fffd}")
    }

    /// A message's metadata.
    pub fn metadata(&self) -> Option<&Json> {
        self.json("metadata")
    }
}

impl fmt::Debug for Fill<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fill").field("owner", self.owner).finish_non_exhaustive()
    }
}

/// What a `fill` function of a field `T` may return.
#[diagnostic::on_unimplemented(
    message = "a `fill` function must return `{T}`, or a `storewright::Result` of it"
)]
pub trait Filled<T> {
    /// The field's value, unless the record is refused.
    fn into_result(self) -> Result<T>;
}

impl<T> Filled<T> for T {
    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T> Filled<T> for Result<T> {
    fn into_result(self) -> Result<T> {
        self
    }
}
