use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::{Hits, Search, Searchable};
use crate::limits::KEY_BYTES;
use crate::rows::Record;
use crate::types::keys::{text_id, uuid_id};
use crate::types::{Nonce, Uncompared};
use crate::{
    ByteSize, ConversationId, Json, Lifecycle, Limit, Owner, Page, PageRequest, Purge, Result,
    Scope, Text,
};

/// What an agent knows, as labelled nodes and the relations between them.
///
/// ```
/// # use storewright::{sessions::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let node = |label| Ok::<_, storewright::Error>(NewNode::new(Text::new(label)?, Json::new(())?));
/// let city = store.add_node(&owner, node("Lisbon")?).await?.id;
/// let country = store.add_node(&owner, node("Portugal")?).await?.id;
/// store.link_nodes(&owner, Edge::new(city, "is in".parse()?, country)).await?;
/// let places = store.neighbours(&owner, country, Towards::Sources, PageRequest::default()).await?;
/// assert_eq!(places.records[0].node.id, city);
/// # Ok(()) }
/// ```
#[store_trait(Graph)]
pub trait GraphStore: Lifecycle {
    /// Stores a node, with its label's embedding if the store has an embedder.
    ///
    /// `write.repeatable`: a repeat with the same value, or a clone of it, returns the first.
    async fn add_node(&self, owner: &Owner, node: NewNode) -> Result<Node>;

    /// One node.
    async fn node(&self, owner: &Owner, id: NodeId) -> Result<Option<Node>>;

    /// An owner's nodes, or only those of `session`, newest first.
    async fn nodes(
        &self,
        owner: &Owner,
        session: Option<ConversationId>,
        page: PageRequest,
    ) -> Result<Page<Node>>;

    /// Joins two nodes, and says whether the edge is new.
    ///
    /// `graph.edges`: there is one edge for each source, relation and target. Unless the owner has
    /// both nodes, the call fails with [`Error::NotFound`](crate::Error::NotFound).
    async fn link_nodes(&self, owner: &Owner, edge: Edge) -> Result<bool>;

    /// The node at the other end of each of a node's edges, oldest edge first.
    async fn neighbours(
        &self,
        owner: &Owner,
        id: NodeId,
        towards: Towards,
        page: PageRequest,
    ) -> Result<Page<Neighbour>>;

    /// Deletes a node, and says whether there was one.
    ///
    /// `graph.cascade`: its edges go with it, in both directions.
    async fn delete_node(&self, owner: &Owner, id: NodeId) -> Result<bool>;

    /// Searches labels.
    async fn search_nodes(&self, owner: &Owner, search: Search) -> Result<Hits<Node>>;

    /// Embeds nodes as [`backfill_documents`](super::DocumentStore::backfill_documents) does
    /// documents.
    async fn backfill_nodes(&self, scope: &Scope, page: PageRequest) -> Result<Page<NodeId>>;

    /// Removes nodes that were stored before the cut-off, and returns how many.
    async fn purge_nodes(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's edges and nodes, and returns how many. Repeat it until
    /// it returns 0.
    async fn erase_graph(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

uuid_id!(
    /// The UUIDv7 of a node.
    NodeId, "node id", now_v7
);
text_id!(
    /// What an edge says of its nodes, such as `works_at`. 1 to 512 bytes.
    Relation, "relation", KEY_BYTES
);

/// A node to store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewNode {
    /// What it is called, and is found by.
    pub label: Text,
    /// What is known of it.
    pub data: Json,
    /// The session that it was learned in.
    pub session: Option<ConversationId>,
    pub(crate) nonce: Uncompared<Nonce>,
}

/// A stored node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = nodes)]
#[non_exhaustive]
pub struct Node {
    /// The id that the store gave it.
    pub id: NodeId,
    /// What it is called, and is found by.
    pub label: Text,
    /// What is known of it.
    pub data: Json,
    /// The session that it was learned in.
    pub session: Option<ConversationId>,
    /// When it was stored.
    pub created_at: Timestamp,
}

/// A relation from one node to another, or to itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Record)]
#[record(table = edges, generated_id)]
#[non_exhaustive]
pub struct Edge {
    /// Where it starts.
    pub source: NodeId,
    /// What it says.
    pub relation: Relation,
    /// Where it points.
    pub target: NodeId,
}

/// Which of a node's edges to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Towards {
    /// Those that start at it.
    Targets,
    /// Those that point to it.
    Sources,
    /// All of them.
    Both,
}

/// An edge of a node, and the node at its other end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// The edge.
    pub edge: Edge,
    /// The node at its other end.
    pub node: Node,
}

impl NewNode {
    /// A node of no session.
    pub fn new(label: Text, data: Json) -> Self {
        Self { label, data, session: None, nonce: Uncompared::default() }
    }

    /// Names its session.
    #[must_use]
    pub fn session(mut self, session: ConversationId) -> Self {
        self.session = Some(session);
        self
    }

    /// The node that a store makes of this at `now`. Its id is the same each time.
    pub fn to_node(&self, now: Timestamp) -> Node {
        let Self { label, data, session, nonce } = self.clone();
        let id = nonce.0.id(&[
            label.as_str(),
            data.as_text(),
            session.as_ref().map_or("", |it| it.as_str()),
        ]);
        Node { id: id.into(), label, data, session, created_at: now }
    }
}

impl Edge {
    /// The edge that reads "`source` `relation` `target`".
    pub fn new(source: NodeId, relation: Relation, target: NodeId) -> Self {
        Self { source, relation, target }
    }

    /// The end that is across from `node`.
    pub fn across_from(&self, node: NodeId) -> NodeId {
        if self.source == node { self.target } else { self.source }
    }
}

impl Neighbour {
    /// `node`, reached by `edge`.
    pub fn new(edge: Edge, node: Node) -> Self {
        Self { edge, node }
    }
}

impl Searchable for NewNode {
    fn texts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.label.as_str())
    }
}

impl Searchable for Node {
    fn texts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.label.as_str())
    }
}

impl ByteSize for Node {
    fn byte_size(&self) -> usize {
        self.label.byte_size() + self.data.byte_size()
    }
}

impl ByteSize for Neighbour {
    fn byte_size(&self) -> usize {
        self.node.byte_size()
    }
}

impl ByteSize for NodeId {
    fn byte_size(&self) -> usize {
        0
    }
}
