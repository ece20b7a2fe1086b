//! How an app's table stands in for a role, as a derive describes it.

use std::sync::Arc;

use storewright_roles::{Shape, TableDef};

use super::{Chat, Fill};
use crate::rows::{ConversionError, Convert, Model, Value};
use crate::sql::value::{Bind, Reader, TableName};
use crate::{Error, OwnerKind};

/// One role on one of the app's tables.
#[derive(Clone)]
pub struct Mapping {
    pub(crate) role: &'static str,
    /// The declaration of a role that one of the app's models makes for itself.
    pub(crate) model: Option<&'static TableDef>,
    pub(crate) table: TableName,
    pub(crate) columns: Vec<(&'static str, AppColumn)>,
    pub(crate) owner: OwnedBy,
    pub(crate) visible: Vec<(AppColumn, Value)>,
    pub(crate) hidden: Vec<(AppColumn, Value)>,
    pub(crate) internal: Option<(AppColumn, Value)>,
    pub(crate) fills: Vec<(String, Filler)>,
    pub(crate) parent: Option<ParentTable>,
    /// The columns that the model leaves to the database on purpose.
    pub(crate) defaults: Vec<String>,
    pub(crate) chat: Chat,
}

/// Binds the value of an app's column for a new row.
pub type Filler = Arc<dyn Fn(&Fill<'_>) -> Result<Bind, Error> + Send + Sync>;

/// Where a row's owner is found.
#[derive(Clone)]
pub enum OwnedBy {
    /// The `owner` column holds `kind:id`.
    Column,
    /// The `owner` column holds the id of an owner of this kind.
    Kind(OwnerKind),
    /// A column of the conversation's row in another table holds it.
    Parent(OwnerKind),
    /// The `sender` or the `recipient` column holds it, and the other holds the conversation.
    Pair(OwnerKind),
    /// Every row is this owner's.
    Only(OwnerKind, &'static str),
}

/// The table whose rows are the conversations.
#[derive(Clone)]
pub struct ParentTable {
    /// Its name.
    pub table: TableName,
    /// Its column that the `conversation` column refers to.
    pub key: String,
    /// Its column with the owner's id, if it has one.
    pub owner: Option<AppColumn>,
}

/// A column of an app's table, with the way to its field's own ORM traits.
#[derive(Clone)]
pub struct AppColumn {
    pub(crate) name: String,
    pub(crate) shape: Shape,
    pub(crate) optional: bool,
    /// A `with` module stands between, so `shape` says nothing of what the column holds.
    pub(crate) converted: bool,
    pub(crate) encode: Encode,
    pub(crate) reader: Reader,
    pub(crate) select_as: Option<(String, String)>,
    pub(crate) wire: ParameterType,
    pub(crate) format: Format,
    /// The most characters that a check of the table allows.
    pub(crate) max_chars: Option<usize>,
}

pub(crate) type Encode = Arc<dyn Fn(Value) -> Result<Bind, ConversionError> + Send + Sync>;

/// The SQL type that the ORM gives a field's values, where PostgreSQL tells several apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterType {
    /// Whatever its shape suggests.
    Usual,
    /// `json`, and not `jsonb`.
    Json,
    /// `jsonb`, and not `json`.
    Jsonb,
    /// Text, sent as a type of the app's own, such as an enum.
    Named,
}

/// What an attribute says about a column that its type does not.
#[derive(Clone, Debug, Default)]
pub enum Format {
    /// Nothing.
    #[default]
    Usual,
    /// The text is JSON.
    Json,
    /// The integer counts these units since 1970, each this many nanoseconds long.
    Epoch(i128),
    /// The text is a time, written like this example.
    TimeLike(&'static str),
    /// These values stand for these names.
    Labels(Vec<(&'static str, Value)>),
    /// The database or a `fill` assigns the id or the position.
    Assigned,
}

impl Mapping {
    /// `role` on `table`, with no columns yet.
    pub fn new(role: &'static str, table: TableName, owner: OwnedBy) -> Self {
        Self {
            role,
            model: None,
            table,
            columns: Vec::new(),
            owner,
            visible: Vec::new(),
            hidden: Vec::new(),
            internal: None,
            fills: Vec::new(),
            parent: None,
            defaults: Vec::new(),
            chat: Chat::default(),
        }
    }

    /// The table of the app's own records `T`, with no columns yet.
    pub fn of_model<T: Model>(table: TableName, owner: OwnedBy) -> Self {
        Self { model: Some(T::table()), ..Self::new(T::table().name, table, owner) }
    }

    /// The role's column `name` is `column`.
    pub fn column(mut self, name: &'static str, column: AppColumn) -> Self {
        self.columns.push((name, column));
        self
    }

    /// Only rows where `column` has `value` are read.
    pub fn visible(mut self, column: AppColumn, value: Value) -> Self {
        self.visible.push((column, value));
        self
    }

    /// Rows where `column` has `value` are not read.
    pub fn hidden(mut self, column: AppColumn, value: Value) -> Self {
        self.hidden.push((column, value));
        self
    }

    /// System and tool rows get `value` in `column`, and the store still reads them.
    pub fn internal(mut self, column: AppColumn, value: Value) -> Self {
        self.internal = Some((column, value));
        self
    }

    /// New rows get the named column from the function.
    pub fn fill(mut self, column: (String, Filler)) -> Self {
        self.fills.push(column);
        self
    }

    /// Each conversation is a row of `parent`.
    pub fn parent(mut self, parent: ParentTable) -> Self {
        self.parent = Some(parent);
        self
    }

    /// New rows leave the named column to the database.
    pub fn defaulted(mut self, column: String) -> Self {
        self.defaults.push(column);
        self
    }

    /// Adds what only a table of messages can have.
    pub fn chat(mut self, chat: Chat) -> Self {
        self.chat = chat;
        self
    }
}

impl AppColumn {
    /// The column `name`, whose field is reached through `convert`, bound by `bind` and decoded
    /// by `reader`.
    pub fn new<T: 'static>(
        name: String,
        convert: &Convert<T>,
        bind: impl Fn(T) -> Bind + Send + Sync + 'static,
        reader: Reader,
    ) -> Self {
        let to_field = convert.clone();
        Self {
            name,
            shape: convert.shape,
            optional: convert.optional,
            converted: convert.converted,
            encode: Arc::new(move |value| to_field.to_field(value).map(&bind)),
            reader,
            select_as: None,
            wire: ParameterType::Usual,
            format: Format::Usual,
            max_chars: None,
        }
    }

    /// The ORM selects the column between these two pieces of SQL.
    pub fn select_as(mut self, before: String, after: String) -> Self {
        self.select_as = Some((before, after));
        self
    }

    /// The ORM sends and reads the field as `wire` says.
    pub fn wire(mut self, wire: ParameterType) -> Self {
        self.wire = wire;
        self
    }

    /// A check of the table limits the column to `count` characters.
    pub fn max_chars(mut self, count: usize) -> Self {
        self.max_chars = Some(count);
        self
    }

    /// Adds what an attribute says.
    pub fn format(mut self, format: Format) -> Self {
        self.format = format;
        self
    }
}
