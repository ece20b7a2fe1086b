//! Sorts SeaORM's errors. Its own `sql_err` knows no deadlock or busy file.

use std::io::ErrorKind;

use sea_orm::sqlx::Error as SqlxError;
use sea_orm::{ConnAcquireErr, DbErr, RuntimeErr};
use storewright::__private::{Database, Fault, Symptom};

pub(crate) fn fault(database: Database, error: DbErr) -> Fault {
    let symptom = match &error {
        DbErr::ConnectionAcquire(ConnAcquireErr::Timeout) => Symptom::PoolExhausted,
        DbErr::ConnectionAcquire(_) | DbErr::Conn(RuntimeErr::Internal(_)) => Symptom::Disconnected,
        DbErr::Conn(RuntimeErr::SqlxError(cause))
        | DbErr::Exec(RuntimeErr::SqlxError(cause))
        | DbErr::Query(RuntimeErr::SqlxError(cause)) => match &**cause {
            SqlxError::Database(report) => {
                let sqlstate = report.code().filter(|_| database != Database::Sqlite);
                return Fault::reported(
                    database,
                    sqlstate.as_deref(),
                    report.message(),
                    error.clone(),
                );
            }
            SqlxError::PoolTimedOut => Symptom::PoolExhausted,
            SqlxError::Tls(_) | SqlxError::Configuration(_) => Symptom::Handshake,
            // How rustls refuses a certificate.
            SqlxError::Io(io) if io.kind() == ErrorKind::InvalidData => Symptom::Handshake,
            SqlxError::Io(_)
            | SqlxError::Protocol(_)
            | SqlxError::PoolClosed
            | SqlxError::WorkerCrashed => Symptom::Disconnected,
            _ => Symptom::Other,
        },
        _ => Symptom::Other,
    };
    Fault::new(symptom, error)
}
