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
        let store = store(&site.scratch, options)?;
        assert_eq!(store.check().await?.to_string().contains("pgvector"), expected == 1);
        store.migrate().await?;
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

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_takes_ingests_and_other_migrations_while_the_index_is_built() -> Result<()> {
    let (site, owner) = (Site::database("public", "SELECT 1").await, Owner::user("1")?);
    let options = Options::new().enable(Feature::Documents).embedder(ByLength);
    let plain = SeaOrmStore::connect_with(&site.scratch.url, options.clone()).await?;
    let indexed =
        SeaOrmStore::connect_with(&site.scratch.url, options.vector_index_above(1)).await?;
    plain.migrate().await?;
    let document =
        || Ok::<_, storewright::Error>(NewDocument::new(Text::new("")?, Text::new("x")?));

    // The build waits for this write, and so stays in progress.
    let transaction = sea_orm::TransactionTrait::begin(&site.scratch.db).await.unwrap();
    plain.within(&transaction).ingest_document(&owner, document()?).await?;
    let build = tokio::spawn({
        let indexed = indexed.clone();
        async move { indexed.migrate().await }
    });
    let valid =
        "SELECT indisvalid::text FROM pg_index WHERE pg_get_indexdef(indexrelid) LIKE '%hnsw%'";
    while site.texts(valid).await.is_empty() {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    plain.ingest_document(&owner, document()?).await?;
    indexed.migrate().await?;
    assert!(!build.is_finished());

    // A build that is cut off is begun again.
    site.execute("SELECT pg_cancel_backend(pid) FROM pg_stat_progress_create_index WHERE datname = current_database()").await;
    assert!(build.await.unwrap().is_err());
    transaction.commit().await.unwrap();
    indexed.migrate().await?;
    assert_eq!(site.texts(valid).await, ["true"]);
    site.remove().await;
    Ok(())
}

/// As wide as a large model's vectors, which pgvector indexes only at half precision.
struct Wide;

#[storewright::async_trait]
impl storewright::sessions::Embedder for Wide {
    fn model(&self) -> &str {
        "wide"
    }

    fn dimensions(&self) -> usize {
        3_072
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        Ok(texts
            .iter()
            .map(|text| (0..3_072).map(|at| f32::from(at < text.len())).collect())
            .collect())
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_indexes_3_072_dimensions() -> Result<()> {
    let (scratch, owner) = (Scratch::new(Server::Postgres).await, Owner::user("1")?);
    scratch.share_pgvector().await;
    let store = store(&scratch, Options::new().embedder(Wide).vector_index_above(1))?;
    store.migrate().await?;
    for content in ["x", "xxxx", "xxxxxxxxx"] {
        store
            .ingest_document(&owner, NewDocument::new(Text::new("")?, Text::new(content)?))
            .await?;
    }
    let hits = store.search_documents(&owner, Search::new("xxxxx")?.limit(Limit::ONE)).await?.hits;
    assert_eq!(hits[0].record.content.as_str(), "xxxx");
    scratch.remove().await;
    Ok(())
}
