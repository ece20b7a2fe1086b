//! A model with each field's part in its role worked out.

mod chat;
mod records;
mod rules;

use storewright_roles::{Column, Kind, Mappable, Need, TableDef};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, Ident, Path, Type};

pub(crate) use self::records::{Part, RecordField, RecordIndex, RecordModel};
use crate::attr::{FieldAttrs, Literal, OwnerAttr, OwnerSource, ParentAttr, TableAttrs};
use crate::errors::{Errors, listed};
use crate::orm::Orm;

pub(crate) struct Model<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) role: &'static TableDef,
    pub(crate) table: Path,
    pub(crate) owner: Option<OwnerAttr>,
    pub(crate) attrs: TableAttrs,
    pub(crate) fields: Vec<Field<'a>>,
}

pub(crate) struct Field<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) ty: &'a Type,
    /// The ORM's name for its column.
    pub(crate) column: Ident,
    pub(crate) attrs: FieldAttrs,
    /// The role's column that it holds.
    pub(crate) maps: Option<&'static Column>,
    primary_key: bool,
    unwritten: bool,
}

impl<'a> Model<'a> {
    pub(crate) fn parse(orm: Orm, input: &'a DeriveInput, errors: &mut Errors) -> Option<Self> {
        let before = errors.count();
        let mut attrs = TableAttrs::parse(orm, input, errors);
        let spoiled = errors.count() > before;
        let fields = named_fields(input, errors)?;
        let Some((_, role)) = attrs.role else {
            if !spoiled {
                let roles = listed(TableDef::all_mappable().map(|role| role.name));
                errors.add(&input.ident, format!("say which role this table has, as in `#[storewright(messages)]`: one of {roles}"));
            }
            return None;
        };
        let mut fields: Vec<_> =
            fields.iter().filter_map(|field| Field::parse(orm, role, field, errors)).collect();
        let mut owner = attrs.owner.take();
        for field in &mut fields {
            let on_field = field.attrs.owner.take();
            // A row may repeat the owner that its conversation has.
            let repeats = owner.as_ref().zip(on_field.as_ref()).is_some_and(|(own, field)| {
                matches!(
                    (&own.source, &field.source),
                    (OwnerSource::Parent { .. }, OwnerSource::Column)
                ) && own.kind == field.kind
            });
            errors.once(&mut owner, field.ident, on_field.filter(|_| !repeats));
        }
        let table = attrs.table.clone().unwrap_or_else(|| orm.table_of(input));
        let mut model = Self { ident: &input.ident, role, table, owner, attrs, fields };
        model.match_columns(errors);
        if !spoiled {
            model.needs_its_columns(errors);
            model.fills_every_field(errors);
            model.is_a_whole_chat(errors);
        }
        model.shares_only_history(errors);
        model.names_its_own_fields(errors);
        model.fields.iter().for_each(|field| field.has_options_that_apply(&model, errors));
        Some(model)
    }

    pub(crate) fn field(&self, name: &Ident) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.ident.unraw() == name.unraw())
    }

    pub(crate) fn markers(&self) -> impl Iterator<Item = &(Ident, Literal)> {
        self.attrs.visible.iter().chain(&self.attrs.hidden).chain(&self.attrs.internal)
    }

    /// Whether the store writes `field` to show or hide a row.
    fn marks_with(&self, field: &Field<'_>) -> bool {
        let mut written = self.attrs.visible.iter().chain(&self.attrs.internal);
        written.any(|(name, _)| name.unraw() == field.ident.unraw())
    }

    fn is_marker(&self, field: &Field<'_>) -> bool {
        self.markers().any(|(name, _)| name.unraw() == field.ident.unraw())
    }

    /// Whether the owner is known without an `owner` column.
    fn owner_is_elsewhere(&self) -> bool {
        self.is_pair()
            || self.owner.as_ref().is_some_and(|owner| !matches!(owner.source, OwnerSource::Column))
    }

    /// Whether a conversation is the rows between two people.
    pub(crate) fn is_pair(&self) -> bool {
        self.holder_of("recipient").is_some()
    }

    /// The table of conversations, if the model names one.
    pub(crate) fn parent(&self) -> Option<&ParentAttr> {
        match &self.owner {
            Some(OwnerAttr { source: OwnerSource::Parent { parent, .. }, .. }) => Some(parent),
            _ => self.attrs.chat.conversations.as_ref(),
        }
    }

    /// Each of the role's columns that a field holds. Where none is the id, the position is.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (&'static Column, &Field<'a>)> {
        let held = self.fields.iter().filter_map(|field| Some((field.maps?, field)));
        let id = self.role.column("id").filter(|_| self.holder_of("id").is_none());
        held.chain(id.zip(self.holder_of("position")))
    }

    pub(crate) fn holder_of(&self, column: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.maps.is_some_and(|held| held.name == column))
    }

    fn holder(&self, column: &Column) -> Option<&Field<'a>> {
        self.holder_of(column.name)
    }

    /// Attributes come first; a column that none names goes to the free field of its name.
    fn match_columns(&mut self, errors: &mut Errors) {
        for index in 0..self.fields.len() {
            let Some((at, column)) = self.fields[index].attrs.maps.clone() else { continue };
            match self.holder(column) {
                Some(other) => errors
                    .add(&at, format!("`{}` is the `{at}` column already; keep one", other.ident)),
                None if column.kind == Kind::Owner && self.has_one_owner() => {
                    errors.add(
                        &at,
                        "the owner comes from `only`, so no field holds it; remove one of them",
                    );
                }
                None => self.fields[index].maps = Some(column),
            }
        }
        for column in self.role.columns {
            if self.holder(column).is_some()
                || column.need == Need::Declared
                || (column.kind == Kind::Owner && self.owner_is_elsewhere())
            {
                continue;
            }
            let free = self.fields.iter().enumerate();
            let free = free.filter(|(_, field)| field.takes(column) && !self.marks_with(field));
            // Of a composite primary key, the part named `id` is the id.
            if let Some((index, _)) = free.min_by_key(|(_, field)| field.ident != column.name) {
                self.fields[index].maps = Some(column);
            }
        }
        // Without both `key` and `seq`, a field of such a name is the app's own.
        if self.role.mappable == Mappable::Shared
            && self.holder_of("key").and(self.holder_of("seq")).is_none()
        {
            for field in self.fields.iter_mut().filter(|field| field.attrs.maps.is_none()) {
                field.maps.take_if(|column| ["key", "seq", "overflow"].contains(&column.name));
            }
        }
    }

    fn has_one_owner(&self) -> bool {
        matches!(self.owner, Some(OwnerAttr { source: OwnerSource::Only(_), .. }))
    }
}

impl<'a> Field<'a> {
    fn parse(
        orm: Orm,
        role: &'static TableDef,
        field: &'a syn::Field,
        errors: &mut Errors,
    ) -> Option<Self> {
        let ident = field.ident.as_ref()?;
        let (attrs, orm_field) = (FieldAttrs::parse(role, field, errors), orm.field(&field.attrs));
        let named = attrs.column.as_ref().map(|name| orm.column_of(name));
        Some(Self {
            ident,
            ty: &field.ty,
            column: named.or(orm_field.column).unwrap_or_else(|| orm.column_of(ident)),
            attrs,
            maps: None,
            primary_key: orm_field.primary_key,
            unwritten: orm_field.unwritten,
        })
    }

    fn is_key(&self) -> bool {
        self.primary_key || self.ident == "id"
    }

    /// Whether the field holds `column` without saying so.
    fn takes(&self, column: &Column) -> bool {
        let free =
            self.maps.is_none() && self.attrs.maps.is_none() && self.attrs.chat.copies.is_empty();
        let given = self.attrs.default.is_some() || self.attrs.fill.is_some() || self.unwritten;
        let named = self.ident.unraw() == column.name && !given;
        free && match column.kind {
            Kind::RowId => self.is_key(),
            Kind::Id => named && !is_integer(self.ty),
            _ => named,
        }
    }
}

fn is_integer(ty: &Type) -> bool {
    is_named(ty, &["i16", "i32", "i64", "u16", "u32", "u64"])
}

pub(crate) fn is_named(ty: &Type, names: &[&str]) -> bool {
    match ty {
        Type::Group(group) => is_named(&group.elem, names),
        Type::Path(path) => path
            .path
            .segments
            .last()
            .is_some_and(|last| names.iter().any(|name| last.ident == name)),
        _ => false,
    }
}

/// The fields of a model, unless it is no plain struct.
fn named_fields<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Option<&'a Fields> {
    match &input.data {
        Data::Struct(data)
            if matches!(data.fields, Fields::Named(_)) && input.generics.params.is_empty() =>
        {
            Some(&data.fields)
        }
        _ => {
            errors.add(&input.ident, "`Table` needs a struct with named fields and no generics");
            None
        }
    }
}
