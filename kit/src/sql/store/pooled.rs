//! Runs operations on a pool: to the end even if the caller goes away, and again on contention.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tracing::Instrument as _;

use crate::sql::conn::{Driver, Fault, Generation, Mode, Operation, Output};
use crate::{Error, ErrorKind, Result};

/// How long a call keeps retrying deadlocks and busy errors.
const PATIENCE: Duration = Duration::from_secs(20);
/// A statement that is still refused after it was prepared anew this often is not supported.
const STALE_RETRIES: u32 = 2;
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Pooled {
    driver: Box<dyn Driver>,
    /// The open stores on a pool that a store opened. An app's pool has none, and is never closed.
    users: Option<AtomicUsize>,
    /// Where the database takes one writer at a time, ours queue here instead of polling it.
    writer: Option<Arc<Mutex<()>>>,
    pub(crate) generation: Generation,
}

impl Pooled {
    pub(crate) fn new(driver: Box<dyn Driver>, owned: bool) -> Self {
        let writer = driver.database().dialect().single_writer().then(Arc::default);
        let users = owned.then(|| AtomicUsize::new(1));
        Self { driver, users, writer, generation: Generation::default() }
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

    /// The operation runs in a task of its own, because dropping a driver's future halfway can
    /// return a connection to its pool with locks held or a transaction open.
    pub(crate) async fn run(
        self: &Arc<Self>,
        mode: Mode,
        operation: Arc<dyn Operation>,
    ) -> Result<Output> {
        let give_up = Instant::now() + PATIENCE;
        let turn = match &self.writer {
            Some(writer) if mode == Mode::Transaction => Some(writer.clone().lock_owned().await),
            _ => None,
        };
        let pool = self.clone();
        let work = async move {
            let _turn = turn;
            pool.retry(mode, operation, give_up).await
        };
        let work = work.in_current_span();
        let task = match (Handle::try_current(), self.driver.blocks()) {
            (Ok(runtime), false) => runtime.spawn(work),
            (Ok(runtime), true) => runtime.spawn_blocking(|| pollster::block_on(work)),
            (Err(_), true) => return work.await,
            (Err(_), false) => return Err(Error::not_configured("a Tokio runtime")),
        };
        task.await.map_err(Error::backend)?
    }

    async fn retry(
        &self,
        mode: Mode,
        operation: Arc<dyn Operation>,
        give_up: Instant,
    ) -> Result<Output> {
        let mut ceiling = Duration::from_millis(2);
        let (mut stale, mut discarded) = (0, false);
        loop {
            match self.driver.run(mode, operation.clone()).await {
                Err(error) if error.kind() == Some(ErrorKind::StaleStatement) => {
                    stale += 1;
                    if stale > STALE_RETRIES {
                        let fault = Fault::new(ErrorKind::Other, error.clone());
                        let sqlstate = error.code().map(str::to_owned);
                        return Err(Fault { sqlstate, ..fault }.into());
                    }
                }
                Err(error)
                    if !discarded && Fault::spoils_connection(self.driver.database(), &error) =>
                {
                    discarded = true;
                    self.driver.discard_idle().await;
                }
                Err(error) if Fault::passes(&error) && Instant::now() < give_up => {
                    tracing::debug!(%error, "retrying");
                }
                outcome => return outcome,
            }
            let pause = ceiling.mul_f64(fastrand::f64());
            ceiling = LONGEST_PAUSE.min(ceiling * 2);
            if self.driver.blocks() {
                std::thread::sleep(pause);
            } else {
                tokio::time::sleep(pause).await;
            }
        }
    }
}
