use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{Digest, Error, Result};

/// The most that pgvector takes.
const MOST_DIMENSIONS: usize = 16_000;

/// The host's embedding model. A store calls it before it opens a transaction.
///
/// ```
/// # use storewright::{sessions::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// /// Counts two letters. A real one calls a model.
/// struct Letters;
///
/// #[storewright::async_trait]
/// impl Embedder for Letters {
///     fn model(&self) -> &str {
///         "letters"
///     }
///     fn dimensions(&self) -> usize {
///         2
///     }
///     async fn embed(&self, texts: &[&str]) -> storewright::Result<Vec<Vec<f32>>> {
///         let counts = |text: &&str| ['a', 'b'].map(|it| text.matches(it).count() as f32).into();
///         Ok(texts.iter().map(counts).collect())
///     }
/// }
///
/// let store = store.with_embedder(Letters);
/// let fruit = NewDocument::new(Text::new("Fruit")?, Text::new("banana")?);
/// let id = store.ingest_document(&owner, fruit).await?.id;
/// assert_eq!(store.search_documents(&owner, Search::new("cabana")?).await?.hits[0].record.id, id);
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// Names the model. Vectors made under another name, or with other dimensions, are not
    /// searched, and a backfill replaces them.
    fn model(&self) -> &str;

    /// The length of every vector, from 1 to 16,000.
    fn dimensions(&self) -> usize;

    /// One vector for each of `texts`, in order. An error fails the store's call unchanged.
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;

    /// The vector of a search's text, for a model that embeds questions differently.
    async fn embed_query(&self, text: &str) -> Result<Vec<f32>> {
        crate::types::exactly_one(self.embed(&[text]).await?)
    }
}

#[async_trait]
impl<E: Embedder + ?Sized> Embedder for Arc<E> {
    fn model(&self) -> &str {
        E::model(self)
    }

    fn dimensions(&self) -> usize {
        E::dimensions(self)
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        E::embed(self, texts).await
    }

    async fn embed_query(&self, text: &str) -> Result<Vec<f32>> {
        E::embed_query(self, text).await
    }
}

impl fmt::Debug for dyn Embedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Embedder({:?}, {})", self.model(), self.dimensions())
    }
}

impl dyn Embedder {
    /// Names the vectors that can be compared with this embedder's, in 16 hex digits.
    pub(crate) fn space(&self) -> String {
        let digest = Digest::of_parts(&[self.model(), &self.dimensions().to_string()]);
        format!("{:016x}", digest.short() as u64)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if (1..=MOST_DIMENSIONS).contains(&self.dimensions()) {
            return Ok(());
        }
        Err(Error::invalid("embedder", format_args!("must have 1 to {MOST_DIMENSIONS} dimensions")))
    }
}

/// An embedder's vector, checked and scaled to length 1.
///
/// `search.vectors`: a vector of the wrong dimension, of zeros, or with NaN or an infinity is
/// [`Error::Invalid`].
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding(pub(crate) Arc<[f32]>);

impl Embedding {
    /// The embeddings of records' `texts`.
    pub async fn of_texts(embedder: &dyn Embedder, texts: &[&str]) -> Result<Vec<Self>> {
        let vectors = if texts.is_empty() { Vec::new() } else { embedder.embed(texts).await? };
        if vectors.len() != texts.len() {
            let reason = format!("the embedder made {} for {} texts", vectors.len(), texts.len());
            return Err(Error::invalid("embedding", reason));
        }
        vectors.iter().map(|vector| Self::new(embedder, vector)).collect()
    }

    /// The same for a backfill, where a text that the embedder refuses must not stop the others.
    pub(crate) async fn of_each(
        embedder: &dyn Embedder,
        texts: &[&str],
    ) -> Result<Vec<Result<Self>>> {
        let refusal = match Self::of_texts(embedder, texts).await {
            Ok(all) => return Ok(all.into_iter().map(Ok).collect()),
            Err(error) if error.is_retryable() => return Err(error),
            Err(error) => error,
        };
        let mut each = Vec::with_capacity(texts.len());
        for text in texts {
            each.push(match Self::of_texts(embedder, &[text]).await {
                Err(error) if error.is_retryable() => return Err(error),
                one => one.and_then(crate::types::exactly_one),
            });
            // An embedder that takes none of the first few, and no plain word either, is at fault itself.
            if each.len() == texts.len().min(4)
                && each.iter().all(Result::is_err)
                && Self::of_texts(embedder, &["text"]).await.is_err()
            {
                return Err(refusal);
            }
        }
        Ok(each)
    }

    /// The embedding of a search's `text`.
    pub async fn of_query(embedder: &dyn Embedder, text: &str) -> Result<Self> {
        Self::new(embedder, &embedder.embed_query(text).await?)
    }

    fn new(embedder: &dyn Embedder, vector: &[f32]) -> Result<Self> {
        embedder.check()?;
        let (has, needs) = (vector.len(), embedder.dimensions());
        // In 64 bits, no square of a finite value overflows or vanishes.
        let length = vector.iter().map(|x| f64::from(*x).powi(2)).sum::<f64>().sqrt();
        let reason = match length {
            _ if has != needs => format!("must have {needs} dimensions, and has {has}"),
            _ if !length.is_finite() => "must not hold NaN or an infinity".to_owned(),
            0.0 => "must not be all zeros".to_owned(),
            _ => return Ok(Self(vector.iter().map(|x| (f64::from(*x) / length) as f32).collect())),
        };
        Err(Error::invalid("embedding", reason))
    }

    /// The components.
    pub fn as_slice(&self) -> &[f32] {
        &self.0
    }

    /// The cosine similarity to the components of another embedding.
    pub fn similarity(&self, other: &[f32]) -> f32 {
        self.0.iter().zip(other).map(|(a, b)| a * b).sum::<f32>().clamp(-1.0, 1.0)
    }
}
