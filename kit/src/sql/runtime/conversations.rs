//! The runtime store, as the optional stores reach it in their own transactions.

use async_trait::async_trait;
use jiff::Timestamp;

use super::{Liveness, Thread, approvals, liveness, queues};
use crate::backend::{Conversation, Conversations, Firings, Run};
use crate::rows::Lock;
use crate::runtime::{ItemId, LeaseToken, NewMessage};
use crate::sql::backend::SqlTx;
use crate::{ConversationId, Owner, Result, RunId};

#[async_trait]
impl Conversations for SqlTx<'_, '_> {
    async fn lock(&mut self, (owner, id): Conversation<'_>) -> Result<()> {
        Thread::of(self.cx, owner, id).lock(self.cx).await
    }

    async fn forget_if_unused(&mut self, (owner, id): Conversation<'_>) -> Result<()> {
        Thread::of(self.cx, owner, id).forget_if_unused(self.cx).await
    }

    async fn append(
        &mut self,
        (owner, id): Conversation<'_>,
        messages: &[NewMessage],
    ) -> Result<()> {
        Thread::of(self.cx, owner, id).append(self.cx, messages).await.map(drop)
    }

    async fn has_message_since(
        &mut self,
        (owner, id): Conversation<'_>,
        time: Timestamp,
    ) -> Result<bool> {
        Thread::of(self.cx, owner, id).has_message_since(self.cx, time).await
    }

    async fn remove_history(&mut self, owner: &Owner, conversation: &str) -> Result<()> {
        match conversation.parse() {
            Ok(id) => {
                super::state::remove(self.cx, owner, &id).await?;
                Thread::of(self.cx, owner, &id).remove(self.cx).await
            }
            Err(_) => Thread::remove_stray(self.cx, owner, &conversation.to_owned()).await,
        }
    }

    async fn end_work(&mut self, (owner, id): Conversation<'_>) -> Result<()> {
        queues::cancel_conversation(self.cx, owner, id).await?;
        approvals::cancel_conversation(self.cx, owner, id).await?;
        // A decision that won the race for an approval has enqueued its event.
        queues::cancel_conversation(self.cx, owner, id).await
    }

    async fn runs_in(&mut self, conversation: Conversation<'_>) -> Result<Vec<String>> {
        liveness::runs_in(self.cx, conversation).await
    }

    async fn conversation_of(
        &mut self,
        owner: &Owner,
        run: &RunId,
    ) -> Result<Option<ConversationId>> {
        liveness::conversation_of(self.cx, owner, run).await
    }

    async fn attempt_at(
        &mut self,
        conversation: Conversation<'_>,
        run: &RunId,
    ) -> Result<Option<(ItemId, LeaseToken)>> {
        liveness::attempt_at(self.cx, conversation, run).await
    }

    async fn are_live(&mut self, conversations: &[(Owner, ConversationId)]) -> Result<Vec<bool>> {
        let live = Liveness::read(self.cx).await?;
        let tests = Vec::from_iter(
            conversations.iter().map(|(owner, id)| live.conversation(self.cx, owner, id)),
        );
        self.cx.flags(tests).await
    }

    async fn are_runs_live(&mut self, runs: &[Run]) -> Result<Vec<bool>> {
        Liveness::read(self.cx).await?.runs(self.cx, runs).await
    }

    async fn enqueue_firings(&mut self, all: &[Firings], lock: Lock) -> Result<Vec<bool>> {
        queues::enqueue_firings(self.cx, all, lock).await
    }
}
