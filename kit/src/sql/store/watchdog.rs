//! Bounds the waits of PostgreSQL statements that run outside a transaction.
//!
//! Such a statement locks its tables before any part of it runs, so it cannot set a bound for that
//! itself. A transaction could, but would cost every call more round trips, and a setting on the
//! session would reach the app's queries. So these statements start with a comment, and when one
//! takes long, another connection cancels those with the comment that wait for a lock.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

use super::waiting::locked;
use crate::sql::conn::{Conn, Driver, Fault, Mode, Operation, Output, Row};
use crate::sql::statement::{Sql, sql};
use crate::sql::value::Reader;
use crate::{Error, Result};

const MARK: &str = "/* storewright */";
/// An operation that takes this long may be waiting for a whole table.
const SUSPICIOUSLY_LONG: Duration = Duration::from_secs(1);
/// The time between two looks, and the shortest wait that is cancelled.
const INTERVAL: Duration = Duration::from_millis(500);
/// The further pause after a visit to the server, since a statement may be slow and not stuck.
const REST: Duration = Duration::from_secs(2);
/// How long operations run in transactions after one was cancelled.
const WARY_FOR: Duration = Duration::from_secs(30);
const QUERY_CANCELED: &str = "57014";

/// Watches the operations of one pool that the server does not bound.
#[derive(Clone, Default)]
pub(super) struct Watchdog(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// When each of them began.
    running: BTreeSet<(Instant, u64)>,
    last_cancelled: Option<Instant>,
    /// It is alive while a task or a thread keeps watch.
    watcher: Weak<()>,
}

/// An operation that is watched until this is dropped.
pub(super) struct Watched(Watchdog, (Instant, u64));

impl Watchdog {
    /// Admits one more operation, unless it should run in a transaction: one is stuck or just was,
    /// or the pool would have no connection left to cancel it from.
    pub(super) fn admit(&self, driver: &Arc<dyn Driver>) -> Option<Watched> {
        let (mut state, entry) = (locked(&self.0), (Instant::now(), fastrand::u64(..)));
        if state.is_stuck()
            || state.last_cancelled.is_some_and(|at| at.elapsed() < WARY_FOR)
            || state.running.len() >= driver.room_beside_spare()
        {
            return None;
        }
        if state.watcher.strong_count() == 0 {
            let alive = Arc::new(());
            state.watcher = Arc::downgrade(&alive);
            let watch = self.clone().watch(Arc::downgrade(driver), driver.blocks(), alive);
            match driver.blocks() {
                true => drop(std::thread::Builder::new().spawn(|| pollster::block_on(watch)).ok()?),
                false => drop(Handle::try_current().ok()?.spawn(watch)),
            }
        }
        state.running.insert(entry);
        Some(Watched(self.clone(), entry))
    }

    /// Keeps watch for as long as any operation runs.
    async fn watch(self, driver: Weak<dyn Driver>, blocks: bool, _alive: Arc<()>) {
        let mut pause = INTERVAL;
        loop {
            match blocks {
                true => std::thread::sleep(pause),
                false => tokio::time::sleep(pause).await,
            }
            pause = INTERVAL;
            {
                let mut state = locked(&self.0);
                if state.running.is_empty() {
                    state.watcher = Weak::new();
                    return;
                }
                if !state.is_stuck() {
                    continue;
                }
            }
            let Some(driver) = driver.upgrade() else { return };
            // The server may refuse one more connection, while the pool has one free.
            if driver.run_on_spare(Arc::new(Cancel)).await.is_err()
                && let Err(error) = driver.run(Mode::Autocommit, Arc::new(Cancel)).await
            {
                tracing::warn!(%error, "statements that wait for a lock could not be cancelled");
            }
            pause += REST;
        }
    }
}

impl State {
    fn is_stuck(&self) -> bool {
        self.running.first().is_some_and(|(began, _)| began.elapsed() > SUSPICIOUSLY_LONG)
    }
}

impl Watched {
    /// Runs `operation` once. A cancelled wait fails as one does that the server has bounded.
    pub(super) async fn run(
        self,
        driver: &dyn Driver,
        operation: Arc<dyn Operation>,
    ) -> Result<Output> {
        let Self(watchdog, (began, _)) = &self;
        let outcome = driver.run(Mode::Autocommit, Arc::new(Marked(operation))).await;
        outcome.map_err(|error: Error| {
            if error.code() != Some(QUERY_CANCELED) || began.elapsed() < INTERVAL {
                return error;
            }
            locked(&watchdog.0).last_cancelled = Some(Instant::now());
            Fault::lock_timeout(error).into()
        })
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        locked(&self.0.0).running.remove(&self.1);
    }
}

/// Cancels the marked statements of this role that wait for a lock, whichever process sent them.
struct Cancel;

impl Operation for Cancel {
    fn run<'a>(&'a self, conn: &'a mut dyn Conn) -> BoxFuture<'a, Result<Output>> {
        Box::pin(async move {
            let script = format!(
                "SELECT pg_cancel_backend(pid) FROM pg_stat_activity \
                 WHERE datname = current_database() AND usename = session_user \
                 AND wait_event_type = 'Lock' AND starts_with(query, '{MARK}') \
                 AND query_start < now() - INTERVAL '{} milliseconds'",
                INTERVAL.as_millis(),
            );
            conn.script(&script).await?;
            Ok(Box::new(()) as Output)
        })
    }
}

/// An operation or a connection whose statements start with the mark.
struct Marked<T>(T);

impl Operation for Marked<Arc<dyn Operation>> {
    fn run<'a>(&'a self, conn: &'a mut dyn Conn) -> BoxFuture<'a, Result<Output>> {
        Box::pin(async move { self.0.run(&mut Marked(conn)).await })
    }
}

#[async_trait]
impl Conn for Marked<&mut dyn Conn> {
    async fn execute(&mut self, sql: &Sql) -> Result<u64, Fault> {
        self.0.execute(&sql!("{MARK} {sql}", MARK, sql)).await
    }

    async fn query(&mut self, sql: &Sql, readers: &[Reader]) -> Result<Vec<Row>, Fault> {
        self.0.query(&sql!("{MARK} {sql}", MARK, sql), readers).await
    }

    async fn script(&mut self, sql: &str) -> Result<(), Fault> {
        self.0.script(sql).await
    }
}
