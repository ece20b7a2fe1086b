//! Documents.

use async_trait::async_trait;

use super::search::{self, Corpus, Vector};
use crate::Feature::Documents;
use crate::runtime::Order;
use crate::sessions::{
    Document, DocumentId, DocumentStore, Hits, NewDocument, Search, Searchable as _,
};
use crate::sql::query::{Cx, IdsByOwner, Select};
use crate::sql::statement::Sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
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
            let row = cx.layout.table(tables::Documents).one(owner, id).first(cx).await?;
            Ok(row.as_ref().map(Document::read).transpose()?)
        })
    }

    async fn documents(&self, owner: &Owner, page: PageRequest) -> Result<Page<Document>> {
        reading!(self.with(Documents)?, "documents", |cx, owner, page| async {
            let table = cx.layout.table(tables::Documents);
            let all = Select::new(table, table.owned_by(owner), 1);
            let order = (Document::BY_CREATION, Order::NewestFirst);
            all.page(cx, &("documents", owner), order, page, Document::read).await
        })
    }

    async fn delete_document(&self, owner: &Owner, id: &DocumentId) -> Result<bool> {
        let (store, ids) =
            (self.with(Documents)?, IdsByOwner::from([(owner.clone(), vec![id.to_string()])]));
        let removed =
            writing!(store, "delete_document", |cx, ids| { search::remove::<Document>(cx, ids) });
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
            let old = cx.layout.table(tables::Documents).reached_by(purge, Col::CREATED_AT);
            remove_some(cx, old, purge.limit)
        })
    }

    async fn erase_documents(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Documents)?, "erase_documents", |cx, owner, limit| async {
            let owned = cx.layout.table(tables::Documents).owned_by(owner);
            match remove_some(cx, owned, *limit).await? {
                0 => cx.erase_owner(&[tables::DocumentVectors::ROLE], owner, *limit).await,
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
    let table = cx.layout.table(tables::Documents);
    let document = new.to_document(table.col(Col::CREATED_AT).truncate(cx.now().await?));
    let cells = Cells::new()
        .set(Col::TITLE, &document.title)
        .set(Col::CONTENT, &document.content)
        .set(Col::SOURCE, &document.source)
        .set(Col::CREATED_AT, &document.created_at);
    let document = Document::read(&cx.insert_by_id(table, (owner, new.uuid()), cells).await?)?;
    let vector = vector.map(|vector| (owner, document.id.as_str(), vector));
    search::keep::<Document>(cx, vector.as_slice()).await?;
    Ok(document)
}

async fn remove_some(cx: &mut Cx<'_>, filter: Sql, limit: Limit) -> Result<u64> {
    let ids = cx.lock_some(cx.layout.table(tables::Documents), filter, limit).await?;
    search::remove::<Document>(cx, &ids).await
}

impl Corpus for Document {
    type Records = tables::Documents;
    type Vectors = tables::DocumentVectors;

    fn read(row: &Record<'_, Self::Records>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            title: row.get(Col::TITLE)?,
            content: row.get(Col::CONTENT)?,
            source: row.get(Col::SOURCE)?,
            created_at: row.get(Col::CREATED_AT)?,
        })
    }
}
