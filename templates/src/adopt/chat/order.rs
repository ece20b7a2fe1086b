//! What orders the messages, and what tells them apart.

use anyhow::{Result, bail, ensure};

use super::{Rows, spec};
use crate::adopt::answers::{existing, value_for};
use crate::adopt::{Fitting, words};
use crate::args::misuse;
use crate::design::{Field, Format, Purpose, Unit};
use crate::live::Column;
use crate::live::ddl::ColumnDefault;

impl<'a> Fitting<'a> {
    pub(super) fn rows(&self) -> Rows<'_> {
        Rows { model: &self.model, table: self.table }
    }

    pub(super) fn find_order(&mut self) -> Result<()> {
        let has_time = self.find_time()?;
        self.find_position()?;
        self.find_id()?;
        let counts = self.model.holder("id").is_none_or(|id| id.ty.is_int());
        if !(has_time || counts || self.model.holder("position").is_some()) {
            let answers = [
                self.answer("column", "created_at=NAME", "a time"),
                self.answer("column", "position=NAME", "a counter"),
                self.answer("add", "created_at", "nothing, so add a time"),
            ];
            self.ask(format!("What orders the rows of `{}`?", self.name()), answers);
        }
        Ok(())
    }

    /// Returns whether there is one, or a question about it.
    fn find_time(&mut self) -> Result<bool> {
        let spec = spec("created_at")?;
        if self.follows_flags(spec)? {
            return Ok(self.model.holder(spec.name).is_some());
        }
        let mut fitting = self.fitting(spec);
        fitting.retain(|column| !column.is_unused() || column.name() == spec.name);
        let (mut found, mut why) =
            (words::likeliest(spec.name, &fitting, Column::name), "its name");
        if found.is_empty() {
            let counts_time = |text: &String| text.parse().ok().and_then(Unit::of).is_some();
            let is_time = |it: &Column| match it.field.ty.is_int() {
                true => {
                    !it.samples.is_empty()
                        && it.samples.iter().all(counts_time)
                        && !words::is_id(it.name())
                }
                false => it.field.ty.is_time() || !it.samples.is_empty(),
            };
            fitting.retain(|it| {
                is_time(it) && !it.field.primary && !words::is_a_later_time(it.name())
            });
            (found, why) = (fitting, "its values");
        }
        match found[..] {
            [] => return Ok(false),
            [column] => self.take(spec, column, why)?,
            _ => self.ask_for_column(spec, &found),
        }
        Ok(true)
    }

    /// The counter of the app's that `--column messages.seq=NAME` names, where no `key` goes with it.
    pub(super) fn seq_as_position(&self) -> Result<Option<&'a Column>> {
        let (role, key) = (self.role, spec("key")?);
        let has_key = value_for(role, key, &self.answers.column)?.or(value_for(
            role,
            key,
            &self.answers.add,
        )?);
        let named = value_for(role, spec("seq")?, &self.answers.column)?;
        named
            .filter(|_| has_key.is_none() && !self.is_migrated())
            .map(|it| existing(self.table, it))
            .transpose()
    }

    fn find_position(&mut self) -> Result<()> {
        let spec = spec("position")?;
        if !self.follows_flags(spec)? {
            let told = self.seq_as_position()?.map(|column| (column, "--column"));
            let Some((column, why)) = told.or_else(|| self.likeliest_position()) else {
                return Ok(());
            };
            self.take(spec, column, &format!("{why}; it orders the rows"))?;
        }
        let Some(column) = self.rows().column("position") else { return Ok(()) };
        let first =
            column.samples.iter().filter_map(|it| it.parse::<i64>().ok()).min().unwrap_or(0);
        let is_assigned = column.preset == ColumnDefault::Counter;
        self.model.set_format(
            "position",
            if is_assigned { Format::Assigned } else { Format::From(first.clamp(0, 1)) },
        );
        Ok(())
    }

    fn likeliest_position(&self) -> Option<(&'a Column, &'static str)> {
        let (threads, conversation) = (self.rows().threads(), self.rows().column("conversation")?);
        let stored = self.added_earlier(spec("seq").ok()?).map(Column::name);
        let mut counters = self.fitting(spec("position").ok()?);
        counters.retain(|it| {
            // Branches and the two halves of a turn can share a number.
            let varies =
                |rows: &&Vec<usize>| rows.iter().any(|row| it.cell(*row) != it.cell(rows[0]));
            let long = Vec::from_iter(threads.iter().filter(|rows| rows.len() > 2 || varies(rows)));
            let is_counted = it.cells.iter().all(Option::is_some) && long.iter().all(varies);
            let is_other = it.reference.is_some()
                || self.table.primary_key == [it.name()]
                || stored == Some(it.name());
            is_counted
                && !is_other
                && !self.is_ignored(it)
                && (!it.field.nullable || !it.cells.is_empty())
        });
        let is_keyed = |it: &&Column| {
            let is_in_key = it.field.primary && conversation.field.primary;
            (is_in_key && it.preset != ColumnDefault::Counter)
                || self
                    .table
                    .unique_with(it)
                    .any(|with| with.contains(&conversation.name()) && !it.field.primary)
        };
        let keyed = counters.iter().copied().find(is_keyed).map(|it| (it, "its unique index"));
        let named = words::likeliest("position", &counters, Column::name);
        named.first().map(|it| (*it, "its name")).or(keyed)
    }

    /// The id is the part of the primary key that has no other job, or else the position.
    fn find_id(&mut self) -> Result<()> {
        let (spec, table) = (spec("id")?, self.name());
        let has_key = !self.table.primary_key.is_empty();
        let is_key =
            |it: &&Column| if has_key { it.field.primary } else { self.table.is_unique(it) };
        let keys = Vec::from_iter(
            self.table.columns.iter().filter(is_key).filter(|it| !self.has_field(it)),
        );
        let named = value_for(self.role, spec, &self.answers.column)?;
        let key = keys.iter().find(|it| it.name().eq_ignore_ascii_case(named.unwrap_or("id")));
        if named.is_some() && key.is_none() {
            misuse!(
                "`messages.id` must be a part of the primary key of `{table}` that has no other job"
            );
        }
        let is_numbered = self.model.holder("position").is_some_and(|position| position.primary);
        // An open question may be about one of the key's parts.
        if !self.questions.is_empty() && self.table.primary_key.len() > 1 {
            return Ok(());
        }
        let Some(key) = key.or(keys.first().filter(|_| !is_numbered)) else {
            let position = self
                .rows()
                .column("position")
                .filter(|it| it.field.primary || self.table.unique_with(it).next().is_some());
            let Some(name) = position.map(|it| it.name().to_owned()) else {
                bail!(
                    "`{table}` has no primary key that tells a conversation's rows apart. Give it one, or leave this role on its built-in table"
                );
            };
            self.model
                .fields
                .iter_mut()
                .filter(|it| it.column == name)
                .for_each(|it| it.primary = true);
            self.choose("id", format!("`{name}`, which is unique within a conversation"));
            return Ok(());
        };
        let name = key.name();
        ensure!(
            key.field.ty.holds(spec.kind),
            "the primary key `{table}.{name}` must be {}",
            spec.kind.field_types()
        );
        let is_assigned = key.has_default || self.table.around.trigger_fills(name);
        let (format, maker) = match (is_assigned, key.id_form()) {
            (true, _) if key.field.ty.is_int() => {
                (Format::Usual, "the database assigns".to_owned())
            }
            (false, _) if key.field.ty.is_int() => bail!(
                "the primary key `{table}.{name}` is an integer that the database does not assign, and \
                 the store cannot make one; give it a default"
            ),
            // MySQL cannot tell which id it has made, unless that is a counter's.
            (true, _) if !self.live.target.is_mysql() => {
                (Format::Assigned, "the database assigns".to_owned())
            }
            (_, None) => (Format::Usual, "the store assigns".to_owned()),
            (_, Some(form)) => {
                (Format::Made(form), format!("gets {form} from a function that you can change"))
            }
        };
        self.model.fields.push(Field {
            purpose: Purpose::Holds(spec, format),
            primary: true,
            ..key.field.clone()
        });
        self.choose(spec.name, format!("`{name}`: the primary key, which {maker}"));
        Ok(())
    }
}
