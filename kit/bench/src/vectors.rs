//! Search by an embedder among one owner's documents: exact, and by pgvector's index.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::time::Instant;

use anyhow::Result;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use storewright::prelude::*;
use storewright::sessions::{DocumentId, DocumentStore, Embedder, NewDocument, Search};
use storewright::sql::Options;
use storewright::{Feature, async_trait};
use storewright_seaorm::SeaOrmStore;

use crate::load;
use crate::report::{Report, median};
use crate::server::{CONNECTIONS, Scratch, sea_orm};

const DOCUMENTS: usize = 100_000;
const DIMENSIONS: usize = 384;
const TOPICS: usize = 1_000;
const SEARCHES: usize = 30;
const HITS: usize = 10;

/// A text's vector is the sum of a random one for each word, so those of a topic lie together.
struct Words;

#[async_trait]
impl Embedder for Words {
    fn model(&self) -> &str {
        "words"
    }

    fn dimensions(&self) -> usize {
        DIMENSIONS
    }

    async fn embed(&self, texts: &[&str]) -> storewright::Result<Vec<Vec<f32>>> {
        let add = |mut sum: Vec<f32>, word: &str| {
            let mut seed = DefaultHasher::new();
            word.hash(&mut seed);
            let mut random = fastrand::Rng::with_seed(seed.finish());
            sum.iter_mut().for_each(|x| *x += random.f32() - 0.5);
            sum
        };
        Ok(texts.iter().map(|it| it.split_whitespace().fold(vec![0.0; DIMENSIONS], add)).collect())
    }
}

pub async fn measure(scratch: &Scratch, report: &mut Report) -> Result<()> {
    scratch.reset().await?;
    // The index is built in memory only if it fits.
    let setting = "DO $$ BEGIN EXECUTE format( \
        'ALTER DATABASE %I SET maintenance_work_mem = 1000000', current_database()); END $$";
    scratch.client.batch_execute(setting).await?;
    let (db, owner) = (sea_orm(&scratch.url).await?, load::owner()?);
    let options = Options::new().enable(Feature::Documents).embedder(Words);
    let exact = SeaOrmStore::with_options(db.clone(), options.clone())?;
    exact.migrate().await?;
    let ingest = async |number: usize| {
        let (title, content) = (format!("topic{}", number % TOPICS), format!("document{number}"));
        let document = NewDocument::new(Text::new(title)?, Text::new(content)?);
        exact.ingest_document(&owner, document).await.map(drop)
    };
    let loading = stream::iter(0..DOCUMENTS).map(ingest).buffer_unordered(CONNECTIONS as usize);
    loading.try_collect::<()>().await?;

    let indexed = SeaOrmStore::with_options(db, options.vector_index_above(1_000))?;
    let started = Instant::now();
    indexed.migrate().await?;
    report.note("seconds to index 100k vectors", started.elapsed().as_secs_f64());
    scratch.settle().await?;

    let (mut exact_times, mut indexed_times, mut found) = (Vec::new(), Vec::new(), 0);
    for number in 0..SEARCHES {
        let text = format!("topic{number} question{number}");
        let nearest = search(&exact, &text, &mut exact_times).await?;
        found += search(&indexed, &text, &mut indexed_times).await?.intersection(&nearest).count();
    }
    report.note("ms for a search of 100k vectors, exact", median(exact_times));
    report.note("ms for a search of 100k vectors, indexed", median(indexed_times));
    report.note(
        "share of the exact hits that the index finds",
        found as f64 / (SEARCHES * HITS) as f64,
    );
    Ok(())
}

async fn search(
    store: &SeaOrmStore,
    text: &str,
    times: &mut Vec<f64>,
) -> Result<HashSet<DocumentId>> {
    let (search, started) = (Search::new(text)?.limit(Limit::new(HITS)?), Instant::now());
    let found = store.search_documents(&load::owner()?, search).await?;
    times.push(started.elapsed().as_secs_f64() * 1e3);
    Ok(found.hits.into_iter().map(|hit| hit.record.id).collect())
}
