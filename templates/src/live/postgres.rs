//! PostgreSQL has no statement that shows a table's DDL, so `copy.sql` puts it together.

use anyhow::Result;
use storewright::__private::TableName;

use super::{Facts, Live, Reference};

pub const TABLES: &str = "\
    SELECT n.nspname::text, c.relname::text, CASE WHEN pg_table_is_visible(c.oid) THEN 'yes' END \
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace \
    WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' \
    ORDER BY 3, 1, 2";

const PRIMARY_KEY: &str = "\
    SELECT a.attname::text FROM pg_constraint k \
    JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey) \
    WHERE k.conrelid = to_regclass($1) AND k.contype = 'p' ORDER BY a.attnum";

const REFERENCES: &str = "\
    SELECT a.attname::text, n.nspname::text, c.relname::text, b.attname::text FROM pg_constraint k \
    JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = k.conkey[1] \
    JOIN pg_attribute b ON b.attrelid = k.confrelid AND b.attnum = k.confkey[1] \
    JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace \
    WHERE k.conrelid = to_regclass($1) AND k.contype = 'f' AND k.conparentid = 0 \
      AND cardinality(k.conkey) = 1 ORDER BY a.attnum";

const ENUMS: &str = "\
    SELECT a.attname::text, n.nspname::text, t.typname::text FROM pg_attribute a \
    JOIN pg_type d ON d.oid = a.atttypid \
    JOIN pg_type t ON t.oid = CASE WHEN d.typtype = 'd' THEN d.typbasetype ELSE d.oid END \
    JOIN pg_namespace n ON n.oid = t.typnamespace \
    WHERE a.attrelid = to_regclass($1) AND t.typtype = 'e'";

const TRIGGERS: &str =
    "SELECT 'yes' FROM pg_trigger WHERE tgrelid = to_regclass($1) AND NOT tgisinternal";

const SEARCH_PATH: &str = "SELECT quote_ident(name) FROM unnest(current_schemas(false)) name";

pub(super) async fn facts(live: &Live, table: &TableName) -> Result<Facts> {
    let name = live.quoted(table);
    let name = [name.as_str()];
    let reference = |[column, schema, name, key]: [String; 4]| Reference {
        column,
        table: live.shortest(TableName { schema: Some(schema), name }),
        key,
    };
    Ok(Facts {
        primary_key: live.texts(PRIMARY_KEY, &name).await?,
        references: live.rows(REFERENCES, &name).await?.into_iter().map(reference).collect(),
        ddl: live.texts(include_str!("copy.sql"), &name).await?,
        has_triggers: !live.texts(TRIGGERS, &name).await?.is_empty(),
        enums: live.rows(ENUMS, &name).await?,
    })
}

/// Names without a schema must mean in the copy what they mean here.
pub(super) async fn preamble(live: &Live) -> Result<Vec<String>> {
    let path = live.texts(SEARCH_PATH, &[]).await?;
    let mut statements = vec!["SET check_function_bodies = off".to_owned()];
    if !path.is_empty() && path != ["public"] {
        statements
            .extend(path.iter().map(|schema| format!("CREATE SCHEMA IF NOT EXISTS {schema}")));
        statements.push(format!("SET search_path = {}", path.join(", ")));
        statements.push(
            "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path FROM CURRENT', \
             current_database()); END $$"
                .to_owned(),
        );
    }
    Ok(statements)
}
