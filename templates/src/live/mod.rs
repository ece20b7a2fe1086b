//! Reads an app's database. Nothing here writes to it.

mod copy;
pub mod ddl;
mod mysql;
mod postgres;
mod query;
mod sqlite;
mod table;

use anyhow::{Context, Result, anyhow, bail};
use sea_orm::{ConnectOptions, ConnectionTrait, DatabaseConnection, Statement};
use storewright::__private::TableName;
use storewright::sql::Database;
use storewright::sql::survey::{self, Class, LiveColumn};
use storewright_seaorm::SeaOrmStore;

pub use self::query::ReadQuery;
pub use self::table::{Column, Reference, Table};
use crate::design::{Target, Ty};
use crate::shown::listed;

/// How many rows tell what a column holds, and how many characters of each.
const SAMPLE: (usize, usize) = (200, 8_000);

pub struct Live {
    pub target: Target,
    pub store: SeaOrmStore,
    db: DatabaseConnection,
    /// Each table with its schema, and whether its name finds it without that.
    tables: Vec<(TableName, bool)>,
}

/// What a database's own catalog adds to the kit's description of a table.
#[derive(Default)]
struct CatalogDetails {
    primary_key: Vec<String>,
    /// The statements that define its columns and checks.
    ddl: String,
    /// Each PostgreSQL enum column, with its type's schema and name.
    enums: Vec<[String; 3]>,
}

/// A store's `connect` would create a missing file, and put any in WAL mode.
async fn open_read_only(url: &str) -> Result<DatabaseConnection> {
    let mut options =
        ConnectOptions::new(format!("{}?mode=ro", url.split('?').next().unwrap_or(url)));
    options.max_connections(1).sqlx_logging(false);
    Ok(sea_orm::Database::connect(options).await?)
}

impl Live {
    pub async fn connect(url: &str, target: Target) -> Result<Self> {
        let db = match target.database {
            Database::Sqlite => open_read_only(url).await,
            _ => storewright_seaorm::establish(url).await.map_err(Into::into),
        };
        // Only the outermost text is shown, since a driver's own can quote the URL.
        let db = db.map_err(|error| anyhow!("cannot connect: {error}"))?;
        let mut live =
            Self { target, store: SeaOrmStore::new(db.clone())?, db, tables: Vec::new() };
        let listing = match target.database {
            Database::Postgres => postgres::TABLES,
            Database::Sqlite => sqlite::TABLES,
            _ => mysql::TABLES,
        };
        let read_only = match target.database {
            Database::Postgres => "SET default_transaction_read_only = on",
            Database::Sqlite => "PRAGMA query_only = ON",
            _ => "SET SESSION TRANSACTION READ ONLY",
        };
        live.db.execute_unprepared(read_only).await?;
        for [schema, name, visible] in
            live.rows(listing, &[]).await.context("cannot list tables")?
        {
            let schema = Some(schema).filter(|schema| !schema.is_empty());
            live.tables.push((TableName { schema, name }, visible == "yes"));
        }
        Ok(live)
    }

    /// The one table that `name` can mean, as a model must name it.
    pub fn find(&self, name: &str) -> Result<TableName> {
        type Test<'a> = &'a dyn Fn(&TableName, bool) -> bool;
        let tests: [Test<'_>; 3] = [
            &|table, visible| visible && table.name == name,
            &|table, _| table.name == name || shown(table) == name,
            &|table, _| {
                [&table.name, &shown(table)].iter().any(|known| known.eq_ignore_ascii_case(name))
            },
        ];
        for test in tests {
            let found = self.tables.iter().filter(|(table, visible)| test(table, *visible));
            match found.map(|(table, _)| table).collect::<Vec<_>>()[..] {
                [] => {}
                [table] => return Ok(self.shortest(table.clone())),
                ref all => bail!(
                    "`{name}` could be {}; name one",
                    listed(all.iter().map(|table| shown(table)))
                ),
            }
        }
        let names = self.tables.iter().map(|(table, _)| shown(&self.shortest(table.clone())));
        match self.tables.len() {
            0 => bail!("there is no table `{name}`: the URL leads to no tables at all"),
            1..=40 => bail!("there is no table `{name}`; the tables are {}", listed(names)),
            _ => {
                bail!("there is no table `{name}`; the first tables are {}", listed(names.take(40)))
            }
        }
    }

    /// Every table but the store's own, as a model must name it.
    pub fn tables(&self) -> impl Iterator<Item = TableName> {
        let theirs =
            self.tables.iter().filter(|(table, _)| !table.name.starts_with("storewright_"));
        theirs.map(|(table, _)| self.shortest(table.clone()))
    }

    /// The names of a table's columns.
    pub async fn column_names(&self, table: &TableName) -> Result<Vec<String>> {
        let columns =
            survey::describe(&self.store, table).await?.into_iter().flat_map(|it| it.columns);
        Ok(columns.map(|column| column.name).collect())
    }

    /// `table` without its schema, if the connection finds it so.
    fn shortest(&self, table: TableName) -> TableName {
        let visible = self.tables.iter().any(|(known, visible)| *visible && *known == table);
        TableName { schema: table.schema.filter(|_| !visible), name: table.name }
    }

    /// The table, with some of its rows.
    pub async fn table(&self, name: &TableName) -> Result<Table> {
        self.read(name, "1 = 1").await.with_context(|| format!("cannot read `{}`", shown(name)))
    }

    /// The same, with those rows whose `column` has one of `cells`.
    pub async fn table_where(
        &self,
        table: &Table,
        column: &Column,
        cells: &[&str],
    ) -> Result<Table> {
        let values = cells.iter().map(|cell| self.literal(column, cell)).chain(["NULL".to_owned()]);
        let filter =
            format!("{} IN ({})", self.quote(column.name()), Vec::from_iter(values).join(", "));
        let name = &table.name;
        let mut found = self
            .read(name, &filter)
            .await
            .with_context(|| format!("cannot read `{}`", shown(name)))?;
        // Fewer rows must not make a type look different.
        for (column, known) in found.columns.iter_mut().zip(&table.columns) {
            column.field = known.field.clone();
        }
        Ok(found)
    }

    async fn read(&self, name: &TableName, filter: &str) -> Result<Table> {
        let mut described =
            survey::describe(&self.store, name).await?.context("it does not exist")?;
        let around = &mut described.around;
        for keys in [&mut around.references, &mut around.referrers] {
            // SQLite lets a foreign key name a table that is not there.
            keys.retain_mut(|key| {
                self.find(&shown(&key.table))
                    .or_else(|_| self.find(&key.table.name))
                    .map(|table| key.table = table)
                    .is_ok()
            });
        }
        let facts = match self.target.database {
            Database::Postgres => postgres::facts(self, name).await?,
            Database::Sqlite => sqlite::facts(self, name).await?,
            _ => mysql::facts(self, name).await?,
        };
        let cells = Vec::from_iter(described.columns.iter().map(|column| self.as_text(column)));
        let (table, rows) = (self.quoted(name), SAMPLE.0);
        let sql = format!("SELECT {} FROM {table} WHERE {filter} LIMIT {rows}", cells.join(", "));
        let rows = self
            .db
            .query_all_raw(Statement::from_string(self.db.get_database_backend(), sql))
            .await?;
        let column = |index| {
            rows.iter().map(|row| row.try_get_by_index(index).unwrap_or_default()).collect()
        };
        Ok(Table::new(
            name.clone(),
            described,
            facts,
            (0..cells.len()).map(column).collect(),
            self.target,
        ))
    }

    /// The start of a column's value as text. Bytes are `\x` and their hexadecimal digits.
    fn as_text(&self, column: &LiveColumn) -> String {
        let (name, declared) = (self.quote(&column.name), &column.declared);
        let is_bytes = matches!(column.class, Class::Bytes | Class::Binary)
            && !declared.starts_with("varbinary");
        let text = match self.target.database {
            Database::Postgres => format!("CAST({name} AS TEXT)"),
            Database::Sqlite => format!(
                "CASE typeof({name}) WHEN 'blob' THEN '\\x' || lower(hex({name})) ELSE CAST({name} AS TEXT) END"
            ),
            _ if is_bytes => format!("CAST(CONCAT(CHAR(92), 'x', LOWER(HEX({name}))) AS CHAR)"),
            _ if declared.starts_with("bit") => format!("CAST({name} + 0 AS CHAR)"),
            _ => format!("CAST({name} AS CHAR)"),
        };
        format!("substr({text}, 1, {})", SAMPLE.1)
    }

    /// The SQL for a cell of `column`, as a sample has it.
    pub fn literal(&self, column: &Column, cell: &str) -> String {
        let (ty, postgres) = (&column.field.ty, self.target.database == Database::Postgres);
        let hex =
            cell.strip_prefix("\\x").filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match hex {
            Some(hex) if matches!(ty, Ty::Bytes | Ty::UuidBytes) && !postgres => {
                format!("X'{hex}'")
            }
            _ if (ty.is_int() || (*ty == Ty::Bool && !postgres))
                && cell.parse::<i128>().is_ok() =>
            {
                cell.to_owned()
            }
            _ => self.text(cell),
        }
    }

    /// `text` as a string of SQL.
    pub fn text(&self, text: &str) -> String {
        let text = text.replace('\0', "").replace('\'', "''");
        match self.target.database {
            Database::Sqlite => format!("'{text}'"),
            Database::Postgres if text.contains('\\') => {
                format!("E'{}'", text.replace('\\', "\\\\"))
            }
            _ => format!("'{}'", text.replace('\\', "\\\\")),
        }
    }

    /// Whether the table that `reference` leads to has a row with `value`.
    pub async fn has_row(&self, reference: &Reference, value: &str) -> Result<bool> {
        let (table, key) = (self.quoted(&reference.table), self.quote(&reference.key));
        let sql = match self.target.database {
            Database::Postgres => {
                format!("SELECT 'yes' FROM {table} WHERE {key}::text = $1 LIMIT 1")
            }
            _ => format!("SELECT 'yes' FROM {table} WHERE {key} = ? LIMIT 1"),
        };
        Ok(!self.rows::<1>(&sql, &[value]).await?.is_empty())
    }

    pub fn quote(&self, name: &str) -> String {
        survey::quote(self.target.database, name)
    }

    pub fn quoted(&self, table: &TableName) -> String {
        let parts = table.schema.iter().chain([&table.name]).map(|part| self.quote(part));
        parts.collect::<Vec<_>>().join(".")
    }

    /// The rows of a query whose first `N` columns are text. NULL is the empty text.
    async fn rows<const N: usize>(&self, sql: &str, values: &[&str]) -> Result<Vec<[String; N]>> {
        let values = values.iter().map(|value| (*value).into());
        let statement = Statement::from_sql_and_values(self.db.get_database_backend(), sql, values);
        let mut rows = Vec::new();
        for row in self.db.query_all_raw(statement).await? {
            let mut cells = [const { String::new() }; N];
            for (index, cell) in cells.iter_mut().enumerate() {
                *cell = row.try_get_by_index::<Option<String>>(index)?.unwrap_or_default();
            }
            rows.push(cells);
        }
        Ok(rows)
    }

    async fn texts(&self, sql: &str, values: &[&str]) -> Result<Vec<String>> {
        Ok(self.rows(sql, values).await?.into_iter().map(|[text]| text).collect())
    }
}

/// A table's name as flags and messages have it.
pub fn shown(table: &TableName) -> String {
    match &table.schema {
        Some(schema) => format!("{schema}.{}", table.name),
        None => table.name.clone(),
    }
}
