//! Opens a pool with sound defaults.

use storewright::__private::{Database, Derived, Driver, derived};
use storewright::sql::{Options, SqlStore};
use storewright::{Error, Result};

/// The store `S` on a pool of its own.
pub async fn connect<S: Derived>(url: &str, options: Options) -> Result<SqlStore<'static>> {
    derived::connect::<S>(driver(url)?, options).await
}

fn driver(url: &str) -> Result<Box<dyn Driver>> {
    match Database::of_url(url)? {
        #[cfg(all(feature = "deadpool", feature = "postgres"))]
        Database::Postgres => pools::server::<diesel_async::AsyncPgConnection>(url),
        #[cfg(all(feature = "deadpool", feature = "mysql"))]
        Database::MySql => pools::server::<diesel_async::AsyncMysqlConnection>(url),
        #[cfg(all(feature = "deadpool", feature = "mariadb"))]
        Database::MariaDb => pools::server::<diesel_async::AsyncMariadbConnection>(url),
        #[cfg(all(feature = "deadpool", feature = "sqlite"))]
        Database::Sqlite => pools::sqlite(url),
        database => Err(Error::not_configured(format_args!(
            "the storewright-diesel feature for {database}, together with `deadpool`,"
        ))),
    }
}

#[cfg(feature = "deadpool")]
#[allow(dead_code, reason = "each database uses a part")]
mod pools {
    use std::time::Duration;

    use deadpool::managed::{Manager, Pool as Deadpool};
    use diesel_async::pooled_connection::{AsyncDieselConnectionManager, PoolError};

    use super::*;
    use crate::asynchronous::Pooled;
    use crate::pool::Pool as _;

    const CONNECTIONS: usize = 10;
    const WAIT: Option<Duration> = Some(Duration::from_secs(10));

    pub(super) fn server<C: Pooled>(url: &str) -> Result<Box<dyn Driver>>
    where
        AsyncDieselConnectionManager<C>: Manager<Type = C, Error = PoolError>,
    {
        build(AsyncDieselConnectionManager::<C>::new(url), CONNECTIONS)
    }

    #[cfg(feature = "sqlite")]
    pub(super) fn sqlite(url: &str) -> Result<Box<dyn Driver>> {
        use diesel::{ConnectionError, SqliteConnection};
        use diesel_async::pooled_connection::ManagerConfig;
        use diesel_async::sync_connection_wrapper::SyncConnectionWrapper;
        use diesel_async::{AsyncConnection, SimpleAsyncConnection};

        const DEFAULTS: &str = "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; \
                                PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON";
        let mut config = ManagerConfig::default();
        config.custom_setup = Box::new(|url| {
            Box::pin(async move {
                let mut conn = SyncConnectionWrapper::<SqliteConnection>::establish(url).await?;
                conn.batch_execute(DEFAULTS)
                    .await
                    .map_err(ConnectionError::CouldntSetupConfiguration)?;
                Ok(conn)
            })
        });
        let path = url.trim_start_matches("sqlite:");
        let file = format!("file:{}", path.strip_prefix("//").unwrap_or(path));
        // A database in memory lasts only as long as its connection.
        let in_memory = [":memory:", "mode=memory"].iter().any(|sign| url.contains(sign));
        let manager = AsyncDieselConnectionManager::new_with_config(file, config);
        build(manager, if in_memory { 1 } else { CONNECTIONS })
    }

    fn build<C: Pooled>(
        manager: AsyncDieselConnectionManager<C>,
        size: usize,
    ) -> Result<Box<dyn Driver>>
    where
        AsyncDieselConnectionManager<C>: Manager<Type = C, Error = PoolError>,
    {
        let pool =
            Deadpool::<_>::builder(manager).max_size(size).runtime(deadpool::Runtime::Tokio1);
        let pool = pool.wait_timeout(WAIT).create_timeout(WAIT).recycle_timeout(WAIT);
        Ok(pool.build().map_err(Error::backend)?.into_driver())
    }
}
