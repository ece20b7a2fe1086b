use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use storewright::sessions::Embedder;
use storewright::{ConversationId, Feature, ManualClock, Owner, OwnerKind, async_trait};

use crate::{Limits, Part, SessionIds};

/// The result of a [`Fixture`]'s method. An error fails the case.
pub type FixtureResult<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// How the suite reaches the store under test. Each case gets a fixture of its own.
///
/// Fixtures may share one database: cases make their own owners and queues, and touch nothing
/// else unless the [`Profile`] says that the data is exclusive.
#[async_trait]
pub trait Fixture: Send + Sync + 'static {
    /// The store under test.
    type Store: Send + Sync + 'static;

    /// Opens a handle on this fixture's data, as independent as another process's would be.
    ///
    /// A case holds at most four at once, and the suite closes them. `clock` is only ever given
    /// if the profile says [`manual_clock`](Profile::manual_clock); with `None` the handle
    /// must use real time. All the handles of one fixture get the same.
    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Self::Store>;

    /// Opens a handle whose documents and nodes are searched by `embedder`. The default says that
    /// the store takes none, and the cases of search by an embedder are then reported as skipped.
    async fn open_with_embedder(
        &self,
        clock: Option<ManualClock>,
        embedder: Arc<dyn Embedder>,
    ) -> FixtureResult<Option<Self::Store>> {
        let _ = (clock, embedder);
        Ok(None)
    }

    /// What this fixture can do, and where its store is narrower than the contract.
    fn profile(&self) -> Profile {
        Profile::new()
    }

    /// Makes an owner of `kind` that has no records yet. `name` is 12 letters and digits, and
    /// never given twice. Override it for typed ids, or if an owner needs a row.
    async fn owner(&self, kind: OwnerKind, name: &str) -> FixtureResult<Owner> {
        Ok(Owner::new(kind, name)?)
    }

    /// Makes an empty conversation of `owner`. `name` is 12 letters and digits, and never given
    /// twice. Override it for typed ids, or if a conversation is a parent row.
    async fn conversation(&self, owner: &Owner, name: &str) -> FixtureResult<ConversationId> {
        let _ = owner;
        Ok(ConversationId::new(name)?)
    }

    /// Overwrites each stored JSON value that is the string `text` with something that does not decode,
    /// as a fault or a careless edit might, and says whether there was any. `text` is 12 letters and
    /// digits. The default damages nothing, and the cases of unreadable rows are then reported as skipped.
    async fn damage(&self, text: &str) -> FixtureResult<bool> {
        let _ = text;
        Ok(false)
    }

    /// Drops whatever a restart would lose. Every handle has been closed and dropped. Override
    /// it if the fixture itself keeps the engine open.
    async fn restart(&self) -> FixtureResult {
        Ok(())
    }

    /// Cleans up after the case, however it ended. Its handles have been closed.
    async fn teardown(&self) -> FixtureResult {
        Ok(())
    }
}

/// What a [`Fixture`] declares. Nothing here switches a law off.
///
/// The default is a durable store on shared data and real time, with the contract's full limits.
#[derive(Clone, Debug)]
#[must_use]
pub struct Profile {
    pub(crate) manual_clock: bool,
    pub(crate) exclusive: bool,
    pub(crate) volatile: bool,
    pub(crate) denies_skips: bool,
    /// The harness sets this from the type of the fixture's store.
    pub(crate) is_memory_store: bool,
    pub(crate) timeout: Duration,
    narrowed: BTreeMap<Part, Limits>,
    features: BTreeMap<Feature, Limits>,
    /// Those of the optional store whose case is running.
    own: Option<Limits>,
}

static FULL: Limits = Limits::new();

impl Profile {
    /// The default.
    pub fn new() -> Self {
        Self {
            manual_clock: false,
            exclusive: false,
            volatile: false,
            denies_skips: false,
            is_memory_store: false,
            timeout: Duration::from_secs(120),
            narrowed: BTreeMap::new(),
            features: BTreeMap::new(),
            own: None,
        }
    }

    /// [`Fixture::open`] injects the clock that it is given. Without this, cases wait on short
    /// real leases, and those that need an exact instant are skipped.
    pub fn manual_clock(mut self) -> Self {
        self.manual_clock = true;
        self
    }

    /// Each fixture has data of its own, so cases may purge and expire across all owners.
    pub fn exclusive(mut self) -> Self {
        self.exclusive = true;
        self
    }

    /// The data does not outlive the process, so the case that reopens it is skipped.
    pub fn volatile(mut self) -> Self {
        self.volatile = true;
        self
    }

    /// Fails a case that would be skipped for want of a manual clock, exclusive data or an embedder.
    pub fn deny_skips(mut self) -> Self {
        self.denies_skips = true;
        self
    }

    /// How long a case may take. The default is two minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// `part` has these narrower `limits`, which replace any that it was given before.
    pub fn narrow(mut self, part: Part, limits: Limits) -> Self {
        self.narrowed.insert(part, limits);
        self
    }

    /// The optional store `feature` has these narrower `limits`.
    pub fn narrow_feature(mut self, feature: Feature, limits: Limits) -> Self {
        self.features.insert(feature, limits);
        self
    }

    /// The profile that a case of `store` goes by.
    pub(crate) fn of_store(mut self, store: &str) -> Self {
        self.own = Feature::named(store).map(|it| self.features.remove(&it).unwrap_or_default());
        // A case of several stores together stays within the limits of all.
        self.features.retain(|_, _| store == crate::cases::JOINT);
        self
    }

    /// The limits of the optional store whose case is running.
    pub(crate) fn own_limits(&self) -> &Limits {
        self.own.as_ref().unwrap_or(&FULL)
    }

    /// The type of a session's id, in a case of the sessions or of several stores together.
    pub(crate) fn session_ids(&self) -> SessionIds {
        let limits = self.own.as_ref().or(self.features.get(&Feature::Sessions));
        limits.unwrap_or(&FULL).session_ids
    }

    /// The limits of each part of the store whose case is running.
    fn parts(&self) -> impl Iterator<Item = &Limits> {
        let runtime = self.narrowed.values().filter(|_| self.own.is_none());
        self.own.iter().chain(runtime).chain(self.features.values())
    }

    pub(crate) fn limits(&self, part: Part) -> &Limits {
        self.narrowed.get(&part).unwrap_or(&FULL)
    }

    /// Whether some part's limits are `narrow`.
    pub(crate) fn any(&self, narrow: impl Fn(&Limits) -> bool) -> bool {
        self.parts().any(narrow)
    }

    /// The precision of the coarsest part.
    pub(crate) fn time_precision(&self) -> Duration {
        let each = self.parts().map(|limits| limits.time_precision);
        each.fold(Limits::new().time_precision, Duration::max)
    }

    /// The owner that a single-tenant part serves.
    pub(crate) fn single_owner(&self) -> Option<&Owner> {
        self.parts().find_map(|limits| limits.single_owner.as_ref())
    }

    /// The kinds that every part serves, users first.
    pub(crate) fn owner_kinds(&self) -> Vec<OwnerKind> {
        let mut kinds = OwnerKind::ALL.to_vec();
        kinds.retain(|&kind| !self.any(|limits| !limits.serves_kind(kind)));
        kinds.sort_by_key(|&kind| kind != OwnerKind::User);
        kinds
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self::new()
    }
}
