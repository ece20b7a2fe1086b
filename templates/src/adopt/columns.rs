//! Which of the table's columns holds each of the role's, and which must be added.

use anyhow::{Result, bail, ensure};
use storewright_roles::{self as roles, Kind, Mappable, Need};

use super::answers::{about, existing, value_for};
use super::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Format, Job, Ty};
use crate::live::Column;

/// Starts the name of a new column whose own name the app has taken.
const PREFIX: &str = "storewright_";

type Spec = &'static roles::Column;

impl<'a> Fitting<'a> {
    /// Keeps inference away from the columns that flags have other plans for.
    pub(super) fn reserve_named_columns(&mut self) -> Result<()> {
        let (role, answers, table) = (self.role, self.answers, self.table);
        for flag in about(role, &answers.column) {
            self.reserved.push(existing(table, flag.role_column()?.1)?.name());
        }
        for flags in [&answers.visible, &answers.internal, &answers.fill] {
            for flag in about(role, flags) {
                self.reserved.push(flag.column_and_value(table)?.0.name());
            }
        }
        for flag in about(role, &answers.owner) {
            let column = flag.rest.split_once(':').and_then(|(_, name)| table.column(name));
            self.reserved.extend(column.map(Column::name));
        }
        Ok(())
    }

    pub(super) fn match_columns(&mut self, key: &'a Column) -> Result<()> {
        let (role, answers) = (self.role, self.answers);
        for spec in role.columns.iter().filter(|spec| spec.kind != Kind::Owner) {
            let [named, added, left_out] = [&answers.column, &answers.add, &answers.without]
                .map(|flags| value_for(role, spec, flags));
            match (named?, added?, left_out?) {
                (None, None, None) if spec.kind == Kind::RowId => self.take_key(spec, key)?,
                (None, None, None) => self.infer(spec)?,
                (Some(name), None, None) if spec.kind == Kind::RowId && name == key.name() => {
                    self.take_key(spec, key)?;
                }
                _ if spec.kind == Kind::RowId => {
                    misuse!("`{}.id` is always the primary key, `{}`", role.name, key.name());
                }
                (Some(name), None, None) => {
                    self.take(spec, existing(self.table, name)?, "--column")?
                }
                (None, Some(name), None) => self.add(spec, name)?,
                (None, None, Some(_)) if !spec.is_needed() => self.choose(spec.name, "left out"),
                (None, None, Some(_)) => {
                    misuse!("`{}` cannot do without `{}`", role.name, spec.name)
                }
                _ => misuse!(
                    "`{}.{}` takes one of --column, --add and --without",
                    role.name,
                    spec.name
                ),
            }
        }
        self.refuse_idle_formats()
    }

    fn take_key(&mut self, spec: Spec, key: &'a Column) -> Result<()> {
        let (table, name) = (self.name(), key.name());
        ensure!(
            key.field.ty.holds(spec.kind),
            "the primary key `{table}.{name}` must be {}",
            spec.kind.field_types(),
        );
        ensure!(
            key.has_default || !key.field.ty.is_int(),
            "the primary key `{table}.{name}` is an integer that the database does not assign, and \
             the store cannot make one; give it a default",
        );
        let (format, maker) = match (key.has_default, key.id_form()) {
            (true, _) if key.field.ty.is_int() => {
                (Format::Usual, "the database assigns".to_owned())
            }
            (true, _) => (Format::Assigned, "the database assigns".to_owned()),
            (false, None) => (Format::Usual, "the store assigns".to_owned()),
            (false, Some(form)) => {
                (Format::Made(form), format!("gets {form} from a function that you can change"))
            }
        };
        self.model.fields.push(Field { job: Job::Holds(spec, format), ..key.field.clone() });
        self.choose(spec.name, format!("`{name}`: the primary key, which {maker}"));
        Ok(())
    }

    fn infer(&mut self, spec: Spec) -> Result<()> {
        let fitting: Vec<_> =
            self.free().into_iter().filter(|column| self.fits(spec, column)).collect();
        let added_earlier = [format!("{PREFIX}{}", spec.name), spec.name.to_owned()];
        let added_earlier =
            added_earlier.iter().find_map(|name| fitting.iter().find(|it| it.name() == name));
        match added_earlier.filter(|_| self.is_migrated()) {
            Some(column) => return self.take(spec, column, "its name"),
            None if self.is_the_stores_own(spec) => return self.add(spec, ""),
            None => {}
        }
        let (mut found, mut why) =
            (words::likeliest(spec.name, &fitting, Column::name), "its name");
        if spec.kind == Kind::Id {
            // Rows without an id are how the store tells the app's from its own.
            found.retain(|column| column.is_required());
        }
        let shared = self.role.mappable == Mappable::Shared;
        if found.is_empty() && shared && spec.name == "conversation" {
            let leads_on = |column: &&Column| {
                column
                    .reference
                    .as_ref()
                    .is_some_and(|reference| reference.table != self.table.name)
                    && super::owner::kind_of(column).is_none()
            };
            (found, why) = (fitting.iter().copied().filter(leads_on).collect(), "its foreign key");
        }
        match found[..] {
            [column] => return self.take(spec, column, why),
            // Only a shared table's `overflow` can stand in for an optional column.
            [] if spec.need == Need::Extra || (shared && !spec.is_needed()) => {}
            [] if !shared => return self.add(spec, ""),
            _ => self.ask_for_column(spec, &found, &fitting),
        }
        Ok(())
    }

    /// Whether the values are the store's bookkeeping, so that a column of the app's would
    /// mislead it however alike their names are.
    fn is_the_stores_own(&self, spec: Spec) -> bool {
        let dedups = self.role.mappable == Mappable::Shared || spec.need == Need::Nullable;
        match spec.kind {
            Kind::Count => spec.name != "revision",
            Kind::Token(_) | Kind::Seq | Kind::Overflow | Kind::Failure => true,
            _ => spec.name == "key" && dedups,
        }
    }

    /// Whether the store's migration has run here.
    pub(super) fn is_migrated(&self) -> bool {
        let prefix = format!("{}_sw_", self.table.name.name);
        self.table.indexes.iter().any(|index| index.name.starts_with(&prefix))
    }

    fn ask_for_column(&mut self, spec: Spec, likely: &[&'a Column], fitting: &[&'a Column]) {
        self.reserved.extend(likely.iter().map(|column| column.name()));
        let options = if likely.is_empty() { fitting } else { likely };
        let option = |column: &&Column| {
            self.answer("column", format!("{}={}", spec.name, column.name()), "")
        };
        let mut answers: Vec<_> = options.iter().map(option).collect();
        if !spec.is_needed() {
            answers.push(self.answer("without", spec.name, "none does"));
        } else if self.can_add(spec) {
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
            || !matches!(spec.kind, Kind::Speaker(_) | Kind::Content)
    }

    /// The type that `column` has as `spec`, if it can be that.
    fn type_as(&self, spec: Spec, column: &Column) -> Option<Ty> {
        let target = self.live.target;
        let has_unit = matches!(value_for(self.role, spec, &self.answers.epoch), Ok(Some(_)));
        let counted = (has_unit && column.is_unseen_date(target)).then_some(Ty::I64);
        let as_time = counted.or(column.as_time(target)).filter(|_| spec.kind == Kind::Time);
        Some(as_time.unwrap_or_else(|| column.field.ty.clone())).filter(|ty| ty.holds(spec.kind))
    }

    fn fits(&self, spec: Spec, column: &Column) -> bool {
        let is_other_key = column.field.primary && spec.name != "id";
        self.type_as(spec, column).is_some()
            && (column.field.nullable || !spec.takes_null())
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
        let mut field = Field { ty, ..column.field.clone() };
        let (format, detail) = self.format(spec, column, &field)?;
        field.job = Job::Holds(spec, format);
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
