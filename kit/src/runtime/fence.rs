//! Ties a handler's writes to its lease, though the calls that it makes take none.
//!
//! A job's store is a copy that carries the fence, and so does every clone of it, in whichever task.
//! The handler's own task carries it too, for other handles and for wrappers that cannot be copied.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Lease;
use crate::rows::Query;
use crate::types::Origin;
use crate::{ConversationId, Lifecycle, Owner, Scope};

tokio::task_local! {
    static CURRENT: Arc<Fence>;
}

/// The lease that a handler works under.
pub(crate) struct Fence {
    pub lease: Guard,
    origin: Option<Origin>,
    is_lifted: AtomicBool,
}

/// Either kind of lease.
pub(crate) enum Guard {
    Item(Lease),
    /// A task's, as the query that finds its row for as long as the lease lasts.
    Task(Query),
}

/// A worker's request for a copy of its store that carries a fence. The worker knows the type that
/// it needs, and only the store knows how to make one.
pub struct Fencing<'a> {
    fence: &'a Arc<Fence>,
    /// An `Option` of that type.
    copy: &'a mut dyn Any,
}

impl Fencing<'_> {
    pub(crate) fn fence(&self) -> Arc<Fence> {
        self.fence.clone()
    }

    /// Answers with `make()`, if what is needed is a `T`, or a `T` in an `Arc` or a `Box`.
    pub(crate) fn offer<T: 'static>(&mut self, make: impl Fn() -> T) {
        self.offer_boxed(|| Box::new(make()));
        self.fill(make);
    }

    /// The same for a trait object.
    pub(crate) fn offer_boxed<T: ?Sized + 'static>(&mut self, make: impl Fn() -> Box<T>) {
        self.fill(|| Arc::<T>::from(make()));
        self.fill(make);
    }

    fn fill<T: 'static>(&mut self, make: impl Fn() -> T) {
        if let Some(copy) = self.copy.downcast_mut::<Option<T>>() {
            *copy = Some(make());
        }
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

    /// The fence of the handler that this task runs, if it runs one.
    pub(crate) fn current() -> Option<Arc<Self>> {
        CURRENT.try_with(Arc::clone).ok()
    }

    /// The store for the job of the running handler: a fenced copy of `store`, if it can make one.
    pub(crate) fn copy_of<S: Lifecycle + 'static>(store: Arc<S>) -> Arc<S> {
        let mut copy = None::<S>;
        if let Some(fence) = &Self::current() {
            store.offer_fenced(&mut Fencing { fence, copy: &mut copy });
        }
        copy.map_or(store, Arc::new)
    }

    /// The fence that a write to `store` must pass, given the one that its handle `carries`.
    pub(crate) fn at(store: Origin, carries: Option<&Arc<Self>>) -> Option<Arc<Self>> {
        let fence = carries.cloned().or_else(Self::current);
        fence.filter(|fence| fence.origin == Some(store) && !fence.is_lifted())
    }

    /// Lets a handler that erases its own work finish, since no later attempt could.
    pub(crate) fn lift_for_erasure(
        fence: Option<Arc<Self>>,
        owner: &Owner,
        conversation: Option<&ConversationId>,
    ) {
        let Some(fence) = fence else { return };
        let is_own = match &fence.lease {
            Guard::Item(lease) => {
                lease.owner == *owner && conversation.is_none_or(|id| *id == lease.conversation)
            }
            Guard::Task(task) => task.scope == Scope::from(owner) && conversation.is_none(),
        };
        fence.is_lifted.fetch_or(is_own, Ordering::Relaxed);
    }

    pub(crate) fn is_lifted(&self) -> bool {
        self.is_lifted.load(Ordering::Relaxed)
    }
}
