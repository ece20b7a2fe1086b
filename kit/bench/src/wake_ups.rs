//! How soon an idle worker hears of an event, and what telling it costs.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use storewright::prelude::*;
use storewright::sql::Options;
use storewright_seaorm::SeaOrmStore;

use crate::report::{Report, median, paired};
use crate::server::{CONNECTIONS, Scratch, sea_orm};
use crate::{child, load};

/// By then a worker's polls are as far apart as they get.
const LONG_IDLE: Duration = Duration::from_secs(2);
const SAMPLES: usize = 9;
const ENQUEUES: usize = 2_000;

pub async fn measure(scratch: &Scratch, rounds: usize, report: &mut Report) -> Result<()> {
    let store = child::fresh_store(scratch).await?;
    let (_child, mut lines) = child::spawn(scratch, "latency")?;
    let mut delays = Vec::new();
    for event in 0..SAMPLES {
        tokio::time::sleep(LONG_IDLE).await;
        let mut item = load::event(event, event)?;
        item.payload = Json::encode(&Timestamp::now())?;
        store.enqueue_inbound(&load::owner()?, item).await?;
        delays.push(child::number(&mut lines).await?);
    }
    report.at_most(
        "ms from an enqueue to another process's long-idle handler",
        median(delays),
        25.0,
    );

    let silent = Options::new().without_wake_ups();
    let stores = [store, SeaOrmStore::with_options(sea_orm(&scratch.url).await?, silent)?];
    let (mut rates, mut next) = ([Vec::new(), Vec::new()], 0);
    for round in 0..rounds * 2 {
        for which in [round % 2, 1 - round % 2] {
            rates[which].push(enqueue_singly(&stores[which], next).await?);
            next += ENQUEUES;
        }
    }
    report.note("single enqueues/s", median(rates[0].clone()));
    report.at_least("single enqueues with wake-ups / without", paired(&rates[0], &rates[1]), 0.9);
    Ok(())
}

/// The other process listens and hears of these, but they are for a queue that it does not serve.
async fn enqueue_singly(store: &SeaOrmStore, first: usize) -> Result<f64> {
    let (owner, start) = (load::owner()?, Instant::now());
    let enqueue = async |event: usize| {
        let (conversation, key) = (load::spread(event).to_string(), event.to_string());
        store.enqueue_event(&owner, "unserved", conversation, key, event).await.map(drop)
    };
    let events = stream::iter(first..first + ENQUEUES).map(Ok);
    events.try_for_each_concurrent(CONNECTIONS as usize, enqueue).await?;
    Ok(ENQUEUES as f64 / start.elapsed().as_secs_f64())
}
