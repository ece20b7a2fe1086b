use std::borrow::Cow;

use unicase::UniCase;
use unicode_normalization::UnicodeNormalization as _;

use crate::limits::VALUE_BYTES;
use crate::types::text::check_size;
use crate::{ByteSize, Error, Limit, Result, Unreadable};

/// What to look for among an owner's documents or nodes.
///
/// - `search.literal`: without an [`Embedder`](super::Embedder), the hits are the records that
///   contain the text, newest first. Both get Unicode's full case folding and normalization. No
///   character is special, and accents count however they are encoded.
/// - `search.nearest`: with one, they are the records whose embeddings are nearest to the text's,
///   nearest first. Those with no embedding by its model are named in [`Hits::unreadable`]. A
///   document is embedded as its title, an empty line and its content.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Search {
    /// The most hits.
    pub limit: Limit,
    text: String,
    folded: String,
}

/// A record that a search can find.
pub(crate) trait Searchable {
    /// Its texts. A literal match lies within one of them.
    fn texts(&self) -> impl Iterator<Item = &str>;

    /// What is embedded: its texts, with an empty line between.
    fn embedded_text(&self) -> Cow<'_, str> {
        match Vec::from_iter(self.texts())[..] {
            [only] => only.into(),
            ref several => several.join("\n\n").into(),
        }
    }
}

/// What a search found. It stops at its limit or at 64 MiB.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hits<T> {
    /// Best first.
    pub hits: Vec<Hit<T>>,
    /// Rows that were passed over because they could not be decoded or await a backfill, up to the
    /// limit.
    pub unreadable: Vec<Unreadable>,
}

/// A record that a search found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit<T> {
    /// The record.
    pub record: T,
    /// Its cosine similarity to the search's text, from -1 to 1. A literal match has none.
    pub similarity: Option<f32>,
}

impl Search {
    /// Up to 50 hits for `text`, which must not be empty.
    pub fn new(text: impl Into<String>) -> Result<Self> {
        let text = text.into();
        check_size("search", text.len(), VALUE_BYTES)?;
        if text.is_empty() {
            return Err(Error::invalid("search", "must not be empty"));
        }
        Ok(Self { limit: Limit::default(), folded: fold(&text), text })
    }

    /// At most `limit` hits.
    #[must_use]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limit = limit;
        self
    }

    /// The text, as it was given.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether `record` contains the text, by the rule of `search.literal`.
    pub(crate) fn matches(&self, record: &impl Searchable) -> bool {
        record.texts().any(|text| fold(text).contains(&self.folded))
    }
}

fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Composing last keeps a plain letter from matching the start of an accented one.
    UniCase::new(text.nfd().collect::<String>()).to_folded_case().nfc().collect()
}

impl Unreadable {
    /// Says that a search could not look at the record `id`, which has no embedding by its model.
    pub fn unembedded(id: impl Into<String>) -> Self {
        Self::new(
            id,
            "it has no embedding by the present model, so no search finds it before a backfill",
        )
    }

    pub(crate) fn refused_by_embedder(id: impl Into<String>, error: &Error) -> Self {
        Self::new(id, format!("the embedder refused its text: {error}"))
    }
}

impl<T> Hit<T> {
    /// A hit on `record`.
    pub fn new(record: T, similarity: Option<f32>) -> Self {
        Self { record, similarity }
    }
}

impl<T: ByteSize> ByteSize for Hit<T> {
    fn byte_size(&self) -> usize {
        self.record.byte_size()
    }
}

impl<T> Default for Hits<T> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<T> FromIterator<Hit<T>> for Hits<T> {
    fn from_iter<I: IntoIterator<Item = Hit<T>>>(hits: I) -> Self {
        Self { hits: hits.into_iter().collect(), unreadable: Vec::new() }
    }
}
