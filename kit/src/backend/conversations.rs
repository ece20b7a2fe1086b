//! What the optional stores need of the runtime store, within their own transactions.

use async_trait::async_trait;
use jiff::Timestamp;

use super::{Attempts, Run};
use crate::rows::Lock;
use crate::runtime::{ItemId, LeaseToken, NewItem, NewMessage, QueueName};
use crate::{ConversationId, Key, Owner, Result, RunId};

/// A conversation, with its owner.
pub(crate) type Conversation<'a> = (&'a Owner, &'a ConversationId);

/// The memory store cannot undo what these write, so nothing that may fail can come after such a call.
#[async_trait]
pub(crate) trait Conversations: Attempts {
    /// Keeps appends to a conversation waiting until the transaction ends.
    async fn lock(&mut self, conversation: Conversation<'_>) -> Result<()>;

    /// Removes what [`lock`](Self::lock) made, if the conversation has no history.
    async fn forget_if_unused(&mut self, conversation: Conversation<'_>) -> Result<()>;

    async fn append(
        &mut self,
        conversation: Conversation<'_>,
        messages: &[NewMessage],
    ) -> Result<()>;

    async fn has_message_since(
        &mut self,
        conversation: Conversation<'_>,
        time: Timestamp,
    ) -> Result<bool>;

    /// Removes a conversation's history, summary and state. Its id is text, as the app's rows may have any.
    async fn remove_history(&mut self, owner: &Owner, conversation: &str) -> Result<()>;

    /// Cancels a conversation's open and dead inbound items, and its pending approvals.
    async fn end_work(&mut self, conversation: Conversation<'_>) -> Result<()>;

    /// Every run that an item, a step or an approval ties to a conversation.
    async fn runs_in(&mut self, conversation: Conversation<'_>) -> Result<Vec<String>>;

    /// The conversation of `run`, by the item that started it or by one of its steps.
    async fn conversation_of(
        &mut self,
        owner: &Owner,
        run: &RunId,
    ) -> Result<Option<ConversationId>>;

    /// The inbound item of `run` that is leased in a conversation, with its lease's token.
    async fn attempt_at(
        &mut self,
        conversation: Conversation<'_>,
        run: &RunId,
    ) -> Result<Option<(ItemId, LeaseToken)>>;

    /// Whether each conversation has an open or dead item, a pending approval or a checkpoint.
    async fn are_live(&mut self, conversations: &[(Owner, ConversationId)]) -> Result<Vec<bool>>;

    /// The same for each of `runs`.
    async fn are_runs_live(&mut self, runs: &[Run]) -> Result<Vec<bool>>;

    /// Enqueues the events of each schedule, unless one that stands in for them is still waiting.
    /// Says of each whether that is done. With [`Lock::Skip`] it is not where the conversation is locked.
    async fn enqueue_firings(&mut self, all: &[Firings], lock: Lock) -> Result<Vec<bool>>;
}

/// The events of one schedule that is due.
pub(crate) struct Firings {
    pub owner: Owner,
    /// The schedule's key.
    pub key: Key,
    pub queue: QueueName,
    pub conversation: ConversationId,
    pub events: Vec<NewItem>,
    /// Whether the item with a key, which waits with no lease on it, stands in for these events.
    pub is_served_by: Box<dyn Fn(&Key) -> bool + Send + Sync>,
}
