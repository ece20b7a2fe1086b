use async_trait::async_trait;
use jiff::Timestamp;

use crate::memory::MemoryStore;
use crate::memory::cabinet::Filed;
use crate::runtime::Order;
use crate::sessions::{Document, DocumentId, DocumentStore, Hits, NewDocument, Search};
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Scope};

impl Filed for Document {
    type Key = DocumentId;
    type Place = (Timestamp, DocumentId);

    fn key(&self) -> DocumentId {
        self.id.clone()
    }

    fn place(&self) -> Self::Place {
        (self.created_at, self.id.clone())
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.created_at)
    }
}

#[async_trait]
impl DocumentStore for MemoryStore {
    async fn ingest_document(&self, owner: &Owner, document: NewDocument) -> Result<Document> {
        let vector = self.embed(&document).await?;
        self.tables(|data, now| Ok(data.documents.put(owner, document.to_document(now), vector)))
    }

    async fn document(&self, owner: &Owner, id: &DocumentId) -> Result<Option<Document>> {
        self.tables(|data, _| Ok(data.documents.records.get(owner, id).cloned()))
    }

    async fn documents(&self, owner: &Owner, page: PageRequest) -> Result<Page<Document>> {
        let listing = ("documents", Order::NewestFirst);
        self.tables(|data, _| data.documents.records.page(listing, owner, Vec::new(), &page))
    }

    async fn delete_document(&self, owner: &Owner, id: &DocumentId) -> Result<bool> {
        self.tables(|data, _| Ok(data.documents.remove(owner, id)))
    }

    async fn search_documents(&self, owner: &Owner, search: Search) -> Result<Hits<Document>> {
        self.search(|data| &mut data.documents, owner, &search).await
    }

    async fn backfill_documents(
        &self,
        scope: &Scope,
        page: PageRequest,
    ) -> Result<Page<DocumentId>> {
        self.backfill::<Document>(("embed documents", |data| &mut data.documents), scope, &page)
            .await
    }

    async fn purge_documents(&self, purge: Purge) -> Result<u64> {
        self.tables(|data, _| Ok(data.documents.purge(&purge).len() as u64))
    }

    async fn erase_documents(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.tables(|data, _| Ok(data.documents.erase(owner, limit)))
    }
}
