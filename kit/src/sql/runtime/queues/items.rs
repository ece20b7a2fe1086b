//! Items as rows.

use jiff::Timestamp;

use super::Tables;
use crate::runtime::{Item, ItemState, Lease, LeaseToken, Receipt};
use crate::sql::query::{Cx, NewRow, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Cells, Record};
use crate::{FailureText, Result, Unreadable};

/// In `settled_by`: the item died with its effects unknown, which a claim must still say after a
/// requeue.
pub(super) const VANISHED: &str = "vanished";

/// How an item finishes.
pub(in crate::sql::runtime) enum Ending<'a> {
    Done { by: Option<Completion>, receipt: Option<&'a Receipt> },
    Dead { error: &'a FailureText, vanished: bool },
    Cancelled,
}

/// The call and the lease that completed an item, kept so that a repeat can be told.
#[derive(Clone, Copy)]
pub(in crate::sql::runtime) enum Completion {
    Settled(LeaseToken),
    Turn(LeaseToken),
}

impl Completion {
    pub fn text(self) -> String {
        match self {
            Self::Settled(token) => format!("settle:{token}"),
            Self::Turn(token) => format!("turn:{token}"),
        }
    }
}

/// A state as it is stored. Whether an open item is leased is for its lane to say.
pub(super) fn stored(state: ItemState) -> &'static str {
    match state {
        ItemState::Pending | ItemState::Leased => "open",
        ItemState::Done => "done",
        ItemState::Dead => "dead",
        ItemState::Cancelled => "cancelled",
    }
}

/// The cells of `state`, and of the app's status that follows it.
pub(super) fn state_cells(state: ItemState) -> Cells {
    let status = if state.is_open() { "pending" } else { stored(state) };
    Cells::new().set("state", &stored(state).to_owned()).set("status", &status.to_owned())
}

/// The item in `row`, as if nobody held it.
pub(super) fn read(row: &Record<'_>) -> Result<Item, Unreadable> {
    let state = row.get::<String>("state")?;
    let states = [ItemState::Pending, ItemState::Done, ItemState::Dead, ItemState::Cancelled];
    let receipt = row.get::<Option<_>>("provider")?.zip(row.get("provider_message_id")?);
    Ok(Item {
        id: row.get("id")?,
        owner: row.owner()?,
        queue: row.get("queue")?,
        conversation: row.get("conversation")?,
        key: row.get("key")?,
        payload: if row.get("compacted")? { None } else { Some(row.get("payload")?) },
        state: (states.into_iter().find(|known| stored(*known) == state))
            .ok_or_else(|| row.unreadable("state", "holds no known state"))?,
        attempts: row.get("attempts")?,
        max_attempts: row.get("max_attempts")?,
        last_error: row.get("last_error")?,
        created_at: row.get("created_at")?,
        finished_at: row.get("finished_at")?,
        receipt: receipt.map(|(provider, id)| Receipt::new(provider, id)),
        deliveries: Vec::new(),
    })
}

/// `item` as leased. The lease says where it belongs, whatever the app has done to its row.
pub(super) fn under(lease: &Lease, item: Item) -> Item {
    let Lease { owner, queue, conversation, .. } = lease.clone();
    Item { owner, queue, conversation, state: ItemState::Leased, ..item }
}

impl<'t> Tables<'t> {
    /// The row of a new item at the place `seq` of `lane`.
    pub fn row(&self, item: &Item, lane: &str, seq: i64) -> Result<NewRow> {
        let cells = state_cells(ItemState::Pending)
            .set("id", &item.id)
            .set("queue", &item.queue)
            .set("conversation", &item.conversation)
            .set("key", &item.key)
            .set("payload", &item.payload)
            .set("lane", &lane.to_owned())
            .set("seq", &seq)
            .set("attempts", &0_u16)
            .set("max_attempts", &item.max_attempts)
            .set("compacted", &false)
            .set("created_at", &item.created_at);
        self.items.row(&item.owner, &cells)
    }

    /// The state is a literal, so that a partial index can serve it.
    pub fn in_state(&self, state: ItemState) -> Sql {
        sql!("{items.state} = '{state}'", items = self.items, state = stored(state))
    }

    pub fn at(&self, lane: &str, seq: i64) -> Sql {
        self.items.is("lane", &lane.to_owned()).and(self.items.is("seq", &seq))
    }

    /// The open items of `lane` from the place `from` on, in order.
    pub fn open_from(&self, lane: &str, from: i64, limit: usize) -> Select<'t> {
        let filter = sql!(
            "{in_lane} AND {items.seq} >= {from} AND {open}",
            in_lane = self.items.is("lane", &lane.to_owned()),
            items = self.items,
            from,
            open = self.in_state(ItemState::Pending),
        );
        Select::new(self.items, filter, limit).order_by(&["seq"], "ASC")
    }

    /// Records how the items that match `filter` ended. The caller moves their lane on.
    pub async fn finish(
        &self,
        cx: &mut Cx<'_>,
        filter: Sql,
        ending: Ending<'_>,
        attempts: u16,
        now: Timestamp,
    ) -> Result<()> {
        let changes = match ending {
            Ending::Done { by, receipt } => {
                let done =
                    state_cells(ItemState::Done).set("settled_by", &by.map(Completion::text));
                receipt.map_or(done.clone(), |receipt| {
                    done.set("provider", &receipt.provider)
                        .set("provider_message_id", &receipt.message_id)
                })
            }
            Ending::Dead { error, vanished } => state_cells(ItemState::Dead)
                .set("last_error", error)
                .set("settled_by", &vanished.then(|| VANISHED.to_owned())),
            Ending::Cancelled => state_cells(ItemState::Cancelled),
        };
        let changes = changes.set("attempts", &attempts).set("finished_at", &now);
        cx.update(self.items, &changes, filter).await.map(drop)
    }
}
