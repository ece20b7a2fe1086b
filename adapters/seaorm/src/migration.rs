//! The built-in schema for the app's own `Migrator`.

use sea_orm::sea_query::{Order, Query};
use sea_orm::{ConnectionTrait, DbErr, FromQueryResult as _};
use sea_orm_migration::{
    MigrationName, MigrationTrait, MigratorTrait, SchemaManager, seaql_migrations,
};
use storewright::__private::{Database, Derived, derived, roles};
use storewright::sql::{Migration, Options};
use storewright::{Error, Result, async_trait};

use crate::driver::database_of;

/// What `migrate` does for the store `S`, to add to the list of a `MigratorTrait`.
///
/// A store set up this way works without `migrate`. Pass the store's own `options`. A later
/// release only adds to the list; other options can shorten it, so use [`applied_migrations`] too.
/// Mistakes in the options or the mapping fail the first migration.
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

/// The migrations that `M` has applied, for its `MigratorTrait::get_migration_models`.
///
/// SeaORM runs none of an app's migrations once an applied one is missing from the list. This leaves
/// out the store's own that [`migrations`] no longer lists, because a feature was turned off or the
/// embedder changed. They stay recorded, so they count as applied if they come back.
pub async fn applied_migrations<M: MigratorTrait + ?Sized>(
    db: &impl ConnectionTrait,
) -> Result<Vec<seaql_migrations::Model>, DbErr> {
    use seaql_migrations::Column;

    M::install(db).await?;
    let mut query = Query::select();
    query.from(M::migration_table_name()).columns([Column::Version, Column::AppliedAt]);
    query.order_by(Column::Version, Order::Asc);
    let rows = db.query_all(&query).await?;
    let applied = rows.iter().map(|row| seaql_migrations::Model::from_query_result(row, ""));
    let mut applied = applied.collect::<Result<Vec<_>, _>>()?;
    let listed = M::migrations();
    let listed = Vec::from_iter(listed.iter().map(|step| step.name()));
    // Each store's list has one for its table of versions, and that shows its prefix.
    let prefixes =
        Vec::from_iter(listed.iter().filter_map(|name| name.strip_suffix("versions_v1")));
    let is_ours = |name: &str| {
        prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix)).any(|rest| {
            let role = rest.rsplit_once('_').map(|(role, _)| role);
            rest == "pgvector" || roles::ALL.iter().any(|known| Some(known.name) == role)
        })
    };
    applied.retain(|row| listed.contains(&&*row.version) || !is_ours(&row.version));
    Ok(applied)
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
