//! Runs an app's handlers in its tests: on the memory store, on a clock that the test moves, and through
//! a crash at each step.
//!
//! ```
//! use std::time::Duration;
//!
//! use storewright::prelude::*;
//! use storewright::testing::Simulation;
//! use storewright::worker::{Failure, Job, Worker};
//!
//! async fn answer(job: Job<impl RuntimeStore>) -> Result<Turn, Failure> {
//!     match job.kind() {
//!         EventKind::Timer(_) => job.turn().reply("sms", "Still there?").build(),
//!         _ => job.turn().set_idle_timer("nudge", Duration::from_hours(24), ()).build(),
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> storewright::Result<()> {
//! let mut test = Simulation::new();
//! test.add_worker(|store| Ok(Worker::inbound(store, "chat".parse()?, answer)));
//! let owner = Owner::user("7")?;
//! test.store().enqueue_event(&owner, "chat", "c1", "delivery-1", "hi").await?;
//!
//! test.run_for(Duration::from_hours(25)).await?;
//! assert_eq!(test.sent::<String>(&owner, "sms").await?, ["Still there?"]);
//! # Ok(())
//! # }
//! ```

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;

use crate::memory::MemoryStore;
use crate::runtime::{
    Direction, ItemQuery, ItemState, QueueName, QueueStore as _, RuntimeStore as _,
};
use crate::worker::crashes::Crashes;
use crate::worker::{Summary, Worker};
use crate::{Clock as _, Limit, ManualClock, Owner, PageRequest, Result, Timestamp, time_after};

/// A memory store, its clock and its workers. Nothing runs, and no time passes, until the test says so.
pub struct Simulation {
    store: MemoryStore,
    clock: ManualClock,
    workers: Vec<Box<dyn Fn(MemoryStore) -> Result<Worker> + Send + Sync>>,
    crashes: Arc<Crashes>,
}

/// Runs `test` once for each place at which its handlers could crash, and once with no crash. Returns
/// those places.
///
/// They are before each step, before and after its result is saved, and before each turn or receipt is
/// stored. At the chosen one every handler is dropped and every lease runs out. The workers then start
/// anew, so `test` asserts what must hold in spite of the crash. The place is printed, and the test
/// harness shows it if an assertion fails.
pub async fn crash_at_each_step(
    mut test: impl AsyncFnMut(Simulation) -> Result<()>,
) -> Result<Vec<String>> {
    let mut places = Vec::new();
    loop {
        let crashes = Arc::new(Crashes::after(places.len()));
        test(Simulation { crashes: crashes.clone(), ..Simulation::new() }).await?;
        match crashes.place() {
            Some(place) => places.push(place),
            None => return Ok(places),
        }
    }
}

impl Simulation {
    /// An empty store with no workers. Its clock stands at the present.
    pub fn new() -> Self {
        let clock = ManualClock::default();
        let store = MemoryStore::with_clock(clock.clone());
        Self { store, clock, workers: Vec::new(), crashes: Arc::default() }
    }

    /// Adds a worker. `make` is called again for each run, and after a crash.
    pub fn add_worker(
        &mut self,
        make: impl Fn(MemoryStore) -> Result<Worker> + Send + Sync + 'static,
    ) {
        self.workers.push(Box::new(make));
    }

    /// The store, for the test to enqueue into and to look at.
    pub fn store(&self) -> &MemoryStore {
        &self.store
    }

    /// The store's clock. Moving it by hand skips what [`run_for`](Self::run_for) would do on the way, as
    /// downtime does.
    pub fn clock(&self) -> &ManualClock {
        &self.clock
    }

    /// The present on the store's clock.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Does all that is due now, and all that this leads to at once. Returns what the workers did, apart
    /// from those that crashed.
    pub async fn run(&self) -> Result<Summary> {
        let mut total = Summary::default();
        loop {
            while self.store.run_upkeep().await? > 0 {}
            let start = |make: &dyn Fn(MemoryStore) -> Result<Worker>| {
                let worker = make(self.store.handle())?.without_upkeep();
                worker.handle().simulate(&self.crashes);
                Ok(worker.run_until_idle())
            };
            let runs = self.workers.iter().map(|make| start(make)).collect::<Result<Vec<_>>>()?;
            let summaries = tokio::select! {
                summaries = try_join_all(runs) => Some(summaries?),
                () = self.crashes.crashed() => None,
            };
            match summaries {
                Some(all) if all.iter().all(|it| *it == Summary::default()) => return Ok(total),
                Some(all) => all.into_iter().for_each(|it| total += it),
                None => {
                    eprintln!("crashed {}", self.crashes.place().unwrap_or_default());
                    self.store.expire_leases()?;
                }
            }
        }
    }

    /// Lets `duration` pass. The clock jumps to each retry, timer, deadline and schedule in order, and all
    /// that is due is done at each.
    pub async fn run_for(&self, duration: Duration) -> Result<Summary> {
        let (end, mut total) = (time_after(self.now(), duration), self.run().await?);
        while let Some(next) = self.store.next_change()?.filter(|next| *next <= end) {
            self.clock.set(next);
            total += self.run().await?;
        }
        self.clock.set(end);
        Ok(total)
    }

    /// The payloads that an owner's turns have put in the outbound `queue`, in the order that they were
    /// enqueued. It has those that are waiting and those that a worker has sent.
    pub async fn sent<T: DeserializeOwned>(
        &self,
        owner: &Owner,
        queue: impl AsRef<str>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for state in [ItemState::Pending, ItemState::Done] {
            let query = ItemQuery::new(Direction::Outbound, QueueName::new(&queue)?, state);
            let mut request = Some(PageRequest::first(Limit::MAX));
            while let Some(asked) = request {
                let page = self.store.items(owner, query.clone(), asked.clone()).await?;
                request = page.more.then(|| asked.after(page.cursor));
                items.extend(page.records);
            }
        }
        items.sort_by_key(|item| item.id);
        items.iter().filter_map(|item| item.payload.as_ref()).map(|it| it.decode()).collect()
    }
}

impl Default for Simulation {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation").field("now", &self.now()).finish_non_exhaustive()
    }
}
