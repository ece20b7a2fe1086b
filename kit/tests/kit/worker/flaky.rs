//! A memory store on Tokio's clock that logs its calls and fails them on demand.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Clock, Detail, Error, Result, async_trait, time_after};
use tokio::time::{Instant, sleep};

#[derive(Clone)]
pub struct Flaky {
    pub inner: MemoryStore,
    plan: Arc<Mutex<Plan>>,
    log: Arc<Mutex<Vec<Call>>>,
    start: Instant,
}

type Plan = Box<dyn FnMut(Call) -> Option<Fault> + Send>;

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub method: &'static str,
    /// The size of its batch, or a claim's limit.
    pub size: usize,
    pub at: Duration,
}

#[derive(Clone)]
pub enum Fault {
    Refuse(Error),
    /// The call takes effect, and then is unavailable.
    LoseAnswer,
    /// The call takes effect, and answers late.
    Slow(Duration),
    Hang,
}

#[derive(Debug)]
struct TokioClock(Instant);

impl Clock for TokioClock {
    fn now(&self) -> Timestamp {
        time_after(Timestamp::UNIX_EPOCH, self.0.elapsed())
    }
}

pub fn unavailable() -> Error {
    Error::Unavailable(Detail::new("the database is down"))
}

impl Flaky {
    pub fn new() -> Self {
        let start = Instant::now();
        Self {
            inner: MemoryStore::with_clock(TokioClock(start)),
            plan: Arc::new(Mutex::new(Box::new(|_| None))),
            log: Arc::default(),
            start,
        }
    }

    pub fn plan(&self, plan: impl FnMut(Call) -> Option<Fault> + Send + 'static) {
        *self.plan.lock().unwrap() = Box::new(plan);
    }

    /// Spoils the next calls of `method`, one for each fault.
    pub fn spoil<const N: usize>(&self, method: &'static str, faults: [Fault; N]) {
        let mut faults = faults.into_iter();
        self.plan(move |call| if call.method == method { faults.next() } else { None });
    }

    pub fn calls(&self, method: &str) -> Vec<Call> {
        self.log.lock().unwrap().iter().filter(|call| call.method == method).copied().collect()
    }

    pub fn sizes(&self, method: &str) -> Vec<usize> {
        self.calls(method).iter().map(|call| call.size).collect()
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    async fn call<T>(
        &self,
        method: &'static str,
        size: usize,
        real: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let call = Call { method, size, at: self.elapsed() };
        self.log.lock().unwrap().push(call);
        let fault = self.plan.lock().unwrap()(call);
        match fault {
            None => real.await,
            Some(Fault::Refuse(error)) => Err(error),
            Some(Fault::LoseAnswer) => real.await.and(Err(unavailable())),
            Some(Fault::Slow(delay)) => {
                let answer = real.await;
                sleep(delay).await;
                answer
            }
            Some(Fault::Hang) => std::future::pending().await,
        }
    }
}

macro_rules! flaky {
    ($store:ident { $($method:ident($($arg:ident: $type:ty),*) -> $out:ty $(= $size:expr)?;)* }) => {
        #[async_trait]
        impl $store for Flaky {
            $(async fn $method(&self, $($arg: $type),*) -> Result<$out> {
                let size = 1 $(* $size)?;
                self.call(stringify!($method), size, self.inner.$method($($arg),*)).await
            })*
        }
    };
}

flaky!(QueueStore {
    enqueue(d: Direction, o: &Owner, items: Batch<NewItem>) -> Vec<Written<ItemId>>;
    claim(d: Direction, request: ClaimRequest) -> Claims = request.limit.get();
    renew(leases: Batch<Lease>, length: Duration) -> Vec<Renewal> = leases.len();
    settle(settlements: Batch<Settlement>) -> Vec<Settled> = settlements.len();
    are_held(leases: Batch<Lease>) -> Vec<bool> = leases.len();
    waiting_behind(lease: &Lease, limit: Limit) -> Vec<Item>;
    item(d: Direction, o: &Owner, id: ItemId) -> Option<Item>;
    items(o: &Owner, query: ItemQuery, page: PageRequest) -> Page<Item>;
    dead_items(d: Direction, scope: &Scope, queue: &QueueName, page: PageRequest) -> Page<Item>;
    cancel_item(d: Direction, o: &Owner, id: ItemId) -> bool;
    requeue_item(d: Direction, o: &Owner, id: ItemId) -> bool;
    queue_stats(d: Direction, scope: &Scope, queue: &QueueName) -> QueueStats;
    purge_items(d: Direction, what: QueuePurge, purge: Purge) -> u64;
    record_deliveries(o: &Owner, reports: Batch<DeliveryReport>) -> Vec<Written<Delivery>>;
    purge_deliveries(purge: Purge) -> u64;
});

flaky!(HistoryStore {
    append_messages(o: &Owner, c: &ConversationId, new: Batch<NewMessage>) -> Vec<Written<Message>>;
    messages(o: &Owner, c: &ConversationId, order: Order, page: PageRequest) -> Page<Message>;
    trim_messages(o: &Owner, c: &ConversationId, keep: u32) -> u64;
});

flaky!(ToolStepStore {
    begin_tool_step(o: &Owner, call: &ToolCall) -> Begun;
    save_tool_step(o: &Owner, call: &ToolCall, result: Json) -> Saved;
    abandon_tool_step(o: &Owner, run: &RunId, name: &StepName) -> bool;
    tool_step(o: &Owner, run: &RunId, name: &StepName) -> Option<ToolStep>;
    tool_steps(o: &Owner, run: &RunId, page: PageRequest) -> Page<ToolStep>;
    purge_tool_steps(purge: Purge) -> u64;
});

flaky!(ApprovalStore {
    request_approval(o: &Owner, request: NewApproval) -> Written<Approval>;
    approval(o: &Owner, id: ApprovalId) -> Option<Approval>;
    approvals(o: &Owner, query: ApprovalQuery, page: PageRequest) -> Page<Approval>;
    decide_approval(o: &Owner, id: ApprovalId, decision: Decision) -> Decided;
    cancel_approval(o: &Owner, id: ApprovalId) -> Written<Approval>;
    expire_approvals(scope: &Scope, limit: Limit) -> u64;
    purge_approvals(purge: Purge) -> u64;
});

flaky!(RuntimeStore {
    commit_turn(lease: &Lease, turn: Turn) -> TurnOutcome;
    erase_batch(erasure: &Erasure) -> u64;
});

#[async_trait]
impl Lifecycle for Flaky {
    async fn close(&self) {
        self.inner.close().await;
    }
}
