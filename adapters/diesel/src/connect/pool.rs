use deadpool::managed::{Manager, Pool as Deadpool};
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, ManagerConfig, PoolError};
use storewright::__private::Driver;
use storewright::__private::derived::POOL_WAIT;
use storewright::{Error, Result};

use crate::asynchronous::Pooled;
use crate::pool::Pool as _;

pub(super) fn build<C: Pooled>(
    url: String,
    config: ManagerConfig<C>,
    size: u32,
) -> Result<Box<dyn Driver>>
where
    AsyncDieselConnectionManager<C>: Manager<Type = C, Error = PoolError>,
{
    let manager = AsyncDieselConnectionManager::new_with_config(url, config);
    let pool = Deadpool::<_>::builder(manager).max_size(size as usize);
    let wait = Some(POOL_WAIT);
    let pool = pool.wait_timeout(wait).create_timeout(wait).recycle_timeout(wait);
    Ok(pool.runtime(deadpool::Runtime::Tokio1).build().map_err(Error::backend)?.into_driver())
}

pub(super) fn needs_feature(name: &str) -> Error {
    Error::not_configured(format_args!("the `{name}` feature of storewright-diesel"))
}
