//! What new messages get in the app's other columns, going by the app's own rows.

use anyhow::Result;
use heck::ToSnakeCase;
use serde_json::{Value, json};
use storewright::sql::survey::strings;

use super::shapes::shape_of;
use crate::adopt::answers::about;
use crate::adopt::fills::{commonest, unique};
use crate::adopt::{Fitting, words};
use crate::args::misuse;
use crate::design::{Copied, Field, Filler, Literal, Purpose, Speaker, Ty, Unit};
use crate::live::Column;
use crate::live::ddl::ColumnDefault;

const NULL: Filler = Filler::Literal(Literal::Null);

/// Where the rows of one speaker get a value.
#[derive(Clone, PartialEq)]
enum Source {
    Parent(String),
    Filled(Filler),
}

impl<'a> Fitting<'a> {
    pub(super) fn copy_as_told(&mut self) -> Result<()> {
        for flag in about(self.role, &self.answers.copy) {
            let (column, from) = flag.column_and_value(self.table)?;
            if self.has_field(column) {
                misuse!("`{}.{}` is named for two jobs", self.name(), column.name());
            }
            let from = Source::Parent(self.parent_field(from)?);
            self.give(column, [from.clone(), from], "--copy")?;
        }
        Ok(())
    }

    /// Gives `column` what the app gives it, or asks. Returns false if it is still open.
    pub(in crate::adopt) fn follows_the_apps_rows(&mut self, column: &'a Column) -> Result<bool> {
        let (rows, name) = (self.rows(), column.name());
        let shown = rows.shown_threads().concat();
        let is_always_filled =
            !shown.is_empty() && shown.iter().all(|row| column.cell(*row).is_some());
        let is_needed = column.is_required() || (is_always_filled && !column.has_default);
        if column.computed || (self.is_ignored(column) && !column.is_required()) {
            if is_needed && !column.computed {
                self.leave_to_the_database(column);
                self.choose(
                    "warning",
                    format!("the app always fills `{name}`, and new rows leave it NULL"),
                );
            }
            return Ok(self.has_field(column));
        }
        if let Some(with) = self.must_differ_within(column) {
            let is_constant = matches!(column.preset, ColumnDefault::Constant(_));
            if is_constant && !column.field.nullable {
                let text = format!(
                    "`{}.{name}` is {}, and its default is a constant. What is it?",
                    self.name(),
                    unique(&with)
                );
                self.ask(
                    text,
                    [self.answer("column", format!("COLUMN={name}"), "one of the role's columns")],
                );
                return Ok(true);
            }
            let fresh =
                column
                    .id_form()
                    .map(Filler::Id)
                    .or(Filler::parse("@uuid", &column.field, None).ok());
            let fresh = fresh
                .or(self.now(column).filter(|_| column.field.ty.is_time() && !with.is_empty()));
            match fresh.filter(|_| is_needed && column.reference.is_none()) {
                Some(filler) => self.fill(column, filler, "its unique index"),
                None if is_needed => self.ask_for_value(column),
                None => return Ok(false),
            }
            return Ok(true);
        }

        let own = Speaker::BOTH.map(|speaker| {
            let own =
                Vec::from_iter(shown.iter().copied().filter(|row| rows.is_from(speaker, *row)));
            if own.is_empty() { shown.clone() } else { own }
        });
        let is_id = words::is_id(name) || column.reference.is_some();
        let whole = self.in_conversation(column, &shown).filter(|_| is_needed || is_id);
        let owner = (self.may_repeat_owner(column) && !column.field.nullable && shown.is_empty())
            .then_some(Filler::Owner);
        let sources = match whole.map(Source::Parent).or(owner.map(Source::Filled)) {
            Some(source) => [Some(source.clone()), Some(source)],
            None if is_needed => {
                Speaker::BOTH.map(|speaker| self.source(column, speaker, &own[speaker as usize]))
            }
            None if column.has_default => {
                let usual = self.usual_instead_of_default(column, &shown).map(Source::Filled);
                [usual.clone(), usual]
            }
            // A value that only one speaker's rows have may be what ties them to a person.
            None => own.each_ref().map(|own| {
                Some(
                    self.in_conversation(column, own)
                        .filter(|_| is_id && !own.is_empty())
                        .map_or(Source::Filled(NULL), Source::Parent),
                )
            }),
        };
        match sources {
            [Some(Source::Filled(NULL)), Some(Source::Filled(NULL))] if !is_needed => {
                return Ok(false);
            }
            [Some(user), Some(assistant)] => {
                self.give(column, [user, assistant], "the app's rows")?
            }
            _ if is_needed => self.ask_for_value(column),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn give(&mut self, column: &Column, sources: [Source; 2], why: &str) -> Result<()> {
        let mut copies = Vec::new();
        for (speaker, source) in Speaker::BOTH.into_iter().zip(&sources) {
            let speaker = Some(speaker).filter(|_| sources[0] != sources[1]);
            if let (Source::Parent(from), true) = (source, speaker.is_some() || copies.is_empty()) {
                let whose = speaker.map(|it| format!(" in the {it}'s rows")).unwrap_or_default();
                self.choose(
                    "copy",
                    format!("`{}` gets {}{whose}, by {why}", column.name(), self.in_parent(from)),
                );
                copies.push(Copied { speaker, from: self.parent_field(from)? });
            }
        }
        match sources {
            [Source::Filled(user), Source::Filled(other)] if user != other => {
                self.fill(column, Filler::BySpeaker(Box::new([user, other])), why);
            }
            [Source::Filled(filler), _] | [_, Source::Filled(filler)]
                if filler != NULL || copies.is_empty() =>
            {
                self.fill(column, filler, why)
            }
            _ => self.model.fields.push(Field {
                purpose: Purpose::Named { defaulted: false },
                ..column.field.clone()
            }),
        }
        if let Some(field) = self.model.fields.last_mut() {
            field.copies = copies;
        }
        Ok(())
    }

    /// The column of the conversation's row that `column` repeats in `rows`.
    fn in_conversation(&self, column: &Column, rows: &[usize]) -> Option<String> {
        let above = self.above.as_ref().filter(|_| !column.field.ty.is_time())?;
        let is_id = |it: &Column| words::is_id(it.name()) || it.reference.is_some();
        let is_filled = !rows.is_empty() && rows.iter().all(|row| column.cell(*row).is_some());
        // Small numbers agree by chance, so another name needs more: a key to the same table, or a
        // person's id in the column of a sender.
        let is_akin = |it: &Column| match (&column.reference, &it.reference) {
            (Some(own), Some(theirs)) => own.table == theirs.table,
            _ => {
                !column.field.ty.is_int()
                    || (words::owner_kind(it.name()).is_some()
                        && !words::likeliest("sender", &[column], Column::name).is_empty())
            }
        };
        let candidates = above.table.columns.iter().filter(|it| {
            let is_named = it.name().to_snake_case() == column.name().to_snake_case();
            let is_a_total = words::is_a_measure(it.name())
                || words::is_a_later_time(it.name())
                || it.name().to_lowercase().contains("creat");
            let can_hold = column.field.nullable || !it.field.nullable || is_filled;
            let is_likely = if is_named {
                !is_a_total && (is_filled || is_id(column))
            } else {
                is_filled && is_id(column) && is_id(it) && is_akin(it)
            };
            it.name() != above.key
                && can_hold
                && is_likely
                && above.repeats(column, it, rows.iter().copied())
        });
        candidates.min_by_key(|it| it.name() != column.name()).map(|it| it.name().to_owned())
    }

    /// What `speaker`'s rows, of which `rows` are samples, get in a column that needs a value.
    fn source(&self, column: &Column, speaker: Speaker, rows: &[usize]) -> Option<Source> {
        if let Some(from) = self.in_conversation(column, rows) {
            return Some(Source::Parent(from));
        }
        let (field, name) = (&column.field, column.name());
        let cells = Vec::from_iter(rows.iter().filter_map(|row| column.cell(*row)));
        let same = cells.first().copied().filter(|first| cells.iter().all(|it| it == first));
        let parsed = |text: &str| Filler::parse(text, field, None).ok();
        let owner = self.rows().column("owner");
        let repeats_owner =
            owner.is_some_and(|owner| rows.iter().all(|row| owner.cell(*row) == column.cell(*row)));
        let is_epoch = field.ty.is_int()
            && !cells.is_empty()
            && cells.iter().all(|it| it.parse().ok().and_then(Unit::of).is_some());
        let is_id = words::is_id(name) || column.reference.is_some();
        let is_json = matches!(field.ty, Ty::Json | Ty::Jsonb)
            || column.checked_json
            || (!cells.is_empty()
                && cells.iter().all(|it| it.starts_with(['[', '{']) && field.ty == Ty::Text));
        // The type of a sender goes with its id.
        let sender =
            name.strip_suffix("_type").and_then(|stem| self.table.column(&format!("{stem}_id")));
        let filler = match &field.ty {
            _ if speaker == Speaker::Assistant
                && field.nullable
                && (is_id || sender.is_some_and(|it| it.field.nullable)) =>
            {
                Some(NULL)
            }
            _ if is_id && repeats_owner => Some(Filler::Owner),
            _ if is_id && self.may_repeat_owner(column) && speaker == Speaker::User => {
                Some(Filler::Owner)
            }
            // If all of the assistant's rows share an id, that is the assistant's. The user's rows
            // may share one only because the sample is small.
            _ if is_id => same
                .filter(|_| {
                    speaker == Speaker::Assistant
                        || column.samples.iter().all(|it| Some(&**it) == same)
                            && self.rows().threads().len() > 1
                })
                .and_then(parsed),
            ty if ty.is_time() || is_epoch || column.time_form(self.live.target).is_some() => {
                self.now(column)
            }
            _ if is_json => self.around_words(column, rows).or_else(|| {
                let is_list = cells.first().map_or(name.ends_with('s'), |it| it.starts_with('['));
                let is_plain = |it: &&str| {
                    serde_json::from_str(it).is_ok_and(|json| strings(&json, "").is_empty())
                };
                let settings = same.filter(is_plain).filter(|it| !it.contains(char::is_numeric));
                parsed(settings.unwrap_or(if is_list { "[]" } else { "{}" }))
            }),
            Ty::Text
                if !rows.is_empty()
                    && rows
                        .iter()
                        .all(|row| column.cell(*row) == self.rows().words(*row).as_deref()) =>
            {
                Some(Filler::Words(json!("{text}")))
            }
            Ty::Other(declared) if declared.ends_with(']') => parsed("{}"),
            Ty::Bool => parsed(commonest(&cells).unwrap_or(&"false")),
            Ty::Int { .. } if words::holds_labels(name) || field.allowed.is_some() => {
                same.and_then(parsed)
            }
            Ty::Int { .. } | Ty::Float { .. } => parsed("0"),
            Ty::Other(declared)
                if ["numeric", "decimal"]
                    .iter()
                    .any(|it| declared.to_lowercase().starts_with(it)) =>
            {
                parsed("0")
            }
            Ty::Text | Ty::Enum { .. } => {
                let is_chosen = words::holds_labels(name)
                    || field.allowed.is_some()
                    || column.samples.len() > 1;
                same.filter(|it| it.is_empty() || (is_chosen && words::is_label(it)))
                    .and_then(parsed)
            }
            _ => None,
        };
        filler.map(Source::Filled)
    }

    /// The JSON of a column that repeats the words of each of `rows`.
    fn around_words(&self, column: &Column, rows: &[usize]) -> Option<Filler> {
        let with_words = |row: &usize| {
            let (json, words) =
                (serde_json::from_str::<Value>(column.cell(*row)?).ok()?, self.rows().words(*row)?);
            let repeats = strings(&json, "").iter().any(|(_, text)| *text == words);
            repeats.then_some(json)
        };
        shape_of(&rows.iter().map(with_words).collect::<Option<Vec<_>>>()?).map(Filler::Words)
    }

    /// The value that the app writes over the column's default, such as `done` over `pending`.
    fn usual_instead_of_default(&self, column: &Column, rows: &[usize]) -> Option<Filler> {
        let (ColumnDefault::Constant(default), field) = (&column.preset, &column.field) else {
            return None;
        };
        let default = Literal::parse(default, field).ok()?;
        let cell = column.cell(*rows.first()?)?;
        let is_label =
            field.ty == Ty::Bool || (words::holds_labels(column.name()) && words::is_label(cell));
        let is_hidden = self.model.chat.hidden.contains(&(field.column.clone(), default.clone()));
        let is_usual = rows.iter().all(|row| column.cell(*row) == Some(cell)) || is_hidden;
        Filler::parse(cell, field, None)
            .ok()
            .filter(|_| is_label && is_usual && !default.is(Some(cell)))
    }
}
