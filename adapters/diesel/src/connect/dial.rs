//! Makes connections from a URL, for a pool or one at a time.

#![allow(dead_code, reason = "each database's feature uses a part")]

use deadpool::managed::{Manager, Pool as Deadpool};
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, ManagerConfig, PoolError};
use storewright::__private::Driver;
use storewright::__private::derived::{POOL_WAIT, ServerUrl, Target};
use storewright::{Error, Result};

use crate::asynchronous::Pooled;
use crate::backend::Backend as _;
use crate::fault::connection_fault;
use crate::pool::Pool as _;

/// A diesel-async connection that [`establish`] can open. This trait is not for other crates to
/// implement.
pub trait Establish: Pooled + Sized {
    /// How to make and check connections to `target`. Its setup ignores the URL that it is given.
    #[doc(hidden)]
    fn config(target: &Target) -> Result<ManagerConfig<Self>>;
}

/// Opens one connection to the database at `url`, such as for a migrator.
///
/// Diesel's own `establish` has no TLS. This reads the URL as a store's `connect` does.
pub async fn establish<C: Establish>(url: &str) -> Result<C> {
    let config = C::config(&Target::read(url)?)?;
    let conn = (config.custom_setup)("").await;
    Ok(conn.map_err(|error| connection_fault(C::Backend::DATABASE, error))?)
}

pub(super) fn pool<C: Establish>(target: &Target) -> Result<Box<dyn Driver>>
where
    AsyncDieselConnectionManager<C>: Manager<Type = C, Error = PoolError>,
{
    let manager = AsyncDieselConnectionManager::new_with_config("", C::config(target)?);
    let pool = Deadpool::<_>::builder(manager).max_size(target.pool_size() as usize);
    let wait = Some(POOL_WAIT);
    let pool = pool.wait_timeout(wait).create_timeout(wait).recycle_timeout(wait);
    Ok(pool.runtime(deadpool::Runtime::Tokio1).build().map_err(Error::backend)?.into_driver())
}

/// The server of `target`, if `C` is a connection for it.
pub(super) fn server_for<C: Pooled>(target: &Target) -> Result<&ServerUrl> {
    match target {
        Target::Server(server) if server.database == C::Backend::DATABASE => Ok(server),
        _ => Err(mismatch::<C>(target)),
    }
}

pub(super) fn mismatch<C: Pooled>(target: &Target) -> Error {
    let (found, expected) = (target.database(), C::Backend::DATABASE);
    Error::invalid(
        "database URL",
        format_args!("it is for {found}, and the connection is for {expected}"),
    )
}

pub(super) fn needs_feature(name: &str) -> Error {
    Error::not_configured(format_args!("the `{name}` feature of storewright-diesel"))
}
