//! `conform`: the suite on built-in tables that the run creates and drops.

mod tables;

use std::io::{IsTerminal, stderr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use storewright_conformance::{CaseReport, Runner, Status};

use self::tables::{PREFIX, Tables, Temporary};
use crate::args::{Conform, Format, Orm, database_at, misuse};
use crate::{Exit, shown};

pub async fn run(args: Conform) -> Result<Exit> {
    let url = args.database_url.trim();
    let database = database_at(url)?;
    let tables = Arc::new(Tables::new(url, args.orm, args.all));
    let shared = tables.clone();
    let runner = Runner::new(move || std::future::ready(Temporary::new(shared.clone()))).runtime();
    let runner = if args.all { every_optional_store(runner) } else { runner };
    let runner = args.case.iter().fold(runner, Runner::case);
    let total = runner.cases().len();
    if total == 0 {
        let hint = if args.all { "" } else { "; those of the optional stores need --all" };
        misuse!("no case has {} in its path{hint}", shown::listed(&args.case));
    }
    if let Err(error) = tables.try_out().await {
        // What could not be created may not be droppable either, and the first error is the cause.
        let _ = tables.drop_all().await;
        return Err(error);
    }

    shown::err(format_args!("Running {total} cases on {database}, in tables named {PREFIX}…"));
    let mut report =
        runner.seed(args.seed).concurrency(args.jobs).on_progress(progress(total)).run().await;
    let dropped = tables.drop_all().await.context("cannot drop tables");
    for case in &mut report.cases {
        if let Status::Failed(failure) = &mut case.status {
            let orm = if args.orm == Orm::Seaorm { "seaorm" } else { "diesel" };
            let all = if args.all { " --all" } else { "" };
            // The URL may hold a password.
            failure.rerun = format!(
                "cargo storewright conform --database-url URL --orm {orm}{all} --seed {} --case {}",
                case.seed, case.id
            );
        }
    }
    let text = match args.format {
        Format::Text => report.to_string(),
        Format::Json => report.to_json(),
        Format::Junit => report.to_junit(),
        Format::Markdown => report.to_markdown(),
    };
    shown::document(text.trim_end());
    dropped.map(|()| if report.is_success() { Exit::Done } else { Exit::CasesFailed })
}

/// Blobs are not among them, since no database holds those.
fn every_optional_store(runner: Runner<Temporary>) -> Runner<Temporary> {
    let runner = runner.entities().blackboard().facts().skills().capabilities();
    let runner = runner.sessions().checkpoints().loops().crumbs().task_runs().graph().documents();
    let runner = runner.schedules().tasks().sandboxes().connections().secrets();
    runner.traces().usage().snapshots().quality()
}

/// A log gets a line for each case. A terminal gets one that is rewritten, and keeps only failures.
fn progress(total: usize) -> impl Fn(&CaseReport) {
    let (ended, is_terminal) = (AtomicUsize::new(0), stderr().is_terminal());
    move |case| {
        let ended = ended.fetch_add(1, Ordering::Relaxed) + 1;
        let line = format!("[{ended}/{total}] {} {}", case.status.as_str(), case.id);
        if is_terminal {
            shown::status("");
        }
        match case.status {
            Status::Passed | Status::Skipped(_) if is_terminal && ended == total => {}
            Status::Passed | Status::Skipped(_) if is_terminal => {
                shown::status(&format!("[{ended}/{total}] {} {}", case.id.store, case.id.law));
            }
            _ => shown::err(line),
        }
    }
}
