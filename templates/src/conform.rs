//! `conform`: the suite on built-in tables that each case creates and drops.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use storewright::sql::{Options, SqlStore, survey};
use storewright::{Lifecycle, ManualClock, async_trait};
use storewright_conformance::{Fixture, FixtureResult, Profile, Runner};
use storewright_diesel::DieselStore;
use storewright_seaorm::SeaOrmStore;
use tokio::sync::OnceCell;

use crate::args::{Conform, Format, Orm, database_at, misuse};
use crate::{Exit, shown};

const PREFIX: &str = "sw_conform_";

struct Temporary {
    url: Arc<str>,
    orm: Orm,
    prefix: String,
    created: OnceCell<()>,
}

pub async fn run(args: Conform) -> Result<Exit> {
    let (url, orm) = (Arc::<str>::from(args.database_url.trim()), args.orm);
    let database = database_at(&url)?;
    let trial = Temporary::new(url.clone(), orm);
    let runner = Runner::new(move || std::future::ready(Temporary::new(url.clone(), orm)));
    let runner = args.case.iter().fold(runner.runtime(), Runner::case);
    let total = runner.cases().len();
    if total == 0 {
        misuse!("no case has {} in its path", shown::listed(&args.case));
    }
    trial.try_out().await?;

    shown::err(format_args!("Running {total} cases on {database}, in tables named {PREFIX}…"));
    let ended = AtomicUsize::new(0);
    let runner = runner.seed(args.seed).concurrency(args.jobs).on_progress(move |case| {
        let ended = ended.fetch_add(1, Ordering::Relaxed) + 1;
        shown::err(format_args!("[{ended}/{total}] {} {}", case.status.as_str(), case.id));
    });
    let report = runner.run().await;
    let text = match args.format {
        Format::Text => report.to_string(),
        Format::Json => report.to_json(),
        Format::Junit => report.to_junit(),
        Format::Markdown => report.to_markdown(),
    };
    shown::document(text.trim_end());
    Ok(if report.is_success() { Exit::Done } else { Exit::CasesFailed })
}

impl Temporary {
    fn new(url: Arc<str>, orm: Orm) -> Self {
        let unique = uuid::Uuid::new_v4().as_fields().0;
        Self { url, orm, prefix: format!("{PREFIX}{unique:08x}_"), created: OnceCell::new() }
    }

    async fn connect(&self, clock: Option<ManualClock>) -> storewright::Result<SqlStore<'static>> {
        let options = clock.into_iter().fold(Options::new().prefix(&self.prefix), Options::clock);
        Ok(match self.orm {
            Orm::Seaorm => (*SeaOrmStore::connect_with(&self.url, options).await?).clone(),
            Orm::Diesel => (*DieselStore::connect_with(&self.url, options).await?).clone(),
        })
    }

    /// Tells a database that is out of reach from one that breaks a law.
    async fn try_out(&self) -> Result<()> {
        let store = self.connect(None).await.context("cannot connect")?;
        let created = store.migrate().await.context("cannot create tables");
        let dropped = self.drop_tables(&store).await.context("cannot drop tables");
        store.close().await;
        created.and(dropped)
    }

    async fn drop_tables(&self, store: &SqlStore<'_>) -> storewright::Result<()> {
        for table in survey::builtin_tables(store)? {
            let name = survey::quote(store.database(), &table.name);
            survey::execute(store, &format!("DROP TABLE IF EXISTS {name}")).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Fixture for Temporary {
    type Store = SqlStore<'static>;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Self::Store> {
        let store = self.connect(clock).await?;
        self.created.get_or_try_init(|| store.migrate()).await?;
        Ok(store)
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive()
    }

    async fn teardown(&self) -> FixtureResult {
        let store = self.connect(None).await?;
        let dropped = self.drop_tables(&store).await;
        store.close().await;
        Ok(dropped?)
    }
}
