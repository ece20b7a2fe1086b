use storewright::sessions::*;

use super::prelude::*;

storewright::__graph_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::SearchBackfill, "hides what it passes over").search_nodes(
            async |s, owner, search| {
                let mut found = s.search_nodes(owner, search).await?;
                found.unreadable.clear();
                Ok(found)
            },
        ),
        Flaw::new(Law::WriteRepeatable, "makes up an id at each call").change_argument(
            |new: &mut NewNode| *new = NewNode::new(new.label.clone(), new.data.clone()),
        ),
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewNode| new.data = without_nul(&new.data)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .add_node(async |s, owner, mut new| {
                new.data = blank();
                s.add_node(owner, new).await
            })
            .add_node(async |s, owner, new| s.add_node(owner, new).await),
        Flaw::new(Law::GraphEdges, "tells every link that it is new")
            .also(Law::ModelAgrees)
            .link_nodes(async |s, owner, edge| s.link_nodes(owner, edge).await.map(|_| true)),
        Flaw::new(Law::GraphCascade, "keeps a node that has edges").delete_node(
            async |s, owner, id| {
                let edges = s.neighbours(owner, id, Towards::Both, PageRequest::default()).await?;
                Ok(!edges.records.is_empty() || s.delete_node(owner, id).await?)
            },
        ),
        Flaw::new(Law::SearchLiteral, "ignores the limit")
            .change_argument(|search: &mut Search| search.limit = Limit::MAX),
        Flaw::new(Law::SearchNearest, "ranks the farthest first").search_nodes(
            async |s, owner, search| {
                let mut found = s.search_nodes(owner, search).await?;
                found.hits.reverse();
                Ok(found)
            },
        ),
        Flaw::new(Law::SearchVectors, "hides a bad vector of a search").search_nodes(
            async |s, owner, search| Ok(s.search_nodes(owner, search).await.unwrap_or_default()),
        ),
        Flaw::new(Law::SearchBackfill, "backfills every owner")
            .change_argument(|scope: &mut Scope| *scope = Scope::All),
    ]
}
