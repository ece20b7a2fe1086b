//! The cases of the operations stores.

mod bounds;
pub mod connections;
mod fields;
mod instants;
pub mod quality;
pub mod sandboxes;
pub mod schedules;
pub mod secrets;
mod sizes;
pub mod snapshots;
pub mod tasks;
pub mod traces;
pub mod usage;
