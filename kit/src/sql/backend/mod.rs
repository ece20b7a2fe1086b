//! The optional stores.

mod knowledge;
mod operations;
mod sessions;
