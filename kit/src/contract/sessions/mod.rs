//! The optional stores of a session-based host: sessions, checkpoints, loops, the crumb log, task
//! runs, the knowledge graph, documents and blobs.

mod blobs;
mod checkpoints;
mod crumb_log;
mod crumbs;
mod documents;
mod embedding;
mod graph;
mod loops;
mod records;
mod search;
mod tags;
mod task_runs;

pub use blobs::{Blob, BlobKey, BlobStore, ByteStream, Bytes, MimeType, NewBlob, StoredBlob};
pub use checkpoints::{
    Checkpoint, CheckpointStore, CheckpointStoreExt, NewCheckpoint, Taken, ToolCallId,
};
pub use crumb_log::CrumbLog;
pub use crumbs::{Crumb, CrumbBatch, CrumbKind, CrumbStore, NewCrumb};
pub use documents::{Document, DocumentId, DocumentStore, NewDocument};
pub use embedding::{Embedder, Embedding};
pub use graph::{Edge, GraphStore, Neighbour, NewNode, Node, NodeId, Relation, Towards};
pub use loops::{Iteration, Loop, LoopEnd, LoopId, LoopQuery, LoopStatus, LoopStore, NewLoop};
pub use records::{Cleanup, NewSession, Session, SessionStore};
pub use search::{Hit, Hits, Search, Searchable};
pub use tags::Tags;
pub use task_runs::{
    ModelName, NewTaskRun, TaskName, TaskRun, TaskRunEnd, TaskRunId, TaskRunQuery, TaskRunStatus,
    TaskRunStore, TokenUsage,
};

super::keys::text_id!(
    /// The host's name for one of its agents. 1 to 512 bytes.
    AgentId, "agent", crate::limits::KEY_BYTES
);

impl crate::ByteSize for AgentId {
    fn byte_size(&self) -> usize {
        0
    }
}
