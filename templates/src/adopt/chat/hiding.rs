//! The app's own columns and values that hide rows.

use anyhow::Result;

use crate::adopt::answers::{ForRole, about, at_most_one};
use crate::adopt::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Format, Literal, Purpose, Ty};
use crate::live::Column;

impl<'a> Fitting<'a> {
    /// The columns that show a row with one value only.
    pub(super) fn find_flags(&mut self) -> Result<()> {
        for flag in about(self.role, &self.answers.visible) {
            let (column, value) = self.marker(flag)?;
            if self.has_field(column) {
                misuse!("`{}.{}` is named for two jobs", self.name(), column.name());
            }
            self.show_only(column, value, "--visible");
        }
        let internal = at_most_one(self.role, "internal", &self.answers.internal)?;
        let marked = internal.map(|flag| self.marker(flag)).transpose()?;
        let unclaimed = self
            .free()
            .into_iter()
            .chain(marked.iter().map(|(it, _)| *it).filter(|it| !self.has_field(it)));
        for column in
            Vec::from_iter(unclaimed.filter(|it| !self.is_ignored(it) && !it.field.primary))
        {
            let (field, name) = (&column.field, column.name());
            let is_bit =
                field.ty.is_int() && column.samples.iter().all(|it| it == "0" || it == "1");
            let is_date = field.nullable
                && (field.ty.is_time()
                    || name.to_lowercase().ends_with("at")
                    || name.ends_with(" on"));
            let truth = |set: bool| Literal::parse(&set.to_string(), field).ok();
            match words::shows_if_set(name) {
                Some(false) if is_date => self.show_only(column, Literal::Null, "its name"),
                // NULL is as good as false there.
                Some(false) if field.nullable && (field.ty == Ty::Bool || is_bit) => {
                    truth(true).into_iter().for_each(|set| self.hide(column, set, "its name"));
                }
                Some(shows) if field.ty == Ty::Bool || is_bit => {
                    let is_used = column.cells.is_empty()
                        || (0..self.table.rows())
                            .any(|row| Literal::Bool(shows).is(column.cell(row)));
                    truth(shows)
                        .filter(|_| is_used)
                        .into_iter()
                        .for_each(|it| self.show_only(column, it, "its name"));
                }
                _ if self.filters_by(name) && (field.ty == Ty::Bool || is_date) => {
                    self.ask_if_it_hides(column)
                }
                _ => {}
            }
        }
        self.mark_internal_rows(marked)
    }

    /// Whether the app's query has a condition on the column.
    fn filters_by(&self, column: &str) -> bool {
        let words = self.query.iter().flat_map(|query| &query.words);
        let conditions =
            words.skip_while(|word| *word != "where").take_while(|word| *word != "order");
        let is_told = about(self.role, &self.answers.hidden)
            .any(|it| it.rest.starts_with(&format!("{column}=")));
        !is_told && conditions.into_iter().any(|word| word.eq_ignore_ascii_case(column))
    }

    /// The values that hide a row, or say that it is an event and no message.
    pub(super) fn find_hiding_values(&mut self) -> Result<()> {
        for flag in about(self.role, &self.answers.hidden) {
            let (column, value) = self.marker(flag)?;
            self.hide(column, value, "--hidden");
        }
        let role = self.model.holder("role").and_then(|field| self.table.column(&field.column));
        let labelled = self
            .free()
            .into_iter()
            .filter(|it| words::holds_labels(it.name()) && !self.is_ignored(it));
        let is_status = |it: &&Column| {
            !["channel", "source", "model"]
                .iter()
                .any(|word| it.name().to_lowercase().contains(word))
        };
        for column in Vec::from_iter(labelled.filter(is_status).chain(role)) {
            let mut values = column.field.allowed.clone().unwrap_or_else(|| column.samples.clone());
            values.sort();
            values.dedup();
            // If every sampled row has such a value, it does not mean that a row is hidden.
            if column.samples.is_empty() || column.samples.iter().any(|it| !words::hides(it)) {
                let hiding = values.into_iter().filter(|value| words::hides(value));
                hiding.for_each(|value| self.hide(column, Literal::Text(value), "its name"));
            }
        }
        let Some(role) = role else { return Ok(()) };
        if role.cells.contains(&None) {
            self.hide(role, Literal::Null, "its rows");
        }
        if let Some(Format::Labels(labels)) =
            self.model.holder("role").map(Field::format).filter(|_| role.field.ty.is_int())
        {
            let is_other = |value: &String| labels.iter().all(|(_, known)| !known.is(Some(value)));
            if role.samples.iter().any(is_other) {
                self.model.chat.hides_other_roles = true;
                self.choose(
                    "hidden",
                    format!(
                        "rows with any other `{}`, which are taken for events (--labels)",
                        role.name()
                    ),
                );
            }
        }
        Ok(())
    }

    fn show_only(&mut self, column: &Column, value: Literal, why: &str) {
        self.choose(
            "visible",
            format!("only rows where `{}` is {value}, by {why} (--ignore)", column.name()),
        );
        self.model.visible.push((column.name().to_owned(), value));
        self.model
            .fields
            .push(Field { purpose: Purpose::Named { defaulted: false }, ..column.field.clone() });
    }

    /// Its field comes with whatever fills it.
    fn hide(&mut self, column: &Column, value: Literal, why: &str) {
        let marker = (column.name().to_owned(), value);
        if !self.model.chat.hidden.contains(&marker) {
            self.choose("hidden", format!("rows where `{}` is {}, by {why}", marker.0, marker.1));
            self.model.chat.hidden.push(marker);
        }
    }

    fn marker(&self, flag: &ForRole) -> Result<(&'a Column, Literal)> {
        let (column, value) = flag.column_and_value(self.table)?;
        match Literal::parse(value, &column.field) {
            Ok(value) => Ok((column, value)),
            Err(reason) => {
                misuse!("`{}.{}` cannot be `{value}`: {reason}", self.name(), column.name())
            }
        }
    }

    fn ask_if_it_hides(&mut self, column: &'a Column) {
        let name = column.name();
        let values: &[_] = if column.field.ty == Ty::Bool { &["false", "true"] } else { &["null"] };
        let reads =
            |value| self.answer("visible", format!("{name}={value}"), "yes: read only such rows");
        let answers =
            Vec::from_iter(values.iter().map(reads).chain([self.answer("ignore", name, "no")]));
        self.ask(
            format!(
                "Does `{}.{name}` hide rows from the agent? The app's query asks for it.",
                self.name()
            ),
            answers,
        );
        self.reserved.push(name);
    }

    fn mark_internal_rows(&mut self, marked: Option<(&'a Column, Literal)>) -> Result<()> {
        let Some((column, value)) = marked else { return Ok(()) };
        let marker = (column.name().to_owned(), value);
        if about(self.role, &self.answers.no_internal).next().is_some() {
            misuse!("`{}` takes --internal or --no-internal, not both", self.role.name);
        }
        if self.model.visible.contains(&marker) {
            misuse!("--internal needs another value than --visible has for `{}`", marker.0);
        }
        if self.model.fields.iter().any(|it| it.column == marker.0 && it.held().is_some()) {
            misuse!("`{}.{}` is named for two jobs", self.name(), marker.0);
        }
        if !self.has_field(column) {
            if column.is_required() {
                misuse!(
                    "the other rows need a value for `{}` too; give it with --visible",
                    marker.0
                );
            }
            self.model.fields.push(column.field.clone());
        }
        self.choose(
            "internal",
            format!("system and tool messages get rows with {} in `{}`", marker.1, marker.0),
        );
        self.model.internal = Some(marker);
        Ok(())
    }
}
