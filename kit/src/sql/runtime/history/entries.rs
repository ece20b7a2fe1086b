//! The ledger's entries of one conversation.

use std::collections::HashSet;

use super::Thread;
use super::app_rows::CHUNK;
use super::placement::Placement;
use crate::rows::{ColumnValue, Value};
use crate::runtime::{Message, Order};
use crate::sql::query::{Context, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::tables::Ledger;
use crate::sql::table::{Cells, Col, TableRow};
use crate::{Json, Result, Unreadable};

/// An entry, where the app has a table of messages.
pub(super) struct Entry {
    pub id: String,
    pub seq: i64,
    /// `None` if it cannot be read, and then neither can the message.
    pub placement: Option<Placement>,
    pub message: Result<Message, Unreadable>,
}

impl Entry {
    pub fn read(row: &TableRow<'_, Ledger>) -> Result<Self> {
        let placement = row.unpack(Col::PLACEMENT);
        let message = placement.as_ref().map_err(Clone::clone).and_then(|_| read_message(row));
        Ok(Self {
            id: row.get(Col::ID)?,
            seq: row.get(Col::SEQ)?,
            placement: placement.ok(),
            message,
        })
    }
}

impl<'a> Thread<'a> {
    pub(super) fn entries(self) -> Sql {
        self.ledger.in_conversation(self.owner, self.conversation)
    }

    /// Its first entries in `order`, with no further filter.
    pub(super) fn in_order(self, order: Order) -> Select<'a, Ledger> {
        Select::new(self.ledger, self.entries(), 1).seeking_from(("order", &self.key()), order)
    }

    /// What its entries have in the first columns of each index.
    pub(super) fn key(self) -> [Value; 2] {
        [self.owner.to_value(), self.conversation.to_value()]
    }

    /// The entries of messages that have no row, past the one at `seq`, up to the one at `last`.
    pub(super) fn rowless(
        self,
        (seq, order): (Option<i64>, Order),
        last: i64,
        limit: usize,
    ) -> Select<'a, Ledger> {
        let (after, through, direction) = match order {
            Order::OldestFirst => (seq.unwrap_or(0).max(0), last, "ASC"),
            Order::NewestFirst => {
                (0, seq.map_or(last, |seq| last.min(seq.saturating_sub(1))), "DESC")
            }
        };
        let ledger = self.ledger;
        let range =
            sql!("{ledger.seq} > {after} AND {ledger.seq} <= {through}", ledger, after, through);
        let filter = self.entries().and(ledger.is(Col::APP_ROW, &String::new())).and(range);
        let first = if order == Order::OldestFirst { after.saturating_add(1) } else { through };
        let start = [&self.key()[..], &[String::new().to_value(), first.to_value()]].concat();
        let select = Select::new(ledger, filter, limit).order_by(&[Col::SEQ], direction);
        select.using(Some("row")).seeking_from(("row", &start), order)
    }

    /// The entries of the app's rows with these `ids`. A row has at most one for each of its halves,
    /// and any older ones were those of a deleted row with the same id.
    pub(super) fn of_rows<'i>(
        self,
        ids: impl IntoIterator<Item = &'i String>,
    ) -> Select<'a, Ledger> {
        let ids = Vec::from_iter(ids);
        let filter = self.entries().and(self.ledger.col(Col::APP_ROW).is_in(ids.iter().copied()));
        let select = Select::new(self.ledger, filter, usize::MAX).using(Some("row"));
        select.seeking_each(("row", &self.key()), ids.iter().map(|id| id.to_value()), 2)
    }

    /// Those of the app's rows with `ids` that the store wrote to.
    pub(super) async fn rows_with_entries(
        self,
        cx: &mut Context<'_>,
        ids: &[String],
    ) -> Result<HashSet<String>> {
        let mut found = HashSet::new();
        for ids in ids.chunks(CHUNK) {
            for row in self.of_rows(ids).only(&[Col::APP_ROW]).all(cx).await? {
                found.insert(row.get(Col::APP_ROW)?);
            }
        }
        Ok(found)
    }

    pub(super) async fn place_again(
        self,
        cx: &mut Context<'_>,
        id: &String,
        placement: &Placement,
    ) -> Result<()> {
        let changes = Cells::new().pack(Col::PLACEMENT, placement);
        cx.update(self.ledger, &changes, self.ledger.is(Col::ID, id)).await.map(drop)
    }

    /// The entry of `message`, which leaves out whatever its row holds.
    pub(super) fn cells(
        self,
        message: &Message,
        seq: i64,
        placement: Option<&Placement>,
    ) -> Cells<Ledger> {
        let row = placement.and_then(|placement| match placement {
            Placement::Row(row) => Some(row),
            _ => None,
        });
        let content = match row.is_none_or(|row| row.keeps_content) {
            true => message.content.clone(),
            false => Json::unchecked(serde_json::Value::Null),
        };
        let metadata =
            message.metadata.clone().filter(|_| row.is_none_or(|row| row.keeps_metadata));
        let cells = Cells::new()
            .set(Col::ID, &message.id)
            .set(Col::CONVERSATION, self.conversation)
            .set(Col::KEY, &message.key)
            .set(Col::ROLE, &message.role)
            .set(Col::CONTENT, &content)
            .set(Col::METADATA, &metadata)
            .set(Col::CREATED_AT, &message.created_at)
            .set(Col::SEQ, &seq);
        let Some(placement) = placement else { return cells };
        let app_row = row.map(|row| row.mark.row.clone()).unwrap_or_default();
        cells.set(Col::APP_ROW, &app_row).pack(Col::PLACEMENT, placement)
    }
}

pub(super) fn read_message(row: &TableRow<'_, Ledger>) -> Result<Message, Unreadable> {
    Ok(Message {
        id: row.get(Col::ID)?,
        key: row.get(Col::KEY)?,
        role: row.get(Col::ROLE)?,
        content: row.get(Col::CONTENT)?,
        metadata: row.get(Col::METADATA)?,
        created_at: row.get(Col::CREATED_AT)?,
    })
}
