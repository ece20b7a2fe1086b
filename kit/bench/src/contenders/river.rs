//! River's Rust client, which keeps no order.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;
use riverqueue::migrate::PostgresMigrator;
use riverqueue::{BoxError, Client, Job, JobArgs, QueueConfig, WorkContext, WorkOutcome, Workers};
use serde::{Deserialize, Serialize};

use super::{HANDLED, finished};
use crate::load::EVENTS;
use crate::server::{CONNECTIONS, Scratch, sea_orm};

#[derive(Clone, Debug, Deserialize, JobArgs, Serialize)]
#[river(kind = "event")]
struct Event {
    event: usize,
}

async fn handle(_: WorkContext, _: Job<Event>) -> Result<WorkOutcome, BoxError> {
    HANDLED.fetch_add(1, Ordering::Relaxed);
    Ok(WorkOutcome::Complete)
}

pub async fn drain(scratch: &Scratch, batch: usize) -> Result<f64> {
    let pool = sea_orm(&scratch.url).await?.get_postgres_connection_pool().clone();
    PostgresMigrator::new(pool.clone()).migrate_up().await?;
    let mut workers = Workers::new();
    workers.add_fn(handle)?;
    // It has no size of batch, and fetches as many jobs as it has workers free.
    let queue = QueueConfig::new(batch * CONNECTIONS as usize)
        .with_fetch_cooldown(Duration::from_millis(1))
        .with_fetch_poll_interval(Duration::from_millis(5));
    let client = Client::builder(pool.clone()).workers(workers).queue("default", queue).build()?;
    for start in (0..EVENTS).step_by(1_000) {
        client.insert_many((start..start + 1_000).map(|event| Event { event })).await?;
    }
    scratch.settle().await?;
    let mut run = client.start()?;
    let rate = finished(scratch, EVENTS, "river_job WHERE state <> 'completed'").await;
    run.stop().await?;
    pool.close().await;
    rate
}
