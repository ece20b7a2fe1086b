//! How an entry of the ledger relates to the app's rows. These types are stored as JSON.

use serde::{Deserialize, Serialize};

/// Where a row stands in the app's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Rank {
    /// Its time as stored, where the app sorts times as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Its values in the columns that order the table.
    pub numbers: [i64; 3],
}

/// One of a row's messages. Only a row that holds a question and its answer has a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Half {
    First,
    Second,
}

/// The place of a message in the app's rows. It keeps its meaning after the row is deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub row: String,
    pub half: Half,
    pub rank: Rank,
}

/// A message in the app's rows, as it was when the store saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Anchor {
    pub mark: Mark,
    /// Of all that the row held for the message, by which an edit shows.
    pub digest: String,
    /// Whether the app showed the row.
    pub shown: bool,
    /// What the tool calls beside it repeat of its words. `None` if that is too much to list.
    pub quotes: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Placement {
    /// The message has a row.
    Row(Projected),
    /// A system message, or another that the app's rows cannot show, after the row that was newest.
    Note { after: Option<Mark> },
    /// A tool call or result. It belongs to the exchange of the rows around it.
    Call { after: Option<Anchor>, before: Option<Anchor> },
    /// No message: a trim has taken the app's rows out of history, up to this one.
    Floor(Floor),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Projected {
    pub mark: Mark,
    pub digest: String,
    /// The role that the row reads as. While it does, the entry's own role stands.
    pub role: String,
    /// Whether the entry has content, or metadata, that the row could not hold.
    pub keeps_content: bool,
    pub keeps_metadata: bool,
    /// Whether the store gave the row the model's `internal` mark.
    pub marked: bool,
    /// Whether the store inserted the row, and did not only add an answer to it.
    pub inserted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Floor {
    pub mark: Mark,
    /// The row's time in microseconds. It tells the row from a later one with the same position.
    pub time: Option<i64>,
}

impl Mark {
    pub fn key(&self) -> (&Rank, Half) {
        (&self.rank, self.half)
    }
}

impl Placement {
    /// The message that an entry without a row follows.
    pub fn after(&self) -> Option<&Mark> {
        match self {
            Self::Note { after } => after.as_ref(),
            Self::Call { after, .. } => after.as_ref().map(|anchor| &anchor.mark),
            Self::Row(_) | Self::Floor(_) => None,
        }
    }

    /// Makes it follow nothing, once all that was before it is trimmed.
    pub fn move_to_start(&mut self) {
        match self {
            Self::Note { after } => *after = None,
            Self::Call { after, .. } => *after = None,
            Self::Row(_) | Self::Floor(_) => {}
        }
    }
}
