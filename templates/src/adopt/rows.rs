//! The app's own columns that hide rows.

use anyhow::Result;
use storewright_roles::{Kind, Mappable};

use super::answers::{ForRole, about, existing, flag, single};
use super::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Job, Literal, Ty};
use crate::live::{Column, Table};

impl<'a> Fitting<'a> {
    pub(super) fn mark_rows(&mut self) -> Result<()> {
        let (role, answers) = (self.role, self.answers);
        let marks = [&answers.visible, &answers.ignore, &answers.internal, &answers.no_internal];
        if role.mappable != Mappable::Shared {
            if marks.iter().any(|flags| about(role, flags).next().is_some()) {
                misuse!("the app can neither hide nor mark rows of `{}`", role.name);
            }
            return Ok(());
        }
        let unmapped: Vec<_> =
            self.table.columns.iter().filter(|column| !self.has_field(column)).collect();
        let mut settled = Vec::new();
        for flag in about(role, &answers.visible) {
            let (column, value) = self.marker(flag, &unmapped)?;
            if settled.contains(&column.name()) {
                misuse!("--visible takes one value for `{}`", column.name());
            }
            self.choose("visible", format!("only rows where `{}` is {value}", column.name()));
            self.model.visible.push((column.name().to_owned(), value));
            self.model
                .fields
                .push(Field { job: Job::Named { defaulted: false }, ..column.field.clone() });
            settled.push(column.name());
        }
        for flag in about(role, &answers.ignore) {
            settled.push(existing(self.table, &flag.rest)?.name());
        }
        let suspects: Vec<_> =
            unmapped.iter().copied().filter(|column| may_hide(self.table, column)).collect();
        for column in suspects.iter().filter(|column| !settled.contains(&column.name())) {
            self.ask_if_it_hides(column);
        }
        if role.columns.iter().any(|spec| matches!(spec.kind, Kind::Speaker(_))) {
            self.mark_internal_rows(&unmapped, &suspects)?;
        }
        Ok(())
    }

    fn marker(&self, flag: &ForRole, unmapped: &[&Column]) -> Result<(&'a Column, Literal)> {
        let (column, value) = flag.column_and_value(self.table)?;
        let (table, name) = (self.name(), column.name());
        if unmapped.iter().all(|other| other.name() != name) {
            misuse!("`{table}.{name}` is named for two jobs");
        }
        match Literal::parse(value, &column.field) {
            Ok(value) => Ok((column, value)),
            Err(reason) => misuse!("`{table}.{name}` cannot be `{value}`: {reason}"),
        }
    }

    fn ask_if_it_hides(&mut self, column: &'a Column) {
        let (name, field) = (column.name(), &column.field);
        let values = match (&field.ty, &field.allowed) {
            (Ty::Bool, _) => vec!["false".to_owned(), "true".to_owned()],
            (_, Some(allowed)) => allowed.iter().take(6).cloned().collect(),
            (Ty::Int { .. } | Ty::Text, _) => vec!["VALUE".to_owned()],
            _ => Vec::new(),
        };
        let values = values.into_iter().chain(field.nullable.then(|| "null".to_owned()));
        let reads =
            |value| self.answer("visible", format!("{name}={value}"), "yes: read only such rows");
        let answers: Vec<_> =
            values.map(reads).chain([self.answer("ignore", name, "no")]).collect();
        self.ask(format!("Does `{}.{name}` hide rows from the agent?", self.name()), answers);
        self.reserved.push(name);
    }

    fn mark_internal_rows(&mut self, unmapped: &[&Column], suspects: &[&Column]) -> Result<()> {
        let (role, answers) = (self.role, self.answers);
        let unmarked = about(role, &answers.no_internal).next().is_some();
        match (single(role, "internal", &answers.internal)?, unmarked) {
            (Some(_), true) => {
                misuse!("`{}` takes --internal or --no-internal, not both", role.name)
            }
            (None, true) => self.choose("internal", "system and tool rows get no mark"),
            (Some(flag), false) => {
                let (column, value) = self.marker(flag, unmapped)?;
                let marker = (column.name().to_owned(), value);
                if self.model.visible.contains(&marker) {
                    misuse!("--internal needs another value than --visible has for `{}`", marker.0);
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
                    format!("system and tool rows get {} in `{}`", marker.1, marker.0),
                );
                self.model.internal = Some(marker);
            }
            (None, false) => {
                let hides = "the app hides rows with this value";
                let marks = suspects.iter().filter_map(|column| match column.field.ty {
                    Ty::Bool | Ty::Int { .. } | Ty::Text | Ty::Enum { .. } => Some(column.name()),
                    _ => None,
                });
                let mut marks: Vec<_> = marks.collect();
                marks.extend(marks.is_empty().then_some("NAME"));
                let mark = |name: &&str| self.answer("internal", format!("{name}=VALUE"), hides);
                let unmarked =
                    (flag("no-internal", role.name), "no user sees them, or all may".to_owned());
                let text = format!(
                    "Where do system and tool rows go? The store writes them to `{}`, where the app \
                     may show them to its users.",
                    self.name(),
                );
                self.ask(text, marks.iter().map(mark).chain([unmarked]).collect::<Vec<_>>());
            }
        }
        Ok(())
    }
}

fn may_hide(table: &Table, column: &Column) -> bool {
    let (field, samples) = (&column.field, &column.samples);
    // Apps on SQLite and MySQL often keep a boolean as an integer.
    let is_bit =
        samples.iter().any(|it| it == "0") && samples.iter().all(|it| it == "0" || it == "1");
    let is_id = column.reference.is_some()
        || words::is_id(column.name())
        || table.unique_with(column).next().is_some();
    let is_flag = field.ty == Ty::Bool
        || field.allowed.as_ref().is_some_and(|all| *all == ["0", "1"])
        || (field.ty.is_int() && !is_id && (is_bit || column.stated_width == Some(1)));
    !field.primary && (is_flag || words::may_hide(column.name()))
}
