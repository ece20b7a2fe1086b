//! Serves a conversation's stream as server-sent events, and resumes from `Last-Event-ID`.
//!
//! `cargo run --example stream_sse` prints an address to follow with `curl -N`. A worker there counts
//! to ten, over and over.

#[cfg(test)]
mod tests;

use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use futures_util::StreamExt as _;
use storewright::Error;
use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::worker::{Failure, Job, Worker};
use tokio::net::TcpListener;
use tokio::time::sleep;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (store, listener) = (MemoryStore::new(), TcpListener::bind("127.0.0.1:0").await?);
    println!("curl -N http://{}/chats/demo/events", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app(store.clone())).into_future());
    for turn in 1_u64.. {
        store.enqueue_event(&caller()?, "chat", "demo", turn.to_string(), "count").await?;
        Worker::inbound(store.clone(), "chat".parse()?, count).drain().await?;
    }
    Ok(())
}

async fn count(job: Job<MemoryStore>) -> Result<Turn, Failure> {
    for number in 1..=10 {
        job.stream().text(&format!("{number} ")).await?;
        sleep(Duration::from_millis(500)).await;
    }
    job.turn().message(Role::Assistant, "1 2 3 4 5 6 7 8 9 10").build()
}

/// An app takes this from the request's session.
fn caller() -> storewright::Result<Owner> {
    Owner::user("42")
}

fn app(store: MemoryStore) -> Router {
    Router::new().route("/chats/{chat}/events", get(events)).with_state(store)
}

// ANCHOR: events
async fn events(
    State(store): State<MemoryStore>,
    Path(chat): Path<ConversationId>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, StatusCode> {
    let owner = caller().or(Err(StatusCode::UNAUTHORIZED))?;
    let seen = headers.get("last-event-id").map(|id| id.to_str().unwrap_or_default().parse());
    let seen = seen.transpose().or(Err(StatusCode::BAD_REQUEST))?;
    let follower = store.follow(&owner, &chat, seen).await.map_err(|error| match error {
        Error::Gone(_) => StatusCode::GONE,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    })?;
    // This gives the client a place to resume from, even if it is cut off before any event.
    let opened = Event::default().event("following").id(follower.offset().to_string()).data("{}");
    // As JSON, the text's line ends and spaces reach the client unchanged.
    let events = follower.into_stream().map(|event| {
        let event = event?;
        Ok(Event::default().id(event.offset.to_string()).data(serde_json::to_string(&event)?))
    });
    let all = futures_util::stream::iter([Ok::<_, BoxError>(opened)]).chain(events);
    Ok(Sse::new(all).keep_alive(KeepAlive::default()))
}
// ANCHOR_END: events
