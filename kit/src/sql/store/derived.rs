//! How a derived store is built, whatever its ORM.

use std::sync::Arc;

pub use super::connecting::*;
use super::{Borrowed, Core, Link, Pooled, SqlStore, operation};
use crate::runtime::fence::Fencing;
use crate::sql::conn::{Conn, Driver};
use crate::sql::layout::{Blueprint, Options};
use crate::sql::query::Context;
use crate::sql::schema;
use crate::sql::schema::Migration;
use crate::sql::table::Mapping;
use crate::sql::value::Database;
use crate::{Error, Feature, Result};

/// A struct with `#[derive(Store)]`.
pub trait Derived {
    /// The optional stores that it lists, or `None` if it has every trait and options enable them.
    const FEATURES: Option<&'static [Feature]>;

    /// Its models on `database`, unless one has a type that the ORM cannot use there.
    fn mappings(database: Database) -> Option<Vec<Mapping>>;
}

/// A struct with `#[derive(Table)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not mapped to a role",
    note = "add the adapter's `#[derive(Table)]` to it"
)]
pub trait HasRole {
    /// Its role, unless the derive has reported a mistake in it.
    const ROLE: Option<&'static str>;
}

/// Whether `M` may stand for `role`.
pub const fn has_role<M: HasRole>(role: &str) -> bool {
    match M::ROLE {
        Some(own) => own.as_bytes().eq_ignore_ascii_case(role.as_bytes()),
        None => true,
    }
}

/// Who closes a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolOwner {
    /// The app, which passed it in.
    App,
    /// The last store on it.
    Store,
}

/// The store `S` on `driver`.
pub fn open<S: Derived>(
    driver: Box<dyn Driver>,
    owner: PoolOwner,
    options: Options,
) -> Result<SqlStore<'static>> {
    let blueprint = blueprint::<S>(driver.database(), options)?;
    Ok(Core::on(Arc::new(blueprint), Arc::new(Pooled::new(driver, owner == PoolOwner::Store))))
}

/// The store `S` on a pool made for it, once the database has answered.
pub async fn connect<S: Derived>(
    driver: Box<dyn Driver>,
    options: Options,
) -> Result<SqlStore<'static>> {
    let store = open::<S>(driver, PoolOwner::Store, options)?;
    ping(&store).await?;
    Ok(store)
}

async fn ping(store: &SqlStore<'_>) -> Result<()> {
    async fn select_one(cx: &mut Context<'_>) -> Result<()> {
        Ok(cx.conn.script("SELECT 1").await?)
    }
    operation!(store.first_cell().unverified_call("connect")?, Autocommit, |cx| select_one(cx))
}

/// Another store with the pool and tables of `store`, which closes on its own.
pub fn handle(store: &SqlStore<'_>) -> Result<SqlStore<'static>> {
    store.core.pool.join()?;
    let handle = Core::on(store.core.blueprint.clone(), store.core.pool.clone());
    for (own, known) in handle.core.cells.iter().zip(&store.core.cells) {
        own.set_layout(known.layout());
    }
    Ok(handle)
}

/// `store`, running its calls on `conn`, which is in a transaction.
pub fn within<'c>(store: &SqlStore<'_>, conn: Box<dyn Conn + 'c>) -> SqlStore<'c> {
    let link = Link::Within(Arc::new(Borrowed::new(store.database(), conn)));
    SqlStore { core: store.core.clone(), link, fence: store.fence() }
}

/// Offers a worker a fenced copy of the derived struct that `wrap` makes of `store`.
pub fn offer_fenced<S: 'static>(
    store: &SqlStore<'_>,
    wrap: fn(SqlStore<'static>) -> S,
    request: &mut Fencing<'_>,
) {
    if let Some(copy) = store.fenced(Some(request.fence())) {
        request.offer(|| wrap(copy.clone()));
    }
}

/// The migrations of the store `S`, with no pool at hand.
pub fn migrations<S: Derived>(database: Database, options: Options) -> Result<Vec<Migration>> {
    schema::migrations(&blueprint::<S>(database, options)?)
}

fn blueprint<S: Derived>(database: Database, mut options: Options) -> Result<Blueprint> {
    if let Some(listed) = S::FEATURES {
        if let Some(feature) = options.features.iter().find(|feature| !listed.contains(feature)) {
            let reason = format_args!("a derived store enables one with `features({feature})`");
            return Err(Error::invalid("options", reason));
        }
        options.features.extend(listed);
    }
    let mappings = S::mappings(database).ok_or_else(|| {
        Error::invalid(
            "mapping",
            format_args!("a model has a type that does not work on {database}"),
        )
    })?;
    Blueprint::new(database, options, mappings)
}
