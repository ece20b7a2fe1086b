//! The roles that hold one row for a conversation, which its turns replace.

use crate::{
    Column, FIRST_FORMAT, Index, Kind, Mappable, OWNER, Rows, TableDef, index, nullable, required,
};

const ID: Column = required("id", Kind::Token(32), "a digest of the owner and conversation");
const CONVERSATION: Column = required("conversation", Kind::Key, "its conversation");
const INDEXES: &[Index] = &[index("owner", &["owner", "conversation"], Rows::All)];

/// The latest summary of each conversation's history.
pub const SUMMARIES: TableDef = TableDef {
    name: "summaries",
    formats: FIRST_FORMAT,
    mappable: Mappable::No,
    columns: &[
        ID,
        OWNER,
        CONVERSATION,
        required("content", Kind::Json, "the summary"),
        nullable(
            "through",
            Kind::Key,
            "the last message that it covers; NULL once that is trimmed",
        ),
        nullable("fingerprint", Kind::Token(32), "of the messages that it covers, to notice edits"),
    ],
    indexes: INDEXES,
};

/// The state of each conversation that has one.
pub const STATES: TableDef = TableDef {
    name: "states",
    formats: FIRST_FORMAT,
    mappable: Mappable::No,
    columns: &[
        ID,
        OWNER,
        CONVERSATION,
        required("value", Kind::Json, "the state"),
        required("revision", Kind::Token(64), "names this value, and no earlier or later one"),
    ],
    indexes: INDEXES,
};
