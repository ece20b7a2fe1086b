//! The conformance suites of the optional stores, as one test for each ORM, database and kind of
//! table.

mod blobs;
mod buckets;
mod enabling;
mod erasure;
mod heads;
mod kept_rows;
mod models;
pub mod planted;
mod purges;
pub mod releases;
mod secrets;
mod tampering;
mod typed_sessions;
mod vectors;
pub mod within;

use std::ops::Deref;
use std::time::Duration;

use diesel_async::{AsyncMariadbConnection, AsyncMysqlConnection, AsyncPgConnection};
use storewright::__private::roles::TableDef;
use storewright::Feature;
use storewright::knowledge::*;
use storewright::operations::*;
use storewright::runtime::RuntimeStore;
use storewright::sessions::*;
use storewright::sql::{Options, SqlStore};
use storewright_conformance::{Limits, Runner};
use storewright_diesel::DieselStore;
use storewright_matrix::{AsyncPools, AsyncSqliteConnection, Server, sea_orm};
use storewright_seaorm::SeaOrmStore;

use self::models::{DieselApp, SeaOrmApp};
use self::within::EachWithin;
use crate::fixture::{CaseFixture, Cases, Database, POOL, Schema};
use crate::site::Site;

pub fn every_store<S>(runner: Runner<CaseFixture<S>>) -> Runner<CaseFixture<S>>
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
        .runtime()
}

pub fn with_all(options: Options) -> Options {
    Feature::ALL.iter().copied().fold(options, Options::enable)
}

fn built_in(_: Server) -> Schema {
    Schema::default()
}

/// The tables of `models`, whose times SQLite keeps to the millisecond.
fn mapped(server: Server) -> Schema {
    let optional = TableDef::all_mappable().filter(|role| role.feature().is_some());
    let coarse = Feature::ALL.iter().filter(|_| server == Server::Sqlite);
    let profile = coarse.fold(Schema::default().profile, |profile, &feature| {
        profile.narrow_feature(feature, Limits::new().time_precision(Duration::from_millis(1)))
    });
    let mapped = optional.map(|role| format!("app_{}", role.name)).collect();
    Schema { mapped, profile, ..Schema::default() }
}

/// On a pool of its own, which is made to suit a pooler.
type Connected = DieselStore;

macro_rules! suites {
    ($($(#[$ignore:meta])* $name:ident: $server:ident, $tables:ident, $store:ident $(on $pool:ty)?;)*) => {$(
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $(#[$ignore])*
        async fn $name() {
            let open = suites!(@open $store $($pool)?);
            let cells = if stringify!($name).ends_with("_cells") { 3 } else { 1 };
            let site = Site::empty(Server::$server).await.with_cells(cells);
            site.scratch.share_pgvector().await;
            let schema = $tables(Server::$server);
            let database = Database::new(site, schema, open, ($store::handle, |store| store));
            let cases = match stringify!($name) {
                name if name.ends_with("_in_bulk") => Cases::Bulk,
                name if name.starts_with("full_") || name.starts_with("citus_") => Cases::All,
                _ => Cases::Usual,
            };
            database.await.run(cases, every_store).await;
        }
    )*};
    (@open EachWithin) => { |url, options| EachWithin::open(url, with_all(options)) };
    (@open Connected) => {
        |url: String, options| async move { Connected::connect_with(&url, with_all(options)).await }
    };
    (@open $store:ident) => {
        |url: String, options| async move { $store::with_options(sea_orm(&url, POOL).await, with_all(options)) }
    };
    (@open $store:ident $pool:ty) => {
        |url: String, options| async move {
            $store::with_options(<$pool>::deadpool(&url, POOL as usize), with_all(options))
        }
    };
}

suites! {
    sqlite_seaorm: Sqlite, built_in, SeaOrmStore;
    #[ignore = "needs PostgreSQL"] postgres_seaorm_mapped: Postgres, mapped, SeaOrmApp;
    #[ignore = "needs MySQL"] mysql_within: MySql, built_in, EachWithin;
    #[ignore = "needs MariaDB"] mariadb_diesel: MariaDb, built_in, DieselStore on AsyncMariadbConnection;

    #[ignore = "full matrix"] full_sqlite_diesel: Sqlite, built_in, DieselStore on AsyncSqliteConnection;
    #[ignore = "full matrix"] full_sqlite_diesel_mapped: Sqlite, mapped, DieselApp on AsyncSqliteConnection;
    #[ignore = "full matrix"] full_sqlite_seaorm_mapped: Sqlite, mapped, SeaOrmApp;
    #[ignore = "full matrix"] full_sqlite_within: Sqlite, built_in, EachWithin;
    #[ignore = "needs PostgreSQL"] full_postgres_seaorm: Postgres, built_in, SeaOrmStore;
    #[ignore = "needs PostgreSQL"] full_postgres_seaorm_cells: Postgres, built_in, SeaOrmStore;
    #[ignore = "needs PostgreSQL"] full_postgres_within_cells: Postgres, built_in, EachWithin;
    #[ignore = "needs PostgreSQL"] full_postgres_diesel: Postgres, built_in, DieselStore on AsyncPgConnection;
    #[ignore = "needs PostgreSQL"] full_postgres_diesel_mapped: Postgres, mapped, DieselApp on AsyncPgConnection;
    #[ignore = "needs PostgreSQL"] full_postgres_within: Postgres, built_in, EachWithin;
    #[ignore = "needs PostgreSQL"] full_postgres_in_bulk: Postgres, built_in, DieselStore on AsyncPgConnection;
    #[ignore = "needs MariaDB"] full_mariadb_in_bulk: MariaDb, built_in, DieselStore on AsyncMariadbConnection;
    #[ignore = "needs PgBouncer"] full_pgbouncer_diesel: PgBouncer, built_in, Connected;
    #[ignore = "needs MySQL"] full_mysql_seaorm: MySql, built_in, SeaOrmStore;
    #[ignore = "needs MySQL"] full_mysql_diesel_mapped: MySql, mapped, DieselApp on AsyncMysqlConnection;
    #[ignore = "needs MariaDB"] full_mariadb_seaorm_mapped: MariaDb, mapped, SeaOrmApp;
    #[ignore = "needs MariaDB"] full_mariadb_within: MariaDb, built_in, EachWithin;

    #[ignore = "needs Citus"] citus_seaorm: Citus, built_in, SeaOrmStore;
    #[ignore = "needs Citus"] citus_diesel: Citus, built_in, DieselStore on AsyncPgConnection;
    #[ignore = "needs Citus"] citus_diesel_in_bulk: Citus, built_in, DieselStore on AsyncPgConnection;
    #[ignore = "needs Citus"] citus_seaorm_mapped: Citus, mapped, SeaOrmApp;
    #[ignore = "needs Citus"] citus_within: Citus, built_in, EachWithin;
    #[ignore = "needs Citus"] citus_seaorm_cells: Citus, built_in, SeaOrmStore;
    #[ignore = "needs Citus"] citus_diesel_cells: Citus, built_in, DieselStore on AsyncPgConnection;
    #[ignore = "needs Citus"] citus_within_cells: Citus, built_in, EachWithin;
}
