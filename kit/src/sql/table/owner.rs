//! Where a table keeps its owners. The check is always part of the statement.

use storewright_roles::Kind;

use super::{Col, Column, Mapping, OwnedBy, Record, Table, TableDef, app_only};
use crate::sql::catalog::LiveTable;
use crate::sql::dialect::Dialect;
use crate::sql::statement::{Sql, sql};
use crate::sql::value::{Datum, TableName, Value};
use crate::{ConversationId, Error, Owner, OwnerKind, Result, Scope, Unreadable};

pub(super) enum Ownership {
    Column,
    Kind(OwnerKind),
    Parent(Box<Parent>),
    Only(Owner),
}

pub(crate) struct Parent {
    pub(crate) table: TableName,
    pub(crate) key: String,
    pub(crate) owner: Column,
    kind: OwnerKind,
}

impl Ownership {
    pub(super) fn new(
        dialect: &'static dyn Dialect,
        mapping: &Mapping,
        live_parent: Option<&LiveTable>,
    ) -> Result<Self> {
        Ok(match &mapping.owner {
            OwnedBy::Column => Self::Column,
            OwnedBy::Kind(kind) => Self::Kind(*kind),
            OwnedBy::Only(kind, id) => Self::Only(Owner::new(*kind, id)?),
            // In the owner's check, the parent's name would hide the table's own.
            OwnedBy::Parent { table, .. }
                if table.name.eq_ignore_ascii_case(&mapping.table.name) =>
            {
                let reason = format!(
                    "`{}` cannot take its owners from itself, or from a table of the same name",
                    table.name
                );
                return Err(Error::invalid("mapping", reason));
            }
            OwnedBy::Parent { kind, table, key, owner } => {
                let spec = storewright_roles::Column { kind: Kind::Owner, ..app_only("owner") };
                let owner = Column::mapped(dialect, table, spec, owner, live_parent);
                Self::Parent(Box::new(Parent {
                    table: table.clone(),
                    key: key.clone(),
                    owner,
                    kind: *kind,
                }))
            }
        })
    }
}

impl Table {
    pub(crate) fn parent(&self) -> Option<&Parent> {
        match &self.owner {
            Ownership::Parent(parent) => Some(parent),
            _ => None,
        }
    }

    fn serves(&self, owner: &Owner) -> bool {
        match &self.owner {
            Ownership::Column => true,
            Ownership::Kind(kind) => *kind == owner.kind(),
            Ownership::Parent(parent) => parent.kind == owner.kind(),
            Ownership::Only(only) => only == owner,
        }
    }

    fn owner_value(&self, owner: &Owner) -> Value {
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
            Ownership::Parent(parent) => {
                let found = self.find_parent(parent, owner, self.named("conversation").sql());
                sql!("EXISTS ({found})", found)
            }
            _ => self.named("owner").is(self.owner_value(owner)),
        })
    }

    /// The rows of one conversation of `owner`.
    pub(crate) fn in_conversation(&self, owner: &Owner, conversation: &impl Datum) -> Sql {
        self.owned_by(owner).and(self.named("conversation").is(conversation.to_value()))
    }

    pub(crate) fn in_scope(&self, scope: &Scope) -> Sql {
        match scope {
            Scope::Owner(owner) => self.owned_by(owner),
            Scope::All => self.among_records(Sql::truth(true)),
        }
    }

    /// A query that has a row if `owner` has the parent row of `conversation`, where there are
    /// parent rows.
    pub(crate) fn parent_query(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
    ) -> Result<Option<Sql>> {
        let Some(parent) = self.parent() else { return Ok(None) };
        let (_, key) = self.named("conversation").assign(conversation.to_value())?;
        Ok(Some(self.find_parent(parent, owner, key)))
    }

    fn find_parent(&self, parent: &Parent, owner: &Owner, conversation: Sql) -> Sql {
        let dialect = self.dialect;
        let key = Sql::raw(format!(
            "{}.{}",
            dialect.quote(&parent.table.name),
            dialect.quote(&parent.key)
        ));
        let mut same = sql!("{key} = {conversation}", key, conversation);
        if self.named("conversation").shape == storewright_roles::Shape::Text {
            let (key, conversation) = (dialect.exactly(key), dialect.exactly(conversation));
            same = same.and(sql!("{key} = {conversation}", key, conversation));
        }
        sql!(
            "SELECT {one} FROM {table} WHERE {same} AND {owned}",
            one = dialect.to_int(Sql::raw("1")),
            table = Sql::raw(dialect.table(&parent.table)),
            same,
            owned = parent.owner.is(self.owner_value(owner)),
        )
    }

    /// What a new row of `owner` has in its `owner` column, or why it cannot be that owner's.
    pub(super) fn owner_cell(&self, owner: &Owner) -> Result<Option<(String, Sql)>> {
        let served = match &self.owner {
            Ownership::Only(_) if self.serves(owner) => return Ok(None),
            Ownership::Parent(parent) if self.serves(owner) => {
                return parent.owner.assign(self.owner_value(owner)).map(|_| None);
            }
            Ownership::Only(_) => "its one declared owner".to_owned(),
            Ownership::Parent(parent) => format!("owners of kind `{}`", parent.kind),
            Ownership::Kind(kind) if !self.serves(owner) => format!("owners of kind `{kind}`"),
            _ => return self.named("owner").assign(self.owner_value(owner)).map(Some),
        };
        Err(Error::invalid("owner", format!("`{}` serves only {served}", self.name.name)))
    }
}

impl<R: TableDef> Record<'_, R> {
    pub(crate) fn owner(&self) -> Result<Owner, Unreadable> {
        match &self.table.owner {
            Ownership::Only(owner) => Ok(owner.clone()),
            Ownership::Kind(kind) => Owner::new(*kind, self.get::<String>(Col::OWNER)?)
                .map_err(|_| self.unreadable(Col::OWNER, "is not an owner's id")),
            _ => self.get(Col::OWNER),
        }
    }
}
