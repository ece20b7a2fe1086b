//! The cases of each store.
//!
//! A store's module has the name that `suite!` takes. It holds a `list!` of its cases, a
//! [`Subject`](crate::harness::Subject) for its `dyn` type, and the `Runner` method of that name.
//! An optional store gets all three from `register!`.

pub(crate) mod common;
mod joint;
mod knowledge;
mod operations;
mod overlaps;
pub mod records;
mod register;
pub mod runtime;
mod session_stores;
mod support;

pub(crate) use joint::{JOINT, Named};
pub use knowledge::*;
pub use operations::*;
pub(crate) use overlaps::longer;
pub use session_stores::*;
