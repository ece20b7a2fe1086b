//! A loop that claims a queue's items, runs a handler on each, and stores what came of it.
//!
//! ```
//! use storewright::memory::MemoryStore;
//! use storewright::prelude::*;
//! use storewright::worker::{Failure, Job, Worker};
//!
//! async fn listen(job: Job<MemoryStore>) -> Result<Turn, Failure> {
//!     let message = NewMessage::new(job.key("message")?, Role::User, job.payload().clone());
//!     Ok(Turn::new().append(message)?)
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> storewright::Result<()> {
//! let store = MemoryStore::new();
//! let event = NewItem::new("chat".parse()?, "c1".parse()?, "e1".parse()?, Json::new("hi")?);
//! store.enqueue_inbound(&Owner::user("7")?, event).await?;
//!
//! let summary = Worker::inbound(store, "chat".parse()?, listen).drain().await?;
//! assert_eq!(summary.completed, 1);
//! # Ok(())
//! # }
//! ```

pub(crate) mod attempt;
mod backoff;
mod builder;
mod calls;
mod duties;
mod engine;
mod failure;
mod handle;
mod handlers;
mod held;
mod intake;
mod job;
mod renewals;
mod results;
mod settings;
mod source;
mod step;
mod suspects;
mod tasks;

pub use backoff::Backoff;
pub use builder::Worker;
pub use failure::Failure;
pub use handle::Handle;
pub use job::Job;
pub use results::Summary;
pub use step::Intent;
pub use tasks::TaskJob;
