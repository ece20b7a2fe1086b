use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use super::Sessions;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::memory::index::fill;
use crate::runtime::Order;
use crate::sessions::{Edge, GraphStore, Hits, Neighbour, NewNode, Node, NodeId, Search, Towards};
use crate::{
    ConversationId, Error, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, Scope,
};

/// An edge, with the id that orders it.
pub(super) type Link = (Uuid, Edge);

impl Filed for Node {
    type Key = NodeId;
    type Place = (Timestamp, NodeId);

    fn key(&self) -> NodeId {
        self.id
    }

    fn place(&self) -> Self::Place {
        (self.created_at, self.id)
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("session", self.session.as_ref())]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.created_at)
    }
}

impl Filed for Link {
    type Key = Edge;
    type Place = Uuid;

    fn key(&self) -> Edge {
        self.1.clone()
    }

    fn place(&self) -> Uuid {
        self.0
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        let Edge { source, target, .. } = self.1;
        let both = [source, target].map(|end| from(end, Towards::Both));
        [from(source, Towards::Targets), from(target, Towards::Sources)]
            .into_iter()
            .chain(both)
            .collect()
    }

    fn aged_from(&self) -> Option<Timestamp> {
        None
    }
}

pub(super) fn from(node: NodeId, towards: Towards) -> Option<Facet> {
    let end = match towards {
        Towards::Targets => "source",
        Towards::Sources => "target",
        Towards::Both => "end",
    };
    facet(end, Some(node))
}

#[async_trait]
impl GraphStore for MemoryStore {
    async fn add_node(&self, owner: &Owner, node: NewNode) -> Result<Node> {
        let vector = self.embed(&node).await?;
        self.tables(|data, now| Ok(data.nodes.put(owner, node.to_node(now), vector)))
    }

    async fn node(&self, owner: &Owner, id: NodeId) -> Result<Option<Node>> {
        self.tables(|data, _| Ok(data.nodes.records.get(owner, &id).cloned()))
    }

    async fn nodes(
        &self,
        owner: &Owner,
        session: Option<ConversationId>,
        page: PageRequest,
    ) -> Result<Page<Node>> {
        let (listing, facets) = (("nodes", Order::NewestFirst), vec![facet("session", session)]);
        self.tables(|data, _| data.nodes.records.page(listing, owner, facets, &page))
    }

    async fn link_nodes(&self, owner: &Owner, edge: Edge) -> Result<bool> {
        self.tables(|Sessions { nodes, edges, .. }, _| {
            for end in [edge.source, edge.target] {
                nodes.records.get(owner, &end).ok_or_else(|| Error::not_found("node"))?;
            }
            let is_new = edges.get(owner, &edge).is_none();
            if is_new {
                edges.put(owner, (Uuid::now_v7(), edge));
            }
            Ok(is_new)
        })
    }

    async fn neighbours(
        &self,
        owner: &Owner,
        id: NodeId,
        towards: Towards,
        page: PageRequest,
    ) -> Result<Page<Neighbour>> {
        self.tables(|Sessions { nodes, edges, .. }, _| {
            let page = PageBuilder::new(&("neighbours", owner, id, towards), &page)?;
            let after = page.after().copied();
            let links = edges.walk(owner, [from(id, towards)], Order::OldestFirst, after);
            let neighbour = |(place, edge): &Link| {
                let node = nodes.records.get(owner, &edge.across_from(id))?;
                Some((*place, Neighbour::new(edge.clone(), node.clone())))
            };
            fill(page, links.filter_map(neighbour))
        })
    }

    async fn delete_node(&self, owner: &Owner, id: NodeId) -> Result<bool> {
        self.tables(|data, _| {
            data.edges.remove_with(owner, from(id, Towards::Both), usize::MAX);
            Ok(data.nodes.remove(owner, &id))
        })
    }

    async fn search_nodes(&self, owner: &Owner, search: Search) -> Result<Hits<Node>> {
        self.search(|data| &mut data.nodes, owner, &search).await
    }

    async fn backfill_nodes(&self, scope: &Scope, page: PageRequest) -> Result<Page<NodeId>> {
        self.backfill::<Node>(("embed nodes", |data| &mut data.nodes), scope, &page).await
    }

    async fn purge_nodes(&self, purge: Purge) -> Result<u64> {
        self.tables(|data, _| {
            let purged = data.nodes.purge(&purge);
            for (owner, id) in &purged {
                data.edges.remove_with(owner, from(*id, Towards::Both), usize::MAX);
            }
            Ok(purged.len() as u64)
        })
    }

    async fn erase_graph(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.tables(|data, _| {
            Ok(match data.edges.erase(owner, limit) {
                0 => data.nodes.erase(owner, limit),
                erased => erased,
            })
        })
    }
}
