//! The app's own statements in a turn's commit.

use std::any::Any;
use std::pin::Pin;

use sea_orm::{DatabaseTransaction, DbErr};
use storewright::__private::{Database, ErrorKind, Fault};
use storewright::runtime::{AppWrite, AppWriteError};

use crate::fault::fault;

type Outcome = Result<(), AppWriteError>;
type Running<'t> = Pin<Box<dyn Future<Output = Outcome> + Send + 't>>;
type Statements = Box<dyn for<'t> Fn(&'t DatabaseTransaction) -> Running<'t> + Send + Sync>;

/// An async closure over a transaction. This names its future, so that it can be required to be `Send`.
pub trait SendsOn<'t>: FnOnce(&'t DatabaseTransaction) -> Self::Future {
    /// What the closure returns.
    type Future: Future<Output = Outcome> + Send + 't;
}

impl<'t, F, R> SendsOn<'t> for F
where
    F: FnOnce(&'t DatabaseTransaction) -> R,
    R: Future<Output = Outcome> + Send + 't,
{
    type Future = R;
}

/// Statements for a turn to [run](storewright::runtime::Turn::execute) in its commit's transaction.
///
/// They may run again, as after a deadlock, each time on a clone of the closure. So it must have no
/// effect but through the transaction, and must pass that one's errors on. Errors call it `name`.
///
/// ```
/// use sea_orm::ConnectionTrait;
/// use storewright::runtime::Turn;
///
/// let count = storewright_seaorm::app_write("count", async move |tx| {
///     tx.execute_unprepared("UPDATE totals SET answered = answered + 1").await?;
///     Ok(())
/// });
/// let turn = Turn::new().execute(count)?;
/// # Ok::<(), storewright::Error>(())
/// ```
pub fn app_write<F>(name: &'static str, statements: F) -> AppWrite
where
    F: AsyncFnOnce(&DatabaseTransaction) -> Outcome + for<'t> SendsOn<'t>,
    F: Clone + Send + Sync + 'static,
{
    fn start<'t>(statements: impl SendsOn<'t>, tx: &'t DatabaseTransaction) -> Running<'t> {
        Box::pin(statements(tx))
    }
    let statements: Statements = Box::new(move |tx| start(statements.clone(), tx));
    AppWrite::new(name, statements)
}

/// Runs `write` on `conn`. SeaORM's errors are sorted, so that a deadlock is retried.
pub(crate) async fn run(
    write: &AppWrite,
    conn: &(dyn Any + Send + Sync),
    database: Database,
) -> Result<(), Fault> {
    let Some((statements, tx)) = write.statements::<Statements>().zip(conn.downcast_ref()) else {
        return Err(Fault::new(ErrorKind::Other, write.unsuited("a SeaORM transaction")));
    };
    statements(tx).await.map_err(|error| match error.downcast::<DbErr>() {
        Ok(error) => fault(database, *error),
        Err(other) => Fault::new(ErrorKind::Other, other),
    })
}
