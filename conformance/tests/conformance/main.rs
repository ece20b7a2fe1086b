//! Tests of the suite itself.

mod memory;
mod model;
