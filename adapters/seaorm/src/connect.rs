//! Opens a pool with sound defaults. It is made with sqlx itself, because SeaORM's `connect` puts
//! the URL, password and all, in a trace and in its errors.

use sea_orm::DatabaseConnection;
use sea_orm::sqlx::pool::PoolOptions;
use sea_orm::sqlx::{self, ConnectOptions};
use storewright::__private::{Database, Derived, derived};
use storewright::sql::{Options, SqlStore};
use storewright::{Error, Result};

use crate::driver::SeaDriver;

/// The store `S` on a pool of its own.
pub async fn connect<S: Derived>(url: &str, options: Options) -> Result<SqlStore<'static>> {
    derived::connect::<S>(Box::new(SeaDriver::new(open(url, &options)?)?), options).await
}

#[allow(unused_variables, reason = "only PostgreSQL's pool depends on the options")]
fn open(url: &str, options: &Options) -> Result<DatabaseConnection> {
    match Database::of_url(url)? {
        #[cfg(feature = "postgres")]
        Database::Postgres => {
            let mut server: sqlx::postgres::PgConnectOptions = parse(url)?;
            if derived::has_transaction_pooler(options) {
                server = server.statement_cache_capacity(0);
            }
            Ok(pool::<sqlx::Postgres>(url).connect_lazy_with(server).into())
        }
        #[cfg(feature = "mysql")]
        Database::MySql | Database::MariaDb => {
            let server = parse(&derived::as_mysql_url(url))?;
            Ok(pool::<sqlx::MySql>(url).connect_lazy_with(server).into())
        }
        #[cfg(feature = "sqlite")]
        Database::Sqlite => {
            use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};

            let file = parse::<SqliteConnectOptions>(url)?
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
                .busy_timeout(std::time::Duration::from_secs(5))
                .foreign_keys(true);
            let file = if url.contains("mode=") { file } else { file.create_if_missing(true) };
            // A database in memory would end with its connection.
            let pool = pool::<sqlx::Sqlite>(url).idle_timeout(None).max_lifetime(None);
            Ok(pool.connect_lazy_with(file).into())
        }
        database => Err(Error::not_configured(format_args!(
            "the storewright-seaorm feature for {database}"
        ))),
    }
}

#[allow(dead_code, reason = "unused with no database feature")]
fn parse<T: ConnectOptions>(url: &str) -> Result<T> {
    url.parse().map(T::disable_statement_logging).map_err(|_| derived::malformed_url())
}

#[allow(dead_code, reason = "unused with no database feature")]
fn pool<DB: sqlx::Database>(url: &str) -> PoolOptions<DB> {
    PoolOptions::new().max_connections(derived::pool_size(url)).acquire_timeout(derived::POOL_WAIT)
}
