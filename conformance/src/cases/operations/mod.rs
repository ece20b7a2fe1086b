//! The cases of the operations stores.

pub mod connections;
pub mod quality;
pub mod sandboxes;
pub mod schedules;
pub mod secrets;
pub mod snapshots;
pub mod tasks;
pub mod traces;
pub mod usage;
