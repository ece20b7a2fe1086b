//! The roles of the stores of knowledge and state.

use crate::{Column, Kind, Mappable, Role, Rows, index, required, unique};

const ID: Column = required("id", Kind::Id, "the UUIDv7 that the store makes");
const OWNER: Column = required("owner", Kind::Owner, "whose it is");
const REVISION: Column = required("revision", Kind::Count, "counts its writes, from 1");
const UPDATED_AT: Column = required("updated_at", Kind::Time, "when it was last written");

/// Scratch values of executions.
pub const BLACKBOARD: Role = Role {
    name: "blackboard",
    version: 1,
    oldest_code: 1,
    mappable: Mappable::Yes,
    columns: &[
        ID,
        OWNER,
        required("execution", Kind::Key, "the execution that sees it"),
        required("key", Kind::Key, "its name there"),
        required("value", Kind::Json, "what was put"),
        REVISION,
        UPDATED_AT,
        required("expires_at", Kind::Time, "when it stops being returned"),
    ],
    indexes: &[
        unique("key", &["owner", "execution", "key"]),
        index("order", &["owner", "execution", "id"], Rows::All),
        index("expiry", &["expires_at"], Rows::All),
    ],
};
