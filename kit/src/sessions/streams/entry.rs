//! An event as a crumb.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{StreamChange, StreamEvent, StreamOffset, TurnEnd};
use crate::runtime::{ItemId, QueueName};
use crate::sessions::{Crumb, CrumbKind};
use crate::{ConversationId, Detail, Error, Json, Result, RunId};

/// The kinds of the crumbs that have no content.
const MARKS: [(&str, StreamChange); 6] = [
    ("start", StreamChange::Start),
    ("reset", StreamChange::Reset),
    ("done", StreamChange::End(TurnEnd::Done)),
    ("dead", StreamChange::End(TurnEnd::Dead)),
    ("cancelled", StreamChange::End(TurnEnd::Cancelled)),
    ("unknown", StreamChange::End(TurnEnd::Unknown)),
];

/// An event, and the last place before it at which no turn was in progress.
pub(super) struct Entry {
    pub event: StreamEvent,
    pub quiet: StreamOffset,
}

/// A crumb's data.
#[derive(Serialize, Deserialize)]
struct Stored {
    quiet: StreamOffset,
    item: ItemId,
    run: RunId,
    queue: QueueName,
    is_child: bool,
    /// Data is kept as its text, so that nesting it here brings it no nearer to a limit.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    content: String,
}

impl Entry {
    pub(super) fn into_crumb(self, conversation: &ConversationId, now: Timestamp) -> Result<Crumb> {
        let Self { event: StreamEvent { offset, item, run, queue, is_child, change }, quiet } =
            self;
        let (kind, content) = match change {
            StreamChange::Text(text) => ("text", text),
            StreamChange::Data(value) => ("data", value.as_text().to_owned()),
            mark => {
                let known = MARKS.iter().find(|(_, known)| *known == mark);
                (known.map_or("", |(kind, _)| kind), String::new())
            }
        };
        Ok(Crumb {
            sequence: offset.sequence(),
            kind: CrumbKind::new(kind)?,
            data: Json::encode(&Stored { quiet, item, run, queue, is_child, content })?,
            joins: Vec::new(),
            session: Some(conversation.clone()),
            agent: None,
            created_at: now,
        })
    }

    pub(super) fn from_crumb(crumb: &Crumb) -> Result<Self> {
        let damaged = || {
            let message = format!("event {} of a stream cannot be read", crumb.sequence);
            Error::Backend(Detail::new(message))
        };
        let Stored { quiet, item, run, queue, is_child, content } =
            crumb.data.decode().map_err(|_| damaged())?;
        let change = match crumb.kind.as_str() {
            "text" => StreamChange::Text(content),
            "data" => StreamChange::Data(Json::from_stored(content).map_err(|_| damaged())?),
            kind => MARKS.into_iter().find(|(known, _)| *known == kind).ok_or_else(damaged)?.1,
        };
        let offset = StreamOffset::new(quiet.epoch(), crumb.sequence);
        Ok(Self { event: StreamEvent { offset, item, run, queue, is_child, change }, quiet })
    }
}
