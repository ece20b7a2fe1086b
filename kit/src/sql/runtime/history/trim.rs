//! Trims history.
//!
//! Where the app has a table, the store deletes its own rows. The app's stay in the table unless the
//! model says otherwise, and an entry of the ledger records how far they are out of history.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;

use jiff::Timestamp;

use super::app_rows::{AppRows, CHUNK, Slot};
use super::current::{Current, newest_through};
use super::deletion::delete_rows;
use super::entries::read_message;
use super::gate::{Gate, Identity};
use super::load::message_id;
use super::placement::{Floor, Half, Placement};
use super::reader::{Item, Origin, Progress, Reader};
use super::summary::Trimming;
use super::{ORDER, Thread};
use crate::rows::{ColumnValue, OnConflict, Position};
use crate::runtime::{Message, MessageId, Order, Role, Trim};
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, Column, Removal};
use crate::{Json, Result, Unreadable};

impl Thread<'_> {
    pub(super) async fn trim(self, cx: &mut Context<'_>, keep: u32) -> Result<u64> {
        let Some(rows) = self.app_rows() else {
            let trimmed = self.trim_ledger(cx, keep).await?;
            return self.summary_after_trim(cx, keep).await.map(|()| trimmed);
        };
        self.lock(cx).await?;
        let identity = Identity::assume(cx, &self.messages.access(), self.owner).await?;
        let trimmed = match rows.gate(cx).await? {
            Some(gate) => rows.trim(cx, &gate, keep).await?,
            None => 0,
        };
        identity.restore(cx).await?;
        if keep == 0 {
            self.remove_summary(cx).await?;
        }
        // The sweep finds a summary by its conversation's head.
        if keep == 0 || !self.has_summary(cx).await? {
            self.forget_if_unused(cx).await?;
        }
        Ok(trimmed)
    }

    async fn trim_ledger(self, cx: &mut Context<'_>, keep: u32) -> Result<u64> {
        self.select_head().first(cx).await?;
        let (all, mut trim) = (self.in_order(Order::NewestFirst), Trim::new(keep));
        let mut scan = all.clone().scan((ORDER, Order::NewestFirst), None);
        while !trim.is_settled()
            && let Some(rows) = scan.next(cx).await?
        {
            rows.iter().for_each(|row| pass(&mut trim, &read_message(row)));
        }
        let newest_to_go = all.only(ORDER).order_by(ORDER, "DESC").offset(trim.kept());
        let Some(last) = newest_to_go.first(cx).await? else { return Ok(0) };
        let last = Position::of(&last, ORDER)?;
        cx.delete(
            self.ledger,
            self.entries().and(last.compare(cx.dialect, self.ledger, ORDER, "<=")?),
        )
        .await
    }
}

impl AppRows<'_> {
    pub async fn trim(self, cx: &mut Context<'_>, gate: &Gate, keep: u32) -> Result<u64> {
        let current = Current::open(cx, self, gate.floor.as_ref()).await?;
        let mut floor = current.floor.clone();
        let (mut all, mut trim) = (Vec::new(), Trim::new(keep));
        let mut summary = Trimming::begin(cx, self.thread).await?;
        let collect = |_: &Progress, Item { message, origin }| {
            pass(&mut trim, &message);
            summary.pass(&message);
            all.push(origin);
            ControlFlow::Continue(())
        };
        let start = (Progress::default(), Order::NewestFirst);
        Reader::new(current, i64::MAX).walk(cx, start, CHUNK, collect).await?;
        let (kept, doomed) = all.split_at(trim.kept().min(all.len()));
        if doomed.is_empty() {
            return Ok(0);
        }

        summary.finish(cx, self.thread, kept.len()).await?;

        // A row stays if the app wrote any of it, or if any of it is kept.
        let (mut spared, mut rows, mut entries) = (HashSet::new(), Vec::new(), Vec::new());
        let (thread, ledger) = (self.thread, self.thread.ledger);
        let mut last_rowless = if kept.is_empty() { i64::MAX } else { 0 };
        for origin in doomed.iter().rev() {
            match origin {
                Origin::Row { slot, half, entry } => {
                    if !self.table.chat.trims_app_rows
                        && !entry.as_ref().is_some_and(|(_, ours)| *ours)
                    {
                        spared.insert(&slot.id);
                    }
                    entries.extend(entry.iter().map(|(id, _)| id));
                    floor = Some(slot.mark(*half));
                    rows.push(slot);
                }
                Origin::Ledger { seq, .. } => last_rowless = last_rowless.max(*seq),
            }
        }
        for origin in kept.iter().rev() {
            match origin {
                Origin::Row { slot, .. } => {
                    spared.insert(&slot.id);
                    break;
                }
                Origin::Ledger { id, placement: Some(placement), .. }
                    if placement.after().is_some() =>
                {
                    let mut placement = placement.clone();
                    placement.move_to_start();
                    thread.place_again(cx, id, &placement).await?;
                }
                Origin::Ledger { .. } => {}
            }
        }
        rows.retain(|slot| !spared.contains(&slot.id));
        rows.dedup_by(|one, other| one.id == other.id);
        self.delete(cx, &rows).await?;
        thread.delete_entries(cx, &entries).await?;
        // This takes the old floor too, whose sequence number is 0.
        let rowless =
            sql!("{ledger.app_row} = '' AND {ledger.seq} <= {last_rowless}", ledger, last_rowless);
        cx.delete(ledger, thread.entries().and(rowless)).await?;
        if let Some(floor) = floor
            && let Some(floor) = newest_through(cx, self, &Sql::truth(true), &floor).await?
        {
            self.record_floor(cx, floor).await?;
        }
        Ok(doomed.len() as u64)
    }

    async fn record_floor(self, cx: &mut Context<'_>, floor: Floor) -> Result<()> {
        let (thread, nothing) = (self.thread, Json::unchecked(serde_json::Value::Null));
        let entry =
            Message::new(MessageId::generate(), Role::System, nothing, Timestamp::UNIX_EPOCH);
        let row = thread
            .ledger
            .row(thread.owner, &thread.cells(&entry, 0, Some(&Placement::Floor(floor))))?;
        cx.insert(thread.ledger, &[row], OnConflict::Fail).await
    }

    /// Deletes `rows`, and makes the links to them lead past them.
    pub async fn delete(self, cx: &mut Context<'_>, rows: &[&Slot]) -> Result<()> {
        let table = self.table;
        if let Some(deleter) = table.chat.deleter.as_ref().filter(|_| !rows.is_empty()) {
            let ids = rows
                .iter()
                .map(|slot| message_id(&slot.id, Half::First))
                .collect::<Result<Vec<_>, _>>()?;
            let removal = Removal {
                owner: self.thread.owner,
                conversation: self.thread.conversation,
                ids: Some(&ids),
            };
            return deleter(cx.conn, &removal).await;
        }
        if let Some(column) = table.get(Col::PARENT) {
            self.splice(cx, column, rows.iter().map(|slot| (&slot.id, slot.parent.as_ref())))
                .await?;
        }
        if let Some(column) = table.get(Col::CHILD) {
            self.splice(cx, column, rows.iter().rev().map(|slot| (&slot.id, slot.child.as_ref())))
                .await?;
        }
        for rows in rows.rchunks(CHUNK) {
            delete_rows(
                cx,
                table,
                &self.all(),
                &Vec::from_iter(rows.iter().map(|slot| slot.id.clone())),
            )
            .await?;
        }
        Ok(())
    }

    /// Makes each link in `column` to a doomed row lead to where that row's own links end up.
    /// `doomed` has each row with its link, after the row that the link leads to.
    async fn splice<'s>(
        self,
        cx: &mut Context<'_>,
        column: &Column,
        doomed: impl Iterator<Item = (&'s String, Option<&'s String>)>,
    ) -> Result<()> {
        let (mut ends, mut by_end) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (id, link) in doomed {
            let end = link.and_then(|link| *ends.get(link).unwrap_or(&Some(link)));
            ends.insert(id, end);
            by_end.entry(end).or_default().push(id);
        }
        for (end, ids) in by_end {
            let value = end.map(|end| column.assign(end.to_value())).transpose()?;
            let value = value.map_or_else(|| Sql::raw("NULL"), |(_, value)| value);
            for ids in ids.chunks(CHUNK) {
                let linked = self.all().and(column.is_in(ids.iter().copied()));
                self.set(cx, (&column.quoted, value.clone()), linked).await?;
                if let Some((leaf, parent)) =
                    self.table.chat.leaf_column().zip(self.table.parent.as_ref())
                {
                    let is_doomed = column
                        .list_has(self.table.parent_column(parent, leaf), ids.iter().copied());
                    self.point_parent_at(cx, leaf, end, is_doomed).await?;
                }
            }
        }
        Ok(())
    }
}

fn pass(trim: &mut Trim, message: &Result<Message, Unreadable>) {
    match message {
        _ if trim.is_settled() => {}
        Ok(message) => trim.pass(message),
        Err(_) => trim.pass_unreadable(),
    }
}
