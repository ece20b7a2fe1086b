//! The knowledge graph. An edge is written under the locks of both its nodes, so none outlives one.

use std::collections::BTreeMap;

use async_trait::async_trait;
use storewright_roles::{EDGES, NODE_VECTORS, NODES, Role};
use uuid::Uuid;

use super::search::{self, BY_CREATION, Corpus, Vector};
use crate::Feature::Graph;
use crate::runtime::Order;
use crate::sessions::{
    Edge, GraphStore, Hits, Neighbour, NewNode, Node, NodeId, Search, Searchable as _, Towards,
};
use crate::sql::dialect::{Lock, OnConflict};
use crate::sql::query::{Cx, Position, Select};
use crate::sql::statement::Sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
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
            let row = cx.layout.table(&NODES).one(owner, id).first(cx).await?;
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
            let table = cx.layout.table(&NODES);
            let filter = table.narrow(table.owned_by(owner), "session", session);
            let (query, order) = (("nodes", owner, session), (BY_CREATION, Order::NewestFirst));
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
            let table = cx.layout.table(&NODES);
            let this = table.owned_by(owner).and(table.is("id", id));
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
            let old = cx.layout.table(&NODES).reached_by(purge, "created_at");
            delete_some(cx, old, purge.limit)
        })
    }

    async fn erase_graph(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Graph)?, "erase_graph", |cx, owner, limit| async {
            let owned = cx.layout.table(&NODES).owned_by(owner);
            let mut erased = cx.erase_owner(&[&EDGES], owner, *limit).await?;
            if erased == 0 {
                erased = delete_some(cx, owned, *limit).await?;
            }
            match erased {
                0 => cx.erase_owner(&[&NODE_VECTORS], owner, *limit).await,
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
    let table = cx.layout.table(&NODES);
    let node = new.to_node(table.col("created_at").truncate(cx.now().await?));
    let cells = Cells::new()
        .set("id", &node.id)
        .set("label", &node.label)
        .set("data", &node.data)
        .set("session", &node.session)
        .set("created_at", &node.created_at);
    cx.insert(table, &[table.row(owner, &cells)?], OnConflict::Fail).await?;
    let id = node.id.to_string();
    let vector = vector.map(|vector| (owner, id.as_str(), vector));
    search::keep::<Node>(cx, vector.as_slice()).await?;
    Ok(node)
}

async fn link(cx: &mut Cx<'_>, owner: &Owner, edge: &Edge) -> Result<bool> {
    let (nodes, table) = (cx.layout.table(&NODES), cx.layout.table(&EDGES));
    let Edge { source, relation, target } = edge;
    for end in [source.min(target), source.max(target)] {
        let row = nodes.one(owner, end).only(&["id"]).lock(Lock::Wait).first(cx).await?;
        row.ok_or_else(|| Error::not_found("node"))?;
    }
    let id = Uuid::now_v7();
    let cells = Cells::new()
        .set("id", &id)
        .set("source", source)
        .set("relation", relation)
        .set("target", target);
    let ends = table.is("source", source).and(table.is("target", target));
    let this = table.owned_by(owner).and(ends).and(table.is("relation", relation));
    let stored = Select::new(table, this, 1).only(&["id"]);
    Ok(cx.insert_or_lock(table.row(owner, &cells)?, stored).await?.get::<Uuid>("id")? == id)
}

async fn neighbours(
    cx: &mut Cx<'_>,
    owner: &Owner,
    id: NodeId,
    towards: Towards,
    request: &PageRequest,
) -> Result<Page<Neighbour>> {
    let (nodes, table) = (cx.layout.table(&NODES), cx.layout.table(&EDGES));
    let query = ("neighbours", owner, id, towards);
    let mut page = PageBuilder::<Neighbour, Position>::new(&query, request)?;
    let (limit, mut rows) = (request.limit.get(), BTreeMap::new());
    // Each end has an index of its own, which one statement with `OR` would not walk in order.
    for (end, unless) in [("source", Towards::Sources), ("target", Towards::Targets)] {
        if towards != unless {
            let filter = table.owned_by(owner).and(table.is(end, &id));
            let edges = Select::new(table, filter, limit + 1);
            for row in
                edges.past(cx.dialect, &["id"], Order::OldestFirst, page.after())?.all(cx).await?
            {
                rows.insert(row.get::<String>("id")?, row);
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
            None if cx.exists(table, table.is("id", edge_id)).await? => {
                Err(Unreadable::new(edge_id, "the node at its other end is missing"))
            }
            // It was deleted between the statements.
            None => continue,
        };
        if page.offer(Position::of(row, &["id"])?, neighbour).is_break() {
            break;
        }
    }
    let page = page.finish()?;
    Ok(Page { more: page.more || ids.len() < rows.len(), ..page })
}

async fn delete_some(cx: &mut Cx<'_>, filter: Sql, limit: Limit) -> Result<u64> {
    let (nodes, edges) = (cx.layout.table(&NODES), cx.layout.table(&EDGES));
    let mut deleted = 0;
    for (owner, ids) in &cx.lock_some(nodes, filter, limit).await? {
        cx.delete_in(edges, owner, ("source", ids)).await?;
        cx.delete_in(edges, owner, ("target", ids)).await?;
        deleted += search::remove::<Node>(cx, owner, ids).await?;
    }
    Ok(deleted)
}

fn read_edge(row: &Record<'_>) -> Result<Edge, Unreadable> {
    Ok(Edge::new(row.get("source")?, row.get("relation")?, row.get("target")?))
}

impl Corpus for Node {
    const RECORDS: &'static Role = &NODES;
    const VECTORS: &'static Role = &NODE_VECTORS;

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            label: row.get("label")?,
            data: row.get("data")?,
            session: row.get("session")?,
            created_at: row.get("created_at")?,
        })
    }
}
