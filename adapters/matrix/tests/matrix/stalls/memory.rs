//! Memory follows the bytes that a call returns. Each call runs in a process that has done nothing
//! else, whose peak the system reports.

#![cfg(target_os = "linux")]

use storewright::prelude::*;
use storewright::sessions::{DocumentStore, NewDocument, Search};
use storewright::sql::Options;
use storewright::worker::Worker;
use storewright::{Feature, Result};
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;

use crate::app::{Stack, item, on_stacks, owner, queue};
use crate::renamed::{self, sea_models};

on_stacks!(@ sqlite_seaorm Sqlite Sea [] large_values_cost_no_more_than_their_text);
on_stacks!(@ postgres_seaorm Postgres Sea [ignore = "needs PostgreSQL"] large_values_cost_no_more_than_their_text a_claim_parses_no_json_column_of_the_apps);

/// Two megabytes of text, and 200 once parsed.
fn many_objects() -> Json {
    format!("[{}0]", r#"{"":0},"#.repeat(300_000)).parse().unwrap()
}

fn peak_megabytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() >> 10
}

async fn within(megabytes: usize, call: impl Future<Output = Result<()>>) {
    let before = peak_megabytes();
    call.await.unwrap();
    let grown = peak_megabytes() - before;
    assert!(grown <= megabytes, "the process grew by {grown} MiB");
}

async fn serve(store: impl RuntimeStore + 'static) -> Result<()> {
    let worker = Worker::inbound(store, queue(), |job| async move {
        job.step("digests".parse()?, "its input".parse()?, job.payload(), async |_| Ok(())).await?;
        Ok(Turn::new())
    });
    assert_eq!(worker.drain().await?.completed, 3);
    Ok(())
}

async fn enqueue_three(store: &impl QueueStore) {
    for name in ["1", "2", "3"] {
        let mut event = item(name, name);
        event.payload = many_objects();
        store.enqueue_inbound(&owner(), event).await.unwrap();
    }
}

async fn large_values_cost_no_more_than_their_text(stack: Stack) {
    let (options, chat) = (Options::new().enable(Feature::Documents), "chat".parse().unwrap());
    if let Some(task) = stack.task() {
        let (call, url) = task.split_once(' ').unwrap();
        let store = SeaOrmStore::connect_with(url, options).await.unwrap();
        store.check().await.unwrap();
        let call = async {
            match call {
                "claim" => serve(store).await?,
                "window" => {
                    let recent = store
                        .recent_messages(&owner(), &chat, Window::default().max_bytes(32 << 10))
                        .await?;
                    assert_eq!(recent.messages.len(), 1);
                }
                _ => assert_eq!(
                    store.search_documents(&owner(), Search::new("needle")?).await?.hits.len(),
                    1
                ),
            }
            Ok(())
        };
        return within(60, call).await;
    }
    let scratch = Scratch::new(stack.server).await;
    let store = SeaOrmStore::connect_with(&scratch.url, options).await.unwrap();
    store.migrate().await.unwrap();
    enqueue_three(&store).await;
    let large = "x".repeat(1 << 20);
    for number in 0..64 {
        let content = Text::new(if number == 0 { "a needle" } else { &large }).unwrap();
        store
            .ingest_document(&owner(), NewDocument::new(Text::new("").unwrap(), content))
            .await
            .unwrap();
    }
    let content = Json::new(large.repeat(4)).unwrap();
    for number in 0..10 {
        let message =
            NewMessage::new(number.to_string().parse().unwrap(), Role::User, content.clone());
        store.append_message(&owner(), &chat, message).await.unwrap();
    }
    for call in ["claim", "window", "search"] {
        stack.passed(stack.child(&format!("{call} {}", scratch.url)).spawn().unwrap());
    }
    store.close().await;
    scratch.remove().await;
}

async fn a_claim_parses_no_json_column_of_the_apps(stack: Stack) {
    if let Some(url) = stack.task() {
        return within(60, serve(sea_models::AppStore::connect(&url).await.unwrap())).await;
    }
    let scratch = Scratch::new(stack.server).await;
    let store = sea_models::AppStore::new(scratch.db.clone()).unwrap();
    scratch.execute(&renamed::schema(Server::Postgres)).await;
    for statement in store.plan().await.unwrap().into_iter().flat_map(|step| step.up) {
        scratch.execute(&statement).await;
    }
    store.migrate().await.unwrap();
    enqueue_three(&store).await;
    stack.passed(stack.child(&scratch.url).spawn().unwrap());
    scratch.remove().await;
}
