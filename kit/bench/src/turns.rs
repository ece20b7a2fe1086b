//! Whole turns: against DBOS, on an app's own table, and the transactions that they take.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use crate::Args;
use crate::contenders::{Dbos, Orm, Tables, open, prepare};
use crate::load::{self, TURNS};
use crate::report::{Report, median, paired};
use crate::server::Scratch;

/// DBOS runs every conversation at once. Our worker runs this many.
const CONCURRENCY: usize = 512;

pub async fn compare(scratch: &Scratch, args: &Args, report: &mut Report) -> Result<()> {
    scratch.reset().await?;
    let dbos = match args.includes("dbos") {
        true => Some(Dbos::launch(scratch).await?),
        false => None,
    };
    let kinds = Orm::ALL.map(|orm| [(orm, Tables::BuiltIn), (orm, Tables::MappedMessages)]);
    let mut kinds = kinds.concat();
    let (mut ours, mut theirs) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for _ in 0..args.rounds {
        for &(orm, tables) in &kinds {
            fill(scratch, orm, tables).await?;
            let worker = load::of_turns(open(&scratch.url, orm, tables).await?)?;
            let rate = load::rate(worker.concurrency(CONCURRENCY), TURNS).await?;
            ours.entry((orm, tables)).or_default().push(rate);
            let messages = if tables == Tables::BuiltIn { "storewright_messages" } else { "said" };
            ensure!(scratch.count(messages).await? == 2 * TURNS, "turns were left unwritten");
        }
        kinds.reverse();
        if let Some(dbos) = &dbos {
            scratch.reset().await?;
            theirs.push(dbos.drain(scratch).await?);
        }
    }
    if let Some(dbos) = dbos {
        dbos.shut_down().await;
        report.note("turns/s: DBOS", median(theirs.clone()));
    }
    for orm in Orm::ALL {
        let (built_in, mapped) =
            (&ours[&(orm, Tables::BuiltIn)], &ours[&(orm, Tables::MappedMessages)]);
        report.note(format!("turns/s: {orm:?}"), median(built_in.clone()));
        report.note(format!("turns/s: {orm:?} mapped"), median(mapped.clone()));
        if !theirs.is_empty() {
            report.at_least(format!("whole turns: {orm:?} / dbos"), paired(built_in, &theirs), 5.0);
        }
        let name = format!("whole turns: {orm:?} mapped / {orm:?}");
        report.at_least(name, paired(mapped, built_in), 0.8);
    }
    for orm in Orm::ALL {
        by_default(scratch, orm, report).await?;
    }
    Ok(())
}

async fn fill(scratch: &Scratch, orm: Orm, tables: Tables) -> Result<()> {
    scratch.reset().await?;
    load::enqueue(&prepare(scratch, orm, tables).await?, 0..TURNS, load::spread).await?;
    scratch.settle().await
}

/// Counts every transaction that the server does for a worker with default settings.
async fn by_default(scratch: &Scratch, orm: Orm, report: &mut Report) -> Result<()> {
    fill(scratch, orm, Tables::BuiltIn).await?;
    let before = scratch.transactions().await?;
    let worker = load::of_turns(open(&scratch.url, orm, Tables::BuiltIn).await?)?;
    report.note(format!("turns/s, default worker: {orm:?}"), load::rate(worker, TURNS).await?);
    let each = (scratch.transactions().await? - before) as f64 / TURNS as f64;
    report.at_most(format!("transactions for a turn, default worker: {orm:?}"), each, 0.5);
    Ok(())
}
