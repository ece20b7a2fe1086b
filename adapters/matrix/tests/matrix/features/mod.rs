//! The conformance suites of the optional stores, as one test for each ORM, database and kind of
//! table. `STOREWRIGHT_CASE=blackboard::` runs only the cases with that in their path.

mod blobs;
mod enabling;
mod erasure;
mod fixture;
mod heads;
mod models;
mod planted;
mod purges;
mod releases;
mod secrets;
mod tampering;
mod vectors;
mod within;

use std::ops::Deref;

use diesel_async::{AsyncMariadbConnection, AsyncMysqlConnection, AsyncPgConnection};
use storewright::knowledge::*;
use storewright::operations::*;
use storewright::runtime::RuntimeStore;
use storewright::sessions::*;
use storewright::sql::SqlStore;
use storewright_conformance::Runner;
use storewright_diesel::DieselStore;
use storewright_matrix::{AsyncPools, AsyncSqliteConnection, Server, sea_orm};
use storewright_seaorm::SeaOrmStore;

use self::fixture::Tables::{BuiltIn, Mapped};
use self::fixture::{Database, Turn};
use self::models::{DieselApp, SeaOrmApp};
use self::within::EachWithin;
use crate::fixture::POOL;

fn every_store<S>(runner: Runner<Turn<S>>) -> Runner<Turn<S>>
where
    S: Deref<Target = SqlStore<'static>> + RuntimeStore + 'static,
    S: SessionStore
        + CheckpointStore
        + LoopStore
        + CrumbStore
        + TaskRunStore
        + GraphStore
        + DocumentStore,
    S: BlackboardStore + EntityStore + FactStore + SkillStore + CapabilityStore,
    S: ScheduleStore + TaskStore + SandboxStore + ConnectionStore + SecretStore,
    S: TraceStore + UsageStore + SnapshotStore + QualityStore,
{
    runner
        .sessions()
        .checkpoints()
        .loops()
        .crumbs()
        .task_runs()
        .graph()
        .documents()
        .blackboard()
        .entities()
        .facts()
        .skills()
        .capabilities()
        .schedules()
        .tasks()
        .sandboxes()
        .connections()
        .secrets()
        .traces()
        .usage()
        .snapshots()
        .quality()
        .session_cascade()
}

/// On a pool of its own, which is made to suit a pooler.
type Connected = DieselStore;

macro_rules! suites {
    ($($(#[$ignore:meta])* $name:ident: $server:ident, $tables:ident, $store:ident $(on $pool:ty)?;)*) => {$(
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $(#[$ignore])*
        async fn $name() {
            let open = suites!(@open $store $($pool)?);
            let database = Database::new((Server::$server, $tables), open, $store::handle);
            database.await.run(every_store).await;
        }
    )*};
    (@open EachWithin) => { EachWithin::open };
    (@open Connected) => {
        |url: String, options| async move { Connected::connect_with(&url, options).await }
    };
    (@open $store:ident) => {
        |url: String, options| async move { $store::with_options(sea_orm(&url, POOL).await, options) }
    };
    (@open $store:ident $pool:ty) => {
        |url: String, options| async move {
            $store::with_options(<$pool>::deadpool(&url, POOL as usize), options)
        }
    };
}

suites! {
    sqlite_seaorm: Sqlite, BuiltIn, SeaOrmStore;
    sqlite_diesel_mapped: Sqlite, Mapped, DieselApp on AsyncSqliteConnection;
    #[ignore = "needs PostgreSQL"] postgres_seaorm_mapped: Postgres, Mapped, SeaOrmApp;
    #[ignore = "needs MySQL"] mysql_within: MySql, BuiltIn, EachWithin;
    #[ignore = "needs MariaDB"] mariadb_diesel: MariaDb, BuiltIn, DieselStore on AsyncMariadbConnection;

    #[ignore = "full matrix"] full_sqlite_diesel: Sqlite, BuiltIn, DieselStore on AsyncSqliteConnection;
    #[ignore = "full matrix"] full_sqlite_seaorm_mapped: Sqlite, Mapped, SeaOrmApp;
    #[ignore = "full matrix"] full_sqlite_within: Sqlite, BuiltIn, EachWithin;
    #[ignore = "needs PostgreSQL"] full_postgres_seaorm: Postgres, BuiltIn, SeaOrmStore;
    #[ignore = "needs PostgreSQL"] full_postgres_diesel: Postgres, BuiltIn, DieselStore on AsyncPgConnection;
    #[ignore = "needs PostgreSQL"] full_postgres_diesel_mapped: Postgres, Mapped, DieselApp on AsyncPgConnection;
    #[ignore = "needs PostgreSQL"] full_postgres_within: Postgres, BuiltIn, EachWithin;
    #[ignore = "needs PgBouncer"] full_pgbouncer_diesel: PgBouncer, BuiltIn, Connected;
    #[ignore = "needs MySQL"] full_mysql_seaorm: MySql, BuiltIn, SeaOrmStore;
    #[ignore = "needs MySQL"] full_mysql_diesel_mapped: MySql, Mapped, DieselApp on AsyncMysqlConnection;
    #[ignore = "needs MariaDB"] full_mariadb_seaorm_mapped: MariaDb, Mapped, SeaOrmApp;
    #[ignore = "needs MariaDB"] full_mariadb_within: MariaDb, BuiltIn, EachWithin;
}
