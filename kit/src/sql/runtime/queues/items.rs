//! Items as rows.

use jiff::Timestamp;

use super::Tables;
use super::lanes::lane_of;
use super::notes::Notes;
use crate::runtime::{ChildOutcome, Item, ItemState, Lease, LeaseToken, Receipt};
use crate::sql::query::{Context, NewRow, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::child_of_lane;
use crate::sql::table::{Cells, Col, TableRow, tables};
use crate::{FailureText, Json, Result, Unreadable};

/// How an item finishes.
pub(in crate::sql::runtime) enum Ending<'a> {
    Done { by: Option<Completion>, receipt: Option<&'a Receipt> },
    Dead { error: &'a FailureText, notes: Notes },
    Cancelled,
}

/// The call and the lease that completed an item, kept so that a repeat can be told.
#[derive(Clone, Copy)]
pub(in crate::sql::runtime) enum Completion {
    Settled(LeaseToken),
    Turn(LeaseToken),
}

impl Ending<'_> {
    pub fn cells(self, attempts: u16, now: Timestamp) -> Cells<tables::Items> {
        let changes = match self {
            Self::Done { by, receipt } => {
                let done =
                    state_cells(ItemState::Done).set(Col::SETTLED_BY, &by.map(Completion::text));
                receipt.map_or(done.clone(), |receipt| {
                    done.set(Col::PROVIDER, &receipt.provider)
                        .set(Col::PROVIDER_MESSAGE_ID, &receipt.message_id)
                })
            }
            Self::Dead { error, notes } => {
                notes.cells().with(&state_cells(ItemState::Dead)).set(Col::LAST_ERROR, error)
            }
            Self::Cancelled => state_cells(ItemState::Cancelled),
        };
        changes.set(Col::ATTEMPTS, &attempts).set(Col::FINISHED_AT, &now)
    }

    /// How a child that finishes in this way, with no turn, has ended.
    pub fn outcome(&self) -> ChildOutcome {
        match self {
            Self::Done { .. } => ChildOutcome::Done(Json::null()),
            Self::Dead { error, .. } => ChildOutcome::Dead((*error).clone()),
            Self::Cancelled => ChildOutcome::Cancelled,
        }
    }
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
        ItemState::Scheduled => "later",
        ItemState::Done => "done",
        ItemState::Dead => "dead",
        ItemState::Cancelled => "cancelled",
    }
}

/// The cells of `state`, and of the app's status that follows it.
pub(super) fn state_cells(state: ItemState) -> Cells<tables::Items> {
    let status =
        if state.is_open() || state == ItemState::Scheduled { "pending" } else { stored(state) };
    Cells::new().set(Col::STATE, &stored(state).to_owned()).set(Col::STATUS, &status.to_owned())
}

/// The item in `row`, as if nobody held it.
pub(in crate::sql::runtime) fn read(row: &TableRow<'_, tables::Items>) -> Result<Item, Unreadable> {
    let state = row.get::<String>(Col::STATE)?;
    let states = [
        ItemState::Pending,
        ItemState::Scheduled,
        ItemState::Done,
        ItemState::Dead,
        ItemState::Cancelled,
    ];
    let receipt = row.get::<Option<_>>(Col::PROVIDER)?.zip(row.get(Col::PROVIDER_MESSAGE_ID)?);
    Ok(Item {
        id: row.get(Col::ID)?,
        owner: row.owner()?,
        queue: row.get(Col::QUEUE)?,
        conversation: row.get(Col::CONVERSATION)?,
        key: row.get(Col::KEY)?,
        payload: if row.get(Col::COMPACTED)? { None } else { Some(row.get(Col::PAYLOAD)?) },
        state: (states.into_iter().find(|known| stored(*known) == state))
            .ok_or_else(|| row.unreadable(Col::STATE, "holds no known state"))?,
        attempts: row.get(Col::ATTEMPTS)?,
        max_attempts: row.get(Col::MAX_ATTEMPTS)?,
        last_error: row.get(Col::LAST_ERROR)?,
        created_at: row.get(Col::CREATED_AT)?,
        finished_at: row.get(Col::FINISHED_AT)?,
        receipt: receipt.map(|(provider, id)| Receipt::new(provider, id)),
        deliveries: Vec::new(),
        trace: row.get(Col::TRACEPARENT).unwrap_or_default(),
        is_child: row.get::<String>(Col::LANE).is_ok_and(|lane| child_of_lane(&lane).is_some()),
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
        let cells = state_cells(item.state)
            .set(Col::ID, &item.id)
            .set(Col::QUEUE, &item.queue)
            .set(Col::CONVERSATION, &item.conversation)
            .set(Col::KEY, &item.key)
            .set(Col::PAYLOAD, &item.payload)
            .set(Col::LANE, &lane.to_owned())
            .set(Col::SEQ, &seq)
            .set(Col::ATTEMPTS, &0_u16)
            .set(Col::MAX_ATTEMPTS, &item.max_attempts)
            .set(Col::COMPACTED, &false)
            .set(Col::CREATED_AT, &item.created_at);
        // A trace only helps to look at an item, so a table that has no place for one takes the item without.
        let trace = item.trace.clone().filter(|_| self.items.get(Col::TRACEPARENT).is_some());
        self.items.row(&item.owner, &cells.set(Col::TRACEPARENT, &trace))
    }

    /// The state is a literal, so that a partial index can serve it.
    pub fn in_state(&self, state: ItemState) -> Sql {
        sql!("{items.state} = '{state}'", items = self.items, state = stored(state))
    }

    /// For items that are found by their lane. No index can serve this test. PostgreSQL would otherwise read
    /// every open item's entry in the index of states for each lane, once its statistics say that few are open.
    pub fn is_open(&self) -> Sql {
        sql!("CASE WHEN {open} THEN 0 ELSE 1 END <> 1", open = self.in_state(ItemState::Pending))
    }

    pub fn at(&self, lane: &str, seq: i64) -> Sql {
        self.items.is(Col::LANE, &lane.to_owned()).and(self.items.is(Col::SEQ, &seq))
    }

    /// The item that `lease` holds. Its id is named too, in case a restore has left two in one place.
    pub fn leased_at(&self, lease: &Lease, seq: i64) -> Sql {
        self.at(&lane_of(lease), seq).and(self.items.is(Col::ID, &lease.item))
    }

    /// The notes on the item that matches `filter`.
    pub async fn notes(&self, cx: &mut Context<'_>, filter: Sql) -> Result<Notes> {
        let item = Select::new(self.items, filter, 1).only(&[Col::ID, Col::SETTLED_BY]);
        Ok(item.first(cx).await?.as_ref().map(Notes::read).unwrap_or_default())
    }

    /// The open items of `lane` from the place `from` on, in order.
    pub fn open_from(&self, lane: &str, from: i64, limit: usize) -> Select<'t, tables::Items> {
        let filter = sql!(
            "{in_lane} AND {items.seq} >= {from} AND {open}",
            in_lane = self.items.is(Col::LANE, &lane.to_owned()),
            items = self.items,
            from,
            open = self.is_open(),
        );
        Select::new(self.items, filter, limit).order_by(&[Col::SEQ], "ASC")
    }

    /// Records how the items that match `filter` ended. The caller moves their lane on.
    pub async fn finish(
        &self,
        cx: &mut Context<'_>,
        filter: Sql,
        ending: Ending<'_>,
        attempts: u16,
        now: Timestamp,
    ) -> Result<()> {
        cx.update(self.items, &ending.cells(attempts, now), filter).await.map(drop)
    }
}
