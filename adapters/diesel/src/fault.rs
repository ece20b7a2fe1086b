//! Sorts Diesel's errors. Its own kinds know no deadlock or busy file.

use std::error::Error as StdError;

use diesel::ConnectionError;
use diesel::result::{DatabaseErrorKind, Error};
use storewright::__private::{Database, ErrorKind, Fault, Report};

pub(crate) fn fault(database: Database, error: Error) -> Fault {
    let kind = match &error {
        Error::DatabaseError(DatabaseErrorKind::ClosedConnection, _) => ErrorKind::Disconnected,
        Error::SerializationError(cause) if lacks_type(&cause.to_string()) => ErrorKind::Schema,
        Error::DatabaseError(_, report) => match report.sqlstate() {
            None if lacks_type(report.message()) => ErrorKind::Schema,
            // A server always gives a SQLSTATE, so this came from the client's socket.
            None if database != Database::Sqlite => ErrorKind::Disconnected,
            sqlstate => {
                let (sqlstate, message) =
                    (sqlstate.map(|code| code.to_string()), report.message().to_owned());
                let report =
                    Report { sqlstate: sqlstate.as_deref(), number: None, message: &message };
                return Fault::reported(database, report, error);
            }
        },
        Error::RollbackErrorOnCommit { .. } | Error::BrokenTransactionManager => {
            ErrorKind::Disconnected
        }
        Error::TransactionRolledBackByDatabase | Error::NotInTransaction => {
            ErrorKind::NoTransaction
        }
        _ => ErrorKind::Other,
    };
    Fault::new(kind, error)
}

/// Whether PostgreSQL has no type of the name that a model gives. Sync Diesel says so, and
/// diesel-async passes on that its lookup found no row.
fn lacks_type(text: &str) -> bool {
    text.starts_with("Failed to find a type oid")
        || text == "query returned an unexpected number of rows"
}

#[allow(dead_code, reason = "unused with no async pool")]
pub(crate) fn connection_fault(database: Database, error: ConnectionError) -> Fault {
    match error {
        ConnectionError::CouldntSetupConfiguration(Error::QueryBuilderError(carried)) => {
            carried.downcast().map_or_else(|other| Fault::new(ErrorKind::Other, other), |own| *own)
        }
        ConnectionError::CouldntSetupConfiguration(Error::DatabaseError(_, report))
            if database != Database::Sqlite && report.sqlstate().is_none() =>
        {
            connect_failure(report.message(), report.message())
        }
        ConnectionError::CouldntSetupConfiguration(error) => fault(database, error),
        // Its text can quote the URL, password and all.
        ConnectionError::InvalidConnectionUrl(_) => Fault::new(ErrorKind::BadUrl, "malformed URL"),
        error => connect_failure(&error.to_string(), error),
    }
}

/// A failure to connect that no server reported. Diesel keeps only the text of those.
#[allow(dead_code, reason = "unused with no async pool")]
pub(crate) fn connect_failure(
    text: &str,
    source: impl Into<Box<dyn StdError + Send + Sync>>,
) -> Fault {
    let kind = match text {
        "invalid connection string" | "invalid configuration" => ErrorKind::BadUrl,
        _ if ["TLS", "SSL", "certificate"].iter().any(|word| text.contains(word)) => {
            ErrorKind::Handshake
        }
        _ => ErrorKind::Disconnected,
    };
    Fault::new(kind, source)
}

/// Carries `fault` through the pool to [`connection_fault`].
#[cfg(any(feature = "pgbouncer", feature = "rustls-mysql"))]
#[allow(dead_code, reason = "unused with no database feature")]
pub(crate) fn as_connection_error(fault: Fault) -> ConnectionError {
    ConnectionError::CouldntSetupConfiguration(Error::QueryBuilderError(Box::new(fault)))
}
