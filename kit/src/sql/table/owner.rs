//! Where a table keeps its owners. The check is always part of the statement.

use super::{Col, Column, OwnedBy, Table, TableMarker, TableRow};
use crate::rows::{ColumnValue, Value};
use crate::sql::statement::{Sql, sql};
use crate::{Error, Owner, OwnerKind, Result, Scope, Unreadable};

pub(super) enum Ownership {
    Column,
    Kind(OwnerKind),
    Parent(OwnerKind),
    Pair(OwnerKind),
    Only(Owner),
}

impl Ownership {
    pub(super) fn new(declared: &OwnedBy) -> Result<Self> {
        Ok(match *declared {
            OwnedBy::Column => Self::Column,
            OwnedBy::Kind(kind) => Self::Kind(kind),
            OwnedBy::Parent(kind) => Self::Parent(kind),
            OwnedBy::Pair(kind) => Self::Pair(kind),
            OwnedBy::Only(kind, id) => Self::Only(Owner::new(kind, id)?),
        })
    }
}

impl Table {
    /// Whether each row says who owns it, and nothing says whose its conversation is.
    pub(crate) fn trusts_any_conversation(&self) -> bool {
        matches!(self.owner, Ownership::Kind(_)) && self.parent_owner().is_none()
    }

    /// The column of the conversation's row that has its owner.
    pub(crate) fn parent_owner(&self) -> Option<&Column> {
        self.parent.as_ref()?.owner.as_ref()
    }

    pub(crate) fn serves(&self, owner: &Owner) -> bool {
        match &self.owner {
            Ownership::Column => true,
            Ownership::Kind(kind) | Ownership::Parent(kind) | Ownership::Pair(kind) => {
                *kind == owner.kind()
            }
            Ownership::Only(only) => only == owner,
        }
    }

    pub(crate) fn owner_value(&self, owner: &Owner) -> Value {
        match self.owner {
            Ownership::Column => owner.to_value(),
            _ => Value::Text(owner.id().to_owned()),
        }
    }

    /// The rows of `owner`.
    pub(crate) fn owned_by(&self, owner: &Owner) -> Sql {
        self.among_records(match &self.owner {
            _ if !self.serves(owner) => Sql::truth(false),
            Ownership::Only(_) => Sql::truth(true),
            Ownership::Parent(_) => self.has_parent(owner, self.named("conversation").sql(), ""),
            Ownership::Pair(_) => {
                let [sent, got] =
                    ["sender", "recipient"].map(|it| self.named(it).is(self.owner_value(owner)));
                sql!("({sent} OR {got})", sent, got)
            }
            _ => self.named("owner").is(self.owner_value(owner)),
        })
    }

    /// The rows of one conversation of `owner`.
    pub(crate) fn in_conversation(&self, owner: &Owner, conversation: &impl ColumnValue) -> Sql {
        self.owned_by(owner).and(self.named("conversation").is(conversation.to_value()))
    }

    pub(crate) fn in_scope(&self, scope: &Scope) -> Sql {
        match scope {
            Scope::Owner(owner) => self.owned_by(owner),
            Scope::All => self.among_records(Sql::truth(true)),
        }
    }

    /// What a new row of `owner` has in its `owner` column, or why it cannot be that owner's.
    pub(crate) fn owner_cell(&self, owner: &Owner) -> Result<Option<(String, Sql)>> {
        let served = match &self.owner {
            _ if self.serves(owner) => {
                let assign = |column: &Column| column.assign(self.owner_value(owner));
                self.parent_owner().map(assign).transpose()?;
                return self.find("owner").map(assign).transpose();
            }
            Ownership::Kind(kind) | Ownership::Parent(kind) | Ownership::Pair(kind) => {
                format!("owners of kind `{kind}`")
            }
            Ownership::Column | Ownership::Only(_) => "its one declared owner".to_owned(),
        };
        Err(Error::invalid("owner", format!("`{}` serves only {served}", self.name.name)))
    }
}

impl<R: TableMarker> TableRow<'_, R> {
    pub(crate) fn owner(&self) -> Result<Owner, Unreadable> {
        match &self.table.owner {
            Ownership::Only(owner) => Ok(owner.clone()),
            Ownership::Kind(kind) | Ownership::Parent(kind) => {
                Owner::new(*kind, self.get::<String>(Col::OWNER)?)
                    .map_err(|_| self.unreadable(Col::OWNER, "is not an owner's id"))
            }
            _ => self.get(Col::OWNER),
        }
    }
}
