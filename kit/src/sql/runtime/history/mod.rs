//! History: a ledger of the store's own, and a projection of it into the app's rows.
//!
//! An append locks the conversation's head row, and writes an entry of the ledger for each message,
//! with the next sequence number. With no model of the app's, those entries are the history.
//!
//! With one, the messages that customers see also get the app's rows, and their entries keep only
//! what a row cannot hold. The app is then the truth about what is history: a read takes its current
//! rows, and puts among them the messages that have none.

mod app_rows;
mod branch;
mod by_function;
mod calls;
mod current;
mod deletion;
mod entries;
mod fork;
mod gaps;
mod gate;
mod import;
mod load;
mod new_row;
mod pages;
mod placement;
mod projection;
mod reader;
mod repeats;
mod rewind;
mod summary;
mod sweep;
mod trim;

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use jiff::Timestamp;

use self::app_rows::AppRows;
pub(super) use self::deletion::erase_rows;
use self::entries::{Entry, read_message};
use self::fork::Fork;
use self::gate::{Gate, Identity};
pub(super) use self::import::import;
use self::projection::Projector;
use self::repeats::as_placed;
use crate::limits::BATCH_ITEMS;
use crate::rows::{ColumnValue, Lock, OnConflict};
use crate::runtime::{HistoryStore, HistorySummary, Message, NewMessage, Order};
use crate::sql::conn::Mode;
use crate::sql::query::{Context, Select};
use crate::sql::store::{Call, SqlStore, operation};
use crate::sql::table::tables::{Heads, Ledger, Messages, Sessions};
use crate::sql::table::{Access, Cells, Col, Typed};
use crate::{Batch, ConversationId, Digest, Error, Key, Owner, Page, PageRequest, Result, Written};

const ORDER: &[Col<Ledger>] = &[Col::CREATED_AT, Col::SEQ, Col::ID];

#[async_trait]
impl HistoryStore for SqlStore<'_> {
    async fn append_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: Batch<NewMessage>,
    ) -> Result<Vec<Written<Message>>> {
        let call = self.history_call("append_messages").await?.on(owner, conversation);
        operation!(call, Transaction, |cx, owner, conversation, messages| {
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
        let call = self.history_call("messages").await?;
        operation!(call, read_mode(&call), |cx, owner, conversation, order, page| {
            Thread::of(cx, owner, conversation).page(cx, *order, page)
        })
    }

    async fn trim_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        keep: u32,
    ) -> Result<u64> {
        let call = self.history_call("trim_messages").await?.on(owner, conversation);
        operation!(call, Transaction, |cx, owner, conversation, keep| {
            Thread::of(cx, owner, conversation).trim(cx, *keep)
        })
    }

    async fn history_summary(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
    ) -> Result<Option<HistorySummary>> {
        let call = self.history_call("history_summary").await?;
        operation!(call, read_mode(&call), |cx, owner, conversation| {
            Thread::of(cx, owner, conversation).summary(cx)
        })
    }
}

/// The setting that policies read lasts as long as a transaction.
fn read_mode(call: &Call<'_, '_>) -> Mode {
    match call.layout().table(Messages).access() {
        Access::ByOwner { .. } => Mode::Transaction,
        _ => Mode::Autocommit,
    }
}

impl<'c> SqlStore<'c> {
    /// Admits a call that reads or writes history, once the ledger is whole.
    pub(crate) async fn history_call(&self, name: &'static str) -> Result<Call<'_, 'c>> {
        let call = self.call(name).await?;
        import(&call).await?;
        Ok(call)
    }
}

/// One conversation's history.
#[derive(Clone, Copy)]
pub(crate) struct Thread<'a> {
    ledger: Typed<'a, Ledger>,
    heads: Typed<'a, Heads>,
    messages: Typed<'a, Messages>,
    owner: &'a Owner,
    conversation: &'a ConversationId,
    /// Set while a rewind appends to a table that has branches.
    fork: Option<Fork<'a>>,
}

/// Where the latest append left off.
struct Head {
    seq: i64,
    at: Timestamp,
}

impl<'a> Thread<'a> {
    pub(crate) fn of<'t: 'a>(
        cx: &Context<'t>,
        owner: &'a Owner,
        conversation: &'a ConversationId,
    ) -> Self {
        let (heads, messages) = (cx.layout.table(Heads), cx.layout.table(Messages));
        Self { ledger: cx.layout.ledger(), heads, messages, owner, conversation, fork: None }
    }

    /// Its rows in the app's table, if there is one.
    fn app_rows(self) -> Option<AppRows<'a>> {
        self.messages.mapped.then_some(AppRows { table: self.messages, thread: self })
    }

    pub(crate) async fn append(
        self,
        cx: &mut Context<'_>,
        messages: &[NewMessage],
    ) -> Result<Vec<Written<Message>>> {
        if messages.is_empty() {
            return Ok(Vec::new());
        }
        let mut head = self.lock_head(cx).await?;
        let identity = Identity::assume(cx, &self.messages.access(), self.owner).await?;
        let gate = self.admit(cx).await?;
        let app = self.app_rows().zip(gate.as_ref());
        let mut stored = self.stored(cx, app, messages).await?;
        let mut fresh = HashSet::new();
        let is_new =
            |new: &&NewMessage| !stored.contains_key(&new.key) && fresh.insert(new.key.clone());
        let new = Vec::from_iter(messages.iter().filter(is_new));
        if !new.is_empty() {
            let now = cx.now().await?;
            head.at = head.at.max(now);
            let written = self.write(cx, app, &mut head, &new).await?;
            stored.extend(new.iter().map(|new| new.key.clone()).zip(written));
            self.write_head(cx, &head, OnConflict::Replace).await?;
            self.touch_session(cx, now).await?;
        }
        identity.restore(cx).await?;
        let answer = |new: &NewMessage| {
            let message = stored.get(&new.key).ok_or_else(|| Error::not_found("message"))?;
            Ok(Written::new(fresh.remove(&new.key), message.clone()))
        };
        messages.iter().map(answer).collect()
    }

    /// Refuses a write that the app's table could not take, even one that would need no row there.
    async fn admit(self, cx: &mut Context<'_>) -> Result<Option<Gate>> {
        let Some(rows) = self.app_rows() else { return Ok(None) };
        rows.table.owner_cell(self.owner)?;
        rows.conversation()?;
        rows.gate(cx).await?.ok_or_else(|| Error::not_found("conversation")).map(Some)
    }

    /// Writes messages whose keys are new, and moves `head` past them.
    async fn write(
        self,
        cx: &mut Context<'_>,
        app: Option<(AppRows<'_>, &Gate)>,
        head: &mut Head,
        new: &[&NewMessage],
    ) -> Result<Vec<Message>> {
        let projector = match app {
            Some((rows, gate)) => {
                let projector = Projector::open(cx, rows, gate).await?;
                head.seq = head.seq.max(projector.last_seq());
                head.at = projector.date(cx, head.at).await?;
                Some(projector)
            }
            None => {
                let newest = self.in_order(Order::NewestFirst).only(ORDER);
                if let Some(newest) = newest.order_by(ORDER, "DESC").first(cx).await? {
                    head.seq = head.seq.max(newest.get(Col::SEQ)?);
                    head.at = head.at.max(newest.get(Col::CREATED_AT).unwrap_or(head.at));
                }
                None
            }
        };
        let messages = Vec::from_iter(new.iter().map(|new| new.to_message(head.at)));
        let placements = match projector {
            Some(projector) => projector.project(cx, &messages, head.seq.saturating_add(1)).await?,
            None => Vec::new(),
        };
        let (mut entries, mut written) = (Vec::new(), Vec::new());
        for (at, message) in messages.into_iter().enumerate() {
            head.seq = head.seq.saturating_add(1);
            entries.push(
                self.ledger.row(self.owner, &self.cells(&message, head.seq, placements.get(at)))?,
            );
            written.push(as_placed(message, placements.get(at))?);
        }
        cx.insert(self.ledger, &entries, OnConflict::Fail).await?;
        Ok(written)
    }

    /// The messages already stored under the keys of `messages`.
    async fn stored(
        self,
        cx: &mut Context<'_>,
        app: Option<(AppRows<'_>, &Gate)>,
        messages: &[NewMessage],
    ) -> Result<HashMap<Key, Message>> {
        let keys = Vec::from_iter(messages.iter().map(|message| &message.key));
        let filter = self.entries().and(self.ledger.col(Col::KEY).is_in(keys.iter().copied()));
        let rows = Select::new(self.ledger, filter, messages.len());
        let rows = rows
            .seeking_each(("key", &self.key()), keys.into_iter().map(ColumnValue::to_value), 1)
            .all(cx)
            .await?;
        let mut stored = match app {
            Some((app, gate)) => {
                app.still_readable(cx, gate, rows.iter().map(Entry::read).collect::<Result<_>>()?)
                    .await?
            }
            None => rows
                .iter()
                .flat_map(read_message)
                .filter_map(|it| Some((it.key.clone()?, it)))
                .collect(),
        };
        // What the app has hidden or deleted must not reach the agent, so it gets its own words back.
        for row in &rows {
            let key: Key = row.get(Col::KEY)?;
            if let Some(new) =
                messages.iter().find(|new| new.key == key && !stored.contains_key(&key))
            {
                let own =
                    Message { id: row.get(Col::ID)?, ..new.to_message(row.get(Col::CREATED_AT)?) };
                stored.insert(key, as_placed(own, row.unpack(Col::PLACEMENT).ok().as_ref())?);
            }
        }
        Ok(stored)
    }

    /// Makes appends wait until this transaction ends.
    pub(crate) async fn lock(self, cx: &mut Context<'_>) -> Result<()> {
        self.write_head(cx, &Head { seq: 0, at: Timestamp::UNIX_EPOCH }, OnConflict::Lock).await
    }

    /// Takes back the head that [`lock`](Self::lock) made, unless it has counted a message.
    pub(crate) async fn forget_if_unused(self, cx: &mut Context<'_>) -> Result<()> {
        let unused = self.heads.is(Col::ID, &self.head_id()).and(self.heads.is(Col::SEQ, &0_i64));
        cx.delete(self.heads, unused).await.map(drop)
    }

    /// Whether any message is from `time` on, whoever wrote it and hidden or not.
    pub(crate) async fn has_message_since(
        self,
        cx: &mut Context<'_>,
        time: Timestamp,
    ) -> Result<bool> {
        if cx
            .exists(
                &self.ledger,
                self.entries().and(self.ledger.col(Col::CREATED_AT).is_since(time)),
            )
            .await?
        {
            return Ok(true);
        }
        let Some((rows, column)) = self.app_rows().zip(self.messages.get(Col::CREATED_AT)) else {
            return Ok(false);
        };
        let identity = Identity::assume(cx, &self.messages.access(), self.owner).await?;
        let found = cx.exists(&self.messages, rows.all().and(column.is_since(time))).await?;
        identity.restore(cx).await.map(|()| found)
    }

    /// Deletes every message of a conversation that is locked, its summary and its head.
    pub(crate) async fn remove(self, cx: &mut Context<'_>) -> Result<()> {
        self.remove_summary(cx).await?;
        remove_messages(
            cx,
            self.owner,
            &self.conversation.to_string(),
            self.app_rows().map(AppRows::all),
        )
        .await?;
        cx.delete(self.heads, self.heads.is(Col::ID, &self.head_id())).await.map(drop)
    }

    /// Deletes the messages under an id that the store refuses, so that only the app has used it.
    pub(crate) async fn remove_stray(
        cx: &mut Context<'_>,
        owner: &Owner,
        conversation: &String,
    ) -> Result<()> {
        let messages = cx.layout.table(Messages);
        let rows = messages.get(Col::CONVERSATION).filter(|_| messages.mapped);
        remove_messages(
            cx,
            owner,
            conversation,
            rows.map(|_| messages.in_conversation(owner, conversation)),
        )
        .await
    }

    async fn touch_session(self, cx: &mut Context<'_>, now: Timestamp) -> Result<()> {
        let Some(sessions) = cx.layout.enabled(Sessions) else { return Ok(()) };
        let this = sessions.owned_by(self.owner).and(sessions.is(Col::ID, self.conversation));
        let behind = this.and(sessions.col(Col::UPDATED_AT).is_before("<", now));
        cx.update(sessions, &Cells::new().set(Col::UPDATED_AT, &now), behind).await.map(drop)
    }

    async fn page(
        self,
        cx: &mut Context<'_>,
        order: Order,
        request: &PageRequest,
    ) -> Result<Page<Message>> {
        let query = ("messages", self.owner, self.conversation, order);
        match self.app_rows() {
            Some(rows) => rows.page(cx, &query, order, request).await,
            None => {
                let select = self.in_order(order);
                select.page(cx, &query, (ORDER, order), request, read_message).await
            }
        }
    }

    pub(super) fn head_id(self) -> String {
        let parts = [&self.owner.to_string(), self.conversation.as_str()];
        format!("{:032x}", Digest::of_parts(&parts).short())
    }

    fn select_head(self) -> Select<'a, Heads> {
        Select::new(self.heads, self.heads.is(Col::ID, &self.head_id()), 1).lock(Lock::Wait)
    }

    async fn lock_head(self, cx: &mut Context<'_>) -> Result<Head> {
        self.lock(cx).await?;
        let row = self.select_head().first(cx).await?.ok_or_else(|| Error::not_found("head"))?;
        Ok(Head { seq: row.get(Col::SEQ)?, at: row.get(Col::APPENDED_AT)? })
    }

    async fn write_head(
        self,
        cx: &mut Context<'_>,
        head: &Head,
        on_conflict: OnConflict,
    ) -> Result<()> {
        let cells = Cells::new()
            .set(Col::ID, &self.head_id())
            .set(Col::CONVERSATION, self.conversation)
            .set(Col::SEQ, &head.seq)
            .set(Col::APPENDED_AT, &head.at);
        cx.insert(self.heads, &[self.heads.row(self.owner, &cells)?], on_conflict).await
    }
}

/// Deletes a conversation's entries, and those of the app's rows that match `rows`.
async fn remove_messages(
    cx: &mut Context<'_>,
    owner: &Owner,
    conversation: &String,
    rows: Option<crate::sql::statement::Sql>,
) -> Result<()> {
    let ledger = cx.layout.ledger();
    cx.delete(ledger, ledger.in_conversation(owner, conversation)).await?;
    if let Some(rows) = rows {
        while deletion::erase_some(cx, owner, &rows, BATCH_ITEMS).await? > 0 {}
    }
    Ok(())
}
