//! The scratch database.

use anyhow::{Result, ensure};
use sea_orm::{ConnectOptions, DatabaseConnection};
use tokio_postgres::{Client, NoTls};

/// Every contender gets this many.
pub const CONNECTIONS: u32 = 8;

pub struct Scratch {
    pub url: String,
    pub client: Client,
    admin: Client,
    name: String,
}

impl Scratch {
    pub async fn create(server: &str) -> Result<Self> {
        let admin = connect(server).await?;
        for setting in ["synchronous_commit", "fsync"] {
            let value: String =
                admin.query_one("SELECT current_setting($1)", &[&setting]).await?.get(0);
            ensure!(
                value != "off",
                "`{setting}` is off on this server, and the benchmark is of durable commits"
            );
        }
        let name = scratch_name();
        admin.batch_execute(&format!("CREATE DATABASE {name}")).await?;
        let url = with_database(server, &name)?;
        Ok(Self { client: connect(&url).await?, url, admin, name })
    }

    /// Drops every contender's tables.
    pub async fn reset(&self) -> Result<()> {
        let drop = "DROP SCHEMA IF EXISTS public, graphile_worker, apalis, awa CASCADE; CREATE SCHEMA public";
        Ok(self.client.batch_execute(drop).await?)
    }

    /// Gives a loaded contender fresh statistics, as autovacuum would in time.
    pub async fn settle(&self) -> Result<()> {
        Ok(self.client.batch_execute("VACUUM ANALYZE").await?)
    }

    pub async fn count(&self, rows: &str) -> Result<usize> {
        let count: i64 =
            self.client.query_one(&format!("SELECT count(*) FROM {rows}"), &[]).await?.get(0);
        Ok(count.try_into()?)
    }

    /// The transactions so far. A session reports its own as it ends, so the others are ended first.
    pub async fn transactions(&self) -> Result<i64> {
        let end = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity \
                   WHERE datname = current_database() AND pid <> pg_backend_pid()";
        self.client.batch_execute(end).await?;
        let count = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = $1";
        Ok(self.admin.query_one(count, &[&self.name]).await?.get(0))
    }

    pub async fn remove(self) -> Result<()> {
        Ok(self.admin.batch_execute(&format!("DROP DATABASE {} WITH (FORCE)", self.name)).await?)
    }
}

pub fn scratch_name() -> String {
    format!("storewright_bench_{}", uuid::Uuid::new_v4().simple())
}

pub fn with_database(server: &str, name: &str) -> Result<String> {
    let mut url = url::Url::parse(server)?;
    url.set_path(name);
    Ok(url.into())
}

pub async fn connect(url: &str) -> Result<Client> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// No contender's pool pings a connection before lending it.
pub async fn sea_orm(url: &str) -> Result<DatabaseConnection> {
    let mut options = ConnectOptions::new(url);
    options.max_connections(CONNECTIONS).min_connections(CONNECTIONS);
    options.test_before_acquire(false).sqlx_logging(false);
    Ok(sea_orm::Database::connect(options).await?)
}
