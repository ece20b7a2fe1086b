//! What an agent needs to run turns: queues, history, tool steps and approvals.

mod approvals;
mod deliveries;
mod entry;
mod exchanges;
mod extension;
pub(crate) mod fence;
mod firing;
pub(crate) mod forward;
mod history;
mod items;
mod leases;
pub(crate) mod lifecycle;
mod queues;
mod resume;
mod tool_steps;
mod turns;
mod window;

pub use crate::types::Order;
pub use approvals::{
    Approval, ApprovalId, ApprovalQuery, ApprovalState, ApprovalStore, Decided, Decision,
    NewApproval, ResumeOn, Verdict,
};
pub use deliveries::{
    Delivery, DeliveryReport, DeliveryStatus, Provider, ProviderMessageId, Receipt,
};
pub use entry::QueueEntry;
pub use exchanges::Trim;
pub use extension::Extension;
pub use firing::Firing;
pub use history::{HistoryStore, HistoryStoreExt, Message, MessageId, NewMessage, OtherRole, Role};
pub use items::{
    Direction, Item, ItemId, ItemQuery, ItemState, NewItem, QueueName, QueuePurge, QueueStats,
};
pub(crate) use leases::LeaseMark;
pub use leases::{
    Claim, ClaimRequest, Claims, DeadItem, Effects, Lease, LeaseToken, Renewal, Settle, Settled,
    Settlement, WorkerName,
};
pub use queues::{QueueStore, QueueStoreExt};
pub use resume::Resume;
pub use tool_steps::{Begun, Saved, StepId, StepName, ToolCall, ToolName, ToolStep, ToolStepStore};
pub use turns::{Committed, Erasure, RuntimeStore, RuntimeStoreExt, Turn, TurnOutcome};
pub use window::{Recent, Window};
