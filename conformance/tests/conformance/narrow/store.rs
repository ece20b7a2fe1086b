//! The memory store, refusing what an app's tables could not hold.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Error, Result};
use storewright_conformance::Part;

use crate::wrapper::wrapper;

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

/// The writes, each of which is checked first.
impl Narrow {
    async fn enqueue(
        &self,
        direction: Direction,
        owner: &Owner,
        items: Batch<NewItem>,
    ) -> Result<Vec<Written<ItemId>>> {
        self.check_items(direction, owner, &items)?;
        self.inner.enqueue(direction, owner, items).await
    }

    async fn settle(&self, settlements: Batch<Settlement>) -> Result<Vec<Settled>> {
        for one in &settlements {
            if let Settle::Complete(Some(receipt)) = one.action() {
                let row = Row::new(Part::Outbound, &one.lease().owner, None);
                self.check(Row { receipt: Some(receipt), ..row })?;
            }
        }
        self.inner.settle(settlements).await
    }

    async fn try_settle(&self, settlements: Batch<Settlement>) -> Result<Vec<Option<Settled>>> {
        Ok(self.settle(settlements).await?.into_iter().map(Some).collect())
    }

    async fn record_deliveries(
        &self,
        owner: &Owner,
        reports: Batch<DeliveryReport>,
    ) -> Result<Vec<Written<Delivery>>> {
        self.check(Row::new(Part::Deliveries, owner, None))?;
        self.inner.record_deliveries(owner, reports).await
    }

    async fn append_messages(
        &self,
        owner: &Owner,
        of: &ConversationId,
        messages: Batch<NewMessage>,
    ) -> Result<Vec<Written<Message>>> {
        self.check_messages(owner, of, &messages)?;
        self.inner.append_messages(owner, of, messages).await
    }

    async fn begin_tool_step(&self, owner: &Owner, call: &ToolCall) -> Result<Begun> {
        self.check(Row::new(Part::ToolSteps, owner, Some(&call.conversation)))?;
        self.inner.begin_tool_step(owner, call).await
    }

    async fn save_tool_step(&self, owner: &Owner, call: &ToolCall, result: Json) -> Result<Saved> {
        self.check(Row::new(Part::ToolSteps, owner, Some(&call.conversation)))?;
        self.inner.save_tool_step(owner, call, result).await
    }

    async fn request_approval(
        &self,
        owner: &Owner,
        request: NewApproval,
    ) -> Result<Written<Approval>> {
        self.check(Row::new(Part::Approvals, owner, Some(&request.conversation)))?;
        self.inner.request_approval(owner, request).await
    }

    async fn commit_turn(&self, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
        // A lease that has ended is reported as such, whatever its turn holds.
        if self.inner.waiting_behind(lease, Limit::ONE).await.is_ok() {
            self.check_messages(&lease.owner, &lease.conversation, turn.messages())?;
            self.check_items(Direction::Outbound, &lease.owner, turn.outbound())?;
            self.check_items(Direction::Inbound, &lease.owner, turn.handoffs())?;
        }
        self.inner.commit_turn(lease, turn).await
    }
}

impl Deref for Narrow {
    type Target = MemoryStore;
    fn deref(&self) -> &MemoryStore {
        &self.inner
    }
}

wrapper!(NarrowStore(Narrow));
