//! The derives of Storewright. They only describe tables: the protocol is in `storewright`.
//!
//! Use them through `storewright-seaorm` or `storewright-diesel`, which document them. The stages
//! are `attr` (parse), `model` (resolve and validate) and `expand`, which cannot fail.

mod attr;
mod errors;
mod expand;
mod model;
mod orm;
#[cfg(test)]
mod tests;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

use crate::orm::Orm;

macro_rules! derives {
    ($($derive:ident = $function:ident: $expand:path, $orm:expr;)*) => {$(
        /// See the adapter crate.
        #[proc_macro_derive($derive, attributes(storewright))]
        pub fn $function(input: TokenStream) -> TokenStream {
            $expand($orm, &parse_macro_input!(input as DeriveInput)).into()
        }
    )*};
}

derives! {
    SeaOrmTable = sea_orm_table: expand::table, Orm::Sea;
    SeaOrmStore = sea_orm_store: expand::store, Orm::Sea;
    SeaOrmField = sea_orm_field: expand::field, Orm::Sea;
    DieselTable = diesel_table: expand::table, Orm::Diesel;
    DieselStore = diesel_store: expand::store, Orm::Diesel;
    DieselField = diesel_field: expand::field, Orm::Diesel;
}
