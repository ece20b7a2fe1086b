//! The way from a derived store to the optional stores that it lists.
//!
//! Their protocol is implemented on [`Optional`], not on [`SqlStore`], since a derived store
//! dereferences to that and would then have the methods of them all.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use async_trait::async_trait;

use super::SqlStore;
use crate::contract::{Fencing, Forward, Offers};
use crate::{Error, Feature, Lifecycle, Result};

/// A [`SqlStore`], seen as every optional store.
pub type Optional<'c> = dyn AsSql<'c> + 'c;

/// Only [`SqlStore`] implements this.
pub trait AsSql<'c>: Send + Sync {
    /// The store.
    fn as_sql(&self) -> &SqlStore<'c>;
}

/// The derived store `S` inside the app's transaction `'c`. It has the same traits as `S`.
pub struct Within<'c, S>(SqlStore<'c>, PhantomData<fn() -> S>);

impl<'c> AsSql<'c> for SqlStore<'c> {
    fn as_sql(&self) -> &Self {
        self
    }
}

impl SqlStore<'_> {
    pub(crate) fn is_enabled(&self, feature: Feature) -> bool {
        self.core.blueprint.options.features.contains(&feature)
    }
}

impl<'c> Optional<'c> {
    /// The store, if it has the tables of `feature`.
    pub(crate) fn with(&self, feature: Feature) -> Result<&SqlStore<'c>> {
        let store = self.as_sql();
        if !store.is_enabled(feature) {
            let how = format!("`Options::enable(Feature::{feature:?})`");
            return Err(Error::not_configured(format_args!("the `{feature}` store ({how})")));
        }
        Ok(store)
    }
}

#[async_trait]
impl Lifecycle for Optional<'_> {
    async fn close(&self) {
        self.as_sql().close().await;
    }

    fn offer_fenced(&self, request: &mut Fencing<'_>) {
        self.as_sql().offer_fenced(request);
    }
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
    type Store = Optional<'c>;
    fn offered(&self) -> &Optional<'c> {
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
