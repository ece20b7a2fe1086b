//! The pools and connections that an app can hand to a store.

use diesel::connection::LoadConnection;
use storewright::__private::{Conn, Derived, Driver, PoolOwner, derived};
use storewright::Result;
use storewright::sql::{Options, SqlStore};

use crate::backend::Backend;
use crate::blocking::BlockingConn;

/// A pool that a store can run on: deadpool or bb8 with diesel-async, or r2d2.
///
/// On r2d2 each call runs on one of Tokio's blocking threads, or on the caller's thread where
/// there is no runtime. This trait is not for other crates to implement.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pool that Storewright runs on",
    note = "turn on the features of storewright-diesel for its database and for `deadpool`, `bb8` or `r2d2`"
)]
pub trait Pool {
    #[doc(hidden)]
    type Backend: Backend;

    #[doc(hidden)]
    fn into_driver(self) -> Box<dyn Driver>;
}

/// A connection, pooled or not. `K` tells sync from async, so that both can be covered.
pub trait Connection<K> {
    /// Borrows it for statements.
    fn borrow(&mut self) -> Box<dyn Conn + '_>;
}

/// A sync connection.
pub enum Blocking {}

/// The store `S` on the app's pool.
pub fn open<S: Derived, P: Pool>(pool: P, options: Options) -> Result<SqlStore<'static>> {
    derived::open::<S>(pool.into_driver(), PoolOwner::App, options)
}

/// `store` in the transaction that is open on `conn`.
pub fn within<'c, K>(store: &SqlStore<'_>, conn: &'c mut impl Connection<K>) -> SqlStore<'c> {
    derived::within(store, conn.borrow())
}

impl<C: LoadConnection<Backend: Backend> + Send + 'static> Connection<Blocking> for C {
    fn borrow(&mut self) -> Box<dyn Conn + '_> {
        Box::new(BlockingConn(self))
    }
}

/// A diesel-async connection.
#[cfg(feature = "async")]
pub enum Async {}

#[cfg(feature = "async")]
impl<C: diesel_async::AsyncConnection<Backend: Backend> + 'static> Connection<Async> for C {
    fn borrow(&mut self) -> Box<dyn Conn + '_> {
        Box::new(crate::asynchronous::AsyncConn(self))
    }
}

#[cfg(feature = "bb8")]
mod bb8;
#[cfg(feature = "deadpool")]
mod deadpool;
#[cfg(feature = "r2d2")]
mod r2d2;

#[cfg(any(feature = "bb8", feature = "deadpool"))]
fn manager_fault<DB: Backend>(
    error: diesel_async::pooled_connection::PoolError,
) -> storewright::__private::Fault {
    use diesel_async::pooled_connection::PoolError;
    match error {
        PoolError::ConnectionError(error) => crate::fault::connection_fault(DB::DATABASE, error),
        PoolError::QueryError(error) => crate::fault::fault(DB::DATABASE, error),
    }
}
