//! Whole turns on DBOS: a partitioned queue with one slot for each partition, which is the form
//! that it dequeues in one sweep.
//!
//! The model is a step. The messages and the reply are one statement that can be repeated, so they
//! cost no second checkpoint, and they have connections of their own.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, ensure};
use dbos::{
    Config, DBOS, EngineOnly, Enqueue, QueueConflict, QueueOptions, StartOptions, WorkflowRef,
};
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use sea_orm::sqlx::{self, PgPool};
use tokio::time::{Instant, sleep, sleep_until};

use super::{HANDLED, finished};
use crate::load::{CONVERSATIONS, TURNS, answer_to, question, spread};
use crate::server::{CONNECTIONS, Scratch, sea_orm};

/// It drains faster with this than with 50 or 200 ms.
const POLL: Duration = Duration::from_millis(10);
/// It polls once a second at first, and takes this long to come down to the queue's own interval.
const WARM_UP: Duration = Duration::from_secs(12);
/// It reads its queues' settings once a second.
const REREAD: Duration = Duration::from_millis(1_200);

const TABLES: &str = "
    CREATE TABLE said (id bigserial PRIMARY KEY, conversation bigint NOT NULL, key text NOT NULL,
        role text NOT NULL, content text NOT NULL, created_at timestamptz NOT NULL DEFAULT now(),
        UNIQUE (conversation, key));
    CREATE INDEX ON said (conversation, id);
    CREATE TABLE replies (key text PRIMARY KEY, conversation bigint NOT NULL, payload text NOT NULL,
        sent_at timestamptz)";

const WRITE: &str = "
    WITH messages AS (
        INSERT INTO said (conversation, key, role, content)
        VALUES ($1, $2 || '/user', 'user', $3), ($1, $2 || '/assistant', 'assistant', $4)
        ON CONFLICT DO NOTHING)
    INSERT INTO replies VALUES ($2, $1, $4) ON CONFLICT DO NOTHING";

/// A running instance, which takes work only during [`drain`](Self::drain).
pub struct Dbos {
    instance: DBOS,
    turn: WorkflowRef<usize, (), EngineOnly>,
    pool: PgPool,
    warm_at: Instant,
}

async fn turn(pool: PgPool, event: usize) -> dbos::Result<()> {
    HANDLED.fetch_add(1, Ordering::Relaxed);
    let asked = question(event);
    let answer: String =
        dbos::step("model", || std::future::ready(dbos::Result::Ok(answer_to(&asked)))).await?;
    let write = sqlx::query(WRITE).bind(spread(event) as i64).bind(event.to_string());
    if let Err(error) = write.bind(asked).bind(answer).execute(&pool).await {
        eprintln!("a turn on DBOS was not written: {error}");
    }
    Ok(())
}

impl Dbos {
    pub async fn launch(scratch: &Scratch) -> Result<Self> {
        let instance = DBOS::new(Config {
            max_connections: CONNECTIONS,
            app_version: Some("1".to_owned()),
            ..Config::new("bench", &scratch.url)
        });
        let pool = sea_orm(&scratch.url).await?.get_postgres_connection_pool().clone();
        let tables = pool.clone();
        let turn = instance.register_workflow("turn", move |event| turn(tables.clone(), event))?;
        instance.launch().await?;
        let options = QueueOptions {
            partition_concurrency: Some(1),
            polling_interval: POLL,
            ..QueueOptions::default()
        };
        instance.register_queue("turns", options, QueueConflict::AlwaysUpdate).await?;
        set_paused(scratch, true).await?;
        Ok(Self { instance, turn, pool, warm_at: Instant::now() + WARM_UP })
    }

    /// Turns a second, counted from when the first begins.
    pub async fn drain(&self, scratch: &Scratch) -> Result<f64> {
        scratch.client.batch_execute(TABLES).await?;
        scratch.client.batch_execute("TRUNCATE dbos.workflow_status CASCADE").await?;
        sleep(REREAD).await;
        for start in (0..TURNS).step_by(CONVERSATIONS) {
            let wave = stream::iter(start..start + CONVERSATIONS).map(Ok);
            wave.try_for_each_concurrent(CONNECTIONS as usize, |event| self.enqueue(event)).await?;
        }
        scratch.settle().await?;
        sleep_until(self.warm_at).await;
        HANDLED.store(0, Ordering::Relaxed);
        set_paused(scratch, false).await?;
        while HANDLED.load(Ordering::Relaxed) == 0 {
            sleep(Duration::from_millis(1)).await;
        }
        let rate =
            finished(scratch, TURNS, "dbos.workflow_status WHERE status <> 'SUCCESS'").await?;
        set_paused(scratch, true).await?;
        ensure!(scratch.count("said").await? == 2 * TURNS, "DBOS left turns unwritten");
        Ok(rate)
    }

    pub async fn shut_down(self) {
        self.instance.shutdown().await;
        self.pool.close().await;
    }

    async fn enqueue(&self, event: usize) -> Result<()> {
        let (id, conversation) = (event.to_string(), spread(event).to_string());
        let queue = Some(Enqueue { partition_key: Some(&conversation), ..Enqueue::new("turns") });
        let options = StartOptions { workflow_id: Some(&id), queue, ..StartOptions::default() };
        Ok(self.turn.start_with(event, options).await.map(drop)?)
    }
}

/// With no slot for a partition, its worker asks the database for nothing.
async fn set_paused(scratch: &Scratch, is_paused: bool) -> Result<()> {
    let update = "UPDATE dbos.queues SET partition_worker_concurrency = $1";
    Ok(scratch.client.execute(update, &[&is_paused.then_some(0_i32)]).await.map(drop)?)
}
