//! Runs every page of the book as doctests, and holds the store that it writes by hand.
//!
//! A `rust` listing is a doctest, and may use this crate's dependencies. An `rs` listing is an
//! excerpt: only `{{#include}}`s of files that are compiled where they stand.

pub mod by_hand;

/// The schema that the page on mapping adopts.
pub const DESK: &str = include_str!("desk.sql");

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/doctests.rs"));
