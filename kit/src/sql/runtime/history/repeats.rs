//! What an append answers for a key that is stored already.

use std::collections::HashMap;

use super::app_rows::AppRows;
use super::current::Current;
use super::entries::Entry;
use super::gate::Gate;
use super::load::{Loaded, message_id};
use super::placement::Placement;
use super::reader::Reader;
use crate::runtime::Message;
use crate::sql::query::Context;
use crate::{Key, Result};

impl AppRows<'_> {
    /// Those of the messages of `entries` that the agent may still read, by key.
    pub async fn still_readable(
        self,
        cx: &mut Context<'_>,
        gate: &Gate,
        entries: Vec<Entry>,
    ) -> Result<HashMap<Key, Message>> {
        if entries.is_empty() {
            return Ok(HashMap::new());
        }
        let (mut ids, mut rowless, mut messages) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            match entry.placement {
                Some(Placement::Row(row)) => ids.push(row.mark.row),
                _ => rowless.push(entry),
            }
        }
        let slots = Vec::from_iter(self.slots_of(cx, &ids).await?.into_values());
        let read =
            |row: Loaded| messages.extend(row.halves.iter().filter_map(|it| row.message(it)));
        self.load_each(cx, &slots, read).await?;
        if !rowless.is_empty() {
            let mut reader =
                Reader::new(Current::open(cx, self, gate.floor.as_ref()).await?, i64::MAX);
            messages.extend(
                reader.still_history(cx, rowless).await?.into_iter().map(|(it, _)| it.message),
            );
        }
        Ok(messages.into_iter().flatten().filter_map(|it| Some((it.key.clone()?, it))).collect())
    }
}

/// `message` under the id that callers know it by, which is its row's if it has one.
pub(super) fn as_placed(message: Message, placement: Option<&Placement>) -> Result<Message> {
    Ok(match placement {
        Some(Placement::Row(row)) => {
            Message { id: message_id(&row.mark.row, row.mark.half)?, ..message }
        }
        _ => message,
    })
}
