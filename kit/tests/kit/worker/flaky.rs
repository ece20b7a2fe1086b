//! A memory store on Tokio's clock that logs its calls and fails them on demand.

use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::sessions::*;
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

    /// Fails the next calls of `method`, one for each fault.
    pub fn inject<const N: usize>(&self, method: &'static str, faults: [Fault; N]) {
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

/// The size of a batch of leases or the limit of a claim, if `argument` is one of those.
fn size(argument: &dyn Any) -> Option<usize> {
    let limit = argument.downcast_ref().map(|request: &ClaimRequest| request.limit.get());
    let leases = argument.downcast_ref().map(|leases: &Batch<Lease>| leases.len());
    limit.or(leases).or(argument.downcast_ref().map(|all: &Batch<Settlement>| all.len()))
}

macro_rules! flaky {
    ({} $store:ident { $(fn $method:ident($($arg:ident: $type:ty),*) $again:tt -> $output:ty;)* }) => {
        #[async_trait]
        impl $store for Flaky {
            $(async fn $method(&self, $($arg: $type),*) -> $output {
                let size = None$(.or(size(&$arg.to_owned())))*.unwrap_or(1);
                // The memory store never waits for a lock, so `try_settle` is just `settle`.
                let method = stringify!($method).trim_start_matches("try_").trim_end_matches("_and_claim");
                self.call(method, size, self.inner.$method($($arg),*)).await
            })*
        }
    };
}

storewright::__queue_store_methods!(flaky {});
storewright::__history_store_methods!(flaky {});
storewright::__tool_step_store_methods!(flaky {});
storewright::__approval_store_methods!(flaky {});
storewright::__runtime_store_methods!(flaky {});
storewright::__crumb_store_methods!(flaky {});

#[async_trait]
impl Lifecycle for Flaky {
    async fn close(&self) {
        self.inner.close().await;
    }
}
