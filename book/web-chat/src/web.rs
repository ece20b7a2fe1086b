//! The page and its three calls. Each takes its user from the address; a real app has a sign-in.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, put};
use axum::{Json as Body, Router};
use futures_util::StreamExt as _;
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};
use serde_json::{Value, json};
use storewright::Error;
use storewright::prelude::*;
use storewright::worker::Handle;

use crate::agent::{CHAT, Said};
use crate::{AppStore, BoxError};

#[derive(Clone)]
pub struct App {
    pub store: AppStore,
    pub db: DatabaseConnection,
    pub worker: Handle,
}

/// A store's error, as the status that tells a client what to do.
struct Refusal(Error);

impl App {
    pub fn router(self) -> Router {
        Router::new()
            .route("/", get(Redirect::to("/u/guest/")))
            .route("/u/{user}/", get(Html(include_str!("page.html"))))
            .route("/u/{user}/messages/{key}", put(say))
            .route("/u/{user}/view", get(view))
            .route("/u/{user}/events", get(events))
            .with_state(self)
    }
}

/// Each user has one conversation.
fn conversation(user: String) -> storewright::Result<(Owner, ConversationId)> {
    Ok((Owner::user(user)?, ConversationId::new("main")?))
}

/// The page picks the key, so it can repeat a request that got no answer.
async fn say(
    State(app): State<App>,
    Path((user, key)): Path<(String, String)>,
    Body(said): Body<Said>,
) -> Result<StatusCode, Refusal> {
    let (owner, chat) = conversation(user)?;
    app.store.enqueue_event(&owner, CHAT, &chat, key, said).await?;
    app.worker.wake();
    Ok(StatusCode::NO_CONTENT)
}

/// All that the page shows, apart from what is being streamed.
async fn view(State(app): State<App>, Path(user): Path<String>) -> Result<Body<Value>, Refusal> {
    let ((owner, chat), store) = (conversation(user)?, &app.store);
    let mut waiting = Vec::new();
    for state in [ItemState::Pending, ItemState::Leased] {
        let query = ItemQuery::new(Direction::Inbound, CHAT.parse()?, state);
        waiting.extend(store.items(&owner, query, PageRequest::default()).await?.records);
    }
    waiting.retain(Item::is_message);
    waiting.sort_by_key(|item| item.id);
    waiting.dedup_by_key(|item| item.id);
    let sql = "SELECT text FROM notes WHERE owner = ?";
    let notes = Statement::from_sql_and_values(DbBackend::Sqlite, sql, [owner.to_string().into()]);
    let notes = app.db.query_all_raw(notes).await.map_err(Error::backend)?;
    Ok(Body(json!({
        "messages": store.recent_messages(&owner, &chat, Window::default()).await?.messages,
        "waiting": Vec::from_iter(waiting.iter().map(|item| &item.payload)),
        "summarized": store.history_window(&owner, &chat, Window::default()).await?.summary,
        "profile": store.conversation_state(&owner, &chat).await?.map(|state| state.value),
        "timers": store.timers(&owner, &chat, PageRequest::default()).await?.records,
        "notes": Vec::from_iter(notes.iter().filter_map(|row| row.try_get_by_index::<String>(0).ok())),
    })))
}

// ANCHOR: events
async fn events(
    State(app): State<App>,
    Path(user): Path<String>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Refusal> {
    let (owner, chat) = conversation(user)?;
    let seen = headers.get("last-event-id").map(|id| id.to_str().unwrap_or_default().parse());
    let follower = app.store.follow(&owner, &chat, seen.transpose()?).await?;
    // This gives the client a place to resume from, even if it is cut off before any event.
    let opened = Event::default().event("following").id(follower.offset().to_string()).data("{}");
    // As JSON, the text's line ends and spaces reach the client unchanged.
    let events = follower.into_stream().map(|event| {
        let event = event?;
        Ok(Event::default().id(event.offset.to_string()).json_data(&event)?)
    });
    let all = futures_util::stream::iter([Ok::<_, BoxError>(opened)]).chain(events);
    Ok(Sse::new(all).keep_alive(KeepAlive::default()))
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0 {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Gone(_) => StatusCode::GONE,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, self.0.to_string()).into_response()
    }
}
// ANCHOR_END: events

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}
