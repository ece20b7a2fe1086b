//! Checks any Storewright store against the [`Law`]s of its contract, through the public traits.
//!
//! Describe how to open the store in a [`Fixture`]. Then [`suite!`] makes one test of each case,
//! or a [`Runner`] runs them all and returns a [`Report`].
//!
//! ```
//! use storewright::{ManualClock, memory::MemoryStore};
//! use storewright_conformance::{Fixture, FixtureResult, Profile, async_trait, suite};
//!
//! struct Memory(MemoryStore);
//!
//! #[async_trait]
//! impl Fixture for Memory {
//!     type Store = MemoryStore;
//!
//!     async fn open(&self, _clock: Option<ManualClock>) -> FixtureResult<MemoryStore> {
//!         Ok(self.0.handle())
//!     }
//!
//!     fn profile(&self) -> Profile {
//!         Profile::new().exclusive().volatile()
//!     }
//! }
//!
//! suite!(memory, async { Memory(MemoryStore::new()) }, [runtime]);
//! # fn main() {}
//! ```

mod app_view;
mod cases;
mod fixture;
mod harness;
mod law;
mod limits;
mod model;
mod report;
mod runner;
mod session_ids;
mod suite;

pub use app_view::{AppRow, compare_with_app};
pub use cases::records::Sample;
pub use fixture::{Fixture, FixtureResult, Profile};
pub use law::Law;
pub use limits::{Limits, Part};
pub use report::{CaseId, CaseReport, Failure, Report, Status};
pub use runner::Runner;
pub use session_ids::SessionIds;
/// The attribute that an implementation of [`Fixture`] carries.
pub use storewright::async_trait;

/// What [`suite!`] expands to. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use crate::cases::*;
    pub use crate::suite::Tests;
}
