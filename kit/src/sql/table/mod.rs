//! A role on a concrete table, built in or mapped. The stores see no difference.

mod chat;
mod column;
mod encoding;
mod fill;
mod hooks;
mod mapping;
mod names;
mod overflow;
mod owner;
mod parent;
mod policies;
mod shape;
mod sharing;
mod size;
mod table_row;
mod typed;

use std::sync::OnceLock;

use storewright_roles::{self as roles, Kind, Need, TableDef};

pub(crate) use crate::rows::Values;
pub use chat::{Chat, Copied, Leaf, Party};
pub(crate) use column::{Column, real_array};
pub use fill::{Fill, Filled};
pub use hooks::{Deleter, Projection, Removal, Writer, app_error, deleter, writer};
pub use mapping::{AppColumn, Filler, Format, Mapping, OwnedBy, ParameterType, ParentTable};
pub(crate) use names::{Col, TableMarker, tables};
pub(crate) use overflow::{readable_forms, words};
pub(crate) use parent::Parent;
pub(crate) use policies::Access;
pub(crate) use shape::Shapes;
pub use shape::strings;
pub(crate) use size::SizeClass;
pub(crate) use table_row::{Cells, Decoded, TableRow};
pub(crate) use typed::Typed;

use self::overflow::Overflow;
use self::owner::Ownership;
use crate::rows::{ColumnNames, ModelTable, Value};
use crate::sql::catalog::{Catalog, LiveTable, Storage, Surroundings};
use crate::sql::dialect::Dialect;
use crate::sql::statement::{Fragment, Sql};
use crate::sql::value::TableName;
use crate::{Digest, Error, Owner, Result};

pub(crate) struct Table {
    pub(crate) role: &'static TableDef,
    pub(crate) name: TableName,
    pub(crate) mapped: bool,
    pub(crate) columns: Vec<Column>,
    pub(crate) chat: Chat,
    pub(crate) shapes: Shapes,
    pub(crate) parent: Option<Parent>,
    pub(crate) around: Surroundings,
    /// What the catalog says of a mapped table.
    pub(crate) live: Option<LiveTable>,
    /// The columns that the model leaves to the database on purpose.
    pub(crate) defaults: Vec<String>,
    pub(crate) size: SizeClass,
    /// The indexes that the catalog shows a built-in table to have.
    pub(crate) indexes: Vec<String>,
    /// The role's columns that together tell its rows apart.
    pub(crate) row_key: Vec<&'static str>,
    pub(crate) storage: Storage,
    pub(crate) dialect: &'static dyn Dialect,
    quoted: String,
    column_names: OnceLock<ColumnNames>,
    owner: Ownership,
    visible: Vec<(Column, Value)>,
    hidden: Vec<(Column, Value)>,
    pub(crate) internal: Option<(Column, Value)>,
    fills: Vec<(String, Filler)>,
    /// Stands for a column that the table lacks. The database refuses any statement with it.
    absent: Column,
}

/// The longest name that every database keeps.
const NAME_BYTES: usize = 63;

/// A row ready to insert: each column's quoted name, and its value.
pub(crate) type Encoded = Vec<(String, Sql)>;

impl Table {
    pub(crate) fn builtin(
        dialect: &'static dyn Dialect,
        role: &'static TableDef,
        name: TableName,
    ) -> Self {
        let specs = role.columns.iter().filter(|spec| spec.is_builtin());
        Self {
            role,
            mapped: false,
            columns: specs.map(|spec| Column::builtin(dialect, &name, *spec)).collect(),
            chat: Chat::default(),
            shapes: Shapes::default(),
            parent: None,
            around: Surroundings::default(),
            live: None,
            defaults: Vec::new(),
            size: SizeClass::default(),
            indexes: Vec::new(),
            row_key: role.primary_key().to_vec(),
            storage: Storage::Usual,
            quoted: dialect.table(&name),
            column_names: OnceLock::new(),
            owner: Ownership::Column,
            visible: Vec::new(),
            hidden: Vec::new(),
            internal: None,
            fills: Vec::new(),
            dialect,
            absent: Column::builtin(dialect, &name, app_only("(not mapped)")),
            name,
        }
    }

    /// `catalog` tells what the columns can hold. Without that the table can only be described,
    /// not used.
    pub(crate) fn mapped(
        dialect: &'static dyn Dialect,
        role: &'static TableDef,
        mapping: &Mapping,
        catalog: &Catalog,
    ) -> Result<Self> {
        let (name, live) = (&mapping.table, catalog.table(&mapping.table));
        let marker = |(column, value): &(_, Value)| {
            (Column::mapped(dialect, name, app_only("filter"), column, live), value.clone())
        };
        let columns = role.columns.iter().filter_map(|spec| {
            let (_, column) = mapping.columns.iter().find(|(known, _)| *known == spec.name)?;
            Some(Column::mapped(dialect, name, *spec, column, live))
        });
        let mut table = Self {
            mapped: true,
            columns: columns.collect(),
            chat: mapping.chat.clone(),
            shapes: Shapes::new(&mapping.chat.shapes)?,
            parent: Parent::new(dialect, mapping, catalog)?,
            around: live.map(|live| live.around.clone()).unwrap_or_default(),
            live: live.cloned(),
            defaults: mapping.defaults.clone(),
            owner: Ownership::new(&mapping.owner)?,
            visible: mapping.visible.iter().map(marker).collect(),
            hidden: mapping.hidden.iter().map(marker).collect(),
            internal: mapping.internal.as_ref().map(marker),
            fills: mapping.fills.clone(),
            ..Self::builtin(dialect, role, name.clone())
        };
        if let Some(query) = mapping.chat.query {
            table.quoted = format!("({query}\n) {}", dialect.quote(&name.name));
        }
        table.row_key = table.primary_key().map(|column| column.spec.name).collect();
        match live {
            Some(live) => (table.row_key, table.storage) = (table.row_key_in(live), live.storage),
            None => table.check_constants()?,
        }
        Ok(table)
    }

    /// Finds at once the values that the store would fail to write on some later day.
    fn check_constants(&self) -> Result<()> {
        for column in &self.columns {
            if let (Format::TimeLike(example), None) = (&column.format, &column.time_text) {
                let reason = format!("`{example}` is no time like `2026-01-31T09:30:00.000Z`");
                return Err(Error::invalid("mapping", reason));
            }
            if let Kind::Label(labels) | Kind::Status(labels) = column.spec.kind {
                for label in labels {
                    column.bind(Value::Text((*label).to_owned())).map_err(|mismatch| {
                        let fix = format!("add `{}({label} = …)` to its field", column.spec.name);
                        Error::invalid(
                            "mapping",
                            format!("{column} {mismatch} for `{label}`; {fix}"),
                        )
                    })?;
                }
            }
        }
        self.markers().try_for_each(|(column, value)| column.constant(value).map(drop))
    }

    /// The role's column `name`, if this table has it.
    pub(crate) fn find(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.spec.name == name)
    }

    /// The role's column `name`, which every table of the role has.
    pub(crate) fn named(&self, name: &str) -> &Column {
        self.find(name).unwrap_or(&self.absent)
    }

    pub(crate) fn column_names(&self) -> &ColumnNames {
        self.column_names
            .get_or_init(|| self.columns.iter().map(|it| (it.spec.name, it.to_string())).collect())
    }

    /// Whether it holds the records of one of the app's own models.
    pub(crate) fn is_model(&self) -> bool {
        ModelTable::made(self.role)
    }

    pub(crate) fn index_name(&self, index: &str) -> String {
        let table = &self.name.name;
        let name = format!("{table}{}{index}", if self.mapped { "_sw_" } else { "_" });
        if name.len() <= NAME_BYTES {
            return name;
        }
        let digest = Digest::of_parts(&[table]).short() as u32;
        format!("{}_{digest:08x}_{index}", &table[..table.floor_char_boundary(40)])
    }

    /// Its primary key, less the owner where no column holds it.
    pub(crate) fn primary_key(&self) -> impl Iterator<Item = &Column> {
        self.role.primary_key().iter().filter_map(|name| self.find(name))
    }

    /// The app's columns that hide rows, each with a value that the mapping gives.
    pub(crate) fn markers(&self) -> impl Iterator<Item = &(Column, Value)> {
        self.visible.iter().chain(&self.hidden).chain(&self.internal)
    }

    pub(crate) fn filled_columns(&self) -> impl Iterator<Item = &str> {
        self.fills.iter().map(|(name, _)| name.as_str())
    }

    /// The columns that every insert gives a value.
    pub(crate) fn written_columns(&self) -> impl Iterator<Item = &str> {
        let own = self.columns.iter().filter(|column| !column.is_assigned());
        let columns = own.chain(self.visible.iter().map(|(column, _)| column));
        let copied = self.chat.copies.iter().map(|copy| copy.column.as_str());
        columns.map(|column| column.name.as_str()).chain(self.filled_columns()).chain(copied)
    }

    /// Binds a new row of `owner`, or says which column cannot hold it.
    pub(crate) fn encode(&self, owner: &Owner, cells: &Values) -> Result<Encoded> {
        let mut overflow = self.find("overflow").map(|_| Overflow::default());
        let mut row = Encoded::from_iter(self.owner_cell(owner)?);
        for (name, value) in cells.iter() {
            match (self.find(name), &mut overflow) {
                (Some(column), _) if column.is_assigned() => {}
                (Some(column), overflow) => {
                    let bound = column.bind(value.clone()).or_else(|mismatch| {
                        let spilled = overflow.as_mut().and_then(|to| to.spill(column, value));
                        spilled.ok_or_else(|| column.refusal(&mismatch))
                    })?;
                    row.push((column.quoted.clone(), bound));
                }
                (None, _) if self.can_omit(name, value) => {}
                (None, Some(overflow)) => overflow.keep(name, value),
                (None, None) => {
                    let table = &self.name.name;
                    let reason =
                        format!("`{table}` has no column for it, and no `overflow` column");
                    return Err(Error::invalid(name, reason));
                }
            }
        }
        if let Some(overflow) = overflow {
            row.push(self.named("overflow").assign(overflow.into_value())?);
        }
        row.extend(self.app_cells(&Fill { owner, cells })?);
        Ok(row)
    }

    /// What a new row has in the columns that are no role's.
    pub(crate) fn app_cells(&self, record: &Fill<'_>) -> Result<Encoded> {
        let shown = self
            .visible
            .iter()
            .map(|(column, value)| Ok((column.quoted.clone(), column.constant(value)?)));
        let filled = self.fills.iter().map(|(name, fill)| {
            let live = self.live.as_ref().and_then(|live| live.column(name));
            Ok((self.dialect.quote(name), column::bound_for(self.dialect, live, fill(record)?)))
        });
        shown.chain(filled).collect()
    }

    /// Binds the changes to an existing row.
    pub(crate) fn encode_changes(&self, cells: &Values) -> Result<Encoded> {
        let kept = cells
            .iter()
            .filter(|(name, value)| self.find(name).is_some() || !self.can_omit(name, value));
        kept.map(|(name, value)| self.named(name).assign(value.clone())).collect()
    }

    fn can_omit(&self, name: &str, value: &Value) -> bool {
        matches!(value, Value::Null)
            || self.role.column(name).is_some_and(|spec| spec.need == Need::Extra)
    }
}

/// The description of a column that no role knows.
fn app_only(name: &'static str) -> roles::Column {
    roles::Column { name, since: 1, kind: Kind::Key, need: Need::Nullable, about: "" }
}

impl Fragment for Table {
    fn write(&self, out: &mut Sql) {
        out.push_raw(&self.quoted);
        out.push_raw(self.size.comment());
    }
}
