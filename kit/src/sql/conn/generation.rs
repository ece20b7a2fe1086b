//! Gets past prepared statements that a change to a column's type has made stale.
//!
//! PostgreSQL refuses such a statement for good, and both ORMs keep it on each connection, under
//! its text. New text is the one way to have every connection prepare it again.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use async_trait::async_trait;

use super::{Conn, Fault, Row};
use crate::ErrorKind;
use crate::runtime::AppWrite;
use crate::sql::statement::Sql;
use crate::sql::value::Reader;

/// How many times a pool's statements have gone stale.
#[derive(Default)]
pub(crate) struct Generation(AtomicU32);

/// A connection whose prepared statements carry the generation in a comment.
pub(crate) struct Stamped<'a> {
    conn: &'a mut dyn Conn,
    generation: &'a Generation,
    /// The generation when the operation began.
    seen: u32,
}

impl Generation {
    pub(crate) fn stamp<'a>(&'a self, conn: &'a mut dyn Conn) -> Stamped<'a> {
        Stamped { conn, generation: self, seen: self.0.load(Ordering::Relaxed) }
    }
}

impl Stamped<'_> {
    fn stamped<'s>(&self, sql: &'s Sql) -> Cow<'s, Sql> {
        let mut sql = Cow::Borrowed(sql);
        if self.seen > 0 {
            sql.to_mut().push_raw(&format!(" /* {} */", self.seen));
        }
        sql
    }

    /// Operations that fail together move the generation on by one between them.
    fn notice(&self, fault: &Fault) {
        if fault.kind() == ErrorKind::StaleStatement {
            self.generation.0.fetch_max(self.seen.saturating_add(1), Ordering::Relaxed);
        }
    }
}

#[async_trait]
impl Conn for Stamped<'_> {
    async fn execute(&mut self, sql: &Sql) -> Result<u64, Fault> {
        self.conn.execute(&self.stamped(sql)).await.inspect_err(|fault| self.notice(fault))
    }

    async fn query(&mut self, sql: &Sql, readers: &[Reader]) -> Result<Vec<Row>, Fault> {
        self.conn.query(&self.stamped(sql), readers).await.inspect_err(|fault| self.notice(fault))
    }

    async fn run_app_write(&mut self, write: &AppWrite, deadline: Instant) -> Result<(), Fault> {
        self.conn.run_app_write(write, deadline).await
    }

    fn native(&self) -> Option<&dyn std::any::Any> {
        self.conn.native()
    }

    async fn script(&mut self, sql: &str) -> Result<(), Fault> {
        self.conn.script(sql).await
    }
}
