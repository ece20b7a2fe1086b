//! The tables of a run. Each running case has a set to itself, which is then emptied for the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use storewright::__private::{Forward, Offers, Storage};
use storewright::sessions::Embedder;
use storewright::sql::{Database, Options, SqlStore, survey};
use storewright::{Feature, Lifecycle, ManualClock, async_trait};
use storewright_conformance::{Fixture, FixtureResult, Profile};
use storewright_diesel::DieselStore;
use storewright_seaorm::SeaOrmStore;
use tokio::sync::{Mutex, OnceCell};

use crate::args::Orm;

pub const PREFIX: &str = "sw_conform_";

pub struct Tables {
    url: String,
    orm: Orm,
    has_every_store: bool,
    /// The prefix of each set that has been started, and of each that is empty and unused.
    started: Mutex<Vec<String>>,
    free: Mutex<Vec<String>>,
    can_rank_vectors: AtomicBool,
}

/// The fixture of one case.
pub struct Temporary {
    tables: Arc<Tables>,
    prefix: OnceCell<String>,
}

/// A store on either ORM, with the traits of every optional store.
pub struct Store(SqlStore<'static>);

impl Tables {
    pub fn new(url: &str, orm: Orm, has_every_store: bool) -> Self {
        let (started, free, can_rank_vectors) = Default::default();
        Self { url: url.to_owned(), orm, has_every_store, started, free, can_rank_vectors }
    }

    /// Tells a database that is out of reach from one that breaks a law.
    pub async fn try_out(&self) -> Result<()> {
        let store = self.connect(PREFIX, Options::new()).await.context("cannot connect")?;
        // A run installs no extension.
        let can_rank = store.database() != Database::Postgres
            || survey::execute(&store, "SELECT '[1]'::vector").await.is_ok();
        self.can_rank_vectors.store(can_rank, Ordering::Relaxed);
        store.close().await;
        let prefix = self.take().await.context("cannot create tables")?;
        self.free.lock().await.push(prefix);
        Ok(())
    }

    pub async fn drop_all(&self) -> storewright::Result<()> {
        for prefix in std::mem::take(&mut *self.started.lock().await) {
            self.for_each_table(&prefix, |_, name| Some(format!("DROP TABLE IF EXISTS {name}")))
                .await?;
        }
        Ok(())
    }

    /// The prefix of a set that is empty.
    async fn take(&self) -> storewright::Result<String> {
        if let Some(prefix) = self.free.lock().await.pop() {
            return Ok(prefix);
        }
        let prefix = format!("{PREFIX}{:08x}_", uuid::Uuid::new_v4().as_fields().0);
        self.started.lock().await.push(prefix.clone());
        let store = self.connect(&prefix, Options::new()).await?;
        let created = store.migrate().await;
        store.close().await;
        created.map(|()| prefix)
    }

    async fn give_back(&self, prefix: &str) -> storewright::Result<()> {
        let versions = format!("{prefix}versions");
        self.for_each_table(prefix, |table, name| {
            (table != versions).then(|| format!("DELETE FROM {name}"))
        })
        .await?;
        self.free.lock().await.push(prefix.to_owned());
        Ok(())
    }

    /// Runs the statement that `write` makes of each table's plain and quoted names.
    async fn for_each_table(
        &self,
        prefix: &str,
        write: impl Fn(&str, &str) -> Option<String>,
    ) -> storewright::Result<()> {
        let store = self.connect(prefix, Options::new()).await?;
        let mut outcome = Ok(());
        for table in survey::builtin_tables(&store)? {
            if let Some(statement) =
                write(&table.name, &survey::quote(store.database(), &table.name))
            {
                outcome = outcome.and(survey::execute(&store, &statement).await);
            }
        }
        store.close().await;
        outcome
    }

    async fn connect(
        &self,
        prefix: &str,
        options: Options,
    ) -> storewright::Result<SqlStore<'static>> {
        let features = Feature::ALL.iter().copied().filter(|_| self.has_every_store);
        let options = features.fold(options.prefix(prefix), Options::enable);
        Ok(match self.orm {
            Orm::Seaorm => (*SeaOrmStore::connect_with(&self.url, options).await?).clone(),
            Orm::Diesel => (*DieselStore::connect_with(&self.url, options).await?).clone(),
        })
    }
}

impl Temporary {
    pub fn new(tables: Arc<Tables>) -> Self {
        Self { tables, prefix: OnceCell::new() }
    }

    async fn connect(&self, clock: Option<ManualClock>, options: Options) -> FixtureResult<Store> {
        let prefix = self.prefix.get_or_try_init(|| self.tables.take()).await?;
        Ok(Store(
            self.tables.connect(prefix, clock.into_iter().fold(options, Options::clock)).await?,
        ))
    }
}

#[async_trait]
impl Fixture for Temporary {
    type Store = Store;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Store> {
        self.connect(clock, Options::new()).await
    }

    async fn open_with_embedder(
        &self,
        clock: Option<ManualClock>,
        embedder: Arc<dyn Embedder>,
    ) -> FixtureResult<Option<Store>> {
        match self.tables.can_rank_vectors.load(Ordering::Relaxed) {
            true => self.connect(clock, Options::new().embedder(embedder)).await.map(Some),
            false => Ok(None),
        }
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive()
    }

    async fn teardown(&self) -> FixtureResult {
        match self.prefix.get() {
            Some(prefix) => Ok(self.tables.give_back(prefix).await?),
            None => Ok(()),
        }
    }
}

impl Forward for Store {
    type Target = SqlStore<'static>;

    fn forward(&self) -> &Self::Target {
        &self.0
    }
}

impl<F> Offers<F> for Store {
    type Store = dyn Storage;

    fn offered(&self) -> &Self::Store {
        &self.0
    }
}
