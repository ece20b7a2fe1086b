//! What a model of messages says beyond which field holds which column.

use super::hooks::{Deleter, Writer};
use crate::rows::Value;

/// The attributes that only `messages` takes.
#[derive(Clone, Default)]
pub struct Chat {
    /// Trimming, clearing and a rewind without branches also delete rows that the app wrote.
    pub trims_app_rows: bool,
    /// System messages and tool calls get rows too, with no mark.
    pub writes_all: bool,
    /// A message that its row cannot hold exactly is refused.
    pub refuses_overflow: bool,
    /// A row whose role the model does not list is no message.
    pub hides_other_roles: bool,
    /// The JSON around a message's words: for one role, or for all.
    pub shapes: Vec<(Option<&'static str>, &'static str)>,
    /// The position of a conversation's first row.
    pub first_position: i64,
    /// How the current branch is found, where no `child` column or flag tells.
    pub leaf: Option<Leaf>,
    /// The value in the role's column of the empty row that each conversation starts from.
    pub root: Option<Value>,
    /// The columns that new rows take from their conversation's row.
    pub copies: Vec<Copied>,
    /// Who the `sender` of the user's rows is. It is the owner unless this says otherwise.
    pub user: Option<Party>,
    /// The same for the assistant's rows. Between two people, it is the other one.
    pub assistant: Option<Party>,
    /// The setting in which the table's policies look for the owner's id.
    pub policy_setting: Option<&'static str>,
    /// The tables whose rows are deleted with a message that they refer to.
    pub cascades: Vec<&'static str>,
    /// The query that stands in for the table.
    pub query: Option<&'static str>,
    /// Writes a message's rows in the store's place.
    pub writer: Option<Writer>,
    /// Deletes rows in the store's place.
    pub deleter: Option<Deleter>,
}

/// Which row ends the current branch.
#[derive(Clone)]
pub enum Leaf {
    /// The newest.
    Newest,
    /// The one that this column of the conversation's row names.
    Named(String),
}

/// A column that new rows take from their conversation's row.
#[derive(Clone)]
pub struct Copied {
    /// The column of the message.
    pub column: String,
    /// The column of the conversation.
    pub from: String,
    /// The one role whose rows get it, if not all do.
    pub role: Option<&'static str>,
}

/// Who sends the rows of one role.
#[derive(Clone)]
pub enum Party {
    /// Always this value.
    Constant(Value),
    /// The value in this column of the conversation's row.
    Column(String),
}

impl Chat {
    /// The columns of the conversation's row that it names.
    pub(crate) fn parent_columns(&self) -> impl Iterator<Item = &String> {
        let parties = self.user.iter().chain(&self.assistant).filter_map(|party| match party {
            Party::Column(name) => Some(name),
            Party::Constant(_) => None,
        });
        self.copies.iter().map(|copy| &copy.from).chain(parties).chain(self.leaf_column())
    }

    pub(crate) fn leaf_column(&self) -> Option<&String> {
        match &self.leaf {
            Some(Leaf::Named(column)) => Some(column),
            _ => None,
        }
    }
}
