//! PostgreSQL has no statement that shows a table's DDL, so `copy.sql` puts it together.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use storewright::__private::TableName;
use storewright::sql::Database;

use super::{CatalogDetails, Live, ddl};

pub const TABLES: &str = "\
    SELECT n.nspname::text, c.relname::text, CASE WHEN pg_table_is_visible(c.oid) THEN 'yes' END \
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace \
    WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' \
    ORDER BY 3, 1, 2";

const PRIMARY_KEY: &str = "\
    SELECT a.attname::text FROM pg_constraint k \
    JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey) \
    WHERE k.conrelid = to_regclass($1) AND k.contype = 'p' ORDER BY a.attnum";

const ENUMS: &str = "\
    SELECT a.attname::text, n.nspname::text, t.typname::text FROM pg_attribute a \
    JOIN pg_type d ON d.oid = a.atttypid \
    JOIN pg_type t ON t.oid = CASE WHEN d.typtype = 'd' THEN d.typbasetype ELSE d.oid END \
    JOIN pg_namespace n ON n.oid = t.typnamespace \
    WHERE a.attrelid = to_regclass($1) AND t.typtype = 'e'";

const COLUMNS: &str = "\
    SELECT format('(%s) %s', string_agg(format('%I DEFAULT %s', a.attname, \
             CASE WHEN a.attidentity <> '' THEN 'identity' ELSE pg_get_expr(d.adbin, d.adrelid) END), ', '), \
           (SELECT string_agg(pg_get_constraintdef(oid), ' ') FROM pg_constraint \
            WHERE conrelid = to_regclass($1) AND contype = 'c')) \
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum \
    WHERE a.attrelid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped";

const SEARCH_PATH: &str = "SELECT quote_ident(name) FROM unnest(current_schemas(false)) name";

pub(super) async fn facts(live: &Live, table: &TableName) -> Result<CatalogDetails> {
    let name = live.quoted(table);
    let name = [name.as_str()];
    Ok(CatalogDetails {
        primary_key: live.texts(PRIMARY_KEY, &name).await?,
        ddl: live.texts(COLUMNS, &name).await?.concat(),
        enums: live.rows(ENUMS, &name).await?,
    })
}

/// The catalog does not know what a function's body uses, so its words are looked up until no new
/// one comes.
pub(super) async fn copy(live: &Live, tables: &[TableName], query: &str) -> Result<Vec<String>> {
    let tables = json!(Vec::from_iter(tables.iter().map(|table| live.quoted(table)))).to_string();
    let mut words = BTreeSet::from_iter(ddl::words(query, Database::Postgres));
    loop {
        let statements =
            live.texts(include_str!("copy.sql"), &[&tables, &json!(words).to_string()]).await?;
        let (known, bodies) =
            (words.len(), statements.iter().filter(|it| it.starts_with("CREATE OR REPLACE")));
        words.extend(bodies.flat_map(|body| ddl::words(body, Database::Postgres)));
        if words.len() == known {
            return Ok([preamble(live).await?, statements].concat());
        }
    }
}

/// Names without a schema must mean in the copy what they mean here.
async fn preamble(live: &Live) -> Result<Vec<String>> {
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
