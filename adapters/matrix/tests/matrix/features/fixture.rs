//! One database for all the cases of all the optional stores. They run one at a time, and its
//! tables are emptied in between: creating them for each case would cost more than the cases.

use std::num::NonZeroUsize;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use storewright::__private::roles;
use storewright::sessions::Embedder;
use storewright::sql::{Options, SqlStore};
use storewright::{Clock, Feature, ManualClock, Result, SystemClock, Timestamp};
use storewright_conformance::{Fixture, FixtureResult, Limits, Profile, Runner, async_trait};
use storewright_matrix::{Scratch, Server};

/// Whether the optional stores' roles are on built-in tables, or on those of `models`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tables {
    BuiltIn,
    Mapped,
}

pub struct Database<S> {
    scratch: Scratch,
    tables: Tables,
    open: Box<dyn Fn(String, Options) -> BoxFuture<'static, Result<S>> + Send + Sync>,
    handle: fn(&S) -> Result<S>,
    /// Stores on pools of their own, which have verified the schema. Cases get handles of these.
    pools: tokio::sync::Mutex<Vec<S>>,
    clock: CaseClock,
}

/// The fixture of one case.
pub struct Turn<S>(Arc<Database<S>>, AtomicUsize);

/// Follows the clock of the case that is running.
#[derive(Clone, Debug, Default)]
struct CaseClock(Arc<Mutex<Option<ManualClock>>>);

impl Clock for CaseClock {
    fn now(&self) -> Timestamp {
        self.0.lock().unwrap().as_ref().map_or_else(|| SystemClock.now(), Clock::now)
    }
}

impl<S: Deref<Target = SqlStore<'static>> + Send + Sync + 'static> Database<S> {
    pub async fn new<F: Future<Output = Result<S>> + Send + 'static>(
        (server, tables): (Server, Tables),
        open: fn(String, Options) -> F,
        handle: fn(&S) -> Result<S>,
    ) -> Self {
        let database = Self {
            scratch: Scratch::new(server).await,
            tables,
            open: Box::new(move |url, options| Box::pin(open(url, options))),
            handle,
            pools: Default::default(),
            clock: CaseClock::default(),
        };
        database.scratch.share_pgvector().await;
        let store = database.connect(Options::new()).await.unwrap();
        for statement in store.plan().await.unwrap().into_iter().flat_map(|step| step.up) {
            database.scratch.execute(&statement).await;
        }
        store.migrate().await.unwrap();
        assert_eq!(store.check().await.unwrap().problems, []);
        database
    }

    /// Runs the cases of `stores` whose path holds `STOREWRIGHT_CASE`, or all. Those that write
    /// 72 MiB are left to the full matrix.
    pub async fn run(self, stores: fn(Runner<Turn<S>>) -> Runner<Turn<S>>) {
        let is_full = std::thread::current().name().is_some_and(|test| test.contains("full_"));
        let wanted = std::env::var("STOREWRIGHT_CASE").unwrap_or_default();
        let database = Arc::new(self);
        let shared = database.clone();
        let turn = move || std::future::ready(Turn(shared.clone(), AtomicUsize::new(0)));
        let runner = stores(Runner::new(turn)).concurrency(NonZeroUsize::MIN);
        let mut cases = Vec::from_iter(runner.cases().iter().map(ToString::to_string));
        cases.retain(|case| case.contains(&wanted) && (is_full || !case.ends_with("64_mib")));
        assert!(!cases.is_empty(), "no case has `{wanted}` in its path");
        let report = cases.into_iter().fold(runner, Runner::case).run().await;
        database.pools.lock().await.clear();
        database.scratch.remove().await;
        for cases in report.cases.chunk_by(|one, next| one.id.store == next.id.store) {
            let time: Duration = cases.iter().map(|case| case.duration).sum();
            println!("{}: {} cases in {time:.1?}", cases[0].id.store, cases.len());
        }
        assert!(report.is_success(), "{report}");
    }

    async fn connect(&self, mut options: Options) -> Result<S> {
        if self.scratch.server == Server::PgBouncer {
            options = options.schema(&self.scratch.name).transaction_pooler();
        }
        let options = Feature::ALL.iter().copied().fold(options, Options::enable);
        (self.open)(self.scratch.url.clone(), options).await
    }
}

#[async_trait]
impl<S: Deref<Target = SqlStore<'static>> + Send + Sync + 'static> Fixture for Turn<S> {
    type Store = S;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<S> {
        let Self(database, opened) = self;
        if clock.is_none() {
            return Ok(database.connect(Options::new()).await?);
        }
        *database.clock.0.lock().unwrap() = clock;
        let (index, mut pools) =
            (opened.fetch_add(1, Ordering::Relaxed), database.pools.lock().await);
        if pools.len() == index {
            let store = database.connect(Options::new().clock(database.clock.clone())).await?;
            let nobody = storewright::Owner::user("0")?;
            let any = storewright::runtime::ApprovalId::generate();
            storewright::runtime::ApprovalStore::approval(&*store, &nobody, any).await?;
            pools.push(store);
        }
        Ok((database.handle)(&pools[index])?)
    }

    async fn open_with_embedder(
        &self,
        clock: Option<ManualClock>,
        embedder: Arc<dyn Embedder>,
    ) -> FixtureResult<Option<S>> {
        *self.0.clock.0.lock().unwrap() = clock;
        Ok(Some(
            self.0.connect(Options::new().clock(self.0.clock.clone()).embedder(embedder)).await?,
        ))
    }

    fn profile(&self) -> Profile {
        let profile = Profile::new().manual_clock().exclusive();
        let coarse = self.0.tables == Tables::Mapped && self.0.scratch.server == Server::Sqlite;
        Feature::ALL.iter().filter(|_| coarse).fold(profile, |profile, &feature| {
            profile.narrow_feature(feature, Limits::new().time_precision(Duration::from_millis(1)))
        })
    }

    async fn restart(&self) -> FixtureResult {
        self.0.pools.lock().await.clear();
        self.1.store(0, Ordering::Relaxed);
        Ok(())
    }

    async fn teardown(&self) -> FixtureResult {
        let Database { scratch, tables, .. } = &*self.0;
        let pooled = scratch.server == Server::PgBouncer;
        let schema = if pooled { format!("{}.", scratch.name) } else { String::new() };
        let empty = |role: &&roles::Role| {
            let has_model = role.feature().is_some() && role.mappable != roles::Mappable::No;
            let mapped = has_model && *tables == Tables::Mapped;
            format!(
                "DELETE FROM {schema}{}_{};",
                if mapped { "app" } else { "storewright" },
                role.name
            )
        };
        let filled = roles::ALL.iter().filter(|role| role.name != roles::VERSIONS.name);
        scratch.execute(&filled.map(empty).collect::<String>()).await;
        Ok(())
    }
}
