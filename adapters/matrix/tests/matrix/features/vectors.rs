//! Search by an embedder, where the suite is too small to tell.

use storewright::prelude::*;
use storewright::sessions::{DocumentStore, NewDocument, Search};
use storewright::sql::Options;
use storewright::{Feature, Result};
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;

use super::planted::ByLength;
use crate::site::Site;

fn store(scratch: &Scratch, options: Options) -> Result<SeaOrmStore> {
    SeaOrmStore::with_options(scratch.db.clone(), options.enable(Feature::Documents))
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_gets_the_extension_only_with_an_embedder() -> Result<()> {
    let site = Site::database("public", "SELECT 1").await;
    for (options, expected) in [(Options::new(), 0), (Options::new().embedder(ByLength), 1)] {
        store(&site.scratch, options)?.migrate().await?;
        assert_eq!(
            site.texts("SELECT extname::text FROM pg_extension WHERE extname = 'vector'")
                .await
                .len(),
            expected
        );
    }
    site.remove().await;
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_an_owner_with_10_of_10_000_gets_10_hits_with_the_index_or_without() -> Result<()>
{
    let (scratch, owner) = (Scratch::new(Server::Postgres).await, Owner::user("few")?);
    scratch.share_pgvector().await;
    let exact = store(&scratch, Options::new().embedder(ByLength))?;
    exact.migrate().await?;
    for length in 1..=10 {
        exact
            .ingest_document(
                &owner,
                NewDocument::new(Text::new("")?, Text::new("x".repeat(length))?),
            )
            .await?;
    }
    // Every one of these is nearer to the search than any of the owner's.
    scratch.execute(
        "INSERT INTO storewright_document_vectors (id, owner, record, space, text_digest, embedding) \
         SELECT md5(n::text), 'user:many', n::text, space, '', ARRAY[1, n / 1e6]::real[] \
         FROM generate_series(1, 9990) n, (SELECT space FROM storewright_document_vectors LIMIT 1) own",
    ).await;
    let indexed = store(&scratch, Options::new().embedder(ByLength).vector_index_above(1))?;
    indexed.migrate().await?;
    scratch.execute("ANALYZE storewright_document_vectors").await;
    let indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema() AND indexdef LIKE '%hnsw%'";
    assert_eq!(scratch.column::<String>(indexes).await.len(), 1);
    for store in [exact, indexed] {
        let hits = store
            .search_documents(&owner, Search::new("x".repeat(1_000))?.limit(Limit::new(10)?))
            .await?
            .hits;
        let lengths = Vec::from_iter(hits.iter().map(|hit| hit.record.content.as_str().len()));
        assert_eq!(lengths, Vec::from_iter((1..=10).rev()));
    }
    scratch.remove().await;
    Ok(())
}
