//! The optional stores of a session-based host: sessions, checkpoints, loops, the crumb log, task
//! runs, the knowledge graph, documents and blobs.

// Locks are taken in one order: a conversation, its session, checkpoints, runs of crumbs. A loop is
// locked before its iterations, and a node or a document before its edges and its vector.

mod blobs;
mod cascade;
mod checkpoint_storage;
mod checkpoints;
mod crumb_log;
mod crumb_storage;
mod crumbs;
mod documents;
mod graph;
mod graph_storage;
mod idle;
mod loop_storage;
mod loops;
mod old_crumbs;
mod ranking;
mod records;
mod search;
mod session_storage;
mod streams;
mod tag_index;
mod tags;
mod task_runs;
mod vectors;

pub use crate::types::{Embedder, Embedding, ModelName};
pub use blobs::{Blob, BlobKey, BlobStore, ByteStream, Bytes, MimeType, NewBlob, StoredBlob};
pub(crate) use cascade::Cascade;
pub use checkpoints::{
    Checkpoint, CheckpointStore, CheckpointStoreExt, NewCheckpoint, Taken, ToolCallId,
};
pub use crumb_log::CrumbLog;
pub use crumbs::{Crumb, CrumbBatch, CrumbKind, CrumbStore, NewCrumb};
pub use documents::{Document, DocumentId, DocumentStore, NewDocument};
pub use graph::{Edge, GraphStore, Neighbour, NewNode, Node, NodeId, Relation, Towards};
pub use loops::{Iteration, Loop, LoopEnd, LoopId, LoopQuery, LoopStatus, LoopStore, NewLoop};
pub use records::{Cleanup, NewSession, Session, SessionStore};
pub(crate) use search::Searchable;
pub use search::{Hit, Hits, Search};
pub(crate) use session_storage::session;
pub use streams::{
    CrumbStoreExt, Follower, StreamBatch, StreamChange, StreamEvent, StreamOffset, StreamPage,
    StreamPart, TurnEnd,
};
pub(crate) use tag_index::{SessionKey, index_tags, wrongly_indexed};
pub use tags::Tags;
pub use task_runs::{
    NewTaskRun, TaskName, TaskRun, TaskRunEnd, TaskRunId, TaskRunQuery, TaskRunStatus,
    TaskRunStore, TokenUsage,
};

crate::types::keys::text_id!(
    /// The host's name for one of its agents. 1 to 512 bytes.
    AgentId, "agent", crate::limits::KEY_BYTES
);

impl crate::ByteSize for AgentId {
    fn byte_size(&self) -> usize {
        0
    }
}
