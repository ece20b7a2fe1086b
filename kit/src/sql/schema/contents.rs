//! What only statements on a mapped table can tell.

use std::collections::BTreeSet;

use storewright_roles::{Kind, Shape};

use super::Severity;
use super::check::Findings;
use crate::rows::{ConversionError, Value};
use crate::sql::catalog::{Class, LiveColumn};
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{AppColumn, Column, ParameterType};
use crate::sql::value::Reader;
use crate::{Error, Result};

/// The rows that are read to see whether a field can decode what the app has written.
const SAMPLE: usize = 50;
/// A larger value is left out of the sample.
const SAMPLE_BYTES: usize = 1 << 16;

impl Findings<'_> {
    pub(super) async fn contents(&mut self, cx: &mut Context<'_>) -> Result<()> {
        let table = self.table;
        let fitting = |column: &&Column| {
            let has_codec = |app: &AppColumn| matches!(app.reader, Reader::Native(_));
            column.app.as_ref().is_some_and(has_codec)
                && column.live.as_ref().is_some_and(|live| column.fits(live))
        };
        for column in table.columns.iter().filter(fitting) {
            self.labels(cx, column, column.names_written()).await?;
            if !table.ignores_app_rows() {
                self.sample(cx, column).await?;
            }
        }
        let markers: Vec<_> = table.markers().filter(|(column, _)| fitting(&column)).collect();
        for name in BTreeSet::from_iter(markers.iter().map(|(column, _)| &column.name)) {
            let same: Vec<_> = markers.iter().filter(|(column, _)| column.name == *name).collect();
            let names = same.iter().filter_map(|(_, value)| value.clone().into_text().ok());
            if let Some((column, _)) = same.first() {
                self.labels(cx, column, names.collect()).await?;
            }
        }
        self.foreign_rows(cx).await
    }

    async fn foreign_rows(&mut self, cx: &mut Context<'_>) -> Result<()> {
        let table = self.table;
        let tests: Vec<_> =
            table.telltales().map(|column| sql!("{column} IS NULL", column)).collect();
        if !tests.is_empty()
            && table.named("id").live.is_some()
            && cx.exists(table, Sql::join(" OR ", tests)).await?
        {
            let text = "has rows that were not written through the store, which ignores them";
            self.add(Severity::Warning, text.to_owned(), []);
        }
        Ok(())
    }

    /// A declared type says little in SQLite, and nowhere what an integer or a text means.
    async fn sample(&mut self, cx: &mut Context<'_>, column: &Column) -> Result<()> {
        let kind = column.spec.kind;
        // A role that the app's enum lacks is read as text.
        if matches!((kind, column.shape), (Kind::Status(_), _) | (Kind::Speaker(_), Shape::Enum(_)))
        {
            return Ok(());
        }
        let plain = Sql::raw(column.quoted.as_str());
        let (expr, reader) = match self.dialect.normalized_time(&column.quoted) {
            Some(micros) if column.normalized => {
                let micros = Sql::raw(micros);
                let text = sql!(
                    "CASE WHEN {plain} IS NOT NULL THEN {micros} IS NOT NULL END",
                    plain,
                    micros
                );
                (text, Reader::Int)
            }
            _ if kind.is_large() => {
                let size = self.dialect.size(plain.clone(), column.shape);
                column.select(sql!(
                    "CASE WHEN {size} <= {SAMPLE_BYTES} THEN {plain} END",
                    size,
                    SAMPLE_BYTES,
                    plain
                ))
            }
            _ => column.select(plain),
        };
        let query =
            sql!("SELECT {expr} FROM {table} LIMIT {SAMPLE}", expr, table = self.table, SAMPLE);
        let cells = cx.conn.query(&query, &[reader]).await?.into_iter().flatten();
        let cells = cells.filter(|cell| *cell != Ok(Value::Null)).map(|cell| match cell? {
            Value::Int(0) if column.normalized => {
                Err(ConversionError::new("holds no time that SQLite reads"))
            }
            value => column.decode(value),
        });
        let cells: Vec<_> = cells.collect();
        let misfits: Vec<_> = cells.iter().filter_map(|cell| cell.as_ref().err()).collect();
        if let Some(mismatch) = misfits.first() {
            let (name, bad, all) = (&column.name, misfits.len(), cells.len());
            let text = format!(
                "has rows where `{name}` {mismatch} ({bad} of {all} sampled); \
                 describe the field as the app writes it, or mend the rows"
            );
            self.add(if bad == all { Severity::Error } else { Severity::Warning }, text, []);
        }
        Ok(())
    }

    /// Only the ORM knows how it spells a variant, so each goes to the database and back.
    async fn labels(
        &mut self,
        cx: &mut Context<'_>,
        column: &Column,
        names: Vec<String>,
    ) -> Result<()> {
        let Some(live @ LiveColumn { class: Class::Enum(labels), .. }) = column.bounds() else {
            return Ok(());
        };
        let (mut missing, mut added) = (Vec::new(), Vec::new());
        for name in names {
            let spelled = match (column.shape, column.wire()) {
                (Shape::Enum(_), _) | (_, ParameterType::Named) => {
                    let bound = cx.dialect.to_text(column.constant(&Value::Text(name.clone()))?);
                    match probe(cx, bound).await {
                        Ok(label) => Some(label),
                        Err(Error::Invalid(_)) => None,
                        Err(Error::SchemaMismatch(_)) => {
                            let (name, declared) = (&live.name, &live.declared);
                            let text = format!(
                                "has `{name}` as {declared}, and the type that its field names is not found"
                            );
                            self.add(Severity::Error, text, []);
                            return Ok(());
                        }
                        Err(error) => return Err(error),
                    }
                }
                _ => Some(name.clone()),
            };
            let label = spelled.clone().unwrap_or_else(|| spelled_like(labels, &name));
            if !spelled.is_some_and(|label| labels.contains(&label)) && !added.contains(&label) {
                missing.push(format!("`{name}`"));
                added.push(label);
            }
        }
        if !added.is_empty() {
            let text =
                format!("has no label for {} in the enum of `{}`", missing.join(", "), live.name);
            self.add(Severity::Error, text, self.dialect.add_labels(&self.quoted(), live, &added));
        }
        Ok(())
    }
}

/// The text of `expr`, by a statement that may fail and leave the check able to go on.
async fn probe(cx: &mut Context<'_>, expr: Sql) -> Result<String> {
    let guarded = cx.dialect.errors_end_transactions();
    if guarded {
        cx.conn.script("SAVEPOINT storewright_probe").await?;
    }
    let row = cx.row(&sql!("SELECT {expr}", expr), &[Reader::Text]).await;
    if guarded {
        cx.conn
            .script("ROLLBACK TO SAVEPOINT storewright_probe; RELEASE storewright_probe")
            .await?;
    }
    row?.next()
}

/// `name` in the letter case of the labels that are there.
fn spelled_like(labels: &[String], name: &str) -> String {
    let upper = labels.iter().all(|label| *label == label.to_uppercase());
    if upper { name.to_uppercase() } else { name.to_owned() }
}
