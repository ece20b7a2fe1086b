//! An app around a store: its pool, its own transactions and its table of orders, on any stack.

mod child;
mod freezing;
mod own_server;
mod pools;
mod samples;

use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

pub use freezing::Freezing;
pub use own_server::OwnServer;
pub use pools::{Level, Pool, Transaction};
pub use samples::*;
use storewright::Result;
use storewright::sql::{Options, SqlStore};
use storewright_diesel::DieselStore;
pub use storewright_matrix::Proxy;
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orm {
    Sea,
    Deadpool,
    Bb8,
    R2d2,
}

/// What a test runs on.
#[derive(Clone, Copy, Debug)]
pub struct Stack {
    pub server: Server,
    pub orm: Orm,
    /// The test's path, with the crate.
    pub test: &'static str,
}

pub struct App {
    pub scratch: Scratch,
    pub pool: Box<dyn Pool>,
    pub store: SqlStore<'static>,
}

/// `on_stacks!(set: test, …)` runs each `async fn test(Stack)` on a set of stacks.
macro_rules! on_stacks {
    // Those that have `connect`, which are all async.
    (connecting: $($test:ident),+) => {
        on_stacks!(@ sqlite_seaorm Sqlite Sea [] $($test)+);
        on_stacks!(@ sqlite_deadpool Sqlite Deadpool [] $($test)+);
        on_stacks!(connecting_servers: $($test),+);
    };
    (connecting_servers: $($test:ident),+) => {
        on_stacks!(@ postgres_deadpool Postgres Deadpool [ignore = "needs PostgreSQL"] $($test)+);
        on_stacks!(@ full_postgres_seaorm Postgres Sea [ignore = "needs PostgreSQL"] $($test)+);
        on_stacks!(citus: $($test),+);
        on_stacks!(connecting_mysql: $($test),+);
    };
    // A store with several cells.
    (cells: $($test:ident),+) => {
        on_stacks!(@ postgres_deadpool_cells Postgres Deadpool [ignore = "needs PostgreSQL"] $($test)+);
        on_stacks!(@ full_postgres_seaorm_cells Postgres Sea [ignore = "needs PostgreSQL"] $($test)+);
        on_stacks!(@ citus_deadpool_cells Citus Deadpool [ignore = "needs Citus"] $($test)+);
    };
    (citus: $($test:ident),+) => {
        on_stacks!(@ citus_deadpool Citus Deadpool [ignore = "needs Citus"] $($test)+);
        on_stacks!(@ citus_seaorm Citus Sea [ignore = "needs Citus"] $($test)+);
    };
    (citus_cells: $($test:ident),+) => {
        on_stacks!(@ seaorm_cells Citus Sea [ignore = "needs Citus"] $($test)+);
        on_stacks!(@ deadpool_cells Citus Deadpool [ignore = "needs Citus"] $($test)+);
    };
    (galera: $($test:ident),+) => {
        on_stacks!(@ full_seaorm MariaDb Sea [ignore = "needs Galera"] $($test)+);
        on_stacks!(@ full_deadpool MariaDb Deadpool [ignore = "needs Galera"] $($test)+);
    };
    (failover: $($test:ident),+) => {
        on_stacks!(@ full_postgres_seaorm Postgres Sea [ignore = "needs PostgreSQL's programs"] $($test)+);
        on_stacks!(@ full_postgres_deadpool Postgres Deadpool [ignore = "needs PostgreSQL's programs"] $($test)+);
    };
    (connecting_mysql: $($test:ident),+) => {
        on_stacks!(@ mysql_deadpool MySql Deadpool [ignore = "needs MySQL"] $($test)+);
        on_stacks!(@ full_mysql_seaorm MySql Sea [ignore = "needs MySQL"] $($test)+);
        on_stacks!(@ mariadb_seaorm MariaDb Sea [ignore = "needs MariaDB"] $($test)+);
        on_stacks!(@ full_mariadb_deadpool MariaDb Deadpool [ignore = "needs MariaDB"] $($test)+);
    };
    (all: $($test:ident),+) => {
        on_stacks!(@ sqlite_seaorm Sqlite Sea [] $($test)+);
        on_stacks!(@ sqlite_deadpool Sqlite Deadpool [] $($test)+);
        on_stacks!(@ sqlite_r2d2 Sqlite R2d2 [] $($test)+);
        on_stacks!(servers: $($test),+);
    };
    (servers: $($test:ident),+) => {
        on_stacks!(connecting_servers: $($test),+);
        on_stacks!(@ full_postgres_bb8 Postgres Bb8 [ignore = "needs PostgreSQL"] $($test)+);
        #[cfg(feature = "sync-servers")]
        on_stacks!(@ full_postgres_r2d2 Postgres R2d2 [ignore = "needs PostgreSQL"] $($test)+);
        #[cfg(feature = "sync-servers")]
        on_stacks!(@ full_mysql_r2d2 MySql R2d2 [ignore = "needs MySQL"] $($test)+);
        #[cfg(feature = "sync-servers")]
        on_stacks!(@ full_mariadb_r2d2 MariaDb R2d2 [ignore = "needs MariaDB"] $($test)+);
    };
    (sqlite: $($test:ident),+) => {
        on_stacks!(@ sqlite_seaorm Sqlite Sea [] $($test)+);
        on_stacks!(@ sqlite_deadpool Sqlite Deadpool [] $($test)+);
    };
    (seaorm: $($test:ident),+) => {
        on_stacks!(@ sqlite_seaorm Sqlite Sea [] $($test)+);
        on_stacks!(@ postgres_seaorm Postgres Sea [ignore = "needs PostgreSQL"] $($test)+);
        on_stacks!(@ mariadb_seaorm MariaDb Sea [ignore = "needs MariaDB"] $($test)+);
        on_stacks!(@ full_mysql_seaorm MySql Sea [ignore = "needs MySQL"] $($test)+);
    };
    (@ $name:ident $server:ident $orm:ident $attributes:tt $($test:ident)+) => {
        mod $name {
            $($crate::app::on_stacks!(@@ $server $orm $attributes $test);)+
        }
    };
    (@@ $server:ident $orm:ident [$($attribute:meta)?] $test:ident) => {
        #[test]
        $(#[$attribute])?
        fn $test() {
            $crate::app::run(super::$test($crate::app::Stack {
                server: storewright_matrix::Server::$server,
                orm: $crate::app::Orm::$orm,
                test: concat!(module_path!(), "::", stringify!($test)),
            }));
        }
    };
}

pub(crate) use on_stacks;

/// With several threads, because a call in a sync connection's transaction blocks its own.
pub fn run(test: impl Future<Output = ()> + 'static) {
    let test: Pin<Box<dyn Future<Output = ()>>> = Box::pin(test);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(3).enable_all().build().unwrap().block_on(test);
}

impl Stack {
    pub fn is_mysql(self) -> bool {
        matches!(self.server, Server::MySql | Server::MariaDb)
    }

    /// An empty place for its store, which has three cells on the stacks that are named so.
    pub async fn scratch(self) -> Scratch {
        Scratch::new(self.server).await.with_cells(if self.test.contains("_cells::") {
            3
        } else {
            1
        })
    }

    /// A store with a pool of its own.
    pub async fn connect(self, url: &str, options: Options) -> Result<SqlStore<'static>> {
        Ok(match self.orm {
            Orm::Sea => SqlStore::clone(&*SeaOrmStore::connect_with(url, options).await?),
            _ => SqlStore::clone(&*DieselStore::connect_with(url, options).await?),
        })
    }

    /// An app with a pool of `size`, on a migrated database that has a table of orders.
    pub async fn app(self, size: u32) -> App {
        let scratch = self.scratch().await;
        scratch.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY)").await;
        let pool = self.pool(&scratch.url, size, scratch.options(Options::new()));
        let store = pool.store();
        store.migrate().await.unwrap();
        App { scratch, pool, store }
    }
}

impl App {
    pub async fn orders(&self) -> Vec<i64> {
        self.scratch.column("SELECT id FROM orders ORDER BY id").await
    }

    /// The keys in the outbox, as another connection sees them.
    pub async fn outbox(&self) -> Vec<String> {
        let sql = "SELECT o.key FROM storewright_outbound o ORDER BY o.key";
        self.scratch.column(sql).await
    }

    pub async fn remove(self) {
        drop((self.pool, self.store));
        self.scratch.remove().await;
    }
}

/// The output of `future`, or `None` if it was dropped after `polls` polls.
pub async fn dropped_after<T>(polls: usize, future: impl Future<Output = T>) -> Option<T> {
    let (mut future, mut polled) = (pin!(future), 0);
    std::future::poll_fn(|cx| {
        polled += 1;
        match future.as_mut().poll(cx) {
            Poll::Pending if polled < polls => Poll::Pending,
            Poll::Pending => Poll::Ready(None),
            Poll::Ready(output) => Poll::Ready(Some(output)),
        }
    })
    .await
}

/// Gives `task` the time to reach a lock that the test holds, and checks that it got no further.
pub async fn assert_waiting<T>(task: &tokio::task::JoinHandle<T>) {
    tokio::time::sleep(Duration::from_millis(300)).await;
    assert!(!task.is_finished(), "it did not wait");
}

/// Repeats `call` while it fails retryably, as a caller does after an outage.
pub async fn retried<T, F: Future<Output = Result<T>>>(call: impl Fn() -> F) -> T {
    for _ in 0..30 {
        match call().await {
            Err(error) if error.is_retryable() => {}
            outcome => return outcome.unwrap(),
        }
    }
    call().await.unwrap()
}

/// `assert_fails!(outcome, Variant, "part of its text")`, which returns the error.
macro_rules! assert_fails {
    ($outcome:expr, $variant:ident, $text:expr) => {{
        let error = $outcome.map(drop).expect_err("it should have failed");
        let fits = matches!(error, storewright::Error::$variant { .. });
        assert!(fits && error.to_string().contains($text), "{}", $crate::app::causes(&error));
        error
    }};
}

pub(crate) use assert_fails;

/// All that can be printed of `error` and its sources.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(|error| format!("{error} ({error:?})\n")).collect()
}

/// Spawns `task` where it can block, as a call in a sync connection's transaction does.
pub fn on_its_own_thread<T: Send + 'static>(
    task: impl Future<Output = T> + Send + 'static,
) -> tokio::task::JoinHandle<T> {
    tokio::task::spawn_blocking(|| tokio::runtime::Handle::current().block_on(task))
}
