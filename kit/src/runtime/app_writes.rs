//! The app's own statements, as a part of a turn.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::Turn;
use crate::{ByteSize, Detail, Error, Result};

/// Why an [`AppWrite`] failed. `?` turns any error into one.
pub type AppWriteError = Box<dyn StdError + Send + Sync>;

/// The longest that the writes of one turn may take together.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Statements of the app's own, which a turn [runs](Turn::execute) in its commit's transaction.
///
/// Each adapter makes one from a closure, with its `app_write`. Clones are equal.
#[derive(Clone)]
pub struct AppWrite {
    name: &'static str,
    statements: Arc<dyn Any + Send + Sync>,
}

/// A write that needs no connection.
struct Check(Box<dyn Fn() -> Result<(), AppWriteError> + Send + Sync>);

/// A turn's writes, and any shorter limit on their time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct AppWrites {
    pub all: Vec<AppWrite>,
    limit: Option<Duration>,
}

/// What the app's code said of its failure. It may quote a row, so it is only the source of an error.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Cause(AppWriteError);

impl AppWrite {
    /// A write for the store that knows the type of `statements`. Errors call it `name`.
    pub fn new(name: &'static str, statements: impl Any + Send + Sync) -> Self {
        Self { name, statements: Arc::new(statements) }
    }

    /// One that uses no connection, and so runs on any store. It can only refuse the turn. It must
    /// not call the store, which has the conversation locked.
    pub fn check(
        name: &'static str,
        check: impl Fn() -> Result<(), AppWriteError> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, Check(Box::new(check)))
    }

    /// What errors call it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its statements, if they are a `T`.
    pub fn statements<T: Any>(&self) -> Option<&T> {
        self.statements.downcast_ref()
    }

    /// Runs it if it is a [`check`](Self::check). A panic becomes an error.
    pub fn run_check(&self) -> Option<Result<()>> {
        self.statements().map(|Check(check)| self.run_with(check))
    }

    /// Runs `body` in its place, and makes the commit's error of a failure or a panic.
    pub(crate) fn run_with(&self, body: impl FnOnce() -> Result<(), AppWriteError>) -> Result<()> {
        match catch_unwind(AssertUnwindSafe(body)) {
            Ok(outcome) => outcome.map_err(|cause| self.failed(cause)),
            Err(panic) => Err(self.panicked(&*panic)),
        }
    }

    /// The commit's error when this write fails. [`Error::Invalid`] stays as it is, so that a write
    /// can say that no retry could succeed.
    pub fn failed(&self, cause: AppWriteError) -> Error {
        match cause.downcast_ref() {
            Some(own @ Error::Invalid(_)) => own.clone(),
            _ => Error::Conflict(self.refusal("failed").caused_by(Cause(cause))),
        }
    }

    /// The same when it ends after the turn's [`limit`](Turn::app_write_limit), or not at all.
    pub fn overran(&self, limit: Duration) -> Error {
        Error::Conflict(self.refusal(format_args!("ran past the limit of {limit:?}")))
    }

    /// The same when it was made for another kind of connection than the one that the store `has`.
    pub fn unsuited(&self, has: &str) -> Error {
        let name = self.name;
        Error::invalid("turn", format_args!("the app's write `{name}` cannot run on {has}"))
    }

    pub(crate) fn panicked(&self, panic: &(dyn Any + Send)) -> Error {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
        let cause = Cause(message.unwrap_or("no message").into());
        Error::Conflict(self.refusal("panicked").caused_by(cause))
    }

    /// What the app's code said, if `error` is the failure of one of its writes.
    pub(crate) fn cause_of(error: &Error) -> Option<&(dyn StdError + 'static)> {
        let source: &(dyn StdError + 'static) = error.source()?;
        Some(&*source.downcast_ref::<Cause>()?.0)
    }

    fn refusal(&self, what: impl fmt::Display) -> Detail {
        Detail::new(format!(
            "the app's write `{}` {what}, so the turn was not committed",
            self.name
        ))
    }
}

impl Turn {
    /// The app's own writes, in the order that they run.
    pub fn app_writes(&self) -> &[AppWrite] {
        &self.app_writes.all
    }

    /// The longest that they may take together. It is 5 seconds, unless that has been shortened.
    pub fn app_write_limit(&self) -> Duration {
        self.app_writes.limit.unwrap_or(TIME_LIMIT)
    }

    /// Shortens the time that the app's own writes may take together, if `limit` is shorter. A worker
    /// shortens it to a quarter of its lease.
    #[must_use]
    pub fn limit_app_writes(mut self, limit: Duration) -> Self {
        self.app_writes.limit = Some(limit.min(self.app_write_limit()));
        self
    }
}

impl PartialEq for AppWrite {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.statements, &other.statements)
    }
}

impl Eq for AppWrite {}

impl ByteSize for AppWrite {
    fn byte_size(&self) -> usize {
        0
    }
}

impl fmt::Debug for AppWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AppWrite").field(&self.name).finish()
    }
}
