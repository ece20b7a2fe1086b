//! `#[derive(Field)]`: lets a mapped field be an enum or a newtype. The ORM's own traits still
//! bind and decode it.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, LitStr, Type, Variant};

use super::scoped;
use crate::attr::entries;
use crate::errors::Errors;
use crate::orm::Orm;

pub(crate) fn field(orm: Orm, input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let ident = &input.ident;
    let body = match &input.data {
        _ if !input.generics.params.is_empty() => None,
        Data::Enum(data) => Some(variants(data, &mut errors)),
        Data::Struct(data)
            if matches!(data.fields, Fields::Unnamed(_)) && data.fields.len() == 1 =>
        {
            data.fields.iter().next().map(|field| newtype(&field.ty))
        }
        _ => None,
    };
    let Some(body) = body else {
        errors.add(
            ident,
            "`Field` needs an enum or a newtype without generics; otherwise use `with = module`",
        );
        return quote!(#errors);
    };
    scoped(orm, &errors, quote!(impl sw::Field for #ident { #body }))
}

fn newtype(inner: &Type) -> TokenStream {
    let inner = quote_spanned!(inner.span()=> <#inner as sw::Field>);
    quote! {
        const SHAPE: sw::roles::Shape = #inner::SHAPE;

        fn from_value(value: sw::Value) -> sw::Result<Self, sw::ConversionError> {
            #inner::from_value(value).map(Self)
        }

        fn into_value(self) -> sw::Result<sw::Value, sw::ConversionError> {
            #inner::into_value(self.0)
        }
    }
}

fn variants(data: &DataEnum, errors: &mut Errors) -> TokenStream {
    let mut names: Vec<String> = Vec::new();
    for variant in &data.variants {
        let name = name_of(variant, errors);
        if !matches!(variant.fields, Fields::Unit) {
            errors.add(
                variant,
                "a variant with fields has no name to stand for; use `with = module` instead",
            );
        } else if names.contains(&name) {
            errors.add(&variant.ident, format!("another variant is `{name}` already; rename one"));
        }
        names.push(name);
    }
    let idents: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let (from, into) = match errors.count() {
        0 => (
            quote!(match value {
                #(sw::Value::Text(name) if name == #names => sw::Result::Ok(Self::#idents),)*
                _ => sw::Result::Err(sw::ConversionError::new("has no variant of that name")),
            }),
            quote!(sw::Result::Ok(sw::Value::Text(match self { #(Self::#idents => #names,)* }.into()))),
        ),
        _ => (quote!(::core::unreachable!("{value:?}")), quote!(::core::unreachable!())),
    };
    quote! {
        const SHAPE: sw::roles::Shape = sw::roles::Shape::Enum(&[#(#names),*]);

        fn from_value(value: sw::Value) -> sw::Result<Self, sw::ConversionError> { #from }

        fn into_value(self) -> sw::Result<sw::Value, sw::ConversionError> { #into }
    }
}

fn name_of(variant: &Variant, errors: &mut Errors) -> String {
    let mut name = None;
    for entry in entries(&variant.attrs, errors) {
        if entry.is("rename") {
            let given = errors.take(entry.value::<LitStr>("\"user\""));
            errors.once(&mut name, &entry.name, given);
        } else {
            errors.add(&entry.name, "a variant takes only `rename = \"name\"`");
        }
    }
    name.map_or_else(|| variant.ident.unraw().to_string().to_snake_case(), |name| name.value())
}
