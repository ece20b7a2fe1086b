//! `#[derive(Table)]`: a model's mapping.

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use storewright_roles::Mappable;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Ident, Path, Type};

use super::{chat, checks, records, scoped};
use crate::attr::{Literal, OwnerAttr, OwnerSource, ParentAttr};
use crate::errors::Errors;
use crate::model::{Field, Model, RecordModel};
use crate::orm::Orm;

pub(crate) fn table(orm: Orm, input: &DeriveInput) -> TokenStream {
    // SeaORM's dense format copies a model's derives onto this second struct.
    if orm == Orm::Sea && input.ident == "ModelEx" {
        return TokenStream::new();
    }
    let mut errors = Errors::default();
    let (mut writer, mut mapping) = (Writer::new(orm), None);
    let (role, others) = if RecordModel::is_declared(input) {
        let model = RecordModel::parse(orm, input, &mut errors).filter(|_| errors.count() == 0);
        mapping = model.as_ref().map(|model| records::mapping(&mut writer, model));
        (Some("records"), model.and_then(|model| records::items(orm, input, &model)))
    } else if let Some(model) = Model::parse(orm, input, &mut errors) {
        let (checks, in_use) =
            (checks::of(orm, &model), model.attrs.table.is_some().then(|| in_use(&model)));
        mapping = (errors.count() == 0).then(|| writer.mapping(&model));
        (Some(model.role.name), Some(quote!(#in_use #checks)))
    } else {
        (None, None)
    };
    let mapping = mapping.unwrap_or(quote!(::core::unreachable!()));
    let (ident, bounds) = (&input.ident, writer.bounds);
    let (generics, arguments, _) = input.generics.split_for_impl();
    let role = role.map_or(quote!(None), |role| quote!(Some(#role)));
    let table = match orm {
        _ if !input.generics.params.is_empty() => TokenStream::new(),
        Orm::Sea => quote! {
            #[diagnostic::do_not_recommend]
            impl sw::Table for #ident {
                fn mapping(db: sw::Database) -> sw::Mapping { #mapping }
            }
        },
        Orm::Diesel => quote! {
            impl<__DB: sw::Backend> sw::Table<__DB> for #ident where #(#bounds,)* {
                fn mapping() -> sw::Mapping { #mapping }
            }
        },
    };
    let items = quote! {
        #[diagnostic::do_not_recommend]
        impl #generics sw::HasRole for #ident #arguments {
            const ROLE: ::core::option::Option<&'static str> = ::core::option::Option::#role;
        }
        #[allow(unused_variables)]
        #table
        #others
    };
    scoped(orm, &errors, items)
}

pub(super) struct Writer {
    orm: Orm,
    /// What Diesel's backend must support for the mapping to exist on it.
    bounds: Vec<TokenStream>,
}

impl Writer {
    pub(super) fn new(orm: Orm) -> Self {
        Self { orm, bounds: Vec::new() }
    }

    fn mapping(&mut self, model: &Model<'_>) -> TokenStream {
        let (role, table, owner) = (model.role.name, self.table_name(&model.table), owner(model));
        let mut calls = Vec::new();
        for (column, field) in model.columns() {
            let (name, column, format) = (column.name, self.column(model, field), format(field));
            let width = field.attrs.max_chars.as_ref().map(|count| quote!(.max_chars(#count)));
            calls.push(quote!(.column(#name, #column #format #width)));
        }
        for field in &model.fields {
            calls.extend(field.attrs.fill.as_ref().map(|fill| self.fill(model, field, fill)));
            if field.attrs.default.is_some() && model.role.mappable == Mappable::Shared {
                let name = self.orm.column_name(&model.table, &field.column);
                calls.push(quote!(.defaulted(#name)));
            }
        }
        let visible = model.attrs.visible.iter().map(|pair| (quote!(visible), pair));
        let hidden = model.attrs.hidden.iter().map(|pair| (quote!(hidden), pair));
        let internal = model.attrs.internal.iter().map(|pair| (quote!(internal), pair));
        for (method, (name, value)) in visible.chain(hidden).chain(internal) {
            let column = model.field(name).map(|field| self.column(model, field));
            calls.push(quote!(.#method(#column, #value)));
        }
        calls.extend(model.parent().map(|parent| self.parent(model, parent)));
        calls.extend(chat::of(self.orm, model));
        quote!(sw::Mapping::new(#role, #table, #owner) #(#calls)*)
    }

    pub(super) fn table_name(&self, table: &Path) -> TokenStream {
        match self.orm {
            Orm::Sea => quote!(sw::table_name::<#table>()),
            Orm::Diesel => quote!(sw::table_name(#table::table)),
        }
    }

    fn column(&mut self, model: &Model<'_>, field: &Field<'_>) -> TokenStream {
        let ty = field.ty;
        let convert = match &field.attrs.with {
            Some(with) => {
                quote_spanned!(with.span()=> sw::Convert::<#ty>::with(#with::load, #with::store))
            }
            None => quote_spanned!(ty.span()=> sw::Convert::<#ty>::field()),
        };
        self.field((&model.table, &field.column), ty, &convert)
    }

    /// The `AppColumn` of a field of type `ty`.
    pub(super) fn field(
        &mut self,
        (table, column): (&Path, &Ident),
        ty: &Type,
        convert: &TokenStream,
    ) -> TokenStream {
        let (column, db) = (self.orm.column_path(table, column), database());
        match self.orm {
            Orm::Sea => quote_spanned!(ty.span()=> sw::column(#db, #column, #convert)),
            Orm::Diesel => {
                self.bounds.push(quote_spanned!(ty.span()=> #ty: sw::Holds<#column, __DB>));
                quote!(sw::column::<__DB, #column, #ty>(#convert))
            }
        }
    }

    fn fill(&mut self, model: &Model<'_>, field: &Field<'_>, function: &Path) -> TokenStream {
        let (ty, column) = (field.ty, self.orm.column_path(&model.table, &field.column));
        match self.orm {
            Orm::Sea => {
                let db = database();
                quote_spanned!(function.span()=> .fill(sw::fill::<_, #ty, _>(#db, #column, #function)))
            }
            Orm::Diesel => {
                self.bounds.push(quote_spanned!(ty.span()=> #ty: sw::Binds<#column, __DB>));
                quote_spanned!(function.span()=> .fill(sw::fill::<__DB, #column, #ty, _>(#function)))
            }
        }
    }

    fn parent(&mut self, model: &Model<'_>, ParentAttr { table, key }: &ParentAttr) -> TokenStream {
        let key = match (key, self.orm) {
            (Some(key), orm) => orm.column_name(table, &orm.column_of(key)),
            (None, Orm::Sea) => quote!(sw::primary_key::<#table>()),
            (None, Orm::Diesel) => {
                quote_spanned!(table.span()=> sw::column_name::<sw::PrimaryKey<#table::table>>())
            }
        };
        let owner = match &model.owner {
            Some(OwnerAttr { source: OwnerSource::Parent { column, .. }, .. }) => {
                Some(self.parent_owner(table, column))
            }
            _ => None,
        };
        let (table, owner) = (self.table_name(table), chat::option(owner));
        quote!(.parent(sw::ParentTable { table: #table, key: #key, owner: #owner }))
    }

    fn parent_owner(&mut self, table: &Path, column: &Ident) -> TokenStream {
        let path = self.orm.column_path(table, &self.orm.column_of(column));
        match self.orm {
            Orm::Sea => {
                // The model's field is where SeaORM keeps the column's Rust type.
                let field =
                    Ident::new_raw(&column.unraw().to_string().to_snake_case(), column.span());
                quote!(sw::column(db, #path, sw::convert_of::<#table, _>(|parent| parent.#field)))
            }
            Orm::Diesel => {
                let ty = quote_spanned!(column.span()=> sw::IdOf<#path>);
                self.bounds.push(quote!(#ty: sw::Holds<#path, __DB>));
                quote!(sw::column::<__DB, #path, #ty>(sw::Convert::field()))
            }
        }
    }
}

fn owner(model: &Model<'_>) -> TokenStream {
    let Some(OwnerAttr { kind, source }) = &model.owner else {
        return quote!(sw::OwnedBy::Column);
    };
    let kind = owner_kind(kind);
    match source {
        OwnerSource::Only(id) => quote!(sw::OwnedBy::Only(#kind, #id)),
        _ if model.is_pair() => quote!(sw::OwnedBy::Pair(#kind)),
        OwnerSource::Parent { .. } if model.holder_of("owner").is_none() => {
            quote!(sw::OwnedBy::Parent(#kind))
        }
        _ => quote!(sw::OwnedBy::Kind(#kind)),
    }
}

pub(super) fn owner_kind(kind: &Ident) -> TokenStream {
    let kind = format_ident!("{}", kind.to_string().to_upper_camel_case());
    quote!(sw::OwnerKind::#kind)
}

/// The argument of `mapping`. It keeps the derive's own span, or a model that a `macro_rules!`
/// wrote could not see it.
pub(super) fn database() -> TokenStream {
    quote!(db)
}

/// Nothing builds or reads a struct that only describes a table, which is no cause for a warning.
fn in_use(model: &Model<'_>) -> TokenStream {
    let ident = model.ident;
    let fields: Vec<_> = model.fields.iter().map(|field| field.ident).collect();
    quote! {
        #[allow(dead_code)]
        fn in_use(row: #ident) -> #ident { #ident { #(#fields: row.#fields),* } }
    }
}

fn format(field: &Field<'_>) -> Option<TokenStream> {
    let attrs = &field.attrs;
    let labels = attrs.labels.iter().map(|(name, value)| {
        let name = name.unraw().to_string();
        quote!((#name, #value))
    });
    let format = match attrs.epoch {
        Some((_, nanos)) => quote!(Epoch(#nanos)),
        None if attrs.like.is_some() => {
            let example = &attrs.like;
            quote!(TimeLike(#example))
        }
        None if attrs.json.is_some() || !attrs.chat.shapes.is_empty() => quote!(Json),
        None if attrs.default.is_some() || attrs.fill.is_some() => quote!(Assigned),
        None if attrs.labels.is_empty() => return None,
        None => quote!(Labels(::std::vec![#(#labels),*])),
    };
    Some(quote!(.format(sw::Format::#format)))
}

impl ToTokens for Literal {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Null => quote!(sw::Value::Null),
            Self::Bool(bool) => quote!(sw::Value::Bool(#bool)),
            Self::Int(int) => quote!(sw::Value::Int(#int)),
            Self::Text(text) => quote!(sw::Value::Text(#text.into())),
        });
    }
}
