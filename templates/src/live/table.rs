//! An app's table, with each column's type worked out from the catalog and a few rows.

use storewright::__private::TableName;
use storewright::Timestamp;
use storewright::sql::Database;
use storewright::sql::survey::{
    self, Class, JsonStorage, LiveColumn, LiveIndex, LiveTable, Surroundings, TimeText,
};
use uuid::Uuid;

use super::ddl::{Check, ColumnDefault, check_on, max_chars, preset};
use super::{CatalogDetails, SAMPLE};
use crate::args::Orm;
use crate::design::{Field, IdForm, Purpose, Target, Ty};

pub struct Table {
    pub name: TableName,
    pub columns: Vec<Column>,
    pub indexes: Vec<LiveIndex>,
    pub primary_key: Vec<String>,
    pub around: Surroundings,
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
    /// What its definition says of its default.
    pub preset: ColumnDefault,
    /// The most characters that a check allows.
    pub max_chars: Option<usize>,
    /// The start of its value in each sampled row.
    pub cells: Vec<Option<String>>,
    /// Those that are neither NULL nor bytes.
    pub samples: Vec<String>,
    /// Whether it may have others.
    pub has_more_rows: bool,
    /// Whether a check keeps its text JSON.
    pub checked_json: bool,
}

/// A foreign key of one column.
#[derive(Clone)]
pub struct Reference {
    pub table: TableName,
    pub key: String,
}

impl Table {
    pub(super) fn new(
        name: TableName,
        described: LiveTable,
        facts: CatalogDetails,
        cells: Vec<Vec<Option<String>>>,
        target: Target,
    ) -> Self {
        let (ddl, around) = (facts.ddl, described.around);
        let column = |(live, cells): (LiveColumn, Vec<Option<String>>)| {
            let not_bytes = |cell: &String| Some(cell.clone()).filter(|it| !it.starts_with("\\x"));
            let samples = Vec::from_iter(cells.iter().flatten().map(not_bytes));
            let reference = around.references.iter().find_map(|key| match &key.columns[..] {
                [(own, to)] if *own == live.name => {
                    Some(Reference { table: key.table.clone(), key: to.clone() })
                }
                _ => None,
            });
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
                reference,
                preset: preset(&live.name, &ddl, target.database),
                max_chars: max_chars(&live.name, &ddl, target.database),
                has_more_rows: cells.len() == SAMPLE.0,
                cells,
                samples: samples.into_iter().flatten().collect(),
                checked_json,
                field: Field {
                    ty,
                    nullable: live.nullable,
                    primary: facts.primary_key.contains(&live.name),
                    purpose: Purpose::Named { defaulted: live.has_default },
                    width: live.width.map(survey::Width::count),
                    digits: if let Class::Time { digits, .. } = live.class { digits } else { 6 },
                    allowed,
                    checked,
                    max_chars: None,
                    copies: Vec::new(),
                    column: live.name,
                },
            }
        };
        let columns = described.columns.into_iter().zip(cells).map(column).collect();
        Self { name, columns, indexes: described.indexes, primary_key: facts.primary_key, around }
    }

    /// How many rows were sampled.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    /// The column of this name, or else of this name in another letter case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        let exact = self.columns.iter().find(|column| column.name() == name);
        exact
            .or_else(|| self.columns.iter().find(|column| column.name().eq_ignore_ascii_case(name)))
    }

    pub fn is_unique(&self, column: &Column) -> bool {
        self.primary_key == [column.name()] || self.unique_with(column).any(|with| with.is_empty())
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

    pub fn cell(&self, row: usize) -> Option<&str> {
        self.cells.get(row)?.as_deref()
    }

    /// Whether some rows were sampled, and it is NULL in all of them.
    pub fn is_unused(&self) -> bool {
        !self.cells.is_empty() && self.cells.iter().all(Option::is_none)
    }

    /// A time in the form that all its values have, if they are times kept as text.
    pub fn time_form(&self, target: Target) -> Option<String> {
        let ty = &self.field.ty;
        let is_text = *ty == Ty::Text || (ty.is_time() && target.database == Database::Sqlite);
        let forms = self.samples.iter().map(|text| TimeText::like(text).filter(|_| is_text));
        let example = "2026-01-31T09:30:00Z".parse().ok()?;
        let forms = forms.map(|form| Some(form?.write(example))).collect::<Option<Vec<_>>>()?;
        // Many libraries leave out the zeros that end a fraction.
        let bare = |form: &String| form.replace(['0', '.'], "");
        let longest = forms.iter().max_by_key(|form| form.len())?;
        forms.iter().all(|form| bare(form) == bare(longest)).then(|| longest.clone())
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
