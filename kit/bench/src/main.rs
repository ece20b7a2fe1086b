//! Measures Storewright's queue against its peers, on the PostgreSQL at `DATABASE_URL`.
//!
//! It works in a scratch database that it removes. The guide's page on performance has the method.

mod child;
mod contenders;
mod drain;
mod load;
mod others;
mod rebuild;
mod report;
mod scale;
mod server;
mod snapshot;
mod turns;
mod vectors;
mod wake_ups;
mod windows;

use anyhow::{Context as _, Result};
use clap::{Parser, ValueEnum};

use crate::report::Report;
use crate::server::Scratch;

/// Measures Storewright's queue against its peers, on the PostgreSQL at DATABASE_URL.
#[derive(Parser)]
struct Args {
    /// Print the measures as JSON.
    #[arg(long)]
    json: bool,
    /// How often each timed drain is repeated.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Run only these parts.
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Drain at only these batch sizes.
    #[arg(long, value_delimiter = ',', default_value = "1,32,500")]
    batches: Vec<usize>,
    /// Drain with only the contenders whose names contain one of these.
    #[arg(long, value_delimiter = ',')]
    contenders: Vec<String>,
    /// Serve as the benchmark's own second process.
    #[arg(long, hide = true)]
    child: Option<child::Task>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Turns,
    Drain,
    WakeUps,
    Snapshot,
    Statements,
    Scale,
    Windows,
    Growth,
    Memory,
    Others,
    Rebuild,
    /// Needs pgvector, so it runs only when it is named.
    Vectors,
}

impl Args {
    fn includes(&self, contender: &str) -> bool {
        self.contenders.is_empty() || self.contenders.iter().any(|part| contender.contains(part))
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL server")?;
    if let Some(task) = args.child {
        return child::serve(task, &url).await;
    }
    let scratch = Scratch::create(&url).await?;
    let report = measure(&args, &scratch).await;
    scratch.remove().await?;
    let report = report?;
    println!(
        "{}",
        if args.json { serde_json::to_string_pretty(&report)? } else { report.to_string() }
    );
    Ok(())
}

async fn measure(args: &Args, scratch: &Scratch) -> Result<Report> {
    let mut report = Report::default();
    for part in Part::value_variants().iter().filter(|part| {
        args.only.contains(part) || (args.only.is_empty() && **part != Part::Vectors)
    }) {
        let (report, rounds) = (&mut report, usize::from(args.rounds));
        match part {
            Part::Drain => drain::compare(scratch, args, report).await?,
            Part::Turns => turns::compare(scratch, args, report).await?,
            Part::WakeUps => wake_ups::measure(scratch, rounds, report).await?,
            Part::Snapshot => snapshot::measure(scratch, report).await?,
            Part::Statements => others::statements(scratch, report).await?,
            Part::Scale => scale::reads(scratch, report).await?,
            Part::Windows => windows::measure(scratch, report).await?,
            Part::Growth => scale::growth(scratch, rounds, report).await?,
            Part::Memory => child::memory(scratch, report).await?,
            Part::Others => others::without_targets(scratch, report).await?,
            Part::Rebuild => rebuild::measure(report)?,
            Part::Vectors => vectors::measure(scratch, report).await?,
        }
    }
    Ok(report)
}
