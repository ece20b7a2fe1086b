//! The flags that answer `adopt`'s questions and override its choices.

use anyhow::Result;
use clap::Args;
use storewright_roles::{self as roles, TableDef};

use crate::args::misuse;
use crate::live::{self, Column, Table};
use crate::shown::listed;

#[derive(Args)]
pub struct Answers {
    /// The role's COLUMN is the table's NAME, as in messages.content=body
    #[arg(long, value_name = "ROLE.COLUMN=NAME", value_parser = ForRole::member)]
    pub column: Vec<ForRole>,
    /// The migration adds a column for the role's COLUMN
    #[arg(long, value_name = "ROLE.COLUMN[=NAME]", value_parser = ForRole::member)]
    pub add: Vec<ForRole>,
    /// Do without an optional column of the role, such as messages.overflow
    #[arg(long, value_name = "ROLE.COLUMN", value_parser = ForRole::member)]
    pub without: Vec<ForRole>,
    /// NAME has the id of a row's owner. KIND is user, installation, agent or conversation, or `any`
    /// for a column that holds `kind:id`. PARENT is the table whose rows are the conversations
    #[arg(long, value_name = "ROLE=KIND:[PARENT.]NAME", value_parser = ForRole::assignment)]
    pub owner: Vec<ForRole>,
    /// All rows have this one owner
    #[arg(long, value_name = "ROLE=KIND:ID", value_parser = ForRole::assignment)]
    pub only_owner: Vec<ForRole>,
    /// Which value stands for each name, as in messages.role=user:0,assistant:1
    #[arg(long, value_name = "ROLE.COLUMN=LABEL:VALUE,…", value_parser = ForRole::member)]
    pub labels: Vec<ForRole>,
    /// The unit of a time that is an integer: seconds, millis, micros or nanos
    #[arg(long, value_name = "ROLE.COLUMN=UNIT", value_parser = ForRole::member)]
    pub epoch: Vec<ForRole>,
    /// Whether a text column has a message's words, or JSON
    #[arg(long, value_name = "ROLE=text|json", value_parser = ForRole::assignment)]
    pub content: Vec<ForRole>,
    /// The agent reads only rows with this value, as in messages.deleted_at=null
    #[arg(long, value_name = "ROLE.NAME=VALUE", value_parser = ForRole::member)]
    pub visible: Vec<ForRole>,
    /// The agent reads no row with this value, as in messages.status=draft
    #[arg(long, value_name = "ROLE.NAME=VALUE", value_parser = ForRole::member)]
    pub hidden: Vec<ForRole>,
    /// This column hides no row from the agent, and keeps its default
    #[arg(long, value_name = "ROLE.NAME", value_parser = ForRole::member)]
    pub ignore: Vec<ForRole>,
    /// System and tool messages get rows too, with this value, by which the app hides them from its users
    #[arg(long, value_name = "ROLE.NAME=VALUE", value_parser = ForRole::member)]
    pub internal: Vec<ForRole>,
    /// System and tool messages get no rows of the app's, as by default
    #[arg(long, value_name = "ROLE", value_parser = ForRole::alone)]
    pub no_internal: Vec<ForRole>,
    /// New rows get this value in a column of the app's own: a constant, @now, @uuid, @owner or @text
    #[arg(long, value_name = "ROLE.NAME=VALUE", value_parser = ForRole::member)]
    pub fill: Vec<ForRole>,
    /// New rows take NAME from this column of their conversation's row
    #[arg(long, value_name = "ROLE.NAME=COLUMN", value_parser = ForRole::member)]
    pub copy: Vec<ForRole>,
    /// The JSON around a message's words, which are "{text}" in it. Give it once for all, or once
    /// after `user:` and once after `assistant:`
    #[arg(long, value_name = "ROLE=[SPEAKER:]JSON", value_parser = ForRole::assignment)]
    pub shape: Vec<ForRole>,
    /// Where rows link to a parent, the current branch ends at the newest row, or at the one in this
    /// column of the conversation's row. With `none`, every row is history
    #[arg(long, value_name = "ROLE=newest|none|COLUMN", value_parser = ForRole::assignment)]
    pub branches: Vec<ForRole>,
    /// Erasing or trimming a message also deletes the rows of TABLE that refer to it
    #[arg(long, value_name = "ROLE=TABLE", value_parser = ForRole::assignment)]
    pub cascade: Vec<ForRole>,
}

/// A flag's value: a role, and the rest, which only that role's table can make sense of.
#[derive(Clone)]
pub struct ForRole {
    pub role: &'static TableDef,
    pub rest: String,
}

impl Answers {
    pub fn all(&self) -> impl Iterator<Item = &ForRole> {
        let columns = [&self.column, &self.add, &self.without, &self.labels, &self.epoch];
        let others = [&self.fill, &self.owner, &self.only_owner, &self.content];
        columns.into_iter().chain(others).flatten().chain(self.for_messages())
    }

    /// Those that no other role takes.
    pub fn for_messages(&self) -> impl Iterator<Item = &ForRole> {
        let rows = [&self.visible, &self.hidden, &self.ignore, &self.internal, &self.no_internal];
        rows.into_iter().chain([&self.copy, &self.shape, &self.branches, &self.cascade]).flatten()
    }
}

impl ForRole {
    pub fn assignment(text: &str) -> Result<Self, String> {
        Self::split(text, '=')
    }

    fn member(text: &str) -> Result<Self, String> {
        Self::split(text, '.')
    }

    fn alone(text: &str) -> Result<Self, String> {
        let roles = || listed(TableDef::all_mappable().map(|role| role.name));
        let role = TableDef::mappable(text).ok_or_else(|| format!("the roles are {}", roles()))?;
        Ok(Self { role, rest: String::new() })
    }

    fn split(text: &str, at: char) -> Result<Self, String> {
        let parts = text.split_once(at).filter(|(_, rest)| !rest.is_empty());
        let (role, rest) = parts.ok_or(format!("it needs a role, then `{at}`, then the rest"))?;
        Ok(Self { rest: rest.to_owned(), ..Self::alone(role)? })
    }

    /// The role's column that the rest starts with, and what follows any `=`.
    pub fn role_column(&self) -> Result<(&'static roles::Column, &str)> {
        let (name, value) = self.rest.split_once('=').unwrap_or((&self.rest, ""));
        let Some(column) = self.role.column(name) else {
            let known = listed(self.role.columns.iter().map(|column| column.name));
            misuse!("the role `{}` has no column `{name}`; it has {known}", self.role.name);
        };
        Ok((column, value))
    }

    /// The column of `table` before a `=`, and the value after it. Either may have a `=` too.
    pub fn column_and_value<'t>(&self, table: &'t Table) -> Result<(&'t Column, &str)> {
        let splits =
            self.rest.match_indices('=').map(|(at, _)| (&self.rest[..at], &self.rest[at + 1..]));
        let found = splits.clone().find(|(name, _)| table.column(name).is_some());
        let Some((name, value)) = found.or(splits.into_iter().next()) else {
            misuse!("`{}.{}` needs a `=` and a value", self.role.name, self.rest);
        };
        Ok((existing(table, name)?, value))
    }
}

/// The answers among `flags` that are about `role`.
pub fn about<'a>(
    role: &TableDef,
    flags: &'a [ForRole],
) -> impl Iterator<Item = &'a ForRole> + use<'a> {
    let name = role.name;
    flags.iter().filter(move |flag| flag.role.name == name)
}

/// The answer among `flags` that is about `role`, of which there can be only one.
pub fn at_most_one<'a>(
    role: &TableDef,
    flag: &str,
    flags: &'a [ForRole],
) -> Result<Option<&'a ForRole>> {
    if about(role, flags).count() > 1 {
        misuse!("--{flag} is given twice for `{}`", role.name);
    }
    Ok(about(role, flags).next())
}

/// What `flags` give for the role's `column`.
pub fn value_for<'a>(
    role: &TableDef,
    column: &roles::Column,
    flags: &'a [ForRole],
) -> Result<Option<&'a str>> {
    let mut found = None;
    for flag in about(role, flags) {
        let (named, value) = flag.role_column()?;
        if named.name == column.name && found.replace(value).is_some() {
            misuse!("one flag is given twice for `{}.{}`", role.name, column.name);
        }
    }
    Ok(found)
}

pub fn existing<'t>(table: &'t Table, name: &str) -> Result<&'t Column> {
    let Some(column) = table.column(name) else {
        let known = listed(table.columns.iter().map(Column::name));
        misuse!("`{}` has no column `{name}`; it has {known}", live::shown(&table.name));
    };
    Ok(column)
}
