//! What a handler reads of its conversation, and the parts of a turn that change it: rewinds, summaries
//! and state.

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Job, TurnBuilder};
use crate::runtime::{
    ConversationState, HistoryStore, HistoryStoreExt as _, HistoryWindow, LeftOut, MessageId,
    RuntimeStore, SummaryEnd, WindowQuery,
};
use crate::{Detail, Error, Json, Limit, Result};

/// The state that an attempt read, once it has. A job shares it with the turns that it builds.
pub(super) type SeenState = Arc<OnceLock<Option<ConversationState>>>;

impl<S: HistoryStore> Job<S> {
    /// The summary of this job's conversation, and the newest messages after it that fit `window`.
    /// See [`history_window`](crate::runtime::HistoryStoreExt::history_window).
    pub async fn history(&self, window: impl Into<WindowQuery<'_>>) -> Result<HistoryWindow> {
        self.store().history_window(self.owner(), self.conversation(), window.into()).await
    }

    /// The oldest messages, up to `limit`, that are neither summarized nor in `window`.
    /// See [`left_out_messages`](crate::runtime::HistoryStoreExt::left_out_messages).
    pub async fn left_out(
        &self,
        window: impl Into<WindowQuery<'_>>,
        limit: Limit,
    ) -> Result<Option<LeftOut>> {
        self.store()
            .left_out_messages(self.owner(), self.conversation(), window.into(), limit)
            .await
    }
}

impl<S: RuntimeStore> Job<S> {
    /// The state of this job's conversation, or `None` if it has none or that is JSON's null.
    ///
    /// It is read once in an attempt, so every call gives the value that
    /// [`set_state`](TurnBuilder::set_state) replaces.
    pub async fn state<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let state = match self.seen_state.get() {
            Some(seen) => seen,
            None => {
                let read =
                    self.store().conversation_state(self.owner(), self.conversation()).await?;
                self.seen_state.get_or_init(|| read)
            }
        };
        let Some(state) = state else { return Ok(None) };
        state.value.decode().map_err(|cause| {
            let text =
                format!("the conversation's state is not a `{}`", std::any::type_name::<T>());
            Error::Invalid(Detail::new(text).caused_by(cause))
        })
    }
}

impl TurnBuilder {
    /// Takes `message` and all after it out of history, before the turn's own messages are appended.
    /// See [`Turn::rewind`](crate::runtime::Turn::rewind).
    pub fn rewind(self, message: &MessageId) -> Self {
        self.add("rewind", |turn, _, _| turn.rewind(message))
    }

    /// Makes `summary` stand in for history `through` the end of what [`Job::left_out`] returned.
    /// See [`Turn::summarize`](crate::runtime::Turn::summarize).
    pub fn summarize(self, through: &SummaryEnd, summary: impl Serialize) -> Self {
        self.add("summary", |turn, _, _| turn.summarize(through, Json::encode(&summary)?))
    }

    /// Replaces the state that [`Job::state`] read, which this attempt must have called. If another turn
    /// has set the state since, this one is not committed, and the handler runs again.
    pub fn set_state(self, next: impl Serialize) -> Self {
        let seen = self.seen_state.get().map(|seen| seen.as_ref().map(|state| state.revision));
        self.add("state", |turn, _, _| {
            let reason = "call `job.state()` before `set_state`, and outside any step";
            turn.set_state(
                Json::encode(&next)?,
                seen.ok_or_else(|| Error::invalid("call", reason))?,
            )
        })
    }
}
