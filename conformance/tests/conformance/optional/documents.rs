use storewright::sessions::*;

use super::prelude::*;

storewright::__document_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::SearchBackfill, "hides what it passes over").search_documents(
            async |s, owner, search| {
                let mut found = s.search_documents(owner, search).await?;
                found.unreadable.clear();
                Ok(found)
            },
        ),
        Flaw::new(Law::WriteRepeatable, "makes up an id at each call").change_argument(
            |new: &mut NewDocument| *new = NewDocument::new(new.title.clone(), new.content.clone()),
        ),
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewDocument| new.content = text_without_nul(&new.content)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .ingest_document(async |s, owner, mut new| {
                new.content = Text::new("0")?;
                s.ingest_document(owner, new).await
            })
            .ingest_document(async |s, owner, new| s.ingest_document(owner, new).await),
        Flaw::new(Law::SearchLiteral, "searches only the content")
            .also(Law::ModelAgrees)
            .change_argument(|new: &mut NewDocument| new.title = Text::new("").unwrap()),
        Flaw::new(Law::SearchLiteral, "ignores the limit")
            .change_argument(|search: &mut Search| search.limit = Limit::MAX),
        Flaw::new(Law::SearchNearest, "ranks the farthest first").search_documents(
            async |s, owner, search| {
                let mut found = s.search_documents(owner, search).await?;
                found.hits.reverse();
                Ok(found)
            },
        ),
        Flaw::new(Law::SearchVectors, "hides a bad vector of a search").search_documents(
            async |s, owner, search| {
                Ok(s.search_documents(owner, search).await.unwrap_or_default())
            },
        ),
        Flaw::new(Law::SearchBackfill, "backfills every owner")
            .change_argument(|scope: &mut Scope| *scope = Scope::All),
    ]
}
