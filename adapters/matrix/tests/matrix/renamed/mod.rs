//! The conformance suite with every core role on a model of the app's own, under other table and
//! column names. Between them the models have integer, UUID and text ids, `chrono`, `time` and
//! epoch times, and JSON both as itself and as text.

mod diesel_models;
pub mod sea_models;
mod streams;

use std::time::Duration;

use diesel_async::{AsyncMysqlConnection, AsyncPgConnection};
use storewright::OwnerKind;
use storewright_conformance::{Limits, Part, Profile};
use storewright_matrix::{AsyncPools, AsyncSqliteConnection, Server, sea_orm};

use crate::fixture::{Database, POOL, Schema, runtime_suites};
use crate::site::{Open, Site, Store, on_pool};

const TABLES: [&str; 6] = ["events", "outbox", "reports", "chat_lines", "checkpoints", "sign_offs"];

/// The tables as the app has them, each with a key and a column that the store knows nothing of.
/// The store's plan adds the rest.
pub fn schema(server: Server) -> String {
    let key = match server {
        Server::Sqlite => "INTEGER PRIMARY KEY",
        Server::Postgres | Server::PgBouncer | Server::Citus => "bigserial PRIMARY KEY",
        Server::MySql | Server::MariaDb => "BIGINT AUTO_INCREMENT PRIMARY KEY",
    };
    let create =
        |table| format!("CREATE TABLE {table} (pk {key}, region INTEGER NOT NULL DEFAULT 7);");
    TABLES.map(create).concat()
}

fn number(name: &str) -> String {
    name.bytes().fold(0_i64, |id, byte| (id * 61 + i64::from(byte)) % 10_i64.pow(15)).to_string()
}

/// Only history is narrow, by its typed ids.
fn narrowed(server: Server) -> Schema {
    let precision = Duration::from_micros(if server == Server::Sqlite { 1_000 } else { 1 });
    let parts = [
        Part::Inbound,
        Part::Outbound,
        Part::Deliveries,
        Part::History,
        Part::ToolSteps,
        Part::Approvals,
    ];
    let profile =
        parts.into_iter().fold(Profile::new().manual_clock().exclusive(), |profile, part| {
            let mut limits = Limits::new().time_precision(precision);
            if part == Part::History {
                limits = limits.owner_kinds([OwnerKind::User]).typed_owners().typed_conversations();
            }
            profile.narrow(part, limits)
        });
    Schema {
        mapped: TABLES.map(str::to_owned).into(),
        profile,
        owner: |name| (number(name), None),
        conversation: |_, name| (number(name), None),
    }
}

async fn with_sea_orm(server: Server) -> Database<Store> {
    let open = on_pool!(sea_models::AppStore, |url| sea_orm(&url, POOL).await);
    let conversation = |_: &str, _: &str| (uuid::Uuid::new_v4().to_string(), None);
    let tables = Schema { conversation, ..narrowed(server) };
    Database::of(Site::new(server, &schema(server)), tables, open).await
}

async fn with_diesel(server: Server, open: Open) -> Database<Store> {
    Database::of(Site::new(server, &schema(server)), narrowed(server), open).await
}

/// A macro, because the store exists only on the backends that hold its models' types.
macro_rules! deadpool {
    ($connection:ty) => {
        on_pool!(diesel_models::AppStore, |url| <$connection>::deadpool(&url, POOL as usize))
    };
}

runtime_suites! {
    sqlite_seaorm: Few, with_sea_orm(Server::Sqlite);
    sqlite_diesel: Few, with_diesel(Server::Sqlite, deadpool!(AsyncSqliteConnection));
    #[ignore = "needs PostgreSQL"] postgres_diesel: Few, with_diesel(Server::Postgres, deadpool!(AsyncPgConnection));

    #[ignore = "full matrix"] full_sqlite_seaorm: All, with_sea_orm(Server::Sqlite);
    #[ignore = "full matrix"] full_sqlite_diesel: All, with_diesel(Server::Sqlite, deadpool!(AsyncSqliteConnection));
    #[ignore = "needs Citus"] citus_seaorm: Usual, with_sea_orm(Server::Citus);
    #[ignore = "needs PostgreSQL"] full_postgres_seaorm: All, with_sea_orm(Server::Postgres);
    #[ignore = "needs PostgreSQL"] full_postgres_diesel: All, with_diesel(Server::Postgres, deadpool!(AsyncPgConnection));
    #[ignore = "needs MySQL"] full_mysql_diesel: All, with_diesel(Server::MySql, deadpool!(AsyncMysqlConnection));
    #[ignore = "needs MariaDB"] full_mariadb_seaorm: All, with_sea_orm(Server::MariaDb);
}
