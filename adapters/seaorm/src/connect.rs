//! Opens a pool with sound defaults. It is made with sqlx itself, because SeaORM's `connect` puts
//! the URL, password and all, in a trace and in its errors.

#![allow(dead_code, unused_imports, reason = "each database's feature uses a part")]

use sea_orm::sqlx::pool::PoolOptions;
use sea_orm::sqlx::{self, ConnectOptions};
use sea_orm::{ConnectionTrait as _, DatabaseConnection};
use storewright::__private::derived::{self, ServerUrl, Target, TlsMode};
use storewright::__private::{Database, Derived};
use storewright::sql::{Options, SqlStore};
use storewright::{Error, Result};

use crate::driver::SeaDriver;
use crate::fault::fault;

/// The store `S` on a pool of its own.
pub async fn connect<S: Derived>(url: &str, mut options: Options) -> Result<SqlStore<'static>> {
    let target = derived::target(url, &mut options)?;
    let db = open(&target, target.pool_size())?;
    derived::connect::<S>(Box::new(SeaDriver::new(db)?), options).await
}

/// Opens one connection to the database at `url`, such as for a migrator.
///
/// It reads the URL as a store's `connect` does, and no error of it quotes the URL.
pub async fn establish(url: &str) -> Result<DatabaseConnection> {
    let target = Target::read(url)?;
    let db = open(&target, 1)?;
    db.execute_unprepared("SELECT 1").await.map_err(|error| fault(target.database(), error))?;
    Ok(db)
}

#[allow(unused_variables, reason = "unused with no database feature")]
fn open(target: &Target, size: u32) -> Result<DatabaseConnection> {
    match target {
        #[cfg(feature = "postgres")]
        Target::Server(server) if server.database == Database::Postgres => {
            Ok(pool::<sqlx::Postgres>(size).connect_lazy_with(postgres(server)?).into())
        }
        #[cfg(feature = "mysql")]
        Target::Server(server) if server.database != Database::Postgres => {
            Ok(pool::<sqlx::MySql>(size).connect_lazy_with(mysql(server)?).into())
        }
        #[cfg(feature = "sqlite")]
        Target::File(url) => {
            // A database in memory would end with its connection.
            let pool = pool::<sqlx::Sqlite>(size).idle_timeout(None).max_lifetime(None);
            Ok(pool.connect_lazy_with(sqlite(url)?).into())
        }
        _ => Err(Error::not_configured(format_args!(
            "the storewright-seaorm feature for {}",
            target.database()
        ))),
    }
}

#[cfg(feature = "postgres")]
fn postgres(server: &ServerUrl) -> Result<sqlx::postgres::PgConnectOptions> {
    use sqlx::postgres::{PgConnectOptions, PgSslMode};

    if server.has_several_hosts() {
        let reason =
            "it has several hosts, and SeaORM's driver takes one; name a proxy, or the primary";
        return Err(Error::invalid("database URL", reason));
    }
    let known = ["application_name", "hostaddr", "options", "statement-cache-capacity"];
    let mode = match server.tls.mode {
        TlsMode::Off => PgSslMode::Disable,
        TlsMode::Prefer => PgSslMode::Prefer,
        TlsMode::Require => PgSslMode::Require,
        TlsMode::Verify => PgSslMode::VerifyFull,
    };
    // Even an empty list is set, since sqlx would take `PGSSLROOTCERT=system` for a file.
    let mut options = parse::<PgConnectOptions>(&server.for_driver(&known))?
        .ssl_mode(mode)
        .ssl_root_cert_from_pem(server.tls.authorities.clone().unwrap_or_default());
    if let Some(identity) = &server.tls.identity {
        options = options
            .ssl_client_cert_from_pem(&identity.certificate)
            .ssl_client_key_from_pem(&identity.key);
    }
    if server.pooler {
        // PgBouncer refuses a connection that sets `extra_float_digits`.
        options = options.statement_cache_capacity(0).extra_float_digits(None);
    }
    Ok(options)
}

#[cfg(feature = "mysql")]
fn mysql(server: &ServerUrl) -> Result<sqlx::mysql::MySqlConnectOptions> {
    use sqlx::mysql::{MySqlConnectOptions, MySqlSslMode};

    let known = ["collation", "statement-cache-capacity", "timezone", "tls-sni-servername"];
    let mode = match server.tls.mode {
        TlsMode::Off => MySqlSslMode::Disabled,
        TlsMode::Prefer => MySqlSslMode::Preferred,
        TlsMode::Require => MySqlSslMode::Required,
        TlsMode::Verify => MySqlSslMode::VerifyIdentity,
    };
    let mut options = parse::<MySqlConnectOptions>(&server.for_driver(&known))?
        .ssl_mode(mode)
        .enable_cleartext_plugin(server.tuning("enable_cleartext_plugin") == Some("true"));
    if let Some(authorities) = &server.tls.authorities {
        options = options.ssl_ca_from_pem(authorities.clone());
    }
    if let Some(identity) = &server.tls.identity {
        options = options
            .ssl_client_cert_from_pem(&identity.certificate)
            .ssl_client_key_from_pem(&identity.key);
    }
    Ok(options)
}

#[cfg(feature = "sqlite")]
fn sqlite(url: &str) -> Result<sqlx::sqlite::SqliteConnectOptions> {
    use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};

    let file = parse::<SqliteConnectOptions>(url)?
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(std::time::Duration::from_secs(5))
        .foreign_keys(true);
    Ok(if url.contains("mode=") { file } else { file.create_if_missing(true) })
}

fn parse<T: ConnectOptions>(url: &str) -> Result<T> {
    url.parse().map(T::disable_statement_logging).map_err(|_| derived::malformed_url())
}

fn pool<DB: sqlx::Database>(size: u32) -> PoolOptions<DB> {
    PoolOptions::new().max_connections(size).acquire_timeout(derived::POOL_WAIT)
}
