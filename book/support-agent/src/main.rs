//! A support agent that makes one refund and sends one reply, though nearly everything happens
//! twice. Read `app.rs` for the derive, `agent.rs` for the handler, and this file for the story.
//!
//! `cargo run -p support-agent` uses a temporary SQLite file. To use a server, add
//! `--features postgres` or `--features mysql`, and after `--` the URL of an empty database. The
//! tables stay there for you to look at.

mod agent;
mod app;
mod outside;
mod report;

use std::process::ExitCode;
use std::time::Duration;

use sea_orm::sqlx::sqlite::SqliteJournalMode;
use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection};
use storewright::prelude::*;
use storewright::worker::Worker;

use crate::app::AppStore;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[tokio::main]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result {
    let folder = tempfile::tempdir()?;
    let db = match std::env::args().nth(1) {
        Some(url) => Database::connect(url.replacen("mariadb:", "mysql:", 1)).await?,
        None => {
            let mut options = ConnectOptions::new("sqlite:desk.db?mode=rwc");
            let file = folder.path().join("desk.db");
            options.map_sqlx_sqlite_opts(move |sqlite| {
                sqlite.filename(&file).journal_mode(SqliteJournalMode::Wal)
            });
            Database::connect(options).await?
        }
    };
    let outcome = story(&db).await;
    db.close().await?;
    outcome
}

async fn story(db: &DatabaseConnection) -> Result {
    println!("1. A help desk with tickets and replies derives its store, and migrates.");
    app::create(db).await?;
    let store = AppStore::new(db.clone())?;
    // The store never alters an app's table. An app reviews these, and gives them to its migrator.
    for statement in store.plan().await?.into_iter().flat_map(|migration| migration.up) {
        println!("   {statement}");
        db.execute_unprepared(&statement).await?;
    }
    store.migrate().await?;

    let (customer, ticket) = (Owner::user("1")?, ConversationId::new("1")?);
    let queue = QueueName::new("support")?;
    let worker = || Worker::inbound(store.clone(), queue.clone(), agent::serve);

    println!("\n2. The customer's answer arrives twice, by the same webhook.");
    let text = "It is 4471. I would like my money back.";
    for _ in 0..2 {
        match store.enqueue_event(&customer, &queue, &ticket, "delivery-81", text).await? {
            Written::New(id) => println!("   store: enqueued as {id}"),
            Written::Existing(id) => println!("   store: a duplicate of {id}"),
        }
    }

    println!("\n3. A worker serves it, and asks for approval.");
    worker().drain().await?;
    let query = ApprovalQuery::new(ApprovalState::Pending);
    let pending = store.approvals(&customer, query, PageRequest::default()).await?;
    let approval = pending.records.first().ok_or("the agent asked for no approval")?;
    println!("   store: {} is pending", approval.subject);

    println!("\n4. The approval is decided twice.");
    for decision in
        [Decision::approve("day-shift".parse()?), Decision::deny("night-shift".parse()?)]
    {
        let said = format!("{:?} by {}", decision.verdict, decision.by);
        match store.decide_approval(&customer, approval.id, decision).await? {
            Decided::Won(_) => println!("   store: {said} wins"),
            Decided::Lost(first) => println!("   store: {said} loses; it is {:?}", first.state),
            other => return Err(format!("the decision came to {other:?}").into()),
        }
    }

    println!("\n5. A worker resumes the run, and dies between the refund and its checkpoint.");
    // Dropping a worker is what a crash is to the store: its lease is left to run out.
    tokio::select! {
        () = outside::REFUND_MADE.notified() => {}
        ended = worker().lease(Duration::from_secs(2)).drain() => {
            return Err(format!("the worker made no refund: {:?}", ended?).into());
        }
    }

    println!("\n6. Another worker takes over. If it asked the model again, it would refund $50.");
    worker().drain().await?;

    println!("\n7. The outbox is sent.");
    Worker::outbound(store.clone(), "mail".parse()?, agent::send).drain().await?;

    println!("\n8. Read back from the store:");
    let run = approval.run.as_ref().ok_or("the approval names no run")?;
    report::read_back(&store, &customer, &ticket, run).await
}
