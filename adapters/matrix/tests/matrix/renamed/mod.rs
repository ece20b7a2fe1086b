//! The conformance suite with every core role on a model of the app's own, under other table and
//! column names. Between them the models have integer, UUID and text ids, `chrono`, `time` and
//! epoch times, and JSON both as itself and as text.

mod diesel_models;
pub mod sea_models;

use std::time::Duration;

use diesel_async::{AsyncMysqlConnection, AsyncPgConnection};
use storewright::OwnerKind;
use storewright_conformance::{Limits, Part, Profile, suite};
use storewright_matrix::{AsyncPools, AsyncSqliteConnection, Server};

use crate::fixture::{OnScratch, POOL};

/// The tables as the app has them, each with a key and a column that the store knows nothing of.
/// The store's plan adds the rest.
pub fn schema(server: Server) -> String {
    let key = match server {
        Server::Sqlite => "INTEGER PRIMARY KEY",
        Server::Postgres | Server::PgBouncer => "bigserial PRIMARY KEY",
        Server::MySql | Server::MariaDb => "BIGINT AUTO_INCREMENT PRIMARY KEY",
    };
    let tables = ["events", "outbox", "reports", "chat_lines", "checkpoints", "sign_offs"];
    let create =
        |table| format!("CREATE TABLE {table} (pk {key}, region INTEGER NOT NULL DEFAULT 7);");
    tables.map(create).concat()
}

/// Only history is narrow, by its typed ids.
fn narrowed<S>(mut fixture: OnScratch<S>) -> OnScratch<S> {
    let server = fixture.scratch.server;
    let precision = Duration::from_micros(if server == Server::Sqlite { 1_000 } else { 1 });
    let parts = [
        Part::Inbound,
        Part::Outbound,
        Part::Deliveries,
        Part::History,
        Part::ToolSteps,
        Part::Approvals,
    ];
    fixture.profile =
        parts.into_iter().fold(Profile::new().manual_clock().exclusive(), |profile, part| {
            let mut limits = Limits::new().time_precision(precision);
            if part == Part::History {
                limits = limits.owner_kinds([OwnerKind::User]).typed_owners().typed_conversations();
            }
            profile.narrow(part, limits)
        });
    fixture.ids[0] = |name| {
        name.bytes()
            .fold(0_i64, |id, byte| (id * 61 + i64::from(byte)) % 10_i64.pow(15))
            .to_string()
    };
    fixture
}

async fn sea_orm(server: Server) -> OnScratch<sea_models::AppStore> {
    let open = |url: String, options| async move {
        sea_models::AppStore::with_options(storewright_matrix::sea_orm(&url, POOL).await, options)
    };
    let mut fixture = narrowed(OnScratch::new(server, &schema(server), open).await);
    fixture.ids[1] = |_| uuid::Uuid::new_v4().to_string();
    fixture
}

/// A macro, because the store exists only on the backends that hold its models' types.
macro_rules! deadpool {
    ($connection:ty, $server:expr) => {
        async {
            let open = |url: String, options| async move {
                diesel_models::AppStore::with_options(
                    <$connection>::deadpool(&url, POOL as usize),
                    options,
                )
            };
            let mut fixture = narrowed(OnScratch::new($server, &schema($server), open).await);
            fixture.ids[1] = fixture.ids[0];
            fixture
        }
    };
}

suite!(sqlite_seaorm, sea_orm(Server::Sqlite), [runtime]);
suite!(sqlite_diesel, deadpool!(AsyncSqliteConnection, Server::Sqlite), [runtime]);
suite!(
    #[ignore = "needs PostgreSQL"]
    full_postgres_seaorm,
    sea_orm(Server::Postgres),
    [runtime]
);
suite!(
    #[ignore = "needs PostgreSQL"]
    postgres_diesel,
    deadpool!(AsyncPgConnection, Server::Postgres),
    [runtime]
);
suite!(
    #[ignore = "needs MySQL"]
    full_mysql_diesel,
    deadpool!(AsyncMysqlConnection, Server::MySql),
    [runtime]
);
suite!(
    #[ignore = "needs MariaDB"]
    full_mariadb_seaorm,
    sea_orm(Server::MariaDb),
    [runtime]
);
