//! A SeaORM entity or a Diesel `table!`, as its source has it.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, Item, ItemStruct, ItemUse, LitStr, Token, Type, braced, token};

use crate::args::Orm;

pub struct Entity {
    pub orm: Orm,
    pub table: String,
    /// Its module, from the root of its crate.
    pub path: Vec<String>,
    fields: Vec<AppField>,
}

pub struct AppField {
    column: String,
    pub ident: String,
    /// Its Rust type or its SQL type, without any `Option` or `Nullable`. One that a `table!`
    /// imports has its whole path.
    pub ty: String,
    pub is_optional: bool,
    /// SeaORM's name for the column, if it is not the field's.
    pub variant: Option<String>,
}

impl Entity {
    /// The entity that `item` of the module at `path` is.
    pub(super) fn of(item: &Item, path: &[String], orm: Orm) -> Option<Self> {
        match (item, orm) {
            (Item::Struct(model), Orm::Seaorm) if model.ident == "Model" => {
                Self::of_model(model, path)
            }
            (Item::Macro(call), Orm::Diesel) if call.mac.path.segments.last()?.ident == "table" => {
                (|input: ParseStream<'_>| Self::of_table(input, path))
                    .parse2(call.mac.tokens.clone())
                    .ok()
            }
            _ => None,
        }
    }

    pub fn field(&self, column: &str) -> Option<&AppField> {
        self.fields.iter().find(|field| field.column == column)
    }

    fn of_model(model: &ItemStruct, path: &[String]) -> Option<Self> {
        let fields = model.fields.iter().filter_map(|field| {
            let variant = value_of("enum_name", &field.attrs);
            Some(AppField {
                variant,
                ..AppField::new(
                    field.ident.as_ref()?,
                    value_of("column_name", &field.attrs),
                    &field.ty,
                )
            })
        });
        let table = value_of("table_name", &model.attrs).filter(|_| !path.is_empty())?;
        Some(Self { orm: Orm::Seaorm, table, path: path.to_vec(), fields: fields.collect() })
    }

    fn of_table(input: ParseStream<'_>, module: &[String]) -> syn::Result<Self> {
        let mut imports = Vec::new();
        while input.peek(Token![use]) {
            let import =
                input.parse::<ItemUse>()?.tree.to_token_stream().to_string().replace(' ', "");
            let (stem, names) = import.rsplit_once("::").unwrap_or_default();
            let stem = stem.replacen(
                "super",
                &["crate".to_owned()].iter().chain(module).cloned().collect::<Vec<_>>().join("::"),
                1,
            );
            imports.extend(
                names
                    .split(['{', ',', '}'])
                    .map(|name| (name.to_owned(), format!("{stem}::{name}"))),
            );
        }
        let attrs = Attribute::parse_outer(input)?;
        let names =
            Punctuated::<Ident, Token![.]>::parse_separated_nonempty_with(input, Ident::parse_any)?;
        let name = names.last().ok_or_else(|| input.error("no name"))?;
        if input.peek(token::Paren) {
            input.parse::<TokenTree>()?;
        }
        let columns;
        braced!(columns in input);
        let column = |input: ParseStream<'_>| {
            let (attrs, ident) = (Attribute::parse_outer(input)?, Ident::parse_any(input)?);
            input.parse::<Token![->]>()?;
            Ok(AppField::new(&ident, value_of("sql_name", &attrs), &input.parse()?))
        };
        let mut fields = Vec::from_iter(columns.parse_terminated(column, Token![,])?);
        for field in &mut fields {
            field.ty = imports
                .iter()
                .find(|(name, _)| *name == field.ty)
                .map_or(field.ty.clone(), |(_, path)| path.clone());
        }
        let table = value_of("sql_name", &attrs).unwrap_or_else(|| name.unraw().to_string());
        Ok(Self { orm: Orm::Diesel, table, path: [module, &[name.to_string()]].concat(), fields })
    }
}

impl AppField {
    fn new(ident: &Ident, column: Option<String>, ty: &Type) -> Self {
        let ty = ty.to_token_stream().to_string().replace(' ', "");
        let inner =
            ["Option<", "Nullable<"].iter().find_map(|it| ty.strip_prefix(it)?.strip_suffix('>'));
        Self {
            column: column.unwrap_or_else(|| ident.unraw().to_string()),
            ident: ident.to_string(),
            is_optional: inner.is_some(),
            ty: inner.unwrap_or(&ty).to_owned(),
            variant: None,
        }
    }
}

/// The text after `key =` in `attrs`, at any depth.
fn value_of(key: &str, attrs: &[Attribute]) -> Option<String> {
    fn find(key: &str, tokens: TokenStream) -> Option<String> {
        let tokens = Vec::from_iter(tokens);
        tokens.iter().enumerate().find_map(|(at, token)| match token {
            TokenTree::Ident(name) if name == key => {
                Some(syn::parse2::<LitStr>(tokens.get(at + 2)?.to_token_stream()).ok()?.value())
            }
            TokenTree::Group(group) => find(key, group.stream()),
            _ => None,
        })
    }
    attrs.iter().find_map(|attr| find(key, attr.meta.to_token_stream()))
}
