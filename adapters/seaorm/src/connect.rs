//! Opens a pool with sound defaults.

use std::time::Duration;

use sea_orm::{ConnectOptions, DbErr};
use storewright::__private::{Database, Derived, derived};
use storewright::sql::{Options, SqlStore};
use storewright::{Error, Result};

use crate::driver::SeaDriver;

const CONNECTIONS: u32 = 10;
const WAIT: Duration = Duration::from_secs(10);

/// The store `S` on a pool of its own.
pub async fn connect<S: Derived>(url: &str, options: Options) -> Result<SqlStore<'static>> {
    let database = Database::of_url(url)?;
    let (feature, enabled) = match database {
        Database::Postgres => ("postgres", cfg!(feature = "postgres")),
        Database::Sqlite => ("sqlite", cfg!(feature = "sqlite")),
        _ => ("mysql", cfg!(feature = "mysql")),
    };
    if !enabled {
        return Err(Error::not_configured(format_args!(
            "the `{feature}` feature of storewright-seaorm"
        )));
    }
    let mut pool = ConnectOptions::new(match url.strip_prefix("mariadb:") {
        Some(rest) => format!("mysql:{rest}"),
        None => url.to_owned(),
    });
    pool.max_connections(CONNECTIONS).acquire_timeout(WAIT).connect_lazy(true).sqlx_logging(false);
    #[cfg(feature = "sqlite")]
    if database == Database::Sqlite {
        sqlite_defaults(&mut pool);
    }
    // A lazy pool fails only over its URL, which SeaORM's error would quote, password and all.
    let malformed = |_: DbErr| Error::invalid("database URL", "the driver cannot parse it");
    let db = sea_orm::Database::connect(pool).await.map_err(malformed)?;
    derived::connect::<S>(Box::new(SeaDriver::new(db)?), options).await
}

#[cfg(feature = "sqlite")]
fn sqlite_defaults(pool: &mut ConnectOptions) {
    use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};

    // A database in memory lasts only as long as its connection.
    if [":memory:", "mode=memory"].iter().any(|sign| pool.get_url().contains(sign)) {
        pool.max_connections(1).idle_timeout(None).max_lifetime(None);
    }
    let creates = !pool.get_url().contains("mode=");
    pool.map_sqlx_sqlite_opts(move |file| {
        let file = if creates { file.create_if_missing(true) } else { file };
        file.journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(5))
            .foreign_keys(true)
    });
}
