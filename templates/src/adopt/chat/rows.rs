//! Sampled rows of messages, as a model reads them.

use std::collections::BTreeMap;

use serde_json::Value;
use storewright::sql::survey::strings;

use super::words_in;
use crate::design::{Format, Literal, Model, Speaker};
use crate::live::{Column, Table};

#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub model: &'a Model,
    pub table: &'a Table,
}

impl<'a> Rows<'a> {
    /// The column that holds the role's column `name`.
    pub fn column(self, name: &str) -> Option<&'a Column> {
        self.table.column(&self.model.holder(name)?.column)
    }

    /// The rows of each conversation, hidden or not, oldest first.
    pub fn threads(self) -> Vec<Vec<usize>> {
        let cell = |name, row| self.column(name).and_then(|column| column.cell(row));
        let mut threads = BTreeMap::<_, Vec<_>>::new();
        for row in 0..self.table.rows() {
            let mut people = ["sender", "recipient"]
                .map(|it| cell(it, row).filter(|_| self.column("recipient").is_some()));
            people.sort();
            threads.entry((cell("conversation", row), people)).or_default().push(row);
        }
        let number = |name, row| cell(name, row).and_then(|it| it.parse::<i128>().ok());
        let time = |row| cell("created_at", row).map(|it| it.replace('T', " "));
        for rows in threads.values_mut() {
            rows.sort_by_key(|&row| {
                (number("position", row), number("created_at", row), time(row), number("id", row))
            });
        }
        threads.into_values().collect()
    }

    /// The same without the hidden rows.
    pub fn shown_threads(self) -> Vec<Vec<usize>> {
        let mut threads = self.threads();
        threads.iter_mut().for_each(|rows| rows.retain(|row| self.hiding_column(*row).is_none()));
        threads.retain(|rows| !rows.is_empty());
        threads
    }

    /// The column that hides `row` from the agent.
    pub fn hiding_column(self, row: usize) -> Option<&'a str> {
        let has = |(name, value): &&(String, Literal)| {
            value.is(self.table.column(name).and_then(|it| it.cell(row)))
        };
        let marked = self.model.visible.iter().find(|it| !has(it)).or(self
            .model
            .chat
            .hidden
            .iter()
            .find(has));
        let role = self
            .column("role")
            .filter(|_| self.model.chat.hides_other_roles && self.label(row).is_none());
        marked.map(|(name, _)| name.as_str()).or(role.map(Column::name))
    }

    fn label(self, row: usize) -> Option<&'static str> {
        let Format::Labels(labels) = self.model.holder("role")?.format() else { return None };
        let cell = self.column("role")?.cell(row);
        labels.iter().find(|(_, value)| value.is(cell)).map(|(name, _)| *name)
    }

    /// Whether `row` can be one of `speaker`'s.
    pub fn is_from(self, speaker: Speaker, row: usize) -> bool {
        if let Some(role) = self.column("role") {
            return self.label(row).or(role.cell(row)) == Some(speaker.name());
        }
        let Some(Format::Shapes(shapes)) = self.model.holder("content").map(|it| it.format())
        else {
            return true;
        };
        let Some(json) = self.json(row) else { return false };
        let fits = |shape| {
            strings(shape, "").iter().all(|(at, text)| {
                *text == "{text}" || json.pointer(at).is_some_and(|it| it == text)
            })
        };
        shapes.iter().any(|(of, shape)| of.is_none_or(|it| it == speaker) && fits(shape))
    }

    fn json(self, row: usize) -> Option<Value> {
        serde_json::from_str(self.column("content")?.cell(row)?).ok()
    }

    /// What a person reads in `row`.
    pub fn words(self, row: usize) -> Option<String> {
        let words = match self
            .json(row)
            .filter(|_| !self.model.holder("content").is_some_and(|it| it.is_prose()))
        {
            Some(json) => json.pointer(&words_in(&json)?)?.as_str()?.to_owned(),
            None => self.column("content")?.cell(row)?.to_owned(),
        };
        Some(words).filter(|words| !words.is_empty())
    }
}
