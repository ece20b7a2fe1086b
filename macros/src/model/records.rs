//! A model that is marked `records`, with each field's part worked out.

use syn::ext::IdentExt;
use syn::{DeriveInput, Ident, Path, Type};

use super::{is_integer, named_fields};
use crate::attr::{Entry, OwnerAttr, OwnerSource, entries};
use crate::errors::{Errors, listed};
use crate::orm::Orm;

/// The names of the indexes that every such table has.
const TAKEN_NAMES: [&str; 3] = ["id", "order", "purge"];
const INDEX: &str = "by_status, filter(status), order(created_at)";

pub(crate) struct RecordModel<'a> {
    pub(crate) table: Path,
    pub(crate) owner: Option<OwnerAttr>,
    pub(crate) indexes: Vec<RecordIndex>,
    pub(crate) fields: Vec<RecordField<'a>>,
    /// The fields that the ORM keeps out of the database.
    pub(crate) ignored: Vec<&'a Ident>,
}

/// An index, which starts with the owner and ends with the key.
pub(crate) struct RecordIndex {
    pub(crate) name: Ident,
    pub(crate) filter: Vec<Ident>,
    pub(crate) order: Vec<Ident>,
}

pub(crate) struct RecordField<'a> {
    pub(crate) ident: &'a Ident,
    pub(crate) ty: &'a Type,
    /// The ORM's name for its column.
    pub(crate) column: Ident,
    pub(crate) part: Option<Part>,
    pub(crate) with: Option<Path>,
    /// Whether the database gives it its value.
    pub(crate) is_assigned: bool,
    default: Option<Ident>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Owner,
    Key,
    PurgeBy,
}

impl<'a> RecordModel<'a> {
    pub(crate) fn is_declared(input: &DeriveInput) -> bool {
        entries(&input.attrs, &mut Errors::default()).iter().any(|entry| entry.is("records"))
    }

    pub(crate) fn parse(orm: Orm, input: &'a DeriveInput, errors: &mut Errors) -> Option<Self> {
        let fields = named_fields(input, errors)?;
        let (table, owner) = (orm.table_of(input), None);
        let mut model =
            Self { table, owner, indexes: Vec::new(), fields: Vec::new(), ignored: Vec::new() };
        for entry in entries(&input.attrs, errors) {
            model.parse_entry(orm, &entry, errors);
        }
        let primary_keys =
            fields.iter().filter(|field| orm.field(&field.attrs).primary_key).count();
        for field in fields {
            model.parse_field(orm, (field, primary_keys), errors);
        }
        model.find_owner_and_key(&input.ident, errors);
        model.check_indexes(errors);
        Some(model)
    }

    pub(crate) fn field(&self, name: &Ident) -> Option<&RecordField<'a>> {
        self.fields.iter().find(|field| field.ident.unraw() == name.unraw())
    }

    pub(crate) fn holder_of(&self, part: Part) -> Option<&RecordField<'a>> {
        self.fields.iter().find(|field| field.part == Some(part))
    }

    /// Whether a statement compares `field`, so that the store must know its type.
    pub(crate) fn compares(&self, field: &RecordField<'_>) -> bool {
        let mut indexed = self.indexes.iter().flat_map(RecordIndex::fields);
        field.part.is_some() || indexed.any(|name| name.unraw() == field.ident.unraw())
    }

    fn parse_entry(&mut self, orm: Orm, entry: &Entry, errors: &mut Errors) {
        match entry.key().as_str() {
            "records" => drop(errors.take(entry.flag())),
            "index" => self.indexes.extend(errors.take(RecordIndex::parse(entry))),
            "owner" => {
                let owner = errors.take(OwnerAttr::parse(entry));
                errors.once(&mut self.owner, &entry.name, owner);
            }
            keyword if keyword == orm.table_keyword() => {
                self.table = errors.take(entry.value("path::to::it")).unwrap_or(self.table.clone());
            }
            unknown => {
                let options = listed(["index", "owner", orm.table_keyword()]);
                errors.add(
                    &entry.name,
                    format!("`{unknown}` is no option of `records`; they are {options}"),
                );
            }
        }
    }

    fn parse_field(
        &mut self,
        orm: Orm,
        (field, primary_keys): (&'a syn::Field, usize),
        errors: &mut Errors,
    ) {
        let (Some(ident), of_orm) = (&field.ident, orm.field(&field.attrs)) else { return };
        if orm == Orm::Sea && of_orm.unwritten {
            return self.ignored.push(ident);
        }
        let (mut part, mut with, mut default, mut column) = (None, None, None, of_orm.column);
        let mut is_written = false;
        for entry in entries(&field.attrs, errors) {
            let given = match entry.key().as_str() {
                "owner" if entry.is_flag() => Part::Owner,
                "owner" => {
                    let owner = errors.take(OwnerAttr::parse(&entry));
                    errors.once(&mut self.owner, &entry.name, owner);
                    Part::Owner
                }
                "key" => Part::Key,
                "purge_by" => Part::PurgeBy,
                option => {
                    match option {
                        "with" => with = errors.take(entry.value("module")),
                        "default" => default = errors.take(entry.flag()),
                        "written" => is_written = errors.take(entry.flag()).is_some(),
                        "column" => {
                            column =
                                errors.take(entry.value("name")).map(|name| orm.column_of(&name))
                        }
                        unknown => {
                            let options = listed([
                                "owner", "key", "purge_by", "default", "written", "with", "column",
                            ]);
                            errors.add(&entry.name, format!("`{unknown}` is no option of a record's field; they are {options}"));
                        }
                    }
                    continue;
                }
            };
            match self.holder_of(given) {
                Some(other) => {
                    errors.add(&entry.name, format!("`{}` has this already; keep one", other.ident))
                }
                None => errors.once(&mut part, &entry.name, Some(given)),
            }
        }
        // Diesel's fields do not say which is the primary key.
        let is_sole_key =
            if primary_keys == 0 { ident == "id" } else { of_orm.primary_key && primary_keys == 1 };
        let is_serial = is_sole_key && is_integer(&field.ty) && !of_orm.not_serial && !is_written;
        let is_assigned = default.is_some() || of_orm.unwritten || is_serial;
        let column = column.unwrap_or_else(|| orm.column_of(ident));
        self.fields.push(RecordField {
            ident,
            ty: &field.ty,
            column,
            part,
            with,
            is_assigned,
            default,
        });
    }

    /// Where no attribute says which they are, they are the fields of those names.
    fn find_owner_and_key(&mut self, model: &Ident, errors: &mut Errors) {
        let source = self.owner.as_ref().map(|owner| &owner.source);
        if let Some(OwnerSource::Parent { parent, .. }) = source {
            errors.add(
                &parent.table,
                "keys are unique for each owner, so each row needs a column with its owner",
            );
        }
        let needs_owner = matches!(source, None | Some(OwnerSource::Column));
        if let Some(field) =
            self.holder_of(Part::Owner).filter(|_| matches!(source, Some(OwnerSource::Only(_))))
        {
            errors.add(
                field.ident,
                "the owner comes from `only`, so no field holds it; remove one of them",
            );
        }
        let owner = "put `#[storewright(owner(user))]` on the field that says whose a record is. For a single \
                     tenant, add `owner(agent, only = \"id\")` to the struct";
        let key = "put `#[storewright(key)]` on the field that tells an owner's records apart";
        let needed = needs_owner.then_some((Part::Owner, "owner", owner));
        for (part, name, advice) in needed.into_iter().chain([(Part::Key, "key", key)]) {
            let by_attribute = self.fields.iter().position(|field| field.part == Some(part));
            let by_name =
                || self.fields.iter().position(|field| field.part.is_none() && field.ident == name);
            let Some(field) = by_attribute.or_else(by_name).map(|index| &mut self.fields[index])
            else {
                errors.add(model, format!("records need their {name}: {advice}"));
                continue;
            };
            (field.part, field.is_assigned) = (Some(part), false);
            if let Some(default) = &field.default {
                errors.add(
                    default,
                    format!(
                        "the caller gives the {name}, so the database cannot; remove `default`"
                    ),
                );
            }
        }
    }

    fn check_indexes(&self, errors: &mut Errors) {
        for (place, index) in self.indexes.iter().enumerate() {
            let is_repeated =
                self.indexes[..place].iter().any(|earlier| earlier.name == index.name);
            if is_repeated || TAKEN_NAMES.iter().any(|name| index.name == name) {
                errors.add(&index.name, "another index has this name; choose another");
            }
            for (place, name) in index.fields().enumerate() {
                match self.field(name).map(|field| field.part) {
                    None => errors.add(name, format!("the model has no column `{name}`")),
                    Some(Some(Part::Owner | Part::Key)) => {
                        errors.add(
                            name,
                            "every index starts with the owner and ends with the key; remove this",
                        );
                    }
                    _ if index.fields().take(place).any(|earlier| earlier == name) => {
                        errors.add(name, "this is given twice; keep one");
                    }
                    _ => {}
                }
            }
        }
    }
}

impl RecordIndex {
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Ident> {
        self.filter.iter().chain(&self.order)
    }

    fn parse(entry: &Entry) -> syn::Result<Self> {
        let misuse =
            || syn::Error::new_spanned(&entry.name, format!("write this as `index({INDEX})`"));
        let parts = entry.nested(INDEX)?;
        let [name, lists @ ..] = &parts[..] else { return Err(misuse()) };
        let mut index = Self {
            name: name.flag().map_err(|_| misuse())?,
            filter: Vec::new(),
            order: Vec::new(),
        };
        for list in lists {
            match list.key().as_str() {
                "filter" => index.filter.extend(list.items("status")?),
                "order" => index.order.extend(list.items("created_at")?),
                _ => return Err(misuse()),
            }
        }
        if lists.is_empty() { Err(misuse()) } else { Ok(index) }
    }
}
