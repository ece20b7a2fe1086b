//! A model as the templates take it. All text in it is source code, escaped already.

use anyhow::{Result, ensure};
use heck::ToUpperCamelCase;
use serde_json::{Value, json};
use storewright::__private::TableName;
use storewright_roles::Kind;

use super::names::{Names, is_taken, prose, string};
use super::types::Spelled;
use crate::args::Orm;
use crate::design::{Field, Filler, Format, Job, Model, Ownership, Target, Ty};
use crate::live;

pub fn context(model: &Model, target: Target) -> Result<Value> {
    let mut names = Names::default();
    let table_ident = names.make(&model.table.name, "table");
    let parent_ident = model.parent().map(|parent| names.make(&parent.table.name, "table"));
    let idents: Vec<_> =
        model.fields.iter().map(|field| names.make(&field.column, "column")).collect();
    let spelled =
        model.fields.iter().zip(&idents).map(|(field, ident)| Spelled { field, ident, target });
    let spelled: Vec<_> = spelled.collect();

    let mut attributes = vec![vec![model.role.name.to_owned()], Vec::new()];
    let mut parent_context = Value::Null;
    if let Ownership::Only(owner) = &model.owner {
        attributes[0].push(format!("owner({}, only = {:?})", owner.kind(), owner.id()));
    }
    if let Some((parent, ident)) = model.parent().zip(parent_ident) {
        let mut names = Names::default();
        names.make(&ident, "table");
        let idents = [&parent.key, &parent.owner].map(|field| names.make(&field.column, "column"));
        let key = Field { primary: true, nullable: false, ..parent.key.clone() };
        let owner = Field { primary: false, ..parent.owner.clone() };
        let key = Spelled { field: &key, ident: &idents[0], target };
        let owner = Spelled { field: &owner, ident: &idents[1], target };
        let via = if target.orm == Orm::Seaorm { "parent::Entity" } else { &ident };
        attributes[0]
            .push(format!("owner({}, via = {via}, column = {})", parent.kind, owner.ident));
        parent_context = table(
            &parent.table,
            &ident,
            [key, owner].map(|it| field(it, Vec::new())).into(),
            target,
        )?;
        parent_context["kind"] = format!("{:?}", parent.kind).into();
        parent_context["values"] = json!([key.parsed("id"), owner.parsed("owner.id()")]);
    }
    let pair = |(column, value): &(String, _)| {
        let ident = spelled.iter().find(|it| it.field.column == *column).map_or("", |it| it.ident);
        format!("{ident} = {value}")
    };
    if !model.visible.is_empty() {
        attributes[1].push(format!(
            "visible({})",
            Vec::from_iter(model.visible.iter().map(pair)).join(", ")
        ));
    }
    attributes[1].extend(model.internal.iter().map(|marker| format!("internal({})", pair(marker))));
    attributes.retain(|line| !line.is_empty());

    let fields = spelled.iter().map(|it| field(*it, field_attributes(model, *it))).collect();
    let is_opaque = |field: &Field| matches!(field.ty, Ty::Other(_));
    Ok(json!({
        "role": model.role.name,
        "name": struct_name(model, target),
        "attributes": attributes,
        "table": table(&model.table, &table_ident, fields, target)?,
        "parent": parent_context,
        "queryable": !model.fields.iter().any(is_opaque),
        "part": model.part(),
        "optional": model.role.feature().is_some(),
        "limits": model.limits(target),
    }))
}

pub fn struct_name(model: &Model, target: Target) -> String {
    match target.orm {
        Orm::Seaorm => "Model".to_owned(),
        Orm::Diesel => format!("{}Row", model.role.name.to_upper_camel_case()),
    }
}

fn table(name: &TableName, ident: &str, fields: Vec<Value>, target: Target) -> Result<Value> {
    let schema = name.schema.as_deref();
    if let Some(schema) = schema.filter(|_| target.orm == Orm::Diesel) {
        let is_word = schema.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let starts_well = schema.starts_with(|c: char| !c.is_ascii_digit());
        ensure!(
            is_word && starts_well && !is_taken(schema),
            "Diesel's `table!` cannot name the schema `{schema}`; put it on the URL's search path",
        );
    }
    Ok(json!({
        "ident": ident,
        "sql_name": format!("{:?}", name.name),
        "renamed": name.name != ident,
        "schema": schema.map(|schema| if target.orm == Orm::Diesel { schema.to_owned() } else { string(schema) }),
        "prose": prose(&live::shown(name)),
        "fields": fields,
    }))
}

fn field(spelled: Spelled<'_>, attributes: Vec<String>) -> Value {
    let Spelled { field, ident, target } = spelled;
    let mut sea_orm = Vec::new();
    if field.primary {
        let assigned = if field.ty.is_int() { "" } else { ", auto_increment = false" };
        sea_orm.push(format!("primary_key{assigned}"));
    }
    sea_orm.extend((field.column != ident).then(|| format!("column_name = {:?}", field.column)));
    sea_orm.extend((field.ty == Ty::Jsonb).then(|| "column_type = \"JsonBinary\"".to_owned()));
    sea_orm.extend(spelled.cast().map(|to| format!("select_as = \"text\", save_as = {to:?}")));
    let (plain, optional) = (spelled.rust_type(), spelled.is_optional());
    json!({
        "ident": ident,
        "sql_name": format!("{:?}", field.column),
        "renamed": field.column != ident,
        "primary": field.primary,
        "about": field.held().map(|held| held.about),
        "sea_orm": sea_orm,
        "storewright": attributes,
        "type": if optional { format!("Option<{plain}>") } else { plain },
        "sql_type": spelled.sql_type(),
        "optional": optional,
        "fill": field.filler().map(|filler| spelled.filled(&filler)),
        "fill_reads": matches!(field.filler(), Some(Filler::Owner)),
        "with": field.is_converted(target).then(|| conversion(field)),
        "enum": match &field.ty {
            Ty::Enum { schema, name, .. } if target.orm == Orm::Diesel => Some(json!({
                "newtype": spelled.label_type(),
                "sql": format!("name = {name:?}, schema = {schema:?}"),
            })),
            _ => None,
        },
    })
}

/// What goes into the field's `#[storewright(…)]`.
fn field_attributes(model: &Model, spelled: Spelled<'_>) -> Vec<String> {
    let Spelled { field, ident, target } = spelled;
    let (held, format) = match &field.job {
        Job::Holds(held, format) => (held, format),
        Job::Filled(_) => return vec![format!("fill = fill_{ident}")],
        Job::Named { defaulted: true } => return vec!["default".to_owned()],
        Job::Named { .. } => return Vec::new(),
    };
    let mut attributes = Vec::from_iter(match (format, &model.owner) {
        (Format::Labels(labels), _) => {
            let pairs = labels.iter().map(|(name, value)| format!("{name} = {value}"));
            Some(format!("{}({})", held.name, pairs.collect::<Vec<_>>().join(", ")))
        }
        (_, Ownership::Kind(kind)) if held.kind == Kind::Owner => Some(format!("owner({kind})")),
        _ => (ident != held.name).then(|| held.name.to_owned()),
    });
    attributes.extend(match format {
        Format::Json => Some("json".to_owned()),
        Format::Epoch(unit) => Some(format!("epoch = {}", unit.name)),
        Format::Assigned => Some("default".to_owned()),
        Format::Made(_) => Some(format!("fill = fill_{ident}")),
        _ => (held.kind == Kind::Content && spelled.cast().is_some()).then(|| "json".to_owned()),
    });
    attributes.extend(field.is_converted(target).then(|| format!("with = {ident}_form")));
    attributes
}

/// The parts of a `with` module. Each expression makes an `Option` from `value`.
fn conversion(field: &Field) -> Value {
    let (about, value, load, store) = match field.checked_names() {
        Some(names) => (
            "A check allows only these. The store keeps any other in `overflow`, or refuses it.",
            "String",
            "Some(value)",
            format!("{names:?}.contains(&value.as_str()).then_some(value)"),
        ),
        None if field.ty == Ty::UuidText => (
            "A UUID as text.",
            "uuid::Uuid",
            "value.parse().ok()",
            "Some(value.to_string())".to_owned(),
        ),
        None => (
            "A UUID as 16 bytes.",
            "uuid::Uuid",
            "uuid::Uuid::from_slice(&value).ok()",
            "Some(value.as_bytes().to_vec())".to_owned(),
        ),
    };
    json!({"about": about, "type": value, "load": load, "store": store})
}
