use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use storewright::sessions::Embedder;
use storewright::{Clock, ConversationId, Error, ManualClock, Owner, OwnerKind, Timestamp};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::calls::Calls;
use super::source::Source;
use super::{Outcome, Stop, Subject, equal, failure};
use crate::Profile;

/// All that a case has: handles on the store `S`, time, fresh owners, and a seed.
pub(crate) struct Context<S: ?Sized> {
    pub(crate) profile: Profile,
    /// Every random choice of a case comes from this. Names do not, so a rerun makes new rows.
    pub(crate) seed: u64,
    pub(crate) deadline: Instant,
    fixture: Source<S>,
    pub(super) calls: Calls,
    pub(super) rounds_run: AtomicUsize,
    case: &'static str,
    clock: ManualClock,
    start: Timestamp,
    real_time: AtomicBool,
    handles: Mutex<Vec<Arc<S>>>,
    with_embedders: Mutex<Vec<Arc<S>>>,
    wants_bystander: AtomicBool,
    bystander: Mutex<Option<Bystander<S>>>,
}

/// Reads back another owner's records, and names those that are gone or changed.
pub(crate) type Bystander<S> =
    Box<dyn Fn(Arc<S>) -> LocalBoxFuture<'static, storewright::Result<Vec<String>>> + Send>;

impl<S: Subject + ?Sized> Context<S> {
    pub(super) fn new(fixture: Source<S>, calls: Calls, (case, seed): (&'static str, u64)) -> Self {
        let profile = fixture.profile().of_store(S::NAME);
        // Starting on a whole second keeps a store with coarse time exact.
        let start = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
        Self {
            seed,
            deadline: Instant::now() + profile.timeout.min(Duration::from_secs(86_400)),
            fixture,
            calls,
            rounds_run: AtomicUsize::new(0),
            case,
            start,
            clock: ManualClock::new(start),
            real_time: AtomicBool::new(!profile.manual_clock),
            handles: Mutex::default(),
            with_embedders: Mutex::default(),
            wants_bystander: AtomicBool::new(true),
            bystander: Mutex::default(),
            profile,
        }
    }

    /// The handle numbered `index`, from 0 to 3, which is opened on first use.
    pub(crate) async fn handle(&self, index: usize) -> Outcome<Arc<S>> {
        let mut handles = self.handles.lock().await;
        while handles.len() <= index {
            let store = self.fixture.open(self.clock().cloned()).await?;
            let logger = self.calls.logger(handles.len());
            handles.push(S::record(store, logger));
        }
        Ok(Arc::clone(&handles[index]))
    }

    /// A new handle that searches by `embedder`.
    pub(crate) async fn handle_with_embedder(
        &self,
        embedder: Arc<dyn Embedder>,
    ) -> Outcome<Arc<S>> {
        let store = self.fixture.open_with_embedder(self.clock().cloned(), embedder).await?;
        let store = store.ok_or(Stop::Skipped("the fixture opens no handle with an embedder"))?;
        let mut opened = self.with_embedders.lock().await;
        let store = S::record(store, self.calls.logger(super::RACERS + opened.len()));
        opened.push(Arc::clone(&store));
        Ok(store)
    }

    /// Closes every handle and restarts the fixture. The case must have dropped its own.
    pub(crate) async fn restart(&self) -> Outcome {
        self.close().await;
        Ok(self.fixture.restart().await?)
    }

    /// The case's main owner, which every part serves: a new one, unless a part serves only one.
    pub(crate) async fn owner(&self) -> Outcome<Owner> {
        match self.profile.single_owner() {
            None => {
                let owner = self.other_owner().await?;
                S::add_bystander(self, &owner).await.map(|()| owner)
            }
            Some(owner) if self.profile.exclusive => Ok(owner.clone()),
            Some(_) => Err(failure(
                "cases that share a single owner do not share data",
                "a profile that is `exclusive()`",
                "`single_owner` on shared data",
            )),
        }
    }

    /// A new owner, which a single-tenant part does not serve.
    pub(crate) async fn other_owner(&self) -> Outcome<Owner> {
        match self.profile.owner_kinds().first() {
            Some(&kind) => self.owner_of_kind(kind).await,
            None => Err(failure("some kind of owner is served by every part", "a kind", "none")),
        }
    }

    pub(crate) async fn owner_of_kind(&self, kind: OwnerKind) -> Outcome<Owner> {
        Ok(self.fixture.owner(kind, &self.unique_name()).await?)
    }

    /// A new, empty conversation of `owner`.
    pub(crate) async fn conversation(&self, owner: &Owner) -> Outcome<ConversationId> {
        Ok(self.fixture.conversation(owner, &self.unique_name()).await?)
    }

    /// Twelve letters and digits that no other case or run has used.
    pub(crate) fn unique_name(&self) -> String {
        // The standard hasher's keys are the system's randomness, which processes do not share.
        let mut rng = fastrand::Rng::with_seed(RandomState::new().hash_one(()));
        std::iter::once('t').chain(std::iter::repeat_with(|| rng.digit(36))).take(12).collect()
    }

    /// Keeps the calls of `reads` out of the log, where they would crowd out those that matter.
    pub(crate) async fn unlogged<T>(&self, reads: impl Future<Output = T>) -> T {
        self.calls.mute(true);
        let answer = reads.await;
        self.calls.mute(false);
        answer
    }

    pub(crate) fn rng(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.seed)
    }

    /// Runs this case on real time. It comes before the first handle is opened.
    pub(crate) fn on_real_time(&self) -> &Self {
        self.real_time.store(true, Ordering::Relaxed);
        self
    }

    /// The clock of every handle, unless they use real time.
    pub(crate) fn clock(&self) -> Option<&ManualClock> {
        (!self.real_time.load(Ordering::Relaxed)).then_some(&self.clock)
    }

    /// The clock, for a case that cannot apply without one.
    pub(crate) fn require_clock(&self) -> Outcome<&ManualClock> {
        self.clock().ok_or(Stop::Skipped("it sets the time, and the fixture has no manual clock"))
    }

    /// Skips a case of all-owner maintenance on shared data.
    pub(crate) fn require_exclusive(&self) -> Outcome {
        let reason = "it acts on all owners, and the fixture's data is not exclusive";
        self.without_bystander();
        if self.profile.exclusive { Ok(()) } else { Err(Stop::Skipped(reason)) }
    }

    /// Skips a case that compares the store with the memory store, if it is that store.
    pub(crate) fn require_another_store(&self) -> Outcome {
        let reason = "it would compare the memory store with itself";
        if self.profile.is_memory_store { Err(Stop::Inapplicable(reason)) } else { Ok(()) }
    }

    /// Has the fixture damage each stored value that is the string `text`, and says whether it did.
    pub(crate) async fn damage(&self, text: &str) -> Outcome<bool> {
        Ok(self.fixture.damage(text).await?)
    }

    /// For a case that counts all owners' records. It comes before the first owner is made.
    pub(crate) fn without_bystander(&self) {
        self.wants_bystander.store(false, Ordering::Relaxed);
    }

    /// Has `stock` write the records of another owner, which must outlast the case, unless that has
    /// been done. It is given a text that starts with `owner`'s id, in a way that differs between cases.
    pub(crate) async fn add_bystander(
        &self,
        owner: &Owner,
        stock: impl AsyncFnOnce(String) -> Outcome<Bystander<S>>,
    ) -> Outcome {
        if self.wants_bystander.swap(false, Ordering::Relaxed) {
            let mut ids = crate::cases::longer(owner.id());
            let id = ids.swap_remove(self.case.bytes().map(usize::from).sum::<usize>() % ids.len());
            *self.bystander.lock().await = Some(self.unlogged(stock(id)).await?);
        }
        Ok(())
    }

    pub(super) async fn check_bystander(&self) -> Outcome {
        let Some(bystander) = self.bystander.lock().await.take() else { return Ok(()) };
        // Nothing of the bystander's has expired at the time that it was written.
        self.clock.set(self.start);
        let mut harmed = Err(Error::Closed);
        // The case may have closed some handles.
        for index in 0..super::RACERS {
            if matches!(harmed, Err(Error::Closed)) {
                harmed = self.unlogged(bystander(self.handle(index).await?)).await;
            }
        }
        equal("a bystander, whose names overlap this owner's, loses nothing", harmed?, [""; 0])
    }

    /// The store's time, or on real time this process's, which may differ a little.
    pub(crate) fn now(&self) -> Timestamp {
        self.clock().map_or_else(Timestamp::now, Clock::now)
    }

    /// A length of time that [`pass`](Self::pass) outlasts. On real time it may also run out at
    /// any moment before, so no case relies on its not having done so.
    pub(crate) fn short(&self) -> Duration {
        if self.clock().is_some() { Duration::from_secs(5) } else { Duration::from_millis(40) }
    }

    /// Lets more than [`short`](Self::short) go by, as the coarsest part measures it.
    pub(crate) async fn pass(&self) {
        match self.clock() {
            Some(clock) => clock.advance(self.short() * 2),
            None => tokio::time::sleep(self.short() * 2 + self.profile.time_precision()).await,
        }
    }

    pub(super) async fn finish(&self) -> Outcome {
        self.close().await;
        Ok(self.fixture.teardown().await?)
    }

    async fn close(&self) {
        for handles in [&self.handles, &self.with_embedders] {
            for handle in std::mem::take(&mut *handles.lock().await) {
                handle.close().await;
            }
        }
    }
}
