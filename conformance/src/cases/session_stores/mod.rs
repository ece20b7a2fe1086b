//! The cases of the stores of a session-based host.

pub mod blobs;
pub mod checkpoints;
pub mod crumbs;
pub mod documents;
mod fields;
mod filters;
pub mod graph;
pub mod loops;
mod search;
pub mod sessions;
mod sizes;
pub mod task_runs;

/// What this family's files of cases take with one `use`.
mod prelude {
    pub(super) use storewright::sessions::*;

    pub(super) use crate::cases::common::prelude::*;

    pub(super) fn said(key: &str) -> NewMessage {
        NewMessage::new(id(key), Role::User, json(key))
    }
}
