//! Tests of the suite itself.

mod book;
mod damage;
mod edges;
#[cfg(test)]
mod extensions;
#[cfg(test)]
mod failures;
mod memory;
mod model;
mod narrow;
#[cfg(test)]
mod optional;
#[cfg(test)]
mod proof;
mod reports;
mod wrapper;
