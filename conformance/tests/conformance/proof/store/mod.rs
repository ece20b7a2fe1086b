//! A naive store over lists of rows, which is correct until one [`Fault`] is switched on.
//!
//! It shares no code with the memory store. A handle runs one call at a time, so every race in it
//! is of the hardest kind to find: atomic within one handle, and not across two.

mod approvals;
mod columns;
mod deliveries;
mod history;
mod leases;
mod pages;
mod queues;
mod tool_steps;
mod turns;
mod windows;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use storewright::prelude::*;
use storewright::{Clock, Error, ManualClock, Result, SystemClock, async_trait};
use tokio::sync::{Mutex, MutexGuard};

use self::columns::Flaw;
use super::faults::Fault::{self, *};
use super::faults::Table;

/// The width of a key column that is too narrow for the contract.
pub const NARROW_KEY: usize = 255;

#[derive(Clone)]
pub struct Database {
    tables: Arc<Mutex<Tables>>,
    flaw: Flaw,
    closed: Arc<AtomicBool>,
}

pub struct Flawed {
    database: Database,
    flaw: Flaw,
    clock: Option<ManualClock>,
    closed: Arc<AtomicBool>,
    /// Locked for the whole of a call. It holds the approvals that this handle has read.
    session: Mutex<Vec<Approval>>,
}

#[derive(Default)]
struct Tables {
    flaw: Flaw,
    now: Timestamp,
    ticks: u64,
    items: Vec<queues::Row>,
    reports: Vec<deliveries::Row>,
    messages: Vec<history::Row>,
    trimmed: Vec<history::Row>,
    steps: Vec<ToolStep>,
    approvals: Vec<Approval>,
}

/// One call's hold on its handle and on the tables.
struct Call<'a> {
    store: &'a Flawed,
    session: MutexGuard<'a, Vec<Approval>>,
    tables: Option<MutexGuard<'a, Tables>>,
}

impl Database {
    pub fn new(fault: Option<Fault>) -> Self {
        let flaw = Flaw(fault);
        let tables = Arc::new(Mutex::new(Tables { flaw, ..Tables::default() }));
        Self { tables, flaw, closed: Arc::default() }
    }

    pub fn open(&self, clock: Option<ManualClock>) -> Flawed {
        let shared = self.flaw.is(CloseClosesEveryHandle);
        let closed = if shared { Arc::clone(&self.closed) } else { Arc::default() };
        Flawed { database: self.clone(), flaw: self.flaw, clock, closed, session: Mutex::default() }
    }

    pub async fn restart(&self) {
        let mut db = self.tables.lock().await;
        match self.flaw.0 {
            Some(RestartLoses(Table::Items)) => db.items.clear(),
            Some(RestartLoses(Table::Reports)) => db.reports.clear(),
            Some(RestartLoses(Table::Messages)) => db.messages.clear(),
            Some(RestartLoses(Table::Steps)) => db.steps.clear(),
            Some(RestartLoses(Table::Approvals)) => db.approvals.clear(),
            Some(RestartLosesLeases) => db.items.iter_mut().for_each(|row| row.lease = None),
            _ => {}
        }
    }
}

impl Flawed {
    async fn call(&self) -> Result<Call<'_>> {
        if self.closed.load(SeqCst) {
            return Err(Error::Closed);
        }
        let session = self.session.lock().await;
        Ok(Call { store: self, session, tables: Some(self.lock().await) })
    }

    async fn lock(&self) -> MutexGuard<'_, Tables> {
        let mut tables = self.database.tables.lock().await;
        tables.now = self.clock.as_ref().map_or_else(|| SystemClock.now(), Clock::now);
        tables
    }
}

#[async_trait]
impl Lifecycle for Flawed {
    async fn close(&self) {
        match self.flaw.0 {
            Some(CloseDoesNothing) => {}
            Some(SecondCloseReopens) => _ = self.closed.fetch_not(SeqCst),
            _ => self.closed.store(true, SeqCst),
        }
        drop(self.session.lock().await);
    }
}

impl Call<'_> {
    /// With `fault` on, the next statement is in another transaction, after the narrowest gap there is.
    async fn gap(&mut self, fault: Fault) {
        if self.store.flaw.is(fault) {
            assert!(fault.depends_on_timing());
            self.tables = None;
            tokio::task::yield_now().await;
            self.tables = Some(self.store.lock().await);
        }
    }
}

impl Tables {
    fn tick(&mut self) -> u64 {
        self.ticks += 1;
        self.ticks
    }
}

impl Deref for Call<'_> {
    type Target = Tables;
    fn deref(&self) -> &Tables {
        self.tables.as_ref().unwrap()
    }
}

impl DerefMut for Call<'_> {
    fn deref_mut(&mut self) -> &mut Tables {
        self.tables.as_mut().unwrap()
    }
}

/// Removes the first `limit` rows that `doomed` picks, and returns how many.
fn delete<T>(rows: &mut Vec<T>, limit: usize, mut doomed: impl FnMut(&T) -> bool) -> u64 {
    rows.extract_if(.., |row| doomed(row)).take(limit).count() as u64
}
