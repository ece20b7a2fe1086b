//! Where a worker gets its work.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::runtime::{
    ClaimRequest, Claims, Direction, Lease, QueueName, Renewal, RuntimeStore, Settled, Settlement,
    Turn,
};
use crate::{Batch, Error, Json, Result, Scope};

/// What the loop needs of a store, in the terms of the queues.
#[async_trait]
pub(super) trait Source: Send + Sync {
    async fn claim(&self, request: ClaimRequest) -> Result<Claims>;

    async fn renew(&self, leases: Batch<Lease>, length: Duration) -> Result<Vec<Renewal>>;

    async fn settle(&self, settlements: Batch<Settlement>) -> Result<Vec<Settled>>;

    async fn commit(&self, lease: &Lease, product: Product) -> Result<()>;

    async fn has_open(&self, queue: &QueueName) -> Result<bool>;
}

/// What is stored with a completion.
#[derive(Clone)]
pub(super) enum Product {
    Turn(Turn),
    Result(Json),
}

/// The queues of one direction.
pub(super) struct Queues(pub Arc<dyn RuntimeStore>, pub Direction);

#[async_trait]
impl Source for Queues {
    async fn claim(&self, request: ClaimRequest) -> Result<Claims> {
        self.0.claim(self.1, request).await
    }

    async fn renew(&self, leases: Batch<Lease>, length: Duration) -> Result<Vec<Renewal>> {
        self.0.renew(leases, length).await
    }

    async fn settle(&self, settlements: Batch<Settlement>) -> Result<Vec<Settled>> {
        self.0.settle(settlements).await
    }

    async fn commit(&self, lease: &Lease, product: Product) -> Result<()> {
        match product {
            Product::Turn(turn) => self.0.commit_turn(lease, turn).await.map(drop),
            Product::Result(_) => Err(Error::invalid("result", "only a task has one")),
        }
    }

    async fn has_open(&self, queue: &QueueName) -> Result<bool> {
        let stats = self.0.queue_stats(self.1, &Scope::All, queue).await?;
        Ok(stats.pending + stats.leased > 0)
    }
}
