//! graphile_worker, with one named queue for each conversation, which is how it keeps order.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;
use graphile_worker::{
    IntoTaskHandlerResult, JobSpec, LocalQueueConfig, RawJobSpec, TaskHandler, WorkerContext,
    WorkerOptions,
};

use super::{HANDLED, finished};
use crate::load::{EVENTS, Event, payload, spread};
use crate::server::{CONNECTIONS, Scratch, sea_orm};

impl TaskHandler for Event {
    const IDENTIFIER: &'static str = "event";

    async fn run(self, _: WorkerContext) -> impl IntoTaskHandlerResult {
        HANDLED.fetch_add(1, Ordering::Relaxed);
    }
}

pub async fn drain(scratch: &Scratch, batch: usize) -> Result<f64> {
    let pool = sea_orm(&scratch.url).await?.get_postgres_connection_pool().clone();
    let options = WorkerOptions::default().pg_pool(pool.clone()).define_job::<Event>();
    let options = options.listen_os_shutdown_signals(false);
    let options = match batch {
        1 => options.concurrency(CONNECTIONS as usize),
        _ => options
            .concurrency(batch)
            .poll_interval(Duration::from_millis(5))
            .local_queue(LocalQueueConfig::default().with_size(batch))
            .complete_job_batch_delay(Duration::from_millis(1)),
    };
    let worker = options.init().await?;
    let job = |event| RawJobSpec {
        identifier: Event::IDENTIFIER.to_owned(),
        payload: payload(event),
        spec: JobSpec { queue_name: Some(spread(event).to_string()), ..JobSpec::default() },
    };
    worker.create_utils().add_raw_jobs(&(0..EVENTS).map(job).collect::<Vec<_>>()).await?;
    scratch.settle().await?;
    let work = async {
        if batch == 1 {
            worker.run_once().await?
        } else {
            worker.run().await?
        }
        anyhow::Ok(())
    };
    let watch = async {
        let rate = finished(scratch, EVENTS, "graphile_worker._private_jobs").await;
        worker.request_shutdown();
        rate
    };
    let ((), rate) = tokio::try_join!(work, watch)?;
    pool.close().await;
    Ok(rate)
}
