//! Parses `#[storewright(…)]`. An entry that is wrong spoils no other.

mod chat;
mod field;
mod table;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, Token, parenthesized, token};

pub(crate) use chat::{ChatAttrs, ChatField, Leaf, ParentAttr, Party};
pub(crate) use field::{FieldAttrs, Literal};
pub(crate) use table::{OwnerAttr, OwnerSource, TableAttrs};

use crate::errors::Errors;

/// `name`, `name = tokens` or `name(tokens)`.
pub(crate) struct Entry {
    pub(crate) name: Ident,
    body: Body,
}

enum Body {
    None,
    Value(TokenStream),
    List(TokenStream),
}

pub(crate) fn entries(attrs: &[Attribute], errors: &mut Errors) -> Vec<Entry> {
    let ours = attrs.iter().filter(|attr| attr.path().is_ident("storewright"));
    ours.filter_map(|attr| errors.take(attr.parse_args_with(Entry::list))).flatten().collect()
}

/// The entries of an ORM's attribute, whose mistakes are for that ORM to report.
pub(crate) fn foreign_entries(attrs: &[Attribute], name: &str) -> Vec<Entry> {
    let theirs = attrs.iter().filter(|attr| attr.path().is_ident(name));
    theirs.filter_map(|attr| attr.parse_args_with(Entry::list).ok()).flatten().collect()
}

impl Entry {
    fn list(input: ParseStream<'_>) -> syn::Result<Vec<Self>> {
        Ok(Punctuated::<Self, Token![,]>::parse_terminated(input)?.into_iter().collect())
    }

    pub(crate) fn key(&self) -> String {
        self.name.unraw().to_string()
    }

    pub(crate) fn is(&self, name: &str) -> bool {
        self.key() == name
    }

    pub(crate) fn is_flag(&self) -> bool {
        matches!(self.body, Body::None)
    }

    fn is_list(&self) -> bool {
        matches!(self.body, Body::List(_))
    }

    fn misuse(&self, example: &str) -> syn::Error {
        syn::Error::new_spanned(&self.name, format!("write this as `{example}`"))
    }

    pub(crate) fn flag(&self) -> syn::Result<Ident> {
        if self.is_flag() { Ok(self.name.clone()) } else { Err(self.misuse(&self.key())) }
    }

    /// The `T` after `=`. The error shows `example` there.
    pub(crate) fn value<T: Parse>(&self, example: &str) -> syn::Result<T> {
        let value = match &self.body {
            Body::Value(tokens) => syn::parse2(tokens.clone()).ok(),
            _ => None,
        };
        value.ok_or_else(|| self.misuse(&format!("{} = {example}", self.key())))
    }

    /// The entries in parentheses. The error shows `example` there.
    pub(crate) fn nested(&self, example: &str) -> syn::Result<Vec<Self>> {
        let nested = match &self.body {
            Body::List(tokens) => Self::list.parse2(tokens.clone()).ok(),
            _ => None,
        };
        let nested = nested.filter(|entries| !entries.is_empty());
        nested.ok_or_else(|| self.misuse(&format!("{}({example})", self.key())))
    }

    /// The `T`s in parentheses. The error shows `example` there.
    pub(crate) fn items<T: Parse>(&self, example: &str) -> syn::Result<Vec<T>> {
        let items = match &self.body {
            Body::List(tokens) => {
                Punctuated::<T, Token![,]>::parse_terminated.parse2(tokens.clone()).ok()
            }
            _ => None,
        };
        let items = items.filter(|items| !items.is_empty());
        items.map(Vec::from_iter).ok_or_else(|| self.misuse(&format!("{}({example})", self.key())))
    }

    /// The entries in parentheses, where each has one of `names` and none comes twice.
    fn options(&self, names: &[&str], example: &str) -> syn::Result<Vec<Self>> {
        let parts = self.nested(example)?;
        let known = names.iter().filter(|name| parts.iter().any(|part| part.is(name)));
        match known.count() == parts.len() {
            true => Ok(parts),
            false => Err(self.misuse(&format!("{}({example})", self.key()))),
        }
    }
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let name = Ident::parse_any(input)?;
        let body = if input.parse::<Option<Token![=]>>()?.is_some() {
            let mut tokens = TokenStream::new();
            while !input.is_empty() && !input.peek(Token![,]) {
                input.parse::<TokenTree>()?.to_tokens(&mut tokens);
            }
            Body::Value(tokens)
        } else if input.peek(token::Paren) {
            let inside;
            parenthesized!(inside in input);
            Body::List(inside.parse()?)
        } else {
            Body::None
        };
        Ok(Self { name, body })
    }
}
