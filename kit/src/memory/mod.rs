//! A store in this process's memory, for tests and as the readable specification.
//!
//! Every call runs under one lock and never waits. The runtime store checks all that can fail before its
//! first write, and the other stores' tables undo a call that fails. That is all it takes to be atomic.

mod app_writes;
mod blobs;
mod index;
mod runtime;
mod storage;
mod tables;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use jiff::Timestamp;

use crate::backend::Bookmarks;
use crate::operations::TaskStore;
use crate::runtime::bell::Wake;
use crate::runtime::fence::{Fence, Fencing, Guard};
use crate::runtime::{Direction, QueueName, RuntimeStore};
use crate::sessions::Embedder;
use crate::types::Origin;
use crate::{Clock, Error, Lifecycle, Result, SystemClock};

/// A store that keeps every law, but only within this process and until its last handle is dropped.
///
/// A clone is the same handle, and [`handle`](Self::handle) opens another on the same data.
///
/// ```
/// use storewright::memory::MemoryStore;
/// use storewright::prelude::*;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> storewright::Result<()> {
/// let store = MemoryStore::new();
/// let owner = Owner::user("42")?;
/// let event = NewItem::new("chat".parse()?, "c1".parse()?, "webhook-7".parse()?, Json::new("hi")?);
///
/// assert!(store.enqueue_inbound(&owner, event.clone()).await?.is_new());
/// assert!(!store.handle().enqueue_inbound(&owner, event).await?.is_new());
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct MemoryStore {
    data: Arc<Mutex<Data>>,
    clock: Arc<dyn Clock>,
    closed: Arc<AtomicBool>,
    embedder: Option<Arc<dyn Embedder>>,
    stand_in: Option<app_writes::StandIn>,
    /// That of the job whose store this is.
    fence: Option<Arc<Fence>>,
    bookmarks: Arc<Bookmarks>,
}

#[derive(Default)]
struct Data {
    runtime: runtime::Runtime,
    tables: tables::Tables,
    blobs: blobs::Blobs,
}

impl MemoryStore {
    /// An empty store on the system's clock.
    pub fn new() -> Self {
        Self::with_clock(SystemClock)
    }

    /// An empty store that takes its time from `clock`.
    pub fn with_clock(clock: impl Clock) -> Self {
        Self {
            data: Arc::default(),
            clock: Arc::new(clock),
            closed: Arc::default(),
            embedder: None,
            stand_in: None,
            fence: None,
            bookmarks: Arc::default(),
        }
    }

    /// Another handle on the same data and clock. It is open, and closes apart from this one.
    #[must_use]
    pub fn handle(&self) -> Self {
        Self { closed: Arc::default(), fence: None, ..self.clone() }
    }

    /// This handle, searching documents and nodes by `embedder`.
    #[must_use]
    pub fn with_embedder(self, embedder: impl Embedder) -> Self {
        Self { embedder: Some(Arc::new(embedder)), ..self }
    }

    /// Runs one call as an atomic step, at one instant. A handler's call needs its lease.
    fn step<T>(&self, call: impl FnOnce(&mut Data, Timestamp) -> Result<T>) -> Result<T> {
        let fence = self.fence();
        self.unfenced_step(|data, now| match fence.as_ref().map(|fence| &fence.lease) {
            Some(Guard::Item(lease)) if !data.runtime.holds(lease) => Err(Error::LeaseLost),
            Some(Guard::Task(task)) if !data.tables.has(task) => Err(Error::LeaseLost),
            _ => call(data, now),
        })
    }

    fn fence(&self) -> Option<Arc<Fence>> {
        Fence::at(self.origin(), self.fence.as_ref())
    }

    fn origin(&self) -> Origin {
        Origin::of(&self.data)
    }

    /// The same for a call that answers for a lease of its own.
    fn unfenced_step<T>(&self, call: impl FnOnce(&mut Data, Timestamp) -> Result<T>) -> Result<T> {
        let mut data = self.lock();
        if self.closed.load(Ordering::Relaxed) {
            return Err(Error::Closed);
        }
        // An earlier call may have panicked half way, in the app's own code.
        data.tables.finish(false);
        let outcome = call(&mut data, self.clock.now());
        data.tables.finish(outcome.is_ok());
        outcome
    }

    fn lock(&self) -> MutexGuard<'_, Data> {
        self.data.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Lifecycle for MemoryStore {
    async fn close(&self) {
        let _no_call_in_flight = self.lock();
        self.closed.store(true, Ordering::Relaxed);
    }

    fn offer_fenced(&self, request: &mut Fencing<'_>) {
        let fence = request.fence();
        let copy = || Self { fence: Some(fence.clone()), ..self.clone() };
        request.offer(copy);
        request.offer_boxed::<dyn RuntimeStore>(|| Box::new(copy()));
        request.offer_boxed::<dyn TaskStore>(|| Box::new(copy()));
    }

    async fn wake_on_work(&self, direction: Direction, queue: &QueueName, wake: Wake) {
        let bell = self.lock().runtime.bell(direction);
        let _subscription = bell.subscribe(queue.clone(), wake);
        std::future::pending().await
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

// Leaves the data out: it is users' payloads.
impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore")
            .field("clock", &self.clock)
            .field("closed", &self.closed)
            .finish_non_exhaustive()
    }
}
