//! A plain, unordered `SKIP LOCKED` queue on the bare driver: lease, then mark done.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use tokio_postgres::Client;

use crate::load::{EVENTS, payload};
use crate::server::{CONNECTIONS, Scratch, connect};

const TABLE: &str = "
    CREATE TABLE job (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        payload text NOT NULL,
        available_at timestamptz DEFAULT now(),
        finished_at timestamptz
    );
    CREATE INDEX ON job (available_at) WHERE available_at IS NOT NULL";

pub async fn drain(scratch: &Scratch, batch: usize) -> Result<f64> {
    scratch.client.batch_execute(TABLE).await?;
    let payloads: Vec<_> = (0..EVENTS).map(|event| payload(event).to_string()).collect();
    scratch
        .client
        .execute("INSERT INTO job (payload) SELECT unnest($1::text[])", &[&payloads])
        .await?;
    scratch.settle().await?;
    let clients = try_join_all((0..CONNECTIONS).map(|_| connect(&scratch.url))).await?;
    let start = Instant::now();
    for worker in
        try_join_all(clients.into_iter().map(|client| tokio::spawn(work(client, batch)))).await?
    {
        worker?;
    }
    let rate = EVENTS as f64 / start.elapsed().as_secs_f64();
    ensure!(scratch.count("job WHERE finished_at IS NULL").await? == 0, "the floor left jobs");
    Ok(rate)
}

async fn work(client: Client, batch: usize) -> Result<()> {
    let claim = format!(
        "UPDATE job SET available_at = now() + interval '30 seconds'
         WHERE id = ANY (ARRAY(SELECT id FROM job WHERE available_at <= now()
                               ORDER BY available_at LIMIT {batch} FOR NO KEY UPDATE SKIP LOCKED))
         RETURNING id, payload"
    );
    let claim = client.prepare(&claim).await?;
    let complete = "UPDATE job SET available_at = NULL, finished_at = now() WHERE id = ANY ($1)";
    let complete = client.prepare(complete).await?;
    loop {
        let ids: Vec<i64> = client.query(&claim, &[]).await?.iter().map(|row| row.get(0)).collect();
        if ids.is_empty() {
            return Ok(());
        }
        client.execute(&complete, &[&ids]).await?;
    }
}
