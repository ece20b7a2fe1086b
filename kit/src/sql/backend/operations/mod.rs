//! The protocol of the operations stores. Only a schedule that fires holds locks in another store.

mod budgets;
mod connections;
mod quality;
mod sandboxes;
mod schedules;
mod secrets;
mod snapshots;
mod task_claims;
mod tasks;
mod traces;
mod usage;
