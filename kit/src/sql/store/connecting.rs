//! What `connect` and `from_env` do alike on every ORM.

use std::time::Duration;

pub use crate::sql::conn::malformed_url;
use crate::sql::layout::Options;
use crate::{Error, Result};

/// How long a call waits for a connection.
pub const POOL_WAIT: Duration = Duration::from_secs(10);

/// The most connections to open. A database in memory belongs to one.
pub fn pool_size(url: &str) -> u32 {
    let in_memory = [":memory:", "mode=memory"].iter().any(|sign| url.contains(sign));
    if url.starts_with("sqlite:") && in_memory { 1 } else { 10 }
}

/// Whether `options` has [`Options::transaction_pooler`] set.
pub fn has_transaction_pooler(options: &Options) -> bool {
    options.transaction_pooler
}

/// `url` with the only scheme that MySQL's drivers know.
pub fn as_mysql_url(url: &str) -> String {
    url.strip_prefix("mariadb:").map_or_else(|| url.to_owned(), |rest| format!("mysql:{rest}"))
}

/// The value of `DATABASE_URL`.
pub fn url_from_env() -> Result<String> {
    let url = std::env::var("DATABASE_URL").ok().map(|url| url.trim().to_owned());
    url.filter(|url| !url.is_empty()).ok_or_else(|| Error::not_configured("`DATABASE_URL`"))
}
