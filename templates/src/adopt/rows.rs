//! The app's own columns: those that hide rows, and those that an insert must fill.

use anyhow::Result;
use storewright_roles::{Kind, Mappable};

use super::answers::{ForRole, about, existing, flag, single};
use super::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Filler, Format, Job, Literal, Ty};
use crate::live::{self, Column};
use crate::shown::listed;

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
        let suspects: Vec<_> = unmapped.iter().copied().filter(|column| may_hide(column)).collect();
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

    pub(super) async fn fill_columns(&mut self, key: &'a Column) -> Result<()> {
        for flag in about(self.role, &self.answers.fill) {
            let (column, value) = flag.column_and_value(self.table)?;
            let filler = self.filler(column, value).await?;
            self.model.fields.push(Field { job: Job::Filled(filler), ..column.field.clone() });
            self.choose("fill", format!("`{}` gets {value:?}", column.name()));
        }
        let (required, others): (Vec<_>, _) =
            self.free().into_iter().partition(|it| it.is_required());
        required.into_iter().for_each(|column| self.ask_for_value(column));
        let ignored: Vec<_> = about(self.role, &self.answers.ignore).map(|it| &it.rest).collect();
        let (doubtful, others): (Vec<_>, _) = others.into_iter().partition(|column| {
            let is_ignored = ignored.iter().any(|name| name.eq_ignore_ascii_case(column.name()));
            self.may_repeat_owner(column) && !column.field.nullable && !is_ignored
        });
        doubtful.into_iter().for_each(|column| self.ask_if_it_has_the_owner(column));
        let others: Vec<_> = others.into_iter().filter(|column| !column.field.primary).collect();
        if !others.is_empty() {
            self.choose("untouched", listed(others.iter().map(|column| column.name())));
        }
        if !self.has_field(key) {
            self.model.fields.push(key.field.clone());
        }
        Ok(())
    }

    async fn filler(&self, column: &Column, value: &str) -> Result<Filler> {
        let (table, name) = (self.name(), column.name());
        if self.has_field(column) {
            misuse!("`{table}.{name}` is named for two jobs");
        }
        let unit = self.model.fields.iter().find_map(|field| match field.format() {
            Format::Epoch(unit) => Some(*unit),
            _ => None,
        });
        let filler = match value {
            "@owner" if self.holds_owner(column) => Ok(Filler::Owner),
            "@owner" => Err("its type is neither text nor that of the owner's id".to_owned()),
            _ => Filler::parse(value, &column.field, unit),
        };
        let filler = match filler {
            Ok(filler) => filler,
            Err(reason) => misuse!("`{table}.{name}` cannot be `{value}`: {reason}"),
        };
        if self.table.is_unique(column) && !matches!(filler, Filler::RandomUuid) {
            misuse!("`{table}.{name}` is unique, so one value cannot fill every row; try `@uuid`");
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

    fn ask_for_value(&mut self, column: &Column) {
        let (name, field) = (column.name(), &column.field);
        let (value, meaning) = match (&field.ty, &field.allowed) {
            _ if self.table.is_unique(column) => ("@uuid", "a new UUID".to_owned()),
            _ if self.may_repeat_owner(column) => ("@owner", "the owner's id".to_owned()),
            (ty, _) if ty.is_time() => ("@now", "the time of the insert".to_owned()),
            (_, Some(allowed)) => ("VALUE", format!("one of {}", listed(allowed))),
            (Ty::Json | Ty::Jsonb, _) => ("JSON", "such as [] or {}".to_owned()),
            _ => ("VALUE", "a constant, in a function that you can change".to_owned()),
        };
        let answers = [
            self.answer("fill", format!("{name}={value}"), &meaning),
            self.answer("column", format!("COLUMN={name}"), "it is one of the role's columns"),
        ];
        let table = self.name();
        self.ask(
            format!(
                "What do new rows get in `{table}.{name}`? It is required, and has no default."
            ),
            answers,
        );
    }
}

fn may_hide(column: &Column) -> bool {
    let field = &column.field;
    // SQLite's apps often keep a boolean as an integer.
    let is_flag =
        field.ty == Ty::Bool || field.allowed.as_ref().is_some_and(|all| *all == ["0", "1"]);
    !field.primary && (is_flag || words::may_hide(column.name()))
}
