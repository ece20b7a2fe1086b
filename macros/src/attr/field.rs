//! The attributes of a model's field.

use heck::ToSnakeCase;
use storewright_roles::{Column, Kind, TableDef};
use syn::parse::{Parse, ParseStream};
use syn::{Field, Ident, Lit, LitInt, LitStr, Path};

use super::{ChatField, Entry, OwnerAttr, entries};
use crate::errors::{Errors, listed};

const OPTIONS: [&str; 10] =
    ["default", "fill", "copy", "with", "json", "shape", "epoch", "like", "max_chars", "column"];
/// Each unit of an epoch integer, in nanoseconds.
const UNITS: [(&str, i128); 4] =
    [("seconds", 1_000_000_000), ("millis", 1_000_000), ("micros", 1_000), ("nanos", 1)];

#[derive(Default)]
pub(crate) struct FieldAttrs {
    /// The role's column that the field says it is.
    pub(crate) maps: Option<(Ident, &'static Column)>,
    pub(crate) labels: Vec<(Ident, Literal)>,
    pub(crate) owner: Option<OwnerAttr>,
    pub(crate) default: Option<Ident>,
    pub(crate) fill: Option<Path>,
    pub(crate) with: Option<Path>,
    pub(crate) json: Option<Ident>,
    pub(crate) epoch: Option<(Ident, i128)>,
    pub(crate) like: Option<LitStr>,
    pub(crate) max_chars: Option<LitInt>,
    pub(crate) column: Option<Ident>,
    pub(crate) chat: ChatField,
    /// An entry was wrong, so what the field lacks is not worth reporting.
    pub(crate) spoiled: bool,
}

/// A value of a field, as an attribute writes it.
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Int(i128),
    /// Text, or an enum's variant in snake case.
    Text(String),
}

impl FieldAttrs {
    pub(crate) fn parse(role: &'static TableDef, field: &Field, errors: &mut Errors) -> Self {
        let mut attrs = Self::default();
        let before = errors.count();
        for entry in entries(&field.attrs, errors) {
            match (entry.key().as_str(), role.column(&entry.key())) {
                (_, Some(column)) => attrs.parse_column(&entry, column, errors),
                ("default", _) => attrs.default = errors.take(entry.flag()),
                ("json", _) => attrs.json = errors.take(entry.flag()),
                ("fill", _) => attrs.fill = errors.take(entry.value("function")),
                ("with", _) => attrs.with = errors.take(entry.value("module")),
                ("column", _) => attrs.column = errors.take(entry.value("name")),
                ("like", _) => {
                    attrs.like = errors.take(entry.value("\"2026-01-31T09:30:00.000Z\""))
                }
                ("max_chars", _) => attrs.max_chars = errors.take(entry.value("1000")),
                ("copy" | "shape", _) => errors.take(attrs.chat.parse(&entry)).unwrap_or_default(),
                ("epoch", _) => attrs.epoch = errors.take(unit(&entry)),
                (unknown, _) => errors.add(
                    &entry.name,
                    format!(
                        "`{unknown}` is neither a column of `{}` ({}) nor an option ({})",
                        role.name,
                        listed(role.columns.iter().map(|column| column.name)),
                        listed(OPTIONS),
                    ),
                ),
            }
        }
        attrs.spoiled = errors.count() > before;
        attrs
    }

    fn parse_column(&mut self, entry: &Entry, column: &'static Column, errors: &mut Errors) {
        errors.once(&mut self.maps, &entry.name, Some((entry.name.clone(), column)));
        match column.kind.labels().first() {
            _ if entry.is_flag() => {}
            _ if column.name == "owner" => self.owner = errors.take(OwnerAttr::parse(entry)),
            _ if ["position", "parent", "sender"].contains(&column.name) => {
                errors.take(self.chat.parse(entry));
            }
            Some(label) => {
                self.labels = Literal::pairs(entry, &format!("{label} = 0, …"), errors);
                let hides = |(name, value): &mut (Ident, Literal)| {
                    name == "others" && matches!(value, Literal::Text(text) if text == "hidden")
                };
                let is_role = matches!(column.kind, Kind::Speaker(_));
                self.chat.hides_others = is_role && self.labels.extract_if(.., hides).count() > 0;
            }
            None => drop(errors.take(entry.flag())),
        }
    }
}

fn unit(entry: &Entry) -> syn::Result<(Ident, i128)> {
    let name: Ident = entry.value("seconds")?;
    match UNITS.iter().find(|(unit, _)| name == unit) {
        Some((_, nanos)) => Ok((entry.name.clone(), *nanos)),
        None => {
            let message = format!("the unit is one of {}", listed(UNITS.map(|(unit, _)| unit)));
            Err(syn::Error::new_spanned(name, message))
        }
    }
}

impl Literal {
    /// The `name = literal` pairs in `entry`'s parentheses.
    pub(super) fn pairs(entry: &Entry, example: &str, errors: &mut Errors) -> Vec<(Ident, Self)> {
        let pairs = errors.take(entry.nested(example)).unwrap_or_default();
        let pair = |pair: Entry| {
            let value = errors.take(pair.value("").map_err(|_| {
                let key = pair.key();
                let message = format!(
                    "give `{key}` a value, as in `{key} = true`, `= 1`, `= \"text\"`, `= Variant` or `= null`"
                );
                syn::Error::new_spanned(&pair.name, message)
            }))?;
            Some((pair.name, value))
        };
        pairs.into_iter().filter_map(pair).collect()
    }
}

impl Parse for Literal {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        if let Some(name) = input.parse::<Option<Ident>>()? {
            let variant = name.to_string().to_snake_case();
            return Ok(if name == "null" { Self::Null } else { Self::Text(variant) });
        }
        match input.parse()? {
            Lit::Bool(bool) => Ok(Self::Bool(bool.value)),
            Lit::Int(int) => int.base10_parse().map(Self::Int),
            Lit::Str(text) => Ok(Self::Text(text.value())),
            other => Err(syn::Error::new_spanned(other, "not a literal that a column can hold")),
        }
    }
}
