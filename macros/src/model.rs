//! A model with each field's part in its role worked out, and the rules that it must keep.

use storewright_roles::{Column, Kind, Mappable, Role};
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
        let table = attrs.table.take().unwrap_or_else(|| orm.table_of(input));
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
        self.attrs.visible.iter().chain(&self.attrs.internal)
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
            let found =
                self.fields.iter().position(|field| field.takes(column) && !self.is_marker(field));
            if let Some(index) = found {
                self.fields[index].maps = Some(column);
            }
        }
    }

    fn needs_its_columns(&self, errors: &mut Errors) {
        for column in self
            .role
            .columns
            .iter()
            .filter(|column| column.is_needed() && self.holder(column).is_none())
        {
            let Column { name, about, .. } = column;
            let (role, types) = (self.role.name, column.kind.field_types());
            let wrap = if column.takes_null() { ", in an `Option`" } else { "" };
            let other_ways = match column.kind {
                Kind::Owner if self.owner_is_elsewhere() => continue,
                Kind::Owner if self.role.mappable == Mappable::Shared => {
                    ". If a parent row has the owner, add `owner(user, via = parent, column = user_id)` \
                     to the struct; for a single tenant, `owner(agent, only = \"id\")`"
                }
                Kind::Owner => {
                    ". For a single tenant, add `owner(agent, only = \"id\")` to the struct"
                }
                Kind::Id => ". An integer primary key can stay beside it",
                _ => "",
            };
            errors.add(
                self.ident,
                format!(
                    "`{role}` needs the column `{name}` ({about}): put `#[storewright({name})]` on the \
                     field that holds it, or add a field `{name}` of {types}{wrap}{other_ways}"
                ),
            );
        }
    }

    fn fills_every_field(&self, errors: &mut Errors) {
        for field in &self.fields {
            let attrs = &field.attrs;
            let in_filter =
                self.attrs.visible.iter().any(|(name, _)| name.unraw() == field.ident.unraw());
            let given = attrs.maps.is_some()
                || attrs.fill.is_some()
                || attrs.default.is_some()
                || in_filter;
            let assigned = field.unwritten || (field.is_key() && is_integer(field.ty));
            if !(field.maps.is_some()
                || given
                || assigned
                || attrs.spoiled
                || is_named(field.ty, &["Option"]))
            {
                errors.add(
                    field.ident,
                    format!(
                        "nothing gives `{}` a value when the store inserts a row: name its column of `{}`, or add \
                         `#[storewright(fill = function)]`, or `#[storewright(default)]` if the database has a default",
                        field.ident, self.role.name,
                    ),
                );
            }
        }
    }

    fn shares_only_history(&self, errors: &mut Errors) {
        if self.role.mappable == Mappable::Shared {
            return;
        }
        let role = self.role.name;
        if let Some(OwnerAttr { source: OwnerSource::Parent { table, .. }, .. }) = &self.owner {
            errors.add(table, format!("keys of `{role}` are unique for each owner, so each row needs an `owner` column"));
        }
        for at in self.markers().map(|(name, _)| name).chain(&self.attrs.trim_app_rows) {
            errors.add(
                at,
                format!("the app cannot hide or write rows of `{role}`; this is for `messages`"),
            );
        }
    }

    fn names_its_own_fields(&self, errors: &mut Errors) {
        for (name, _) in self.markers() {
            match self.field(name) {
                None => errors.add(name, format!("`{}` has no field `{name}`", self.ident)),
                Some(field) if field.maps.is_some() || field.attrs.fill.is_some() => {
                    errors.add(
                        name,
                        format!(
                            "`{name}` gets its value elsewhere, so it cannot mark rows as well"
                        ),
                    );
                }
                Some(_) => {}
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
        let free = self.maps.is_none() && self.attrs.maps.is_none() && self.attrs.fill.is_none();
        let named =
            self.ident.unraw() == column.name && self.attrs.default.is_none() && !self.unwritten;
        free && match column.kind {
            Kind::RowId => self.is_key(),
            Kind::Id => named && !is_integer(self.ty),
            _ => named,
        }
    }

    fn has_options_that_apply(&self, model: &Model<'_>, errors: &mut Errors) {
        let (attrs, kind) = (&self.attrs, self.maps.map(|column| column.kind));
        if let (Some(fill), true) = (&attrs.fill, attrs.maps.is_some() || attrs.default.is_some()) {
            errors.add(fill, "this field has a value without `fill`; keep one of them");
        }
        if let Some(default) =
            attrs.default.as_ref().filter(|_| kind.is_some_and(|kind| kind != Kind::RowId))
        {
            errors
                .add(default, "the store writes this column, so it cannot be left to its default");
        }
        if let Some(json) = attrs.json.as_ref().filter(|_| kind != Some(Kind::Content)) {
            errors
                .add(json, "only `content` needs `json`: any other JSON column holds JSON anyway");
        }
        if let Some((epoch, _)) = attrs.epoch.as_ref().filter(|_| kind != Some(Kind::Time)) {
            errors.add(
                epoch,
                "`epoch` is for a time column; name it too, as in `created_at, epoch = seconds`",
            );
        }
        if let Some(with) = attrs.with.as_ref().filter(|_| kind.is_none() && !model.is_marker(self))
        {
            errors.add(
                with,
                format!("`with` converts a column of `{}`; name that column too", model.role.name),
            );
        }
        if let Some(Kind::Label(known) | Kind::Status(known)) = kind {
            for (label, _) in
                attrs.labels.iter().filter(|(label, _)| !known.iter().any(|name| label == name))
            {
                errors.add(
                    label,
                    format!("this column holds only {}", listed(known.iter().copied())),
                );
            }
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
