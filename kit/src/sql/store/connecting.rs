//! What `connect` and `from_env` do alike on every ORM.

use std::time::Duration;

pub use crate::sql::conn::malformed_url;
use crate::sql::layout::Options;
pub use crate::sql::url::{Identity, ServerUrl, Target, Tls, TlsMode};
use crate::{Error, Result};

/// How long a call waits for a connection.
pub const POOL_WAIT: Duration = Duration::from_secs(10);

/// Reads `url`. If either it or `options` says that there is a pooler, both then do.
pub fn target(url: &str, options: &mut Options) -> Result<Target> {
    let mut target = Target::read(url)?;
    if let Target::Server(server) = &mut target {
        server.pooler |= options.transaction_pooler;
        options.transaction_pooler = server.pooler;
    }
    Ok(target)
}

/// The value of `DATABASE_URL`.
pub fn url_from_env() -> Result<String> {
    let url = std::env::var("DATABASE_URL").ok().map(|url| url.trim().to_owned());
    url.filter(|url| !url.is_empty()).ok_or_else(|| Error::not_configured("`DATABASE_URL`"))
}
