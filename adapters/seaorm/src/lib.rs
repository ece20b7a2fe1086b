//! Derives a Storewright store from SeaORM models.
//!
//! Turn on the feature for your database (`postgres`, `sqlite` or `mysql`, which covers MariaDB),
//! and `chrono` or `time` if a mapped field has such a type. `rustls` adds TLS, and without
//! TLS MySQL's default login needs `mysql-rsa`.
//!
//! ```
//! use storewright::prelude::*;
//! use storewright_seaorm::{SqlStore, Store};
//!
//! // With no model named, every role gets a built-in table.
//! #[derive(Clone, Store)]
//! pub struct AppStore(SqlStore);
//!
//! async fn start(db: sea_orm::DatabaseConnection) -> storewright::Result<impl RuntimeStore> {
//!     let store = AppStore::new(db)?;
//!     store.migrate().await?;
//!     Ok(store)
//! }
//! ```

extern crate self as storewright_seaorm;

mod app_write;
mod codec;
mod conn;
mod connect;
mod driver;
mod fault;
mod hooks;
#[cfg(feature = "migration")]
mod migration;
mod source;

pub use app_write::app_write;
pub use connect::establish;
#[cfg(feature = "migration")]
pub use migration::{applied_migrations, migrations};
pub use source::write_migrations;
pub use storewright::sql::{Fill, Options, Projection, Removal};
/// Lets a mapped field be this enum or newtype.
///
/// A variant stands for its name in snake case, or for `#[storewright(rename = "name")]`. How it
/// is stored is still up to SeaORM's own derives.
pub use storewright_macros::SeaOrmField as Field;
/// Makes `struct AppStore(SqlStore);` a `RuntimeStore`.
///
/// `#[storewright(features(blackboard, …))]` adds the traits and tables of optional stores.
/// `#[storewright(records(Model, …))]` adds stores of the app's own models.
/// `#[storewright(role = Model, …)]` puts roles on the app's models, which derive [`Table`]. The
/// struct gets the methods of [`SeaOrmStore`], and dereferences to its [`SqlStore`].
pub use storewright_macros::SeaOrmStore as Store;
/// Maps a model to a role, such as `#[storewright(messages)]`.
///
/// A field holds the role's column of its own name, or the one that its attribute names, as in
/// `#[storewright(conversation)]`. The guide lists every role, column and attribute.
///
/// `#[storewright(records)]` makes it a [`Model`](storewright::records::Model) of a store of its own.
pub use storewright_macros::SeaOrmTable as Table;

/// The field of a derived store.
pub type SqlStore = storewright::sql::SqlStore<'static>;

/// The store with every role on a built-in table.
///
/// It has the trait of every optional store, and [`Options::enable`] turns one on. A call on any
/// other fails with `NotConfigured`.
#[derive(Clone, Debug, Store)]
#[storewright(__features_by_options)]
pub struct SeaOrmStore(SqlStore);

/// What the derives use. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use sea_orm::{DatabaseConnection, DatabaseTransaction};
    pub use storewright::__private::*;

    pub use crate::codec::{
        Column, Table, column, column_name, convert_of, fill, primary_key, table_name,
    };
    pub use crate::connect::connect;
    pub use crate::driver::{open, within};
    pub use crate::hooks::{failure, transaction};
}
