//! The runtime store, as the optional stores reach it in their own transactions.

use async_trait::async_trait;
use jiff::Timestamp;

use crate::backend::{Conversation, Conversations, Firings, Run};
use crate::memory::tables::MemoryTx;
use crate::rows::Lock;
use crate::runtime::{ItemId, LeaseToken, NewMessage};
use crate::{ConversationId, Owner, Result, RunId};

#[async_trait]
impl Conversations for MemoryTx<'_> {
    /// The call has every conversation to itself already.
    async fn lock(&mut self, _: Conversation<'_>) -> Result<()> {
        Ok(())
    }

    async fn forget_if_unused(&mut self, _: Conversation<'_>) -> Result<()> {
        Ok(())
    }

    async fn append(
        &mut self,
        (owner, id): Conversation<'_>,
        messages: &[NewMessage],
    ) -> Result<()> {
        self.data.append_messages(owner, id, messages, self.now);
        Ok(())
    }

    async fn has_message_since(
        &mut self,
        (owner, id): Conversation<'_>,
        time: Timestamp,
    ) -> Result<bool> {
        Ok(!self.data.runtime.is_idle(owner, id, time))
    }

    async fn remove_history(&mut self, owner: &Owner, conversation: &str) -> Result<()> {
        self.data.runtime.remove_history(owner, &conversation.parse()?);
        Ok(())
    }

    async fn end_work(&mut self, (owner, id): Conversation<'_>) -> Result<()> {
        self.data.runtime.end_work(owner, id, self.now);
        Ok(())
    }

    async fn runs_in(&mut self, (owner, id): Conversation<'_>) -> Result<Vec<String>> {
        Ok(self.data.runtime.runs_in(owner, id).iter().map(RunId::to_string).collect())
    }

    async fn conversation_of(
        &mut self,
        owner: &Owner,
        run: &RunId,
    ) -> Result<Option<ConversationId>> {
        Ok(self.data.runtime.conversation_of(owner, run))
    }

    async fn attempt_at(
        &mut self,
        conversation: Conversation<'_>,
        run: &RunId,
    ) -> Result<Option<(ItemId, LeaseToken)>> {
        Ok(self.data.runtime.attempt_at(conversation, run))
    }

    async fn are_live(&mut self, conversations: &[(Owner, ConversationId)]) -> Result<Vec<bool>> {
        Ok(conversations.iter().map(|(owner, id)| self.data.is_live(owner, id)).collect())
    }

    async fn are_runs_live(&mut self, runs: &[Run]) -> Result<Vec<bool>> {
        Ok(runs.iter().map(|(owner, run)| self.data.is_run_live(owner, run)).collect())
    }

    async fn enqueue_firings(&mut self, all: &[Firings], _: Lock) -> Result<Vec<bool>> {
        all.iter().for_each(|firings| self.data.runtime.enqueue_firings(firings, self.now));
        Ok(vec![true; all.len()])
    }
}
