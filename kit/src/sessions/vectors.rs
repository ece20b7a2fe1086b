//! Keeps the embeddings of documents and nodes alike. The embedder is called between transactions, so
//! that none waits for it.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::str::FromStr;

use jiff::Timestamp;
use storewright_roles::TableDef;
use uuid::Uuid;

use super::{Embedding, Searchable};
use crate::backend::{IdsByOwner, Storage, Tx};
use crate::rows::{Column, Filter, OnConflict, Record, Row};
use crate::{ByteSize, Digest, Error, Owner, Page, PageRequest, Result, Scope, Unreadable};

/// A record that can be searched.
pub(super) trait Corpus: Record + Searchable + ByteSize {
    /// The table of its embeddings.
    const VECTORS: &TableDef;
    const CREATED: Column<Self, Timestamp>;

    fn newest_first(owner: &Owner) -> Filter<Self> {
        Filter::of(owner).order_by(Self::CREATED).by_id().descending()
    }
}

/// The embedding of one record, and what it was made of.
#[derive(Clone, Record)]
#[record(table = document_vectors, stored_in = C::VECTORS)]
pub(super) struct Vector<C: Corpus> {
    id: String,
    record: String,
    space: String,
    text_digest: String,
    embedding: Embedding,
    #[record(skip)]
    corpus: PhantomData<C>,
}

/// A record that a backfill looks at.
struct Seen {
    owner: Owner,
    id: String,
    text: String,
}

impl ByteSize for Seen {
    fn byte_size(&self) -> usize {
        self.text.len()
    }
}

impl<C: Corpus> Vector<C> {
    fn new((space, text): (&str, &str), embedding: Embedding) -> Self {
        let (id, record, corpus) = Default::default();
        Self {
            id,
            record,
            space: space.to_owned(),
            text_digest: digest(&[text]),
            embedding,
            corpus,
        }
    }

    fn of(self, owner: &Owner, record: String) -> Self {
        Self { id: vector_id(owner, &record), record, ..self }
    }

    /// Those in `space` of the records with these `ids`.
    pub(super) fn of_records<'a>(
        space: &String,
        ids: impl Iterator<Item = (&'a Owner, &'a String)>,
    ) -> Filter<Self> {
        Filter::with_ids_in(&Vec::from_iter(ids.map(|(owner, id)| vector_id(owner, id))))
            .eq(Self::SPACE, space)
    }
}

impl dyn Storage + '_ {
    /// Stores the record that `make` returns, with the embedding of its `text`, unless its `id` is there.
    pub(super) async fn add_searchable<C: Corpus>(
        &self,
        owner: &Owner,
        (id, text): (Uuid, &str),
        make: impl FnOnce(Timestamp) -> C + Clone + Send + Sync + 'static,
    ) -> Result<C> {
        let (owner, mut vector) = (owner.clone(), None);
        if let Some(embedder) = self.embedder() {
            let embedding = Embedding::of_texts(embedder, &[text]).await?.pop();
            vector = embedding.map(|it| Vector::<C>::new((&embedder.space(), text), it));
        }
        let add = self.writing::<C>().run(async move |tx| {
            let record = make(tx.now().await?);
            let row = tx.insert_by_id(&owner, id, &record).await?;
            if let Some(vector) = vector {
                tx.insert_all(&owner, &[vector.of(&owner, row.id()?)], OnConflict::Replace).await?;
            }
            Ok(C::read(&row)?)
        });
        add.await
    }

    /// Embeds those of one page of records that have no vector of their present text.
    pub(super) async fn backfill<C: Corpus, Id: FromStr<Err = Error>>(
        &self,
        scope: &Scope,
        page: PageRequest,
    ) -> Result<Page<Id>> {
        let embedder = self.embedder().ok_or_else(|| Error::not_configured("an embedder"))?;
        let all =
            Filter::in_scope(scope).order_by(C::CREATED).by_id().named(&(C::VECTORS.name, scope));
        let space = embedder.space();
        let stale = self.reading::<C>().run(async move |tx| stale(tx, &all, &page, &space).await);
        let Page { records, mut unreadable, cursor, more } = stale.await?;
        let texts = Vec::from_iter(records.iter().map(|seen| &*seen.text));
        let (embeddings, mut made) = (Embedding::of_each(embedder, &texts).await?, Vec::new());
        let space = embedder.space();
        for (Seen { owner, id, text }, embedding) in records.into_iter().zip(embeddings) {
            match embedding {
                Ok(embedding) => {
                    made.push((Vector::<C>::new((&space, &text), embedding).of(&owner, id), owner))
                }
                Err(error) => unreadable.push(Unreadable::refused_by_embedder(id, &error)),
            }
        }
        let ids = self.writing::<C>().run(async move |tx| keep(tx, &made).await).await?;
        let records = ids.iter().map(|id| id.parse()).collect::<Result<_>>()?;
        Ok(Page { records, unreadable, cursor, more })
    }
}

/// Those of a page of records that have no vector of their present text in `space`.
async fn stale<C: Corpus>(
    tx: &mut Tx<'_>,
    all: &Filter<C>,
    request: &PageRequest,
    space: &String,
) -> Result<Page<Seen>> {
    let see = |row: &Row<C>| {
        let text = C::read(row)?.embedded_text().into_owned();
        Ok(Seen { owner: row.owner()?, id: row.id()?, text })
    };
    let mut page = tx.page(all, request, see).await?;
    let vectors =
        Vector::<C>::of_records(space, page.records.iter().map(|seen| (&seen.owner, &seen.id)));
    let mut current = HashMap::new();
    for row in tx.all(&vectors.select(Vector::TEXT_DIGEST)).await? {
        current.insert(row.id()?, row.get(Vector::TEXT_DIGEST)?);
    }
    page.records.retain(|Seen { owner, id, text }| {
        current.get(&vector_id(owner, id)) != Some(&digest(&[text]))
    });
    Ok(page)
}

/// Keeps the vectors whose records are still there, and returns the ids of those.
async fn keep<C: Corpus>(tx: &mut Tx<'_>, vectors: &[(Vector<C>, Owner)]) -> Result<Vec<String>> {
    let ids = Vec::from_iter(vectors.iter().map(|(vector, _)| vector.record.clone()));
    let there = tx.lock_ids(&Filter::<C>::with_ids_in(&ids).unlimited()).await?;
    let kept = vectors
        .iter()
        .filter(|(vector, owner)| there.get(owner).is_some_and(|ids| ids.contains(&vector.record)));
    let kept = Vec::from_iter(kept.map(|(vector, owner)| (owner, vector.clone())));
    tx.insert_each(&kept, OnConflict::Replace).await?;
    Ok(kept.into_iter().map(|(_, vector)| vector.record).collect())
}

/// Deletes records with their vectors, and returns how many records.
pub(super) async fn delete_with_vectors<C: Corpus>(
    tx: &mut Tx<'_>,
    ids: &IdsByOwner,
) -> Result<u64> {
    let removed = tx.delete_in(Column::<C, _>::ID, ids).await?;
    let ids = Vec::from_iter(
        ids.iter().flat_map(|(owner, ids)| ids.iter().map(|id| vector_id(owner, id))),
    );
    tx.delete(&Filter::<Vector<C>>::with_ids_in(&ids).unlimited()).await.map(|_| removed)
}

fn vector_id(owner: &Owner, record: &str) -> String {
    digest(&[&owner.to_string(), record])
}

fn digest(parts: &[&str]) -> String {
    format!("{:032x}", Digest::of_parts(parts).short())
}
