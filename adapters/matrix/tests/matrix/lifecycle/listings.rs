//! The listings of the book's pages on databases and migrations.

use diesel::connection::CacheSize;
use diesel::{ConnectionError, ConnectionResult};
use diesel_async::pooled_connection::deadpool::Pool;
use diesel_async::pooled_connection::{
    AsyncDieselConnectionManager, ManagerConfig, RecyclingMethod,
};
use diesel_async::{AsyncConnection, AsyncPgConnection, SimpleAsyncConnection};
use sea_orm::{ConnectionTrait, TransactionTrait};
use sea_orm_migration::{MigrationTrait, MigratorTrait};
use storewright::prelude::*;
use storewright::sql::{Options, SqlStore};
use storewright_diesel::DieselStore;
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;

use crate::app::{drain, item, owner, send};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

// ANCHOR: connect
async fn first_run(url: &str, event: NewItem) -> storewright::Result<()> {
    let store = SeaOrmStore::connect(url).await?; // or DieselStore, or `from_env()`
    store.migrate().await?;
    store.enqueue_inbound(&owner(), event).await?;
    store.close().await;
    Ok(())
}
// ANCHOR_END: connect

// ANCHOR: seaorm
use sea_orm_migration::seaql_migrations::Model as Applied;

type DbResult<T> = std::result::Result<T, sea_orm::DbErr>;

pub struct Migrator;

#[storewright::async_trait]
impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        let mut all = vec![/* the app's own */];
        all.extend(storewright_seaorm::migrations::<SeaOrmStore>(Options::new()));
        all
    }

    async fn get_migration_models<C: ConnectionTrait>(db: &C) -> DbResult<Vec<Applied>> {
        storewright_seaorm::applied_migrations::<Self>(db).await
    }
}
// ANCHOR_END: seaorm

// ANCHOR: diesel
fn export(store: &DieselStore, folder: &std::path::Path) -> Result {
    for added in storewright_diesel::write_migrations(folder, &store.migrations()?)? {
        println!("added {}", added.display());
    }
    Ok(())
}
// ANCHOR_END: diesel

// ANCHOR: sql
pub fn schema_as_sql(store: &SqlStore<'_>) -> storewright::Result<String> {
    Ok(store.migrations()?.iter().map(|migration| migration.up_sql()).collect())
}
// ANCHOR_END: sql

// ANCHOR: pgbouncer
fn pool_behind_pgbouncer(url: &str) -> Result<Pool<AsyncPgConnection>> {
    let mut config = ManagerConfig::default();
    config.custom_setup = Box::new(|url| Box::pin(establish(url)));
    config.recycling_method = RecyclingMethod::Fast;
    Ok(Pool::builder(AsyncDieselConnectionManager::new_with_config(url, config)).build()?)
}

async fn establish(url: &str) -> ConnectionResult<AsyncPgConnection> {
    let bad = |error: tokio_postgres::Error| ConnectionError::BadConnection(error.to_string());
    let (client, socket) =
        tokio_postgres::connect(url, tokio_postgres::NoTls).await.map_err(bad)?;
    tokio::spawn(socket);
    // Diesel's own setup prepares statements, so it needs a transaction too.
    client.batch_execute("BEGIN").await.map_err(bad)?;
    let mut conn = AsyncPgConnection::try_from(client).await?;
    conn.set_prepared_statement_cache_size(CacheSize::Disabled);
    conn.batch_execute("COMMIT").await.map_err(ConnectionError::CouldntSetupConfiguration)?;
    Ok(conn)
}
// ANCHOR_END: pgbouncer

#[tokio::test]
async fn sqlite_first_run_leaves_its_event_in_a_closed_file() -> Result {
    let folder = tempfile::tempdir()?;
    let url = format!("sqlite://{}/app.db", folder.path().display());
    first_run(&url, item("chat", "event")).await?;
    assert!(!folder.path().join("app.db-wal").exists(), "a connection is still open");
    let store = DieselStore::connect(&url).await?;
    assert!(!store.enqueue_inbound(&owner(), item("chat", "event")).await?.is_new());

    export(&store, &folder.path().join("migrations"))?;
    assert_eq!(folder.path().join("migrations").read_dir()?.count(), store.migrations()?.len());
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PgBouncer"]
async fn pgbouncer_serves_the_apps_own_pools_and_transactions() -> Result {
    let scratch = Scratch::new(Server::PgBouncer).await;
    let options = Options::new().schema(&scratch.name).transaction_pooler();
    let pool = pool_behind_pgbouncer(&scratch.url)?;
    let diesel = DieselStore::with_options(pool.clone(), options.clone())?;
    let uncached = format!("{}?statement-cache-capacity=0", scratch.url);
    let db = storewright_matrix::sea_orm(&uncached, 8).await;
    let sea = SeaOrmStore::with_options(db.clone(), options)?;
    diesel.migrate().await?;

    let mut tasks = tokio::task::JoinSet::<Result>::new();
    for n in 0..12 {
        let (pool, diesel, db, sea) = (pool.clone(), diesel.clone(), db.clone(), sea.clone());
        tasks.spawn(async move {
            let chat = n.to_string();
            send(&diesel, &chat, &format!("{n} a")).await?;
            send(&sea, &chat, &format!("{n} b")).await?;
            let transaction = db.begin().await?;
            send(&sea.within(&transaction), &chat, &format!("{n} c")).await?;
            transaction.commit().await?;
            let mut conn = pool.get().await?;
            conn.batch_execute("BEGIN").await?;
            send(&diesel.within(&mut conn), &chat, &format!("{n} d")).await?;
            Ok(conn.batch_execute("COMMIT").await?)
        });
    }
    tasks.join_all().await.into_iter().collect::<Result>()?;
    assert_eq!(drain(&sea).await.len(), 48);
    scratch.remove().await;
    Ok(())
}
