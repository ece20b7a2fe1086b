//! The knowledge graph. An edge is written under the locks of both its nodes, so none outlives one.

use std::collections::BTreeMap;

use async_trait::async_trait;
use uuid::Uuid;

use super::search::{self, Corpus, Vector};
use crate::Feature::Graph;
use crate::runtime::Order;
use crate::sessions::{
    Edge, GraphStore, Hits, Neighbour, NewNode, Node, NodeId, Search, Searchable as _, Towards,
};
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Position, Select};
use crate::sql::statement::Sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::{
    ConversationId, Error, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, Scope,
    Unreadable,
};

#[async_trait]
impl GraphStore for Optional<'_> {
    async fn add_node(&self, owner: &Owner, node: NewNode) -> Result<Node> {
        let store = self.with(Graph)?;
        let vector = store.embed(&[&node.embedded_text()]).await?.pop();
        writing!(store, "add_node", |cx, owner, node, vector| add(cx, owner, node, vector.as_ref()))
    }

    async fn node(&self, owner: &Owner, id: NodeId) -> Result<Option<Node>> {
        reading!(self.with(Graph)?, "node", |cx, owner, id| async {
            let row = cx.layout.table(tables::Nodes).one(owner, id).first(cx).await?;
            Ok(row.as_ref().map(Node::read).transpose()?)
        })
    }

    async fn nodes(
        &self,
        owner: &Owner,
        session: Option<ConversationId>,
        page: PageRequest,
    ) -> Result<Page<Node>> {
        reading!(self.with(Graph)?, "nodes", |cx, owner, session, page| async {
            let table = cx.layout.table(tables::Nodes);
            let filter = table.narrow(table.owned_by(owner), Col::SESSION, session);
            let (query, order) =
                (("nodes", owner, session), (Node::BY_CREATION, Order::NewestFirst));
            Select::new(table, filter, 1).page(cx, &query, order, page, Node::read).await
        })
    }

    async fn link_nodes(&self, owner: &Owner, edge: Edge) -> Result<bool> {
        writing!(self.with(Graph)?, "link_nodes", |cx, owner, edge| link(cx, owner, edge))
    }

    async fn neighbours(
        &self,
        owner: &Owner,
        id: NodeId,
        towards: Towards,
        page: PageRequest,
    ) -> Result<Page<Neighbour>> {
        reading!(self.with(Graph)?, "neighbours", |cx, owner, id, towards, page| {
            neighbours(cx, owner, *id, *towards, page)
        })
    }

    async fn delete_node(&self, owner: &Owner, id: NodeId) -> Result<bool> {
        writing!(self.with(Graph)?, "delete_node", |cx, owner, id| async {
            let table = cx.layout.table(tables::Nodes);
            let this = table.owned_by(owner).and(table.is(Col::ID, id));
            Ok(delete_some(cx, this, Limit::ONE).await? > 0)
        })
    }

    async fn search_nodes(&self, owner: &Owner, search: Search) -> Result<Hits<Node>> {
        self.with(Graph)?.search(owner, &search).await
    }

    async fn backfill_nodes(&self, scope: &Scope, page: PageRequest) -> Result<Page<NodeId>> {
        self.with(Graph)?.backfill::<Node, _>(scope, &page).await
    }

    async fn purge_nodes(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Graph)?, "purge_nodes", |cx, purge| {
            let old = cx.layout.table(tables::Nodes).reached_by(purge, Col::CREATED_AT);
            delete_some(cx, old, purge.limit)
        })
    }

    async fn erase_graph(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Graph)?, "erase_graph", |cx, owner, limit| async {
            let owned = cx.layout.table(tables::Nodes).owned_by(owner);
            let mut erased = cx.erase_owner(&[tables::Edges::ROLE], owner, *limit).await?;
            if erased == 0 {
                erased = delete_some(cx, owned, *limit).await?;
            }
            match erased {
                0 => cx.erase_owner(&[tables::NodeVectors::ROLE], owner, *limit).await,
                erased => Ok(erased),
            }
        })
    }
}

async fn add(
    cx: &mut Cx<'_>,
    owner: &Owner,
    new: &NewNode,
    vector: Option<&Vector>,
) -> Result<Node> {
    let table = cx.layout.table(tables::Nodes);
    let node = new.to_node(table.col(Col::CREATED_AT).truncate(cx.now().await?));
    let cells = Cells::new()
        .set(Col::LABEL, &node.label)
        .set(Col::DATA, &node.data)
        .set(Col::SESSION, &node.session)
        .set(Col::CREATED_AT, &node.created_at);
    let node = Node::read(&cx.insert_by_id(table, (owner, node.id.into()), cells).await?)?;
    let id = node.id.to_string();
    let vector = vector.map(|vector| (owner, id.as_str(), vector));
    search::keep::<Node>(cx, vector.as_slice()).await?;
    Ok(node)
}

async fn link(cx: &mut Cx<'_>, owner: &Owner, edge: &Edge) -> Result<bool> {
    let (nodes, table) = (cx.layout.table(tables::Nodes), cx.layout.table(tables::Edges));
    let Edge { source, relation, target } = edge;
    for end in [source.min(target), source.max(target)] {
        let row = nodes.one(owner, end).only(&[Col::ID]).lock(Lock::Wait).first(cx).await?;
        row.ok_or_else(|| Error::not_found("node"))?;
    }
    let id = Uuid::now_v7();
    let cells = Cells::new()
        .set(Col::ID, &id)
        .set(Col::SOURCE, source)
        .set(Col::RELATION, relation)
        .set(Col::TARGET, target);
    let ends = table.is(Col::SOURCE, source).and(table.is(Col::TARGET, target));
    let this = table.owned_by(owner).and(ends).and(table.is(Col::RELATION, relation));
    let stored = Select::new(table, this, 1).only(&[Col::ID]);
    Ok(cx.insert_or_lock(table.row(owner, &cells)?, stored).await?.get::<Uuid>(Col::ID)? == id)
}

async fn neighbours(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: NodeId,
    towards: Towards,
    request: &PageRequest,
) -> Result<Page<Neighbour>> {
    let (nodes, table) = (cx.layout.table(tables::Nodes), cx.layout.table(tables::Edges));
    let query = ("neighbours", owner, id, towards);
    let mut page = PageBuilder::<Neighbour, Position>::new(&query, request)?;
    let (limit, mut rows) = (request.limit.get(), BTreeMap::new());
    // Each end has an index of its own, which one statement with `OR` would not walk in order.
    for (end, unless) in [(Col::SOURCE, Towards::Sources), (Col::TARGET, Towards::Targets)] {
        if towards != unless {
            let filter = table.owned_by(owner).and(table.is(end, &id));
            let edges = Select::new(table, filter, limit + 1);
            for row in edges
                .past(cx.dialect, &[Col::ID], Order::OldestFirst, page.after())?
                .all(cx)
                .await?
            {
                rows.insert(row.get::<String>(Col::ID)?, row);
            }
        }
    }
    let across = |row| read_edge(row).map_or(id, |edge| edge.across_from(id)).to_string();
    let ids = Vec::from_iter(rows.values().take(limit).map(across));
    let (ids, found) = cx.by_ids(nodes, owner, &ids).await?;
    for ((edge_id, row), node) in rows.iter().zip(ids) {
        let neighbour = match found.get(node) {
            Some(node) => {
                read_edge(row).and_then(|edge| Ok(Neighbour::new(edge, Node::read(node)?)))
            }
            None if cx.exists(&table, table.is(Col::ID, edge_id)).await? => {
                Err(Unreadable::new(edge_id, "the node at its other end is missing"))
            }
            // It was deleted between the statements.
            None => continue,
        };
        if page.offer(Position::of(row, &[Col::ID])?, neighbour).is_break() {
            break;
        }
    }
    let page = page.finish()?;
    Ok(Page { more: page.more || ids.len() < rows.len(), ..page })
}

async fn delete_some(cx: &mut Cx<'_>, filter: Sql, limit: Limit) -> Result<u64> {
    let (nodes, edges) = (cx.layout.table(tables::Nodes), cx.layout.table(tables::Edges));
    let ids = cx.lock_some(nodes, filter, limit).await?;
    cx.delete_in(edges, Col::SOURCE, &ids).await?;
    cx.delete_in(edges, Col::TARGET, &ids).await?;
    search::remove::<Node>(cx, &ids).await
}

fn read_edge(row: &Record<'_, tables::Edges>) -> Result<Edge, Unreadable> {
    Ok(Edge::new(row.get(Col::SOURCE)?, row.get(Col::RELATION)?, row.get(Col::TARGET)?))
}

impl Corpus for Node {
    type Records = tables::Nodes;
    type Vectors = tables::NodeVectors;

    fn read(row: &Record<'_, Self::Records>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            label: row.get(Col::LABEL)?,
            data: row.get(Col::DATA)?,
            session: row.get(Col::SESSION)?,
            created_at: row.get(Col::CREATED_AT)?,
        })
    }
}
