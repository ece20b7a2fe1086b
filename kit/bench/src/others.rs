//! Statement counts, and the measures that have no target.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use sea_orm::ConnectionTrait as _;
use storewright::prelude::*;
use storewright_seaorm::SeaOrmStore;

use crate::child::fresh_store;
use crate::load::{self, EVENTS, TURNS};
use crate::report::Report;
use crate::server::{Scratch, scratch_name, sea_orm, with_database};

pub async fn statements(scratch: &Scratch, report: &mut Report) -> Result<()> {
    scratch.reset().await?;
    let (mut db, count) = (sea_orm(&scratch.url).await?, Arc::new(AtomicU32::new(0)));
    let counter = count.clone();
    db.set_metric_callback(move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
    let store = SeaOrmStore::new(db)?;
    store.migrate().await?;
    store.queue_stats(Direction::Inbound, &Scope::All, &load::queue()?).await?;
    count.store(0, Ordering::Relaxed);
    for size in [1, 32] {
        let mut counted = |call| {
            report.at_most(
                format!("statements to {call} {size}"),
                count.swap(0, Ordering::Relaxed).into(),
                1.0,
            );
        };
        load::enqueue(&store, size..size * 2, load::spread).await?;
        counted("enqueue");
        let request = ClaimRequest::new(load::queue()?, "bench".parse()?).limit(Limit::new(size)?);
        let claims = store.claim(Direction::Inbound, request).await?.claimed;
        counted("claim");
        let leases = || claims.iter().map(|claim| claim.lease.clone());
        store.renew(Batch::new(leases())?, Duration::from_secs(60)).await?;
        counted("renew");
        store.settle(Batch::new(leases().map(Settlement::complete))?).await?;
        counted("complete");
    }
    Ok(())
}

pub async fn without_targets(scratch: &Scratch, report: &mut Report) -> Result<()> {
    database("PostgreSQL", fresh_store(scratch).await?, report).await?;

    let folder = tempfile::tempdir()?;
    let file =
        SeaOrmStore::connect(&format!("sqlite://{}/bench.db", folder.path().display())).await?;
    database("SQLite", file, report).await?;

    let Ok(server) = std::env::var("STOREWRIGHT_BENCH_MYSQL_URL") else {
        eprintln!("MySQL is not measured: set STOREWRIGHT_BENCH_MYSQL_URL");
        return Ok(());
    };
    let (admin, name) = (sea_orm(&server).await?, scratch_name());
    admin.execute_unprepared(&format!("CREATE DATABASE {name}")).await?;
    let measured = async {
        database(
            "MySQL",
            SeaOrmStore::new(sea_orm(&with_database(&server, &name)?).await?)?,
            report,
        )
        .await
    };
    let measured = measured.await;
    admin.execute_unprepared(&format!("DROP DATABASE {name}")).await?;
    measured
}

async fn database(name: &str, store: SeaOrmStore, report: &mut Report) -> Result<()> {
    store.migrate().await?;
    let start = Instant::now();
    load::enqueue(&store, 0..EVENTS, load::spread).await?;
    report.note(
        format!("{name}: events/s enqueued, batch 1000"),
        EVENTS as f64 / start.elapsed().as_secs_f64(),
    );
    report.note(
        format!("{name}: events/s drained, batch 32"),
        load::drain(store.clone(), 32, EVENTS).await?,
    );
    load::enqueue(&store, EVENTS..EVENTS + TURNS, load::spread).await?;
    let worker = load::tuned(load::of_turns((*store).clone())?, 32)?;
    report.note(format!("{name}: turns/s"), load::rate(worker, TURNS).await?);
    Ok(())
}
