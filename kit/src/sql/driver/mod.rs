//! What an adapter provides: a way to run statements. Retries, savepoints and the protocol stay
//! on this side.

mod borrowed;
mod fault;
mod generation;
mod pooled;

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;

pub(crate) use borrowed::{Borrowed, Bracket};
pub use fault::{Fault, Symptom};
pub(crate) use pooled::Pooled;

use super::Database;
use super::mapping::{Misfit, Value};
use super::template::Sql;
use crate::Result;

/// A pool of connections.
#[async_trait]
pub trait Driver: Send + Sync + 'static {
    /// The database at the other end.
    fn database(&self) -> Database;

    /// Whether [`run`](Self::run) blocks its thread instead of waiting.
    fn blocks(&self) -> bool {
        false
    }

    /// Runs `operation` once on one connection. The future is never dropped halfway.
    async fn run(&self, mode: Mode, operation: Arc<dyn Operation>) -> Result<Output>;

    /// Closes the pool. Called once, and only on a pool that the store opened.
    async fn close(&self);
}

/// How a [`Driver`] wraps an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Not at all.
    Autocommit,
    /// In a transaction that commits if it succeeds: READ COMMITTED, or IMMEDIATE on SQLite.
    Transaction,
}

/// A repeatable piece of the protocol. It awaits nothing but its connection.
pub trait Operation: Send + Sync {
    /// Runs it once.
    fn run<'a>(&'a self, conn: &'a mut dyn Conn) -> BoxFuture<'a, Result<Output>>;
}

/// What an [`Operation`] returns, which a driver only passes on.
pub type Output = Box<dyn Any + Send>;

/// One connection.
#[async_trait]
pub trait Conn: Send {
    /// Runs a prepared statement and returns how many rows it matched.
    async fn execute(&mut self, sql: &Sql) -> Result<u64, Fault>;

    /// Runs a prepared statement and decodes each row, one reader for each column.
    async fn query(&mut self, sql: &Sql, readers: &[Reader]) -> Result<Vec<Row>, Fault>;

    /// Runs text without preparing it.
    async fn script(&mut self, sql: &str) -> Result<(), Fault>;

    /// The address of the app's transaction, if several of these can borrow it at once.
    fn shared_address(&self) -> Option<usize> {
        None
    }
}

/// A row's cells. One that cannot be decoded fails nothing else.
pub type Row = Vec<Result<Value, Misfit>>;

/// A piece of a statement.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// SQL text.
    Text(&'a str),
    /// A value to bind here.
    Bind(&'a Bind),
}

/// A value to bind.
#[derive(Clone, Debug)]
pub enum Bind {
    /// A 64-bit integer.
    Int(Option<i64>),
    /// Text.
    Text(Option<Arc<str>>),
    /// Bytes.
    Bytes(Option<Arc<[u8]>>),
    /// A PostgreSQL array of 64-bit integers.
    Ints(Arc<Vec<i64>>),
    /// A PostgreSQL array of text.
    Texts(Arc<Vec<String>>),
    /// What the adapter's own codec made of an app's field.
    Native(Arc<dyn Any + Send + Sync>),
}

/// How to decode a result column.
#[derive(Clone, Debug)]
pub enum Reader {
    /// As a 64-bit integer.
    Int,
    /// As text.
    Text,
    /// As bytes.
    Bytes,
    /// With the adapter's own codec for an app's field.
    Native(Arc<dyn Any + Send + Sync>),
}
