//! What only the compiler can tell: whether each field's type can hold its column. One constant
//! for each field, spanned on its type, so that all mistakes show at once.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use storewright_roles::{Column, Kind};
use syn::Index;
use syn::spanned::Spanned;

use crate::attr::Literal;
use crate::model::{Field, Model};
use crate::orm::Orm;

pub(super) fn of(orm: Orm, model: &Model<'_>) -> TokenStream {
    let columns = model
        .fields
        .iter()
        .filter_map(|field| Some((field, column_rules(model, field, field.maps?))));
    let markers =
        model.markers().filter_map(|(name, value)| Some((model.field(name)?, marker_rules(value))));
    let check = |(field, rules): (&Field<'_>, Vec<Rule>)| {
        let (ty, span) = (field.ty, field.ty.span());
        let (table, column) = (&model.table, &field.column);
        let in_schema = (orm == Orm::Diesel)
            .then(|| quote_spanned!(span=> sw::fits::<#table::#column, #ty>();));
        if rules.is_empty() {
            return TokenStream::new();
        }
        let shape = match &field.attrs.with {
            Some(with) => quote_spanned!(with.span()=> sw::shape_of::<#ty, _>(#with::load)),
            None => quote_spanned!(span=> sw::shape::<#ty>()),
        };
        let rules = rules
            .iter()
            .map(|(holds, message)| quote_spanned!(span=> ::core::assert!(#holds, #message);));
        // The names keep the derive's own span, as in the rules, or in a model that a
        // `macro_rules!` wrote they would be other variables.
        let names = quote!((shape, optional));
        quote_spanned! {span=>
            #[allow(unused_variables)]
            const _: () = {
                #in_schema
                let #names = #shape;
                #(#rules)*
            };
        }
    };
    columns.chain(markers).map(check).collect()
}

/// A condition on `shape` and `optional`, and what to say if it fails.
type Rule = (TokenStream, String);

fn column_rules(model: &Model<'_>, field: &Field<'_>, column: &Column) -> Vec<Rule> {
    let (name, kind) = (column.name, column.kind);
    let role = format_ident!("{}", model.role.name.to_uppercase());
    let index = model.role.columns.iter().position(|known| known.name == name).map(Index::from);
    let mut rules = vec![(
        quote!(sw::roles::#role.columns[#index].kind.accepts(shape)),
        format!(
            "the column `{name}` needs {}; for another type add `with = module`",
            kind.field_types()
        ),
    )];
    if column.takes_null() {
        rules.push((
            quote!(optional),
            format!("the store writes NULL to `{name}`, so make this an `Option`"),
        ));
    }
    let labelled = |label: &&str| field.attrs.labels.iter().any(|(given, _)| given == label);
    let example =
        kind.labels().iter().enumerate().map(|(index, label)| format!("{label} = {index}"));
    let needs_labels = format!(
        "say which value stands for each name, as in `#[storewright({name}({}))]`",
        example.collect::<Vec<_>>().join(", ")
    );
    if matches!(kind, Kind::Speaker(_)) && field.attrs.labels.is_empty() {
        rules.push((
            quote!(!::core::matches!(shape, sw::roles::Shape::Bool)),
            format!("say who speaks when, as in `#[storewright({name}(user = true, assistant = false))]`"),
        ));
    }
    let is_text = quote!(::core::matches!(shape, sw::roles::Shape::Text));
    if kind == Kind::Time && field.attrs.like.is_none() {
        let message =
            "a time as text must show its form: add `like = \"2026-01-31T09:30:00.000Z\"`";
        rules.push((quote!(!#is_text), message.to_owned()));
    }
    rules.extend(match kind {
        Kind::Time if field.attrs.epoch.is_some() => {
            Some((quote!(shape.is_int()), "`epoch` is for an integer; remove it".to_owned()))
        }
        Kind::Time if field.attrs.like.is_some() => {
            Some((quote!(#is_text), "`like` is for a time that is a `String`; remove it".to_owned()))
        }
        Kind::Link if ["parent", "child"].contains(&name) => {
            Some((quote!(optional), format!("a row may have no `{name}`, so make this an `Option`")))
        }
        Kind::Time => Some((
            quote!(!shape.is_int()),
            "an integer time must state its unit: add `epoch = seconds`, `millis`, `micros` or `nanos`".to_owned(),
        )),
        Kind::Owner if model.owner.is_none() => Some((
            quote!(::core::matches!(shape, sw::roles::Shape::Text | sw::roles::Shape::Bytes)),
            "this cannot hold `kind:id`, so say which kind of owner its ids are, as in `#[storewright(owner(user))]`".to_owned(),
        )),
        Kind::Speaker(_) if field.attrs.labels.is_empty() => Some((quote!(shape.holds_names()), needs_labels)),
        Kind::Label(labels) | Kind::Status(labels) if !labels.iter().all(labelled) => {
            Some((quote!(shape.holds_names()), needs_labels))
        }
        _ => None,
    });
    let root = model.holder_of("parent").and_then(|parent| parent.attrs.chat.root.as_ref());
    let values =
        field.attrs.labels.iter().map(|(_, value)| value).chain(root.filter(|_| name == "role"));
    rules.extend(values.flat_map(marker_rules));
    rules
}

fn marker_rules(value: &Literal) -> Vec<Rule> {
    let (holds, needs) = match value {
        Literal::Null => (quote!(optional), "an `Option`"),
        Literal::Bool(_) => (quote!(::core::matches!(shape, sw::roles::Shape::Bool)), "a `bool`"),
        Literal::Int(_) => (quote!(shape.is_int()), "an integer"),
        Literal::Text(_) => (quote!(shape.holds_names()), "a `String` or an enum"),
    };
    vec![(
        holds,
        format!("an attribute gives this field a value for {needs}; change the value or the type"),
    )]
}
