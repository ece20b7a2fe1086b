//! Tells a conversation's stream what has become of the items that write to it.

use std::collections::HashMap;

use async_trait::async_trait;

use super::queues::{self, Tables};
use crate::backend::{Attempts, Standing};
use crate::limits::BATCH_ITEMS;
use crate::runtime::{Direction, ItemId, Lease, LeaseToken};
use crate::sql::backend::SqlTx;
use crate::sql::query::Select;
use crate::sql::statement::sql;
use crate::sql::store::hold_lease;
use crate::sql::table::{Col, TableRow, tables};
use crate::{Error, Result, RunId};

/// The name under which the token of an item's lane is selected.
const HOLDER: &str = "(holder)";

#[async_trait]
impl Attempts for SqlTx<'_, '_> {
    async fn hold(&mut self, lease: &Lease) -> Result<()> {
        hold_lease(self.cx, lease).await
    }

    async fn run_of(&mut self, lease: &Lease) -> Result<RunId> {
        let item = queues::item(self.cx, lease.direction, &lease.owner, lease.item).await?;
        Ok(item.ok_or(Error::LeaseLost)?.run())
    }

    /// An item and its lane are read in one statement. Read apart, a commit between the two would
    /// look like an attempt that was given up.
    async fn standings(&mut self, ids: &[ItemId]) -> Result<HashMap<ItemId, Standing>> {
        let Tables { items, lanes, .. } = Tables::of(self.cx, Direction::Inbound);
        let mut standings = HashMap::new();
        for ids in ids.chunks(BATCH_ITEMS) {
            let holder = sql!("CASE WHEN {lanes.item} IS NOT NULL THEN {lanes.token} END", lanes);
            let (holder, reader) = lanes.col(Col::TOKEN).select(holder);
            let select = Select::new(items, items.col(Col::ID).is_in(ids), ids.len())
                .only(&[Col::ID, Col::STATE, Col::SETTLED_BY])
                .join(sql!("LEFT JOIN {lanes} ON {lanes.id} = {items.lane}", lanes, items))
                .extra(Col::extra(HOLDER), holder, reader);
            standings.extend(select.all(self.cx).await?.iter().filter_map(standing));
        }
        Ok(standings)
    }
}

/// A damaged row has none, so that it fails no other conversation's readers.
fn standing(row: &TableRow<'_, tables::Items>) -> Option<(ItemId, Standing)> {
    let standing = match row.get::<String>(Col::STATE).ok()?.as_str() {
        "open" | "later" => Standing::Open(row.get(Col::extra(HOLDER)).ok().map(LeaseToken::mark)),
        "done" => {
            let completion: String = row.get(Col::SETTLED_BY).unwrap_or_default();
            let token = completion.split([':', ' ']).find_map(|part| part.parse().ok());
            Standing::Done(token.map(LeaseToken::mark))
        }
        "dead" => Standing::Dead,
        "cancelled" => Standing::Cancelled,
        _ => return None,
    };
    Some((row.get(Col::ID).ok()?, standing))
}
