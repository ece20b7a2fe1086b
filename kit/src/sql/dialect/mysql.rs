//! MySQL and MariaDB.

use async_trait::async_trait;
use storewright_roles::{Kind, Rows, Shape};

use super::{Dialect, OnConflict, assignments};
use crate::Result;
use crate::sql::driver::{Bind, Conn, Reader, Symptom};
use crate::sql::mapping::TableName;
use crate::sql::primitives::{Scalars, scalars};
use crate::sql::schema::{Class, IndexSpec, JsonStorage, LiveColumn, LiveTable, Width};
use crate::sql::template::{Sql, sql};

pub(super) struct MySql;

/// These share a catch-all SQLSTATE, and Diesel passes on no error number.
const SYMPTOMS: &[(&str, Symptom)] = &[
    ("Lock wait timeout", Symptom::TimedOut),
    ("Record has changed since last read", Symptom::Contention),
    ("read-only", Symptom::ReadOnly),
    ("read_only", Symptom::ReadOnly),
    ("is full", Symptom::Full),
    ("No space left", Symptom::Full),
    ("SAVEPOINT storewright does not exist", Symptom::NoTransaction),
    ("Unknown database", Symptom::Schema),
    ("doesn't have a default value", Symptom::Unfilled),
    ("cannot be null", Symptom::Unfilled),
    ("Duplicate entry", Symptom::Duplicate),
    ("foreign key constraint fails", Symptom::ForeignKey),
    ("Incorrect string value", Symptom::BadValue),
    ("Data truncated", Symptom::BadValue),
    ("Check constraint", Symptom::BadValue),
    ("denied", Symptom::Denied),
    ("Lost connection", Symptom::Disconnected),
    ("has gone away", Symptom::Disconnected),
    ("Can't connect", Symptom::Disconnected),
    ("was killed", Symptom::Disconnected),
    ("disconnected by the server", Symptom::Disconnected),
];

/// A key of a plain index covers at most this many characters, so that several fit in one.
const KEY_PREFIX: usize = 191;

#[async_trait]
impl Dialect for MySql {
    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    fn now(&self) -> Option<&'static str> {
        Some("TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6))")
    }

    fn to_int(&self, expr: Sql) -> Sql {
        sql!("CAST({expr} AS SIGNED)", expr)
    }

    fn to_text(&self, expr: Sql) -> Sql {
        sql!("CAST({expr} AS CHAR)", expr)
    }

    fn size(&self, expr: Sql, _shape: Shape) -> Sql {
        sql!("LENGTH({expr})", expr)
    }

    fn exactly(&self, expr: Sql) -> Sql {
        sql!("CAST(CONVERT({expr} USING utf8mb4) AS BINARY)", expr)
    }

    fn epoch(&self) -> &'static str {
        "TIMESTAMP '1970-01-01 00:00:00'"
    }

    // A row comparison does not range over an index here, but its expansion does.
    fn keyset(&self, columns: &[Sql], op: &'static str, values: &[Sql]) -> Sql {
        let strict = op.trim_end_matches('=');
        let mut pairs = columns.iter().zip(values).rev();
        let last =
            pairs.next().map(|(column, value)| sql!("{column} {op} {value}", column, op, value));
        pairs.fold(last.unwrap_or_default(), |rest, (column, value)| {
            sql!(
                "({column} {strict} {value} OR ({column} = {value} AND {rest}))",
                column,
                strict,
                value,
                rest,
            )
        })
    }

    // `INSERT IGNORE` would also cut values to fit.
    fn on_conflict(&self, action: OnConflict, id: &str, columns: &[&str]) -> String {
        let set = match action {
            OnConflict::Fail => return String::new(),
            OnConflict::Keep | OnConflict::Lock => format!("{id} = {id}"),
            OnConflict::Replace => assignments(columns, id, |name| format!("VALUES({name})")),
        };
        format!(" ON DUPLICATE KEY UPDATE {set}")
    }

    fn index_hint(&self, index: Option<&str>) -> String {
        let index = index.map_or_else(|| "PRIMARY".to_owned(), |name| self.quote(name));
        format!(" FORCE INDEX ({index})")
    }

    fn delete_some(&self, table: Sql, _id: Sql, filter: Sql, limit: usize) -> Sql {
        sql!("DELETE FROM {table} WHERE {filter} LIMIT {limit}", table, filter, limit)
    }

    fn ignores_stray_savepoints(&self) -> bool {
        true
    }

    fn reads_stale_snapshots(&self) -> bool {
        true
    }

    fn symptom(&self, sqlstate: &str, message: &str) -> Symptom {
        // A message can quote a value, so the SQLSTATE goes first and bounds what the text may say.
        let by_text = |fits: fn(Symptom) -> bool| {
            let mut known = SYMPTOMS.iter().filter(|(_, symptom)| fits(*symptom));
            known.find(|(wording, _)| message.contains(wording)).map(|(_, symptom)| *symptom)
        };
        match sqlstate {
            "40001" if !message.starts_with("Lock wait") => Symptom::Contention,
            "25006" => Symptom::ReadOnly,
            "42S02" | "42S22" => Symptom::Schema,
            "70100" if !message.contains("was killed") => Symptom::TimedOut,
            "23000" => by_text(|symptom| {
                matches!(symptom, Symptom::Unfilled | Symptom::Duplicate | Symptom::ForeignKey)
            })
            .unwrap_or(Symptom::BadValue),
            _ if sqlstate.starts_with("22") || message.starts_with("Incorrect ") => {
                Symptom::BadValue
            }
            _ if sqlstate.starts_with("08") => Symptom::Disconnected,
            _ => by_text(|_| true).unwrap_or(Symptom::Other),
        }
    }

    // Every text collation here merges some keys, if only by trailing spaces.
    fn column_type(&self, kind: Kind, shape: Shape) -> String {
        match (shape, kind.max_bytes()) {
            (Shape::Text | Shape::Enum(_) | Shape::Bytes, Some(bytes)) => {
                return format!("VARBINARY({bytes})");
            }
            (Shape::Text | Shape::Enum(_), None) => "LONGTEXT CHARACTER SET utf8mb4",
            (Shape::Bytes, None) => "LONGBLOB",
            (Shape::Bool, _) => "BOOLEAN",
            (Shape::Int(64), _) => "BIGINT",
            (Shape::Int(_), _) => "INT",
            (Shape::Uuid, _) => "BINARY(16)",
            (Shape::Json, _) => "JSON",
            (Shape::Instant | Shape::Naive, _) => "DATETIME(6)",
        }
        .to_owned()
    }

    fn serial_key(&self, shape: Shape) -> String {
        format!("{} NOT NULL AUTO_INCREMENT PRIMARY KEY", self.column_type(Kind::RowId, shape))
    }

    // DDL commits by itself, so one statement for all leaves no table half made.
    fn create_table(&self, table: &TableName, columns: &str, indexes: &[IndexSpec]) -> Vec<String> {
        let indexes: String =
            indexes.iter().map(|index| format!(",\n    {}", self.index(index))).collect();
        vec![format!(
            "CREATE TABLE IF NOT EXISTS {} (\n{columns}{indexes}\n) ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
            self.table(table),
        )]
    }

    fn create_index(&self, table: &TableName, index: &IndexSpec, _online: bool) -> String {
        format!("ALTER TABLE {} ADD {}, LOCK = NONE", self.table(table), self.index(index))
    }

    fn drop_index(&self, table: &TableName, name: &str) -> String {
        format!("ALTER TABLE {} DROP INDEX {}", self.table(table), self.quote(name))
    }

    fn alter_type(&self, table: &str, column: &str, to: &str, nullable: bool) -> Option<String> {
        let null = if nullable { "" } else { " NOT NULL" };
        Some(format!("ALTER TABLE {table} MODIFY {column} {to}{null}"))
    }

    fn add_label(&self, table: &str, column: &LiveColumn, label: &str) -> Option<String> {
        let label = label.replace('\\', "\\\\").replace('\'', "''");
        let to = format!("{},'{label}')", column.declared.strip_suffix(')')?);
        self.alter_type(table, &self.quote(&column.name), &to, column.nullable)
    }

    async fn describe(&self, conn: &mut dyn Conn, table: &TableName) -> Result<Option<LiveTable>> {
        use Reader::{Int, Text};
        let schema = match &table.schema {
            Some(schema) => Sql::text_value(schema),
            None => Sql::raw("DATABASE()"),
        };
        let name = Sql::bind(Bind::Text(Some(table.name.as_str().into())));
        let this = sql!("TABLE_SCHEMA = {schema} AND TABLE_NAME = {name}", schema, name);
        let columns = sql!(
            "SELECT CAST(COLUMN_NAME AS CHAR), CAST(COLUMN_TYPE AS CHAR), CAST(DATA_TYPE AS CHAR), \
                    CAST(CHARACTER_MAXIMUM_LENGTH AS SIGNED), CAST(DATETIME_PRECISION AS SIGNED), \
                    CAST(IS_NULLABLE = 'YES' AS SIGNED), \
                    CAST(COLUMN_DEFAULT IS NOT NULL OR EXTRA LIKE '%auto_increment%' \
                         OR EXTRA LIKE '%GENERATED%' AS SIGNED), \
                    CAST(COLLATION_NAME AS CHAR) \
             FROM information_schema.COLUMNS WHERE {this} ORDER BY ORDINAL_POSITION",
            this,
        );
        let readers = [Text, Text, Text, Int, Int, Int, Int, Text];
        let columns = scalars(conn, &columns, &readers).await?;
        let columns = columns.into_iter().map(column).collect::<Result<_>>()?;
        let indexes = sql!(
            "SELECT CAST(INDEX_NAME AS CHAR), \
                    CAST(NON_UNIQUE = 0 AND SUB_PART IS NULL AS SIGNED), CAST(1 AS SIGNED), \
                    CAST(COLUMN_NAME AS CHAR) \
             FROM information_schema.STATISTICS WHERE {this} ORDER BY INDEX_NAME, SEQ_IN_INDEX",
            this,
        );
        LiveTable::read(conn, columns, &indexes).await
    }
}

impl MySql {
    /// There are no partial indexes, so a filter's column leads the index instead.
    fn index(&self, index: &IndexSpec) -> String {
        let lead = matches!(index.rows, Rows::Null(_) | Rows::Equal(..));
        let lead = lead.then(|| self.quote(&index.rows_column));
        let keys = index.keys.iter().map(|key| match key.width {
            Some(width) if !index.unique && width.count() > KEY_PREFIX => {
                format!("{}({KEY_PREFIX})", self.quote(&key.column))
            }
            _ => self.quote(&key.column),
        });
        let keys = lead.into_iter().chain(keys).collect::<Vec<_>>().join(", ");
        let unique = if index.unique { "UNIQUE " } else { "" };
        format!("{unique}INDEX {} ({keys})", self.quote(&index.name))
    }
}

fn column(mut row: Scalars) -> Result<LiveColumn> {
    let (name, declared, base): (_, String, String) = (row.next()?, row.next()?, row.next()?);
    let length = row.next::<Option<i64>>()?.and_then(|length| usize::try_from(length).ok());
    let digits = row.next::<Option<u16>>()?.map_or(0, u32::from);
    let (nullable, has_default) = (row.next()?, row.next()?);
    let collation: Option<String> = row.next()?;
    let (class, width) = match base.as_str() {
        "tinyint" | "smallint" | "mediumint" | "int" | "bigint" => (Class::Int(None), None),
        "char" | "varchar" => (Class::Text, length.map(Width::Chars)),
        "tinytext" | "text" | "mediumtext" | "longtext" => (Class::Text, length.map(Width::Bytes)),
        "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => {
            (Class::Binary, length.map(Width::Bytes))
        }
        "enum" => (Class::Enum(enum_labels(&declared)), None),
        "json" => (Class::Json(JsonStorage::Doubles), None),
        "uuid" => (Class::Uuid, None),
        "datetime" | "timestamp" => (Class::Time { zoned: None, digits }, None),
        _ => (Class::Other, None),
    };
    // MariaDB's JSON is this text type, with a check that limits its depth.
    let is_json = base == "longtext" && collation.as_deref() == Some("utf8mb4_bin");
    Ok(LiveColumn {
        name,
        folds_name: true,
        declared,
        class: if is_json { Class::Json(JsonStorage::ShallowText) } else { class },
        nullable,
        has_default,
        width,
        exact: collation
            .is_none_or(|name| name.ends_with("nopad_bin") || name.ends_with("0900_bin")),
        padded: base == "char",
        holds_nul: true,
    })
}

fn enum_labels(declared: &str) -> Vec<String> {
    let list = declared.strip_prefix("enum('").and_then(|rest| rest.strip_suffix("')"));
    list.into_iter()
        .flat_map(|list| list.split("','"))
        .map(|label| label.replace("''", "'"))
        .collect()
}
