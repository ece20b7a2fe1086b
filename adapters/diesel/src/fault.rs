//! Sorts Diesel's errors. Its own kinds know no deadlock or busy file.

use diesel::ConnectionError;
use diesel::result::{DatabaseErrorKind, Error};
use storewright::__private::{Database, Fault, Symptom};

pub(crate) fn fault(database: Database, error: Error) -> Fault {
    let symptom = match &error {
        Error::DatabaseError(DatabaseErrorKind::ClosedConnection, _) => Symptom::Disconnected,
        Error::DatabaseError(_, report) => match report.sqlstate() {
            // A server always gives a SQLSTATE, so this came from the client's socket.
            None if database != Database::Sqlite => Symptom::Disconnected,
            sqlstate => {
                let (sqlstate, message) =
                    (sqlstate.map(|code| code.to_string()), report.message().to_owned());
                return Fault::reported(database, sqlstate.as_deref(), &message, error);
            }
        },
        Error::RollbackErrorOnCommit { .. } | Error::BrokenTransactionManager => {
            Symptom::Disconnected
        }
        Error::TransactionRolledBackByDatabase | Error::NotInTransaction => Symptom::NoTransaction,
        _ => Symptom::Other,
    };
    Fault::new(symptom, error)
}

#[allow(dead_code, reason = "unused with no async pool")]
pub(crate) fn connection_fault(database: Database, error: ConnectionError) -> Fault {
    match error {
        ConnectionError::CouldntSetupConfiguration(error) => fault(database, error),
        // Its text can quote the URL, password and all.
        ConnectionError::InvalidConnectionUrl(_) => {
            Fault::new(Symptom::Disconnected, "the URL is malformed")
        }
        error => Fault::new(Symptom::Disconnected, error),
    }
}
