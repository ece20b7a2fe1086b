//! What the tests of every ORM, pool and database share. It is not published.

#![allow(missing_docs, clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod pools;
mod scratch;

pub use pools::*;
pub use scratch::{Scratch, Server};
