use std::fmt;

use jiff::Timestamp;

use super::Values;
use crate::sql::value::Value;
use crate::{Json, Owner};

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
