use storewright::prelude::*;
use storewright::{Result, async_trait};

use super::columns::Flaw;
use super::pages::Entry;
use super::windows::Thread;
use super::{Call, Flawed, NARROW_KEY, Tables};
use crate::proof::faults::Fault::*;
use crate::proof::faults::{Check, KeyColumn, Listing, Nullable, ValueColumn};

pub struct Row {
    pub owner: Owner,
    pub conversation: ConversationId,
    position: u64,
    appended_at: Timestamp,
    message: Message,
}

#[async_trait]
impl HistoryStore for Flawed {
    async fn append_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: Batch<NewMessage>,
    ) -> Result<Vec<Written<Message>>> {
        self.flaw.admit(&messages, |message| &message.key)?;
        Ok(self.call().await?.append(owner, conversation, &messages).await)
    }

    async fn messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        order: Order,
        page: PageRequest,
    ) -> Result<Page<Message>> {
        let (f, db) = (self.flaw, self.call().await?);
        let entry = |row: &Row| {
            let mut position = row.sort_key(f);
            if order == Order::NewestFirst {
                position = position.bytes().map(|byte| format!("{:02x}", !byte)).collect();
            }
            Entry { position, created_at: row.message.created_at, record: row.message.clone() }
        };
        f.page(Listing::Messages, (owner.into(), (conversation, order)), page, |scope| {
            db.thread(Check::Messages, scope, conversation).into_iter().map(entry).collect()
        })
    }

    async fn trim_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        keep: u32,
    ) -> Result<u64> {
        let (f, mut db) = (self.flaw, self.call().await?);
        let mut thread = db.thread(Check::TrimMessages, &owner.into(), conversation);
        if f.is(TrimKeepsOldest) {
            thread.reverse();
        }
        let cut = Thread(f, thread.iter().map(|row| &row.message).collect()).surplus(keep as usize);
        let count = if f.is(TrimCountsWhatItKeeps) { thread.len() - cut } else { cut };
        let doomed = Vec::from_iter(thread[..cut].iter().map(|row| row.message.id.clone()));
        let gone =
            Vec::from_iter(db.messages.extract_if(.., |row| doomed.contains(&row.message.id)));
        if f.is(TrimKeepsKeys) {
            db.trimmed.extend(gone);
        }
        Ok(count as u64)
    }

    async fn recent_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        window: Window,
    ) -> Result<Recent> {
        let db = self.call().await?;
        let thread = db.thread(Check::RecentMessages, &owner.into(), conversation);
        Ok(Thread(self.flaw, thread.iter().map(|row| &row.message).collect()).window(window))
    }
}

impl Call<'_> {
    pub async fn append(
        &mut self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: &[NewMessage],
    ) -> Vec<Written<Message>> {
        let (f, scope, mut answers) = (self.flaw, Scope::from(owner), Vec::new());
        let searched = if f.is(AppendSkipsOwnBatch) { self.messages.len() } else { usize::MAX };
        for new in messages {
            let (mut message, db) = (kept(f, new, self.now), &mut **self);
            let first = db.messages.iter_mut().take(searched).chain(&mut db.trimmed).find(|row| {
                let key = row.message.key.as_ref();
                key.is_some_and(|key| f.same(KeyColumn::MessageKey, &new.key, key))
                    && (row.is_in(f, conversation) || f.is(MessageKeysSpanConversations))
                    && f.owns(Check::AppendMessages, owner, &row.owner)
            });
            if let Some(first) = first {
                if f.is(LastAppendWins) {
                    first.message.content = message.content;
                }
                answers.push(Written::Existing(first.message.clone()));
                continue;
            }
            self.gap(AppendRaces).await;
            let mut position = self.tick();
            let is_ahead = |row: &&Row| row.is_in(f, conversation) && scope.covers(&row.owner);
            let ahead = self.messages.iter().rfind(is_ahead);
            if f.is(PositionsRestartAfterClear) {
                position = ahead.map_or(1, |row| row.position + 1);
            }
            if let Some(ahead) = ahead.filter(|_| !f.is(MessageTimeStepsBack)) {
                message.created_at = message.created_at.max(ahead.message.created_at);
            }
            self.gap(PositionRaces).await;
            answers.push(Written::New(message.clone()));
            let (owner, conversation, appended_at) =
                (owner.clone(), conversation.clone(), self.now);
            self.messages.push(Row { owner, conversation, position, appended_at, message });
            self.gap(BatchRaces).await;
            self.gap(AppendTears).await;
        }
        answers
    }
}

impl Tables {
    /// Whether each of a turn's messages says what the first with its key does.
    pub fn agrees_with_history(&self, lease: &Lease, messages: &[NewMessage]) -> bool {
        let thread =
            self.thread(Check::AppendMessages, &(&lease.owner).into(), &lease.conversation);
        messages.iter().all(|new| {
            let stored = thread
                .iter()
                .map(|row| &row.message)
                .filter(|it| it.key.as_ref() == Some(&new.key));
            let earlier =
                messages.iter().filter(|it| it.key == new.key).map(|it| (&it.role, &it.content));
            stored.map(|it| (&it.role, &it.content)).chain(earlier).next()
                == Some((&new.role, &new.content))
        })
    }

    /// The messages of a conversation, oldest first.
    fn thread(&self, check: Check, scope: &Scope, conversation: &ConversationId) -> Vec<&Row> {
        let f = self.flaw;
        let wanted = |row: &&Row| row.is_in(f, conversation) && f.covers(check, scope, &row.owner);
        let mut thread = Vec::from_iter(self.messages.iter().filter(wanted));
        thread.sort_by_cached_key(|row| row.sort_key(f));
        thread
    }
}

impl Row {
    fn is_in(&self, f: Flaw, conversation: &ConversationId) -> bool {
        f.same(KeyColumn::MessageConversation, conversation, &self.conversation)
    }

    fn sort_key(&self, f: Flaw) -> String {
        let Message { created_at, key, .. } = &self.message;
        match f.0 {
            Some(HistoryOrdersByTime) => format!("{:.6} {:020}", self.appended_at, self.position),
            Some(HistoryBreaksTiesByKey) => format!("{created_at:.6} {key:?}"),
            _ => format!("{:020}", self.position),
        }
    }
}

/// What the table keeps of a message.
fn kept(f: Flaw, new: &NewMessage, now: Timestamp) -> Message {
    let mut message = new.to_message(now);
    let metadata = new.metadata.as_ref().map(|json| f.keep(ValueColumn::Metadata, json));
    message.metadata = f.nullable(Nullable::Metadata, metadata);
    message.content = f.keep(ValueColumn::Content, &new.content);
    if f.is(UnknownRoleBecomesUser) && matches!(new.role, Role::Other(_)) {
        message.role = Role::User;
    }
    if f.is(CutsKeysBeyondDeclaredLimit) {
        let key = new.key.as_str();
        message.key = Key::new(&key[..key.floor_char_boundary(NARROW_KEY)]).ok();
    }
    message
}
