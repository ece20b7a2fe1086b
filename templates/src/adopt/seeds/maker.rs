//! Writes the INSERTs that make a row, after those of the rows that it must refer to.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use storewright::__private::TableName;
use storewright::sql::Database;

use crate::adopt::words;
use crate::design::{Field, Model, Ty};
use crate::live::{self, Column, Live, Table};

/// The SQL for each of a row's columns. `{n}` and `{uuid}` stand for values that no row has yet.
pub type Cells = BTreeMap<String, String>;

pub struct Maker<'a> {
    live: &'a Live,
    statements: Vec<String>,
    made: Vec<(TableName, Cells)>,
    depth: usize,
}

/// `id`, which is the text of an id, as a value of `field`.
pub fn placeholder(field: &Field, id: &str) -> String {
    match field.ty {
        Ty::UuidBytes => format!("unhex(replace('{id}', '-', ''))"),
        _ => format!("'{id}'"),
    }
}

impl<'a> Maker<'a> {
    pub fn new(live: &'a Live) -> Self {
        Self { live, statements: Vec::new(), made: Vec::new(), depth: 0 }
    }

    pub fn script(&self) -> String {
        self.statements.iter().map(|statement| format!("{statement};\n")).collect()
    }

    pub fn run(&mut self, statement: String) {
        self.statements.push(statement);
    }

    /// Passes the policies, where they bind the test's role too.
    pub fn assume_owner(&mut self, model: &Model, owner: &str) {
        if let Some(setting) = &model.chat.policy_setting {
            self.run(format!("SELECT set_config({}, {owner}, false)", self.live.text(setting)));
        }
    }

    /// Makes a row with `cells` unless there is one, and returns all the cells that it gave it.
    pub async fn row(&mut self, name: &TableName, mut cells: Cells) -> Result<Cells> {
        let has_them = |(table, made): &&(TableName, Cells)| {
            table == name && cells.iter().all(|(column, it)| made.get(column) == Some(it))
        };
        if let Some((_, made)) = self.made.iter().find(has_them) {
            return Ok(made.clone());
        }
        ensure!(
            self.depth < 16,
            "the required foreign keys of `{}` go in a circle",
            live::shown(name)
        );
        let table = self.live.table(name).await?;
        for column in table
            .columns
            .iter()
            .filter(|it| it.is_required() && !table.around.trigger_fills(it.name()))
        {
            cells.entry(column.name().to_owned()).or_insert_with(|| self.invented(&table, column));
        }
        self.made.push((name.clone(), cells.clone()));
        self.referred(&table, &cells).await?;
        let first = cells.keys().next().map(|it| self.live.quote(it)).unwrap_or_default();
        let unless_there = match self.live.target.is_mysql() {
            true => format!("ON DUPLICATE KEY UPDATE {first} = {first}"),
            false => "ON CONFLICT DO NOTHING".to_owned(),
        };
        self.run(format!("{} {unless_there}", self.insert(&table, &cells)));
        Ok(cells)
    }

    /// Makes the rows of other tables that a row of `table` with `cells` refers to.
    pub async fn referred(&mut self, table: &Table, cells: &Cells) -> Result<()> {
        self.depth += 1;
        for key in table.around.references.iter().filter(|key| key.table != table.name) {
            let theirs =
                key.columns.iter().map(|(own, to)| Some((to.clone(), cells.get(own)?.clone())));
            if let Some(theirs) = theirs.collect::<Option<Cells>>() {
                Box::pin(self.row(&key.table, theirs)).await?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    pub fn insert(&self, table: &Table, cells: &Cells) -> String {
        let names = Vec::from_iter(cells.keys().map(|name| self.live.quote(name))).join(", ");
        let values = Vec::from_iter(cells.values().map(String::as_str)).join(", ");
        let is_counted = |name: &String| {
            table.column(name).is_some_and(|it| it.preset == live::ddl::ColumnDefault::Counter)
        };
        let overrides =
            self.live.target.database == Database::Postgres && cells.keys().any(is_counted);
        let how = if overrides { " OVERRIDING SYSTEM VALUE" } else { "" };
        format!("INSERT INTO {} ({names}){how}\nVALUES ({values})", self.live.quoted(&table.name))
    }

    /// A value that `column` takes, with nothing in it that a user wrote.
    pub fn invented(&self, table: &Table, column: &Column) -> String {
        let (field, sample) = (&column.field, column.samples.first().map(String::as_str));
        let must_differ = field.primary
            || column.reference.is_some()
            || table.unique_with(column).next().is_some();
        let label = sample
            .filter(|it| words::holds_labels(column.name()) && words::is_label(it) && !must_differ);
        if let Some(value) = field.allowed.iter().flatten().next().map(String::as_str).or(label) {
            return self.live.literal(column, value);
        }
        let declared = if let Ty::Other(declared) = &field.ty {
            declared.to_lowercase()
        } else {
            String::new()
        };
        let text = match &field.ty {
            Ty::Bool => return "FALSE".to_owned(),
            Ty::Int { .. } if must_differ => "{n}",
            Ty::Uuid | Ty::UuidText | Ty::UuidBytes => return placeholder(field, "{uuid}"),
            Ty::Instant | Ty::Naive => "2026-01-01 00:00:00",
            ty if matches!(ty, Ty::Json | Ty::Jsonb) || column.checked_json => {
                if sample.is_some_and(|it| it.starts_with('[')) { "[]" } else { "{}" }
            }
            Ty::Text if column.name().to_lowercase().contains("email") => "{n}@example.com",
            Ty::Text | Ty::Bytes if must_differ => "{n}",
            Ty::Text | Ty::Bytes => "x",
            _ if declared.ends_with(']') => "{}",
            _ if declared == "date" => "2026-01-01",
            _ if declared == "inet" => "192.0.2.1",
            _ => "1",
        };
        format!("'{text}'")
    }
}
