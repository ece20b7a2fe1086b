//! Which table each role is on.

mod growth;
mod options;

use storewright_roles::{self as roles, Role};

use self::growth::Growth;
pub use self::options::Options;
use crate::sql::catalog::Catalog;
use crate::sql::dialect::Dialect;
use crate::sql::table::{Mapping, OwnedBy, Table};
use crate::sql::value::Database;
use crate::{Error, Result};

/// All that is known of a store without asking its database.
pub(crate) struct Blueprint {
    pub(crate) database: Database,
    pub(crate) options: Options,
    mappings: Vec<Mapping>,
}

/// A table for every role of the stores that are enabled.
pub(crate) struct Layout {
    versions: Table,
    others: Vec<Table>,
    pub(crate) growth: Growth,
}

impl Blueprint {
    pub(crate) fn new(
        database: Database,
        options: Options,
        mappings: Vec<Mapping>,
    ) -> Result<Self> {
        options.validate()?;
        let blueprint = Self { database, options, mappings };
        let layout = blueprint.layout(&Catalog::default())?;
        for (index, table) in layout.others.iter().enumerate() {
            if let Some(other) =
                layout.others[..index].iter().find(|other| other.name == table.name)
            {
                let (name, roles) = (&table.name.name, (other.role.name, table.role.name));
                let reason = format!("`{name}` cannot hold both {} and {}", roles.0, roles.1);
                return Err(Error::invalid("mapping", reason));
            }
        }
        Ok(blueprint)
    }

    pub(crate) fn dialect(&self) -> &'static dyn Dialect {
        self.database.dialect()
    }

    /// The tables, with what `catalog` knows of the mapped ones.
    pub(crate) fn layout(&self, catalog: &Catalog) -> Result<Layout> {
        let builtin = |role: &'static Role| {
            Table::builtin(self.dialect(), role, self.options.table(role.name))
        };
        let table = |role: &&'static Role| {
            let Some(mapping) = self.mappings.iter().find(|mapping| mapping.role == role.name)
            else {
                return Ok(builtin(role));
            };
            let parent = match &mapping.owner {
                OwnedBy::Parent { table, .. } => catalog.table(table),
                _ => None,
            };
            Table::mapped(self.dialect(), role, mapping, catalog.table(&mapping.table), parent)
        };
        let enabled =
            |role: &Role| role.feature().is_none_or(|it| self.options.features.contains(&it));
        let others =
            roles::ALL.iter().filter(|role| role.name != roles::VERSIONS.name && enabled(role));
        Ok(Layout {
            growth: Growth::new(self.dialect()),
            versions: builtin(&roles::VERSIONS),
            others: others.map(table).collect::<Result<_>>()?,
        })
    }
}

impl Layout {
    pub(crate) fn table(&self, role: &Role) -> &Table {
        self.enabled(role).unwrap_or(&self.versions)
    }

    /// The table of a role whose store may not be enabled.
    pub(crate) fn enabled(&self, role: &Role) -> Option<&Table> {
        self.others.iter().find(|table| table.role.name == role.name)
    }

    /// In the order that they are created.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &Table> {
        std::iter::once(&self.versions).chain(&self.others)
    }
}
