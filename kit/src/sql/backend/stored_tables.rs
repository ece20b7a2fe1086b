//! The optional stores that the database has, whether or not this process has turned them on.

use std::collections::HashSet;

use storewright_roles::TableDef;

use crate::rows::ModelTable;
use crate::sql::layout::Layout;
use crate::sql::query::Context;
use crate::sql::schema;
use crate::sql::table::{Table, TableMarker, Typed, tables};
use crate::{Error, Result};

/// The names in the table of versions. They are read for each call, since another replica can turn
/// a store on at any time.
pub(crate) struct StoredTables(HashSet<String>);

impl StoredTables {
    pub(crate) async fn read(cx: &mut Context<'_>) -> Result<Self> {
        Ok(Self(schema::recorded(cx).await?.into_keys().collect()))
    }

    pub(crate) async fn table<'t, R: TableMarker>(
        &self,
        cx: &mut Context<'t>,
        _: R,
    ) -> Result<Option<Typed<'t, R>>> {
        Ok(self.of_role(cx, R::ROLE).await?.map(Typed::new))
    }

    /// Fails if the database knows of a table of the app's own records that `layout` lacks.
    pub(super) fn check_models(&self, layout: &Layout) -> Result<()> {
        let is_known = |key: &str| {
            layout.tables().any(|table| key.strip_suffix(":mapped") == Some(table.role.name))
        };
        let Some(key) =
            self.0.iter().find(|key| key.starts_with(ModelTable::PREFIX) && !is_known(key))
        else {
            return Ok(());
        };
        let versions = &layout.table(tables::Versions).untyped().name.name;
        Err(Error::not_configured(format_args!(
            "this call must reach the app's own records that `{versions}` lists as `{key}` \
             (if they are gone for good, delete that row); their model"
        )))
    }

    pub(super) async fn of_role<'t>(
        &self,
        cx: &mut Context<'t>,
        role: &TableDef,
    ) -> Result<Option<&'t Table>> {
        let layout = cx.layout;
        if let Some(enabled) = layout.holding(role) {
            return Ok(Some(enabled));
        }
        let name = role.name;
        if self.0.contains(&format!("{name}:mapped")) {
            return Err(Error::not_configured(format_args!(
                "this call must reach `{name}`, which another store keeps on a table of the app's; that model"
            )));
        }
        let Some(table) = layout.disabled(role).filter(|_| self.0.contains(name)) else {
            return Ok(None);
        };
        // A store that was turned off may have had its tables dropped by hand.
        Ok(cx.dialect.describe_builtin(cx.conn, &table.name).await?.map(|_| table))
    }
}
