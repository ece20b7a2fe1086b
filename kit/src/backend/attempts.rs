//! What a conversation's stream needs to know of the items that write to it.

use std::collections::HashMap;

use async_trait::async_trait;

use crate::runtime::{ItemId, Lease, LeaseMark};
use crate::{Result, RunId};

/// Where an inbound item stands, as of one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// With the lease that holds it, if one does. That may have run out.
    Open(Option<LeaseMark>),
    /// With the lease that completed it, if that is known.
    Done(Option<LeaseMark>),
    Dead,
    Cancelled,
}

#[async_trait]
pub(crate) trait Attempts: Send {
    /// Keeps `lease` as it is until the transaction ends, or fails because it has ended.
    async fn hold(&mut self, lease: &Lease) -> Result<()>;

    /// The run of the item that `lease` holds.
    async fn run_of(&mut self, lease: &Lease) -> Result<RunId>;

    /// Where each of `items` stands. One that is no longer stored is left out.
    async fn standings(&mut self, items: &[ItemId]) -> Result<HashMap<ItemId, Standing>>;
}
