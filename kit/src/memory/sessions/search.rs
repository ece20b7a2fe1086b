//! Search and embedding, for documents and nodes alike.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Sessions;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Cabinet, Filed};
use crate::memory::index::fill;
use crate::runtime::Order;
use crate::sessions::{Embedder, Embedding, Hit, Hits, Search, Searchable};
use crate::{
    Allowance, ByteSize, Error, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, Scope,
    Unreadable,
};

/// An embedding, and the space that it can be compared in.
pub(super) type Vector = (String, Embedding);

/// Records that can be searched.
pub(super) struct Corpus<R: Filed> {
    pub(super) records: Cabinet<R>,
    vectors: BTreeMap<(Owner, R::Key), Vector>,
}

type Pick<R> = fn(&mut Sessions) -> &mut Corpus<R>;

/// A record that a backfill looks at.
struct Seen<R>(Owner, R);

impl<R: ByteSize> ByteSize for Seen<R> {
    fn byte_size(&self) -> usize {
        self.1.byte_size()
    }
}

impl<R: Filed> Corpus<R> {
    pub(super) fn put(&mut self, owner: &Owner, record: R, vector: Option<Vector>) -> R {
        self.vectors.extend(vector.map(|vector| ((owner.clone(), record.key()), vector)));
        self.records.put_once(owner, record)
    }

    pub(super) fn remove(&mut self, owner: &Owner, key: &R::Key) -> bool {
        self.vectors.remove(&(owner.clone(), key.clone()));
        self.records.remove(owner, key).is_some()
    }

    pub(super) fn purge(&mut self, purge: &Purge) -> Vec<(Owner, R::Key)> {
        let purged = self.records.purge(purge);
        purged.iter().for_each(|address| drop(self.vectors.remove(address)));
        purged
    }

    pub(super) fn erase(&mut self, owner: &Owner, limit: Limit) -> u64 {
        let erased = self.records.remove_with(owner, None, limit.get());
        erased.iter().for_each(|key| _ = self.remove(owner, key));
        erased.len() as u64
    }

    fn vector(&self, owner: &Owner, record: &R, space: &str) -> Option<&Embedding> {
        let (stored, embedding) = self.vectors.get(&(owner.clone(), record.key()))?;
        (stored == space).then_some(embedding)
    }
}

impl MemoryStore {
    /// This handle, searching documents and nodes by `embedder`.
    #[must_use]
    pub fn with_embedder(self, embedder: impl Embedder) -> Self {
        Self { embedder: Some(std::sync::Arc::new(embedder)), ..self }
    }

    pub(super) async fn embed(&self, record: &(impl Searchable + Sync)) -> Result<Option<Vector>> {
        let Some(embedder) = self.embedder.as_deref() else { return Ok(None) };
        let mut embeddings = Embedding::of_texts(embedder, &[&record.embedded_text()]).await?;
        Ok(embeddings.pop().map(|embedding| (embedder.space(), embedding)))
    }

    pub(super) async fn search<R: Filed<Key: ToString> + Searchable + ByteSize>(
        &self,
        pick: Pick<R>,
        owner: &Owner,
        search: &Search,
    ) -> Result<Hits<R>> {
        let query = match self.embedder.as_deref() {
            Some(by) => Some((by.space(), Embedding::of_query(by, search.text()).await?)),
            None => None,
        };
        self.tables(|data, _| {
            let corpus = pick(data);
            let judge = |record: &R| match &query {
                None => search.matches(record).then_some(None),
                Some((space, query)) => (corpus.vector(owner, record, space))
                    .map(|vector| Some(query.similarity(vector.as_slice()))),
            };
            let mut hits: Vec<_> = (corpus.records.walk(owner, [], Order::NewestFirst, None))
                .filter_map(|record| Some(Hit::new(record.clone(), judge(record)?)))
                .collect();
            let similarity = |hit: &Hit<R>| hit.similarity.unwrap_or(0.0);
            hits.sort_by(|a, b| similarity(b).total_cmp(&similarity(a)));
            let mut allowance = Allowance::new(search.limit);
            let hits = hits.into_iter().take_while(|hit| allowance.admit(hit)).collect();
            let lacks_vector = |record: &&R| {
                query
                    .as_ref()
                    .is_some_and(|(space, _)| corpus.vector(owner, record, space).is_none())
            };
            let missing =
                corpus.records.walk(owner, [], Order::NewestFirst, None).filter(lacks_vector);
            let missing = missing.map(|record| Unreadable::unembedded(record.key().to_string()));
            Ok(Hits { hits, unreadable: missing.take(search.limit.get()).collect() })
        })
    }

    pub(super) async fn backfill<R>(
        &self,
        (name, pick): (&str, Pick<R>),
        scope: &Scope,
        request: &PageRequest,
    ) -> Result<Page<R::Key>>
    where
        R: Filed<Key: Serialize + DeserializeOwned + ToString> + Searchable + ByteSize,
    {
        let embedder =
            self.embedder.as_deref().ok_or_else(|| Error::not_configured("an embedder"))?;
        let space = embedder.space();
        let Page { records, cursor, more, .. } = self.tables(|data, _| {
            let (corpus, page) = (pick(data), PageBuilder::new(&(name, scope), request)?);
            let all =
                corpus.records.by_age(scope, page.after().cloned()).map(|(at, owner, one)| {
                    ((at, (owner.clone(), one.key())), Seen(owner, one.clone()))
                });
            let mut page = fill(page, all)?;
            page.records.retain(|Seen(owner, one)| corpus.vector(owner, one, &space).is_none());
            Ok(page)
        })?;
        let texts: Vec<_> = records.iter().map(|seen| seen.1.embedded_text()).collect();
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let embeddings = Embedding::of_each(embedder, &texts).await?;
        self.tables(|data, _| {
            let (corpus, mut page) = (pick(data), Page::new(Vec::new(), cursor, more));
            for (Seen(owner, record), embedding) in records.iter().zip(embeddings) {
                match embedding {
                    _ if corpus.records.get(owner, &record.key()).is_none() => {}
                    Ok(embedding) => {
                        corpus.put(owner, record.clone(), Some((space.clone(), embedding)));
                        page.records.push(record.key());
                    }
                    Err(error) => page
                        .unreadable
                        .push(Unreadable::refused_by_embedder(record.key().to_string(), &error)),
                }
            }
            Ok(page)
        })
    }
}

impl<R: Filed> Default for Corpus<R> {
    fn default() -> Self {
        Self { records: Cabinet::default(), vectors: BTreeMap::new() }
    }
}
