//! Drains events with awa at `DATABASE_URL`, and prints how many that is a second.
//!
//! The arguments are the events, the batch size and the connections. The clock stops at the last
//! handler, so awa's last completions are not charged to it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use awa::{Client, JobArgs, JobResult, QueueConfig};
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgPoolOptions;

const PATIENCE: Duration = Duration::from_secs(20);

static HANDLED: AtomicUsize = AtomicUsize::new(0);

#[derive(Deserialize, JobArgs, Serialize)]
struct Event {
    event: usize,
}

#[tokio::main]
async fn main() -> Result<()> {
    let numbers = std::env::args().skip(1).map(|number| number.parse());
    let [events, batch, connections] = numbers.collect::<Result<Vec<u32>, _>>()?[..] else {
        bail!("give the events, the batch size and the connections");
    };
    // Its listener and its leader each keep a connection to themselves.
    let pool = PgPoolOptions::new().max_connections(connections + 2).test_before_acquire(false);
    let pool = pool.connect(&std::env::var("DATABASE_URL")?).await?;
    awa::migrations::run(&pool).await?;
    let client = || {
        let queue = QueueConfig {
            max_workers: batch * connections,
            claim_batch_size: batch as usize,
            poll_interval: Duration::from_millis(5),
            ..QueueConfig::default()
        };
        let handle = |_: Event, _: &_| async {
            HANDLED.fetch_add(1, Ordering::Relaxed);
            Ok(JobResult::Completed)
        };
        Client::builder(pool.clone()).queue("default", queue).register(handle).build()
    };
    // A first start on an empty database turns on its faster storage.
    let first = client()?;
    first.start().await?;
    first.shutdown(PATIENCE).await;

    let jobs = (0..events as usize).map(|event| awa::model::insert::params(&Event { event }));
    awa::insert_many_copy_from_pool(&pool, &jobs.collect::<Result<Vec<_>, _>>()?).await?;
    sqlx::raw_sql("VACUUM ANALYZE").execute(&pool).await?;
    let client = client()?;
    client.start().await?;
    let start = Instant::now();
    while HANDLED.load(Ordering::Relaxed) < events as usize && start.elapsed() < PATIENCE {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    println!("{}", HANDLED.load(Ordering::Relaxed) as f64 / start.elapsed().as_secs_f64());
    client.shutdown(PATIENCE).await;
    Ok(())
}
