//! The app's own columns that an insert must fill.

use anyhow::Result;
use serde::de::IgnoredAny;
use storewright_roles::Mappable;

use super::answers::about;
use super::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Filler, Format, Job, Literal, Ty};
use crate::live::{self, Column};
use crate::shown::listed;

/// The roles' columns in which many rows have one value.
const REPEATING: [&str; 4] = ["owner", "conversation", "role", "queue"];

impl<'a> Fitting<'a> {
    pub(super) async fn fill_columns(&mut self, key: &'a Column) -> Result<()> {
        for flag in about(self.role, &self.answers.fill) {
            let (column, value) = flag.column_and_value(self.table)?;
            let field = self.field_to_fill(column);
            let filler = self.filler(column, &field, value).await?;
            self.model.fields.push(Field { job: Job::Filled(filler), ..field });
            self.choose("fill", format!("`{}` gets {value:?}", column.name()));
        }
        let (required, others): (Vec<_>, _) =
            self.free().into_iter().partition(|it| it.is_required());
        required.into_iter().for_each(|column| self.ask_for_value(column));
        let ignored: Vec<_> = about(self.role, &self.answers.ignore).map(|it| &it.rest).collect();
        let mut untouched = Vec::new();
        for column in others.into_iter().filter(|column| !column.field.primary) {
            let is_ignored = ignored.iter().any(|name| name.eq_ignore_ascii_case(column.name()));
            let is_open = self.role.mappable == Mappable::Shared
                && !(is_ignored || column.field.nullable || column.computed);
            match self.must_differ_within(column) {
                _ if is_open && self.may_repeat_owner(column) => {
                    self.ask_if_it_has_the_owner(column)
                }
                Some(with) if is_open && !with.is_empty() => {
                    self.ask_if_its_default_varies(column, &with)
                }
                _ => untouched.push(column.name()),
            }
        }
        if !untouched.is_empty() {
            self.choose("untouched", listed(untouched));
        }
        if !self.has_field(key) {
            self.model.fields.push(key.field.clone());
        }
        Ok(())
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
    fn must_differ_within(&self, column: &Column) -> Option<Vec<&'a str>> {
        let repeats = |field: &Field| match &field.job {
            Job::Holds(held, _) => REPEATING.contains(&held.name),
            Job::Filled(filler) => !filler.is_fresh() && !matches!(filler, Filler::Now(_)),
            Job::Named { .. } => !field.primary,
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
        let unit = self.model.fields.iter().find_map(|field| match field.format() {
            Format::Epoch(unit) => Some(*unit),
            _ => None,
        });
        let is_json = serde_json::from_str::<IgnoredAny>(value).is_ok();
        let filler = match (value, column.id_form()) {
            _ if column.checked_json && !is_json => {
                Err("it holds JSON, such as `[]` or `{}`".to_owned())
            }
            ("@owner", _) if self.holds_owner(column) => Ok(Filler::Owner),
            ("@owner", _) => Err("its type is neither text nor that of the owner's id".to_owned()),
            ("@uuid", Some(form)) => Ok(Filler::Id(form)),
            _ => Filler::parse(value, field, unit),
        };
        let filler = match filler {
            Ok(filler) => filler,
            Err(reason) => misuse!("`{table}.{name}` cannot be `{value}`: {reason}"),
        };
        match (self.must_differ_within(column), &filler) {
            (None, _) | (_, Filler::Literal(Literal::Null)) => {}
            _ if filler.is_fresh() => {}
            (Some(with), Filler::Now(_)) if !with.is_empty() => {}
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
    fn may_repeat_owner(&self, column: &Column) -> bool {
        let is_same_kind = words::owner_kind(column.name())
            .is_some_and(|kind| self.model.owner_kind() == Some(kind));
        is_same_kind && self.model.parent().is_some() && self.holds_owner(column)
    }

    /// Its default would give every tenant's rows to one, or read a session that the store lacks.
    fn ask_if_it_has_the_owner(&mut self, column: &Column) {
        let (table, name) = (self.name(), column.name());
        let answers = [
            self.answer("fill", format!("{name}=@owner"), "yes"),
            self.answer("ignore", name, "no: they get its default"),
        ];
        self.ask(format!("Do new rows get their owner's id in `{table}.{name}`?"), answers);
    }

    fn ask_if_its_default_varies(&mut self, column: &Column, with: &[&str]) {
        let (table, name) = (self.name(), column.name());
        let answers = [self.answer("ignore", name, "yes")];
        let answers = Vec::from_iter(answers.into_iter().chain(self.as_position(column, with)));
        let text = format!(
            "Does the default of `{table}.{name}` differ from row to row? It is {}.",
            unique(with)
        );
        self.ask(text, answers);
    }

    /// The answer for a column that may number the rows of a conversation.
    fn as_position(&self, column: &Column, with: &[&str]) -> Option<(String, String)> {
        let fits =
            self.role.mappable == Mappable::Shared && column.field.ty.is_int() && !with.is_empty();
        let meaning =
            "it rises with time in a conversation, and the store may number on, with gaps";
        fits.then(|| self.answer("column", format!("seq={}", column.name()), meaning))
    }

    fn ask_for_value(&mut self, column: &Column) {
        let (table, name, field) = (self.name(), column.name(), &column.field);
        let question = format!("What do new rows get in `{table}.{name}`?");
        let taken =
            self.answer("column", format!("COLUMN={name}"), "it is one of the role's columns");
        let takes_ids = column.id_form().is_some() || Filler::parse("@uuid", field, None).is_ok();
        let with =
            self.must_differ_within(column).filter(|with| with.is_empty() || !field.ty.is_time());
        if let Some(with) = with.as_ref().filter(|_| !takes_ids) {
            let text = format!(
                "{question} It is required and {}. If no answer fits, give it a default.",
                unique(with)
            );
            let answers = Vec::from_iter(self.as_position(column, with).into_iter().chain([taken]));
            return self.ask(text, answers);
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
        let answers = [self.answer("fill", format!("{name}={value}"), &meaning), taken];
        self.ask(format!("{question} It is required, and has no default."), answers);
    }
}

fn unique(with: &[&str]) -> String {
    match with {
        [] => "unique".to_owned(),
        _ => format!("unique together with {}", listed(with)),
    }
}
