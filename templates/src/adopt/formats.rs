//! What a column's type leaves open: the unit of a time, whether text is JSON, and labels.

use anyhow::Result;
use serde::de::IgnoredAny;
use storewright::sql::Database;
use storewright_roles::{self as roles, Kind};

use super::answers::{about, at_most_one, value_for};
use super::{Fitting, words};
use crate::args::{Orm, misuse};
use crate::design::{Field, Format, Literal, Ty, Unit};
use crate::live::Column;
use crate::shown::listed;

pub(super) type Labels = Vec<(&'static str, Literal)>;

impl Fitting<'_> {
    /// How `column` holds `spec`, with a clause that says so.
    pub(super) fn format(
        &mut self,
        spec: &'static roles::Column,
        column: &Column,
        field: &Field,
    ) -> Result<(Format, String)> {
        let format = match spec.kind {
            Kind::Time if field.ty.is_int() => self.unit(spec, column)?.map(Format::Epoch),
            Kind::Time if field.ty == Ty::Text => self.time_form(column).map(Format::Like),
            Kind::Content if field.ty == Ty::Text => {
                let (format, form) = match self.holds_json(column)? {
                    true => (Format::Json, "JSON"),
                    false => (Format::Usual, "plain text"),
                };
                return Ok((format, format!("; {form} (--content)")));
            }
            kind if !kind.labels().is_empty() => Some(self.labels(spec, column)?)
                .filter(|labels| !labels.is_empty())
                .map(Format::Labels),
            _ => None,
        };
        let detail = match &format {
            Some(Format::Epoch(unit)) => format!("; {} since 1970 (--epoch)", unit.name),
            Some(Format::Like(example)) => format!("; text like `{example}`"),
            Some(Format::Labels(labels)) => {
                let pairs = labels.iter().map(|(name, value)| format!("{name} is {value}"));
                format!("; {} (--labels)", pairs.collect::<Vec<_>>().join(", "))
            }
            _ => self.remark_on_dates(column, field).to_owned(),
        };
        Ok((format.unwrap_or_default(), detail))
    }

    /// SQLite has no type for dates, so the app and the ORM may not write them alike.
    fn remark_on_dates(&self, column: &Column, field: &Field) -> &'static str {
        let target = self.live.target;
        match (target.database, target.orm, &field.ty) {
            (_, _, ty) if ty.is_time() && column.is_unseen_date(target) => {
                "; dates as text (--epoch)"
            }
            (Database::Sqlite, Orm::Diesel, Ty::Instant) => {
                "; where its dates have a `T`, Diesel writes a space, so order by `julianday`"
            }
            _ => "",
        }
    }

    /// A flag that changed nothing is a mistake, unless its column is still in question.
    pub(super) fn refuse_idle_formats(&self) -> Result<()> {
        let holder = |name: &str| self.model.holder(name);
        for flag in about(self.role, &self.answers.epoch) {
            let spec = flag.role_column()?.0;
            if spec.kind != Kind::Time || holder(spec.name).is_some_and(|field| !field.ty.is_int())
            {
                misuse!("--epoch is for a time that is an integer, and `{}` is not", spec.name);
            }
        }
        for flag in about(self.role, &self.answers.labels) {
            let spec = flag.role_column()?.0;
            if spec.kind.labels().is_empty() && spec.name != "sender" {
                misuse!("--labels is for a column of names, and `{}` is not", spec.name);
            }
        }
        let content = self.role.columns.iter().find(|spec| spec.kind == Kind::Content);
        let is_text =
            content.is_some_and(|spec| holder(spec.name).is_none_or(|it| it.ty == Ty::Text));
        if about(self.role, &self.answers.content).next().is_some() && !is_text {
            misuse!("--content is for a `content` that is text, and `{}` has none", self.name());
        }
        Ok(())
    }

    fn unit(&mut self, spec: &'static roles::Column, column: &Column) -> Result<Option<Unit>> {
        if let Some(name) = value_for(self.role, spec, &self.answers.epoch)? {
            let Some(unit) = Unit::ALL.into_iter().find(|unit| unit.name == name) else {
                misuse!("--epoch takes one of {}", listed(Unit::ALL.map(|unit| unit.name)));
            };
            return Ok(Some(unit));
        }
        let mut units = column.samples.iter().map(|text| text.parse().ok().and_then(Unit::of));
        let first = units.next().flatten().filter(|first| units.all(|unit| unit == Some(*first)));
        if first.is_none() {
            let answers = Unit::ALL
                .map(|unit| self.answer("epoch", format!("{}={}", spec.name, unit.name), ""));
            self.ask(
                format!("What does `{}.{}` count since 1970?", self.name(), column.name()),
                answers,
            );
        }
        Ok(first)
    }

    pub(super) fn holds_json(&self, column: &Column) -> Result<bool> {
        // A sample is only the start of a value.
        let is_json = |text: &String| match serde_json::from_str::<IgnoredAny>(text) {
            Ok(_) => true,
            Err(error) => error.is_eof() && text.len() > 4_000,
        };
        let samples = &column.samples;
        let structured = samples.iter().any(|text| text.starts_with(['"', '[', '{']));
        let by_name = samples.is_empty() && column.name().to_ascii_lowercase().ends_with("json");
        match at_most_one(self.role, "content", &self.answers.content)?
            .map(|flag| flag.rest.as_str())
        {
            Some("json") => Ok(true),
            Some("text") => Ok(false),
            Some(_) => misuse!("--content takes `text` or `json`"),
            None => {
                Ok(column.checked_json || by_name || (structured && samples.iter().all(is_json)))
            }
        }
    }

    fn labels(&mut self, spec: &'static roles::Column, column: &Column) -> Result<Labels> {
        let field = &column.field;
        let mut values = field.allowed.clone().unwrap_or_else(|| column.samples.clone());
        values.sort();
        values.dedup();
        let given = value_for(self.role, spec, &self.answers.labels)?;
        let mut labels = match given {
            Some(given) => self.given_labels(spec, given, field)?,
            None => guessed_labels(spec, field, &values),
        };
        let speaks = matches!(spec.kind, Kind::Speaker(_));
        if speaks && given.is_none() {
            self.complete_speakers(column, &values, &mut labels);
        }
        let has = |name: &str| labels.iter().any(|(known, _)| *known == name);
        let holds_names = matches!(field.ty, Ty::Text | Ty::Enum { .. });
        let can_hold = |name: &str| {
            has(name)
                || (holds_names
                    && field.allowed.as_ref().is_none_or(|all| all.iter().any(|it| it == name)))
        };
        let needed = if speaks { &["user", "assistant"] } else { spec.kind.labels() };
        // A stored label that matched no name may be the app's word for a name that is unmatched.
        let strange =
            values.iter().any(|value| labels.iter().all(|(_, known)| known.plain() != *value));
        let is_complete = needed.iter().all(|name| has(name));
        let unsure = given.is_none()
            && ((strange && !is_complete)
                || (speaks && leaves_speakers_open(column, &values, &labels)));
        if unsure || !needed.iter().all(|name| can_hold(name)) {
            self.ask_for_labels(spec, column, needed, (&values, &labels));
        }
        labels.retain(|(name, value)| *value != Literal::Text((*name).to_owned()));
        Ok(labels)
    }

    fn given_labels(
        &self,
        spec: &'static roles::Column,
        given: &str,
        field: &Field,
    ) -> Result<Labels> {
        let mut labels = Labels::new();
        for pair in given.split(',') {
            let parts = pair.split_once(':').and_then(|(name, value)| {
                Some((*spec.kind.labels().iter().find(|known| **known == name.trim())?, value))
            });
            let Some((name, value)) = parts else {
                misuse!(
                    "`{pair}` is not LABEL:VALUE, with a LABEL among {}",
                    listed(spec.kind.labels())
                );
            };
            let value = match Literal::parse(value, &Field { nullable: false, ..field.clone() }) {
                Ok(value) => value,
                Err(reason) => {
                    misuse!("`{}.{}` cannot be `{value}`: {reason}", self.name(), field.column)
                }
            };
            let is_read = !matches!(spec.kind, Kind::Status(_));
            if labels.iter().any(|(known, same)| *known == name || (is_read && *same == value)) {
                misuse!("in `{given}`, each label needs one value, of its own");
            }
            labels.push((name, value));
        }
        Ok(labels)
    }

    fn ask_for_labels(
        &mut self,
        spec: &roles::Column,
        column: &Column,
        needed: &[&str],
        (values, guessed): (&[String], &Labels),
    ) {
        let mut rest =
            values.iter().filter(|value| guessed.iter().all(|(_, it)| it.plain() != **value));
        let pair = |name: &&str| {
            let known = guessed.iter().find(|(known, _)| known == name).map(|(_, it)| it.plain());
            format!(
                "{name}:{}",
                known.or_else(|| rest.next().cloned()).as_deref().unwrap_or("VALUE")
            )
        };
        let likeliest = Vec::from_iter(needed.iter().map(pair)).join(",");
        let pairs = needed.iter().map(|name| format!("{name}:VALUE")).collect::<Vec<_>>().join(",");
        let others = spec.kind.labels().iter().filter(|name| !needed.contains(name));
        let more = Some(listed(others)).filter(|others| !others.is_empty());
        let more =
            more.map(|others| format!("also {others}, if they have one")).unwrap_or_default();
        let guess = (likeliest != pairs)
            .then(|| self.answer("labels", format!("{}={likeliest}", spec.name), "a guess"));
        let mut answers = Vec::from_iter(guess);
        answers.push(self.answer("labels", format!("{}={pairs}", spec.name), &more));
        answers.push(self.answer("column", format!("{}=NAME", spec.name), "it is another column"));
        answers.extend(
            (!spec.is_needed() && spec.name != "role")
                .then(|| self.answer("without", spec.name, "leave it alone")),
        );
        let seen = match values.len() {
            1..=12 => format!(" It has {}.", listed(values)),
            _ => String::new(),
        };
        let (table, name) = (self.name(), column.name());
        self.ask(
            format!("Which value of `{table}.{name}` stands for each `{}`?{seen}", spec.name),
            answers,
        );
    }
}

/// Whether `values` are too few or too many to tell how the app writes its two speakers.
fn leaves_speakers_open(column: &Column, values: &[String], labels: &Labels) -> bool {
    let is_respelled = labels.iter().any(|(name, value)| value.plain() != *name);
    let is_partial = column.has_more_rows && column.field.allowed.is_none();
    let is_unknown = values.is_empty() && !column.name().eq_ignore_ascii_case("role");
    ["user", "assistant"].into_iter().any(|name| {
        // An `agent` beside a `bot` is a person.
        let spellings = values.chunks(1).filter(|value| words::label_among(name, value).is_some());
        let is_missing = labels.iter().all(|(known, _)| *known != name);
        spellings.count() > 1 || (is_missing && (is_respelled || is_partial || is_unknown))
    })
}

pub(super) fn guessed_labels(
    spec: &'static roles::Column,
    field: &Field,
    values: &[String],
) -> Labels {
    let names = spec.kind.labels().iter().copied();
    if !matches!(field.ty, Ty::Text | Ty::Enum { .. }) {
        let speaker = words::speaker_if_true(&field.column);
        let truth =
            |name| Some((name, Literal::parse(&(speaker? == name).to_string(), field).ok()?));
        return names
            .filter(|name| ["user", "assistant"].contains(name))
            .filter_map(truth)
            .collect();
    }
    let value = |name| match spec.kind {
        // Nothing reads a status, so two names can share a value.
        Kind::Status(_) if name == "cancelled" => {
            words::label_among(name, values).or(words::label_among("dead", values))
        }
        _ => words::label_among(name, values),
    };
    names.filter_map(|name| Some((name, Literal::Text(value(name)?.clone())))).collect()
}
