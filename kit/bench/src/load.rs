//! The load, and how our worker drains it.

use std::ops::Range;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use storewright::prelude::*;
use storewright::sql::SqlStore;
use storewright::worker::{Failure, Job, Worker};

use crate::server::CONNECTIONS;

pub const EVENTS: usize = 20_000;
pub const TURNS: usize = 6_000;
pub const CONVERSATIONS: usize = 1_000;

#[derive(Deserialize, Serialize)]
pub struct Event {
    pub event: usize,
}

pub fn payload(event: usize) -> Value {
    json!({ "event": event })
}

pub fn question(event: usize) -> String {
    format!("Where is my order {event}? It should have come on Monday.")
}

pub fn answer_to(question: &str) -> String {
    format!("You asked: {question} It left our warehouse today, and is due on Friday.")
}

pub fn owner() -> Result<Owner> {
    Ok(Owner::user("1")?)
}

pub fn queue() -> Result<QueueName> {
    Ok("events".parse()?)
}

pub fn event(event: usize, conversation: usize) -> Result<NewItem> {
    let (conversation, key) = (conversation.to_string().parse()?, event.to_string().parse()?);
    Ok(NewItem::new(queue()?, conversation, key, Json::new(payload(event))?))
}

/// Enqueues `events` in batches of 1,000, each in the conversation that `conversation` gives it.
pub async fn enqueue(
    store: &impl QueueStore,
    events: Range<usize>,
    conversation: impl Fn(usize) -> usize,
) -> Result<()> {
    for start in events.clone().step_by(1_000) {
        let batch = (start..events.end.min(start + 1_000)).map(|at| event(at, conversation(at)));
        store
            .enqueue(Direction::Inbound, &owner()?, Batch::new(batch.collect::<Result<Vec<_>>>()?)?)
            .await?;
    }
    Ok(())
}

pub fn spread(event: usize) -> usize {
    event % CONVERSATIONS
}

/// Claims `batch` at a time, with half the connections for claims and half for completions.
pub fn tuned(worker: Worker, batch: usize) -> Result<Worker> {
    let connections = CONNECTIONS as usize;
    Ok(worker.batch(Limit::new(batch)?).concurrency(batch * connections).pipeline(connections / 2))
}

/// Drains `events` no-op events, and returns how many that is a second.
pub async fn drain(store: impl RuntimeStore + 'static, batch: usize, events: usize) -> Result<f64> {
    let worker = Worker::inbound(store, queue()?, |_| async { Ok(Turn::new()) });
    rate(tuned(worker, batch)?, events).await
}

/// A worker with default settings, whose turns have one step, two messages and a reply.
pub fn of_turns(store: SqlStore<'static>) -> Result<Worker> {
    async fn turn(job: Job<SqlStore<'static>>) -> Result<Turn, Failure> {
        let asked = question(job.payload().decode::<Event>()?.event);
        let answer = job.run_step("model", async |_| Ok(answer_to(&asked))).await?;
        job.turn().user(asked).reply("replies", answer).build()
    }
    Ok(Worker::inbound(store, queue()?, turn))
}

pub async fn rate(worker: Worker, events: usize) -> Result<f64> {
    let start = Instant::now();
    let summary = worker.drain().await?;
    let rate = events as f64 / start.elapsed().as_secs_f64();
    ensure!(
        summary.completed == events as u64,
        "{} of {events} events were completed",
        summary.completed
    );
    Ok(rate)
}
