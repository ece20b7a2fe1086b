//! Reads an app's database. Nothing here writes to it.

mod ddl;
mod mysql;
mod postgres;
mod sqlite;
mod table;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use sea_orm::{ConnectOptions, ConnectionTrait, DatabaseConnection, DbErr, Statement};
use storewright::__private::TableName;
use storewright::sql::{Database, survey};
use storewright_seaorm::SeaOrmStore;

pub use self::table::{Column, Reference, Table};
use crate::design::{Parent, Target};
use crate::shown::listed;

/// How many rows tell what a column holds, and how many characters of each.
const SAMPLE: (usize, usize) = (200, 2_000);

pub struct Live {
    pub target: Target,
    pub store: SeaOrmStore,
    db: DatabaseConnection,
    /// Each table with its schema, and whether its name finds it without that.
    tables: Vec<(TableName, bool)>,
}

/// What a database's own catalog adds to the kit's description of a table.
#[derive(Default)]
struct Facts {
    primary_key: Vec<String>,
    references: Vec<Reference>,
    /// Creates an empty copy, without foreign keys or triggers.
    ddl: Vec<String>,
    has_triggers: bool,
    /// Each PostgreSQL enum column, with its type's schema and name.
    enums: Vec<[String; 3]>,
}

impl Live {
    pub async fn connect(url: &str, target: Target) -> Result<Self> {
        let url = match (target.database, url.split_once(':')) {
            (Database::MariaDb, Some((_, rest))) => format!("mysql:{rest}"),
            (Database::Sqlite, _) => format!("{}?mode=ro", url.split('?').next().unwrap_or(url)),
            _ => url.to_owned(),
        };
        let mut options = ConnectOptions::new(&url);
        options.max_connections(1).acquire_timeout(Duration::from_secs(5)).sqlx_logging(false);
        let db = sea_orm::Database::connect(options).await.map_err(|error| match error {
            DbErr::ConnectionAcquire(_) => anyhow!("cannot connect: the server does not answer"),
            // SeaORM quotes a URL that it cannot parse.
            error => anyhow!("cannot connect: {}", error.to_string().replace(&url, "…")),
        })?;
        let mut live =
            Self { target, store: SeaOrmStore::new(db.clone())?, db, tables: Vec::new() };
        let listing = match target.database {
            Database::Postgres => postgres::TABLES,
            Database::Sqlite => sqlite::TABLES,
            _ => mysql::TABLES,
        };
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

    /// `table` without its schema, if the connection finds it so.
    fn shortest(&self, table: TableName) -> TableName {
        let visible = self.tables.iter().any(|(known, visible)| *visible && *known == table);
        TableName { schema: table.schema.filter(|_| !visible), name: table.name }
    }

    pub async fn table(&self, name: &TableName) -> Result<Table> {
        self.read(name).await.with_context(|| format!("cannot read `{}`", shown(name)))
    }

    async fn read(&self, name: &TableName) -> Result<Table> {
        let described = survey::describe(&self.store, name).await?.context("it does not exist")?;
        let facts = match self.target.database {
            Database::Postgres => postgres::facts(self, name).await?,
            Database::Sqlite => sqlite::facts(self, name).await?,
            _ => mysql::facts(self, name).await?,
        };
        let mut samples = Vec::new();
        for column in &described.columns {
            let wanted = table::is_worth_sampling(column);
            samples.push(if wanted { self.sample(name, &column.name).await? } else { Vec::new() });
        }
        Ok(Table::new(name.clone(), described, facts, samples, self.target))
    }

    /// Some of a column's values as text, with `None` for one of SQLite's blobs.
    async fn sample(&self, table: &TableName, column: &str) -> Result<Vec<Option<String>>> {
        let (table, column, (rows, chars)) = (self.quoted(table), self.quote(column), SAMPLE);
        let kind = if self.target.is_mysql() { "CHAR" } else { "TEXT" };
        let mut text = format!("substr(CAST({column} AS {kind}), 1, {chars})");
        if self.target.database == Database::Sqlite {
            text = format!("CASE WHEN typeof({column}) <> 'blob' THEN {text} END");
        }
        let sql = format!("SELECT {text} FROM {table} WHERE {column} IS NOT NULL LIMIT {rows}");
        let rows =
            self.db.query_all_raw(Statement::from_string(self.db.get_database_backend(), sql));
        Ok(rows.await?.iter().map(|row| row.try_get_by_index(0).ok()).collect())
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

    /// A script that makes empty copies of `tables`, and of the columns that matter in `parents`.
    pub async fn copy(&self, tables: &[Table], parents: &[&Parent]) -> Result<String> {
        let mut statements = match self.target.database {
            Database::Postgres => postgres::preamble(self).await?,
            _ => Vec::new(),
        };
        statements.extend(tables.iter().flat_map(|table| table.ddl.iter().cloned()));
        let copied = |parent: &&&Parent| tables.iter().any(|table| table.name == parent.table);
        for parent in parents.iter().filter(|parent| !copied(parent)) {
            let schema = parent.table.schema.iter().map(|schema| self.quote(schema));
            statements.extend(schema.map(|schema| format!("CREATE SCHEMA IF NOT EXISTS {schema}")));
            let [key, owner] = [&parent.key, &parent.owner].map(|field| {
                format!("{} {}", self.quote(&field.column), table::plain_type(field, self.target))
            });
            statements
                .push(format!("CREATE TABLE {} ({key}, {owner})", self.quoted(&parent.table)));
        }
        let is_first = |(at, statement): &(usize, &String)| !statements[..*at].contains(statement);
        let firsts = statements.iter().enumerate().filter(is_first);
        Ok(firsts.map(|(_, statement)| format!("{statement};\n")).collect())
    }

    fn quote(&self, name: &str) -> String {
        survey::quote(self.target.database, name)
    }

    fn quoted(&self, table: &TableName) -> String {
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
