//! The derives of Storewright. They only describe tables: the protocol is in `storewright`.
//!
//! Use them through `storewright-seaorm` or `storewright-diesel`, which document them. The stages
//! are `attr` (parse), `model` (resolve and validate) and `expand`, which cannot fail.

mod attr;
mod errors;
mod expand;
mod model;
mod orm;
mod record;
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

/// Ties a struct of the kit's to the table that `#[record(table = facts)]` names.
///
/// Each field is the column of its name, and gets a typed constant such as `Fact::CATEGORY`. It does
/// not compile if a field has no column or the wrong type for it, or if a column has no field.
///
/// | On the struct | Meaning |
/// |---|---|
/// | `computed(name: Type = value)` | A column that is made from `self` |
/// | `generated_id` | No field holds the id, so each insert makes one |
/// | `part_of = Record` | It holds only some columns, and is a `flatten` field of that record |
/// | `check = function` | Takes a record that was read and its row, and may find it unreadable |
/// | `stored_in = table` | The rows are in this table, which has the same columns |
///
/// | On a field | Meaning |
/// |---|---|
/// | `column = name` | Its column has another name |
/// | `json`, `json_or_null` | It is kept as JSON; with the second, as NULL while it is empty |
/// | `revision` | It is a `Revision`, which takes two columns |
/// | `flatten` | It is a struct that is `part_of` this one |
/// | `skip` | It has no column of its own, and reads as its default |
/// | `read = value` | It is read by this expression over `row` |
#[proc_macro_derive(Record, attributes(record))]
pub fn record(input: TokenStream) -> TokenStream {
    record::expand(&parse_macro_input!(input as DeriveInput))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
