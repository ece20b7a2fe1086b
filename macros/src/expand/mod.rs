//! Writes the code. After a mistake it still writes stubs, so that no second error follows.
//!
//! Generated code reaches everything through the adapter's `__private`, as `sw`.

mod chat;
mod checks;
mod field;
mod records;
mod store;
mod table;

use proc_macro2::TokenStream;
use quote::quote;

pub(crate) use field::field;
pub(crate) use store::store;
pub(crate) use table::table;

use crate::errors::Errors;
use crate::orm::Orm;

fn scoped(orm: Orm, errors: &Errors, items: TokenStream) -> TokenStream {
    let krate = orm.krate();
    quote! {
        #errors
        const _: () = {
            use #krate::__private as sw;
            #items
        };
    }
}
