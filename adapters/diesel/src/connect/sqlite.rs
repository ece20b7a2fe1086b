//! SQLite, with the settings that make a commit durable.

use diesel::{ConnectionError, SqliteConnection};
use diesel_async::pooled_connection::ManagerConfig;
use diesel_async::sync_connection_wrapper::SyncConnectionWrapper;
use diesel_async::{AsyncConnection, SimpleAsyncConnection};
use storewright::__private::derived::Target;
use storewright::Result;

use super::dial::{Establish, mismatch};

const DEFAULTS: &str = "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; \
                        PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON";

pub(super) type Connection = SyncConnectionWrapper<SqliteConnection>;

impl Establish for Connection {
    fn config(target: &Target) -> Result<ManagerConfig<Self>> {
        let Target::File(url) = target else { return Err(mismatch::<Self>(target)) };
        let path = url.strip_prefix("sqlite:").unwrap_or(url);
        let file = format!("file:{}", path.strip_prefix("//").unwrap_or(path));
        let mut config = ManagerConfig::default();
        config.custom_setup = Box::new(move |_| {
            let file = file.clone();
            Box::pin(async move {
                let mut conn = Self::establish(&file).await?;
                conn.batch_execute(DEFAULTS)
                    .await
                    .map_err(ConnectionError::CouldntSetupConfiguration)?;
                Ok(conn)
            })
        });
        Ok(config)
    }
}
