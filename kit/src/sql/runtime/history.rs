//! History, in the order of time, sequence and primary key.
//!
//! An append locks the conversation's head row, and writes the next sequence number and the later
//! of now and the newest time. Rows that the app wrote have sequence 0. An odd number marks a row
//! that the store wrote as internal, which tells it from one that the app has hidden.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use jiff::Timestamp;

use crate::runtime::{HistoryStore, Message, NewMessage, Order, Role};
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, Position, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{SqlStore, reading, writing};
use crate::sql::table::{Cells, Col, Record, Typed, tables};
use crate::sql::value::Reader;
use crate::{
    Batch, ConversationId, Digest, Error, Key, Owner, Page, PageRequest, Result, Unreadable,
    Written,
};

const ORDER: &[Col<tables::Messages>] = &[Col::CREATED_AT, Col::SEQ, Col::ID];

#[async_trait]
impl HistoryStore for SqlStore<'_> {
    async fn append_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: Batch<NewMessage>,
    ) -> Result<Vec<Written<Message>>> {
        writing!(self, "append_messages", |cx, owner, conversation, messages| {
            Thread::of(cx, owner, conversation).append(cx, messages)
        })
    }

    async fn messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        order: Order,
        page: PageRequest,
    ) -> Result<Page<Message>> {
        reading!(self, "messages", |cx, owner, conversation, order, page| {
            Thread::of(cx, owner, conversation).page(cx, *order, page)
        })
    }

    async fn trim_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        keep: u32,
    ) -> Result<u64> {
        writing!(self, "trim_messages", |cx, owner, conversation, keep| {
            Thread::of(cx, owner, conversation).trim(cx, *keep)
        })
    }
}

/// One conversation's history.
#[derive(Clone, Copy)]
pub(crate) struct Thread<'a> {
    messages: Typed<'a, tables::Messages>,
    heads: Typed<'a, tables::Heads>,
    owner: &'a Owner,
    conversation: &'a ConversationId,
}

/// Where the latest append left off.
struct Head {
    seq: i64,
    at: Timestamp,
}

impl<'a> Thread<'a> {
    pub(crate) fn of<'t: 'a>(
        cx: &Cx<'t>,
        owner: &'a Owner,
        conversation: &'a ConversationId,
    ) -> Self {
        let (messages, heads) = (cx.layout.table(tables::Messages), cx.layout.table(tables::Heads));
        Self { messages, heads, owner, conversation }
    }

    pub(crate) async fn append(
        self,
        cx: &mut Cx<'_>,
        messages: &[NewMessage],
    ) -> Result<Vec<Written<Message>>> {
        if messages.is_empty() {
            return Ok(Vec::new());
        }
        let mut head = self.lock_head(cx).await?;
        let newest = Select::new(self.messages, self.all_rows(), 1).only(ORDER);
        if let Some(newest) = newest.order_by(ORDER, "DESC").first(cx).await? {
            head.seq = head.seq.max(newest.get(Col::SEQ)?);
            head.at = head.at.max(newest.time_rounded_up(Col::CREATED_AT).unwrap_or(head.at));
        }
        let now = cx.now().await?;
        head.at = self.messages.col(Col::CREATED_AT).truncate(head.at.max(now));
        let mut stored = self.stored(cx, messages).await?;

        let (mut rows, mut fresh) = (Vec::new(), HashSet::new());
        for new in messages {
            let message = new.to_message(head.at);
            let internal = !self.messages.is_for_customers(&new.role, &new.content);
            let seq = (head.seq | 1).saturating_add(1 + i64::from(internal));
            let row = self.messages.row(self.owner, &self.cells(&message, seq, internal))?;
            if !stored.contains_key(&new.key) {
                stored.insert(new.key.clone(), message);
                fresh.insert(&new.key);
                rows.push(row);
                head.seq = seq;
            }
        }
        self.require_parent(cx).await?;
        if !rows.is_empty() {
            cx.insert(self.messages, &rows, OnConflict::Fail).await?;
            self.write_head(cx, &head, OnConflict::Replace).await?;
            self.learn_assigned_ids(cx, &fresh, &mut stored).await?;
            self.touch_session(cx, now).await?;
        }
        let answer = |new: &NewMessage| {
            let message = stored.get(&new.key).ok_or_else(|| Error::not_found("message"))?;
            Ok(Written::new(fresh.remove(&new.key), message.clone()))
        };
        messages.iter().map(answer).collect()
    }

    /// Makes appends wait until this transaction ends.
    pub(crate) async fn lock(self, cx: &mut Cx<'_>) -> Result<()> {
        self.write_head(cx, &Head { seq: 0, at: Timestamp::UNIX_EPOCH }, OnConflict::Lock).await
    }

    /// Takes back the head that [`lock`](Self::lock) made, unless it has counted a message.
    pub(crate) async fn forget_if_unused(self, cx: &mut Cx<'_>) -> Result<()> {
        let unused = self.heads.is(Col::ID, &self.head_id()).and(self.heads.is(Col::SEQ, &0_i64));
        cx.delete(self.heads, unused).await.map(drop)
    }

    /// Whether any row is from `time` on, whoever wrote it and hidden or not.
    pub(crate) async fn has_message_since(self, cx: &mut Cx<'_>, time: Timestamp) -> Result<bool> {
        let old = self.messages.col(Col::CREATED_AT).is_before("<", time);
        cx.exists(&self.messages, self.all_rows().and(sql!("NOT ({old})", old))).await
    }

    /// Deletes every row of a conversation that is locked, and its head.
    pub(crate) async fn remove(self, cx: &mut Cx<'_>) -> Result<()> {
        cx.delete(self.messages, self.all_rows()).await?;
        cx.delete(self.heads, self.heads.is(Col::ID, &self.head_id())).await.map(drop)
    }

    async fn touch_session(self, cx: &mut Cx<'_>, now: Timestamp) -> Result<()> {
        let Some(sessions) = cx.layout.enabled(tables::Sessions) else { return Ok(()) };
        let this = sessions.owned_by(self.owner).and(sessions.is(Col::ID, self.conversation));
        let behind = this.and(sessions.col(Col::UPDATED_AT).is_before("<", now));
        cx.update(sessions, &Cells::new().set(Col::UPDATED_AT, &now), behind).await.map(drop)
    }

    async fn page(
        self,
        cx: &mut Cx<'_>,
        order: Order,
        request: &PageRequest,
    ) -> Result<Page<Message>> {
        let query = ("messages", self.owner, self.conversation, order);
        let select = Select::new(self.messages, self.visible_rows()?, 1);
        select.page(cx, &query, (ORDER, order), request, read_message).await
    }

    async fn trim(self, cx: &mut Cx<'_>, keep: u32) -> Result<u64> {
        self.select_head().first(cx).await?;
        let visible = Select::new(self.messages, self.visible_rows()?, 1);
        let newest_to_go =
            visible.clone().only(ORDER).order_by(ORDER, "DESC").offset(keep as usize);
        let mut last =
            newest_to_go.first(cx).await?.map(|row| Position::of(&row, ORDER)).transpose()?;
        loop {
            let next =
                visible.clone().past(cx.dialect, ORDER, Order::OldestFirst, last.as_ref())?;
            let tool = next.first(cx).await?.filter(|row| row.get(Col::ROLE) == Ok(Role::Tool));
            // A `with` module that rounds times could give the same row for ever.
            match tool.map(|row| Position::of(&row, ORDER)).transpose()? {
                Some(position) if Some(&position) != last.as_ref() => last = Some(position),
                _ => break,
            }
        }
        let Some(last) = last else { return Ok(0) };
        let mut filter =
            self.visible_rows()?.and(last.compare(cx.dialect, self.messages, ORDER, "<=")?);
        if !self.messages.trims_app_rows {
            filter = filter.and(self.is_ours());
        }
        cx.delete(self.messages, filter).await
    }

    fn all_rows(self) -> Sql {
        self.messages
            .owned_by(self.owner)
            .and(self.messages.is(Col::CONVERSATION, self.conversation))
    }

    fn is_visible(self) -> Result<Sql> {
        let odd = sql!("{messages.seq} % 2 = 1", messages = self.messages);
        self.messages.visible(self.is_ours().and(odd))
    }

    /// An app may fill either column itself.
    fn is_ours(self) -> Sql {
        sql!("{messages.seq} > 0 AND {messages.key} IS NOT NULL", messages = self.messages)
    }

    fn visible_rows(self) -> Result<Sql> {
        Ok(self.all_rows().and(self.is_visible()?))
    }

    fn cells(self, message: &Message, seq: i64, internal: bool) -> Cells<tables::Messages> {
        let mut cells = Cells::new()
            .set(Col::ID, &message.id)
            .set(Col::CONVERSATION, self.conversation)
            .set(Col::KEY, &message.key)
            .set(Col::ROLE, &message.role)
            .set(Col::CONTENT, &message.content)
            .set(Col::METADATA, &message.metadata)
            .set(Col::CREATED_AT, &message.created_at)
            .set(Col::SEQ, &seq);
        cells.0.internal = internal;
        cells
    }

    /// The messages already stored under the keys of `messages`.
    async fn stored(
        self,
        cx: &mut Cx<'_>,
        messages: &[NewMessage],
    ) -> Result<HashMap<Key, Message>> {
        let keys = self.messages.col(Col::KEY).is_in(messages.iter().map(|message| &message.key));
        let visible = sql!("CASE WHEN {visible} THEN 1 ELSE 0 END", visible = self.is_visible()?);
        let select = Select::new(self.messages, self.all_rows().and(keys), messages.len());
        let select = select.extra(Col::extra("(visible)"), cx.dialect.to_int(visible), Reader::Int);
        let mut stored = HashMap::new();
        for row in select.all(cx).await? {
            let key: Key = row.get(Col::KEY)?;
            let Some(new) = messages.iter().find(|message| message.key == key) else { continue };
            let message = match read_message(&row) {
                Ok(message) if row.get(Col::extra("(visible)"))? => message,
                // What the app has hidden must not reach the agent, so it gets its own words back.
                _ => Message { id: row.get(Col::ID)?, ..new.to_message(row.get(Col::CREATED_AT)?) },
            };
            stored.insert(key, message);
        }
        Ok(stored)
    }

    async fn learn_assigned_ids(
        self,
        cx: &mut Cx<'_>,
        keys: &HashSet<&Key>,
        stored: &mut HashMap<Key, Message>,
    ) -> Result<()> {
        if self.messages.col(Col::ID).is_assigned() {
            let filter =
                self.all_rows().and(self.messages.col(Col::KEY).is_in(keys.iter().copied()));
            for row in Select::new(self.messages, filter, usize::MAX)
                .only(&[Col::ID, Col::KEY])
                .all(cx)
                .await?
            {
                if let Some(message) = stored.get_mut(&row.get::<Key>(Col::KEY)?) {
                    message.id = row.get(Col::ID)?;
                }
            }
        }
        Ok(())
    }

    async fn require_parent(self, cx: &mut Cx<'_>) -> Result<()> {
        let Some(query) = self.messages.parent_query(self.owner, self.conversation)? else {
            return Ok(());
        };
        // The other reads find the parent in the snapshot, and it may have changed hands since.
        let latest = cx.stale_reads.then(|| cx.dialect.lock(Lock::Share));
        for lock in std::iter::once("").chain(latest) {
            let query = sql!("{query}{lock}", query, lock);
            if cx.conn.query(&query, &[Reader::Int]).await?.is_empty() {
                return Err(Error::not_found("conversation"));
            }
        }
        Ok(())
    }

    fn head_id(self) -> String {
        let parts = [&self.owner.to_string(), self.conversation.as_str()];
        format!("{:032x}", Digest::of_parts(&parts).short())
    }

    fn select_head(self) -> Select<'a, tables::Heads> {
        Select::new(self.heads, self.heads.is(Col::ID, &self.head_id()), 1).lock(Lock::Wait)
    }

    async fn lock_head(self, cx: &mut Cx<'_>) -> Result<Head> {
        self.lock(cx).await?;
        let row = self.select_head().first(cx).await?.ok_or_else(|| Error::not_found("head"))?;
        Ok(Head { seq: row.get(Col::SEQ)?, at: row.get(Col::APPENDED_AT)? })
    }

    async fn write_head(self, cx: &mut Cx<'_>, head: &Head, on_conflict: OnConflict) -> Result<()> {
        let cells = Cells::new()
            .set(Col::ID, &self.head_id())
            .set(Col::CONVERSATION, self.conversation)
            .set(Col::SEQ, &head.seq)
            .set(Col::APPENDED_AT, &head.at);
        cx.insert(self.heads, &[self.heads.row(self.owner, &cells)?], on_conflict).await
    }
}

fn read_message(row: &Record<'_, tables::Messages>) -> Result<Message, Unreadable> {
    Ok(Message {
        id: row.get(Col::ID)?,
        key: row.get(Col::KEY)?,
        role: row.get(Col::ROLE)?,
        content: row.get(Col::CONTENT)?,
        metadata: row.get(Col::METADATA)?,
        created_at: row.get(Col::CREATED_AT)?,
    })
}
