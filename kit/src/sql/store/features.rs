//! Which optional stores a SQL store has, and how a derived one has them in the app's transaction.
//!
//! They are implemented on [`Storage`], not on [`SqlStore`], since a derived store dereferences to
//! that and would then have the methods of them all.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use storewright_roles::TableDef;

use super::SqlStore;
use crate::backend::Storage;
use crate::runtime::forward::{Forward, Offers};
use crate::{Error, Feature};

/// The derived store `S` inside the app's transaction `'c`. It has the same traits as `S`.
pub struct Within<'c, S>(SqlStore<'c>, PhantomData<fn() -> S>);

impl SqlStore<'_> {
    pub(crate) fn is_enabled(&self, feature: Feature) -> bool {
        self.core.blueprint.options.features.contains(&feature)
    }
}

/// The error for a call that needs `table`, whose store is not turned on.
pub(crate) fn not_enabled(table: &TableDef) -> Error {
    Error::not_configured(match table.feature() {
        Some(feature) => format!("the `{feature}` store (`Options::enable(Feature::{feature:?})`)"),
        None => format!(
            "the model of `{}` (`#[storewright(records(…))]` on a derived store)",
            table.name
        ),
    })
}

impl<'c, S> From<SqlStore<'c>> for Within<'c, S> {
    fn from(store: SqlStore<'c>) -> Self {
        Self(store, PhantomData)
    }
}

impl<'c, S> Deref for Within<'c, S> {
    type Target = SqlStore<'c>;
    fn deref(&self) -> &SqlStore<'c> {
        &self.0
    }
}

impl<'c, S> Forward for Within<'c, S> {
    type Target = SqlStore<'c>;
    fn forward(&self) -> &SqlStore<'c> {
        &self.0
    }
}

impl<'c, S: Offers<F>, F> Offers<F> for Within<'c, S> {
    type Store = dyn Storage + 'c;
    fn offered(&self) -> &Self::Store {
        &self.0
    }
}

impl<S> Clone for Within<'_, S> {
    fn clone(&self) -> Self {
        self.0.clone().into()
    }
}

impl<S> fmt::Debug for Within<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Within").field(&self.0).finish()
    }
}
