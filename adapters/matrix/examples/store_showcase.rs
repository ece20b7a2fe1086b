//! One program on memory and on a database. Only the line that makes its `Stores` differs.
//!
//! `cargo run --example store_showcase` uses a temporary SQLite file. With `DATABASE_URL` it uses
//! a scratch schema on that server, and removes it.

use std::num::NonZeroU16;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::sessions::*;
use storewright::{Feature, StoresBuilder};
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::{SqlStore, Store};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Store)]
#[storewright(features(sessions, checkpoints, loops, crumbs, documents))]
struct AppStore(SqlStore);

#[tokio::main]
async fn main() -> Result {
    let url = std::env::var("DATABASE_URL").ok();
    let server = match url.as_deref().map(|url| url.split(':').next()) {
        None => Server::Sqlite,
        Some(Some("postgres" | "postgresql")) => Server::Postgres,
        Some(Some("mysql" | "mariadb")) => Server::MySql,
        _ => return Err("DATABASE_URL must start with postgres://, mysql:// or mariadb://".into()),
    };
    let scratch = Scratch::on(server, url.unwrap_or_default()).await;
    let outcome = compare(&scratch).await;
    scratch.remove().await;
    outcome
}

async fn compare(scratch: &Scratch) -> Result {
    let store = AppStore::new(scratch.db.clone())?;
    store.migrate().await?;

    let on_memory = program(MemoryStore::new().stores()).await?;
    let on_database = program(store.stores()).await?;

    println!("On memory:\n  {}", on_memory.join("\n  "));
    println!("On {}:\n  {}", store.database(), on_database.join("\n  "));
    if on_memory == on_database { Ok(()) } else { Err("the two stores differ".into()) }
}

/// A run that looks something up, pauses for a person, and is resumed. Returns what it read back.
async fn program(stores: StoresBuilder) -> Result<Vec<String>> {
    let stores =
        stores.require([Feature::Sessions, Feature::Checkpoints, Feature::Loops]).build()?;
    let (owner, agent, run) = (&Owner::user("42")?, AgentId::new("planner")?, RunId::new("run-1")?);
    let mut read = Vec::new();

    let tags = Tags::new().with("channel", "web")?;
    let session = NewSession::new("trip".parse()?).tags(tags.clone());
    let session = stores.sessions()?.create_session(owner, session).await?.into_inner().id;
    let tagged = stores.sessions()?.sessions(owner, tags, PageRequest::default()).await?;
    read.push(format!("sessions from the web: {}", tagged.records.len()));

    let timetable = NewDocument::new(Text::new("Trains to Zürich")?, Text::new("Hourly, at :02.")?);
    stores.documents()?.ingest_document(owner, timetable).await?;
    for hit in stores.documents()?.search_documents(owner, Search::new("ZÜRICH")?).await?.hits {
        read.push(format!("found: {}", hit.record.content));
    }

    let plan = NewLoop::new(
        agent.clone(),
        session.clone(),
        run.clone(),
        Json::new("plan")?,
        NonZeroU16::MIN,
    );
    let plan = stores.loops()?.start_loop(owner, plan).await?.id;
    stores.loops()?.record_iteration(owner, plan, NonZeroU16::MIN, Json::new("a draft")?).await?;
    let plan = stores.loops()?.finish_loop(owner, plan, LoopEnd::completed()).await?.into_inner();
    read.push(format!("loop: {:?} after {} iteration", plan.status, plan.iterations));

    let deltas = [
        NewCrumb::delta(1, "text".parse()?, "Which ")?,
        NewCrumb::delta(2, "text".parse()?, "day?")?,
    ];
    stores.crumbs()?.append_crumbs(owner, &run, CrumbBatch::new(deltas)?).await?;
    for crumb in stores.crumbs()?.crumbs(owner, &run, 1, PageRequest::default()).await?.records {
        read.push(format!("a reader who saw delta 1 gets: {}", crumb.data));
    }

    let question = NewMessage::new("m1".parse()?, Role::Assistant, Json::new("Which day?")?);
    let waits = NewCheckpoint::new(
        agent,
        session.clone(),
        run.clone(),
        "ask".parse()?,
        "call-1".parse()?,
        Json::new(true)?,
    );
    stores.checkpoints()?.suspend_run(owner, waits, question.into(), None).await?.into_result()?;
    for tab in ["first tab", "second tab"] {
        let taken = stores.checkpoints()?.take_checkpoint(owner, &run, &tab.parse()?).await?;
        read.push(format!("the {tab} resumes the run: {}", matches!(taken, Taken::Yours(_))));
    }

    stores.erase_owner(owner).await?;
    let left = stores.runtime().recent_messages(owner, &session, Window::default()).await?;
    read.push(format!("messages after the erasure: {}", left.messages.len()));
    Ok(read)
}
