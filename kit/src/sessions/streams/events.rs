//! What is written to a stream, and what is read from it.

use serde::Serialize;

use super::StreamOffset;
use crate::limits::STREAM_PART_BYTES;
use crate::runtime::{ItemId, QueueName};
use crate::{Batch, ByteSize, Error, Json, Result, RunId};

/// One thing that a handler streams.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamPart {
    /// More of its text.
    Text(String),
    /// Any other news, such as that a tool has been called.
    Data(Json),
    /// It takes back all that the turn has streamed so far.
    Reset,
}

/// The next parts of one attempt. Each becomes one event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StreamBatch {
    number: u64,
    parts: Batch<StreamPart>,
}

/// One event of a conversation's stream.
///
/// As JSON it is an object with `offset`, `item`, `run`, `queue`, `is_child` and `type`, and with
/// `value` if the type is `text`, `data` or `end`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StreamEvent {
    /// The place just after it, from which a reader resumes.
    pub offset: StreamOffset,
    /// The item whose turn it belongs to. Several turns of a conversation can stream at once.
    pub item: ItemId,
    /// That item's run.
    pub run: RunId,
    /// That item's queue.
    pub queue: QueueName,
    /// Whether that item is a [child](crate::runtime::Item::is_child).
    pub is_child: bool,
    /// What happened.
    #[serde(flatten)]
    pub change: StreamChange,
}

/// What an event says of its turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
#[non_exhaustive]
pub enum StreamChange {
    /// The turn has begun to stream. This is its first event.
    Start,
    /// More text, to be added to what the turn has said.
    Text(String),
    /// A value of the handler's own.
    Data(Json),
    /// The turn starts over, as after a failed attempt. Drop its text and data so far.
    Reset,
    /// The turn is over. This is its last event.
    End(TurnEnd),
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TurnEnd {
    /// It is committed, and its messages are in the history.
    Done,
    /// Its item is dead. If that is requeued, it starts another turn.
    Dead,
    /// Its item was cancelled.
    Cancelled,
    /// Its item was purged or erased before any reader saw how it had ended.
    Unknown,
}

/// Some consecutive events of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamPage {
    /// The place just before the first of them. It is where the next event will be, if there are none.
    pub start: StreamOffset,
    /// The events, oldest first.
    pub events: Vec<StreamEvent>,
    /// Whether later ones are stored already.
    pub more: bool,
}

impl StreamPart {
    pub(crate) fn check(&self) -> Result<()> {
        match self.byte_size() <= STREAM_PART_BYTES {
            true => Ok(()),
            false => Err(Error::invalid("stream part", "it must have at most 1 MiB")),
        }
    }
}

impl StreamBatch {
    /// The batch that follows `number` others under its lease. Each part may have 1 MiB. A first batch
    /// with no part only starts the turn.
    pub fn new(number: u64, parts: impl IntoIterator<Item = StreamPart>) -> Result<Self> {
        let parts = Batch::new(parts)?;
        parts.iter().try_for_each(StreamPart::check)?;
        Ok(Self { number, parts })
    }

    /// How many batches come before it under its lease.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Its parts, in order.
    pub fn parts(&self) -> &[StreamPart] {
        &self.parts
    }
}

impl StreamEvent {
    /// An event, for a store to hand out.
    pub fn new(
        offset: StreamOffset,
        item: ItemId,
        run: RunId,
        queue: QueueName,
        is_child: bool,
        change: StreamChange,
    ) -> Self {
        Self { offset, item, run, queue, is_child, change }
    }
}

impl StreamPage {
    /// A page, for a store to hand out.
    pub fn new(start: StreamOffset, events: Vec<StreamEvent>, more: bool) -> Self {
        Self { start, events, more }
    }

    /// The place to read on from.
    pub fn end(&self) -> StreamOffset {
        self.events.last().map_or(self.start, |event| event.offset)
    }
}

impl From<StreamPart> for StreamChange {
    fn from(part: StreamPart) -> Self {
        match part {
            StreamPart::Text(text) => Self::Text(text),
            StreamPart::Data(value) => Self::Data(value),
            StreamPart::Reset => Self::Reset,
        }
    }
}

impl ByteSize for StreamPart {
    fn byte_size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Data(value) => value.as_text().len(),
            Self::Reset => 0,
        }
    }
}
