//! Runs operations inside the app's open transaction: one at a time, never retried or committed.
//!
//! An app calls `within` afresh for each call, so what one call must know of another cannot live
//! in the handle alone. A write that breaks off leaves its savepoint open, and the next finds it.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::ErrorKind;
use crate::sql::conn::{Conn, Fault, Mode, Operation, Output, SavepointScripts};
use crate::sql::value::Database;
use crate::{Detail, Error, Result};

/// A probe waits for no lock. But once a MySQL statement is dropped in the middle of its answer, sqlx
/// can wait for ever for more of it.
const PROBE_WAIT: Duration = Duration::from_secs(10);
const ROLLBACK: &str = "ROLLBACK TO SAVEPOINT storewright";
const RELEASE: &str = "RELEASE SAVEPOINT storewright";

/// The transactions that handles share now, by address.
static SHARED: std::sync::Mutex<BTreeMap<usize, Weak<Mutex<()>>>> =
    std::sync::Mutex::new(BTreeMap::new());

impl SavepointScripts {
    async fn run_probes(&self, conn: &mut dyn Conn) -> Result<(), Fault> {
        for probe in self.probes {
            // A blocking driver answers at once, and may run where there is no timer.
            let mut asked = conn.script(probe);
            let answer = match (&mut asked).now_or_never() {
                Some(answer) => answer,
                None => timeout(PROBE_WAIT, asked).await.map_err(|_| {
                    Fault::new(ErrorKind::Other, "the driver has stopped answering")
                })?,
            };
            let Err(fault) = answer else {
                let cause = format!("`{probe}` should have failed");
                return Err(Fault::new(ErrorKind::NoTransaction, cause));
            };
            if self.probe_sqlstate.is_some_and(|code| fault.sqlstate() != Some(code)) {
                return Err(fault);
            }
        }
        Ok(())
    }
}

pub(crate) struct Borrowed<'c> {
    database: Database,
    /// Shared with the other handles on the same transaction.
    turn: Arc<Mutex<()>>,
    state: Mutex<State<'c>>,
}

struct State<'c> {
    conn: Box<dyn Conn + 'c>,
    /// Set during a call and left set if the call is dropped or takes the transaction with it.
    broken: bool,
}

impl<'c> Borrowed<'c> {
    pub(crate) fn new(database: Database, conn: Box<dyn Conn + 'c>) -> Self {
        let turn = conn.shared_address().map(shared_turn).unwrap_or_default();
        Self { database, turn, state: Mutex::new(State { conn, broken: false }) }
    }

    pub(crate) async fn run(&self, mode: Mode, operation: &dyn Operation) -> Result<Output> {
        let _turn = self.turn.lock().await;
        let mut state = self.state.lock().await;
        if std::mem::replace(&mut state.broken, true) {
            let message = "an earlier call in this transaction failed or was dropped: roll it back";
            return Err(Error::TransactionAborted(Detail::new(message)));
        }
        let outcome = match mode {
            Mode::Autocommit => self.read(&mut *state.conn, operation).await,
            Mode::Transaction | Mode::Migration => {
                self.in_savepoint(&mut *state.conn, operation).await
            }
        };
        let outcome = outcome.map_err(|cause| {
            let message = format!("the transaction cannot go on, so roll it back: {cause}");
            let mut detail = Detail::new(message);
            if let Some(kind) = cause.kind() {
                detail = detail.of_kind(kind, cause.code());
            }
            Error::TransactionAborted(detail.caused_by(cause))
        })?;
        state.broken = false;
        outcome
    }

    /// The outer error means that the app's transaction is lost.
    async fn read(&self, conn: &mut dyn Conn, operation: &dyn Operation) -> Result<Result<Output>> {
        let scripts = self.database.dialect().savepoint_scripts();
        if scripts.probe_sqlstate.is_some() {
            scripts.run_probes(conn).await?;
        }
        match operation.run(conn).await {
            // With no savepoint, PostgreSQL has ended the transaction.
            Err(error) if error.kind().is_some() => Err(error),
            outcome => Ok(outcome),
        }
    }

    /// Runs a write. The outer error means that the app's transaction is lost.
    async fn in_savepoint(
        &self,
        conn: &mut dyn Conn,
        operation: &dyn Operation,
    ) -> Result<Result<Output>> {
        let scripts = self.database.dialect().savepoint_scripts();
        scripts.run_probes(conn).await?;
        conn.script(scripts.open).await?;
        let outcome = operation.run(conn).await;
        let Err(error) = &outcome else {
            conn.script(scripts.close).await?;
            return Ok(outcome);
        };
        // After a deadlock MySQL has no savepoint left, and the deadlock is the better cause.
        conn.script(ROLLBACK).await.map_err(|_| error.clone())?;
        conn.script(RELEASE).await?;
        if Fault::is_transient(error) {
            // It is the app's to run again: after contention, its locks or snapshot are the cause.
            conn.script(scripts.open).await.map_err(|_| error.clone())?;
            return Err(error.clone());
        }
        Ok(outcome)
    }
}

/// While a handle borrows a transaction, no other transaction can have its address.
fn shared_turn(address: usize) -> Arc<Mutex<()>> {
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    shared.retain(|_, turn| turn.strong_count() > 0);
    let turn = shared.get(&address).and_then(Weak::upgrade).unwrap_or_default();
    shared.insert(address, Arc::downgrade(&turn));
    turn
}
