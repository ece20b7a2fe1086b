//! Rewinds a table that has branches. No row is deleted: the store starts a branch as the app would.

use super::Thread;
use super::app_rows::{AppRows, CHUNK};
use super::current::Current;
use super::placement::{Mark, Placement};
use super::reader::Origin;
use super::rewind::Parting;
use crate::rows::{ColumnValue, Value};
use crate::runtime::{Message, NewMessage, Order};
use crate::sql::query::Context;
use crate::sql::statement::Sql;
use crate::sql::table::{Cells, Col, Column, Leaf};
use crate::{Result, Written};

/// How a table tells which branch is current.
#[derive(Clone, Copy)]
pub(super) enum Branching<'a> {
    /// Each row points at its current child in this column.
    Child(&'a Column),
    /// This column is true in the rows of the current branch.
    Flag(&'a Column),
    /// The branch is found from its last row.
    Leaf(&'a Leaf),
}

/// Where the next row starts a branch, which the table may not show until that row is written.
#[derive(Clone, Copy)]
pub(super) struct Fork<'a> {
    /// The row that it follows. There is none in place of a conversation's first row.
    pub after: Option<&'a String>,
}

impl<'a> Branching<'a> {
    /// `None` if the table has no branches.
    pub fn of(rows: AppRows<'a>) -> Result<Option<Self>> {
        let table = rows.table;
        let flags =
            Vec::from_iter(table.get(Col::PARENT).iter().flat_map(|_| table.untyped().flags()));
        Ok(match (table.get(Col::CHILD), &table.untyped().chat.leaf, &flags[..]) {
            (Some(child), ..) => Some(Self::Child(child)),
            (_, Some(leaf), _) => Some(Self::Leaf(leaf)),
            (.., []) => None,
            (.., [flag]) => Some(Self::Flag(flag)),
            _ => {
                return Err(rows.cannot_rewind(
                    "has several `visible(… = true)`, so the store cannot tell which marks the \
                     current branch; write the others as `hidden(… = false)`",
                ));
            }
        })
    }
}

impl AppRows<'_> {
    /// Appends `messages` on a new branch, which has all that `parting` keeps.
    pub(super) async fn fork(
        self,
        cx: &mut Context<'_>,
        branching: Branching<'_>,
        parting: &Parting,
        messages: &[NewMessage],
    ) -> Result<Vec<Written<Message>>> {
        self.release_entries(cx, parting).await?;
        let first_left = parting.leaving.iter().rev().find_map(|origin| match origin {
            Origin::Row { slot, half, .. } => Some((slot, slot.mark(*half))),
            Origin::Ledger { .. } => None,
        });
        let Some((slot, left)) = first_left else { return self.thread.append(cx, messages).await };
        if parting.last_kept.as_ref().is_some_and(|kept| kept.row == left.row) {
            return Err(self.cannot_rewind(
                "keeps a question and its answer in one row, so no branch can start between them; \
                 rewind to the question, and append it again",
            ));
        }
        let fork = Fork { after: slot.parent.as_ref() };
        self.leave(cx, branching, &left, fork).await?;
        let written = Thread { fork: Some(fork), ..self.thread }.append(cx, messages).await?;
        if matches!(branching, Branching::Leaf(_)) {
            self.check_left(cx, &left, parting.last_kept.as_ref()).await?;
        }
        Ok(written)
    }

    /// Ends the current branch before the row at `left`, as far as the table can without a new row.
    async fn leave(
        self,
        cx: &mut Context<'_>,
        branching: Branching<'_>,
        left: &Mark,
        fork: Fork<'_>,
    ) -> Result<()> {
        match branching {
            Branching::Child(_) | Branching::Flag(_) if self.table.chat.writer.is_some() => {
                Err(self.cannot_rewind(
                    "is written by a function, so the store cannot change which rows are current",
                ))
            }
            Branching::Child(child) => {
                let before = self.all().and(child.is(left.row.to_value()));
                match self.set(cx, (&child.quoted, Sql::raw("NULL")), before).await? {
                    0 => Err(self.cannot_rewind(
                        "starts each conversation at its first message, so no branch can replace \
                         that; its model needs `parent(root = …)`",
                    )),
                    _ => Ok(()),
                }
            }
            Branching::Flag(flag) => {
                // Rows with no words, such as placeholders, are on the old branch too.
                let (current, onward) =
                    (self.table.visible(true)?, (Some(left), Order::OldestFirst));
                let (slots, _) = self.slots(cx, &current, onward, i32::MAX as usize).await?;
                let off = flag.constant(&Value::Bool(false))?;
                for slots in slots.chunks(CHUNK) {
                    let these = self.among(slots.iter().map(|slot| &slot.id));
                    self.set(cx, (&flag.quoted, off.clone()), these).await?;
                }
                Ok(())
            }
            Branching::Leaf(Leaf::Named(column)) if fork.after.is_some() => {
                self.point_parent_at(cx, column, fork.after, Sql::truth(true)).await
            }
            Branching::Leaf(_) => Ok(()),
        }
    }

    /// Refuses the turn unless the table now shows the new branch.
    async fn check_left(
        self,
        cx: &mut Context<'_>,
        left: &Mark,
        kept: Option<&Mark>,
    ) -> Result<()> {
        let marks = Vec::from_iter([left].into_iter().chain(kept));
        let current = Current::open(cx, self, None).await?.find(cx, &marks).await?;
        if !current.contains_key(&left.row) && kept.is_none_or(|it| current.contains_key(&it.row)) {
            return Ok(());
        }
        Err(self.cannot_rewind(match self.table.chat.writer {
            Some(_) => {
                "does not show the new branch; the turn must append a message, and the model's \
                 `write` function must link it to `previous`"
            }
            None => {
                "shows a branch only by its last row, so the turn must also append the words of \
                 the user or the assistant"
            }
        }))
    }

    /// The entries of the old branch stay, for an app that goes back to it, but give up their keys.
    /// Those with no row that hang on the last row which is kept would stay in history, and are deleted.
    async fn release_entries(self, cx: &mut Context<'_>, parting: &Parting) -> Result<()> {
        let oldest_first = parting.leaving.iter().rev();
        let before_any_row = oldest_first.map_while(|origin| match origin {
            Origin::Ledger { id, placement, .. } => Some((id, placement)),
            Origin::Row { .. } => None,
        });
        // A result must not stay on the old branch if its call moves to the new one.
        let stays = |placement: &Option<Placement>| {
            matches!(placement, Some(Placement::Call { before: Some(_), .. }))
                && parting.kept_calls.is_empty()
        };
        let doomed = before_any_row.filter(|(_, placement)| !stays(placement)).map(|(id, _)| id);
        self.thread.delete_entries(cx, &Vec::from_iter(doomed)).await?;

        let (ledger, no_key) = (self.thread.ledger, Cells::new().set(Col::KEY, &Value::Null));
        for ids in Vec::from_iter(parting.leaving.iter().filter_map(Origin::entry_id)).chunks(CHUNK)
        {
            cx.update(ledger, &no_key, ledger.col(Col::ID).is_in(ids.iter().copied())).await?;
        }
        Ok(())
    }
}
