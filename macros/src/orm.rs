//! What the derives read from each ORM's own attributes, and how they name its tables and columns.

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Attribute, DeriveInput, Ident, LitStr, Path, parse_quote};

use crate::attr::{Entry, foreign_entries};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Orm {
    Sea,
    Diesel,
}

/// What the ORM's attributes say of a field.
#[derive(Default)]
pub(crate) struct OrmField {
    pub(crate) column: Option<Ident>,
    pub(crate) primary_key: bool,
    /// The database does not number it, even if it is an integer primary key.
    pub(crate) not_serial: bool,
    /// It is no column, or the ORM leaves it out of its own inserts.
    pub(crate) unwritten: bool,
}

impl Orm {
    pub(crate) fn krate(self) -> TokenStream {
        match self {
            Self::Sea => quote!(::storewright_seaorm),
            Self::Diesel => quote!(::storewright_diesel),
        }
    }

    /// The attribute that names the table for a struct that is not its model.
    pub(crate) fn table_keyword(self) -> &'static str {
        match self {
            Self::Sea => "entity",
            Self::Diesel => "table",
        }
    }

    /// The path to a model's entity, or to its table's module.
    pub(crate) fn table_of(self, input: &DeriveInput) -> Path {
        if self == Self::Sea {
            return parse_quote!(Entity);
        }
        let named = foreign_entries(&input.attrs, "diesel")
            .into_iter()
            .find(|entry| entry.is("table_name"));
        named.and_then(|entry| entry.value("").ok()).unwrap_or_else(|| {
            let name = input.ident.unraw().to_string().to_snake_case();
            format_ident!("{name}s", span = input.ident.span()).into()
        })
    }

    pub(crate) fn field(self, attrs: &[Attribute]) -> OrmField {
        let (attribute, renames, skips) = match self {
            Self::Sea => ("sea_orm", "enum_name", "ignore"),
            Self::Diesel => ("diesel", "column_name", "skip_insertion"),
        };
        let entries = foreign_entries(attrs, attribute);
        let name = |entry: &Entry| {
            let quoted =
                || entry.value::<LitStr>("").and_then(|text| text.parse_with(Ident::parse_any));
            entry.value::<Ident>("").or_else(|_| quoted()).ok()
        };
        OrmField {
            column: entries.iter().find(|entry| entry.is(renames)).and_then(name),
            primary_key: entries.iter().any(|entry| entry.is("primary_key")),
            not_serial: entries.iter().any(|entry| {
                entry.is("auto_increment")
                    && entry.value("").is_ok_and(|is: syn::LitBool| !is.value)
            }),
            unwritten: entries.iter().any(|entry| entry.is(skips)),
        }
    }

    pub(crate) fn column_path(self, table: &Path, column: &Ident) -> TokenStream {
        match self {
            Self::Sea => quote_spanned!(column.span()=> <sw::Column<#table>>::#column),
            Self::Diesel => quote_spanned!(column.span()=> #table::#column),
        }
    }

    /// An expression for the column's name in the database.
    pub(crate) fn column_name(self, table: &Path, column: &Ident) -> TokenStream {
        let path = self.column_path(table, column);
        match self {
            Self::Sea => quote!(sw::column_name(#path)),
            Self::Diesel => quote!(sw::column_name::<#path>()),
        }
    }

    /// The ORM's name for the column of `field`.
    pub(crate) fn column_of(self, field: &Ident) -> Ident {
        let variant = field.unraw().to_string().to_upper_camel_case();
        match self {
            Self::Sea if variant == "Self" => format_ident!("Self_", span = field.span()),
            Self::Sea => syn::parse_str(&variant).map_or(field.clone(), |mut ident: Ident| {
                ident.set_span(field.span());
                ident
            }),
            Self::Diesel => field.clone(),
        }
    }
}
