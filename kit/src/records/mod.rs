//! A typed store for one of the app's own models. Start at [`RecordStore`].

mod store;
mod writes;

use async_trait::async_trait;

pub(crate) use self::writes::apply_in_turn;
pub use crate::rows::{Listing, Model};
use crate::{Lifecycle, Limit, Owner, Page, PageRequest, Purge, Result, Written};

/// The records of one of the app's models, each under a key of its owner's.
///
/// A record's own owner field must name the `owner` of the call that writes it.
///
/// ```
/// use storewright::prelude::*;
/// use storewright::records::{Model, RecordStore, Swapped};
///
/// /// Changes a record, and tries again whenever another writer got there first.
/// async fn edit<T: Model>(
///     records: &dyn RecordStore<T>,
///     owner: &Owner,
///     key: &T::Key,
///     change: impl Fn(T) -> T,
/// ) -> storewright::Result<Option<T>> {
///     let mut current = records.get(owner, key).await?;
///     while let Some(seen) = current {
///         match records.update(owner, &seen, change(seen.clone())).await? {
///             Swapped::Applied(stored) => return Ok(Some(stored)),
///             Swapped::Stale(now) => current = now,
///         }
///     }
///     Ok(None)
/// }
/// ```
#[async_trait]
pub trait RecordStore<T: Model>: Send + Sync {
    /// Stores `record`, and returns it with whatever the database filled in.
    ///
    /// `record.idempotent`: there is one for each owner and key. A repeat changes nothing and
    /// returns the first.
    async fn create(&self, owner: &Owner, record: T) -> Result<Written<T>>;

    /// One record.
    async fn get(&self, owner: &Owner, key: &T::Key) -> Result<Option<T>>;

    /// Replaces a record with `next`, which has the same key.
    ///
    /// `record.swap`: it does so only if the stored record still equals `seen`, so of two writers
    /// that saw the same record, one wins. Fields that the database fills are not compared.
    async fn update(&self, owner: &Owner, seen: &T, next: T) -> Result<Swapped<T>>;

    /// One page of an owner's records.
    ///
    /// `record.listing`: it has exactly those that `listing` names, in its order.
    async fn page(&self, owner: &Owner, listing: Listing<T>, page: PageRequest) -> Result<Page<T>>;

    /// Removes a record, and says whether there was one.
    async fn delete(&self, owner: &Owner, key: &T::Key) -> Result<bool>;

    /// Removes records whose `purge_by` field is before the cut-off, and returns how many. Without
    /// such a field it is [`Error::NotConfigured`](crate::Error::NotConfigured).
    async fn purge(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's records, and returns how many. Repeat it until it returns
    /// 0. The runtime store's erasure of an owner does this too.
    async fn erase(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

/// The answer to an update that names the record which it expects.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the update may have been refused"]
pub enum Swapped<T> {
    /// The record was as expected, and this is what is stored now.
    Applied(T),
    /// It was not, and nothing changed. This is the current one, or `None` if there is no record.
    Stale(Option<T>),
}

/// A store that keeps records of the model `T`.
///
/// A derived store has this for each model in its `records(…)`, and the memory store for all.
///
/// ```
/// use storewright::prelude::*;
/// use storewright::records::{HasRecords, Model};
///
/// async fn has<T: Model>(store: &impl HasRecords<T>, owner: &Owner, key: &T::Key) -> storewright::Result<bool> {
///     Ok(store.records::<T>().get(owner, key).await?.is_some())
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` keeps no records of `{T}`",
    note = "a derived store lists its models, as in `#[storewright(records(note::Model))]`"
)]
pub trait HasRecords<T: Model>: Lifecycle {
    /// Those records. [`RecordsExt::records`] is the usual way to ask.
    fn record_store(&self) -> Box<dyn RecordStore<T> + '_>;
}

/// Picks one model's records from a store. See [`HasRecords`] for an example.
pub trait RecordsExt: Lifecycle {
    /// The records of the model `T`.
    fn records<T: Model>(&self) -> Box<dyn RecordStore<T> + '_>
    where
        Self: HasRecords<T>,
    {
        self.record_store()
    }
}

impl<S: Lifecycle + ?Sized> RecordsExt for S {}

impl<T> Swapped<T> {
    /// Whether this call made the update.
    pub fn is_applied(&self) -> bool {
        matches!(self, Self::Applied(_))
    }

    /// What is stored now, or [`Error::Conflict`](crate::Error::Conflict) for a caller that does not
    /// try again.
    pub fn into_result(self) -> Result<T> {
        match self {
            Self::Applied(stored) => Ok(stored),
            Self::Stale(_) => {
                Err(crate::Error::conflict("the record has changed since it was read"))
            }
        }
    }
}
