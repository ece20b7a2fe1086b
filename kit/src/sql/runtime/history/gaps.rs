//! Places the messages that have no row in the gaps between those that have.
//!
//! All the tool calls in one gap have the same anchors, so they stay in history or leave it
//! together, and no result is ever read without its call.

use std::collections::HashMap;

use super::Thread;
use super::app_rows::{CHUNK, Slot};
use super::calls::{add_quotes, searchable};
use super::entries::Entry;
use super::gate::Gate;
use super::load::Said;
use super::placement::{Anchor, Placement, Projected};
use super::projection::Goes;
use crate::Result;
use crate::runtime::{Message, Order};
use crate::sql::query::{Context, Select};
use crate::sql::statement::sql;
use crate::sql::table::Col;

/// A message in the app's rows, as the edge of a gap.
#[derive(Clone)]
pub(super) struct Written {
    anchor: Anchor,
    text: Option<String>,
}

impl Written {
    pub fn of(slot: &Slot, said: &Said) -> Self {
        let (mark, digest) = (slot.mark(said.half), said.digest.clone());
        Self {
            anchor: Anchor { mark, digest, shown: slot.shown, quotes: Some(Vec::new()) },
            text: said.content.as_ref().ok().and_then(searchable),
        }
    }

    fn quoted_by<'m>(&self, calls: impl Iterator<Item = &'m Message>) -> Anchor {
        let mut anchor = self.anchor.clone();
        calls.for_each(|call| add_quotes(&mut anchor.quotes, self.text.as_deref(), call));
        anchor
    }
}

/// The placement of each of `messages`, which follow `tail`. `written` has those with a row, by
/// their places among the messages.
pub(super) async fn place(
    cx: &mut Context<'_>,
    thread: Thread<'_>,
    gate: &Gate,
    tail: Option<Written>,
    (messages, goes): (&[Message], &[Goes]),
    mut written: HashMap<usize, (Projected, Written)>,
) -> Result<Vec<Placement>> {
    let (mut earlier, mut after) = (open_calls(cx, thread, gate, tail.as_ref()).await?, tail);
    // The app may have edited the row since those calls, and then the new ones go with them.
    if let (Some(edge), Some(Placement::Call { after: Some(anchor), .. })) =
        (&mut after, earlier.first().and_then(|it| it.placement.as_ref()))
    {
        edge.anchor = anchor.clone();
    }
    let (mut placements, mut gap) = (Vec::with_capacity(messages.len()), Vec::new());
    for at in 0..=messages.len() {
        let (row, before) = written.remove(&at).unzip();
        if let (None, Some(next)) = (&row, messages.get(at).zip(goes.get(at))) {
            gap.push(next);
            continue;
        }
        let calls = || {
            let new = gap.iter().filter(|(_, goes)| **goes == Goes::Call).map(|(call, _)| *call);
            earlier.iter().filter_map(|entry| entry.message.as_ref().ok()).chain(new)
        };
        let [from, to] =
            [&after, &before].map(|edge| edge.as_ref().map(|it| it.quoted_by(calls())));
        let note = Placement::Note { after: from.as_ref().map(|anchor| anchor.mark.clone()) };
        let call = Placement::Call { after: from, before: to };
        for entry in earlier.drain(..).filter(|entry| entry.placement.as_ref() != Some(&call)) {
            thread.place_again(cx, &entry.id, &call).await?;
        }
        let placed = gap.drain(..).map(|(_, goes)| if *goes == Goes::Call { &call } else { &note });
        placements.extend(placed.cloned().chain(row.map(Placement::Row)));
        after = before;
    }
    Ok(placements)
}

/// The calls that earlier appends left after `tail`, as a turn does that ends to ask for approval.
async fn open_calls(
    cx: &mut Context<'_>,
    thread: Thread<'_>,
    gate: &Gate,
    tail: Option<&Written>,
) -> Result<Vec<Entry>> {
    // After a rewind, the entries of the old branch are newer than the calls that it kept.
    let is_fork = thread.fork.is_some();
    if !gate.ends_rowless && !is_fork {
        return Ok(Vec::new());
    }
    let ledger = thread.ledger;
    let with_row =
        Select::new(ledger, thread.entries().and(sql!("{ledger.app_row} <> ''", ledger)), 1);
    let last = with_row.only(&[Col::SEQ]).order_by(&[Col::SEQ], "DESC").first(cx).await?;
    let since = last.filter(|_| !is_fork).map_or(Ok(0), |row| row.get::<i64>(Col::SEQ))?;
    let newest = thread.rowless((None, Order::NewestFirst), gate.last_seq, CHUNK);
    let (rows, _) =
        newest.narrow(sql!("{ledger.seq} > {since}", ledger, since)).up_to(cx, CHUNK).await?;
    let mut entries = rows.iter().map(Entry::read).collect::<Result<Vec<_>>>()?;
    entries.retain(|entry| {
        matches!(&entry.placement, Some(placement @ Placement::Call { before: None, .. })
            if placement.after() == tail.map(|tail| &tail.anchor.mark))
    });
    Ok(entries)
}
