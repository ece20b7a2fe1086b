//! Finds at run time whether a store's models work on a backend, for `connect`, whose URL picks it.
//!
//! Method lookup prefers [`Mapped`] where its bound holds, and otherwise takes one more reference
//! and finds [`Unmapped`]. That needs concrete types, so it happens in the derived code.

use std::marker::PhantomData;

use storewright::__private::Mapping;

use crate::backend::Backend;
use crate::codec::Tables;

/// The store `S` on the backend `DB`.
pub struct Probe<S, DB>(pub PhantomData<(S, DB)>);

/// The models work there.
pub trait Mapped {
    /// Their mappings.
    fn mappings(&self) -> Option<Vec<Mapping>>;
}

/// They do not.
pub trait Unmapped {
    /// None.
    fn mappings(&self) -> Option<Vec<Mapping>> {
        None
    }
}

impl<S: Tables<DB>, DB: Backend> Mapped for Probe<S, DB> {
    fn mappings(&self) -> Option<Vec<Mapping>> {
        Some(S::mappings())
    }
}

impl<S, DB> Unmapped for &Probe<S, DB> {}

macro_rules! backends {
    ($($feature:literal $name:ident = $backend:ty;)*) => {$(
        /// The backend, or nothing while its feature is off.
        #[cfg(feature = $feature)]
        pub type $name = $backend;
        /// The backend, or nothing while its feature is off.
        #[cfg(not(feature = $feature))]
        pub type $name = ();
    )*};
}

backends! {
    "postgres" Postgres = diesel::pg::Pg;
    "sqlite" Sqlite = diesel::sqlite::Sqlite;
    "mysql" MySql = diesel::mysql::Mysql;
    "mariadb" MariaDb = diesel::mariadb::Mariadb;
}

/// The mappings of the store `$store` on the database `$database`.
#[doc(hidden)]
#[macro_export]
macro_rules! __mappings_on {
    ($store:ty, $database:expr) => {
        $crate::__mappings_on!($store, $database, Postgres Sqlite MySql MariaDb)
    };
    ($store:ty, $database:expr, $($name:ident)*) => {{
        #[allow(unused_imports)]
        use $crate::__private::{Database, Mapped as _, Probe, Unmapped as _};
        match $database {
            $(Database::$name => {
                (&Probe::<$store, $crate::__private::$name>(::core::marker::PhantomData)).mappings()
            })*
            _ => ::core::option::Option::None,
        }
    }};
}
