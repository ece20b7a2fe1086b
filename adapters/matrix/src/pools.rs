//! Pools as apps make them, with each library's own defaults.

use diesel::r2d2::{self, ConnectionManager, R2D2Connection};
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, bb8, deadpool};
use diesel_async::sync_connection_wrapper::SyncConnectionWrapper;
use storewright_diesel::__private::Backend;

pub use crate::scratch::sea_orm;

pub type AsyncSqliteConnection = SyncConnectionWrapper<diesel::SqliteConnection>;

/// A scratch URL as Diesel takes it.
pub fn diesel_url(url: &str) -> String {
    url.replacen("sqlite://", "file:", 1)
}

/// A diesel-async connection that the store runs on.
pub trait AsyncPools: Sized + diesel_async::AsyncConnection<Backend: Backend> + 'static {
    type Deadpool: storewright_diesel::Pool<Backend = Self::Backend> + Clone + Send;
    type Bb8: storewright_diesel::Pool<Backend = Self::Backend> + Clone + Send;

    fn deadpool(url: &str, size: usize) -> Self::Deadpool;
    fn bb8(url: &str, size: u32) -> Self::Bb8;
}

macro_rules! async_pools {
    ($($connection:ty),*) => {$(
        impl AsyncPools for $connection {
            type Deadpool = deadpool::Pool<Self>;
            type Bb8 = bb8::Pool<Self>;

            fn deadpool(url: &str, size: usize) -> Self::Deadpool {
                let manager = AsyncDieselConnectionManager::<Self>::new(diesel_url(url));
                deadpool::Pool::builder(manager).max_size(size).build().unwrap()
            }

            fn bb8(url: &str, size: u32) -> Self::Bb8 {
                let manager = AsyncDieselConnectionManager::<Self>::new(diesel_url(url));
                bb8::Pool::builder().max_size(size).build_unchecked(manager)
            }
        }
    )*};
}

async_pools!(
    AsyncSqliteConnection,
    diesel_async::AsyncPgConnection,
    diesel_async::AsyncMysqlConnection,
    diesel_async::AsyncMariadbConnection
);

pub fn r2d2<C: R2D2Connection + 'static>(url: &str, size: u32) -> r2d2::Pool<ConnectionManager<C>> {
    let pool = r2d2::Pool::builder().max_size(size).min_idle(Some(0));
    pool.build_unchecked(ConnectionManager::new(diesel_url(url)))
}
