//! What an old snapshot, such as a backup's, does to a claim.

use std::time::Duration;

use anyhow::Result;
use storewright::prelude::*;
use storewright::worker::Worker;

use crate::load;
use crate::report::{Report, median};
use crate::scale::{self, SAMPLES};
use crate::server::{Scratch, connect};

const EVENTS: usize = 25_000;
/// It is short, so that the ends of the old leases have passed when the claims are timed.
const LEASE: Duration = Duration::from_secs(2);

pub async fn measure(scratch: &Scratch, report: &mut Report) -> Result<()> {
    scratch.reset().await?;
    let (fresh, worn) =
        (scale::store(scratch, "fresh_").await?, scale::store(scratch, "worn_").await?);
    load::enqueue(&fresh, 0..load::CONVERSATIONS, load::spread).await?;
    load::drain(fresh.clone(), 32, load::CONVERSATIONS).await?;
    load::enqueue(&worn, 0..EVENTS, load::spread).await?;
    scratch.settle().await?;

    let old = connect(&scratch.url).await?;
    old.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await?;
    let worker = Worker::inbound(worn.clone(), load::queue()?, |_| async { Ok(Turn::new()) });
    load::rate(worker.lease(LEASE), EVENTS).await?;
    tokio::time::sleep(LEASE).await;

    let mut times = [Vec::new(), Vec::new()];
    for event in EVENTS..EVENTS + SAMPLES {
        for (store, times) in [&fresh, &worn].into_iter().zip(&mut times) {
            load::enqueue(store, event..event + 1, load::spread).await?;
            times.push(scale::claim(store).await?);
        }
    }
    let [fresh, worn] = times.map(median);
    report.at_most(
        "time of a claim behind an old snapshot after 25k events / fresh",
        worn / fresh,
        3.0,
    );
    Ok(())
}
