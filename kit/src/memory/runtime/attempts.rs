//! Tells a conversation's stream what has become of the items that write to it.

use std::collections::HashMap;

use async_trait::async_trait;

use super::items::{Hold, Row};
use crate::backend::{Attempts, Standing};
use crate::memory::tables::MemoryTx;
use crate::runtime::{ItemId, ItemState, Lease};
use crate::{Error, Result, RunId};

#[async_trait]
impl Attempts for MemoryTx<'_> {
    async fn hold(&mut self, lease: &Lease) -> Result<()> {
        self.data.runtime.holds(lease).then_some(()).ok_or(Error::LeaseLost)
    }

    async fn run_of(&mut self, lease: &Lease) -> Result<RunId> {
        Ok(self.data.runtime.inbound.held(lease).ok_or(Error::LeaseLost)?.item.run())
    }

    async fn standings(&mut self, items: &[ItemId]) -> Result<HashMap<ItemId, Standing>> {
        let rows = items.iter().filter_map(|id| self.data.runtime.inbound.row(*id));
        Ok(rows.map(|row| (row.item.id, standing(row))).collect())
    }
}

fn standing(row: &Row) -> Standing {
    match (row.item.state, &row.hold) {
        (ItemState::Dead, _) => Standing::Dead,
        (ItemState::Cancelled, _) => Standing::Cancelled,
        (ItemState::Done, Hold::Completed(lease) | Hold::Committed(lease)) => {
            Standing::Done(Some(lease.token.mark()))
        }
        (ItemState::Done, _) => Standing::Done(None),
        (_, Hold::Current(lease)) => Standing::Open(Some(lease.token.mark())),
        _ => Standing::Open(None),
    }
}
