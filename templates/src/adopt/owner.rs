//! Who owns a row. A wrong answer shows one tenant another's data, so a real doubt is a question.

use std::rc::Rc;

use anyhow::{Result, ensure};
use storewright::{Owner, OwnerKind};
use storewright_roles::{Kind, Mappable};

use super::answers::{at_most_one, existing, value_for};
use super::chat::ConversationTable;
use super::{Answer, Fitting, words};
use crate::args::misuse;
use crate::design::{Ownership, Ty};
use crate::live::{self, Column};
use crate::shown::listed;

/// The kind of owner whose ids `column` seems to have, by its foreign key or its name.
pub(super) fn kind_of(column: &Column) -> Option<OwnerKind> {
    let referred = column.reference.as_ref().and_then(|it| words::owner_kind(&it.table.name));
    words::owner_kind(column.name()).or(referred)
}

fn may_own(column: &Column) -> bool {
    let named = kind_of(column).is_some() || words::is_owner(column.name());
    named && column.field.ty.holds(Kind::Owner) && !column.is_unused()
}

/// An author or an assignee refers to a user too, without owning anything, and one agent
/// usually serves every tenant.
fn surely_owns(column: &Column) -> Option<OwnerKind> {
    let named = words::owner_kind(column.name()).is_some() || words::is_owner(column.name());
    let is_filled = !column.field.nullable
        || (!column.cells.is_empty() && column.cells.iter().all(Option::is_some));
    let kind = kind_of(column).or(words::is_owner(column.name()).then_some(OwnerKind::User));
    kind.filter(|kind| named && is_filled && *kind != OwnerKind::Agent)
}

/// The one of `columns` that surely owns. A user comes before the tenant that the user is in, which
/// keeps two users of one tenant apart.
fn likeliest<'c>(columns: &[&'c Column]) -> Option<(OwnerKind, &'c Column)> {
    let rank = |(kind, column): &(OwnerKind, &Column)| {
        (*kind != OwnerKind::User, !words::says_owner(column.name()))
    };
    let mut sure = Vec::from_iter(columns.iter().filter_map(|it| Some((surely_owns(it)?, *it))));
    sure.sort_by_key(rank);
    sure.first().copied().filter(|first| sure.get(1).is_none_or(|next| rank(next) != rank(first)))
}

impl<'a> Fitting<'a> {
    pub(super) async fn find_owner(&mut self) -> Result<()> {
        let (role, answers) = (self.role, self.answers);
        let Some(spec) = role.column("owner") else { return Ok(()) };
        if value_for(role, spec, &answers.without)?.is_some() {
            misuse!("every row has an owner; for a single tenant, use --only-owner");
        }
        let (given, only) = (
            at_most_one(role, "owner", &answers.owner)?,
            at_most_one(role, "only-owner", &answers.only_owner)?,
        );
        let (named, added) =
            (value_for(role, spec, &answers.column)?, value_for(role, spec, &answers.add)?);
        match (given, only, named, added) {
            (Some(given), None, None, None) => self.given_owner(&given.rest).await,
            (None, Some(only), None, None) => {
                let Ok(owner) = only.rest.parse::<Owner>() else {
                    misuse!("--only-owner needs KIND:ID, with a KIND among {}", kinds());
                };
                self.choose("owner", format!("always `{owner}`, by --only-owner"));
                self.model.owner = Ownership::Only(owner);
                Ok(())
            }
            (None, None, Some(name), None) => {
                let column = existing(self.table, name)?;
                match kind_of(column) {
                    Some(kind) => return self.own_by_column(Some(kind), column, "--column"),
                    None => self.ask_for_owner(&[column]),
                }
                Ok(())
            }
            (None, None, None, Some(name)) => self.add(spec, name),
            (None, None, None, None) => self.infer_owner(),
            _ => misuse!(
                "say who owns `{}` with one of --owner, --only-owner, --column and --add",
                role.name
            ),
        }
    }

    fn infer_owner(&mut self) -> Result<()> {
        let here: Vec<_> = self.free().into_iter().filter(|column| may_own(column)).collect();
        let is_whole = |column: &&&Column| {
            column.name() == "owner"
                && (self.is_migrated() || !column.samples.is_empty())
                && column.samples.iter().all(|text| text.parse::<Owner>().is_ok())
        };
        if let Some(column) = here.iter().find(is_whole) {
            return self.own_by_column(None, column, "its name");
        }
        if let Some(above) = self.above.clone() {
            let there = above.owners();
            // What the app repeats in every message is what it keeps its tenants apart by.
            let is_repeated = |theirs: &&Column| {
                here.iter().any(|own| {
                    own.name() == theirs.name() && above.repeats(own, theirs, 0..self.table.rows())
                })
            };
            let repeated = Vec::from_iter(there.iter().copied().filter(is_repeated));
            let lone = || match there[..] {
                [only] if only.cells.is_empty() => words::owner_kind(only.name())
                    .filter(|it| *it != OwnerKind::Agent)
                    .zip(Some(only)),
                _ => None,
            };
            if let Some((kind, column)) = likeliest(&repeated).or(likeliest(&there)).or_else(lone) {
                return self.own_by_parent(kind, column, "its name");
            }
        }
        let is_open = self.above.as_ref().is_some_and(|above| !above.owners().is_empty());
        match likeliest(&here).filter(|(_, column)| !is_open && !self.may_be_author(column)) {
            Some((kind, column)) => return self.own_by_column(Some(kind), column, "its name"),
            None => self.ask_for_owner(&here),
        }
        Ok(())
    }

    /// In a ticket or a room, the user on a message is whoever wrote it.
    fn may_be_author(&self, column: &Column) -> bool {
        let conversation = self.model.holder("conversation");
        self.role.mappable == Mappable::Shared
            && kind_of(column) == Some(OwnerKind::User)
            && conversation.is_some_and(|field| words::is_shared(&field.column))
    }

    async fn given_owner(&mut self, given: &str) -> Result<()> {
        let parts = given.split_once(':').and_then(|(kind, place)| match kind {
            "any" => Some((None, place)),
            _ => Some((Some(*OwnerKind::ALL.iter().find(|known| known.as_str() == kind)?), place)),
        });
        let Some((kind, place)) = parts else {
            misuse!("--owner needs KIND:NAME, with a KIND among {}, `any`", kinds());
        };
        let in_parent = place.rsplit_once('.').filter(|_| self.table.column(place).is_none());
        let Some((parent, name)) = in_parent else {
            return self.own_by_column(kind, existing(self.table, place)?, "--owner");
        };
        let parent = self.live.find(parent)?;
        let (Some(kind), Mappable::Shared, true) =
            (kind, self.role.mappable, parent != self.table.name)
        else {
            misuse!(
                "`{}` cannot take this owner from a parent; name a column of its own",
                self.role.name
            );
        };
        if self.above.as_ref().is_none_or(|above| above.table.name != parent) {
            let table = self.live.table(&parent).await?;
            let [key] = &table.primary_key[..] else {
                misuse!(
                    "`{}` needs a primary key of one column to be a parent",
                    live::shown(&parent)
                );
            };
            self.above = Some(Rc::new(self.read_above(&table, key).await?));
        }
        let above = self.above.clone();
        above.map_or(Ok(()), |above| {
            self.own_by_parent(kind, existing(&above.table, name)?, "--owner")
        })
    }

    fn own_by_column(
        &mut self,
        kind: Option<OwnerKind>,
        column: &'a Column,
        why: &str,
    ) -> Result<()> {
        if kind.is_none() && !matches!(column.field.ty, Ty::Text | Ty::Bytes) {
            misuse!("`{}` cannot hold `kind:id`, so name the kind of its owners", column.name());
        }
        self.model.owner = kind.map_or(Ownership::Whole, Ownership::Kind);
        let holds = kind.map_or("`kind:id`".to_owned(), |kind| format!("ids of kind `{kind}`"));
        let spec = self.role.column("owner");
        spec.map_or(Ok(()), |spec| self.take(spec, column, &format!("{why}; {holds}")))?;
        let (Some(kind), Some(above)) = (kind, self.above.clone()) else { return Ok(()) };
        let agrees = |theirs: &&Column| above.repeats(column, theirs, 0..self.table.rows());
        let named =
            above.table.column(column.name()).filter(|it| it.field.ty.is_like(&column.field.ty));
        let alike = above.owners().into_iter().filter(|it| kind_of(it) == Some(kind)).find(agrees);
        named.or(alike).map_or(Ok(()), |theirs| self.own_by_parent(kind, theirs, "its values"))
    }

    fn own_by_parent(&mut self, kind: OwnerKind, column: &Column, why: &str) -> Result<()> {
        let Some(above) = self.above.clone() else { return Ok(()) };
        let (parent, name, owner) =
            (live::shown(&above.table.name), column.name(), column.field.clone());
        // Diesel has no model of the parent, so there the column's SQL type alone gives the id's.
        let target = self.live.target;
        let readable = match owner.ty {
            Ty::UuidBytes => !owner.ty.is_disguised_uuid(target),
            Ty::Enum { .. } => false,
            _ => owner.ty.holds(Kind::Owner),
        };
        ensure!(readable, "the store cannot take an owner's id from the type of `{parent}.{name}`");
        ensure!(
            above.key != owner.column,
            "`{parent}.{name}` is the conversation itself, so it cannot also say whose that is",
        );
        self.choose("owner", format!("`{parent}.{name}`, by {why}; ids of kind `{kind}`"));
        self.model.owner = Ownership::Parent(kind);
        self.parent_field(name)?;
        if let Some(parent) = &mut self.model.parent {
            parent.owner = parent.others.pop();
        }
        // With no foreign key a message can outlive its conversation, and only this still finds it.
        let is_tied = self
            .model
            .holder("conversation")
            .and_then(|it| self.table.column(&it.column))
            .is_some_and(|it| it.reference.is_some());
        let repeats = |own: &&Column| {
            own.name() == name
                && !own.field.nullable
                && !self.may_be_author(own)
                && above.repeats(own, column, 0..self.table.rows())
        };
        match self.free().into_iter().find(repeats).zip(self.role.column("owner")) {
            Some((own, spec)) if !is_tied => {
                self.take(spec, own, "its name; each row repeats the owner")
            }
            _ => Ok(()),
        }
    }

    fn ask_for_owner(&mut self, here: &[&'a Column]) {
        self.reserved.extend(here.iter().map(|column| column.name()));
        let option = |prefix: &str, column: &Column, meaning: &str| {
            let kind = kind_of(column).map_or("KIND", OwnerKind::as_str);
            self.assignment("owner", format!("{kind}:{prefix}{}", column.name()), meaning)
        };
        let mut answers = Vec::<Answer>::new();
        if let Some(above) = &self.above {
            let prefix = format!("{}.", live::shown(&above.table.name));
            answers.extend(
                above.owners().iter().map(|it| option(&prefix, it, "its conversation says")),
            );
        }
        answers.extend(here.iter().map(|column| option("", column, "each row says")));
        if answers.is_empty() {
            answers.push(self.assignment(
                "only-owner",
                "agent:main",
                "there is one tenant, of this id",
            ));
        }
        answers.push(self.assignment("owner", "KIND:NAME", "another column says"));
        answers.push(match self.role.mappable {
            Mappable::Shared => {
                self.assignment("owner", "KIND:PARENT.NAME", "the table of conversations says")
            }
            _ => self.answer("add", "owner", "a new column says"),
        });
        answers.push(self.assignment("only-owner", "KIND:ID", "there is one tenant"));
        self.ask(
            format!("Who owns a row of `{}`? KIND is one of {}.", self.name(), kinds()),
            answers,
        );
    }
}

impl ConversationTable {
    fn owners(&self) -> Vec<&Column> {
        self.table
            .columns
            .iter()
            .filter(|column| may_own(column) && column.name() != self.key)
            .collect()
    }
}

fn kinds() -> String {
    listed(OwnerKind::ALL)
}
