//! Rows that link to each other, and which branch is current.

use anyhow::Result;

use super::spec;
use crate::adopt::answers::at_most_one;
use crate::adopt::{Fitting, words};
use crate::args::misuse;
use crate::design::{Branches, Format, Literal};
use crate::live::Column;

impl<'a> Fitting<'a> {
    pub(super) fn find_links(&mut self) -> Result<()> {
        for name in ["parent", "child"] {
            let spec = spec(name)?;
            let may_exist = name == "parent" || self.model.holder("parent").is_some();
            if !self.follows_flags(spec)?
                && may_exist
                && let Some((column, why)) = self.link(name)
            {
                let to = if name == "parent" {
                    "the row before"
                } else {
                    "the next row of the current branch"
                };
                self.take(spec, column, &format!("{why}; it names {to}"))?;
            }
        }
        let given =
            at_most_one(self.role, "branches", &self.answers.branches)?.map(|it| it.rest.as_str());
        let Some(parent) = self.rows().column("parent") else {
            if given.is_some_and(|it| it != "none") || self.model.holder("child").is_some() {
                misuse!(
                    "branches need a link to the row before; name it with --column messages.parent=NAME"
                );
            }
            return Ok(());
        };
        let (rows, threads) = (self.rows(), self.rows().threads());
        let is_chained =
            |rows: &Vec<usize>| rows[1..].iter().all(|row| parent.cell(*row).is_some());
        let long = Vec::from_iter(threads.iter().filter(|rows| rows.len() > 1));
        let are_chains = !long.is_empty()
            && long.iter().copied().filter(|it| is_chained(it)).count() * 2 > long.len();
        let firsts =
            Vec::from_iter(threads.iter().flatten().filter(|row| parent.cell(**row).is_none()));
        let root =
            rows.column("role").filter(|_| firsts.iter().all(|row| rows.words(**row).is_none()));
        let root =
            root.and_then(|role| Literal::parse(role.cell(**firsts.first()?)?, &role.field).ok());
        if let Some(root) = root {
            self.choose(
                "root",
                format!("each conversation starts from an empty row with the role {root}"),
            );
            self.model.set_format("parent", Format::Root(root));
        }

        let is_flagged =
            self.model.visible.iter().any(|(name, _)| words::shows_if_set(name) == Some(true));
        // A query that follows no links shows every row.
        let walks = self.query.is_none_or(|query| query.words.iter().any(|word| word == "union"));
        let (branches, how) = match (given, self.leaf_column()) {
            _ if self.model.holder("child").is_some() => {
                (None, "the children lead along the current one".to_owned())
            }
            (Some("newest"), _) => {
                (Some(Branches::Newest), "the newest row ends the current one".to_owned())
            }
            (Some(name), _) if name != "none" => self.named_by(name)?,
            (None, _) if is_flagged => (None, "the flag marks the current one".to_owned()),
            (None, Some(name)) if walks => self.named_by(&name)?,
            (None, None) if walks && are_chains => {
                (Some(Branches::Newest), "the newest row ends the current one".to_owned())
            }
            _ => {
                (None, "none: new rows link to the one before, and every row is history".to_owned())
            }
        };
        self.choose("branches", format!("{how} (--branches)"));
        self.model.chat.branches = branches;
        Ok(())
    }

    fn named_by(&mut self, column: &str) -> Result<(Option<Branches>, String)> {
        let name = self.parent_field(column)?;
        let how = format!("{} names the row that ends the current one", self.in_parent(&name));
        Ok((Some(Branches::Leaf(name)), how))
    }

    /// The column that links a row to its `parent` or its `child`.
    fn link(&self, name: &str) -> Option<(&'a Column, &'static str)> {
        let id = self.rows().column("id")?;
        let mut links = self.fitting(spec(name).ok()?);
        links.retain(|it| {
            let stays = it.reference.as_ref().is_none_or(|it| it.table == self.table.name);
            stays && it.field.ty.is_like(&id.field.ty) && !self.is_ignored(it)
        });
        if let Some(named) = words::likeliest(name, &links, Column::name).first() {
            return Some((named, "its name"));
        }
        let threads = self.rows().threads();
        let follows = |column: &&Column| {
            let points = |rows: &[usize], at: usize| {
                let others = if name == "parent" { &rows[..at] } else { &rows[at + 1..] };
                column.cell(rows[at]).is_some()
                    && others.iter().any(|row| id.cell(*row) == column.cell(rows[at]))
            };
            let linked: usize = threads
                .iter()
                .map(|rows| (0..rows.len()).filter(|at| points(rows, *at)).count())
                .sum();
            let is_id = column.reference.is_some() || words::is_id(column.name());
            is_id && linked > 0 && linked * 2 >= self.table.rows()
        };
        links.into_iter().find(follows).map(|column| (column, "its values"))
    }

    /// The column of the conversation's row that names one of its messages.
    fn leaf_column(&self) -> Option<String> {
        let (above, id) = (self.above.as_ref()?, self.rows().column("id")?);
        let columns = Vec::from_iter(
            above.table.columns.iter().filter(|it| it.field.ty.is_like(&id.field.ty)),
        );
        let is_a_leaf = |it: &Column| {
            !["root", "first", "pinned", "read"].iter().any(|word| it.name().contains(word))
        };
        let refers = columns
            .iter()
            .filter(|it| it.reference.as_ref().is_some_and(|it| it.table == self.table.name));
        let named = words::likeliest("leaf", &columns, Column::name);
        named.first().or(refers.into_iter().find(|it| is_a_leaf(it))).map(|it| it.name().to_owned())
    }
}
