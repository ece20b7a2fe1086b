//! `migrate`: the steps of the schema, and then the data that they leave to be moved.

use super::history::import;
use crate::sql::schema;
use crate::sql::store::{SqlStore, operation};
use crate::{Error, Result};

impl SqlStore<'_> {
    /// Creates the built-in tables that are missing, and brings every role to its latest format.
    ///
    /// It never alters an app's table. It is repeatable, safe from many processes at once, and
    /// resumes after an interruption.
    pub async fn migrate(&self) -> Result<()> {
        let (call, core) = (self.unverified_call("migrate")?, &self.core);
        if call.is_within() {
            return Err(Error::invalid("call", "`migrate` cannot run in the app's transaction"));
        }
        operation!(call, Transaction, |cx, core| schema::migrate(cx, &core.blueprint))?;
        core.forget_layout();
        if call.layout().has_columns_to_import() {
            // A table that the app has yet to migrate has nothing to move. If it gets any, the
            // first call on history moves it.
            match self.call("migrate").await {
                Err(Error::SchemaMismatch(_)) => {}
                call => import(&call?).await?,
            }
            core.forget_layout();
        }
        Ok(())
    }
}
