//! Logs the runtime store's calls.

use std::time::Duration;

use storewright::Result;
use storewright::prelude::*;

use crate::harness::record;

record!(QueueStore {
    fn enqueue(direction: Direction, owner: &Owner, items: Batch<NewItem>)
        -> Result<Vec<Written<ItemId>>>;
    fn claim(direction: Direction, request: ClaimRequest) -> Result<Claims>;
    fn renew(leases: Batch<Lease>, length: Duration) -> Result<Vec<Renewal>>;
    fn settle(settlements: Batch<Settlement>) -> Result<Vec<Settled>>;
    fn are_held(leases: Batch<Lease>) -> Result<Vec<bool>>;
    fn try_renew(leases: Batch<Lease>, length: Duration) -> Result<Vec<Option<Renewal>>>;
    fn try_settle(settlements: Batch<Settlement>) -> Result<Vec<Option<Settled>>>;
    fn waiting_behind(lease: &Lease, limit: Limit) -> Result<Vec<Item>>;
    fn item(direction: Direction, owner: &Owner, id: ItemId) -> Result<Option<Item>>;
    fn items(owner: &Owner, query: ItemQuery, page: PageRequest) -> Result<Page<Item>>;
    fn dead_items(direction: Direction, scope: &Scope, queue: &QueueName, page: PageRequest)
        -> Result<Page<Item>>;
    fn cancel_item(direction: Direction, owner: &Owner, id: ItemId) -> Result<bool>;
    fn requeue_item(direction: Direction, owner: &Owner, id: ItemId) -> Result<bool>;
    fn queue_stats(direction: Direction, scope: &Scope, queue: &QueueName) -> Result<QueueStats>;
    fn purge_items(direction: Direction, what: QueuePurge, purge: Purge) -> Result<u64>;
    fn record_deliveries(owner: &Owner, reports: Batch<DeliveryReport>)
        -> Result<Vec<Written<Delivery>>>;
    fn purge_deliveries(purge: Purge) -> Result<u64>;
});

record!(HistoryStore {
    fn append_messages(owner: &Owner, conversation: &ConversationId, messages: Batch<NewMessage>)
        -> Result<Vec<Written<Message>>>;
    fn messages(owner: &Owner, conversation: &ConversationId, order: Order, page: PageRequest)
        -> Result<Page<Message>>;
    fn trim_messages(owner: &Owner, conversation: &ConversationId, keep: u32) -> Result<u64>;
    fn recent_messages(owner: &Owner, conversation: &ConversationId, window: Window)
        -> Result<Recent>;
});

record!(ToolStepStore {
    fn begin_tool_step(owner: &Owner, call: &ToolCall) -> Result<Begun>;
    fn save_tool_step(owner: &Owner, call: &ToolCall, result: Json) -> Result<Saved>;
    fn abandon_tool_step(owner: &Owner, run: &RunId, name: &StepName) -> Result<bool>;
    fn tool_step(owner: &Owner, run: &RunId, name: &StepName) -> Result<Option<ToolStep>>;
    fn tool_steps(owner: &Owner, run: &RunId, page: PageRequest) -> Result<Page<ToolStep>>;
    fn purge_tool_steps(purge: Purge) -> Result<u64>;
});

record!(ApprovalStore {
    fn request_approval(owner: &Owner, request: NewApproval) -> Result<Written<Approval>>;
    fn approval(owner: &Owner, id: ApprovalId) -> Result<Option<Approval>>;
    fn approvals(owner: &Owner, query: ApprovalQuery, page: PageRequest) -> Result<Page<Approval>>;
    fn decide_approval(owner: &Owner, id: ApprovalId, decision: Decision) -> Result<Decided>;
    fn cancel_approval(owner: &Owner, id: ApprovalId) -> Result<Written<Approval>>;
    fn expire_approvals(scope: &Scope, limit: Limit) -> Result<u64>;
    fn purge_approvals(purge: Purge) -> Result<u64>;
});

record!(RuntimeStore {
    fn commit_turn(lease: &Lease, turn: Turn) -> Result<TurnOutcome>;
    fn erase_batch(erasure: &Erasure) -> Result<u64>;
});
