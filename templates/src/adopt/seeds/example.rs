//! One of the app's conversations for the generated test, with its structure and none of its words.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;
use storewright::sql::Database;

use super::maker::{Cells, Maker, placeholder};
use crate::adopt::chat::{Rows, words_in};
use crate::adopt::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Ownership, Ty};
use crate::live::{Column, Live, Table};
use crate::shown;

/// The most rows of an example.
const ROWS: usize = 40;

pub struct Example {
    /// Makes the conversation as the app has it.
    pub script: String,
    /// As `kind:id`.
    pub owner: String,
    pub conversation: String,
    /// The words of its messages, oldest first.
    pub texts: Vec<String>,
    /// The app's query for it, with each row as JSON.
    pub query: Option<String>,
}

/// Replaces what users wrote, so that equal values stay equal.
struct Scrubber<'a> {
    live: &'a Live,
    /// The values that the app's query or the model names.
    kept: Vec<String>,
    names: HashMap<String, usize>,
}

impl Fitting<'_> {
    pub(super) async fn example(&self) -> Result<Example> {
        let (live, model) = (self.live, &self.model);
        let column = model.conversation_field().and_then(|field| self.table.column(&field.column));
        let found = self.example_conversation(column).await?;
        let table =
            match found.as_ref().zip(Rows { model, table: self.table }.column("conversation")) {
                Some((id, column)) => &live.table_where(self.table, column, &[id]).await?,
                None => self.table,
            };
        let rows = Rows { model, table };
        let is_ours = |row: usize| {
            ["conversation", "sender", "recipient"]
                .iter()
                .any(|it| rows.column(it).and_then(|it| it.cell(row)) == found.as_deref())
        };
        let mut thread = rows
            .threads()
            .into_iter()
            .find(|it| found.is_some() && is_ours(it[0]))
            .unwrap_or_default();
        thread.truncate(ROWS);

        let mut kept = self.query.map(|query| query.words.clone()).unwrap_or_default();
        kept.extend(
            model.visible.iter().chain(&model.chat.hidden).map(|(_, it)| it.plain().to_lowercase()),
        );
        kept.extend(
            rows.column("role").iter().flat_map(|it| &it.samples).map(|it| it.to_lowercase()),
        );
        let (mut scrubber, mut maker) =
            (Scrubber { live, kept, names: HashMap::new() }, Maker::new(live));
        let parent = match self.above.as_ref().zip(found.as_ref()) {
            Some((above, id)) => Some(
                live.table_where(
                    &above.table,
                    crate::adopt::answers::existing(&above.table, &above.key)?,
                    &[id],
                )
                .await?,
            ),
            None => None,
        };
        let parent = parent.as_ref().filter(|parent| parent.rows() > 0);
        let of_parent =
            || parent?.column(&model.parent.as_ref()?.owner.as_ref()?.column).map(|it| (it, 0));
        let of_row = |name| rows.column(name).zip(thread.first().copied());
        let person = ["sender", "recipient"]
            .into_iter()
            .filter_map(of_row)
            .find(|(it, row)| it.cell(*row) != found.as_deref());
        let owner = of_parent()
            .or(of_row("owner"))
            .or(person)
            .and_then(|(it, row)| scrubber.cell(it, it.cell(row)?));
        let conversation =
            column.zip(found.as_ref()).and_then(|(column, id)| scrubber.cell(column, id));
        let id = |field: Option<&Field>, known: Option<String>, digit: char| match (
            known,
            field.map(|it| &it.ty),
        ) {
            (Some(id), Some(Ty::UuidBytes)) => {
                uuid::Uuid::try_parse(id.trim_start_matches("\\x")).unwrap_or_default().to_string()
            }
            (Some(id), _) => id,
            (None, Some(ty)) if ty.is_uuid() => {
                format!("00000000-0000-4000-8000-00000000000{digit}")
            }
            (None, _) => digit.to_string(),
        };
        let is_whole = matches!(model.owner, Ownership::Whole);
        let (owner, conversation) = (
            id(model.owner_field(), owner.filter(|_| !thread.is_empty() || parent.is_some()), '1'),
            id(model.conversation_field(), conversation, '2'),
        );
        let literal = |field: Option<&Field>, id: &str| {
            if field.is_some_and(Field::is_typed) {
                field.map(|it| placeholder(it, id)).unwrap_or_default()
            } else {
                live.text(id)
            }
        };
        let shown = match self.query {
            Some(query) => Some(
                live.run(&query.of(&literal(model.conversation_field(), &conversation))).await?,
            ),
            None => None,
        };

        maker.assume_owner(model, &live.text(&owner));
        let mut later = Vec::new();
        match parent {
            Some(parent) => {
                let cells = scrubber.row(parent, 0, self.table, &mut later);
                maker.row(&parent.name, cells).await?;
            }
            None => drop(self.make_parent(&mut maker).await?),
        }
        let mut texts = Vec::new();
        for &row in &thread {
            let mut cells = scrubber.row(table, row, table, &mut later);
            // A query that selects the column leaves it to the app's code what to show.
            let is_for_code = rows
                .hiding_column(row)
                .is_some_and(|it| shown.iter().flat_map(|it| &it.columns).any(|name| name == it));
            for column in ["content", "answer"].into_iter().filter_map(|name| rows.column(name)) {
                let Some(cell) = column.cell(row).filter(|it| !it.is_empty()) else { continue };
                let text = if is_for_code {
                    "Not for the agent.".to_owned()
                } else {
                    format!("Example {}.", texts.len() + 1)
                };
                let is_prose =
                    model.fields.iter().any(|it| it.column == column.name() && it.is_prose());
                let json = serde_json::from_str::<Value>(cell)
                    .ok()
                    .filter(|it| !is_prose || it.is_array() || it.is_object());
                let worded = json.as_ref().map_or(Some(text.clone()), |json| {
                    scrubber.worded(json, &text).map(|it| it.to_string())
                });
                if let Some(worded) = worded {
                    let is_cut = json.is_none() && !is_prose;
                    cells.insert(
                        column.name().to_owned(),
                        live.text(&if is_cut { Value::from(worded).to_string() } else { worded }),
                    );
                    texts.extend((!is_for_code).then_some(text));
                }
            }
            for column in table
                .columns
                .iter()
                .filter(|it| it.is_required() && !table.around.trigger_fills(it.name()))
            {
                cells
                    .entry(column.name().to_owned())
                    .or_insert_with(|| maker.invented(table, column));
            }
            maker.referred(table, &cells).await?;
            maker.run(maker.insert(table, &cells));
        }
        let ids = Vec::from_iter(thread.iter().filter_map(|row| rows.column("id")?.cell(*row)));
        later
            .into_iter()
            .filter(|(to, _)| ids.contains(&to.as_str()))
            .for_each(|(_, update)| maker.run(update));
        if live.target.database == Database::Postgres
            && let Some(last) = ids.iter().filter_map(|it| it.parse::<i64>().ok()).max()
        {
            maker.run(format!("SELECT setval(seqrelid, {last}) FROM pg_sequence WHERE {last} BETWEEN seqmin AND seqmax"));
        }
        for speaker in crate::design::Speaker::BOTH {
            maker.referred(self.table, &self.known_cells(speaker, None)).await?;
        }
        let script = maker
            .script()
            .replace("'{owner}'", &live.text(&owner))
            .replace("'{conversation}'", &live.text(&conversation));
        let owner = match (&model.owner, model.owner_kind()) {
            (Ownership::Only(only), _) => only.to_string(),
            (_, Some(kind)) => format!("{kind}:{owner}"),
            _ if is_whole && owner.contains(':') => owner,
            _ => format!("user:{owner}"),
        };
        if self.query.is_some() && texts.is_empty() {
            shown::err("warning: the read query has no messages of the app's to be tried on");
        }
        Ok(Example { script, owner, conversation, texts, query: shown.map(|it| it.as_json) })
    }

    /// The conversation that the app's query is about, or else a sampled one of a good size.
    async fn example_conversation(&self, column: Option<&Column>) -> Result<Option<String>> {
        let (rows, Some(column)) = (Rows { model: &self.model, table: self.table }, column) else {
            return Ok(None);
        };
        let id = |thread: &Vec<usize>| column.cell(thread[0]).map(str::to_owned);
        let mut threads = rows.threads();
        threads.sort_by_key(|rows| (rows.len() > ROWS / 2, std::cmp::Reverse(rows.len())));
        let Some(query) = self.query.filter(|query| !query.has_parameter()) else {
            return Ok(threads.iter().find_map(id));
        };
        let name = column.name().to_lowercase();
        let compared =
            query.words.windows(3).find(|it| it[0] == name && it[1] == "=").map(|it| &it[2]);
        let sql = query.of("");
        let written = compared.and_then(|id| {
            sql.to_ascii_lowercase().find(id.as_str()).and_then(|at| sql.get(at..at + id.len()))
        });
        if let Some(id) =
            written.filter(|id| sql.contains(&format!("'{id}'")) || id.parse::<i64>().is_ok())
        {
            return Ok(Some(id.to_owned()));
        }
        let shown = self.live.run(&sql).await?.rows;
        let is_shown = |row: &&usize| {
            rows.words(**row)
                .is_some_and(|words| shown.iter().flatten().flatten().any(|it| it.contains(&words)))
        };
        match threads
            .iter()
            .rev()
            .map(|it| (it.iter().filter(is_shown).count(), it))
            .max_by_key(|(count, _)| *count)
        {
            Some((1.., thread)) => Ok(id(thread)),
            _ => misuse!(
                "the read query shows no sampled conversation; write `:conversation` where its id goes"
            ),
        }
    }
}

impl Scrubber<'_> {
    /// The cells of a row. A link to one of `messages` becomes an UPDATE in `later`, with its target.
    fn row(
        &mut self,
        table: &Table,
        row: usize,
        messages: &Table,
        later: &mut Vec<(String, String)>,
    ) -> Cells {
        let (live, mut cells, mut links) = (self.live, Cells::new(), Vec::new());
        for column in table.columns.iter().filter(|it| !it.computed) {
            let Some(cell) = column.cell(row) else {
                cells.extend(
                    (column.has_default && column.reference.is_none())
                        .then(|| (column.name().to_owned(), "NULL".to_owned())),
                );
                continue;
            };
            let Some(value) = self.cell(column, cell).map(|it| live.literal(column, &it)) else {
                continue;
            };
            match column
                .reference
                .as_ref()
                .filter(|it| it.table == messages.name && column.field.nullable)
            {
                Some(_) => links
                    .push((cell.to_owned(), format!("{} = {value}", live.quote(column.name())))),
                None => drop(cells.insert(column.name().to_owned(), value)),
            }
        }
        let key = table
            .primary_key
            .iter()
            .filter_map(|it| Some(format!("{} = {}", live.quote(it), cells.get(it)?)));
        let key = Vec::from_iter(key).join(" AND ");
        later.extend(links.into_iter().map(|(to, set)| {
            (to, format!("UPDATE {} SET {set} WHERE {key}", live.quoted(&table.name)))
        }));
        cells
    }

    /// Numbers, times, flags, UUIDs and a program's labels stay. `None` leaves the cell out.
    fn cell(&mut self, column: &Column, cell: &str) -> Option<String> {
        let is_json = matches!(column.field.ty, Ty::Json | Ty::Jsonb)
            || (column.field.ty == Ty::Text && cell.starts_with(['[', '{']));
        match &column.field.ty {
            _ if is_json => Some(
                self.json(&serde_json::from_str(cell).unwrap_or(Value::Array(Vec::new())), "")
                    .to_string(),
            ),
            _ if column.field.allowed.is_some()
                || column.time_form(self.live.target).is_some()
                || column.as_time(self.live.target).is_some() =>
            {
                Some(cell.to_owned())
            }
            Ty::Text => Some(
                match cell.parse::<storewright::Owner>().ok().filter(|_| column.name() == "owner") {
                    Some(owner) => format!("{}:{}", owner.kind(), self.text(owner.id(), "")),
                    None => self.text(cell, column.name()),
                },
            ),
            Ty::Other(_) => {
                Some(cell.to_owned()).filter(|it| it.parse::<f64>().is_ok() || it == "{}")
            }
            Ty::Bytes => None,
            _ => Some(cell.to_owned()),
        }
    }

    fn text(&mut self, text: &str, name: &str) -> String {
        let is_label = words::is_label(text) && words::holds_labels(name);
        if text.is_empty()
            || is_label
            || uuid::Uuid::try_parse(text).is_ok()
            || self.kept.contains(&text.to_lowercase())
        {
            return text.to_owned();
        }
        let next = self.names.len() + 1;
        let number = self.names.entry(text.to_owned()).or_insert(next);
        if text.contains('@') { format!("x{number}@example.com") } else { format!("x{number}") }
    }

    fn json(&mut self, json: &Value, key: &str) -> Value {
        let is_a_speaker = |text: &String| {
            ["user", "assistant"]
                .iter()
                .any(|it| words::label_among(it, std::slice::from_ref(text)).is_some())
        };
        match json {
            Value::String(text) if !is_a_speaker(text) => self.text(text, key).into(),
            Value::Array(items) => items.iter().take(8).map(|it| self.json(it, key)).collect(),
            Value::Object(members) => {
                let members = members.iter().filter(|(key, _)| words::is_label(key));
                Value::Object(members.map(|(key, it)| (key.clone(), self.json(it, key))).collect())
            }
            Value::Number(_) if !words::holds_labels(key) => 0.into(),
            other => other.clone(),
        }
    }

    /// `json` with `text` for its words, if it has any.
    fn worded(&mut self, json: &Value, text: &str) -> Option<Value> {
        let mut scrubbed = self.json(json, "");
        *scrubbed.pointer_mut(&words_in(json)?)? = text.into();
        Some(scrubbed)
    }
}
