//! The app's own statements in a turn's commit.

use std::any::{Any, type_name};
use std::time::Instant;

use storewright::__private::{Database, ErrorKind, Fault};
use storewright::runtime::{AppWrite, AppWriteError};

use crate::fault::fault;

type Outcome = Result<(), AppWriteError>;
type Blocking<C> = Box<dyn Fn(&mut C) -> Outcome + Send + Sync>;

/// Statements for a turn to [run](storewright::runtime::Turn::execute) in its commit's transaction, on
/// a sync connection. That is an r2d2 pool's, or with any pool on SQLite a `SqliteConnection`.
///
/// They may run again, as after a deadlock. So the closure must have no effect but through the
/// connection, and must pass that one's errors on. Errors call it `name`.
pub fn blocking_app_write<C: diesel::Connection + 'static>(
    name: &'static str,
    statements: impl Fn(&mut C) -> Outcome + Send + Sync + 'static,
) -> AppWrite {
    AppWrite::new(name, Box::new(statements) as Blocking<C>)
}

pub(crate) fn run_blocking<C: Any>(
    write: &AppWrite,
    conn: &mut C,
    database: Database,
    deadline: Instant,
) -> Result<(), Fault> {
    let statements: &Blocking<C> =
        write.statements().ok_or_else(|| unsuited::<C>(write, "blocking_app_write"))?;
    let conn = Interruptible::until(conn, deadline);
    statements(conn.0).map_err(|error| sorted(database, error))
}

/// A connection whose statements fail from a deadline on, if it is SQLite's. No other connection can end
/// those, and they keep every writer waiting.
struct Interruptible<'c, C: Any>(&'c mut C);

impl<'c, C: Any> Interruptible<'c, C> {
    #[cfg_attr(not(feature = "sqlite-system"), expect(unused_variables))]
    fn until(conn: &'c mut C, deadline: Instant) -> Self {
        #[cfg(feature = "sqlite-system")]
        if let Some(sqlite) = (conn as &mut dyn Any).downcast_mut::<diesel::SqliteConnection>() {
            use diesel::sqlite::ProgressDecision::{Continue, Interrupt};
            let instructions = std::num::NonZeroU32::MIN.saturating_add(9_999);
            let look = move || if Instant::now() < deadline { Continue } else { Interrupt };
            sqlite.on_progress(instructions, look);
        }
        Self(conn)
    }
}

impl<C: Any> Drop for Interruptible<'_, C> {
    fn drop(&mut self) {
        #[cfg(feature = "sqlite-system")]
        if let Some(sqlite) = (self.0 as &mut dyn Any).downcast_mut::<diesel::SqliteConnection>() {
            sqlite.remove_progress_handler();
        }
    }
}

fn unsuited<C>(write: &AppWrite, maker: &str) -> Fault {
    let has = format!("a `{}`, which takes a `{maker}` for that type", type_name::<C>());
    Fault::new(ErrorKind::Other, write.unsuited(&has))
}

/// Diesel's errors are sorted, so that a deadlock is retried.
fn sorted(database: Database, error: AppWriteError) -> Fault {
    match error.downcast::<diesel::result::Error>() {
        Ok(error) => fault(database, *error),
        Err(other) => Fault::new(ErrorKind::Other, other),
    }
}

#[cfg(feature = "async")]
pub(crate) mod asynchronous {
    use diesel_async::AsyncConnection;
    use futures_util::future::BoxFuture;

    use super::{AppWrite, Database, Fault, Outcome, sorted, unsuited};

    type Statements<C> = Box<dyn for<'c> Fn(&'c mut C) -> BoxFuture<'c, Outcome> + Send + Sync>;

    /// An async closure over a connection. This names its future, so that it can be required to be `Send`.
    pub trait SendsOn<'c, C: 'c>: FnOnce(&'c mut C) -> Self::Future {
        /// What the closure returns.
        type Future: Future<Output = Outcome> + Send + 'c;
    }

    impl<'c, C: 'c, F, R> SendsOn<'c, C> for F
    where
        F: FnOnce(&'c mut C) -> R,
        R: Future<Output = Outcome> + Send + 'c,
    {
        type Future = R;
    }

    /// Statements for a turn to [run](storewright::runtime::Turn::execute) in its commit's transaction,
    /// on the diesel-async connection of a server. For SQLite, see
    /// [`blocking_app_write`](super::blocking_app_write).
    ///
    /// They may run again, as after a deadlock, each time on a clone of the closure. So it must have no
    /// effect but through the connection, and must pass that one's errors on. Errors call it `name`.
    pub fn app_write<C, F>(name: &'static str, statements: F) -> AppWrite
    where
        C: AsyncConnection + 'static,
        F: AsyncFnOnce(&mut C) -> Outcome + for<'c> SendsOn<'c, C>,
        F: Clone + Send + Sync + 'static,
    {
        fn start<'c, C>(
            statements: impl SendsOn<'c, C>,
            conn: &'c mut C,
        ) -> BoxFuture<'c, Outcome> {
            Box::pin(statements(conn))
        }
        let statements: Statements<C> = Box::new(move |conn| start(statements.clone(), conn));
        AppWrite::new(name, statements)
    }

    pub(crate) async fn run<C: 'static>(
        write: &AppWrite,
        conn: &mut C,
        database: Database,
    ) -> Result<(), Fault> {
        let statements: &Statements<C> =
            write.statements().ok_or_else(|| unsuited::<C>(write, "app_write"))?;
        statements(conn).await.map_err(|error| sorted(database, error))
    }
}
