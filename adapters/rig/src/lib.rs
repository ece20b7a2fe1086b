//! [Rig](https://docs.rs/rig-core)'s [`ConversationMemory`] on any Storewright [`HistoryStore`].
//!
//! ```
//! use rig_agent::AgentBuilder;
//! use storewright::{Owner, memory::MemoryStore};
//! use storewright_rig::RigMemory;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let model = rig_agent::test_utils::MockCompletionModel::text("Hello, Ada.");
//! let memory = RigMemory::new(MemoryStore::new(), Owner::user("42")?);
//! let agent = AgentBuilder::new(model).memory(memory).conversation("ticket-7").build();
//! agent.prompt("My name is Ada.").await?;
//! # Ok(())
//! # }
//! ```

mod messages;
#[cfg(test)]
mod tests;

use rig_core::completion::Message;
use rig_core::id::ConversationId;
use rig_core::memory::{ConversationMemory, MemoryError};
use rig_core::wasm_compat::WasmBoxedFuture;
use storewright::runtime::{HistoryStore, Window};
use storewright::{Batch, Owner, Result};

/// One owner's conversations in the store `S`. Rig names only a conversation, so make one of these
/// for each owner.
#[derive(Clone, Debug)]
pub struct RigMemory<S> {
    store: S,
    owner: Owner,
    window: Window,
}

type Answer<'a, T> = WasmBoxedFuture<'a, Result<T, MemoryError>>;

impl<S: HistoryStore> RigMemory<S> {
    /// A memory that loads the newest 50 messages.
    pub fn new(store: S, owner: Owner) -> Self {
        Self { store, owner, window: Window::default() }
    }

    /// Sets how much is loaded. It never starts with a tool's result, and all stays stored.
    #[must_use]
    pub fn window(mut self, window: Window) -> Self {
        self.window = window;
        self
    }
}

impl<S: HistoryStore> ConversationMemory for RigMemory<S> {
    /// Fails on a message that cannot be read, since leaving it out could part a call from its result.
    fn load<'a>(&'a self, id: &'a ConversationId) -> Answer<'a, Vec<Message>> {
        answer(async move {
            let recent =
                self.store.recent_messages(&self.owner, &id.as_str().parse()?, self.window).await?;
            match recent.unreadable.into_iter().next() {
                Some(row) => Err(row.into()),
                None => recent.messages.iter().map(messages::to_rig).collect(),
            }
        })
    }

    /// Stores all of a turn's messages, or none.
    fn append<'a>(&'a self, id: &'a ConversationId, turn: Vec<Message>) -> Answer<'a, ()> {
        answer(async move {
            let batch =
                Batch::new(turn.iter().map(messages::from_rig).collect::<Result<Vec<_>>>()?)?;
            self.store.append_messages(&self.owner, &id.as_str().parse()?, batch).await.map(drop)
        })
    }

    fn clear<'a>(&'a self, id: &'a ConversationId) -> Answer<'a, ()> {
        answer(async move {
            self.store.clear_messages(&self.owner, &id.as_str().parse()?).await.map(drop)
        })
    }
}

fn answer<'a, T>(call: impl Future<Output = Result<T>> + Send + 'a) -> Answer<'a, T> {
    Box::pin(async { call.await.map_err(MemoryError::backend) })
}
