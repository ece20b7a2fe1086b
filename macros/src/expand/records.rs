//! `#[derive(Table)]` on a model that is marked `records`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, GenericArgument, Ident, PathArguments, Type};

use super::table::{Writer, owner_kind};
use crate::attr::{OwnerAttr, OwnerSource};
use crate::model::{Part, RecordField, RecordIndex, RecordModel, is_named};
use crate::orm::Orm;

/// The model's `Mapping`.
pub(super) fn mapping(writer: &mut Writer, model: &RecordModel<'_>) -> TokenStream {
    let owner = match &model.owner {
        None => quote!(Column),
        Some(OwnerAttr { kind, source }) => match (owner_kind(kind), source) {
            (kind, OwnerSource::Only(id)) => quote!(Only(#kind, #id)),
            (kind, _) => quote!(Kind(#kind)),
        },
    };
    let table = writer.table_name(&model.table);
    let columns = model.fields.iter().map(|field| {
        let column = writer.field((&model.table, &field.column), field.ty, &convert(model, field));
        let (name, assigned) =
            (name(field), field.is_assigned.then(|| quote!(.format(sw::Format::Assigned))));
        quote!(.column(#name, #column #assigned))
    });
    quote!(sw::Mapping::of_model::<Self>(#table, sw::OwnedBy::#owner) #(#columns)*)
}

/// Makes the model a record, and gives it a function for each index.
pub(super) fn items(orm: Orm, input: &DeriveInput, model: &RecordModel<'_>) -> Option<TokenStream> {
    let (ident, key) = (&input.ident, model.holder_of(Part::Key)?);
    let (fields, owner) = (
        Vec::from_iter(model.fields.iter().filter(|it| it.part != Some(Part::Owner))),
        owner(model),
    );
    let writes = fields.iter().map(|field| {
        let (name, convert, ident) = (name(field), convert(model, field), field.ident);
        quote!(values.set_field(#name, &#convert, ::core::clone::Clone::clone(&self.#ident))?;)
    });
    let reads = model.fields.iter().map(|field| {
        let (name, convert, ident, kind) =
            (name(field), convert(model, field), field.ident, kind(model));
        match field.part {
            Some(Part::Owner) => quote!(#ident: row.owner(#kind, &#convert)?),
            _ => quote!(#ident: row.field(#name, &#convert)?),
        }
    });
    let (ignored, table) = (&model.ignored, table(orm, model, key));
    let assigned = fields.iter().filter(|field| field.is_assigned).map(|field| name(field));
    let purge_by = super::chat::option(model.holder_of(Part::PurgeBy).map(name));
    let (key_type, key_field, key_convert) = (borrowed(key.ty), key.ident, convert(model, key));
    let functions = model.indexes.iter().map(|index| listing_function(input, model, index));
    let listings = model.indexes.iter().map(|index| {
        listing(model, index, |field| quote!(::core::clone::Clone::clone(&self.#field)))
    });
    let has_one_owner = model.holder_of(Part::Owner).is_none();
    let checks = model.fields.iter().map(|field| check(model, field));
    Some(quote! {
        impl sw::rows::Fields<Self> for #ident {
            fn write(&self, values: &mut sw::rows::Values) -> sw::Result<()> {
                #(#writes)*
                ::core::result::Result::Ok(())
            }

            fn read(row: &sw::rows::Row<Self>) -> sw::Result<Self, sw::rows::Unreadable> {
                let row = sw::rows::ModelRow(row);
                ::core::result::Result::Ok(Self { #(#reads,)* #(#ignored: ::core::default::Default::default(),)* })
            }
        }

        impl sw::rows::Record for #ident {
            fn table() -> &'static sw::roles::TableDef {
                static TABLE: ::std::sync::LazyLock<sw::roles::TableDef> = ::std::sync::LazyLock::new(|| #table);
                &TABLE
            }
        }

        impl sw::rows::Model for #ident {
            type Key = #key_type;
            const ASSIGNED: &[&str] = &[#(#assigned),*];
            const HAS_ONE_OWNER: bool = #has_one_owner;
            const PURGE_BY: ::core::option::Option<&str> = #purge_by;

            fn key(&self) -> &Self::Key { &self.#key_field }
            fn owner(&self) -> sw::Result<sw::rows::Owner> { #owner }
            fn listings(&self) -> ::std::vec::Vec<sw::rows::Listing<Self>> { ::std::vec![#(#listings),*] }
            fn key_value(key: &Self::Key) -> sw::Result<sw::Value> {
                sw::rows::key_value(&#key_convert, ::std::borrow::ToOwned::to_owned(key))
            }
        }

        #[allow(dead_code)]
        impl #ident { #(#functions)* }

        #(#checks)*
    })
}

fn table(orm: Orm, model: &RecordModel<'_>, key: &RecordField<'_>) -> TokenStream {
    let (table, key) = (Writer::new(orm).table_name(&model.table), convert(model, key));
    let others =
        model.fields.iter().filter(|field| matches!(field.part, None | Some(Part::PurgeBy)));
    let columns = others.map(|field| {
        let (name, convert) = (name(field), convert(model, field));
        let is_purge_by = field.part == Some(Part::PurgeBy);
        let column = if model.compares(field) { quote!(indexed_column) } else { quote!(column) };
        let never_null = (is_purge_by || field.is_assigned).then(|| quote!(.never_null()));
        let index = is_purge_by.then(|| quote!(.index("purge", &[#name])));
        quote!(.#column(#name, &#convert) #never_null #index)
    });
    let indexes = model.indexes.iter().map(|index| {
        let (name, columns) = (index.name.unraw().to_string(), names(model, index.fields()));
        quote!(.index(#name, &["owner", #(#columns,)* "id"]))
    });
    quote!({
        let sw::TableName { schema, name } = #table;
        sw::rows::ModelTable::new(schema, name, &#key) #(#columns)* #(#indexes)* .finish()
    })
}

fn owner(model: &RecordModel<'_>) -> TokenStream {
    match (&model.owner, model.holder_of(Part::Owner)) {
        (Some(OwnerAttr { kind, source: OwnerSource::Only(id) }), _) => {
            let kind = owner_kind(kind);
            quote!(sw::rows::Owner::new(#kind, #id))
        }
        (_, field) => TokenStream::from_iter(field.map(|field| {
            let (kind, convert, field) = (kind(model), convert(model, field), field.ident);
            quote!(sw::rows::owner_of(#kind, &#convert, ::core::clone::Clone::clone(&self.#field)))
        })),
    }
}

fn kind(model: &RecordModel<'_>) -> TokenStream {
    super::chat::option(model.owner.as_ref().map(|owner| owner_kind(&owner.kind)))
}

fn listing_function(
    input: &DeriveInput,
    model: &RecordModel<'_>,
    index: &RecordIndex,
) -> TokenStream {
    let parameters = index.filter.iter().filter_map(|name| model.field(name)).map(|field| {
        let (name, ty) = (field.ident, field.ty);
        if is_named(ty, &["String"]) { quote!(#name: &str) } else { quote!(#name: #ty) }
    });
    let listing = listing(model, index, |field| quote!(::core::convert::Into::into(#field)));
    let quoted = |names: &[Ident]| Vec::from_iter(names.iter().map(|name| format!("`{name}`")));
    let filter = quoted(&index.filter).join(" and ");
    let order = [quoted(&index.order), vec!["their keys".to_owned()]].concat().join(", then ");
    let with = if filter.is_empty() { "" } else { " with this " };
    let doc = format!("An owner's records{with}{filter}, in the order of {order}.");
    let (visibility, name) = (&input.vis, &index.name);
    quote! {
        #[doc = #doc]
        #visibility fn #name(#(#parameters),*) -> sw::rows::Listing<Self> { #listing }
    }
}

/// A `Listing` of `index`, whose filter's fields have the values that `value` gives.
fn listing(
    model: &RecordModel<'_>,
    index: &RecordIndex,
    value: impl Fn(&Ident) -> TokenStream,
) -> TokenStream {
    let filters = index.filter.iter().filter_map(|name| model.field(name)).map(|field| {
        let (name, convert, value) = (name(field), convert(model, field), value(field.ident));
        quote!(__values.set_field(#name, &#convert, #value)?;)
    });
    let (name, order) = (index.name.unraw().to_string(), names(model, &index.order));
    quote!(sw::rows::Listing::by_index(#name, |__values| { #(#filters)* ::core::result::Result::Ok(()) }, &[#(#order),*]))
}

/// That a field which statements compare has a type that they can.
fn check(model: &RecordModel<'_>, field: &RecordField<'_>) -> TokenStream {
    let is_in = |names: &[Ident]| names.iter().any(|name| name.unraw() == field.ident.unraw());
    let shapes = |shapes| {
        quote!({
            use sw::roles::Shape::*;
            ::core::matches!(shape, #shapes)
        })
    };
    let (id, time) = (shapes(quote!(Int(_) | Uuid | Text)), shapes(quote!(Instant | Naive)));
    let mut rules = Vec::from_iter(field.part.map(|part| match part {
        Part::Key => (quote!(#id && !optional), "a key is a `String`, an integer or a `Uuid`, and no `Option`"),
        Part::PurgeBy => (time.clone(), "`purge_by` needs a date and time; for another type add `with = module`"),
        Part::Owner if model.owner.is_some() => (id.clone(), "an owner's id is a `String`, an integer or a `Uuid`"),
        Part::Owner => (
            shapes(quote!(Text)),
            "this cannot hold `kind:id`, so say which kind of owner its ids are, as in `#[storewright(owner(user))]`",
        ),
    }));
    if model.indexes.iter().any(|index| is_in(&index.filter)) {
        let is_large = shapes(quote!(Json | Bytes));
        rules.push((quote!(!#is_large), "an index cannot filter by JSON or bytes"));
    }
    if model.indexes.iter().any(|index| is_in(&index.order)) {
        let message =
            "an index is ordered by a `String`, an integer, a `Uuid` or a time, and by no `Option`";
        rules.push((quote!((#id || #time) && !optional), message));
    }
    let (ty, span) = (field.ty, field.ty.span());
    let shape = match &field.with {
        _ if rules.is_empty() => return TokenStream::new(),
        Some(with) => quote_spanned!(with.span()=> sw::shape_of::<#ty, _>(#with::load)),
        None => quote_spanned!(span=> sw::shape::<#ty>()),
    };
    let rules = rules
        .iter()
        .map(|(holds, message)| quote_spanned!(span=> ::core::assert!(#holds, #message);));
    let names = quote!((shape, optional));
    quote_spanned!(span=> #[allow(unused_variables)] const _: () = { let #names = #shape; #(#rules)* };)
}

/// A field's `Convert`.
fn convert(model: &RecordModel<'_>, field: &RecordField<'_>) -> TokenStream {
    let ty = field.ty;
    match (&field.with, inside_option(ty)) {
        (Some(with), _) => {
            quote_spanned!(with.span()=> sw::Convert::<#ty>::with(#with::load, #with::store))
        }
        _ if model.compares(field) => quote_spanned!(ty.span()=> sw::Convert::<#ty>::field()),
        (None, Some(inner)) => quote_spanned!(ty.span()=> sw::Convert::<#inner>::any().optional()),
        (None, None) => quote_spanned!(ty.span()=> sw::Convert::<#ty>::any()),
    }
}

/// The store's name for a field's column. The space keeps it apart from the names that have a meaning.
fn name(field: &RecordField<'_>) -> TokenStream {
    let name = match field.part {
        Some(Part::Owner) => "owner".to_owned(),
        Some(Part::Key) => "id".to_owned(),
        _ => format!("field `{}`", field.ident.unraw()),
    };
    quote!(#name)
}

fn names<'i>(
    model: &RecordModel<'_>,
    fields: impl IntoIterator<Item = &'i Ident>,
) -> Vec<TokenStream> {
    fields.into_iter().filter_map(|field| model.field(field)).map(name).collect()
}

/// What a reference to a field of type `ty` is usually written as.
fn borrowed(ty: &Type) -> TokenStream {
    if is_named(ty, &["String"]) { quote!(str) } else { quote!(#ty) }
}

fn inside_option(ty: &Type) -> Option<&Type> {
    let last = match ty {
        Type::Group(group) => return inside_option(&group.elem),
        Type::Path(path) => path.path.segments.last().filter(|last| last.ident == "Option")?,
        _ => return None,
    };
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    arguments
        .args
        .iter()
        .find_map(|it| if let GenericArgument::Type(inner) = it { Some(inner) } else { None })
}
