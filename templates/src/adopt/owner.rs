//! Who owns a row. A wrong answer shows one tenant another's data, so any doubt is a question.

use anyhow::{Result, ensure};
use storewright::{Owner, OwnerKind};
use storewright_roles::{Kind, Mappable};

use super::answers::{existing, flag, single, value_for};
use super::{Fitting, words};
use crate::args::misuse;
use crate::design::{Ownership, Parent, Ty};
use crate::live::{self, Column, Table};
use crate::shown::listed;

/// The table whose rows are the conversations, and its column that they are known by.
struct Above {
    table: Table,
    key: String,
}

/// The kind of owner whose ids `column` seems to have, by its foreign key or its name.
pub(super) fn kind_of(column: &Column) -> Option<OwnerKind> {
    let referred = column.reference.as_ref().and_then(|it| words::owner_kind(&it.table.name));
    words::owner_kind(column.name()).or(referred)
}

fn may_own(column: &Column) -> bool {
    let named = kind_of(column).is_some() || words::is_owner(column.name());
    named && column.field.ty.holds(Kind::Owner)
}

/// An author or an assignee refers to a user too, without owning anything, and one agent
/// usually serves every tenant.
fn surely_owns(column: &Column) -> Option<OwnerKind> {
    let named = words::owner_kind(column.name()).is_some() || words::is_owner(column.name());
    kind_of(column).filter(|kind| named && !column.field.nullable && *kind != OwnerKind::Agent)
}

impl<'a> Fitting<'a> {
    pub(super) async fn find_owner(&mut self) -> Result<()> {
        let (role, answers) = (self.role, self.answers);
        let Some(spec) = role.column("owner") else { return Ok(()) };
        if value_for(role, spec, &answers.without)?.is_some() {
            misuse!("every row has an owner; for a single tenant, use --only-owner");
        }
        let (given, only) = (
            single(role, "owner", &answers.owner)?,
            single(role, "only-owner", &answers.only_owner)?,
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
                    None => self.ask_for_owner(&[column], None),
                }
                Ok(())
            }
            (None, None, None, Some(name)) => self.add(spec, name),
            (None, None, None, None) => self.infer_owner().await,
            _ => misuse!(
                "say who owns `{}` with one of --owner, --only-owner, --column and --add",
                role.name
            ),
        }
    }

    async fn infer_owner(&mut self) -> Result<()> {
        let here: Vec<_> = self.free().into_iter().filter(|column| may_own(column)).collect();
        let is_whole = |column: &&&Column| {
            column.name() == "owner"
                && self.is_migrated()
                && column.samples.iter().all(|text| text.parse::<Owner>().is_ok())
        };
        if let Some(column) = here.iter().find(is_whole) {
            return self.own_by_column(None, column, "its name");
        }
        let above = self.above().await?;
        let there: Vec<_> = above.iter().flat_map(Above::owners).collect();
        match (&here[..], &there[..], &above) {
            ([column], [], _) if surely_owns(column).is_some() && !self.may_be_author(column) => {
                return self.own_by_column(surely_owns(column), column, "its name");
            }
            ([], [column], Some(above)) => {
                if let Some(kind) = surely_owns(column) {
                    return self.own_by_parent(kind, above, column, "its name");
                }
            }
            _ => {}
        }
        self.ask_for_owner(&here, above.as_ref());
        Ok(())
    }

    /// In a ticket or a room, the user on a message is whoever wrote it.
    fn may_be_author(&self, column: &Column) -> bool {
        let conversation = self.model.holder("conversation");
        self.role.mappable == Mappable::Shared
            && kind_of(column) == Some(OwnerKind::User)
            && conversation.is_some_and(|field| words::is_shared(&field.column))
    }

    /// The table that the conversation's foreign key leads to.
    async fn above(&self) -> Result<Option<Above>> {
        let conversation =
            self.model.holder("conversation").filter(|_| self.role.mappable == Mappable::Shared);
        let reference =
            conversation.and_then(|field| self.table.column(&field.column)?.reference.as_ref());
        let Some(reference) = reference.filter(|it| it.table != self.table.name) else {
            return Ok(None);
        };
        Ok(Some(Above {
            table: self.live.table(&reference.table).await?,
            key: reference.key.clone(),
        }))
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
        let above = match self.above().await?.filter(|above| above.table.name == parent) {
            Some(above) => above,
            None => {
                let table = self.live.table(&parent).await?;
                let [key] = &table.primary_key[..] else {
                    misuse!(
                        "`{}` needs a primary key of one column to be a parent",
                        live::shown(&parent)
                    );
                };
                Above { key: key.clone(), table }
            }
        };
        self.own_by_parent(kind, &above, existing(&above.table, name)?, "--owner")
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
        spec.map_or(Ok(()), |spec| self.take(spec, column, &format!("{why}; {holds}")))
    }

    fn own_by_parent(
        &mut self,
        kind: OwnerKind,
        above: &Above,
        column: &Column,
        why: &str,
    ) -> Result<()> {
        let (parent, name) = (live::shown(&above.table.name), column.name());
        let (key, owner) =
            (existing(&above.table, &above.key)?.field.clone(), column.field.clone());
        // Diesel has no model of the parent, so there the column's SQL type alone gives the id's.
        let target = self.live.target;
        let readable = match owner.ty {
            Ty::UuidBytes => !owner.ty.is_disguised_uuid(target),
            Ty::Enum { .. } => false,
            _ => owner.ty.holds(Kind::Owner),
        };
        ensure!(readable, "the store cannot take an owner's id from the type of `{parent}.{name}`");
        ensure!(
            key.column != owner.column,
            "`{parent}.{name}` is the conversation itself, so it cannot also say whose that is",
        );
        self.choose("owner", format!("`{parent}.{name}`, by {why}; ids of kind `{kind}`"));
        let table = above.table.name.clone();
        self.model.owner = Ownership::Parent(Box::new(Parent { kind, table, key, owner }));
        Ok(())
    }

    fn ask_for_owner(&mut self, here: &[&'a Column], above: Option<&Above>) {
        self.reserved.extend(here.iter().map(|column| column.name()));
        let role = self.role.name;
        let option = |prefix: &str, column: &Column, meaning: &str| {
            let kind = kind_of(column).map_or("KIND", OwnerKind::as_str);
            (flag("owner", format!("{role}={kind}:{prefix}{}", column.name())), meaning.to_owned())
        };
        let mut answers: Vec<_> =
            here.iter().map(|column| option("", column, "each row says")).collect();
        if let Some(above) = above {
            let prefix = format!("{}.", live::shown(&above.table.name));
            answers.extend(
                above.owners().map(|column| option(&prefix, column, "its conversation says")),
            );
        }
        answers
            .push((flag("owner", format!("{role}=KIND:NAME")), "another column says".to_owned()));
        if self.role.mappable == Mappable::Shared {
            let meaning = "the table of conversations says".to_owned();
            answers.push((flag("owner", format!("{role}=KIND:PARENT.NAME")), meaning));
        } else {
            answers.push(self.answer("add", "owner", "a new column says"));
        }
        answers.push((
            flag("only-owner", format!("{role}=KIND:ID")),
            "there is one tenant".to_owned(),
        ));
        self.ask(
            format!("Who owns a row of `{}`? KIND is one of {}.", self.name(), kinds()),
            answers,
        );
    }
}

impl Above {
    fn owners(&self) -> impl Iterator<Item = &Column> {
        self.table.columns.iter().filter(|column| may_own(column) && !column.field.primary)
    }
}

fn kinds() -> String {
    listed(OwnerKind::ALL)
}
