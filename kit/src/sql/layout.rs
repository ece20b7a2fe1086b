//! Which table each role is on.

use storewright_roles::{self as roles, Role};

use super::dialect::Dialect;
use super::growth::Growth;
use super::mapping::{Mapping, OwnedBy};
use super::primitives::vector_migrations;
use super::schema::Catalog;
use super::table::Table;
use super::{Database, Migration, Options};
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
    /// What an embedder needs beyond the tables.
    pub(crate) for_search: Vec<Migration>,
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
        let layout = Layout {
            for_search: Vec::new(),
            growth: Growth::new(self.dialect()),
            versions: builtin(&roles::VERSIONS),
            others: others.map(table).collect::<Result<_>>()?,
        };
        Ok(Layout {
            for_search: vector_migrations(self.dialect(), &layout, &self.options),
            ..layout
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
