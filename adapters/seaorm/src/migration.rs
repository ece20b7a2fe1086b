//! The built-in schema for the app's own `Migrator`.

use sea_orm::{ConnectionTrait, DbErr};
use sea_orm_migration::{MigrationName, MigrationTrait, SchemaManager};
use storewright::__private::{Database, Derived, derived};
use storewright::sql::{Migration, Options};
use storewright::{Error, Result, async_trait};

use crate::driver::database_of;

/// What `migrate` does for the store `S`, to add to the list of a `MigratorTrait`.
///
/// A store set up this way works without `migrate`. Pass the store's own `options`. A later
/// release only adds to the list. Mistakes in the options or the mapping fail the first migration.
pub fn migrations<S: Derived>(options: Options) -> Vec<Box<dyn MigrationTrait>> {
    let step = |name| -> Box<dyn MigrationTrait> {
        Box::new(Step { name, options: options.clone(), all: derived::migrations::<S> })
    };
    // The names are the same on every database.
    match derived::migrations::<S>(Database::Postgres, options.clone()) {
        Ok(all) => all.into_iter().map(|migration| step(migration.name)).collect(),
        Err(_) => vec![step("storewright".to_owned())],
    }
}

struct Step {
    name: String,
    options: Options,
    all: fn(Database, Options) -> Result<Vec<Migration>>,
}

impl Step {
    async fn run(
        &self,
        manager: &SchemaManager<'_>,
        pick: fn(Migration) -> Vec<String>,
    ) -> Result<(), DbErr> {
        let refused = |error: Error| DbErr::Migration(error.to_string());
        let database = database_of(manager.get_database_backend()).map_err(refused)?;
        let all = (self.all)(database, self.options.clone()).map_err(refused)?;
        for statement in
            all.into_iter().filter(|migration| migration.name == self.name).flat_map(pick)
        {
            manager.get_connection().execute_unprepared(&statement).await?;
        }
        Ok(())
    }
}

impl MigrationName for Step {
    fn name(&self) -> &str {
        &self.name
    }
}

#[async_trait]
impl MigrationTrait for Step {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        self.run(manager, |migration| migration.up).await
    }

    async fn down(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        self.run(manager, |migration| migration.down).await
    }
}
