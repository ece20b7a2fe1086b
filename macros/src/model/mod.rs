//! A model with each field's part in its role worked out.

mod rules;

use storewright_roles::{Column, Kind, Role};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, Ident, Path, Type};

use crate::attr::{FieldAttrs, Literal, OwnerAttr, OwnerSource, TableAttrs};
use crate::errors::{Errors, listed};
use crate::orm::Orm;

pub(crate) struct Model<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) role: &'static Role,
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
        let fields = match &input.data {
            Data::Struct(data)
                if matches!(data.fields, Fields::Named(_)) && input.generics.params.is_empty() =>
            {
                &data.fields
            }
            _ => {
                errors
                    .add(&input.ident, "`Table` needs a struct with named fields and no generics");
                return None;
            }
        };
        let Some((_, role)) = attrs.role else {
            if !spoiled {
                let roles = listed(Role::all_mappable().map(|role| role.name));
                errors.add(&input.ident, format!("say which role this table has, as in `#[storewright(messages)]`: one of {roles}"));
            }
            return None;
        };
        let mut fields: Vec<_> =
            fields.iter().filter_map(|field| Field::parse(orm, role, field, errors)).collect();
        let mut owner = attrs.owner.take();
        for field in &mut fields {
            let on_field = field.attrs.owner.take();
            errors.once(&mut owner, field.ident, on_field);
        }
        let table = attrs.table.clone().unwrap_or_else(|| orm.table_of(input));
        let mut model = Self { ident: &input.ident, role, table, owner, attrs, fields };
        model.match_columns(errors);
        if !spoiled {
            model.needs_its_columns(errors);
            model.fills_every_field(errors);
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
        self.owner.as_ref().is_some_and(|owner| !matches!(owner.source, OwnerSource::Column))
    }

    fn holder(&self, column: &Column) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.maps.is_some_and(|held| held.name == column.name))
    }

    /// Attributes come first; a column that none names goes to the free field of its name.
    fn match_columns(&mut self, errors: &mut Errors) {
        for index in 0..self.fields.len() {
            let Some((at, column)) = self.fields[index].attrs.maps.clone() else { continue };
            match self.holder(column) {
                Some(other) => errors
                    .add(&at, format!("`{}` is the `{at}` column already; keep one", other.ident)),
                None if column.kind == Kind::Owner && self.owner_is_elsewhere() => {
                    errors.add(&at, "the owner comes from `via` or `only`, so no field holds it; remove one of them");
                }
                None => self.fields[index].maps = Some(column),
            }
        }
        for column in self.role.columns {
            if self.holder(column).is_some()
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
    }
}

impl<'a> Field<'a> {
    fn parse(
        orm: Orm,
        role: &'static Role,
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
        let free = self.maps.is_none() && self.attrs.maps.is_none();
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

fn is_named(ty: &Type, names: &[&str]) -> bool {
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
