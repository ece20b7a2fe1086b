//! Opens a pool, or one connection, with sound defaults.

#[cfg(feature = "deadpool")]
mod dial;
#[cfg(all(feature = "deadpool", any(feature = "mysql", feature = "mariadb")))]
mod mysql;
#[cfg(all(feature = "deadpool", feature = "postgres"))]
mod postgres;
#[cfg(feature = "rustls-postgres")]
mod postgres_tls;
#[cfg(all(feature = "deadpool", feature = "sqlite-system"))]
mod sqlite;

use storewright::__private::derived::{self, Target};
use storewright::__private::{Derived, Driver};
use storewright::sql::{Options, SqlStore};
use storewright::{Error, Result};

#[cfg(feature = "deadpool")]
pub use self::dial::{Establish, establish};

/// The store `S` on a pool of its own.
pub async fn connect<S: Derived>(url: &str, mut options: Options) -> Result<SqlStore<'static>> {
    let driver = driver(&derived::target(url, &mut options)?)?;
    derived::connect::<S>(driver, options).await
}

fn driver(target: &Target) -> Result<Box<dyn Driver>> {
    #[allow(unused_imports, reason = "unused with no database feature")]
    use storewright::sql::Database;

    match target.database() {
        #[cfg(all(feature = "deadpool", feature = "postgres"))]
        Database::Postgres => dial::pool::<diesel_async::AsyncPgConnection>(target),
        #[cfg(all(feature = "deadpool", feature = "mysql"))]
        Database::MySql => dial::pool::<diesel_async::AsyncMysqlConnection>(target),
        #[cfg(all(feature = "deadpool", feature = "mariadb"))]
        Database::MariaDb => dial::pool::<diesel_async::AsyncMariadbConnection>(target),
        #[cfg(all(feature = "deadpool", feature = "sqlite-system"))]
        Database::Sqlite => dial::pool::<sqlite::Connection>(target),
        database => Err(Error::not_configured(format_args!(
            "the storewright-diesel feature for {database}, together with `deadpool`,"
        ))),
    }
}
