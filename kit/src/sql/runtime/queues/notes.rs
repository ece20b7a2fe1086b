//! What an unfinished item carries from one attempt to the next. It is kept in `settled_by`, which
//! has no other use until the item is done.

use crate::runtime::LeaseToken;
use crate::sql::table::{Cells, Col, TableRow, tables};

/// Starts the text if the item's effects are unknown.
pub(super) const EFFECTS_UNKNOWN: &str = "vanished";

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::sql::runtime) struct Notes {
    pub effects_unknown: bool,
    pub seen: Option<Seen>,
}

/// How far the first attempt to look behind the item saw.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::sql::runtime) struct Seen {
    /// The start of its lease's token.
    pub by: String,
    pub through: i64,
}

impl Notes {
    pub fn read(row: &TableRow<'_, tables::Items>) -> Self {
        let text: String = row.get(Col::SETTLED_BY).unwrap_or_default();
        let seen = text.split_once("saw:").and_then(|(_, seen)| {
            let (by, through) = seen.split_once(':')?;
            Some(Seen { by: by.to_owned(), through: through.parse().ok()? })
        });
        Self { effects_unknown: text.starts_with(EFFECTS_UNKNOWN), seen }
    }

    pub fn cells(&self) -> Cells<tables::Items> {
        let seen = self.seen.as_ref().map(|Seen { by, through }| format!("saw:{by}:{through}"));
        let notes =
            self.effects_unknown.then(|| EFFECTS_UNKNOWN.to_owned()).into_iter().chain(seen);
        let text = Vec::from_iter(notes).join(" ");
        Cells::new().set(Col::SETTLED_BY, &Some(text).filter(|text| !text.is_empty()))
    }
}

impl Seen {
    pub fn new(token: LeaseToken, through: i64) -> Self {
        Self { by: token.to_string().chars().take(13).collect(), through }
    }
}
