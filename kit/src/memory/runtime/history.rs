use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use async_trait::async_trait;
use jiff::Timestamp;

use super::Runtime;
use super::latest::Latest;
use crate::backend::Conversation;
use crate::memory::index::fill;
use crate::memory::{Data, MemoryStore};
use crate::rows::Changes;
use crate::runtime::{Erasure, HistoryStore, HistorySummary, Message, NewMessage, Order, Trim};
use crate::sessions::{Session, session};
use crate::{Batch, ConversationId, Key, Owner, Page, PageBuilder, PageRequest, Result, Written};

#[derive(Default)]
pub(super) struct History {
    threads: BTreeMap<Owner, BTreeMap<ConversationId, Thread>>,
    /// The latest position given out. None is used twice, so a cursor outlives a trim.
    position: u64,
    pub(super) summaries: Latest<HistorySummary>,
}

/// The messages of one conversation. An empty one is not kept.
#[derive(Default)]
pub(super) struct Thread {
    pub(super) messages: BTreeMap<u64, Message>,
    by_key: BTreeMap<Key, u64>,
}

#[async_trait]
impl HistoryStore for MemoryStore {
    async fn append_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: Batch<NewMessage>,
    ) -> Result<Vec<Written<Message>>> {
        self.step(|data, now| Ok(data.append_messages(owner, conversation, &messages, now)))
    }

    async fn messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        order: Order,
        page: PageRequest,
    ) -> Result<Page<Message>> {
        self.runtime(|data, _| {
            let page = PageBuilder::new(&("messages", owner, conversation, order), &page)?;
            let Some(Thread { messages, .. }) = data.history.thread(owner, conversation) else {
                return page.finish();
            };
            let past = page.after().copied().map_or(Unbounded, Excluded);
            let record = |(position, message): (&u64, &Message)| (*position, message.clone());
            match order {
                Order::OldestFirst => fill(page, messages.range((past, Unbounded)).map(record)),
                Order::NewestFirst => {
                    fill(page, messages.range((Unbounded, past)).rev().map(record))
                }
            }
        })
    }

    async fn trim_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        keep: u32,
    ) -> Result<u64> {
        self.runtime(|data, _| {
            let Some(Thread { messages, .. }) = data.history.thread(owner, conversation) else {
                data.history.after_trim(owner, conversation, keep);
                return Ok(0);
            };
            let (mut trim, mut newest_first) = (Trim::new(keep), messages.values().rev());
            while !trim.is_settled()
                && let Some(message) = newest_first.next()
            {
                trim.pass(message);
            }
            let surplus = messages.len().saturating_sub(trim.kept());
            let removed = (0..surplus)
                .filter_map(|_| data.history.remove_oldest(owner, conversation))
                .count();
            data.history.after_trim(owner, conversation, keep);
            Ok(removed as u64)
        })
    }

    async fn history_summary(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
    ) -> Result<Option<HistorySummary>> {
        self.runtime(|data, _| Ok(data.history.summaries.get(owner, conversation).cloned()))
    }
}

impl Data {
    pub(in crate::memory) fn append_messages(
        &mut self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: &[NewMessage],
        now: Timestamp,
    ) -> Vec<Written<Message>> {
        let appended = self.runtime.history.append(owner, conversation, messages, now);
        self.touch_session((owner, conversation), &appended, now);
        appended
    }

    /// Moves a session's time forward if any of `appended` is new.
    pub(super) fn touch_session(
        &mut self,
        conversation: Conversation<'_>,
        appended: &[Written<Message>],
        now: Timestamp,
    ) {
        if appended.iter().any(Written::is_new) {
            let behind = session(conversation).below(Session::UPDATED_AT, &now);
            self.tables.update(&behind.query, &Changes::new().set(Session::UPDATED_AT, &now).0);
        }
    }
}

impl Runtime {
    /// Removes a conversation's messages, summary and state.
    pub(in crate::memory) fn remove_history(&mut self, owner: &Owner, id: &ConversationId) {
        self.states.remove(owner, id);
        self.history.summaries.remove(owner, id);
        while self.history.remove_oldest(owner, id).is_some() {}
    }

    /// Whether a conversation has no message from `since` on.
    pub(in crate::memory) fn is_idle(
        &self,
        owner: &Owner,
        id: &ConversationId,
        since: Timestamp,
    ) -> bool {
        let newest = self.history.thread(owner, id).and_then(|it| it.messages.last_key_value());
        newest.is_none_or(|(_, message)| message.created_at < since)
    }
}

impl History {
    pub(super) fn append(
        &mut self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: &[NewMessage],
        now: Timestamp,
    ) -> Vec<Written<Message>> {
        let append = |new: &NewMessage| {
            let threads = self.threads.entry(owner.clone()).or_default();
            let thread = threads.entry(conversation.clone()).or_default();
            if let Some(first) = thread.by_key.get(&new.key).and_then(|at| thread.messages.get(at))
            {
                return Written::Existing(first.clone());
            }
            let newest = thread.messages.values().next_back();
            let message = new.to_message(newest.map_or(now, |newest| newest.created_at.max(now)));
            self.position += 1;
            thread.by_key.insert(new.key.clone(), self.position);
            thread.messages.insert(self.position, message.clone());
            Written::New(message)
        };
        messages.iter().map(append).collect()
    }

    /// Refuses a turn's message whose key is another's, in the turn or in the conversation before the
    /// position `end`.
    pub(super) fn check(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: &[NewMessage],
        end: u64,
    ) -> Result<()> {
        let (thread, mut firsts) = (self.thread(owner, conversation), BTreeMap::new());
        messages.iter().try_for_each(|new| {
            let stored = || {
                thread
                    .and_then(|it| {
                        it.messages.get(it.by_key.get(&new.key).filter(|at| **at < end)?)
                    })
                    .cloned()
            };
            let first = || stored().unwrap_or_else(|| new.to_message(Timestamp::UNIX_EPOCH));
            new.check_repeat(firsts.entry(&new.key).or_insert_with(first))
        })
    }

    /// Removes one message that `erasure` covers, if there is any.
    pub(super) fn erase_one(&mut self, erasure: &Erasure) -> Option<()> {
        let first = self.threads.get(&erasure.owner)?.keys().next();
        let conversation = erasure.conversation.as_ref().or(first)?.clone();
        self.remove_oldest(&erasure.owner, &conversation)
    }

    pub(super) fn thread(&self, owner: &Owner, conversation: &ConversationId) -> Option<&Thread> {
        self.threads.get(owner)?.get(conversation)
    }

    fn remove_oldest(&mut self, owner: &Owner, conversation: &ConversationId) -> Option<()> {
        self.remove_first_from(owner, conversation, 0)
    }

    /// Removes the first message at `position` or after it, if there is any.
    pub(super) fn remove_first_from(
        &mut self,
        owner: &Owner,
        conversation: &ConversationId,
        position: u64,
    ) -> Option<()> {
        let threads = self.threads.get_mut(owner)?;
        let thread = threads.get_mut(conversation)?;
        let first = *thread.messages.range(position..).next()?.0;
        if let Some(key) = thread.messages.remove(&first)?.key {
            thread.by_key.remove(&key);
        }
        if thread.messages.is_empty() {
            threads.remove(conversation);
        }
        if threads.is_empty() {
            self.threads.remove(owner);
        }
        Some(())
    }
}
