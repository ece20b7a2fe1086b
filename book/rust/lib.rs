//! Runs every page of the book as doctests.
//!
//! A `rust` listing is a doctest, and may use this crate's dependencies. An `rs` listing is an
//! excerpt: one `{{#include}}` of a file that is compiled where it stands.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/doctests.rs"));
