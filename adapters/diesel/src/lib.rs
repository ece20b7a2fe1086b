//! Derives a Storewright store from Diesel models, async or sync.
//!
//! Turn on the features for your database (`postgres`, `sqlite`, `mysql` or `mariadb`) and your
//! pool (`deadpool`, `bb8` or `r2d2`), and `chrono`, `time` or `uuid` if a mapped column has such
//! a type. `sqlite` compiles SQLite in, and `sqlite-system` links to the system's. For `connect`, `rustls` adds TLS and `pgbouncer`
//! adds poolers in transaction mode.
//!
//! ```
//! use storewright::prelude::*;
//! use storewright_diesel::{Pool, SqlStore, Store};
//!
//! // With no model named, every role gets a built-in table.
//! #[derive(Clone, Store)]
//! pub struct AppStore(SqlStore);
//!
//! async fn start(pool: impl Pool) -> storewright::Result<impl RuntimeStore> {
//!     let store = AppStore::new(pool)?;
//!     store.migrate().await?;
//!     Ok(store)
//! }
//! ```

extern crate self as storewright_diesel;

mod app_write;
#[cfg(feature = "async")]
mod asynchronous;
mod backend;
mod blocking;
mod codec;
mod connect;
mod fault;
mod migration;
mod pool;
mod probe;
mod statement;
mod transaction;

#[cfg(feature = "async")]
pub use app_write::asynchronous::app_write;
pub use app_write::blocking_app_write;
#[cfg(feature = "deadpool")]
pub use connect::{Establish, establish};
pub use migration::write_migrations;
pub use pool::Pool;
pub use storewright::sql::{Fill, Options, Projection, Removal};
/// Lets a mapped field be this enum or newtype.
///
/// A variant stands for its name in snake case, or for `#[storewright(rename = "name")]`. How it
/// is stored is still up to its own `ToSql` and `FromSql`.
pub use storewright_macros::DieselField as Field;
/// Makes `struct AppStore(SqlStore);` a `RuntimeStore`.
///
/// `#[storewright(features(blackboard, …))]` adds the traits and tables of optional stores.
/// `#[storewright(records(Model, …))]` adds stores of the app's own models.
/// `#[storewright(role = Model, …)]` puts roles on the app's models, which derive [`Table`]. The
/// struct gets the methods of [`DieselStore`], and dereferences to its [`SqlStore`].
pub use storewright_macros::DieselStore as Store;
/// Maps a model to a role, such as `#[storewright(messages)]`.
///
/// A field holds the role's column of its own name, or the one that its attribute names, as in
/// `#[storewright(conversation)]`. The guide lists every role, column and attribute.
///
/// `#[storewright(records)]` makes it a [`Model`](storewright::records::Model) of a store of its own.
pub use storewright_macros::DieselTable as Table;
pub use transaction::Transaction;

/// The field of a derived store.
pub type SqlStore = storewright::sql::SqlStore<'static>;

/// The store with every role on a built-in table.
///
/// It has the trait of every optional store, and [`Options::enable`] turns one on. A call on any
/// other fails with `NotConfigured`.
#[derive(Clone, Debug, Store)]
#[storewright(__features_by_options)]
pub struct DieselStore(SqlStore);

/// Runs calls of a store on r2d2, or within a sync connection, from code with no async runtime.
///
/// ```
/// use storewright_diesel::{DieselStore, block_on};
///
/// fn prepare(store: &DieselStore) -> storewright::Result<()> {
///     block_on(store.migrate())
/// }
/// ```
pub fn block_on<T>(calls: impl Future<Output = T>) -> T {
    pollster::block_on(calls)
}

/// What the derives use. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use storewright::__private::*;

    pub use crate::__mappings_on as mappings_on;
    pub use crate::backend::Backend;
    pub use crate::codec::{
        Binds, Holds, IdOf, PrimaryKey, Table, Tables, column, column_name, fill, fits, table_name,
    };
    pub use crate::connect::connect;
    pub use crate::pool::{Connection, Pool, open, within};
    pub use crate::probe::*;
    pub use crate::transaction::Transaction;
}
