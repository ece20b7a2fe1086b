//! Serves a run's crumbs as server-sent events, and resumes from `Last-Event-ID`.
//!
//! `cargo run --example crumbs_sse` prints an address to follow with `curl -N`. With `-- --live`
//! there is no crumb log, so a client gets only what comes while it is connected.

mod hub;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use futures_util::TryStreamExt as _;
use storewright::memory::MemoryStore;
use storewright::sessions::NewCrumb;
use storewright::{Json, Owner, RunId};
use tokio::net::TcpListener;

use crate::hub::{DONE, Hub};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[tokio::main]
async fn main() -> Result {
    let has_log = !std::env::args().any(|argument| argument == "--live");
    let hub = Hub::new(has_log.then(|| Arc::new(MemoryStore::new()) as _));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("curl -N -H 'Last-Event-ID: 3' http://{}/runs/demo", listener.local_addr()?);
    let server = tokio::spawn(axum::serve(listener, app(hub.clone())).into_future());

    let run = RunId::new("demo")?;
    for sequence in 1..=60 {
        hub.publish(
            &caller()?,
            &run,
            [NewCrumb::delta(sequence, "text".parse()?, format!("{sequence} "))?],
        )
        .await?;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    hub.publish(&caller()?, &run, [NewCrumb::new(61, DONE.parse()?, Json::new(())?)]).await?;
    Ok(server.await??)
}

/// An app takes this from the request's session.
fn caller() -> storewright::Result<Owner> {
    Owner::user("42")
}

fn app(hub: Hub) -> Router {
    Router::new().route("/runs/{run}", get(events)).with_state(hub)
}

// ANCHOR: events
async fn events(
    State(hub): State<Hub>,
    Path(run): Path<RunId>,
    headers: HeaderMap,
) -> std::result::Result<impl IntoResponse, StatusCode> {
    let owner = caller().or(Err(StatusCode::UNAUTHORIZED))?;
    let seen = headers.get("last-event-id").map_or(Some(0), |id| id.to_str().ok()?.parse().ok());
    let seen = seen.ok_or(StatusCode::BAD_REQUEST)?;
    // A browser reconnects whenever a stream ends, until it is answered with 204.
    if hub.is_over(&owner, &run, seen).await.or(Err(StatusCode::SERVICE_UNAVAILABLE))? {
        return Err(StatusCode::NO_CONTENT);
    }
    let crumbs = hub.follow(owner, run, seen);
    // As JSON, a delta's line ends and spaces reach the client unchanged.
    let event = |crumb: NewCrumb| {
        Event::default()
            .id(crumb.sequence.to_string())
            .data(serde_json::json!([crumb.kind, crumb.data]).to_string())
    };
    Ok(Sse::new(crumbs.map_ok(event)).keep_alive(KeepAlive::default()))
}
// ANCHOR_END: events
