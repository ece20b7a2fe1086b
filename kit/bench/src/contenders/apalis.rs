//! apalis-postgres, which keeps no order.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, bail};
use apalis::prelude::*;
use apalis_postgres::{Config, PostgresStorage};
use serde_json::Value;

use super::{HANDLED, finished};
use crate::load::{EVENTS, payload};
use crate::server::{CONNECTIONS, Scratch, sea_orm};

async fn handle(_: Value) {
    HANDLED.fetch_add(1, Ordering::Relaxed);
}

pub async fn drain(scratch: &Scratch, batch: usize) -> Result<f64> {
    let pool = sea_orm(&scratch.url).await?.get_postgres_connection_pool().clone();
    PostgresStorage::setup(&pool).await?;
    let config = Config::default().queue("events").batch_size(batch).lock_tasks(false);
    let storage = || PostgresStorage::<Value>::new(&pool).with_config(config.clone());
    storage().push_bulk((0..EVENTS).map(payload).collect()).await?;
    scratch.settle().await?;
    // A worker has one fetch in flight, so several are needed to use the connections.
    let mut workers = tokio::task::JoinSet::new();
    for number in 0..CONNECTIONS / 2 {
        let backend = storage().poll_with_interval(Duration::from_millis(5));
        workers.spawn(
            WorkerBuilder::new(format!("worker-{number}")).backend(backend).build(handle).run(),
        );
    }
    let rate = tokio::select! {
        rate = finished(scratch, EVENTS, "apalis.jobs WHERE status <> 'Done'") => rate?,
        stopped = workers.join_next() => bail!("an apalis worker stopped: {stopped:?}"),
    };
    workers.shutdown().await;
    pool.close().await;
    Ok(rate)
}
