//! Sorts SeaORM's errors. Its own `sql_err` knows no deadlock or busy file.

use std::io;

use sea_orm::sqlx::Error as SqlxError;
use sea_orm::sqlx::error::DatabaseError;
use sea_orm::{ConnAcquireErr, DbErr, RuntimeErr};
use storewright::__private::{Database, ErrorKind, Fault, Report};

pub(crate) fn fault(database: Database, error: DbErr) -> Fault {
    let kind = match &error {
        DbErr::ConnectionAcquire(ConnAcquireErr::Timeout) => ErrorKind::PoolExhausted,
        DbErr::ConnectionAcquire(_) | DbErr::Conn(RuntimeErr::Internal(_)) => {
            ErrorKind::Disconnected
        }
        DbErr::Conn(RuntimeErr::SqlxError(cause))
        | DbErr::Exec(RuntimeErr::SqlxError(cause))
        | DbErr::Query(RuntimeErr::SqlxError(cause)) => match &**cause {
            SqlxError::Database(said) => {
                let sqlstate = said.code().filter(|_| database != Database::Sqlite);
                let report = Report {
                    sqlstate: sqlstate.as_deref(),
                    number: number(&**said),
                    message: said.message(),
                };
                return Fault::reported(database, report, error.clone());
            }
            SqlxError::PoolTimedOut => ErrorKind::PoolExhausted,
            SqlxError::Tls(_) | SqlxError::Configuration(_) => ErrorKind::Handshake,
            // How rustls refuses a certificate.
            SqlxError::Io(io) if io.kind() == io::ErrorKind::InvalidData => ErrorKind::Handshake,
            SqlxError::Io(_)
            | SqlxError::Protocol(_)
            | SqlxError::PoolClosed
            | SqlxError::WorkerCrashed => ErrorKind::Disconnected,
            _ => ErrorKind::Other,
        },
        _ => ErrorKind::Other,
    };
    Fault::new(kind, error)
}

#[cfg(feature = "mysql")]
fn number(error: &dyn DatabaseError) -> Option<u32> {
    Some(error.try_downcast_ref::<sea_orm::sqlx::mysql::MySqlDatabaseError>()?.number().into())
}

#[cfg(not(feature = "mysql"))]
fn number(_: &dyn DatabaseError) -> Option<u32> {
    None
}
