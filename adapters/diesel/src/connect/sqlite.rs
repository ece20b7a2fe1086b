use diesel::{ConnectionError, SqliteConnection};
use diesel_async::pooled_connection::ManagerConfig;
use diesel_async::sync_connection_wrapper::SyncConnectionWrapper;
use diesel_async::{AsyncConnection, SimpleAsyncConnection};
use storewright::__private::{Driver, derived};
use storewright::Result;

use super::pool;

const DEFAULTS: &str = "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; \
                        PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON";

pub(super) fn open(url: &str) -> Result<Box<dyn Driver>> {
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
    let path = url.strip_prefix("sqlite:").unwrap_or(url);
    let file = format!("file:{}", path.strip_prefix("//").unwrap_or(path));
    pool::build(file, config, derived::pool_size(url))
}
