//! Runs operations on a pool: each try to its end even if the caller goes away, and again on
//! contention.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::{OwnedMutexGuard, Semaphore};
use tokio::time::timeout;
use tracing::Instrument as _;

use super::app_writes::Share;
use super::waiting::{Gate, Gates, Waits};
use super::wake_ups::{Listening, Sending};
use super::watchdog::Watchdog;
use crate::sql::conn::{Driver, Fault, Generation, Mode, Operation, Output};
use crate::sql::value::Database;
use crate::{Error, ErrorKind, Result};

/// How long a call keeps trying, against locks, deadlocks and busy errors.
const PATIENCE: Duration = Duration::from_secs(20);
/// Longer than one try waits for a lock, so that those in line at a gate hear how it ended.
const LAST_TRY: Duration = Duration::from_secs(10);
/// How long a call waits for an operation that the server does not bound.
const LONGEST_ANSWER: Duration = Duration::from_secs(60);
/// How many connections may be waiting for locks that have been found taken.
const WAITING_CONNECTIONS: usize = 2;
/// A statement that is still refused after it was prepared anew this often is not supported.
const STALE_RETRIES: u32 = 2;
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Pooled {
    pub(super) driver: Arc<dyn Driver>,
    /// The open stores on a pool that a store opened. An app's pool has none, and is never closed.
    users: Option<AtomicUsize>,
    /// Where the database takes one writer at a time, ours queue here instead of polling it.
    writer: Option<Gate>,
    conversations: Gates,
    waiters: Arc<Semaphore>,
    watchdog: Watchdog,
    pub(super) app_writes: Arc<Share>,
    pub(super) sending: Sending,
    pub(super) listening: Listening,
    pub(crate) generation: Generation,
}

type Turn = OwnedMutexGuard<Option<Error>>;

/// How to run an operation.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub mode: Mode,
    pub waits: Waits,
    /// A hash of the conversation whose rows it locks, if there is just one.
    pub conversation: Option<u64>,
}

/// What a try does before its operation.
#[derive(Clone, Copy, Default)]
struct Before {
    discard_idle: bool,
    pause: Duration,
}

impl Pooled {
    pub(crate) fn new(driver: Box<dyn Driver>, owned: bool) -> Self {
        let driver = Arc::<dyn Driver>::from(driver);
        Self {
            writer: driver.database().dialect().single_writer().then(Gate::default),
            users: owned.then(|| AtomicUsize::new(1)),
            conversations: Gates::default(),
            waiters: Arc::new(Semaphore::new(WAITING_CONNECTIONS)),
            watchdog: Watchdog::default(),
            sending: Sending::default(),
            listening: Listening::default(),
            generation: Generation::default(),
            app_writes: Share::of(driver.clone()),
            driver,
        }
    }

    pub(super) fn database(&self) -> Database {
        self.driver.database()
    }

    /// Counts one more store on the pool, unless the last has closed it.
    pub(crate) fn join(&self) -> Result<()> {
        let Some(users) = &self.users else { return Ok(()) };
        let one_more = |count| (count > 0).then_some(count + 1);
        users
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_more)
            .map_err(|_| Error::Closed)?;
        Ok(())
    }

    /// Counts one store fewer, and returns whether that was the last.
    pub(crate) fn count_out(&self) -> bool {
        self.users.as_ref().is_some_and(|users| users.fetch_sub(1, Ordering::SeqCst) == 1)
    }

    pub(crate) async fn leave(&self) {
        if self.count_out() {
            self.driver.close().await;
        }
    }

    pub(super) async fn run(
        self: &Arc<Self>,
        plan: Plan,
        operation: Arc<dyn Operation>,
    ) -> Result<Output> {
        let give_up = Instant::now() + PATIENCE;
        let gate = match &self.writer {
            Some(writer) => Some(writer.clone()).filter(|_| plan.mode != Mode::Autocommit),
            None => plan.conversation.map(|key| self.conversations.of(key)),
        };
        let (mut before, mut ceiling) = (Before::default(), Duration::from_millis(2));
        let (mut stale, mut discarded, mut locked_out) = (0, false, None);
        loop {
            let turn = self.take_turn(gate.as_ref(), give_up).await;
            let mut place = None;
            if let Some(error) = locked_out.take().or_else(|| turn.as_deref().cloned().flatten()) {
                place = self.waiters.clone().acquire_owned().await.ok();
                if Instant::now() >= give_up {
                    return Err(error);
                }
            }
            let error = match self.attempt(plan, before, operation.clone(), (turn, place)).await {
                Err(error) => error,
                output => return output,
            };
            before = Before { discard_idle: false, pause: ceiling.mul_f64(fastrand::f64()) };
            ceiling = LONGEST_PAUSE.min(ceiling * 2);
            if error.kind() == Some(ErrorKind::StaleStatement) {
                stale += 1;
                if stale > STALE_RETRIES {
                    let sqlstate = error.code().map(str::to_owned);
                    return Err(Fault { sqlstate, ..Fault::new(ErrorKind::Other, error) }.into());
                }
            } else if !discarded && Fault::spoils_connection(self.driver.database(), &error) {
                (discarded, before.discard_idle) = (true, true);
            } else if Instant::now() >= give_up {
                return Err(error);
            } else if Fault::is_lock_timeout(&error) && plan.waits == Waits::Usual {
                locked_out = Some(error);
            } else if Fault::is_transient(&error) {
                tracing::debug!(%error, "retrying");
            } else {
                return Err(error);
            }
        }
    }

    /// On a server, a call that has waited out its patience for its turn goes on without it.
    async fn take_turn(&self, gate: Option<&Gate>, give_up: Instant) -> Option<Turn> {
        let gate = gate?;
        match gate.clone().try_lock_owned() {
            Ok(turn) => Some(turn),
            Err(_) if self.writer.is_some() || Handle::try_current().is_err() => {
                Some(gate.clone().lock_owned().await)
            }
            Err(_) => {
                let left = give_up.saturating_duration_since(Instant::now());
                timeout(left + LAST_TRY, gate.clone().lock_owned()).await.ok()
            }
        }
    }

    /// The operation runs in a task of its own, because dropping a driver's future halfway can
    /// return a connection to its pool with locks held or a transaction open.
    async fn attempt(
        self: &Arc<Self>,
        plan: Plan,
        before: Before,
        operation: Arc<dyn Operation>,
        (mut turn, place): (Option<Turn>, impl Send + 'static),
    ) -> Result<Output> {
        // On PostgreSQL only a transaction can have bounds, and most calls are spared its round trips.
        let (mode, watched) = match (plan.mode, plan.waits, self.driver.database()) {
            (Mode::Transaction, Waits::Endless, _) => (Mode::Migration, None),
            (Mode::Autocommit, Waits::Brief, Database::Postgres) => (Mode::Transaction, None),
            (Mode::Autocommit, Waits::Usual | Waits::Once, Database::Postgres) => {
                match self.watchdog.admit(&self.driver) {
                    None => (Mode::Transaction, None),
                    watched => (Mode::Autocommit, watched),
                }
            }
            (mode, ..) => (mode, None),
        };
        let (pool, is_unbounded) = (self.clone(), watched.is_some());
        let work = async move {
            let _until_it_ends = place;
            pool.prepare(before).await;
            let outcome = match watched {
                Some(watched) => watched.run(&*pool.driver, operation).await,
                None => pool.driver.run(mode, operation).await,
            };
            if let Some(last) = turn.as_deref_mut() {
                let met_lock =
                    |error: &&Error| Fault::is_lock_timeout(error) || Fault::is_transient(error);
                *last = outcome.as_ref().err().filter(met_lock).cloned();
            }
            outcome
        };
        let work = work.in_current_span();
        let task = match (Handle::try_current(), self.driver.blocks()) {
            (Ok(runtime), false) => runtime.spawn(work),
            (Ok(runtime), true) => runtime.spawn_blocking(|| pollster::block_on(work)),
            (Err(_), true) => return work.await,
            (Err(_), false) => return Err(Error::not_configured("a Tokio runtime")),
        };
        let ended = match is_unbounded {
            true => timeout(LONGEST_ANSWER, task)
                .await
                .map_err(|late| Fault::new(ErrorKind::TimedOut, late))?,
            false => task.await,
        };
        ended.map_err(Error::backend)?
    }

    async fn prepare(&self, Before { discard_idle, pause }: Before) {
        if discard_idle {
            self.driver.discard_idle().await;
        }
        match (pause.is_zero(), self.driver.blocks()) {
            (true, _) => {}
            (false, true) => std::thread::sleep(pause),
            (false, false) => tokio::time::sleep(pause).await,
        }
    }
}
