//! `#[derive(Store)]`: constructors, and the way from the struct to its `SqlStore`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use storewright_roles::{Feature, TableDef};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Ident, Type};

use super::scoped;
use crate::attr::{Entry, entries};
use crate::errors::{Errors, listed};
use crate::orm::Orm;

/// Marks an adapter's ready-made store: it has every trait, and `Options` enable the stores.
const BY_OPTIONS: &str = "__features_by_options";

pub(crate) fn store(orm: Orm, input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let (lists, others): (Vec<_>, Vec<_>) = entries(&input.attrs, &mut errors)
        .into_iter()
        .partition(|entry| entry.is("features") || entry.is(BY_OPTIONS));
    let features = features(&lists, &mut errors);
    let (records, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|entry| entry.is("records"));
    let records = records.iter().filter_map(|list| errors.take(list.items::<Type>("note::Model")));
    let records = Vec::from_iter(records.flatten());
    let mut models = models(&others, features.as_deref(), &mut errors);
    models.extend(records.iter().map(|model| ("records", model.clone())));
    let ident = &input.ident;
    let is_newtype = matches!(&input.data, Data::Struct(data)
        if matches!(data.fields, Fields::Unnamed(_)) && data.fields.len() == 1);
    if !is_newtype || !input.generics.params.is_empty() {
        errors.add(ident, format!("write the store as `struct {ident}(SqlStore);`"));
        return quote!(#errors);
    }
    let checks = models.iter().map(|(role, model)| {
        let message = format!("this model is not marked `#[storewright({role})]`");
        quote_spanned!(model.span()=> const _: () = ::core::assert!(sw::has_role::<#model>(#role), #message);)
    });
    let models: Vec<_> = models.iter().map(|(_, model)| model).collect();
    let (listed, offers) = offers(ident, features.as_deref(), &records);
    let for_orm = match orm {
        Orm::Sea => sea_orm(input, &models, &listed),
        Orm::Diesel => diesel(input, &models, &listed),
    };
    let items = quote! {
        #(#checks)*
        #for_orm
        #offers

        #[allow(dead_code)]
        impl #ident {
            /// Opens a pool of its own on the database at `url`, which closes with the store.
            pub async fn connect(url: &str) -> sw::Result<Self> {
                Self::connect_with(url, sw::Options::new()).await
            }

            /// [`connect`](Self::connect), with options.
            pub async fn connect_with(url: &str, options: sw::Options) -> sw::Result<Self> {
                sw::connect::<Self>(url, options).await.map(Self)
            }

            /// [`connect`](Self::connect) to `DATABASE_URL`. There is no fallback if it is not set.
            pub async fn from_env() -> sw::Result<Self> {
                Self::connect(&sw::derived::url_from_env()?).await
            }

            /// Another store on the same pool and tables, which closes on its own.
            pub fn handle(&self) -> sw::Result<Self> {
                sw::derived::handle(&self.0).map(Self)
            }
        }

        impl ::core::ops::Deref for #ident {
            type Target = sw::SqlStore<'static>;
            fn deref(&self) -> &Self::Target { &self.0 }
        }

        impl sw::Forward for #ident {
            type Target = sw::SqlStore<'static>;
            fn forward(&self) -> &Self::Target { &self.0 }
            fn offer_own_copy(&self, request: &mut sw::Fencing<'_>) {
                sw::derived::offer_fenced(&self.0, Self, request);
            }
        }
    };
    scoped(orm, &errors, items)
}

fn features(lists: &[Entry], errors: &mut Errors) -> Option<Vec<Feature>> {
    if lists.iter().any(|entry| entry.is(BY_OPTIONS)) {
        return None;
    }
    let mut features = Vec::new();
    for list in lists {
        for entry in errors.take(list.nested("blackboard")).into_iter().flatten() {
            match Feature::named(&entry.key()) {
                None => {
                    let known = listed(Feature::ALL.iter().map(|feature| feature.name()));
                    let message =
                        format!("`{}` is not an optional store; they are {known}", entry.name);
                    errors.add(&entry.name, message);
                }
                Some(feature) if features.contains(&feature) => {
                    errors.add(&entry.name, "this is given twice; keep one");
                }
                Some(feature) => {
                    errors.take(entry.flag());
                    features.push(feature);
                }
            }
        }
    }
    Some(features)
}

/// The constant that lists the optional stores, and the impls that give the struct their traits.
fn offers(
    ident: &Ident,
    features: Option<&[Feature]>,
    records: &[Type],
) -> (TokenStream, TokenStream) {
    let body = quote! {
        type Store = dyn sw::Storage;
        fn offered(&self) -> &Self::Store { &self.0 }
    };
    let constant = quote!(const FEATURES: ::core::option::Option<&'static [sw::Feature]>);
    let Some(features) = features else {
        return (
            quote!(#constant = ::core::option::Option::None;),
            quote!(impl<__F> sw::Offers<__F> for #ident { #body }),
        );
    };
    let variants: Vec<_> =
        features.iter().map(|it| format_ident!("{}", format!("{it:?}"))).collect();
    (
        quote!(#constant = ::core::option::Option::Some(&[#(sw::Feature::#variants),*]);),
        quote! {
            #(impl sw::Offers<sw::markers::#variants> for #ident { #body })*
            #(impl sw::Offers<#records> for #ident { #body })*
        },
    )
}

fn models(
    entries: &[Entry],
    features: Option<&[Feature]>,
    errors: &mut Errors,
) -> Vec<(&'static str, Type)> {
    let mut models = Vec::new();
    for entry in entries {
        match TableDef::mappable(&entry.key()) {
            None => {
                let roles = listed(TableDef::all_mappable().map(|role| role.name));
                errors
                    .add(&entry.name, format!("`{}` is not a role; they are {roles}", entry.name));
            }
            Some(role) if models.iter().any(|(known, _)| *known == role.name) => {
                errors.add(&entry.name, "this role has a model already; keep one");
            }
            Some(role) => {
                let unlisted = |it: &Feature| features.is_some_and(|listed| !listed.contains(it));
                if let Some(feature) = role.feature().filter(unlisted) {
                    errors
                        .add(&entry.name, format!("this role needs `features({feature})` as well"));
                }
                models.extend(errors.take(entry.value("Model")).map(|model| (role.name, model)))
            }
        }
    }
    models
}

fn sea_orm(input: &DeriveInput, models: &[&Type], features: &TokenStream) -> TokenStream {
    let ident = &input.ident;
    quote! {
        #[allow(unused_variables)]
        impl sw::Derived for #ident {
            #features
            fn mappings(db: sw::Database) -> ::core::option::Option<::std::vec::Vec<sw::Mapping>> {
                ::core::option::Option::Some(::std::vec![#(<#models as sw::Table>::mapping(db)),*])
            }
        }

        #[allow(dead_code)]
        impl #ident {
            /// The store on the app's own connection. It runs no statement.
            pub fn new(db: sw::DatabaseConnection) -> sw::Result<Self> {
                Self::with_options(db, sw::Options::new())
            }

            /// [`new`](Self::new), with options.
            pub fn with_options(db: sw::DatabaseConnection, options: sw::Options) -> sw::Result<Self> {
                sw::open::<Self>(db, options).map(Self)
            }

            /// The store inside the app's open transaction. It never retries and never commits.
            pub fn within<'c>(&self, transaction: &'c sw::DatabaseTransaction) -> sw::Within<'c, Self> {
                sw::within(&self.0, transaction).into()
            }
        }
    }
}

fn diesel(input: &DeriveInput, models: &[&Type], features: &TokenStream) -> TokenStream {
    let ident = &input.ident;
    quote! {
        impl<__DB: sw::Backend> sw::Tables<__DB> for #ident where #(#models: sw::Table<__DB>,)* {
            fn mappings() -> ::std::vec::Vec<sw::Mapping> {
                ::std::vec![#(<#models as sw::Table<__DB>>::mapping()),*]
            }
        }

        impl sw::Derived for #ident {
            #features
            #[inline]
            fn mappings(db: sw::Database) -> ::core::option::Option<::std::vec::Vec<sw::Mapping>> {
                sw::mappings_on!(#ident, db)
            }
        }

        #[allow(dead_code)]
        impl #ident {
            /// The store on the app's own pool. It runs no statement.
            pub fn new<P: sw::Pool>(pool: P) -> sw::Result<Self> where Self: sw::Tables<P::Backend> {
                Self::with_options(pool, sw::Options::new())
            }

            /// [`new`](Self::new), with options.
            pub fn with_options<P: sw::Pool>(pool: P, options: sw::Options) -> sw::Result<Self>
            where
                Self: sw::Tables<P::Backend>,
            {
                sw::open::<Self, P>(pool, options).map(Self)
            }

            /// The store inside the transaction that is open on `conn`. It never retries and
            /// never commits.
            pub fn within<'c, K>(&self, conn: &'c mut impl sw::Connection<K>) -> sw::Within<'c, Self> {
                sw::within(&self.0, conn).into()
            }
        }
    }
}
