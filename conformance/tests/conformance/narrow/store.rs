//! The memory store, refusing what an app's tables could not hold.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Error, Result, async_trait};
use storewright_conformance::Part;

/// What a write puts in a table.
pub struct Row<'a> {
    pub part: Part,
    pub owner: &'a Owner,
    pub conversation: Option<&'a ConversationId>,
    pub value: Option<&'a Json>,
    pub key: &'a str,
    pub receipt: Option<&'a Receipt>,
    pub message: Option<&'a NewMessage>,
}

pub type Parents = Arc<Mutex<BTreeSet<(Owner, ConversationId)>>>;

pub struct Narrow {
    pub inner: MemoryStore,
    pub fits: fn(&Row<'_>) -> bool,
    /// The conversations that have a row, if history needs one.
    pub parents: Option<Parents>,
}

impl<'a> Row<'a> {
    fn new(part: Part, owner: &'a Owner, conversation: Option<&'a ConversationId>) -> Self {
        Self { part, owner, conversation, value: None, key: "", receipt: None, message: None }
    }
}

impl Narrow {
    fn check(&self, row: Row<'_>) -> Result<()> {
        if (self.fits)(&row) { Ok(()) } else { Err(Error::invalid("row", "it does not fit")) }
    }

    fn check_items(&self, direction: Direction, owner: &Owner, items: &[NewItem]) -> Result<()> {
        items.iter().try_for_each(|item| {
            let row = Row::new(direction.into(), owner, Some(&item.conversation));
            self.check(Row { value: Some(&item.payload), key: item.key.as_str(), ..row })
        })
    }

    fn check_messages(&self, owner: &Owner, of: &ConversationId, all: &[NewMessage]) -> Result<()> {
        for message in all {
            let (value, key) = (Some(&message.content), message.key.as_str());
            let row = Row::new(Part::History, owner, Some(of));
            self.check(Row { value, key, message: Some(message), ..row })?;
            let parents = self.parents.as_ref().and_then(|parents| parents.lock().ok());
            if parents.is_some_and(|parents| !parents.contains(&(owner.clone(), of.clone()))) {
                return Err(Error::not_found("conversation"));
            }
        }
        Ok(())
    }
}

/// Implements a store trait: each method makes its check, if it has one, and passes the call on.
macro_rules! checked {
    ($store:ident, $this:ident { $($method:ident($($arg:ident: $type:ty),*) -> $output:ty $(where $check:block)?;)* }) => {
        #[async_trait]
        impl $store for Narrow {
            $(async fn $method(&self, $($arg: $type),*) -> $output {
                let $this = self;
                $($check;)?
                $this.inner.$method($($arg),*).await
            })*
        }
    };
}

checked!(QueueStore, this {
    enqueue(direction: Direction, owner: &Owner, items: Batch<NewItem>)
        -> Result<Vec<Written<ItemId>>> where { this.check_items(direction, owner, &items)? };
    settle(settlements: Batch<Settlement>) -> Result<Vec<Settled>> where {
        for one in &settlements {
            if let Settle::Complete(Some(receipt)) = one.action() {
                let row = Row::new(Part::Outbound, &one.lease().owner, None);
                this.check(Row { receipt: Some(receipt), ..row })?;
            }
        }
    };
    record_deliveries(owner: &Owner, reports: Batch<DeliveryReport>)
        -> Result<Vec<Written<Delivery>>> where { this.check(Row::new(Part::Deliveries, owner, None))? };
    claim(direction: Direction, request: ClaimRequest) -> Result<Claims>;
    renew(leases: Batch<Lease>, length: Duration) -> Result<Vec<Renewal>>;
    waiting_behind(lease: &Lease, limit: Limit) -> Result<Vec<Item>>;
    item(direction: Direction, owner: &Owner, id: ItemId) -> Result<Option<Item>>;
    items(owner: &Owner, query: ItemQuery, page: PageRequest) -> Result<Page<Item>>;
    dead_items(direction: Direction, scope: &Scope, queue: &QueueName, page: PageRequest)
        -> Result<Page<Item>>;
    cancel_item(direction: Direction, owner: &Owner, id: ItemId) -> Result<bool>;
    requeue_item(direction: Direction, owner: &Owner, id: ItemId) -> Result<bool>;
    queue_stats(direction: Direction, scope: &Scope, queue: &QueueName) -> Result<QueueStats>;
    purge_items(direction: Direction, what: QueuePurge, purge: Purge) -> Result<u64>;
    purge_deliveries(purge: Purge) -> Result<u64>;
});

checked!(HistoryStore, this {
    append_messages(owner: &Owner, of: &ConversationId, messages: Batch<NewMessage>)
        -> Result<Vec<Written<Message>>> where { this.check_messages(owner, of, &messages)? };
    messages(owner: &Owner, of: &ConversationId, order: Order, page: PageRequest)
        -> Result<Page<Message>>;
    trim_messages(owner: &Owner, of: &ConversationId, keep: u32) -> Result<u64>;
});

checked!(ToolStepStore, this {
    begin_tool_step(owner: &Owner, call: &ToolCall) -> Result<Begun>
        where { this.check(Row::new(Part::ToolSteps, owner, Some(&call.conversation)))? };
    save_tool_step(owner: &Owner, call: &ToolCall, result: Json) -> Result<Saved>
        where { this.check(Row::new(Part::ToolSteps, owner, Some(&call.conversation)))? };
    abandon_tool_step(owner: &Owner, run: &RunId, name: &StepName) -> Result<bool>;
    tool_step(owner: &Owner, run: &RunId, name: &StepName) -> Result<Option<ToolStep>>;
    tool_steps(owner: &Owner, run: &RunId, page: PageRequest) -> Result<Page<ToolStep>>;
    purge_tool_steps(purge: Purge) -> Result<u64>;
});

checked!(ApprovalStore, this {
    request_approval(owner: &Owner, request: NewApproval) -> Result<Written<Approval>>
        where { this.check(Row::new(Part::Approvals, owner, Some(&request.conversation)))? };
    approval(owner: &Owner, id: ApprovalId) -> Result<Option<Approval>>;
    approvals(owner: &Owner, query: ApprovalQuery, page: PageRequest) -> Result<Page<Approval>>;
    decide_approval(owner: &Owner, id: ApprovalId, decision: Decision) -> Result<Decided>;
    cancel_approval(owner: &Owner, id: ApprovalId) -> Result<Written<Approval>>;
    expire_approvals(scope: &Scope, limit: Limit) -> Result<u64>;
    purge_approvals(purge: Purge) -> Result<u64>;
});

checked!(RuntimeStore, this {
    commit_turn(lease: &Lease, turn: Turn) -> Result<TurnOutcome> where {
        // A lease that has ended is reported as such, whatever its turn holds.
        if this.inner.waiting_behind(lease, Limit::ONE).await.is_ok() {
            this.check_messages(&lease.owner, &lease.conversation, turn.messages())?;
            this.check_items(Direction::Outbound, &lease.owner, turn.outbound())?;
            this.check_items(Direction::Inbound, &lease.owner, turn.handoffs())?;
        }
    };
    erase_batch(erasure: &Erasure) -> Result<u64>;
});

checked!(Lifecycle, this { close() -> (); });
