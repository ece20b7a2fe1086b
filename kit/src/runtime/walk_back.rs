//! Reads a conversation's messages one at a time, from the newest back to its summary.

use super::window::PAGE_BYTES;
use super::{HistoryStore, Message, MessageId, Order};
use crate::limits::BATCH_ITEMS;
use crate::{ByteSize, ConversationId, Cursor, Limit, Owner, PageRequest, Result, Unreadable};

pub(super) struct WalkBack<'a, S: ?Sized> {
    store: &'a S,
    conversation: (&'a Owner, &'a ConversationId),
    /// The last message that the summary covers, until the walk comes to it.
    summarized: Option<MessageId>,
    has_passed_summary: bool,
    has_ended: bool,
    page: std::vec::IntoIter<Message>,
    after: Option<Cursor>,
    more: bool,
    next_size: usize,
    unreadable: Vec<Unreadable>,
}

impl<'a, S: HistoryStore + ?Sized> WalkBack<'a, S> {
    pub fn new(
        store: &'a S,
        conversation: (&'a Owner, &'a ConversationId),
        summarized: Option<MessageId>,
        first_page: usize,
    ) -> Self {
        Self {
            store,
            conversation,
            summarized,
            has_passed_summary: false,
            has_ended: false,
            page: Vec::new().into_iter(),
            after: None,
            more: true,
            next_size: first_page,
            unreadable: Vec::new(),
        }
    }

    /// The next older message, unless the summary covers it.
    pub async fn next(&mut self) -> Result<Option<Message>> {
        let message = if self.has_ended { None } else { self.read().await? };
        self.has_ended = message.as_ref().is_none_or(|message| self.ends_summary(message));
        Ok(message.filter(|_| !self.has_ended))
    }

    /// Passes `id` and all that is newer, summarized or not. Says whether history has that message.
    pub async fn skip_through(&mut self, id: &MessageId) -> Result<bool> {
        while let Some(message) = self.read().await? {
            self.has_passed_summary |= self.ends_summary(&message);
            if message.id == *id {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the summary covers a message that was skipped. The walk then goes on to the very start.
    pub fn has_passed_summary(&self) -> bool {
        self.has_passed_summary
    }

    /// Whether history has ended without the summary's last message.
    pub fn has_missed_summary(&self) -> bool {
        self.has_ended && self.summarized.is_some()
    }

    /// The first 1,000 rows that could not be decoded in the pages that were read.
    pub fn into_unreadable(self) -> Vec<Unreadable> {
        self.unreadable
    }

    fn ends_summary(&mut self, message: &Message) -> bool {
        self.summarized.take_if(|last| *last == message.id).is_some()
    }

    async fn read(&mut self) -> Result<Option<Message>> {
        while self.page.len() == 0 && self.more {
            let ((owner, id), size) = (self.conversation, self.next_size.clamp(2, BATCH_ITEMS));
            let request = PageRequest { limit: Limit::new(size)?, after: self.after.take() };
            let page = self.store.messages(owner, id, Order::NewestFirst, request).await?;
            let largest = page.records.iter().map(Message::byte_size).max().unwrap_or(0);
            self.next_size = (size * 4).min(PAGE_BYTES / largest.max(1));
            self.unreadable.extend(page.unreadable);
            self.unreadable.truncate(BATCH_ITEMS);
            (self.page, self.after, self.more) =
                (page.records.into_iter(), Some(page.cursor), page.more);
        }
        Ok(self.page.next())
    }
}
