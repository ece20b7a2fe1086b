//! What only a model of messages has.

use std::fmt;

use super::Literal;

#[derive(Default)]
pub struct Chat {
    /// No row with one of these values is read.
    pub hidden: Vec<(String, Literal)>,
    /// A row with a role that has no label is no message.
    pub hides_other_roles: bool,
    pub branches: Option<Branches>,
    /// The tables whose rows are deleted with the message that they refer to.
    pub cascades: Vec<String>,
    pub policy_setting: Option<String>,
    pub refuses_overflow: bool,
}

/// Which row ends the current branch, where no flag or pointer tells.
pub enum Branches {
    Newest,
    /// The one that this column of the conversation's row names.
    Leaf(String),
}

/// Who a row that customers see is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    User,
    Assistant,
}

/// A value that new rows take from their conversation's row.
#[derive(Clone)]
pub struct Copied {
    /// The one speaker whose rows get it, if not all do.
    pub speaker: Option<Speaker>,
    pub from: String,
}

/// Who sends one speaker's rows.
#[derive(Clone)]
pub enum Party {
    Constant(Literal),
    /// A column of the conversation's row says.
    Column(String),
}

impl Speaker {
    pub const BOTH: [Self; 2] = [Self::User, Self::Assistant];

    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

impl fmt::Display for Speaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
