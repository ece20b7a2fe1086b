use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::history_window::{HistoryWindow, LeftOut, Unsummarized, WindowQuery};
use super::summaries::HistorySummary;
use super::window::{self, Recent, Window};
use crate::types::Order;
use crate::types::Textual;
use crate::types::batch::exactly_one;
use crate::types::keys::{self, text_id};
use crate::types::limits::{KEY_BYTES, NAME_BYTES};
use crate::{
    Batch, ByteSize, ConversationId, Error, Json, Key, Owner, Page, PageRequest, Result, Written,
};

/// The messages of each conversation, in the order they were appended.
///
/// ```
/// # use storewright::{memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let chat = ConversationId::new("c1")?;
/// let hello = NewMessage::new("m1".parse()?, Role::User, Json::new("Hello")?);
/// store.append_messages(&owner, &chat, hello.into()).await?;
/// let recent = store.recent_messages(&owner, &chat, Window::default()).await?;
/// assert_eq!(recent.messages[0].content, Json::new("Hello")?);
/// # Ok(()) }
/// ```
#[store_trait]
pub trait HistoryStore: Send + Sync {
    /// Appends messages, all or none.
    ///
    /// - `history.idempotent`: there is one message per owner, conversation and key while it is
    ///   stored. A repeat changes nothing and returns the first.
    /// - `history.order`: the order is that of the appends, whatever the clock does. A batch
    ///   stays contiguous, and a reader who follows a cursor misses none, even after a trim.
    async fn append_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: Batch<NewMessage>,
    ) -> Result<Vec<Written<Message>>>;

    /// A page of a conversation.
    async fn messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        order: Order,
        page: PageRequest,
    ) -> Result<Page<Message>>;

    /// Removes all but the newest `keep` messages, and returns how many it removed.
    ///
    /// `history.trim`: it keeps more if that is what it takes to keep an exchange whole, by the
    /// rule of [`Trim`](super::Trim).
    async fn trim_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        keep: u32,
    ) -> Result<u64>;

    /// What to show a model. It takes no account of summaries; [`HistoryStoreExt::history_window`] does.
    ///
    /// `history.window`: the newest whole exchanges that fit `window`, oldest first. A window that
    /// is cut opens on a user's message, and has the call of each tool result in it. It has the
    /// exchange in progress even if that does not fit, and then [says so](Recent::is_over_budget).
    async fn recent_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        window: Window,
    ) -> Result<Recent> {
        let budget = window.max_bytes.unwrap_or(usize::MAX);
        window::read(self, (owner, conversation), window.limit, (budget, &Message::byte_size)).await
    }

    /// The summary that stands in for the start of a conversation, if a turn has
    /// [stored one](super::Turn::summarize).
    ///
    /// `history.summary`: there is none once a message that it covers has been rewound, edited or
    /// erased, or the conversation has been cleared. It outlasts any other trim.
    async fn history_summary(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
    ) -> Result<Option<HistorySummary>> {
        let _ = (owner, conversation);
        Ok(None)
    }
}

/// Shorter forms of the calls of a [`HistoryStore`]. Every such store has them.
///
/// ```
/// # use storewright::{memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let chat = ConversationId::new("c1")?;
/// let hello = NewMessage::new("m1".parse()?, Role::User, Json::new("Hello")?);
/// store.append_message(&owner, &chat, hello).await?;
/// assert_eq!(store.clear_messages(&owner, &chat).await?, 1);
/// # Ok(()) }
/// ```
#[async_trait]
pub trait HistoryStoreExt: HistoryStore {
    /// Appends one message.
    async fn append_message(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        message: NewMessage,
    ) -> Result<Written<Message>> {
        exactly_one(self.append_messages(owner, conversation, message.into()).await?)
    }

    /// [`recent_messages`](HistoryStore::recent_messages) under a budget of the caller's own, such
    /// as a model's tokens: as many messages, up to 1,000, as have a `cost` of at most `budget`
    /// together.
    async fn recent_messages_costing(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        budget: usize,
        cost: &(dyn for<'m> Fn(&'m Message) -> usize + Sync),
    ) -> Result<Recent> {
        window::read(self, (owner, conversation), crate::Limit::MAX, (budget, cost)).await
    }

    /// The conversation's summary, and the newest whole exchanges after it that fit `window`, by the
    /// rules of [`recent_messages`](HistoryStore::recent_messages). The summary counts towards the
    /// window's budget.
    async fn history_window<'q>(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        window: impl Into<WindowQuery<'q>> + Send,
    ) -> Result<HistoryWindow> {
        let query = window.into();
        Unsummarized::open(self, owner, conversation).await?.window(query).await
    }

    /// The messages that are neither summarized nor in `window`, or `None` if there are none. Once a
    /// turn has [summarized](super::Turn::summarize) them, `window` holds all the rest.
    ///
    /// If there are more than `limit` or 64 MiB, it returns the oldest, and ends them with a whole
    /// exchange where one fits. It reads every message that is not summarized.
    async fn left_out_messages<'q>(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        window: impl Into<WindowQuery<'q>> + Send,
        limit: crate::Limit,
    ) -> Result<Option<LeftOut>> {
        let query = window.into();
        Unsummarized::open(self, owner, conversation).await?.left_out(query, limit).await
    }

    /// Removes every message of a conversation and its summary, and returns how many messages.
    async fn clear_messages(&self, owner: &Owner, conversation: &ConversationId) -> Result<u64> {
        self.trim_messages(owner, conversation, 0).await
    }
}

impl<S: HistoryStore + ?Sized> HistoryStoreExt for S {}

text_id!(
    /// A message's id within its conversation: a UUIDv7, or the id of its row in an app's table.
    MessageId, "message id", KEY_BYTES
);

/// Who speaks in a message. It gains no variants: a role that is new is [`Role::Other`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Role {
    /// Instructions for the model.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
    /// The result of a tool call.
    Tool,
    /// Any other, made by [`Role::named`].
    Other(OtherRole),
}

impl Textual for Role {}

/// The name of a role that is none of the usual four.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OtherRole(Arc<str>);

/// A message to append.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewMessage {
    /// Names the message within its conversation.
    pub key: Key,
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub content: Json,
    /// Anything else to keep with it.
    pub metadata: Option<Json>,
}

/// A stored message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Its id.
    pub id: MessageId,
    /// Its key. A row that the app wrote itself has none.
    pub key: Option<Key>,
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub content: Json,
    /// Anything else kept with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::types::json::present")]
    pub metadata: Option<Json>,
    /// When it was appended, and never before the message ahead of it.
    pub created_at: Timestamp,
}

impl MessageId {
    /// A new UUIDv7.
    pub fn generate() -> Self {
        Self(uuid::Uuid::now_v7().to_string().into())
    }
}

impl Role {
    /// The role with this name of 1 to 64 bytes: one of the usual four, or another.
    pub fn named(name: impl AsRef<str>) -> Result<Self> {
        Ok(match name.as_ref() {
            "system" => Self::System,
            "user" => Self::User,
            "assistant" => Self::Assistant,
            "tool" => Self::Tool,
            other => {
                keys::check("role", other, NAME_BYTES)?;
                Self::Other(OtherRole(other.into()))
            }
        })
    }

    /// The role's name.
    pub fn as_str(&self) -> &str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
            Self::Other(other) => &other.0,
        }
    }
}

impl NewMessage {
    /// A message without metadata.
    pub fn new(key: Key, role: Role, content: Json) -> Self {
        Self { key, role, content, metadata: None }
    }

    /// Keeps `metadata` with the message.
    #[must_use]
    pub fn metadata(mut self, metadata: Json) -> Self {
        self.metadata = Some(metadata);
        self
    }

    /// The message that a store makes of this at `now`, with a fresh id.
    pub fn to_message(&self, now: Timestamp) -> Message {
        Message {
            key: Some(self.key.clone()),
            metadata: self.metadata.clone(),
            ..Message::new(MessageId::generate(), self.role.clone(), self.content.clone(), now)
        }
    }
}

impl Message {
    /// A message with no key or metadata, for a store to fill in from what it kept.
    pub fn new(id: MessageId, role: Role, content: Json, created_at: Timestamp) -> Self {
        Self { id, key: None, role, content, metadata: None, created_at }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl TryFrom<String> for Role {
    type Error = Error;
    fn try_from(name: String) -> Result<Self> {
        Self::named(name)
    }
}

impl From<Role> for String {
    fn from(role: Role) -> Self {
        role.as_str().to_owned()
    }
}

impl ByteSize for NewMessage {
    fn byte_size(&self) -> usize {
        self.content.byte_size() + self.metadata.byte_size()
    }
}

impl ByteSize for Message {
    fn byte_size(&self) -> usize {
        self.content.byte_size() + self.metadata.byte_size()
    }
}
