//! `migrate`: the steps of the schema, and then the data that they leave to be moved.

use super::fill_tag_index;
use super::history::import;
use super::queues::rebuild_lanes;
use crate::sql::layout::Blueprint;
use crate::sql::query::Context;
use crate::sql::schema;
use crate::sql::store::{SqlStore, Waits, operation};
use crate::{Error, Feature, Result};

impl SqlStore<'_> {
    /// Creates the built-in tables that are missing, and brings every role to its latest format.
    ///
    /// It never alters an app's table. It is repeatable, safe from many processes at once, and
    /// resumes after an interruption. A table that it created once and that is missing now is not
    /// made again empty: it is rebuilt if other tables have its data, and otherwise refused.
    pub async fn migrate(&self) -> Result<()> {
        let (call, core) = (self.unverified_call("migrate")?.waiting(Waits::Endless), &self.core);
        if call.is_within() {
            return Err(Error::invalid("call", "`migrate` cannot run in the app's transaction"));
        }
        operation!(call, Transaction, |cx, core| migrate(cx, &core.blueprint))?;
        core.forget_layout();
        if call.layout().has_columns_to_import() || self.is_enabled(Feature::Sessions) {
            // A table that the app has yet to migrate has nothing to move. If it gets any, the
            // first call that needs it moves it.
            match self.call("migrate").await {
                Err(Error::SchemaMismatch(_)) => {}
                call => {
                    let call = call?;
                    import(&call).await?;
                    fill_tag_index(&call).await?;
                }
            }
            core.forget_layout();
        }
        if core.blueprint.options.index_above.is_some() {
            for statement in
                operation!(call, Transaction, |cx, core| schema::online_vector_indexes(
                    cx,
                    &core.blueprint.options
                ))?
            {
                operation!(call, Autocommit, |cx, statement| async {
                    Ok(cx.conn.script(statement).await?)
                })?;
            }
        }
        Ok(())
    }
}

async fn migrate(cx: &mut Context<'_>, blueprint: &Blueprint) -> Result<()> {
    schema::begin_migration(cx, &blueprint.options).await?;
    for direction in schema::recreate_lanes(cx, &blueprint.options).await? {
        rebuild_lanes(cx, direction).await?;
    }
    schema::migrate(cx, blueprint).await
}
