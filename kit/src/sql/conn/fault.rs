use std::error::Error as StdError;
use std::fmt;

use crate::{Detail, Error};

/// A driver's error, sorted by what the store can do about it.
#[derive(Debug)]
pub struct Fault {
    symptom: Symptom,
    code: Option<String>,
    source: Box<dyn StdError + Send + Sync>,
}

/// What a [`Fault`] comes down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// A deadlock, a serialization failure or a busy file: the transaction can run again.
    Contention,
    /// A column has changed its type under a prepared statement, which did not run.
    StaleStatement,
    /// The server cannot be reached, or the connection was lost.
    Disconnected,
    /// The server answered, but TLS or the way to log in could not be agreed.
    Handshake,
    /// No connection became free in time.
    PoolExhausted,
    /// A statement or a lock ran past a time limit.
    TimedOut,
    /// The database takes no writes.
    ReadOnly,
    /// The disk or the database is full.
    Full,
    /// The transaction had failed or ended before this statement.
    NoTransaction,
    /// The database's files are damaged.
    Corrupt,
    /// The database or the schema is missing.
    NoSchema,
    /// A table or a column is missing, or has another type.
    Schema,
    /// Row-level security has been turned on since the store read the catalog.
    Restricted,
    /// A required column got no value.
    Unfilled,
    /// A unique index refused a row.
    Duplicate,
    /// A foreign key refused a change.
    ForeignKey,
    /// A column or a check refused a value.
    BadValue,
    /// The driver cannot parse the URL.
    BadUrl,
    /// The server refused the credentials, or the user lacks a right.
    Denied,
    /// Anything else.
    Other,
}

impl Fault {
    /// A fault whose symptom the adapter knows.
    pub fn new(symptom: Symptom, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self { symptom, code: None, source: source.into() }
    }

    pub(crate) fn with_sqlstate(self, sqlstate: Option<&str>) -> Self {
        Self { code: sqlstate.map(str::to_owned), ..self }
    }

    pub(crate) fn symptom(&self) -> Symptom {
        self.symptom
    }

    pub(crate) fn sqlstate(&self) -> Option<&str> {
        self.code.as_deref()
    }

    /// The symptom of the fault behind `error`, if there is one.
    pub(crate) fn behind(error: &Error) -> Option<Symptom> {
        error.source()?.downcast_ref::<Self>().map(Self::symptom)
    }

    /// Whether the cure for `error` is to run its transaction again.
    pub(crate) fn passes(error: &Error) -> bool {
        matches!(Self::behind(error), Some(Symptom::Contention | Symptom::StaleStatement))
    }
}

/// Shows none of the driver's text, which can quote a row.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.symptom {
            Symptom::Contention => "the database is busy with a competing transaction",
            Symptom::StaleStatement => "a column has changed its type since the store last used it",
            Symptom::Disconnected => "the database cannot be reached",
            Symptom::Handshake => {
                "the handshake with the database failed: check the URL's TLS settings, the \
                 server's certificate and the adapter's features"
            }
            Symptom::PoolExhausted => {
                "no connection came in time: the pool is exhausted or the server is down"
            }
            Symptom::TimedOut => "a statement ran past the database's time limit",
            Symptom::ReadOnly => "the database is read-only",
            Symptom::Full => "the database is full",
            Symptom::NoTransaction => {
                "the connection is in no transaction, or an earlier call in it failed or was dropped"
            }
            Symptom::Corrupt => "the database is damaged, or its file is not a database",
            Symptom::NoSchema => "the database or schema does not exist: create it, or correct its name",
            Symptom::Schema => {
                "a table or column of the store is missing or has the wrong type; \
                 `check()` names it, and `migrate()` creates built-in tables"
            }
            Symptom::Restricted => "row-level security now applies to a table of the store; `check()` says what to do",
            Symptom::Unfilled => "a required column got no value; `check()` names it",
            Symptom::Duplicate => "a unique index of the app's table refused the row",
            Symptom::ForeignKey => "a foreign key refused the change: a parent row is missing",
            Symptom::BadValue => "a column or a constraint of the table refused a value",
            Symptom::BadUrl => return malformed_url().fmt(f),
            Symptom::Denied => "the database refused the user's credentials or rights; a role that did not create the built-in tables needs `Options::grant_to`",
            Symptom::Other => "the database refused a statement",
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
        let variant = match fault.symptom {
            Symptom::Contention
            | Symptom::StaleStatement
            | Symptom::Disconnected
            | Symptom::Handshake
            | Symptom::PoolExhausted
            | Symptom::TimedOut
            | Symptom::ReadOnly
            | Symptom::Full => Self::Unavailable,
            Symptom::NoTransaction => Self::TransactionAborted,
            Symptom::NoSchema | Symptom::Schema | Symptom::Restricted | Symptom::Unfilled => {
                Self::SchemaMismatch
            }
            Symptom::Duplicate => Self::Conflict,
            Symptom::ForeignKey => Self::NotFound,
            Symptom::BadValue | Symptom::BadUrl => Self::Invalid,
            Symptom::Corrupt | Symptom::Denied | Symptom::Other => Self::Backend,
        };
        variant(Detail::new(fault.to_string()).caused_by(fault))
    }
}

/// Stands in for a driver's complaint about a URL, which can quote the password.
pub fn malformed_url() -> Error {
    Error::invalid(
        "database URL",
        "the driver cannot parse it; check its port and parameters, and percent-encode its password",
    )
}
