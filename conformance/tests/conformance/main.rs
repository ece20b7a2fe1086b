//! Tests of the suite itself.

mod book;
mod memory;
mod model;
mod narrow;
mod reports;
#[cfg(test)]
mod proof;
