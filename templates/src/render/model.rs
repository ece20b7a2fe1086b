//! A model as the templates take it. All text in it is source code, escaped already.

use anyhow::{Result, ensure};
use heck::ToUpperCamelCase;
use serde_json::{Value, json};
use storewright::__private::TableName;

use super::attributes::Attributes;
use super::names::{Names, is_taken, prose, string};
use super::types::RustField;
use crate::args::Orm;
use crate::design::{Field, Model, Parent, Target, Ty};
use crate::live;
use crate::project::{Annotated, Entity};

pub fn context(model: &Model, target: Target, app: Option<&Annotated<'_>>) -> Result<Value> {
    let mut names = Names::default();
    let table_ident = names.make(&model.table.name, "table");
    let parent_ident = model.parent.as_ref().map(|parent| names.make(&parent.table.name, "table"));
    let (entity, parent_entity) = (app.map(|app| app.messages), app.and_then(|app| app.parent));
    let idents = idents_of(&model.fields, entity, &mut names);
    let spelled = spell(&model.fields, &idents, entity, target);

    let mut parent_fields = Vec::from_iter(model.parent.iter().flat_map(Parent::fields).cloned());
    for (at, field) in parent_fields.iter_mut().enumerate() {
        (field.primary, field.nullable) = (at == 0, at > 0 && field.nullable);
    }
    let mut names = Names::default();
    names.make(parent_ident.as_deref().unwrap_or_default(), "table");
    let parent_idents = idents_of(&parent_fields, parent_entity, &mut names);
    let in_parent = spell(&parent_fields, &parent_idents, parent_entity, target);
    let path = |entity: &Entity| {
        format!(
            "crate::{}{}",
            entity.path.join("::"),
            if target.orm == Orm::Seaorm { "::Entity" } else { "" }
        )
    };
    let via = match (parent_entity, target.orm) {
        (Some(entity), _) => path(entity),
        (None, Orm::Seaorm) => "parent::Entity".to_owned(),
        (None, Orm::Diesel) => parent_ident.clone().unwrap_or_default(),
    };
    let attributes = Attributes {
        model,
        fields: &spelled,
        in_parent: &in_parent,
        via,
        names_key: parent_entity.is_some(),
    };
    let parent = model.parent.as_ref().zip(parent_ident).filter(|_| parent_entity.is_none()).map(
        |(parent, ident)| {
            table(
                &parent.table,
                &ident,
                in_parent.iter().map(|it| field(*it, Vec::new())).collect(),
                target,
            )
        },
    );

    let fields = spelled.iter().map(|it| field(*it, attributes.of_field(*it))).collect();
    let is_opaque = |field: &Field| matches!(field.ty, Ty::Other(_));
    Ok(json!({
        "role": model.role.name,
        "name": struct_name(model, target),
        "annotates": entity.is_some(),
        "entity": entity.map(path),
        "attributes": attributes.of_struct(),
        "table": table(&model.table, &table_ident, fields, target)?,
        "parent": parent.transpose()?,
        "queryable": !model.fields.iter().any(is_opaque),
        "part": model.part(),
        "optional": model.role.feature().is_some(),
        "limits": model.limits(target),
    }))
}

fn idents_of(fields: &[Field], entity: Option<&Entity>, names: &mut Names) -> Vec<String> {
    let ident = |field: &Field| match entity.and_then(|entity| entity.field(&field.column)) {
        Some(theirs) => theirs.ident.clone(),
        None => names.make(&field.column, "column"),
    };
    fields.iter().map(ident).collect()
}

fn spell<'a>(
    fields: &'a [Field],
    idents: &'a [String],
    entity: Option<&'a Entity>,
    target: Target,
) -> Vec<RustField<'a>> {
    let spelled = |(field, ident): (&'a Field, &'a String)| RustField {
        field,
        ident,
        target,
        app: entity.and_then(|entity| Some((entity, entity.field(&field.column)?))),
    };
    fields.iter().zip(idents).map(spelled).collect()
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

fn field(spelled: RustField<'_>, attributes: Vec<String>) -> Value {
    let RustField { field, ident, target, app } = spelled;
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
        "stem": spelled.stem(),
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
        "fill_fails": field.filler().is_some_and(|filler| spelled.can_fail(&filler)),
        "fill_reads": field.filler().is_some_and(|filler| filler.reads_the_record()),
        "is_foreign": matches!(field.ty, Ty::Other(_)),
        "with": field.is_converted(target).then(|| conversion(field)),
        "enum": match &field.ty {
            Ty::Enum { schema, name, .. } if target.orm == Orm::Diesel => Some(json!({
                "newtype": spelled.label_type(),
                "sql_type": app.map_or(format!("{}Sql", spelled.label_type()), |(_, it)| it.ty.clone()),
                "is_the_apps": app.is_some(),
                "sql": format!("name = {name:?}, schema = {schema:?}"),
            })),
            _ => None,
        },
    })
}

/// The parts of a `with` module. Each expression makes an `Option` from `value`.
fn conversion(field: &Field) -> Value {
    let (about, value, load, store) = match field.checked_names() {
        Some(names) => (
            "A check allows only these. The store keeps any other in its ledger, or refuses it.",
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
