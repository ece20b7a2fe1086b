//! The app's own columns that an insert must fill.

use anyhow::Result;
use serde::de::IgnoredAny;
use storewright_roles::Mappable;

use super::answers::about;
use super::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Filler, Format, Literal, Purpose, Ty, Unit};
use crate::live::{self, Column};
use crate::shown::listed;

/// The roles' columns in which many rows have one value.
const REPEATING: [&str; 4] = ["owner", "conversation", "role", "queue"];

impl<'a> Fitting<'a> {
    pub(super) async fn fill_columns(&mut self) -> Result<()> {
        for flag in about(self.role, &self.answers.fill) {
            let (column, value) = flag.column_and_value(self.table)?;
            let filler = self.filler(column, &self.field_to_fill(column), value).await?;
            self.fill(column, filler, "--fill");
        }
        let mut untouched = Vec::new();
        for column in self.free() {
            if self.table.around.trigger_fills(column.name()) && !column.has_default {
                self.leave_to_the_database(column);
                self.choose("default", format!("a trigger fills `{}`", column.name()));
            } else if self.role.mappable == Mappable::Shared
                && self.follows_the_apps_rows(column)?
            {
            } else if column.is_required() {
                self.ask_for_value(column);
            } else if !column.field.primary {
                untouched.push(column.name());
            }
        }
        if !untouched.is_empty() {
            self.choose("untouched", listed(untouched));
        }
        Ok(())
    }

    pub(super) fn fill(&mut self, column: &Column, filler: Filler, why: &str) {
        let mut field = self.field_to_fill(column);
        if matches!(filler, Filler::NowAs(_)) {
            field.ty = Ty::Text;
        }
        self.choose("fill", format!("`{}` gets {filler}, by {why}", column.name()));
        self.model.fields.push(Field { purpose: Purpose::Filled(filler), ..field });
    }

    pub(super) fn leave_to_the_database(&mut self, column: &Column) {
        self.model
            .fields
            .push(Field { purpose: Purpose::Named { defaulted: true }, ..column.field.clone() });
    }

    /// The present, in the form of the times that `column` has.
    pub(super) fn now(&self, column: &Column) -> Option<Filler> {
        if let Some(example) = column.time_form(self.live.target) {
            let rest = example[19..].trim_start_matches('.');
            let suffix = rest.trim_start_matches('0');
            let digits = rest.len() - suffix.len();
            let fraction = if digits == 0 { String::new() } else { format!("%.{digits}f") };
            let is_utc = suffix.chars().all(|c| "Z+:0".contains(c));
            return Some(Filler::NowAs(format!(
                "%F{}%T{fraction}{}",
                &example[10..11],
                if is_utc { suffix } else { "Z" }
            )));
        }
        let in_rows = column.samples.first().and_then(|it| Unit::of(it.parse().ok()?));
        let of_the_table = self.model.fields.iter().find_map(|field| match field.format() {
            Format::Epoch(unit) => Some(*unit),
            _ => None,
        });
        Filler::parse("@now", &self.field_to_fill(column), in_rows.or(of_the_table)).ok()
    }

    /// Where `--epoch` says that one of SQLite's date columns holds integers, so do the others.
    fn field_to_fill(&self, column: &Column) -> Field {
        let is_unseen = |column: &Column| column.is_unseen_date(self.live.target);
        let counts = |field: &Field| {
            field.ty.is_int() && self.table.column(&field.column).is_some_and(is_unseen)
        };
        match is_unseen(column) && self.model.fields.iter().any(counts) {
            true => Field { ty: Ty::I64, ..column.field.clone() },
            false => column.field.clone(),
        }
    }

    /// The other columns of a unique index by which a constant in `column` would refuse new rows.
    pub(super) fn must_differ_within(&self, column: &Column) -> Option<Vec<&'a str>> {
        let repeats = |field: &Field| match &field.purpose {
            Purpose::Holds(held, _) => REPEATING.contains(&held.name),
            Purpose::Filled(filler) => {
                !filler.is_fresh() && !matches!(filler, Filler::Now(_) | Filler::NowAs(_))
            }
            Purpose::Named { .. } => !field.primary,
        };
        let repeats = |name: &&str| {
            self.model.fields.iter().any(|field| field.column == *name && repeats(field))
        };
        self.table.unique_with(column).filter(|with| with.iter().all(repeats)).min_by_key(Vec::len)
    }

    async fn filler(&self, column: &Column, field: &Field, value: &str) -> Result<Filler> {
        let (table, name) = (self.name(), column.name());
        if self.has_field(column) {
            misuse!("`{table}.{name}` is named for two jobs");
        }
        let is_json = serde_json::from_str::<IgnoredAny>(value).is_ok();
        let filler = match (value, column.id_form()) {
            _ if column.checked_json && !is_json => {
                Err("it holds JSON, such as `[]` or `{}`".to_owned())
            }
            ("@owner", _) if self.holds_owner(column) => Ok(Filler::Owner),
            ("@owner", _) => Err("its type is neither text nor that of the owner's id".to_owned()),
            ("@uuid", Some(form)) => Ok(Filler::Id(form)),
            ("@now", _) => self.now(column).ok_or("it holds no time of a known unit".to_owned()),
            _ => Filler::parse(value, field, None),
        };
        let filler = match filler {
            Ok(filler) => filler,
            Err(reason) => misuse!("`{table}.{name}` cannot be `{value}`: {reason}"),
        };
        match (self.must_differ_within(column), &filler) {
            (None, _) | (_, Filler::Literal(Literal::Null)) => {}
            _ if filler.is_fresh() => {}
            (Some(with), Filler::Now(_) | Filler::NowAs(_)) if !with.is_empty() => {}
            (Some(with), _) => {
                misuse!(
                    "`{table}.{name}` is {}, so one value cannot fill every row",
                    unique(&with)
                );
            }
        }
        if let Some(reference) = &column.reference
            && !matches!(filler, Filler::Literal(Literal::Null) | Filler::Owner)
            && !self.live.has_row(reference, value).await?
        {
            let parent = live::shown(&reference.table);
            misuse!("`{table}.{name}` refers to `{parent}`, which has no row `{value}`");
        }
        Ok(filler)
    }

    fn holds_owner(&self, column: &Column) -> bool {
        let ty = &column.field.ty;
        let is_alike = |owner: &Field| owner.ty == *ty || (owner.ty.is_int() && *ty == Ty::I64);
        *ty == Ty::Text
            || (column.field.is_typed() && self.model.owner_field().is_some_and(is_alike))
    }

    /// Whether `column` is named for the kind of owner that the rows have by other means.
    pub(super) fn may_repeat_owner(&self, column: &Column) -> bool {
        let is_same_kind = words::owner_kind(column.name())
            .is_some_and(|kind| self.model.owner_kind() == Some(kind));
        is_same_kind && self.holds_owner(column)
    }

    pub(super) fn ask_for_value(&mut self, column: &Column) {
        let (table, name, field) = (self.name(), column.name(), &column.field);
        let question = format!("What do new rows get in `{table}.{name}`?");
        let takes_ids = column.id_form().is_some() || Filler::parse("@uuid", field, None).is_ok();
        let with =
            self.must_differ_within(column).filter(|with| with.is_empty() || !field.ty.is_time());
        if let Some(with) = with.as_ref().filter(|_| !takes_ids) {
            let text = format!(
                "{question} It is required and {}. If no answer fits, give it a default.",
                unique(with)
            );
            let taken =
                self.answer("column", format!("COLUMN={name}"), "it is one of the role's columns");
            return self.ask(text, [taken]);
        }
        let (value, meaning) = match (&field.ty, &field.allowed) {
            _ if with.is_some() => ("@uuid", "a new random id".to_owned()),
            _ if column.checked_json => ("JSON", "such as [] or {}".to_owned()),
            _ if self.may_repeat_owner(column) => ("@owner", "the owner's id".to_owned()),
            (ty, _) if ty.is_time() => ("@now", "the time of the insert".to_owned()),
            (_, Some(allowed)) => ("VALUE", format!("one of {}", listed(allowed))),
            (Ty::Json | Ty::Jsonb, _) => ("JSON", "such as [] or {}".to_owned()),
            _ => ("VALUE", "a constant, in a function that you can change".to_owned()),
        };
        let usual = commonest(&column.samples).or(field.allowed.iter().flatten().next());
        let usual = usual.filter(|it| {
            value == "VALUE" && words::is_label(it) && Filler::parse(it, field, None).is_ok()
        });
        let mut answers = Vec::from_iter(
            usual.map(|it| self.answer("fill", format!("{name}={it}"), "its commonest value")),
        );
        let why = if field.nullable {
            "The app always fills it."
        } else {
            "It is required, and has no default."
        };
        answers.extend(field.nullable.then(|| self.answer("ignore", name, "NULL")));
        answers.push(self.answer("fill", format!("{name}={value}"), &meaning));
        answers.extend(self.above.as_ref().map(|_| {
            self.answer("copy", format!("{name}=COLUMN"), "a value of the conversation's row")
        }));
        self.ask(format!("{question} {why}"), answers);
    }
}

pub(super) fn unique(with: &[&str]) -> String {
    match with {
        [] => "unique".to_owned(),
        _ => format!("unique together with {}", listed(with)),
    }
}

/// The value that comes most often, or the first of those.
pub(super) fn commonest<T: PartialEq>(values: &[T]) -> Option<&T> {
    values.iter().rev().max_by_key(|value| values.iter().filter(|other| other == value).count())
}
