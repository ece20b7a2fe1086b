//! Counts what a store asks of its database.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement, TransactionTrait};
use serde_json::Value;
use storewright::sql::Options;
use storewright::{Feature, ManualClock};
use storewright_matrix::{Scratch, Server, sea_orm};
use storewright_seaorm::SeaOrmStore;

/// SQLite counts instructions. Reading a row and returning it takes about this many.
const INSTRUCTIONS_FOR_A_ROW: i32 = 20;

/// A pool of one, and the statements that it has run.
pub struct Watched {
    pub scratch: Scratch,
    pub db: DatabaseConnection,
    seen: Arc<Mutex<Vec<Statement>>>,
    sqlite_rows: Arc<AtomicI64>,
}

impl Watched {
    pub async fn new(server: Server) -> Self {
        let scratch = Scratch::new(server).await;
        let (mut db, seen) = (sea_orm(&scratch.url, 1).await, Arc::<Mutex<Vec<_>>>::default());
        let log = seen.clone();
        db.set_metric_callback(move |info| log.lock().unwrap().push(info.statement.clone()));
        let sqlite_rows = Arc::<AtomicI64>::default();
        if server == Server::Sqlite {
            let (mut conn, rows) =
                (db.get_sqlite_connection_pool().acquire().await.unwrap(), sqlite_rows.clone());
            let count = move || rows.fetch_add(1, Ordering::Relaxed) >= 0;
            conn.lock_handle().await.unwrap().set_progress_handler(INSTRUCTIONS_FOR_A_ROW, count);
        }
        Self { scratch, db, seen, sqlite_rows }
    }

    /// Every store, migrated.
    pub async fn store(&self, clock: ManualClock) -> SeaOrmStore {
        let options = Feature::ALL.iter().copied().fold(Options::new(), Options::enable);
        let store = SeaOrmStore::with_options(self.db.clone(), options.clock(clock)).unwrap();
        store.migrate().await.unwrap();
        store
    }

    /// The output of `call`, and how many statements it ran and rows it read.
    pub async fn cost<T>(
        &self,
        call: impl Future<Output = storewright::Result<T>>,
    ) -> (T, usize, i64) {
        let before = self.rows_so_far().await;
        let (output, statements) = self.statements(call).await;
        (output, statements.len(), self.rows_so_far().await - before)
    }

    async fn rows_so_far(&self) -> i64 {
        let (backend, sql) = match self.db.get_database_backend() {
            DbBackend::Sqlite => return self.sqlite_rows.load(Ordering::Relaxed),
            DbBackend::Postgres => {
                self.db.execute_unprepared("SELECT pg_stat_force_next_flush()").await.unwrap();
                let sql = "SELECT '', SUM(pg_stat_get_tuples_returned(oid))::text FROM pg_class \
                           WHERE relnamespace = current_schema()::regnamespace";
                (DbBackend::Postgres, sql)
            }
            mysql => (mysql, "SHOW SESSION STATUS LIKE 'Handler_read%'"),
        };
        let rows = self.db.query_all_raw(Statement::from_string(backend, sql)).await.unwrap();
        rows.iter()
            .map(|row| row.try_get_by_index::<String>(1).unwrap().parse::<i64>().unwrap())
            .sum()
    }

    /// Brings the planner's statistics of `table` up to date.
    pub async fn analyze(&self, table: &str) {
        let is_mysql = self.db.get_database_backend() == DbBackend::MySql;
        let sql = format!("ANALYZE {}storewright_{table}", if is_mysql { "TABLE " } else { "" });
        self.db.execute_unprepared(&sql).await.unwrap();
    }

    /// The statements of `call`, but for those that a store sends by the clock: its look at table
    /// sizes, and its moves of a horizon while another test keeps a snapshot.
    pub async fn statements<T>(
        &self,
        call: impl Future<Output = storewright::Result<T>>,
    ) -> (T, Vec<Statement>) {
        self.seen.lock().unwrap().clear();
        let output = call.await.unwrap();
        let mut seen = std::mem::take(&mut *self.seen.lock().unwrap());
        seen.retain(|statement| {
            !["pg_relation_size", "pg_snapshot_xmin"]
                .iter()
                .any(|name| statement.sql.contains(name))
        });
        (output, seen)
    }

    pub async fn in_one<T>(
        &self,
        what: &str,
        call: impl Future<Output = storewright::Result<T>>,
    ) -> T {
        let (output, statements) = self.statements(call).await;
        assert_eq!(statements.len(), 1, "{what} ran {statements:#?}");
        output
    }

    /// The most rows that any step of `statements` reads when they run again.
    pub async fn most_rows(&self, statements: Vec<Statement>) -> f64 {
        let transaction = self.db.begin().await.unwrap();
        let mut most = 0.0_f64;
        for mut statement in statements {
            statement.sql = format!("EXPLAIN (ANALYZE, FORMAT JSON) {}", statement.sql);
            let row = transaction.query_one_raw(statement).await.unwrap().unwrap();
            most = most.max(rows_read(&row.try_get_by_index::<Value>(0).unwrap()[0]["Plan"]));
        }
        transaction.rollback().await.unwrap();
        most
    }

    /// The rows of the inbound table that this connection has read by scanning all of it.
    pub async fn rows_scanned(&self) -> i64 {
        self.db.execute_unprepared("SELECT pg_stat_force_next_flush()").await.unwrap();
        let sql = "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relid = 'storewright_inbound'::regclass";
        let row = self.db.query_one_raw(Statement::from_string(DbBackend::Postgres, sql)).await;
        row.unwrap().unwrap().try_get_by_index(0).unwrap()
    }
}

fn rows_read(plan: &Value) -> f64 {
    let count = |name: &str| plan[name].as_f64().unwrap_or(0.0);
    let own = (count("Actual Rows") + count("Rows Removed by Filter")) * count("Actual Loops");
    plan["Plans"].as_array().into_iter().flatten().map(rows_read).fold(own, f64::max)
}
