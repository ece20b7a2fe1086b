//! Calls a model's `write` and `delete` functions.

use std::error::Error as StdError;

use sea_orm::{DatabaseTransaction, DbErr};
use storewright::__private::{Conn, Database, app_error};
use storewright::{Error, Result};

use crate::fault::fault;

/// The transaction that `conn` runs its statements in.
pub fn transaction(conn: &dyn Conn) -> Result<&DatabaseTransaction> {
    let transaction = conn.native().and_then(|native| native.downcast_ref());
    transaction
        .ok_or_else(|| Error::not_configured("a SeaORM transaction for the model's function"))
}

/// What such a function failed with. SeaORM's errors are sorted, so that a deadlock is retried.
pub fn failure(database: Database, error: impl Into<Box<dyn StdError + Send + Sync>>) -> Error {
    error.into().downcast::<DbErr>().map_or_else(app_error, |error| fault(database, *error).into())
}
