//! Takes the end of a conversation out of history, in a turn's transaction.
//!
//! Built-in messages are deleted. So are the rows that the store wrote to an app's table, unless that
//! table has branches: then `fork` leaves them where they are.

use std::ops::ControlFlow;

use super::app_rows::{AppRows, CHUNK, Slot};
use super::current::Current;
use super::fork::Branching;
use super::gate::Identity;
use super::placement::{Half, Mark, Placement};
use super::reader::{Item, Origin, Progress, Reader};
use super::{ORDER, Thread};
use crate::rows::Position;
use crate::runtime::{Message, MessageId, NewMessage, Order, Turn};
use crate::sql::query::{Context, Select};
use crate::sql::table::tables::Ledger;
use crate::sql::table::{Col, TableRow};
use crate::{Error, Result, Written};

/// About how many messages a rewind takes back.
const USUAL_COUNT: usize = 16;

/// Where a rewind parts the history of a conversation that has rows of the app's.
#[derive(Default)]
pub(super) struct Parting {
    /// The messages that leave, newest first.
    pub leaving: Vec<Origin>,
    /// The entries of the tool calls that stay and come after `last_kept`.
    pub kept_calls: Vec<(String, Placement)>,
    /// The last message that stays and has a row.
    pub last_kept: Option<Mark>,
}

impl<'a> Thread<'a> {
    /// Writes all that `turn` does to history.
    pub(crate) async fn commit(
        self,
        cx: &mut Context<'_>,
        turn: &Turn,
    ) -> Result<Vec<Written<Message>>> {
        let written = match turn.rewinds_to() {
            Some(to) => Box::pin(self.rewind(cx, to, turn.messages())).await?,
            None => self.append(cx, turn.messages()).await?,
        };
        if let Some((through, summary)) = turn.summary() {
            Box::pin(self.summarize(cx, through, summary)).await?;
        }
        Ok(written)
    }

    /// Appends `messages` in place of `to` and all after it.
    async fn rewind(
        self,
        cx: &mut Context<'_>,
        to: &MessageId,
        messages: &[NewMessage],
    ) -> Result<Vec<Written<Message>>> {
        self.lock(cx).await?;
        let written = match self.app_rows() {
            Some(rows) => rows.rewind(cx, to, messages).await?,
            None => {
                let first = self.entry_of(cx, to).await?.ok_or_else(|| to.not_in_history())?;
                let onward = Position::of(&first, ORDER)?;
                let onward = onward.compare(cx.dialect, self.ledger, ORDER, ">=")?;
                cx.delete(self.ledger, self.entries().and(onward)).await?;
                self.append(cx, messages).await?
            }
        };
        self.retire_stale_summary(cx).await.map(|_| written)
    }

    /// The place of one of this conversation's built-in messages.
    pub(super) async fn entry_of(
        self,
        cx: &mut Context<'_>,
        id: &MessageId,
    ) -> Result<Option<TableRow<'a, Ledger>>> {
        let this = self.ledger.is(Col::ID, id).and(self.entries());
        Select::new(self.ledger, this, 1).only(ORDER).using(None).first(cx).await
    }

    pub(super) async fn delete_entries(self, cx: &mut Context<'_>, ids: &[&String]) -> Result<()> {
        for ids in ids.chunks(CHUNK) {
            cx.delete(self.ledger, self.ledger.col(Col::ID).is_in(ids.iter().copied())).await?;
        }
        Ok(())
    }
}

impl AppRows<'_> {
    async fn rewind(
        self,
        cx: &mut Context<'_>,
        to: &MessageId,
        messages: &[NewMessage],
    ) -> Result<Vec<Written<Message>>> {
        let identity = Identity::assume(cx, &self.table.access(), self.thread.owner).await?;
        let parting = self.parting_at(cx, to).await?.ok_or_else(|| to.not_in_history())?;
        // A call belongs to the rows around it. These wait for the next row, as they did when new.
        for (id, placement) in &parting.kept_calls {
            if let Placement::Call { after, before: Some(_) } = placement {
                let open = Placement::Call { after: after.clone(), before: None };
                self.thread.place_again(cx, id, &open).await?;
            }
        }
        let written = match Branching::of(self)? {
            Some(branching) => self.fork(cx, branching, &parting, messages).await?,
            None => {
                self.delete_leaving(cx, &parting).await?;
                self.thread.append(cx, messages).await?
            }
        };
        identity.restore(cx).await.map(|()| written)
    }

    /// `None` if `to` is not in history.
    async fn parting_at(self, cx: &mut Context<'_>, to: &MessageId) -> Result<Option<Parting>> {
        let Some(gate) = self.gate(cx).await? else { return Ok(None) };
        let (mut parting, mut is_found) = (Parting::default(), false);
        let take = |_: &Progress, Item { message, origin }| {
            match origin {
                _ if !is_found => {
                    is_found = message.is_ok_and(|message| message.id == *to);
                    parting.leaving.push(origin);
                }
                Origin::Row { slot, half, .. } => {
                    parting.last_kept = Some(slot.mark(half));
                    return ControlFlow::Break(());
                }
                Origin::Ledger { id, placement: Some(call @ Placement::Call { .. }), .. } => {
                    parting.kept_calls.push((id, call));
                }
                Origin::Ledger { .. } => {}
            }
            ControlFlow::Continue(())
        };
        let current = Current::open(cx, self, gate.floor.as_ref()).await?;
        let start = (Progress::default(), Order::NewestFirst);
        Reader::new(current, i64::MAX).walk(cx, start, USUAL_COUNT, take).await?;
        Ok(is_found.then_some(parting))
    }

    /// Deletes the messages that leave, unless the app wrote one and its model does not allow that.
    async fn delete_leaving(self, cx: &mut Context<'_>, parting: &Parting) -> Result<()> {
        let may_delete_any = self.table.chat.trims_app_rows;
        let (mut rows, mut answered) = (Vec::<&Slot>::new(), Vec::new());
        for origin in parting.leaving.iter().rev() {
            let Origin::Row { slot, half, entry } = origin else { continue };
            let is_deletable = may_delete_any || entry.as_ref().is_some_and(|(_, ours)| *ours);
            let keeps_question = parting.last_kept.as_ref().is_some_and(|it| it.row == slot.id);
            let is_own = may_delete_any || entry.is_some();
            match half {
                _ if is_own && rows.last().is_some_and(|last| last.id == slot.id) => {}
                _ if is_deletable && !keeps_question => rows.push(slot),
                Half::Second if is_own => answered.push(&slot.id),
                _ => {
                    return Err(self.cannot_rewind(
                        "has no branches, and the app wrote a row that this would delete; add \
                         `trim_app_rows` to its model to allow that, or delete the rows yourself",
                    ));
                }
            }
        }
        if let Some(answer) = self.table.get(Col::ANSWER) {
            let (name, blank) = self.content(answer, None)?;
            for ids in answered.chunks(CHUNK) {
                self.set(cx, (&name, blank.clone()), self.among(ids.iter().copied())).await?;
            }
        }
        self.delete(cx, &rows).await?;
        let entries = Vec::from_iter(parting.leaving.iter().filter_map(Origin::entry_id));
        self.thread.delete_entries(cx, &entries).await
    }

    pub(super) fn cannot_rewind(self, reason: &str) -> Error {
        Error::invalid("rewind", format_args!("`{}` {reason}", self.table.name.name))
    }
}

impl Origin {
    /// The id of its entry in the ledger. A message that the app wrote has none.
    pub(super) fn entry_id(&self) -> Option<&String> {
        match self {
            Self::Row { entry, .. } => entry.as_ref().map(|(id, _)| id),
            Self::Ledger { id, .. } => Some(id),
        }
    }
}
