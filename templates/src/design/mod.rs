//! What to generate, apart from how an ORM spells it.

mod limits;
mod mapping;
mod ty;
mod value;

use storewright::__private::TableName;
use storewright::sql::{Database, Migration};
use storewright::{Owner, OwnerKind};
use storewright_roles::{Column, Kind, Need, Role};

pub use self::ty::Ty;
pub use self::value::{Filler, IdForm, Literal, Unit};
use crate::args::Orm;

#[derive(Clone, Copy)]
pub struct Target {
    pub orm: Orm,
    pub database: Database,
}

/// A store with its mapped tables.
pub struct Design {
    pub target: Target,
    pub models: Vec<Model>,
    /// What the mapped tables need.
    pub plan: Vec<Migration>,
    /// The built-in tables and the format versions.
    pub builtin: Vec<Migration>,
}

/// One role on one table.
pub struct Model {
    pub role: &'static Role,
    pub table: TableName,
    pub fields: Vec<Field>,
    pub owner: Ownership,
    /// Only rows with these values in these columns are read.
    pub visible: Vec<(String, Literal)>,
    /// System and tool rows get this value in this column.
    pub internal: Option<(String, Literal)>,
}

#[derive(Clone)]
pub struct Field {
    pub column: String,
    pub ty: Ty,
    pub nullable: bool,
    pub primary: bool,
    pub job: Job,
    /// The most characters or bytes in a value.
    pub width: Option<usize>,
    /// A time's digits after the second.
    pub digits: u32,
    /// The only values that an enum or a check lets it have.
    pub allowed: Option<Vec<String>>,
    /// Whether that is a check, of which the store knows nothing.
    pub checked: bool,
}

/// Why a model has a field.
#[derive(Clone)]
pub enum Job {
    Holds(&'static Column, Format),
    Filled(Filler),
    /// It is the primary key, or `visible` or `internal` names it.
    Named {
        /// The store leaves it out of some inserts, and the database gives it a value.
        defaulted: bool,
    },
}

/// What an attribute must say about a role's column.
#[derive(Clone, Default)]
pub enum Format {
    #[default]
    Usual,
    Json,
    Epoch(Unit),
    Labels(Vec<(&'static str, Literal)>),
    Assigned,
    /// A function makes each id, since the app's are not the store's usual UUIDs.
    Made(IdForm),
}

pub enum Ownership {
    /// The `owner` column holds `kind:id`.
    Whole,
    Kind(OwnerKind),
    Parent(Box<Parent>),
    Only(Owner),
}

/// The table whose rows are the conversations, and say who owns them.
pub struct Parent {
    pub kind: OwnerKind,
    pub table: TableName,
    pub key: Field,
    pub owner: Field,
}

impl Target {
    pub fn is_mysql(self) -> bool {
        matches!(self.database, Database::MySql | Database::MariaDb)
    }
}

impl Model {
    /// `role` on a table that is made for it.
    pub fn fresh(role: &'static Role, table: &str, target: Target) -> Self {
        let columns = role.columns.iter().filter(|column| column.need != Need::Extra);
        let field = |column: &'static Column| Field {
            primary: role.primary_key().contains(&column.name),
            ..Field::new(column, column.name, target)
        };
        let table = TableName { schema: None, name: table.to_owned() };
        Self { fields: columns.map(field).collect(), ..Self::empty(role, table) }
    }

    pub fn empty(role: &'static Role, table: TableName) -> Self {
        let (fields, visible) = (Vec::new(), Vec::new());
        Self { role, table, fields, owner: Ownership::Whole, visible, internal: None }
    }

    /// The field that holds the role's column `name`.
    pub fn holder(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.held().is_some_and(|held| held.name == name))
    }

    pub fn parent(&self) -> Option<&Parent> {
        match &self.owner {
            Ownership::Parent(parent) => Some(parent),
            _ => None,
        }
    }

    /// The field with the owner's id, here or in the parent.
    pub fn owner_field(&self) -> Option<&Field> {
        self.parent().map(|parent| &parent.owner).or_else(|| self.holder("owner"))
    }

    pub fn owner_kind(&self) -> Option<OwnerKind> {
        match &self.owner {
            Ownership::Whole => None,
            Ownership::Kind(kind) => Some(*kind),
            Ownership::Parent(parent) => Some(parent.kind),
            Ownership::Only(owner) => Some(owner.kind()),
        }
    }
}

impl Field {
    /// A column to create, of a type that holds all that `held` can be.
    pub fn new(held: &'static Column, name: &str, target: Target) -> Self {
        let format = if held.kind == Kind::Content { Format::Json } else { Format::Usual };
        Self {
            column: name.to_owned(),
            ty: Ty::for_new(held.kind, target.database),
            nullable: held.takes_null(),
            primary: false,
            job: Job::Holds(held, format),
            width: None,
            digits: 6,
            allowed: None,
            checked: false,
        }
    }

    pub fn held(&self) -> Option<&'static Column> {
        match self.job {
            Job::Holds(column, _) => Some(column),
            _ => None,
        }
    }

    /// What its `fill` function gives it, if it has one.
    pub fn filler(&self) -> Option<Filler> {
        match &self.job {
            Job::Filled(filler) => Some(filler.clone()),
            Job::Holds(_, Format::Made(form)) => Some(Filler::Id(*form)),
            _ => None,
        }
    }

    pub fn format(&self) -> &Format {
        match &self.job {
            Job::Holds(_, format) => format,
            _ => &Format::Usual,
        }
    }

    /// The names that a check allows, where the store must know them to keep others elsewhere.
    pub fn checked_names(&self) -> Option<&[String]> {
        let speaks = self.held().is_some_and(|held| matches!(held.kind, Kind::Speaker(_)));
        self.allowed.as_deref().filter(|_| speaks && self.checked && self.ty == Ty::Text)
    }

    /// Whether a `with` module stands between the field and the store.
    pub fn is_converted(&self, target: Target) -> bool {
        self.held().is_some()
            && (self.ty.is_disguised_uuid(target) || self.checked_names().is_some())
    }
}
