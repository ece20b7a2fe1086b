//! Runs operations inside the app's open transaction: one at a time, never retried or committed.

use tokio::sync::Mutex;

use super::{Conn, Fault, Mode, Operation, Output, Symptom};
use crate::sql::Database;
use crate::{Detail, Error, Result};

const SAVEPOINT: &str = "SAVEPOINT storewright";
const RELEASE: &str = "RELEASE SAVEPOINT storewright";
const ROLLBACK: &str = "ROLLBACK TO SAVEPOINT storewright";

pub(crate) struct Borrowed<'c> {
    database: Database,
    state: Mutex<State<'c>>,
}

struct State<'c> {
    conn: Box<dyn Conn + 'c>,
    /// Set during a call and left set if the call is dropped or takes the transaction with it.
    broken: bool,
}

impl<'c> Borrowed<'c> {
    pub(crate) fn new(database: Database, conn: Box<dyn Conn + 'c>) -> Self {
        Self { database, state: Mutex::new(State { conn, broken: false }) }
    }

    pub(crate) async fn run(&self, mode: Mode, operation: &dyn Operation) -> Result<Output> {
        let mut state = self.state.lock().await;
        if std::mem::replace(&mut state.broken, true) {
            let message = "an earlier call in this transaction failed or was dropped: roll it back";
            return Err(Error::TransactionAborted(Detail::new(message)));
        }
        let outcome = match mode {
            Mode::Autocommit => match operation.run(&mut *state.conn).await {
                // With no savepoint, PostgreSQL has ended the transaction.
                Err(error) if Fault::behind(&error).is_some() => Err(error),
                outcome => Ok(outcome),
            },
            Mode::Transaction => self.in_savepoint(&mut *state.conn, operation).await,
        };
        let outcome = outcome.map_err(|cause| {
            let message = format!("the transaction cannot go on, so roll it back: {cause}");
            Error::TransactionAborted(Detail::new(message).caused_by(cause))
        })?;
        state.broken = false;
        outcome
    }

    /// The outer error means that the app's transaction is lost.
    async fn in_savepoint(
        &self,
        conn: &mut dyn Conn,
        operation: &dyn Operation,
    ) -> Result<Result<Output>> {
        conn.script(SAVEPOINT).await?;
        if self.database.dialect().ignores_stray_savepoints() {
            // Only the release fails outside a transaction, where each statement would commit.
            conn.script(RELEASE)
                .await
                .map_err(|fault| Fault::new(Symptom::NoTransaction, fault))?;
            conn.script(SAVEPOINT).await?;
        }
        let outcome = operation.run(conn).await;
        if let Err(error) = &outcome {
            // After a deadlock MySQL has no savepoint left, and the deadlock is the better cause.
            let undone = conn.script(ROLLBACK).await.is_ok();
            if !undone || Fault::behind(error) == Some(Symptom::Contention) {
                let _ = conn.script(RELEASE).await;
                return Err(error.clone());
            }
        }
        conn.script(RELEASE).await?;
        Ok(outcome)
    }
}
