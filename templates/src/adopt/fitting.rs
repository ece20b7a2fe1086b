//! The state of fitting one role to one table.

use std::rc::Rc;

use anyhow::{Result, ensure};
use storewright_roles::{INBOUND, Mappable, OUTBOUND, TableDef};

use super::chat::ConversationTable;
use super::{Answer, Answers, Question, answers, words};
use crate::design::Model;
use crate::live::{self, Column, Live, ReadQuery, Table};
use crate::shown::{self, listed};

pub(super) struct Fitting<'a> {
    pub role: &'static TableDef,
    pub table: &'a Table,
    pub live: &'a Live,
    pub answers: &'a Answers,
    pub query: Option<&'a ReadQuery>,
    pub model: Model,
    /// The table whose rows are the conversations.
    pub above: Option<Rc<ConversationTable>>,
    pub questions: Vec<Question>,
    /// The columns that a flag or an open question has a claim on.
    pub reserved: Vec<&'a str>,
    /// Each thing that was settled, and how.
    choices: Vec<[String; 2]>,
}

impl<'a> Fitting<'a> {
    pub async fn of(
        role: &'static TableDef,
        table: &'a Table,
        live: &'a Live,
        (answers, query): (&'a Answers, Option<&'a ReadQuery>),
    ) -> Result<Self> {
        let model = Model::empty(role, table.name.clone());
        let (choices, questions, reserved) = (Vec::new(), Vec::new(), Vec::new());
        let mut fitting = Self {
            role,
            table,
            live,
            answers,
            query,
            model,
            above: None,
            choices,
            questions,
            reserved,
        };
        fitting.reserve_named_columns()?;
        match role.mappable {
            Mappable::Shared => fitting.fit_messages().await?,
            _ => fitting.fit_records().await?,
        }
        fitting.refuse_idle_formats()?;
        for column in &table.columns {
            let hides = fitting.model.chat.hidden.iter().any(|(name, _)| name == column.name());
            if (column.field.primary || hides) && !fitting.has_field(column) {
                fitting.model.fields.push(column.field.clone());
            }
        }
        fitting.note_references();
        // The app's columns in their order, and then the new ones.
        let place = |name: &str| table.columns.iter().position(|column| column.name() == name);
        fitting.model.fields.sort_by_key(|field| place(&field.column).unwrap_or(usize::MAX));
        Ok(fitting)
    }

    /// Fits any role but `messages`.
    async fn fit_records(&mut self) -> Result<()> {
        let (key, name) = (&self.table.primary_key, self.name());
        let advice = "Give it one, or leave this role on its built-in table";
        ensure!(!key.is_empty(), "`{name}` has no primary key. {advice}");
        ensure!(key.len() <= self.role.primary_key().len(), self.composite_key());
        answers::existing(self.table, &key[0])?;
        self.match_columns()?;
        self.find_owner().await?;
        self.fill_columns().await?;
        let is_queue = [INBOUND.name, OUTBOUND.name].contains(&self.role.name);
        if is_queue
            && (self.table.rows() > 0
                || self.table.columns.iter().any(|it| words::is_of_a_job(it.name())))
        {
            self.choose("warning", format!(
                "a worker of the app's that takes rows from `{name}` would run the store's again; if there is one, \
                 leave this role on its built-in table, and insert the app's job in the turn's transaction"
            ));
        }
        self.check_composite_key()
    }

    /// Where ids are each owner's own, the key may be the owner and the id.
    fn check_composite_key(&self) -> Result<()> {
        let is_key = |name: &&str| self.model.holder(name).is_some_and(|field| field.primary);
        let is_settled = self.table.primary_key.len() > 1 && self.questions.is_empty();
        ensure!(!is_settled || self.role.primary_key().iter().all(is_key), self.composite_key());
        Ok(())
    }

    fn composite_key(&self) -> String {
        let or = if self.role.primary_key().len() > 1 { ", or of its owner and id" } else { "" };
        format!(
            "`{}` has a composite primary key ({}), and a mapped table needs a key of one \
             column{or}. Give it one, or leave this role on its built-in table",
            self.name(),
            listed(&self.table.primary_key),
        )
    }

    fn note_references(&mut self) {
        for field in self.model.fields.clone() {
            let reference = self.table.column(&field.column).and_then(|it| it.reference.as_ref());
            let Some((held, reference)) = field.held().zip(reference) else { continue };
            self.model.referring.push(if held.name == "recipient" {
                "conversation"
            } else {
                held.name
            });
            self.model.referring.extend((held.name == "recipient").then_some("owner"));
            if reference.table != self.table.name {
                let (column, parent) = (&field.column, live::shown(&reference.table));
                self.choose(
                    "note",
                    format!("`{column}` refers to `{parent}`, whose rows the app must make"),
                );
            }
        }
    }

    pub fn print_choices(&self) {
        shown::out(format_args!("{} on `{}`", self.role.name, self.name()));
        shown::columns(self.choices.iter().cloned(), shown::out);
        shown::out("");
    }

    pub fn name(&self) -> String {
        live::shown(&self.table.name)
    }

    pub fn choose(&mut self, what: &str, how: impl Into<String>) {
        self.choices.push([format!("  {what}"), how.into()]);
    }

    pub fn ask(&mut self, text: String, answers: impl IntoIterator<Item = Answer>) {
        self.questions.push(Question { text, answers: answers.into_iter().collect() });
    }

    /// `--flag ROLE.rest`, and what it means.
    pub fn answer(&self, flag: &'static str, rest: impl AsRef<str>, meaning: &str) -> Answer {
        Answer::new(flag, format!("{}.{}", self.role.name, rest.as_ref()), meaning)
    }

    /// The same for `--flag ROLE=value`.
    pub fn assignment(&self, flag: &'static str, value: impl AsRef<str>, meaning: &str) -> Answer {
        Answer::new(flag, format!("{}={}", self.role.name, value.as_ref()), meaning)
    }

    pub fn is_ignored(&self, column: &Column) -> bool {
        answers::about(self.role, &self.answers.ignore)
            .any(|flag| flag.rest.eq_ignore_ascii_case(column.name()))
    }

    pub fn has_field(&self, column: &Column) -> bool {
        self.model.fields.iter().any(|field| field.column == column.name())
    }

    /// The columns that nothing has a claim on yet.
    pub fn free(&self) -> Vec<&'a Column> {
        let free =
            |column: &&Column| !self.has_field(column) && !self.reserved.contains(&column.name());
        self.table.columns.iter().filter(free).collect()
    }
}
