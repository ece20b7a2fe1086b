//! History, in the order of time, sequence and primary key.
//!
//! An append locks the conversation's head row, and writes the next sequence number and the later
//! of now and the newest time. Rows that the app wrote have sequence 0. An odd number marks a row
//! that the store wrote as internal, which tells it from one that the app has hidden.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use jiff::Timestamp;
use storewright_roles::{HEADS, MESSAGES, SESSIONS};

use crate::runtime::{HistoryStore, Message, NewMessage, Order, Role};
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, Position, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{SqlStore, reading, writing};
use crate::sql::table::{Cells, Record, Table};
use crate::sql::value::Reader;
use crate::{
    Batch, ConversationId, Digest, Error, Key, Owner, Page, PageRequest, Result, Unreadable,
    Written,
};

const ORDER: &[&str] = &["created_at", "seq", "id"];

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
    messages: &'a Table,
    heads: &'a Table,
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
        let (messages, heads) = (cx.layout.table(&MESSAGES), cx.layout.table(&HEADS));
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
            head.seq = head.seq.max(newest.get("seq")?);
            head.at = head.at.max(newest.time_rounded_up("created_at").unwrap_or(head.at));
        }
        let now = cx.now().await?;
        head.at = self.messages.col("created_at").truncate(head.at.max(now));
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
        let unused = self.heads.is("id", &self.head_id()).and(self.heads.is("seq", &0_i64));
        cx.delete(self.heads, unused).await.map(drop)
    }

    /// Whether any row is from `time` on, whoever wrote it and hidden or not.
    pub(crate) async fn has_message_since(self, cx: &mut Cx<'_>, time: Timestamp) -> Result<bool> {
        let old = self.messages.col("created_at").is_before("<", time);
        cx.exists(self.messages, self.all_rows().and(sql!("NOT ({old})", old))).await
    }

    /// Deletes every row of a conversation that is locked, and its head.
    pub(crate) async fn remove(self, cx: &mut Cx<'_>) -> Result<()> {
        cx.delete(self.messages, self.all_rows()).await?;
        cx.delete(self.heads, self.heads.is("id", &self.head_id())).await.map(drop)
    }

    async fn touch_session(self, cx: &mut Cx<'_>, now: Timestamp) -> Result<()> {
        let Some(sessions) = cx.layout.enabled(&SESSIONS) else { return Ok(()) };
        let this = sessions.owned_by(self.owner).and(sessions.is("id", self.conversation));
        let behind = this.and(sessions.col("updated_at").is_before("<", now));
        cx.update(sessions, &Cells::new().set("updated_at", &now), behind).await.map(drop)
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
            let tool = next.first(cx).await?.filter(|row| row.get("role") == Ok(Role::Tool));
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
        self.messages.owned_by(self.owner).and(self.messages.is("conversation", self.conversation))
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

    fn cells(self, message: &Message, seq: i64, internal: bool) -> Cells {
        let mut cells = Cells::new()
            .set("id", &message.id)
            .set("conversation", self.conversation)
            .set("key", &message.key)
            .set("role", &message.role)
            .set("content", &message.content)
            .set("metadata", &message.metadata)
            .set("created_at", &message.created_at)
            .set("seq", &seq);
        cells.internal = internal;
        cells
    }

    /// The messages already stored under the keys of `messages`.
    async fn stored(
        self,
        cx: &mut Cx<'_>,
        messages: &[NewMessage],
    ) -> Result<HashMap<Key, Message>> {
        let keys = self.messages.col("key").is_in(messages.iter().map(|message| &message.key));
        let visible = sql!("CASE WHEN {visible} THEN 1 ELSE 0 END", visible = self.is_visible()?);
        let select = Select::new(self.messages, self.all_rows().and(keys), messages.len());
        let select = select.extra("(visible)", cx.dialect.to_int(visible), Reader::Int);
        let mut stored = HashMap::new();
        for row in select.all(cx).await? {
            let key: Key = row.get("key")?;
            let Some(new) = messages.iter().find(|message| message.key == key) else { continue };
            let message = match read_message(&row) {
                Ok(message) if row.get("(visible)")? => message,
                // What the app has hidden must not reach the agent, so it gets its own words back.
                _ => Message { id: row.get("id")?, ..new.to_message(row.get("created_at")?) },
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
        if self.messages.col("id").is_assigned() {
            let filter = self.all_rows().and(self.messages.col("key").is_in(keys.iter().copied()));
            for row in
                Select::new(self.messages, filter, usize::MAX).only(&["id", "key"]).all(cx).await?
            {
                if let Some(message) = stored.get_mut(&row.get::<Key>("key")?) {
                    message.id = row.get("id")?;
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

    fn select_head(self) -> Select<'a> {
        Select::new(self.heads, self.heads.is("id", &self.head_id()), 1).lock(Lock::Wait)
    }

    async fn lock_head(self, cx: &mut Cx<'_>) -> Result<Head> {
        self.lock(cx).await?;
        let row = self.select_head().first(cx).await?.ok_or_else(|| Error::not_found("head"))?;
        Ok(Head { seq: row.get("seq")?, at: row.get("appended_at")? })
    }

    async fn write_head(self, cx: &mut Cx<'_>, head: &Head, on_conflict: OnConflict) -> Result<()> {
        let cells = Cells::new()
            .set("id", &self.head_id())
            .set("conversation", self.conversation)
            .set("seq", &head.seq)
            .set("appended_at", &head.at);
        cx.insert(self.heads, &[self.heads.row(self.owner, &cells)?], on_conflict).await
    }
}

fn read_message(row: &Record<'_>) -> Result<Message, Unreadable> {
    Ok(Message {
        id: row.get("id")?,
        key: row.get("key")?,
        role: row.get("role")?,
        content: row.get("content")?,
        metadata: row.get("metadata")?,
        created_at: row.get("created_at")?,
    })
}
