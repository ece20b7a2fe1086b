//! Measures that need a worker in a process of its own.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context as _, Result};
use clap::ValueEnum;
use storewright::prelude::*;
use storewright::worker::{Job, Worker};
use storewright_seaorm::SeaOrmStore;
use tokio::io::{AsyncBufReadExt as _, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::load;
use crate::report::Report;
use crate::server::{Scratch, sea_orm};

const LONG_DRAIN: usize = 200_000;

/// What the second process does. It prints one number on each line.
#[derive(Clone, Copy, ValueEnum)]
pub enum Task {
    /// Its peak memory in MB, a tenth of the way through the long drain and at its end.
    Memory,
    /// The milliseconds from each enqueue to its handler.
    Latency,
}

pub async fn serve(task: Task, url: &str) -> Result<()> {
    static HANDLED: AtomicUsize = AtomicUsize::new(0);
    let store = SeaOrmStore::new(sea_orm(url).await?)?;
    let worker = Worker::inbound(store, load::queue()?, move |job: Job<SeaOrmStore>| async move {
        match task {
            Task::Memory if HANDLED.fetch_add(1, Ordering::Relaxed) == LONG_DRAIN / 10 => {
                print_peak_memory()
            }
            Task::Memory => {}
            Task::Latency => {
                let sent: Timestamp = job.payload().decode()?;
                println!("{}", Timestamp::now().duration_since(sent).as_secs_f64() * 1e3);
            }
        }
        Ok(Turn::new())
    });
    match task {
        Task::Memory => {
            load::rate(load::tuned(worker, 32)?, LONG_DRAIN).await.map(|_| print_peak_memory())
        }
        Task::Latency => Ok(worker.run().await.map(drop)?),
    }
}

pub async fn memory(scratch: &Scratch, report: &mut Report) -> Result<()> {
    let store = fresh_store(scratch).await?;
    load::enqueue(&store, 0..LONG_DRAIN, load::spread).await?;
    scratch.settle().await?;
    let (_child, mut lines) = spawn(scratch, "memory")?;
    let (early, peak) = (number(&mut lines).await?, number(&mut lines).await?);
    report.at_most("worker's peak MB while draining 200k events", peak, 50.0);
    report.at_most("worker's peak memory after 200k events / after 20k", peak / early, 1.25);
    Ok(())
}

pub async fn fresh_store(scratch: &Scratch) -> Result<SeaOrmStore> {
    scratch.reset().await?;
    let store = SeaOrmStore::new(sea_orm(&scratch.url).await?)?;
    store.migrate().await?;
    Ok(store)
}

pub fn spawn(scratch: &Scratch, task: &str) -> Result<(Child, Lines<BufReader<ChildStdout>>)> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--child", task]).env("DATABASE_URL", &scratch.url);
    let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let lines = BufReader::new(child.stdout.take().context("the child has no output")?).lines();
    Ok((child, lines))
}

pub async fn number(lines: &mut Lines<BufReader<ChildStdout>>) -> Result<f64> {
    let line = lines.next_line().await?.context("the second process ended early")?;
    line.parse().with_context(|| format!("the second process said: {line}"))
}

fn print_peak_memory() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    match line.and_then(|line| line.trim_end_matches("kB").trim().parse::<f64>().ok()) {
        Some(kibibytes) => println!("{}", kibibytes * 1_024.0 / 1e6),
        None => println!("peak memory is measured only on Linux"),
    }
}
