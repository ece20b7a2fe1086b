//! What pgvector needs beyond the tables.

use storewright_roles::{DOCUMENT_VECTORS, NODE_VECTORS};

use super::{Migration, Problem, Severity};
use crate::Result;
use crate::sql::dialect::Dialect;
use crate::sql::dialect::postgres::literal;
use crate::sql::layout::{Layout, Options};
use crate::sql::query::Context;
use crate::sql::query::pgvector::{SCHEMA, indexed_type};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::Table;
use crate::sql::value::{Reader, TableName};

/// What searching by the embedder needs beyond the tables. Each statement is repeatable.
pub(crate) fn vector_migrations(
    dialect: &dyn Dialect,
    layout: &Layout,
    options: &Options,
) -> Vec<Migration> {
    let tables = vector_tables(layout);
    let embedder = options.embedder.as_deref().filter(|_| dialect.has_pgvector());
    let Some(embedder) = embedder.filter(|_| tables.iter().any(Option::is_some)) else {
        return Vec::new();
    };
    let indexed = tables.into_iter().flatten().filter(|_| options.index_above.is_some());
    let indexes = indexed.map(|table| index(table, &embedder.space(), embedder.dimensions()));
    std::iter::once(extension(&options.table("").name)).chain(indexes).collect()
}

/// What builds the missing indexes of [`vector_migrations`] while writes go on. Each statement must run
/// by itself, outside a transaction. An index that another process is building is left to it.
pub(crate) async fn online_vector_indexes(
    cx: &mut Context<'_>,
    options: &Options,
) -> Result<Vec<String>> {
    let is_wanted = cx.dialect.has_pgvector() && options.index_above.is_some();
    let Some(embedder) = options.embedder.as_deref().filter(|_| is_wanted) else {
        return Ok(Vec::new());
    };
    let (space, mut statements) = (embedder.space(), Vec::new());
    for table in vector_tables(cx.layout).into_iter().flatten() {
        let index = index_name(table, &space);
        let state = sql!(
            "SELECT ({SCHEMA}), \
               (SELECT indisvalid::int::bigint FROM pg_index WHERE indexrelid = to_regclass({index})), \
               (SELECT COUNT(*) FROM pg_locks JOIN pg_stat_progress_create_index USING (pid) \
                WHERE relation = to_regclass({table}) AND datname = current_database())",
            SCHEMA,
            index = Sql::text_value(&cx.dialect.table(&index)),
            table = Sql::text_value(&cx.dialect.table(&table.name)),
        );
        let mut state = cx.row(&state, &[Reader::Text, Reader::Int, Reader::Int]).await?;
        let (schema, is_valid, builders): (String, Option<bool>, u64) =
            (state.next()?, state.next()?, state.next()?);
        if is_valid != Some(true) && builders == 0 {
            // A build that was interrupted leaves an index that is never used.
            statements
                .extend(is_valid.map(|_| cx.dialect.drop_index(&table.name, &index.name, true)));
            let definition =
                definition(table, &space, embedder.dimensions(), &format!("{schema}."));
            statements.push(format!("CREATE INDEX CONCURRENTLY IF NOT EXISTS {definition}"));
        }
    }
    Ok(statements)
}

fn vector_tables(layout: &Layout) -> [Option<&Table>; 2] {
    [&DOCUMENT_VECTORS, &NODE_VECTORS].map(|role| layout.holding(role))
}

/// How far pgvector must be there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needed {
    Available,
    Created,
}

/// The problem of a store that searches by an embedder, on a server that lacks pgvector.
pub(super) async fn missing_pgvector(
    cx: &mut Context<'_>,
    options: &Options,
    needed: Needed,
) -> Result<Option<Problem>> {
    if vector_migrations(cx.dialect, cx.layout, options).is_empty() {
        return Ok(None);
    }
    let query = "SELECT (SELECT COUNT(*) FROM pg_extension WHERE extname = 'vector'), \
                 (SELECT COUNT(*) FROM pg_available_extensions WHERE name = 'vector')";
    let mut row = cx.row(&Sql::raw(query), &[Reader::Int, Reader::Int]).await?;
    let advice = match (row.next()?, row.next()?) {
        (false, false) => "install it on the server",
        (false, true) if needed == Needed::Created => "run `migrate()`",
        _ => return Ok(None),
    };
    let text = format!("searching by an embedder needs the pgvector extension; {advice}");
    Ok(Some(Problem::of_server(Severity::Error, text)))
}

fn extension(prefix: &str) -> Migration {
    Migration {
        name: format!("{prefix}pgvector"),
        up: vec!["CREATE EXTENSION IF NOT EXISTS vector".to_owned()],
        // The app may have come to use it too.
        down: Vec::new(),
        transactional: true,
    }
}

/// An HNSW index on the vectors of one `space`. It takes no lock if it exists.
fn index(table: &Table, space: &str, dimensions: usize) -> Migration {
    let qualified = index_name(table, space);
    let body = format!(
        "BEGIN IF to_regclass({known}) IS NULL THEN \
           PERFORM set_config('search_path', current_setting('search_path') || ',' || ({SCHEMA}), true); \
           CREATE INDEX {definition}; \
         END IF; END",
        known = literal(&table.dialect.table(&qualified)),
        definition = definition(table, space, dimensions, ""),
    );
    let name = qualified.name;
    Migration {
        up: vec![format!("DO {}", literal(&body))],
        down: vec![table.dialect.drop_index(&table.name, &name, false)],
        name,
        transactional: true,
    }
}

fn index_name(table: &Table, space: &str) -> TableName {
    TableName { name: format!("{}_{}", table.name.name, &space[..8]), ..table.name.clone() }
}

/// The index from its name on. The names of pgvector's own get the `prefix` of its schema.
fn definition(table: &Table, space: &str, dimensions: usize, prefix: &str) -> String {
    format!(
        "{index} ON {table} \
         USING hnsw ((CAST(embedding AS {prefix}{vector}({dimensions}))) {prefix}{vector}_cosine_ops) \
         WHERE space = '{space}'",
        vector = indexed_type(dimensions),
        index = table.dialect.quote(&index_name(table, space).name),
        table = table.dialect.table(&table.name),
    )
}
