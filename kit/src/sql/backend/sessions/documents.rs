//! Documents.

use async_trait::async_trait;
use storewright_roles::{DOCUMENT_VECTORS, DOCUMENTS, Role};

use super::search::{self, BY_CREATION, Corpus, Vector};
use crate::Feature::Documents;
use crate::runtime::Order;
use crate::sessions::{
    Document, DocumentId, DocumentStore, Hits, NewDocument, Search, Searchable as _,
};
use crate::sql::dialect::OnConflict;
use crate::sql::query::{Cx, Select};
use crate::sql::statement::Sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Scope, Unreadable};

#[async_trait]
impl DocumentStore for Optional<'_> {
    async fn ingest_document(&self, owner: &Owner, document: NewDocument) -> Result<Document> {
        let store = self.with(Documents)?;
        let vector = store.embed(&[&document.embedded_text()]).await?.pop();
        writing!(store, "ingest_document", |cx, owner, document, vector| {
            ingest(cx, owner, document, vector.as_ref())
        })
    }

    async fn document(&self, owner: &Owner, id: &DocumentId) -> Result<Option<Document>> {
        reading!(self.with(Documents)?, "document", |cx, owner, id| async {
            let row = cx.layout.table(&DOCUMENTS).one(owner, id).first(cx).await?;
            Ok(row.as_ref().map(Document::read).transpose()?)
        })
    }

    async fn documents(&self, owner: &Owner, page: PageRequest) -> Result<Page<Document>> {
        reading!(self.with(Documents)?, "documents", |cx, owner, page| async {
            let table = cx.layout.table(&DOCUMENTS);
            let all = Select::new(table, table.owned_by(owner), 1);
            let order = (BY_CREATION, Order::NewestFirst);
            all.page(cx, &("documents", owner), order, page, Document::read).await
        })
    }

    async fn delete_document(&self, owner: &Owner, id: &DocumentId) -> Result<bool> {
        let (store, ids) = (self.with(Documents)?, [id.to_string()]);
        let removed = writing!(store, "delete_document", |cx, owner, ids| {
            search::remove::<Document>(cx, owner, ids)
        });
        Ok(removed? > 0)
    }

    async fn search_documents(&self, owner: &Owner, search: Search) -> Result<Hits<Document>> {
        self.with(Documents)?.search(owner, &search).await
    }

    async fn backfill_documents(
        &self,
        scope: &Scope,
        page: PageRequest,
    ) -> Result<Page<DocumentId>> {
        self.with(Documents)?.backfill::<Document, _>(scope, &page).await
    }

    async fn purge_documents(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Documents)?, "purge_documents", |cx, purge| {
            let old = cx.layout.table(&DOCUMENTS).reached_by(purge, "created_at");
            remove_some(cx, old, purge.limit)
        })
    }

    async fn erase_documents(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Documents)?, "erase_documents", |cx, owner, limit| async {
            let owned = cx.layout.table(&DOCUMENTS).owned_by(owner);
            match remove_some(cx, owned, *limit).await? {
                0 => cx.erase_owner(&[&DOCUMENT_VECTORS], owner, *limit).await,
                erased => Ok(erased),
            }
        })
    }
}

async fn ingest(
    cx: &mut Cx<'_>,
    owner: &Owner,
    new: &NewDocument,
    vector: Option<&Vector>,
) -> Result<Document> {
    let table = cx.layout.table(&DOCUMENTS);
    let document = new.to_document(table.col("created_at").truncate(cx.now().await?));
    let cells = Cells::new()
        .set("id", &document.id)
        .set("title", &document.title)
        .set("content", &document.content)
        .set("source", &document.source)
        .set("created_at", &document.created_at);
    cx.insert(table, &[table.row(owner, &cells)?], OnConflict::Fail).await?;
    let vector = vector.map(|vector| (owner, document.id.as_str(), vector));
    search::keep::<Document>(cx, vector.as_slice()).await?;
    Ok(document)
}

async fn remove_some(cx: &mut Cx<'_>, filter: Sql, limit: Limit) -> Result<u64> {
    let (table, mut removed) = (cx.layout.table(&DOCUMENTS), 0);
    for (owner, ids) in &cx.lock_some(table, filter, limit).await? {
        removed += search::remove::<Document>(cx, owner, ids).await?;
    }
    Ok(removed)
}

impl Corpus for Document {
    const RECORDS: &'static Role = &DOCUMENTS;
    const VECTORS: &'static Role = &DOCUMENT_VECTORS;

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            title: row.get("title")?,
            content: row.get("content")?,
            source: row.get("source")?,
            created_at: row.get("created_at")?,
        })
    }
}
