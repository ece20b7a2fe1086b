//! An app's table, with each column's type worked out from the catalog and a few rows.

use storewright::__private::TableName;
use storewright::Timestamp;
use storewright::sql::Database;
use storewright::sql::survey::{self, Class, JsonStorage, LiveColumn, LiveIndex, LiveTable};
use uuid::Uuid;

use super::ddl::{Check, check_on};
use super::{Facts, SAMPLE};
use crate::args::Orm;
use crate::design::{Field, IdForm, Job, Target, Ty};

pub struct Table {
    pub name: TableName,
    pub columns: Vec<Column>,
    pub indexes: Vec<LiveIndex>,
    pub primary_key: Vec<String>,
    pub has_triggers: bool,
    pub(super) ddl: Vec<String>,
}

pub struct Column {
    /// The column as a model has it, before it has a job.
    pub field: Field,
    pub has_default: bool,
    /// Whether the database computes it.
    pub computed: bool,
    /// The length in its type, which SQLite states and does not enforce.
    pub stated_width: Option<usize>,
    pub reference: Option<Reference>,
    /// The start of some of its values.
    pub samples: Vec<String>,
    /// Whether it may have others.
    pub has_more_rows: bool,
    /// Whether a check keeps its text JSON.
    pub checked_json: bool,
}

/// A foreign key of one column.
#[derive(Clone)]
pub struct Reference {
    pub column: String,
    pub table: TableName,
    pub key: String,
}

impl Table {
    pub(super) fn new(
        name: TableName,
        described: LiveTable,
        facts: Facts,
        samples: Vec<Vec<Option<String>>>,
        target: Target,
    ) -> Self {
        let ddl = facts.ddl.join(";\n");
        let column = |(live, samples): (LiveColumn, Vec<Option<String>>)| {
            let check = check_on(&live.name, &ddl, target.database);
            let checked_json = check == Some(Check::Json);
            let (allowed, checked) = match (&live.class, check) {
                (Class::Enum(labels), _) => (Some(labels.clone()), false),
                (_, Some(Check::OneOf(values))) => (Some(values), true),
                _ => (None, false),
            };
            let ty = match facts.enums.iter().find(|[column, ..]| *column == live.name).cloned() {
                Some([_, schema, name]) => {
                    Ty::Enum { schema, name, declared: live.declared.clone() }
                }
                None if target.database == Database::Sqlite => sqlite_type(&live, &samples, target),
                None => server_type(&live, &samples, target),
            };
            Column {
                has_default: live.has_default,
                computed: live.computed,
                stated_width: (live.declared.split(['(', ')']).nth(1))
                    .and_then(|length| length.trim().parse().ok()),
                reference: facts.references.iter().find(|found| found.column == live.name).cloned(),
                has_more_rows: samples.len() == SAMPLE.0,
                samples: samples.into_iter().flatten().collect(),
                checked_json,
                field: Field {
                    ty,
                    nullable: live.nullable,
                    primary: facts.primary_key.contains(&live.name),
                    job: Job::Named { defaulted: live.has_default },
                    width: live.width.map(survey::Width::count),
                    digits: if let Class::Time { digits, .. } = live.class { digits } else { 6 },
                    allowed,
                    checked,
                    column: live.name,
                },
            }
        };
        let columns = described.columns.into_iter().zip(samples).map(column).collect();
        let Facts { primary_key, has_triggers, ddl, .. } = facts;
        Self { name, columns, indexes: described.indexes, primary_key, has_triggers, ddl }
    }

    /// The column of this name, or else of this name in another letter case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        let exact = self.columns.iter().find(|column| column.name() == name);
        exact
            .or_else(|| self.columns.iter().find(|column| column.name().eq_ignore_ascii_case(name)))
    }

    /// For each unique index with `column` and no expression, its other columns.
    pub fn unique_with(&self, column: &Column) -> impl Iterator<Item = Vec<&str>> {
        self.indexes.iter().filter(|index| index.unique).filter_map(|index| {
            let mut names: Vec<_> =
                index.columns.iter().map(Option::as_deref).collect::<Option<_>>()?;
            names.remove(names.iter().position(|name| *name == column.name())?);
            Some(names)
        })
    }
}

impl Column {
    pub fn name(&self) -> &str {
        &self.field.column
    }

    /// The column as a time, if it is text and SQLite's functions read what it has as one.
    pub fn as_time(&self, target: Target) -> Option<Ty> {
        let is_text = target.database == Database::Sqlite && self.field.ty == Ty::Text;
        (is_text && self.samples.iter().all(|text| is_date(text))).then(|| {
            if self.samples.iter().any(|text| text.contains('T')) { Ty::Instant } else { Ty::Naive }
        })
    }

    /// Whether it is a date by its type alone, which in SQLite leaves open that it holds integers.
    pub fn is_unseen_date(&self, target: Target) -> bool {
        target.database == Database::Sqlite && self.field.ty.is_time() && self.samples.is_empty()
    }

    /// The form of its ids, if they are text that a hyphenated UUID would not match.
    pub fn id_form(&self) -> Option<IdForm> {
        IdForm::of(self.stated_width, &self.samples).filter(|_| self.field.ty == Ty::Text)
    }

    /// Whether an insert must give it a value.
    pub fn is_required(&self) -> bool {
        !self.field.nullable && !self.has_default
    }
}

pub(super) fn is_worth_sampling(column: &LiveColumn) -> bool {
    use Class::{Any, Int, Json, LooseText, Numeric, Text};
    matches!(
        column.class,
        Int(_) | Text | LooseText | Numeric | Any | Json(JsonStorage::ShallowText)
    )
}

/// A type for a copy of `field` that needs nothing else of the schema.
pub(super) fn plain_type(field: &Field, target: Target) -> String {
    let postgres = target.database == Database::Postgres;
    match (&field.ty, field.width) {
        (Ty::Int { bits, .. }, _) if postgres => format!("int{}", bits / 8),
        (Ty::Int { signed: false, .. }, _) => "bigint unsigned".to_owned(),
        (Ty::Int { .. }, _) => "bigint".to_owned(),
        (Ty::Uuid, _) => "uuid".to_owned(),
        (Ty::Bytes | Ty::UuidBytes, _) => if postgres { "bytea" } else { "blob" }.to_owned(),
        (_, Some(width @ ..=4_096)) => format!("varchar({width})"),
        _ => "text".to_owned(),
    }
}

fn is_date(text: &str) -> bool {
    text.get(..19).is_some_and(|start| format!("{start}Z").parse::<Timestamp>().is_ok())
}

fn are_uuids(samples: &[Option<String>]) -> bool {
    let is_uuid = |text: &String| Uuid::try_parse(text).is_ok_and(|id| id.to_string() == *text);
    samples.iter().flatten().all(is_uuid)
}

fn server_type(live: &LiveColumn, samples: &[Option<String>], target: Target) -> Ty {
    let declared = live.declared.as_str();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| declared.starts_with(prefix));
    match live.class {
        _ if starts(&["tinyint(1)", "bit(1)"]) && target.is_mysql() => {
            let is_truth = |text: &String| text == "0" || text == "1";
            let narrow = Ty::Int { bits: 8, signed: !declared.contains("unsigned") };
            if samples.iter().flatten().all(is_truth) { Ty::Bool } else { narrow }
        }
        Class::Bool => Ty::Bool,
        Class::Int(bits) => {
            let named = [("tiny", 8), ("small", 16), ("big", 64)].into_iter();
            let named = named.filter(|(name, _)| starts(&[name])).map(|(_, bits)| bits).next();
            Ty::Int { bits: bits.or(named).unwrap_or(32), signed: !declared.contains("unsigned") }
        }
        Class::Uuid if target.is_mysql() => Ty::UuidText,
        Class::Uuid => Ty::Uuid,
        Class::Text if declared == "char(36)" && are_uuids(samples) => Ty::UuidText,
        Class::Text | Class::Enum(_) | Class::Json(JsonStorage::ShallowText) => Ty::Text,
        Class::Binary if declared == "binary(16)" => Ty::UuidBytes,
        // The store's own keys are text in such a column.
        Class::Binary if starts(&["varbinary"]) => Ty::Text,
        Class::Bytes | Class::Binary => Ty::Bytes,
        Class::Json(JsonStorage::Decimals) => Ty::Jsonb,
        Class::Json(_) => Ty::Json,
        Class::Time { zoned, .. } if zoned.unwrap_or(starts(&["timestamp"])) => Ty::Instant,
        Class::Time { .. } => Ty::Naive,
        _ if declared.ends_with(']') => Ty::Other(live.declared.clone()),
        _ if starts(&["real", "float"]) => Ty::Float { bits: 32 },
        _ if starts(&["double"]) => Ty::Float { bits: 64 },
        _ => Ty::Other(live.declared.clone()),
    }
}

/// A declared type is only a hint here, so the rows have the last word.
fn sqlite_type(live: &LiveColumn, samples: &[Option<String>], target: Target) -> Ty {
    let declared = live.declared.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    let all = |test: fn(&str) -> bool| {
        !samples.is_empty() && samples.iter().all(|text| text.as_deref().is_some_and(test))
    };
    let (blobs, ints) = (samples.contains(&None), all(|text| text.parse::<i64>().is_ok()));
    let dates = all(is_date);
    let time = if all(|text| text.contains('T')) { Ty::Instant } else { Ty::Naive };
    match live.class {
        _ if has(&["bool"]) => Ty::Bool,
        Class::Int(_) => Ty::I64,
        // SeaORM keeps a UUID as a blob, whatever the column says.
        _ if has(&["uuid"])
            && (blobs || (samples.is_empty() && target.orm == Orm::Seaorm && has(&["_"]))) =>
        {
            Ty::UuidBytes
        }
        _ if blobs || has(&["blob"]) => Ty::Bytes,
        Class::Numeric if has(&["uuid"]) && are_uuids(samples) => Ty::UuidText,
        Class::Numeric | Class::Any if ints && !has(&["json", "dec", "real", "floa", "doub"]) => {
            Ty::I64
        }
        _ if has(&["timestamp", "datetime"]) && (dates || samples.is_empty()) => time,
        _ if has(&["json"]) => Ty::Json,
        Class::LooseText | Class::Any => Ty::Text,
        _ if has(&["real", "floa", "doub"]) => Ty::Float { bits: 64 },
        _ if dates => time,
        _ => Ty::Other(live.declared.clone()),
    }
}
