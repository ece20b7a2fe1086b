//! The part of a mapping that only a model of messages has.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Path};

use super::table::database;
use crate::attr::{ChatField, Leaf, Party};
use crate::model::Model;
use crate::orm::Orm;

/// The call that adds it, unless the model says nothing of the kind.
pub(super) fn of(orm: Orm, model: &Model<'_>) -> Option<TokenStream> {
    let (attrs, mut members) = (&model.attrs.chat, Vec::new());
    let of_field = |column| model.holder_of(column).map(|field| &field.attrs.chat);
    let in_parent = |column: &Ident| {
        model.parent().map(|it| orm.column_name(&it.table, &orm.column_of(column)))
    };
    let role = |role: &Option<Ident>| option(role.as_ref().map(|it| it.unraw().to_string()));

    members.extend(attrs.named("trim_app_rows").map(|_| quote!(trims_app_rows: true)));
    members.extend(attrs.named("internal").map(|_| quote!(writes_all: true)));
    members.extend(attrs.named("no_overflow").map(|_| quote!(refuses_overflow: true)));
    if model.fields.iter().any(|field| field.attrs.chat.hides_others) {
        members.push(quote!(hides_other_roles: true));
    }
    if let Some(position) = of_field("position") {
        let first = position.first_position.unwrap_or(1);
        members.push(quote!(first_position: #first));
    }
    // Where a row has both, each of its halves is one speaker's.
    let in_halves = model.holder_of("answer").is_some();
    let shapes =
        [("content", "user"), ("answer", "assistant")].into_iter().flat_map(|(column, speaker)| {
            of_field(column).into_iter().flat_map(|it| &it.shapes).map(move |(of, json)| {
                let of = if in_halves { option(Some(speaker)) } else { role(of) };
                quote!((#of, #json))
            })
        });
    members.extend(list(quote!(shapes), shapes));
    let copies = model.fields.iter().flat_map(|field| {
        field.attrs.chat.copies.iter().map(|(of, from)| {
            let column = orm.column_name(&model.table, &field.column);
            let (of, from) = (role(of), in_parent(from.as_ref().unwrap_or(field.ident)));
            quote!(sw::Copied { column: #column, from: #from, role: #of })
        })
    });
    members.extend(list(quote!(copies), copies));
    members.extend(list(quote!(cascades), attrs.cascades.iter()));

    let leaf = attrs.branches.as_ref().map(|(_, leaf)| match leaf {
        Leaf::Newest => quote!(sw::Leaf::Newest),
        Leaf::Column(column) => {
            let column = in_parent(column);
            quote!(sw::Leaf::Named(#column))
        }
    });
    members.extend(some(quote!(leaf), leaf));
    members.extend(some(quote!(root), of_field("parent").and_then(|it| it.root.as_ref())));
    for (role, party) in of_field("sender").into_iter().flat_map(|it: &ChatField| &it.parties) {
        let party = match party {
            Party::Constant(value) => quote!(sw::Party::Constant(#value)),
            Party::Column(column) => {
                let column = in_parent(column);
                quote!(sw::Party::Column(#column))
            }
        };
        members.extend(some(quote!(#role), Some(party)));
    }
    members.extend(some(quote!(policy_setting), attrs.policy_setting.as_ref()));
    members.extend(some(quote!(query), attrs.query.as_ref()));
    let writer = attrs.write.as_ref().map(|function| {
        let call = call(orm, function);
        quote!(sw::writer(move |conn, request| ::std::boxed::Box::pin(async move {
            #call.map(|id| ::std::string::ToString::to_string(&id))
        })))
    });
    members.extend(some(quote!(writer), writer));
    let deleter = attrs.delete.as_ref().map(|function| {
        let call = call(orm, function);
        quote!(sw::deleter(move |conn, request| ::std::boxed::Box::pin(async move { #call })))
    });
    members.extend(some(quote!(deleter), deleter));
    (!members.is_empty())
        .then(|| quote!(.chat(sw::Chat { #(#members,)* ..::core::default::Default::default() })))
}

/// Awaits one of the app's functions on `conn` and `request`.
fn call(orm: Orm, function: &Path) -> TokenStream {
    let (db, conn, request) = (database(), quote!(conn), quote!(request));
    match orm {
        Orm::Sea => quote_spanned! {function.span()=> {
            let transaction = sw::transaction(#conn)?;
            let outcome = #function(transaction, #request).await;
            outcome.map_err(|error| sw::failure(#db, error))
        }},
        Orm::Diesel => quote_spanned! {function.span()=>
            #function(&mut sw::Transaction::new(#conn), #request).await.map_err(sw::app_error)
        },
    }
}

pub(super) fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(
        quote!(::core::option::Option::None),
        |it| quote!(::core::option::Option::Some(#it)),
    )
}

fn some(name: TokenStream, value: Option<impl ToTokens>) -> Option<TokenStream> {
    value.map(|value| quote!(#name: ::core::option::Option::Some(#value)))
}

fn list(name: TokenStream, items: impl Iterator<Item = impl ToTokens>) -> Option<TokenStream> {
    let items = Vec::from_iter(items);
    (!items.is_empty()).then(|| quote!(#name: ::std::vec![#(#items),*]))
}
