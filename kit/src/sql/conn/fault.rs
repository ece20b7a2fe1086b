use std::error::Error as StdError;
use std::fmt;

use crate::{Detail, Error, ErrorKind};

/// A driver's error, sorted by what the store can do about it.
#[derive(Debug)]
pub struct Fault {
    kind: ErrorKind,
    code: Option<String>,
    source: Box<dyn StdError + Send + Sync>,
}

impl Fault {
    /// A fault whose kind the adapter knows.
    pub fn new(kind: ErrorKind, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self { kind, code: None, source: source.into() }
    }

    pub(crate) fn with_sqlstate(self, sqlstate: Option<&str>) -> Self {
        Self { code: sqlstate.map(str::to_owned), ..self }
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn sqlstate(&self) -> Option<&str> {
        self.code.as_deref()
    }

    /// Whether the cure for `error` is to run its transaction again.
    pub(crate) fn passes(error: &Error) -> bool {
        matches!(error.kind(), Some(ErrorKind::Contention | ErrorKind::StaleStatement))
    }
}

/// Shows none of the driver's text, which can quote a row.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            ErrorKind::Contention => "the database is busy with a competing transaction",
            ErrorKind::StaleStatement => "a column has changed its type since the store last used it",
            ErrorKind::Disconnected => "the database cannot be reached",
            ErrorKind::Handshake => {
                "the handshake with the database failed: check the URL's TLS settings, the \
                 server's certificate and the adapter's features"
            }
            ErrorKind::PoolExhausted => {
                "no connection came in time: the pool is exhausted or the server is down"
            }
            ErrorKind::TimedOut => "a statement ran past the database's time limit",
            ErrorKind::ReadOnly => "the database is read-only",
            ErrorKind::Full => "the database is full",
            ErrorKind::NoTransaction => {
                "the connection is in no transaction, or an earlier call in it failed or was dropped"
            }
            ErrorKind::Corrupt => "the database is damaged, or its file is not a database",
            ErrorKind::NoSchema => "the database or schema does not exist: create it, or correct its name",
            ErrorKind::Schema => {
                "a table or column of the store is missing or has the wrong type; \
                 `check()` names it, and `migrate()` creates built-in tables"
            }
            ErrorKind::Restricted => "row-level security now applies to a table of the store; `check()` says what to do",
            ErrorKind::Unfilled => "a required column got no value; `check()` names it",
            ErrorKind::Duplicate => "a unique index of the app's table refused the row",
            ErrorKind::ForeignKey => "a foreign key refused the change: a parent row is missing",
            ErrorKind::BadValue => "a column or a constraint of the table refused a value",
            ErrorKind::BadUrl => return malformed_url().fmt(f),
            ErrorKind::Denied => "the database refused the user's credentials or rights; a role that did not create the built-in tables needs `Options::grant_to`",
            ErrorKind::Other => "the database refused a statement",
        })?;
        self.code.as_ref().map_or(Ok(()), |code| write!(f, " (SQLSTATE {code})"))
    }
}

impl StdError for Fault {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(&*self.source)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let variant = match fault.kind {
            ErrorKind::Contention
            | ErrorKind::StaleStatement
            | ErrorKind::Disconnected
            | ErrorKind::Handshake
            | ErrorKind::PoolExhausted
            | ErrorKind::TimedOut
            | ErrorKind::ReadOnly
            | ErrorKind::Full => Self::Unavailable,
            ErrorKind::NoTransaction => Self::TransactionAborted,
            ErrorKind::NoSchema
            | ErrorKind::Schema
            | ErrorKind::Restricted
            | ErrorKind::Unfilled => Self::SchemaMismatch,
            ErrorKind::Duplicate => Self::Conflict,
            ErrorKind::ForeignKey => Self::NotFound,
            ErrorKind::BadValue | ErrorKind::BadUrl => Self::Invalid,
            ErrorKind::Corrupt | ErrorKind::Denied | ErrorKind::Other => Self::Backend,
        };
        let detail = Detail::new(fault.to_string()).of_kind(fault.kind, fault.code.as_deref());
        variant(detail.caused_by(fault))
    }
}

/// Stands in for a driver's complaint about a URL, which can quote the password.
pub fn malformed_url() -> Error {
    Error::invalid(
        "database URL",
        "the driver cannot parse it; check its port and parameters, and percent-encode its password",
    )
}
