//! Compares the rows of messages that the store would write with those that the app has written.

use std::collections::HashSet;

use super::Severity;
use super::check::Findings;
use crate::rows::Value;
use crate::sql::catalog::LiveColumn;
use crate::sql::conn::{Scalars, scalars};
use crate::sql::query::{Context, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{AppColumn, Col, Typed, tables};
use crate::sql::value::Reader;
use crate::types::JsonView;
use crate::{Json, Result};

/// The rows that are compared.
const SAMPLE: usize = 200;

type Messages<'t> = Typed<'t, tables::Messages>;

impl Findings<'_> {
    pub(super) async fn likeness(&mut self, cx: &mut Context<'_>) -> Result<()> {
        let table = cx.layout.table(tables::Messages);
        // A model that is only described can neither bind its filters nor decode its fields.
        let is_compiled = |app: &AppColumn| matches!(app.reader, Reader::Native(_));
        let live = table
            .live
            .as_ref()
            .filter(|_| table.col(Col::ID).app.as_ref().is_some_and(is_compiled));
        let Some(live) = live else { return Ok(()) };
        let ours = first_rows_of_the_store(cx).await?;
        let mut rows = table.visible(false).unwrap_or_else(|_| Sql::truth(true));
        if table.get(Col::KEY).is_some() {
            rows = rows.and(sql!("{table.key} IS NULL", table));
        }
        if table.chat.writer.is_none() {
            self.columns_left_null(cx, table, &live.columns, (&rows, &ours)).await?;
        }
        self.speakers_and_content(cx, table, (rows, &ours)).await
    }

    async fn columns_left_null(
        &mut self,
        cx: &mut Context<'_>,
        table: Messages<'_>,
        columns: &[LiveColumn],
        (rows, ours): (&Sql, &HashSet<String>),
    ) -> Result<()> {
        let is_named = |name: &str| {
            let markers = table.markers().map(|(column, _)| column.name.as_str());
            let defaults = table.defaults.iter().map(String::as_str);
            table
                .written_columns()
                .chain(markers)
                .chain(defaults)
                .any(|it| it.eq_ignore_ascii_case(name))
        };
        let left = Vec::from_iter(columns.iter().filter(|column| {
            let is_null = column.nullable && !column.has_default && !column.computed;
            is_null && !is_named(&column.name) && !table.around.trigger_fills(&column.name)
        }));
        if left.is_empty() {
            return Ok(());
        }
        let filled = left.iter().map(|column| {
            cx.flag(Sql::raw(format!("{} IS NOT NULL", cx.dialect.quote(&column.name))))
        });
        let id = table.col(Col::ID);
        let (selected, reader) = id.select(id.sql());
        let query = sql!(
            "SELECT {selected}, {filled} FROM {table} WHERE {rows} LIMIT {SAMPLE}",
            selected,
            filled = Sql::join(", ", filled),
            table,
            rows,
            SAMPLE,
        );
        let readers = Vec::from_iter([reader].into_iter().chain(left.iter().map(|_| Reader::Int)));
        let (mut all, mut counts) = (0, vec![0; left.len()]);
        for mut row in scalars(cx.conn, &query, &readers).await? {
            if !row.next().is_ok_and(|id: String| ours.contains(&id)) {
                all += 1;
                counts.iter_mut().try_for_each(|count| row.next::<u32>().map(|it| *count += it))?;
            }
        }
        for (LiveColumn { name, .. }, filled) in left.into_iter().zip(counts) {
            // The first row of a conversation has nothing to link to, and nor has the last.
            let is_link = (table.around.references.iter())
                .any(|key| table.is_named(&key.table) && table.pointer(key) == Some(name));
            if all > 0 && (filled == all || (is_link && filled * 2 >= all)) {
                let advice = if is_link { "`parent` or `child`" } else { "`copy` or `fill`" };
                let text = format!(
                    "has `{name}` filled in {filled} of {all} sampled rows of the app's, and the \
                     store would leave it NULL; give its field {advice}, or `default` if NULL is right"
                );
                self.add(Severity::Error, text, []);
            }
        }
        Ok(())
    }

    async fn speakers_and_content(
        &mut self,
        cx: &mut Context<'_>,
        table: Messages<'_>,
        (rows, ours): (Sql, &HashSet<String>),
    ) -> Result<()> {
        let sample = Select::new(table, rows, SAMPLE).only(&[Col::ID, Col::ROLE, Col::CONTENT]);
        let mut sample = sample.outlines(cx).await?;
        sample.retain(|row| !row.get(Col::ID).is_ok_and(|id: String| ours.contains(&id)));
        let contents =
            Vec::from_iter(sample.iter().filter_map(|row| match row.get(Col::CONTENT) {
                Ok(Value::Json(json)) if !json.view().is_null() => Some(json),
                _ => None,
            }));
        let contents = Vec::from_iter(contents.iter().map(Json::view));
        let (content, shapes) = (table.col(Col::CONTENT), &table.shapes);
        let roles = Vec::from_iter(match table.get(Col::ROLE) {
            Some(_) => {
                Vec::from_iter(sample.iter().filter_map(|row| row.get::<String>(Col::ROLE).ok()))
            }
            None => Vec::from_iter(
                contents.iter().filter_map(|it| Some(shapes.role(*it)?.0.into_owned())),
            ),
        });
        if !roles.is_empty()
            && roles.iter().all(|role| !["user", "assistant", "system", "tool"].contains(&&**role))
        {
            let text = "has no sampled row of the app's with a role that the store would write; \
                        give the model the app's own values, as in `role(user = …, assistant = …)`";
            self.add(Severity::Error, text.to_owned(), []);
        }
        let is_structure = |json: JsonView<'_>| json.is_array() || json.is_object();
        let parsed =
            |json: JsonView<'_>| json.as_str().and_then(|text| Json::from_stored(text).ok());
        let (name, all) = (&content.name, |test: &dyn Fn(JsonView<'_>) -> bool| {
            !contents.is_empty() && contents.iter().copied().all(test)
        });
        let (severity, text) = if !shapes.is_empty() && !content.is_prose() {
            let fits = |json: JsonView<'_>| {
                ["user", "assistant"].iter().any(|role| shapes.unwrap(role, json).is_some())
            };
            if !all(&|json| !fits(json)) {
                return Ok(());
            }
            (
                Severity::Error,
                format!("has no sampled row whose `{name}` is of the model's `shape`"),
            )
        } else if content.is_prose()
            && all(&|json| parsed(json).is_some_and(|it| is_structure(it.view())))
        {
            (
                Severity::Error,
                format!(
                    "has JSON in `{name}` of every sampled row, and the store would write plain words; give its field `shape` or `json`"
                ),
            )
        } else if all(&|json| is_structure(json)) {
            (
                Severity::Warning,
                format!(
                    "has an array or an object in `{name}` of every sampled row, and the store would write plain words as a JSON string; give its field a `shape`"
                ),
            )
        } else {
            return Ok(());
        };
        self.add(severity, text, []);
        Ok(())
    }
}

/// The ids of the oldest rows that the store wrote, which are those that a sample can meet.
async fn first_rows_of_the_store(cx: &mut Context<'_>) -> Result<HashSet<String>> {
    let ledger = cx.layout.ledger();
    if cx.dialect.describe(cx.conn, &ledger.name).await?.is_none() {
        return Ok(HashSet::new());
    }
    let query =
        sql!("SELECT {ledger.app_row} FROM {ledger} ORDER BY {ledger.id} LIMIT 2000", ledger);
    scalars(cx.conn, &query, &[Reader::Text]).await?.iter_mut().map(Scalars::next).collect()
}
