//! The SQL store: one protocol for every ORM and database.
//!
//! An adapter's `#[derive(Store)]` builds a [`SqlStore`] on the app's pool and dereferences to it.

mod call;
mod connecting;
#[doc(hidden)]
pub mod derived;
mod dialect;
pub(crate) mod driver;
pub(crate) mod features;
mod growth;
mod knowledge;
mod layout;
pub(crate) mod mapping;
mod operations;
mod options;
mod primitives;
mod runtime;
mod schema;
mod sessions;
mod store;
#[doc(hidden)]
pub mod survey;
mod table;
pub(crate) mod template;

pub use dialect::Database;
pub use features::Within;
pub use mapping::Fill;
pub use options::Options;
pub use schema::{Migration, Problem, SchemaReport, Severity};
pub use store::SqlStore;
