//! What pgvector needs beyond the tables.

use storewright_roles::{DOCUMENT_VECTORS, NODE_VECTORS};

use super::{Migration, Problem, Severity};
use crate::Result;
use crate::sql::dialect::Dialect;
use crate::sql::dialect::postgres::literal;
use crate::sql::layout::{Layout, Options};
use crate::sql::query::Cx;
use crate::sql::query::pgvector::{SCHEMA, indexed_type};
use crate::sql::statement::Sql;
use crate::sql::table::Table;
use crate::sql::value::{Reader, TableName};

/// What searching by the embedder needs beyond the tables. Each statement is repeatable.
pub(crate) fn vector_migrations(
    dialect: &dyn Dialect,
    layout: &Layout,
    options: &Options,
) -> Vec<Migration> {
    let tables = [&DOCUMENT_VECTORS, &NODE_VECTORS].map(|role| layout.holding(role));
    let embedder = options.embedder.as_deref().filter(|_| dialect.has_pgvector());
    let Some(embedder) = embedder.filter(|_| tables.iter().any(Option::is_some)) else {
        return Vec::new();
    };
    let indexed = tables.into_iter().flatten().filter(|_| options.index_above.is_some());
    let indexes = indexed.map(|table| index(table, &embedder.space(), embedder.dimensions()));
    std::iter::once(extension(&options.table("").name)).chain(indexes).collect()
}

/// How far pgvector must be there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needed {
    Available,
    Created,
}

/// The problem of a store that searches by an embedder, on a server that lacks pgvector.
pub(super) async fn missing_pgvector(
    cx: &mut Cx<'_>,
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
    let name = format!("{}_{}", table.name.name, &space[..8]);
    let qualified = TableName { name: name.clone(), ..table.name.clone() };
    let body = format!(
        "BEGIN IF to_regclass({known}) IS NULL THEN \
           PERFORM set_config('search_path', current_setting('search_path') || ',' || ({SCHEMA}), true); \
           CREATE INDEX {index} ON {table} \
           USING hnsw ((CAST(embedding AS {vector}({dimensions}))) {vector}_cosine_ops) \
           WHERE space = '{space}'; \
         END IF; END",
        vector = indexed_type(dimensions),
        known = literal(&table.dialect.table(&qualified)),
        index = table.dialect.quote(&name),
        table = table.dialect.table(&table.name),
    );
    Migration {
        up: vec![format!("DO {}", literal(&body))],
        down: vec![table.dialect.drop_index(&table.name, &name, false)],
        name,
        transactional: true,
    }
}
