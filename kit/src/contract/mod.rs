//! Traits, records, validation and pure rules: the ground floor of every store.

mod batch;
mod clock;
mod cursor;
mod digest;
mod error;
mod forward;
mod json;
mod keys;
mod lifecycle;
pub mod limits;
mod owner;
mod page;
mod purge;
pub mod runtime;
mod text;
mod written;

pub(crate) use batch::only;
pub use batch::{Batch, ByteSize};
pub use clock::{Clock, ManualClock, SystemClock, time_after};
pub use cursor::Cursor;
pub use digest::Digest;
pub use error::{Detail, Error, Result};
pub use forward::Forward;
pub use json::Json;
pub(crate) use keys::check as check_key;
pub use keys::{Actor, ConversationId, Key, RunId};
pub use lifecycle::Lifecycle;
pub use owner::{Owner, OwnerKind, Scope};
pub use page::{Allowance, Limit, Page, PageBuilder, PageRequest, Unreadable};
pub use purge::Purge;
pub use text::{FailureText, Text};
pub use written::Written;
