//! How each ORM spells a field's type and its values.

use heck::ToUpperCamelCase;
use serde_json::Value;
use storewright::sql::Database;

use super::names::string;
use crate::args::Orm;
use crate::design::{Field, Filler, IdForm, Literal, Purpose, Target, Ty};
use crate::project::{AppField, Entity};

/// A field, with its name in Rust.
#[derive(Clone, Copy)]
pub struct RustField<'a> {
    pub field: &'a Field,
    pub ident: &'a str,
    pub target: Target,
    /// The app's own field, which this one annotates.
    pub app: Option<(&'a Entity, &'a AppField)>,
}

impl<'a> RustField<'a> {
    /// Its name as a part of other names.
    pub fn stem(self) -> &'a str {
        self.ident.trim_start_matches("r#")
    }

    /// The name of the newtype that Diesel needs for an enum.
    pub fn label_type(self) -> String {
        format!("{}Label", self.stem().to_upper_camel_case())
    }

    /// Whether Diesel writes the value as SQL, for PostgreSQL to read as the column's type.
    pub fn is_sql_literal(self) -> bool {
        let Target { orm, database } = self.target;
        let filled =
            matches!((&self.field.ty, &self.field.purpose), (Ty::Other(_), Purpose::Filled(_)));
        filled && orm == Orm::Diesel && (database == Database::Postgres || self.app.is_some())
    }

    /// The type that SeaORM must cast text to. It would send JSON as `jsonb`, which holds less.
    pub fn cast(self) -> Option<String> {
        match &self.field.ty {
            _ if self.target.orm != Orm::Seaorm || self.target.database != Database::Postgres => {
                None
            }
            Ty::Enum { declared, .. } => Some(declared.clone()),
            _ if self.app.is_some() => None,
            Ty::Other(declared) => Some(declared.clone()),
            Ty::Json if self.field.held().is_some() => Some("json".to_owned()),
            _ => None,
        }
    }

    /// The field's type, apart from any `Option`.
    pub fn rust_type(self) -> String {
        let diesel = self.target.orm == Orm::Diesel;
        match (&self.field.ty, self.app) {
            (Ty::Other(_), Some((entity, theirs))) if self.is_sql_literal() => {
                let column = format!("crate::{}::{}", entity.path.join("::"), theirs.ident);
                return format!("diesel::expression::SqlLiteral<diesel::dsl::SqlTypeOf<{column}>>");
            }
            (Ty::Other(_), Some((_, theirs))) if self.field.filler().is_some() => {
                return theirs.ty.clone();
            }
            _ => {}
        }
        match &self.field.ty {
            _ if self.cast().is_some() => "String",
            _ if self.is_sql_literal() => "diesel::expression::SqlLiteral<diesel::sql_types::Text>",
            Ty::Bool => "bool",
            Ty::Int { bits, signed } => {
                return format!("{}{bits}", if *signed { 'i' } else { 'u' });
            }
            Ty::Float { bits } => return format!("f{bits}"),
            Ty::UuidBytes if diesel => "Vec<u8>",
            Ty::Uuid | Ty::UuidBytes => "uuid::Uuid",
            Ty::Enum { .. } => return self.label_type(),
            Ty::UuidText | Ty::Text | Ty::Other(_) => "String",
            Ty::Bytes => "Vec<u8>",
            Ty::Json | Ty::Jsonb => "serde_json::Value",
            _ if self.is_zoned() => "chrono::DateTime<chrono::Utc>",
            Ty::Instant | Ty::Naive => "chrono::NaiveDateTime",
        }
        .to_owned()
    }

    pub fn is_optional(self) -> bool {
        self.field.nullable && !self.is_sql_literal()
    }

    fn is_zoned(self) -> bool {
        let supported =
            self.target.orm == Orm::Seaorm || self.target.database == Database::Postgres;
        self.field.ty == Ty::Instant && supported
    }

    /// The column's type in Diesel's `table!`.
    pub fn sql_type(self) -> String {
        let plain = match &self.field.ty {
            Ty::Bool => "Bool",
            Ty::Int { bits: 8, .. } => "TinyInt",
            Ty::Int { bits: 16, .. } => "SmallInt",
            Ty::Int { bits: 32, .. } => "Integer",
            Ty::Int { .. } => "BigInt",
            Ty::Float { bits: 32 } => "Float",
            Ty::Float { .. } => "Double",
            Ty::Uuid => "Uuid",
            Ty::Enum { .. } => &format!("{}Sql", self.label_type()),
            Ty::UuidText | Ty::Text | Ty::Other(_) => "Text",
            Ty::UuidBytes | Ty::Bytes => "Binary",
            Ty::Json => "Json",
            Ty::Jsonb => "Jsonb",
            _ if self.is_zoned() => "Timestamptz",
            Ty::Naive if self.target.is_mysql() => "Datetime",
            Ty::Instant | Ty::Naive => "Timestamp",
        };
        let unsigned = matches!(self.field.ty, Ty::Int { signed: false, .. });
        let plain = if unsigned { format!("Unsigned<{plain}>") } else { plain.to_owned() };
        if self.is_optional() { format!("Nullable<{plain}>") } else { plain }
    }

    /// The expression that a `fill` function returns.
    pub fn filled(self, filler: &Filler) -> String {
        let (ty, rust) = (&self.field.ty, self.rust_type());
        let uuid = |value: String| match rust.as_str() {
            "String" => format!("{value}.to_string()"),
            "Vec<u8>" => format!("{value}.as_bytes().to_vec()"),
            _ => value,
        };
        let value = match filler {
            Filler::Literal(Literal::Null) if self.is_sql_literal() => {
                return "diesel::dsl::sql(\"NULL\")".to_owned();
            }
            Filler::Literal(Literal::Null) => return "None".to_owned(),
            Filler::BySpeaker(both) => {
                let [user, other] = both.each_ref().map(|it| self.filled(it));
                return format!(
                    "if record.text(\"role\") == Some(\"user\") {{ {user} }} else {{ {other} }}"
                );
            }
            Filler::Literal(Literal::Text(text)) if self.is_sql_literal() => {
                let quoted = text.replace('\'', "''");
                let sql = match self.target.database {
                    Database::Sqlite => format!("'{quoted}'"),
                    Database::Postgres => format!("E'{}'", quoted.replace('\\', "\\\\")),
                    _ => format!("'{}'", quoted.replace('\\', "\\\\")),
                };
                format!("diesel::dsl::sql({})", string(&sql))
            }
            Filler::Literal(Literal::Text(text)) => match ty {
                Ty::Other(_) if self.app.is_some() => "Default::default()".to_owned(),
                Ty::Bytes => format!("{text:?}.as_bytes().to_vec()"),
                _ if rust == "String" => format!("{text:?}.to_owned()"),
                _ => format!("{rust}({text:?}.to_owned())"),
            },
            Filler::Literal(literal) => literal.to_string(),
            Filler::Float(float) => format!("{float:?}"),
            Filler::Json(json) => format!("serde_json::json!({})", json_tokens(json, "\"{text}\"")),
            Filler::Words(around) if around.is_string() => "record.words()".to_owned(),
            Filler::Words(around) => {
                let text = if rust == "String" { ".to_string()" } else { "" };
                format!("serde_json::json!({}){text}", json_tokens(around, "record.words()"))
            }
            Filler::NowAs(form) => {
                format!("storewright::Timestamp::now().strftime({form:?}).to_string()")
            }
            Filler::Uuid(id) => uuid(format!("uuid::uuid!(\"{id}\")")),
            Filler::RandomUuid => uuid("uuid::Uuid::new_v4()".to_owned()),
            Filler::Id(IdForm::Hex(digits)) => {
                format!("uuid::Uuid::new_v4().simple().to_string()[..{digits}].to_owned()")
            }
            Filler::Id(IdForm::Ulid { lower_case }) => {
                let case = if *lower_case { ".to_lowercase()" } else { "" };
                format!("ulid::Ulid::generate().to_string(){case}")
            }
            Filler::Owner => match rust.as_str() {
                "String" => "record.owner().id().to_owned()".to_owned(),
                _ if ty.is_int() => "record.owner_id()?".to_owned(),
                _ => uuid("record.owner_id::<uuid::Uuid>()?".to_owned()),
            },
            Filler::Now(Some(unit)) => {
                format!(
                    "(storewright::Timestamp::now().as_nanosecond() / {}) as {rust}",
                    unit.nanos
                )
            }
            Filler::Now(None) if self.is_zoned() => "chrono::Utc::now()".to_owned(),
            Filler::Now(None) => "chrono::Utc::now().naive_utc()".to_owned(),
        };
        self.wrapped(value)
    }

    /// Whether that expression has a `?`.
    pub fn can_fail(self, filler: &Filler) -> bool {
        match filler {
            Filler::Owner => self.rust_type() != "String",
            Filler::BySpeaker(both) => both.iter().any(|it| self.can_fail(it)),
            _ => false,
        }
    }

    fn wrapped(self, value: String) -> String {
        if self.is_optional() { format!("Some({value})") } else { value }
    }
}

/// `json` as `json!` takes it, whose literals are Rust's, with `words` for each `"{text}"`.
fn json_tokens(json: &Value, words: &str) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match json {
        Value::String(text) if text == "{text}" => words.to_owned(),
        Value::String(text) => format!("{text:?}"),
        Value::Number(number) if !number.is_f64() && number.to_string().len() > 9 => {
            format!("{number}_{}", if number.is_i64() { "i64" } else { "u64" })
        }
        Value::Array(items) => {
            format!("[{}]", joined(items.iter().map(|it| json_tokens(it, words)).collect()))
        }
        Value::Object(members) => {
            let member = |(key, value)| format!("{key:?}: {}", json_tokens(value, words));
            format!("{{{}}}", joined(members.iter().map(member).collect()))
        }
        plain => plain.to_string(),
    }
}
