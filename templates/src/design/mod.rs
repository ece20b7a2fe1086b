//! What to generate, apart from how an ORM spells it.

mod chat;
mod limits;
mod mapping;
mod ty;
mod value;

use storewright::__private::TableName;
use storewright::sql::{Database, Migration};
use storewright::{Owner, OwnerKind};
use storewright_roles::{Column, Kind, Mappable, TableDef};

pub use self::chat::{Branches, Chat, Copied, Party, Speaker};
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
    /// A script of the indexes that are for the app to build, with their reasons.
    pub suggested: String,
}

/// One role on one table.
pub struct Model {
    pub role: &'static TableDef,
    pub table: TableName,
    pub fields: Vec<Field>,
    pub owner: Ownership,
    /// Only rows with these values in these columns are read.
    pub visible: Vec<(String, Literal)>,
    /// System and tool rows get this value in this column.
    pub internal: Option<(String, Literal)>,
    pub parent: Option<Parent>,
    pub chat: Chat,
    /// The role's columns that a foreign key ties to rows elsewhere.
    pub referring: Vec<&'static str>,
}

#[derive(Clone)]
pub struct Field {
    pub column: String,
    pub ty: Ty,
    pub nullable: bool,
    pub primary: bool,
    pub purpose: Purpose,
    /// The most characters or bytes in a value.
    pub width: Option<usize>,
    /// A time's digits after the second.
    pub digits: u32,
    /// The only values that an enum or a check lets it have.
    pub allowed: Option<Vec<String>>,
    /// Whether that is a check, of which the store knows nothing.
    pub checked: bool,
    /// The most characters that a check allows.
    pub max_chars: Option<usize>,
    pub copies: Vec<Copied>,
}

/// Why a model has a field.
#[derive(Clone)]
pub enum Purpose {
    Holds(&'static Column, Format),
    Filled(Filler),
    /// It is the primary key, a copy or left alone on purpose, or a filter names it.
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
    /// A time as text, in the form of this one.
    Like(String),
    /// The JSON around a message's words, for one speaker or for all.
    Shapes(Vec<(Option<Speaker>, serde_json::Value)>),
    /// The position of a conversation's first row.
    From(i64),
    /// The role of the empty row that a conversation starts from.
    Root(Literal),
    Senders(Vec<(Speaker, Party)>),
}

pub enum Ownership {
    /// The `owner` column holds `kind:id`.
    Whole,
    Kind(OwnerKind),
    /// The conversation's row has the owner's id, and a column of the row may repeat it.
    Parent(OwnerKind),
    Only(Owner),
}

/// The table whose rows are the conversations.
pub struct Parent {
    pub table: TableName,
    pub key: Field,
    pub owner: Option<Field>,
    /// Its other columns that the model names.
    pub others: Vec<Field>,
}

impl Target {
    pub fn is_mysql(self) -> bool {
        matches!(self.database, Database::MySql | Database::MariaDb)
    }
}

impl Model {
    /// `role` on a table that is made for it.
    pub fn fresh(role: &'static TableDef, table: &str, target: Target) -> Self {
        let columns = role.columns.iter().filter(|column| column.is_builtin());
        // The ledger has these.
        let is_shared = role.mappable == Mappable::Shared;
        let columns =
            columns.filter(|column| !(is_shared && ["key", "seq"].contains(&column.name)));
        let field = |column: &'static Column| Field {
            primary: role.primary_key().contains(&column.name),
            ..Field::new(column, column.name, target)
        };
        let table = TableName { schema: None, name: table.to_owned() };
        Self { fields: columns.map(field).collect(), ..Self::empty(role, table) }
    }

    pub fn empty(role: &'static TableDef, table: TableName) -> Self {
        let (fields, visible) = (Vec::new(), Vec::new());
        Self {
            role,
            table,
            fields,
            owner: Ownership::Whole,
            visible,
            internal: None,
            parent: None,
            chat: Chat::default(),
            referring: Vec::new(),
        }
    }

    /// The field that holds the role's column `name`.
    pub fn holder(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.held().is_some_and(|held| held.name == name))
    }

    /// Gives the field that holds the role's column `name` another format.
    pub fn set_format(&mut self, name: &str, format: Format) {
        let holds = |field: &&mut Field| field.held().is_some_and(|held| held.name == name);
        if let Some(Field { purpose: Purpose::Holds(_, old), .. }) =
            self.fields.iter_mut().find(holds)
        {
            *old = format;
        }
    }

    /// The field with the conversation's id. Between two people, either has it in turn.
    pub fn conversation_field(&self) -> Option<&Field> {
        self.holder("conversation").or(self.holder("recipient"))
    }

    /// The field with the owner's id, here or in the parent.
    pub fn owner_field(&self) -> Option<&Field> {
        let in_parent = self.parent.as_ref().and_then(|parent| parent.owner.as_ref());
        in_parent.or(self.holder("owner")).or(self.holder("recipient"))
    }

    pub fn owner_kind(&self) -> Option<OwnerKind> {
        match &self.owner {
            Ownership::Whole => None,
            Ownership::Kind(kind) | Ownership::Parent(kind) => Some(*kind),
            Ownership::Only(owner) => Some(owner.kind()),
        }
    }
}

impl Parent {
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        [&self.key].into_iter().chain(&self.owner).chain(&self.others)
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
            purpose: Purpose::Holds(held, format),
            width: None,
            digits: 6,
            allowed: None,
            checked: false,
            max_chars: None,
            copies: Vec::new(),
        }
    }

    pub fn held(&self) -> Option<&'static Column> {
        match self.purpose {
            Purpose::Holds(column, _) => Some(column),
            _ => None,
        }
    }

    /// What its `fill` function gives it, if it has one.
    pub fn filler(&self) -> Option<Filler> {
        match &self.purpose {
            Purpose::Filled(filler) => Some(filler.clone()),
            Purpose::Holds(_, Format::Made(form)) => Some(Filler::Id(*form)),
            _ => None,
        }
    }

    pub fn format(&self) -> &Format {
        match &self.purpose {
            Purpose::Holds(_, format) => format,
            _ => &Format::Usual,
        }
    }

    /// Whether it holds a message's words, and not JSON.
    pub fn is_prose(&self) -> bool {
        self.ty == Ty::Text && matches!(self.format(), Format::Usual)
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
