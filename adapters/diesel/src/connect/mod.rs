//! Opens a pool with sound defaults.

#[cfg(all(feature = "deadpool", any(feature = "mysql", feature = "mariadb")))]
mod mysql;
#[cfg(feature = "deadpool")]
#[allow(dead_code, reason = "unused with no database feature")]
mod pool;
#[cfg(all(feature = "deadpool", feature = "postgres"))]
mod postgres;
#[cfg(all(feature = "deadpool", feature = "sqlite"))]
mod sqlite;
#[cfg(feature = "deadpool")]
#[allow(dead_code, reason = "each server uses a part")]
mod url;

use storewright::__private::{Database, Derived, Driver, derived};
use storewright::sql::{Options, SqlStore};
use storewright::{Error, Result};

/// The store `S` on a pool of its own.
pub async fn connect<S: Derived>(url: &str, options: Options) -> Result<SqlStore<'static>> {
    derived::connect::<S>(driver(url, &options)?, options).await
}

#[allow(unused_variables, reason = "only PostgreSQL's pool depends on the options")]
fn driver(url: &str, options: &Options) -> Result<Box<dyn Driver>> {
    match Database::of_url(url)? {
        #[cfg(all(feature = "deadpool", feature = "postgres"))]
        Database::Postgres => postgres::open(url, derived::has_transaction_pooler(options)),
        #[cfg(all(feature = "deadpool", feature = "mysql"))]
        Database::MySql => mysql::open_mysql(url),
        #[cfg(all(feature = "deadpool", feature = "mariadb"))]
        Database::MariaDb => mysql::open_mariadb(url),
        #[cfg(all(feature = "deadpool", feature = "sqlite"))]
        Database::Sqlite => sqlite::open(url),
        database => Err(Error::not_configured(format_args!(
            "the storewright-diesel feature for {database}, together with `deadpool`,"
        ))),
    }
}
