//! The rules that a model must keep.

use storewright_roles::{Column, Kind, Mappable};
use syn::ext::IdentExt;

use super::{Field, Model, is_integer, is_named};
use crate::attr::{OwnerAttr, OwnerSource};
use crate::errors::{Errors, listed};

impl Model<'_> {
    pub(super) fn needs_its_columns(&self, errors: &mut Errors) {
        for column in self.role.columns.iter().filter(|column| {
            column.is_needed() && self.columns().all(|(held, _)| held.name != column.name)
        }) {
            let Column { name, about, .. } = column;
            let (role, ty) = (self.role.name, new_field_type(column.kind));
            let attribute = if column.kind == Kind::Owner { "owner(user)" } else { name };
            let other_ways = match column.kind {
                Kind::Owner if self.owner_is_elsewhere() => continue,
                _ if *name == "conversation" && self.is_pair() => continue,
                Kind::Owner if self.role.mappable == Mappable::Shared => {
                    ". If a parent row has the owner, add `owner(user, via = parent, column = user_id)` \
                     to the struct; for a single tenant, `owner(agent, only = \"id\")`"
                }
                Kind::Owner => {
                    ". For a single tenant, add `owner(agent, only = \"id\")` to the struct"
                }
                Kind::RowId => {
                    let message = "put `#[storewright(id)]` on the field of the primary key";
                    errors.add(self.ident, format!("`{role}` needs to tell rows apart: {message}"));
                    continue;
                }
                Kind::Id => ". An integer primary key can stay beside it",
                _ => "",
            };
            let or_add = match self.role.mappable {
                Mappable::Shared => String::new(),
                _ => format!(", or add `{name}: {ty}` and let `plan()` add its column"),
            };
            errors.add(
                self.ident,
                format!(
                    "`{role}` needs the column `{name}` ({about}): put `#[storewright({attribute})]` on the \
                     field that holds it{or_add}{other_ways}"
                ),
            );
        }
    }

    pub(super) fn fills_every_field(&self, errors: &mut Errors) {
        for field in self.fields.iter().filter(|_| self.attrs.chat.write.is_none()) {
            let attrs = &field.attrs;
            let in_filter =
                self.attrs.visible.iter().any(|(name, _)| name.unraw() == field.ident.unraw());
            let given = attrs.maps.is_some()
                || attrs.fill.is_some()
                || attrs.default.is_some()
                || attrs.chat.copies.iter().filter(|(role, _)| role.is_some()).count() == 2
                || attrs.chat.copies.iter().any(|(role, _)| role.is_none())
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

    pub(super) fn shares_only_history(&self, errors: &mut Errors) {
        if self.role.mappable == Mappable::Shared {
            return;
        }
        let role = self.role.name;
        if let Some(OwnerAttr { source: OwnerSource::Parent { parent, .. }, .. }) = &self.owner {
            errors.add(&parent.table, format!("keys of `{role}` are unique for each owner, so each row needs an `owner` column"));
        }
        let copies = self.fields.iter().filter(|field| !field.attrs.chat.copies.is_empty());
        let given = self.attrs.chat.given.iter().chain(copies.map(|field| field.ident));
        for at in self.markers().map(|(name, _)| name).chain(given) {
            errors.add(
                at,
                format!("the app cannot hide or write rows of `{role}`; remove this, which is for `messages`"),
            );
        }
    }

    pub(super) fn names_its_own_fields(&self, errors: &mut Errors) {
        for (name, _) in self.markers() {
            match self.field(name) {
                None => errors.add(
                    name,
                    format!(
                        "`{}` has no field `{name}`; name a field of it, or add this one",
                        self.ident
                    ),
                ),
                Some(field) if field.maps.is_some() && self.marks_with(field) => errors.add(
                    name,
                    format!("`{name}` holds a column of the role, so only `hidden` can name it"),
                ),
                Some(_) => {}
            }
        }
        for (index, (name, _)) in self.attrs.visible.iter().enumerate() {
            if self.attrs.visible[..index].iter().any(|(earlier, _)| earlier == name) {
                errors.add(name, format!("`{name}` cannot have two values at once; list the values that hide a row in `hidden(…)`"));
            } else if let Some(fill) = self.field(name).and_then(|field| field.attrs.fill.as_ref())
            {
                errors.add(
                    fill,
                    format!("`visible` gives `{name}` its value already; remove `fill`"),
                );
            }
        }
    }
}

impl Field<'_> {
    pub(super) fn has_options_that_apply(&self, model: &Model<'_>, errors: &mut Errors) {
        let (attrs, kind) = (&self.attrs, self.maps.map(|column| column.kind));
        let written = attrs.maps.is_some() && kind != Some(Kind::RowId);
        if let (Some(fill), true) = (&attrs.fill, written || attrs.default.is_some()) {
            errors.add(
                fill,
                "this field gets its value from its column or its `default` already; remove `fill`",
            );
        }
        if let Some(default) = attrs
            .default
            .as_ref()
            .filter(|_| kind.is_some_and(|kind| ![Kind::RowId, Kind::Position].contains(&kind)))
        {
            errors
                .add(default, "the store writes this column, so it cannot be left to the database; remove `default`");
        }
        if let Some(json) = attrs.json.as_ref().filter(|_| kind != Some(Kind::Content)) {
            errors
                .add(json, "`json` says that the text of `content` is JSON, and is for no other column; remove it");
        }
        if let Some((epoch, _)) = attrs.epoch.as_ref().filter(|_| kind != Some(Kind::Time)) {
            errors.add(
                epoch,
                "`epoch` is for a time column; name it too, as in `created_at, epoch = seconds`",
            );
        }
        if let Some(like) =
            attrs.like.as_ref().filter(|_| kind != Some(Kind::Time) || attrs.epoch.is_some())
        {
            errors.add(like, "`like` is for a time column of text; name it too, as in `created_at, like = \"…\"`");
        }
        if let Some(count) = attrs.max_chars.as_ref().filter(|_| kind.is_none()) {
            errors.add(
                count,
                format!(
                    "`max_chars` is for a column of `{}`; name that column too",
                    model.role.name
                ),
            );
        }
        if let Some((_, shape)) = attrs
            .chat
            .shapes
            .first()
            .filter(|_| model.role.mappable != Mappable::Shared || kind != Some(Kind::Content))
        {
            errors.add(
                shape,
                "`shape` is for a message's `content` or `answer`, and for no other column; remove it",
            );
        }
        if kind.is_some() && !attrs.chat.copies.is_empty() {
            errors.add(self.ident, "this field holds a column of the role already; remove `copy`");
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

/// A field for a column that the plan adds, which old rows have as NULL or 0.
fn new_field_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Seq => "i64",
        Kind::Count => "i32",
        Kind::Time => "Option<DateTime<Utc>>",
        _ => "Option<String>",
    }
}
