//! The derives of Storewright. They only describe tables: the protocol is in `storewright`.
//!
//! Use them through `storewright-seaorm` or `storewright-diesel`, which document them. The stages
//! are `attr` (parse), `model` (resolve and validate) and `expand`, which cannot fail.

mod attr;
mod errors;
mod expand;
mod model;
mod orm;
mod store_trait;
#[cfg(test)]
mod tests;

use proc_macro::TokenStream;
use syn::{DeriveInput, Ident, ItemTrait, parse_macro_input};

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

/// Declares one of the kit's store traits. It stands in for `#[async_trait]`, and only works there.
///
/// It implements the trait, provided methods included, for every `Forward` to such a store. An
/// optional store names its feature, as in `#[store_trait(Facts)]`, and goes through `Offers`.
///
/// For wrappers in other crates, `FactStore` also gets the hidden macro
/// `__fact_store_methods!(then { … })`, which calls `then! { { … } FactStore { methods } }`. A
/// method reads `fn fact(owner: &Owner, id: FactId) [&owner, id.clone()] -> Result<…>;`. The
/// brackets hold the arguments as made from owned copies, for a wrapper that repeats a call.
#[proc_macro_attribute]
pub fn store_trait(feature: TokenStream, item: TokenStream) -> TokenStream {
    let feature = parse_macro_input!(feature as Option<Ident>);
    store_trait::expand(feature.as_ref(), &parse_macro_input!(item as ItemTrait))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
