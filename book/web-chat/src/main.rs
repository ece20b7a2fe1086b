//! A web chat with a scripted model, which needs no API key.
//!
//! `cargo run -p web-chat` prints the address to open. It takes a SQLite file and a port, which are
//! `web-chat.db` and 3000 unless they are given. Kill it in the middle of a reply, and start it again.

mod agent;
mod model;
#[cfg(test)]
mod tests;
mod web;

use sea_orm::{ConnectionTrait, SqlxSqliteConnector, sqlx};
use storewright_seaorm::{SqlStore, Store};
use tokio::net::TcpListener;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Streams are kept in the crumb log.
#[derive(Clone, Store)]
#[storewright(features(crumbs))]
struct AppStore(SqlStore);

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let mut arguments = std::env::args().skip(1);
    let file = arguments.next().unwrap_or("web-chat.db".into());
    let port: u16 = arguments.next().map_or(Ok(3000), |port| port.parse())?;

    let options = sqlx::sqlite::SqliteConnectOptions::new().filename(file).create_if_missing(true);
    let options = options.journal_mode(sqlx::sqlite::SqliteJournalMode::Wal);
    let db =
        SqlxSqliteConnector::from_sqlx_sqlite_pool(sqlx::SqlitePool::connect_with(options).await?);
    db.execute_unprepared(
        "CREATE TABLE IF NOT EXISTS notes (owner TEXT NOT NULL, text TEXT NOT NULL)",
    )
    .await?;
    let store = AppStore::new(db.clone())?;
    store.migrate().await?;

    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}/u/guest/", listener.local_addr()?);
    let (chat, search) = (agent::chat_worker(store.clone())?, agent::search_worker(store.clone())?);
    let app = web::App { store, db, worker: chat.handle() };
    tokio::select! {
        ended = chat.run() => ended.map(drop)?,
        ended = search.run() => ended.map(drop)?,
        ended = axum::serve(listener, app.router()) => ended?,
    }
    Ok(())
}
