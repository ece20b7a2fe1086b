//! Ties a handler's writes to its lease, though the calls that it makes take none.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::operations::TaskLease;
use super::runtime::Lease;
use super::{ConversationId, Owner};

tokio::task_local! {
    static CURRENT: Arc<Fence>;
}

/// Tells the store that granted a lease from any other that its handler uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin(usize);

/// The lease that a handler works under.
pub(crate) struct Fence {
    pub lease: Guard,
    origin: Option<Origin>,
    is_lifted: AtomicBool,
}

/// Either kind of lease.
pub(crate) enum Guard {
    Item(Lease),
    Task(TaskLease),
}

impl Origin {
    /// The store whose handles share `state`. Its worker keeps that alive, so the address is its own.
    pub(crate) fn of<T>(state: &Arc<T>) -> Self {
        Self(Arc::as_ptr(state).addr())
    }
}

impl Fence {
    pub(crate) fn new(lease: Guard, origin: Option<Origin>) -> Arc<Self> {
        Arc::new(Self { lease, origin, is_lifted: AtomicBool::new(false) })
    }

    /// Runs `handler` behind this fence.
    pub(crate) fn around<F: Future>(
        self: Arc<Self>,
        handler: F,
    ) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, handler)
    }

    /// The fence that the running code's writes to `store` must pass, if there is one.
    pub(crate) fn at(store: Origin) -> Option<Arc<Self>> {
        let current = CURRENT.try_with(Arc::clone).ok();
        current.filter(|fence| fence.origin == Some(store) && !fence.is_lifted())
    }

    /// Lets a handler that erases its own work finish, since no later attempt could.
    pub(crate) fn lift_for_erasure(owner: &Owner, conversation: Option<&ConversationId>) {
        let Ok(fence) = CURRENT.try_with(Arc::clone) else { return };
        let is_own = match &fence.lease {
            Guard::Item(lease) => {
                lease.owner == *owner && conversation.is_none_or(|id| *id == lease.conversation)
            }
            Guard::Task(lease) => lease.owner == *owner && conversation.is_none(),
        };
        fence.is_lifted.fetch_or(is_own, Ordering::Relaxed);
    }

    pub(crate) fn is_lifted(&self) -> bool {
        self.is_lifted.load(Ordering::Relaxed)
    }
}
