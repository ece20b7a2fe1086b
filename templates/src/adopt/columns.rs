//! Which of the table's columns holds each of the role's, and which must be added.

use anyhow::{Result, bail};
use storewright::sql::Database;
use storewright_roles::{self as roles, Kind, Mappable, Need};

use super::answers::{about, existing, value_for};
use super::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Purpose, Ty};
use crate::live::Column;

/// Starts the name of a new column whose own name the app has taken.
const PREFIX: &str = "storewright_";

pub(super) type Spec = &'static roles::Column;

impl<'a> Fitting<'a> {
    /// Keeps inference away from the columns that flags have other plans for.
    pub(super) fn reserve_named_columns(&mut self) -> Result<()> {
        let (role, answers, table) = (self.role, self.answers, self.table);
        for flag in about(role, &answers.column) {
            self.reserved.push(existing(table, flag.role_column()?.1)?.name());
        }
        for flags in [&answers.visible, &answers.internal, &answers.fill, &answers.copy] {
            for flag in about(role, flags) {
                self.reserved.push(flag.column_and_value(table)?.0.name());
            }
        }
        for flag in about(role, &answers.ignore) {
            existing(table, &flag.rest)?;
        }
        for flag in about(role, &answers.owner) {
            let column = flag.rest.split_once(':').and_then(|(_, name)| table.column(name));
            self.reserved.extend(column.map(Column::name));
        }
        Ok(())
    }

    pub(super) fn match_columns(&mut self) -> Result<()> {
        for spec in self.role.columns.iter().filter(|spec| spec.kind != Kind::Owner) {
            if !self.follows_flags(spec)? {
                self.infer(spec)?;
            }
        }
        Ok(())
    }

    /// Does what the flags say of `spec`, and returns whether they say anything.
    pub(super) fn follows_flags(&mut self, spec: Spec) -> Result<bool> {
        let (role, answers) = (self.role, self.answers);
        let [named, added, left_out] = [&answers.column, &answers.add, &answers.without]
            .map(|flags| value_for(role, spec, flags));
        match (named?, added?, left_out?) {
            (None, None, None) => return Ok(false),
            (Some(name), None, None) => self.take(spec, existing(self.table, name)?, "--column")?,
            (None, Some(name), None) => self.add(spec, name)?,
            (None, None, Some(_)) if !spec.is_needed() => self.choose(spec.name, "left out"),
            (None, None, Some(_)) => misuse!("`{}` cannot do without `{}`", role.name, spec.name),
            _ => {
                misuse!("`{}.{}` takes one of --column, --add and --without", role.name, spec.name)
            }
        }
        Ok(true)
    }

    /// The free columns that could be `spec`.
    pub(super) fn fitting(&self, spec: Spec) -> Vec<&'a Column> {
        self.free().into_iter().filter(|column| self.fits(spec, column)).collect()
    }

    /// The column that the store's migration has added for `spec`.
    pub(super) fn added_earlier(&self, spec: Spec) -> Option<&'a Column> {
        let (names, fitting) =
            ([format!("{PREFIX}{}", spec.name), spec.name.to_owned()], self.fitting(spec));
        let added = names.iter().find_map(|name| fitting.iter().find(|it| it.name() == name));
        added.copied().filter(|_| self.is_migrated())
    }

    fn infer(&mut self, spec: Spec) -> Result<()> {
        match self.added_earlier(spec) {
            Some(column) => return self.take(spec, column, "its name"),
            None if self.is_the_stores_own(spec) => return self.add(spec, ""),
            None => {}
        }
        let mut found = words::likeliest(spec.name, &self.fitting(spec), Column::name);
        if spec.kind == Kind::Id {
            // Rows without an id are how the store tells the app's from its own.
            found.retain(|column| column.is_required());
        }
        match found[..] {
            [column] => return self.take(spec, column, "its name"),
            [] if spec.need == Need::Extra => {}
            [] => return self.add(spec, ""),
            _ => self.ask_for_column(spec, &found),
        }
        Ok(())
    }

    /// Whether the values are the store's bookkeeping, so that a column of the app's would
    /// mislead it however alike their names are.
    fn is_the_stores_own(&self, spec: Spec) -> bool {
        match spec.kind {
            Kind::Count => spec.name != "revision",
            Kind::Token(_) | Kind::Seq | Kind::Overflow | Kind::Failure => true,
            _ => spec.name == "key" && spec.need == Need::Nullable,
        }
    }

    /// Whether the store's migration has run here.
    pub(super) fn is_migrated(&self) -> bool {
        // A table of messages may have the suggested indexes and nothing else.
        let index = if self.role.mappable == Mappable::Shared { "key" } else { "" };
        let prefix = format!("{}_sw_{index}", self.table.name.name);
        self.table.indexes.iter().any(|index| index.name.starts_with(&prefix))
    }

    pub(super) fn ask_for_column(&mut self, spec: Spec, options: &[&'a Column]) {
        self.reserved.extend(options.iter().map(|column| column.name()));
        let option = |column: &&Column| {
            self.answer("column", format!("{}={}", spec.name, column.name()), "")
        };
        let mut answers: Vec<_> = options.iter().map(option).collect();
        if !spec.is_needed() {
            answers.push(self.answer("without", spec.name, "none does"));
        } else if self.role.mappable != Mappable::Shared {
            answers.push(self.answer("add", spec.name, "none does, so add one"));
        } else if answers.is_empty() {
            let types = format!("none has a type for {}", spec.kind.field_types());
            answers.push(self.answer("column", format!("{}=NAME", spec.name), &types));
        }
        let (table, name, about) = (self.name(), spec.name, spec.about);
        self.ask(format!("Which column of `{table}` is the `{name}` ({about})?"), answers);
    }

    /// The app's own rows would be unreadable with NULL in the others.
    fn can_add(&self, spec: Spec) -> bool {
        self.role.mappable != Mappable::Shared
            || !(matches!(spec.kind, Kind::Speaker(_) | Kind::Content | Kind::RowId)
                || spec.need == Need::Declared)
    }

    /// The type that `column` has as `spec`, if it can be that.
    fn type_as(&self, spec: Spec, column: &Column) -> Option<Ty> {
        let target = self.live.target;
        let has_unit = matches!(value_for(self.role, spec, &self.answers.epoch), Ok(Some(_)));
        let counted = (has_unit && column.is_unseen_date(target)).then_some(Ty::I64);
        let ty = match spec.kind {
            Kind::Time if self.time_form(column).is_some() => Ty::Text,
            Kind::Time => counted
                .or(column.as_time(target))
                .or(Some(column.field.ty.clone()).filter(|ty| *ty != Ty::Text))?,
            _ => column.field.ty.clone(),
        };
        Some(ty).filter(|ty| ty.holds(spec.kind))
    }

    /// The form in which the store must write a message's time, since the app sorts it as text.
    pub(super) fn time_form(&self, column: &Column) -> Option<String> {
        let is_empty_text = column.field.ty == Ty::Text
            && column.samples.is_empty()
            && self.live.target.database != Database::Sqlite;
        let usual = is_empty_text.then(|| "2026-01-31T09:30:00.000Z".to_owned());
        column
            .time_form(self.live.target)
            .or(usual)
            .filter(|_| self.role.mappable == Mappable::Shared)
    }

    pub(super) fn fits(&self, spec: Spec, column: &Column) -> bool {
        let is_other_key =
            column.field.primary && spec.name != "id" && self.role.mappable != Mappable::Shared;
        self.type_as(spec, column).is_some()
            && (column.field.nullable
                || !(spec.takes_null() || ["parent", "child"].contains(&spec.name)))
            && !is_other_key
            && !column.computed
    }

    pub(super) fn take(&mut self, spec: Spec, column: &'a Column, why: &str) -> Result<()> {
        let (table, name) = (self.name(), column.name());
        if self.has_field(column) {
            misuse!("`{table}.{name}` is named for two jobs");
        }
        let Some(ty) = self.type_as(spec, column) else {
            let types = spec.kind.field_types();
            bail!("`{table}.{name}` cannot be the `{}`, whose field must be {types}", spec.name);
        };
        let max_chars = column
            .max_chars
            .filter(|_| spec.kind == Kind::Content || spec.kind.max_bytes().is_some());
        let width = column.field.width.into_iter().chain(max_chars).min();
        let mut field = Field { ty, max_chars, width, ..column.field.clone() };
        let (format, detail) = self.format(spec, column, &field)?;
        field.purpose = Purpose::Holds(spec, format);
        self.model.fields.push(field);
        self.choose(spec.name, format!("`{name}`, by {why}{detail}"));
        Ok(())
    }

    /// Adds a column for `spec`, under a name of its own if `name` is empty.
    pub(super) fn add(&mut self, spec: Spec, name: &str) -> Result<()> {
        if !self.can_add(spec) {
            misuse!("`{}` cannot be added, since the app's own rows need it too", spec.name);
        }
        let is_taken = |name: &str| {
            self.table.column(name).is_some()
                || self.model.fields.iter().any(|field| field.column.eq_ignore_ascii_case(name))
        };
        let name = match name {
            "" if is_taken(spec.name) => format!("{PREFIX}{}", spec.name),
            "" => spec.name.to_owned(),
            name => name.to_owned(),
        };
        if is_taken(&name) || name.len() > 63 {
            let (table, role) = (self.name(), self.role.name);
            misuse!(
                "`{table}` cannot get a column `{name}`; give another, as in `--add {role}.{}=NAME`",
                spec.name
            );
        }
        // Rows that are there get 0 in a number that the store always writes, and otherwise NULL.
        let nullable = spec.takes_null() || !matches!(spec.kind, Kind::Count | Kind::Seq);
        self.model.fields.push(Field { nullable, ..Field::new(spec, &name, self.live.target) });
        self.choose(spec.name, format!("`{name}`, which the migration adds"));
        Ok(())
    }
}
