//! Statement counts, and the measures that have no target.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use sea_orm::ConnectionTrait as _;
use storewright::prelude::*;
use storewright::worker::{Failure, Job, Worker};
use storewright_seaorm::SeaOrmStore;

use crate::child::{self, fresh_store};
use crate::load::{self, EVENTS};
use crate::report::Report;
use crate::server::{Scratch, scratch_name, sea_orm, with_database};

const TURNS: usize = 5_000;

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
    child::latency(scratch, report).await?;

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
    let worker = load::tuned(Worker::inbound(store, load::queue()?, turn), 32)?;
    report.note(
        format!("{name}: turns/s, each of two messages and a reply"),
        load::rate(worker, TURNS).await?,
    );
    Ok(())
}

async fn turn(job: Job<SeaOrmStore>) -> Result<Turn, Failure> {
    let (item, said) = (job.item(), job.payload());
    let key = |part| Key::new(format!("{}:{part}", item.id));
    Ok(Turn::new()
        .append(NewMessage::new(key("user")?, Role::User, said.clone()))?
        .append(NewMessage::new(key("assistant")?, Role::Assistant, said.clone()))?
        .send(NewItem::new(
            "replies".parse()?,
            item.conversation.clone(),
            key("reply")?,
            said.clone(),
        ))?)
}
