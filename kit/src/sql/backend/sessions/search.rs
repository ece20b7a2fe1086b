//! Search and embedding, for documents and nodes alike. The embedder is called between operations,
//! so no transaction waits for it.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use crate::limits::BATCH_ITEMS;
use crate::runtime::Order;
use crate::sessions::{Embedding, Hit, Hits, Search, Searchable};
use crate::sql::conn::Mode;
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, IdsByOwner, Nearest, Select};
use crate::sql::statement::sql;
use crate::sql::store::{SqlStore, operation, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef};
use crate::sql::value::Reader;
use crate::{
    Allowance, ByteSize, Digest, Error, Owner, Page, PageRequest, Result, Scope, Unreadable,
};

/// A record that can be searched.
pub(super) trait Corpus: Searchable + ByteSize + Send + Sync + Sized + 'static {
    type Records: TableDef;
    type Vectors: TableDef;
    const BY_CREATION: &[Col<Self::Records>] = &[Col::CREATED_AT, Col::ID];

    fn read(row: &Record<'_, Self::Records>) -> Result<Self, Unreadable>;
}

/// An embedding, and what it was made of.
#[derive(Clone)]
pub(super) struct Vector {
    space: String,
    text_digest: String,
    embedding: Embedding,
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

/// Hits, gathered up to a search's limits.
struct Gathered<R> {
    hits: Hits<R>,
    allowance: Allowance,
    limit: usize,
}

impl<R: Corpus> Gathered<R> {
    fn new(search: &Search) -> Self {
        let limit = search.limit;
        Self { hits: Hits::default(), allowance: Allowance::new(limit), limit: limit.get() }
    }

    /// Returns whether there is room for more.
    fn add(&mut self, record: Result<R, Unreadable>, similarity: Option<f32>) -> bool {
        match record {
            Ok(record) if !self.allowance.admit(&record) => return false,
            Ok(record) => self.hits.hits.push(Hit::new(record, similarity)),
            Err(row) if self.hits.unreadable.len() < self.limit => self.hits.unreadable.push(row),
            Err(_) => {}
        }
        self.hits.hits.len() < self.limit
    }
}

impl SqlStore<'_> {
    /// The vectors of `texts`, or none without an embedder.
    pub(super) async fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>> {
        let Some(embedder) = self.core.blueprint.options.embedder.as_deref() else {
            return Ok(Vec::new());
        };
        let embeddings = Embedding::of_texts(embedder, texts).await?;
        let vector = |(text, embedding): (&&str, _)| Vector {
            space: embedder.space(),
            text_digest: digest(&[text]),
            embedding,
        };
        Ok(texts.iter().zip(embeddings).map(vector).collect())
    }

    pub(super) async fn search<R: Corpus>(
        &self,
        owner: &Owner,
        search: &Search,
    ) -> Result<Hits<R>> {
        let blueprint = &self.core.blueprint;
        let Some(embedder) = blueprint.options.embedder.as_deref() else {
            return reading!(self, "search", |cx, owner, search| containing::<R>(
                cx, owner, search
            ));
        };
        let query = (embedder.space(), Embedding::of_query(embedder, search.text()).await?);
        let above = blueprint.options.index_above.filter(|_| blueprint.dialect().has_pgvector());
        let mode = if above.is_some() { Mode::Transaction } else { Mode::Autocommit };
        operation!(self.call("search").await?, mode, |cx, owner, search, query, above| async {
            let mut hits = nearest::<R>(cx, owner, search, query, *above).await?;
            let room = search.limit.get().saturating_sub(hits.unreadable.len());
            hits.unreadable.extend(unembedded::<R>(cx, owner, &query.0, room).await?);
            Ok(hits)
        })
    }

    pub(super) async fn backfill<R: Corpus, Id: FromStr<Err = Error>>(
        &self,
        scope: &Scope,
        page: &PageRequest,
    ) -> Result<Page<Id>> {
        let embedder = self.core.blueprint.options.embedder.as_deref();
        let embedder = embedder.ok_or_else(|| Error::not_configured("an embedder"))?;
        let space = embedder.space();
        let Page { records, mut unreadable, cursor, more } =
            reading!(self, "backfill", |cx, scope, page, space| stale::<R>(
                cx, scope, page, space
            ))?;
        let texts = Vec::from_iter(records.iter().map(|seen| &*seen.text));
        let (embeddings, mut todo) = (Embedding::of_each(embedder, &texts).await?, Vec::new());
        for (Seen { owner, id, text }, embedding) in records.into_iter().zip(embeddings) {
            match embedding {
                Ok(embedding) => {
                    let vector =
                        Vector { space: space.clone(), text_digest: digest(&[&text]), embedding };
                    todo.push((owner, id, vector));
                }
                Err(error) => unreadable.push(Unreadable::refused_by_embedder(id, &error)),
            }
        }
        let ids = writing!(self, "backfill", |cx, todo| keep_all::<R>(cx, todo))?;
        let records = ids.iter().map(|id| id.parse()).collect::<Result<_>>()?;
        Ok(Page { records, unreadable, cursor, more })
    }
}

/// Case is folded here, since no two of the databases fold it alike.
async fn containing<R: Corpus>(cx: &mut Cx<'_>, owner: &Owner, search: &Search) -> Result<Hits<R>> {
    let table = cx.layout.of::<R::Records>();
    let all = Select::new(table, table.owned_by(owner), 1);
    let mut scan = all.scan((R::BY_CREATION, Order::NewestFirst), None);
    let mut found = Gathered::new(search);
    while let Some(rows) = scan.next(cx).await? {
        for record in rows.iter().map(R::read) {
            let is_wanted = record.as_ref().map_or(true, |record| search.matches(record));
            if is_wanted && !found.add(record, None) {
                return Ok(found.hits);
            }
        }
    }
    Ok(found.hits)
}

async fn nearest<R: Corpus>(
    cx: &mut Cx<'_>,
    owner: &Owner,
    search: &Search,
    (space, query): &(String, Embedding),
    index_above: Option<usize>,
) -> Result<Hits<R>> {
    let (records, table) = (cx.layout.of::<R::Records>(), cx.layout.of::<R::Vectors>());
    let mut wanted = Nearest { table, owner, space, query, count: search.limit.get(), index_above };
    // A vector outlives a row that the app deleted itself, so the nearest may not be enough.
    loop {
        let (ids, similarities): (Vec<_>, Vec<_>) = cx.nearest(&wanted).await?.into_iter().unzip();
        let (mut found, mut done) = (Gathered::new(search), 0);
        while done < ids.len() {
            let next = &ids[done..ids.len().min(done + BATCH_ITEMS)];
            let (fetched, rows) = cx.by_ids(records, owner, next).await?;
            for (id, similarity) in fetched.iter().zip(&similarities[done..]) {
                if rows.get(id).is_some_and(|row| !found.add(R::read(row), Some(*similarity))) {
                    return Ok(found.hits);
                }
            }
            done += fetched.len();
        }
        if ids.len() < wanted.count {
            return Ok(found.hits);
        }
        wanted.count = wanted.count.saturating_mul(8);
    }
}

/// Up to `most` of an owner's records that have no vector in `space`, newest first.
async fn unembedded<R: Corpus>(
    cx: &mut Cx<'_>,
    owner: &Owner,
    space: &String,
    most: usize,
) -> Result<Vec<Unreadable>> {
    let (records, vectors) = (cx.layout.of::<R::Records>(), cx.layout.of::<R::Vectors>());
    let embedded = vectors.owned_by(owner).and(vectors.is(Col::SPACE, space));
    let counts = sql!(
        "SELECT (SELECT COUNT(*) FROM {records} WHERE {owned}), (SELECT COUNT(*) FROM {vectors} WHERE {embedded})",
        records,
        owned = records.owned_by(owner),
        vectors,
        embedded,
    );
    let mut counts = cx.row(&counts, &[Reader::Int, Reader::Int]).await?;
    let mut found = Vec::new();
    if counts.next::<u64>()? == counts.next::<u64>()? {
        return Ok(found);
    }
    let all = Select::new(records, records.owned_by(owner), 1).only(R::BY_CREATION);
    let mut scan = all.scan((R::BY_CREATION, Order::NewestFirst), None);
    while found.len() < most
        && let Some(rows) = scan.next(cx).await?
    {
        let ids = Vec::from_iter(rows.iter().filter_map(|row| row.get::<String>(Col::ID).ok()));
        let wanted = Vec::from_iter(ids.iter().map(|id| vector_id(owner, id)));
        let filter = vectors.col(Col::ID).is_in(&wanted).and(vectors.is(Col::SPACE, space));
        let have =
            Select::new(vectors, filter, ids.len()).only(&[Col::ID, Col::RECORD]).all(cx).await?;
        let have: HashSet<String> =
            have.iter().filter_map(|row| row.get(Col::RECORD).ok()).collect();
        found.extend(ids.into_iter().filter(|id| !have.contains(id)).map(Unreadable::unembedded));
    }
    found.truncate(most);
    Ok(found)
}

/// Those of a page of records that have no vector of their present text in `space`.
async fn stale<R: Corpus>(
    cx: &mut Cx<'_>,
    scope: &Scope,
    request: &PageRequest,
    space: &str,
) -> Result<Page<Seen>> {
    let (table, vectors) = (cx.layout.of::<R::Records>(), cx.layout.of::<R::Vectors>());
    let see = |row: &Record<'_, R::Records>| {
        let text = R::read(row)?.embedded_text().into_owned();
        Ok(Seen { owner: row.owner()?, id: row.get(Col::ID)?, text })
    };
    let (query, order) = ((R::Vectors::ROLE.name, scope), (R::BY_CREATION, Order::OldestFirst));
    let all = Select::new(table, table.in_scope(scope), 1);
    let mut page = all.page(cx, &query, order, request, see).await?;
    let ids = Vec::from_iter(page.records.iter().map(|seen| vector_id(&seen.owner, &seen.id)));
    let filter = vectors.col(Col::ID).is_in(&ids).and(vectors.is(Col::SPACE, &space.to_owned()));
    let mut current = HashMap::<String, String>::new();
    for row in
        Select::new(vectors, filter, ids.len()).only(&[Col::ID, Col::TEXT_DIGEST]).all(cx).await?
    {
        current.insert(row.get(Col::ID)?, row.get(Col::TEXT_DIGEST)?);
    }
    page.records.retain(|Seen { owner, id, text }| {
        current.get(&vector_id(owner, id)) != Some(&digest(&[text]))
    });
    Ok(page)
}

/// Keeps the vectors whose records are still there, and returns the ids of those.
async fn keep_all<R: Corpus>(
    cx: &mut Cx<'_>,
    vectors: &[(Owner, String, Vector)],
) -> Result<Vec<String>> {
    let table = cx.layout.of::<R::Records>();
    let filter = table.col(Col::ID).is_in(vectors.iter().map(|(_, id, _)| id));
    let still =
        Select::new(table, filter, vectors.len()).only(&[Col::ID, Col::OWNER]).lock(Lock::Wait);
    let mut there = HashSet::new();
    for row in still.all(cx).await? {
        there.insert((row.owner()?, row.get::<String>(Col::ID)?));
    }
    let kept = vectors.iter().filter(|(owner, id, _)| there.contains(&(owner.clone(), id.clone())));
    let kept = Vec::from_iter(kept.map(|(owner, id, vector)| (owner, id.as_str(), vector)));
    keep::<R>(cx, &kept).await?;
    Ok(kept.into_iter().map(|(_, id, _)| id.to_owned()).collect())
}

/// Writes the vectors of records that are locked or new.
pub(super) async fn keep<R: Corpus>(
    cx: &mut Cx<'_>,
    vectors: &[(&Owner, &str, &Vector)],
) -> Result<()> {
    let table = cx.layout.of::<R::Vectors>();
    let row = |&(owner, id, vector): &(&Owner, &str, &Vector)| {
        let cells = Cells::new()
            .set(Col::ID, &vector_id(owner, id))
            .set(Col::RECORD, &id.to_owned())
            .set(Col::SPACE, &vector.space)
            .set(Col::TEXT_DIGEST, &vector.text_digest)
            .set(Col::EMBEDDING, &cx.vector(&vector.embedding));
        table.row(owner, &cells)
    };
    let rows = vectors.iter().map(row).collect::<Result<Vec<_>>>()?;
    cx.insert(table, &rows, OnConflict::Replace).await
}

/// Deletes records with their vectors, and returns how many records.
pub(super) async fn remove<R: Corpus>(cx: &mut Cx<'_>, ids: &IdsByOwner) -> Result<u64> {
    let (table, vectors) = (cx.layout.of::<R::Records>(), cx.layout.of::<R::Vectors>());
    let removed = cx.delete_in(table, Col::ID, ids).await?;
    let ids = Vec::from_iter(
        ids.iter().flat_map(|(owner, ids)| ids.iter().map(|id| vector_id(owner, id))),
    );
    cx.delete(vectors, vectors.col(Col::ID).is_in(&ids)).await?;
    Ok(removed)
}

fn vector_id(owner: &Owner, record: &str) -> String {
    digest(&[&owner.to_string(), record])
}

fn digest(parts: &[&str]) -> String {
    format!("{:032x}", Digest::of_parts(parts).short())
}
