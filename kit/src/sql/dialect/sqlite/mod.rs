mod catalog;

use async_trait::async_trait;
use storewright_roles::{Kind, Shape};

use super::{Dialect, index_body};
use crate::ErrorKind;
use crate::Result;
use crate::rows::Lock;
use crate::sql::catalog::{IndexSpec, LiveTable, Server, Surroundings};
use crate::sql::conn::{Conn, Report, SavepointScripts};
use crate::sql::statement::{Sql, sql};
use crate::sql::value::TableName;

pub(super) struct Sqlite;

/// Diesel passes on no result code, so SQLite's own wording decides. It is never translated.
const WORDINGS: &[(&str, ErrorKind)] = &[
    ("database is locked", ErrorKind::Contention),
    ("database table is locked", ErrorKind::Contention),
    ("database schema is locked", ErrorKind::Contention),
    ("attempt to write a readonly database", ErrorKind::ReadOnly),
    ("database or disk is full", ErrorKind::Full),
    ("unable to open", ErrorKind::Disconnected),
    ("disk I/O error", ErrorKind::Disk),
    ("no such savepoint", ErrorKind::NoTransaction),
    ("no such table", ErrorKind::Schema),
    ("no such column", ErrorKind::Schema),
    ("unknown database", ErrorKind::NoSchema),
    ("file is not a database", ErrorKind::Corrupt),
    ("image is malformed", ErrorKind::Corrupt),
    ("has no column named", ErrorKind::Schema),
    ("NOT NULL constraint", ErrorKind::Unfilled),
    ("UNIQUE constraint", ErrorKind::Duplicate),
    ("FOREIGN KEY constraint", ErrorKind::ForeignKey),
    ("CHECK constraint", ErrorKind::BadValue),
];

#[async_trait]
impl Dialect for Sqlite {
    // In double quotes, a column that is missing would be read as a string.
    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    fn now(&self) -> Option<&'static str> {
        None
    }

    fn size(&self, expr: Sql, _shape: Shape) -> Sql {
        sql!("length(CAST({expr} AS BLOB))", expr)
    }

    fn exactly(&self, expr: Sql) -> Sql {
        sql!("{expr} COLLATE BINARY", expr)
    }

    // `julianday` reads every format that the ORMs write, to the millisecond.
    fn normalized_time(&self, column: &str) -> Option<String> {
        Some(format!("CAST(round((julianday({column}) - 2440587.5) * 86400000) AS INTEGER) * 1000"))
    }

    // `julianday` would take a number for a count of days.
    fn holds_time(&self, column: Sql) -> Option<Sql> {
        Some(sql!("(typeof({column}) = 'text' AND julianday({column}) IS NOT NULL)", column))
    }

    // A row value alone does not range over an index on an expression. The `+` hides the value from
    // the planner, whose samples could otherwise make it skip through the index, and sort.
    fn keyset(&self, columns: &[Sql], op: &'static str, values: &[Sql]) -> Sql {
        let reach = if op.starts_with('<') { "<=" } else { ">=" };
        let all = (Sql::join(", ", columns), Sql::join(", ", values));
        let exact = sql!("({columns}) {op} ({values})", columns = all.0, op, values = all.1);
        match (columns, values) {
            ([column, _, ..], [value, ..]) => {
                exact.and(sql!("{column} {reach} +{value}", column, reach, value))
            }
            _ => exact,
        }
    }

    // A write transaction holds the whole file.
    fn lock(&self, _lock: Lock) -> &'static str {
        ""
    }

    fn listing_hint(&self, index: &str) -> Option<String> {
        Some(format!(" INDEXED BY {}", self.quote(index)))
    }

    fn arm_of_union(&self, query: Sql) -> Sql {
        sql!("SELECT * FROM ({query})", query)
    }

    fn single_writer(&self) -> bool {
        true
    }

    // Outside a transaction a savepoint would start one, and its release would commit.
    fn savepoint_scripts(&self) -> SavepointScripts {
        SavepointScripts {
            probes: &["BEGIN; ROLLBACK", "RELEASE SAVEPOINT storewright; SAVEPOINT storewright"],
            probe_sqlstate: None,
            open: "SAVEPOINT storewright",
            close: "RELEASE SAVEPOINT storewright",
        }
    }

    fn kind(&self, report: Report<'_>) -> ErrorKind {
        let known = WORDINGS.iter().find(|(wording, _)| report.message.contains(wording));
        known.map_or(ErrorKind::Other, |(_, kind)| *kind)
    }

    fn column_type(&self, _kind: Kind, shape: Shape) -> String {
        match shape {
            Shape::Bool => "BOOLEAN",
            Shape::Int(64) => "BIGINT",
            Shape::Int(_) => "INTEGER",
            Shape::Text | Shape::Enum(_) | Shape::Json => "TEXT",
            Shape::Uuid | Shape::Bytes => "BLOB",
            Shape::Instant | Shape::Naive => "TIMESTAMP",
        }
        .to_owned()
    }

    fn strict_type(&self, shape: Shape) -> Option<&'static str> {
        Some(match shape {
            Shape::Bool | Shape::Int(_) => "INTEGER",
            Shape::Uuid | Shape::Bytes => "BLOB",
            Shape::Text | Shape::Enum(_) | Shape::Json | Shape::Instant | Shape::Naive => "TEXT",
        })
    }

    fn serial_key(&self, _shape: Shape) -> String {
        "INTEGER PRIMARY KEY AUTOINCREMENT".to_owned()
    }

    fn create_index(&self, table: &TableName, index: &IndexSpec, _online: bool) -> String {
        format!(
            "CREATE {}INDEX IF NOT EXISTS {} ON {} {}",
            if index.unique { "UNIQUE " } else { "" },
            self.table(&TableName { schema: table.schema.clone(), name: index.name.clone() }),
            self.quote(&table.name),
            index_body(self, index),
        )
    }

    fn join_in_order(&self) -> &'static str {
        "CROSS JOIN"
    }

    fn row_place(&self, table: &TableName) -> Option<Sql> {
        Some(Sql::raw(format!("{}._rowid_", self.quote(&table.name))))
    }

    async fn server(&self, conn: &mut dyn Conn) -> Result<Server> {
        catalog::server(conn).await
    }

    async fn surroundings(&self, conn: &mut dyn Conn, table: &TableName) -> Result<Surroundings> {
        catalog::surroundings(conn, table).await
    }

    async fn describe(&self, conn: &mut dyn Conn, table: &TableName) -> Result<Option<LiveTable>> {
        catalog::describe(conn, table).await
    }
}
