use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;
use storewright_roles::Shape;
use uuid::Uuid;

use super::{Budget, BudgetName, NewReservation, Period, Reservation, Reserved};
use crate::limits::NAME_BYTES;
use crate::rows::{ColumnValue, ConversionError, Record, Value};
use crate::types::ModelName;
use crate::types::keys::text_id;
use crate::{
    ByteSize, Error, Json, Key, Lifecycle, Limit, Owner, Page, PageRequest, Purge, Result, Written,
};

/// What each owner has used, and budgets that cap it.
///
/// ```
/// # use storewright::{operations::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let (meter, spent) = (Meter::new("tokens")?, Amount::new(150)?);
/// store.record_usage(&owner, NewUsage::new(meter.clone(), "call-1".parse()?, spent)).await?;
/// assert_eq!(store.usage_total(&owner, UsageQuery::new(meter)).await?, spent);
/// # Ok(()) }
/// ```
#[store_trait(Usage)]
pub trait UsageStore: Lifecycle {
    /// Records an amount.
    ///
    /// `usage.idempotent`: there is one record for each owner, meter and key. A repeat changes
    /// nothing and returns the first.
    async fn record_usage(&self, owner: &Owner, usage: NewUsage) -> Result<Written<Usage>>;

    /// The records that match `query`, oldest first.
    async fn usage(
        &self,
        owner: &Owner,
        query: UsageQuery,
        page: PageRequest,
    ) -> Result<Page<Usage>>;

    /// The sum of those records. The work grows with their number.
    ///
    /// `usage.total`: it is exact, and one above [`Amount::MAX`] is [`Error::Invalid`].
    async fn usage_total(&self, owner: &Owner, query: UsageQuery) -> Result<Amount>;

    /// Creates a budget, or changes its cap and keeps what is spent and reserved.
    async fn set_budget(&self, owner: &Owner, name: &BudgetName, cap: Amount) -> Result<Budget>;

    /// One budget.
    async fn budget(&self, owner: &Owner, name: &BudgetName) -> Result<Option<Budget>>;

    /// Deletes a budget with its reservations, and says whether there was one.
    async fn delete_budget(&self, owner: &Owner, name: &BudgetName) -> Result<bool>;

    /// Sets an amount aside before it is spent. Fails with [`Error::NotFound`] if the owner has no
    /// such budget.
    ///
    /// - `budget.cap`: it is granted only if it fits the cap with all that is spent and reserved,
    ///   across all handles.
    /// - `budget.expiry`: one that is neither settled nor released stops counting at its end.
    async fn reserve_budget(&self, owner: &Owner, reservation: NewReservation) -> Result<Reserved>;

    /// Ends a reservation with what was `spent`, or with `None` releases it. Fails with
    /// [`Error::NotFound`] if there is no such reservation.
    ///
    /// `budget.settle`: the first amount wins and is counted once. It counts in full, even above the
    /// reservation, after its expiry or after a release.
    async fn settle_reservation(
        &self,
        owner: &Owner,
        budget: &BudgetName,
        key: &Key,
        spent: Option<Amount>,
    ) -> Result<Written<Reservation>>;

    /// Removes records from before the cut-off, and returns how many. No budget changes.
    async fn purge_usage(&self, purge: Purge) -> Result<u64>;

    /// Removes reservations that have ended or expired, and did so before the cut-off. Returns how
    /// many.
    async fn purge_reservations(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's records, reservations and budgets, and returns how many.
    /// Repeat it until it returns 0.
    async fn erase_usage(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

text_id!(
    /// What is counted, such as `input_tokens` or `micro_usd`. 1 to 64 bytes.
    Meter, "meter", NAME_BYTES
);

/// A whole number of tokens, micro-units of money or the like, from 0 to 2^63 - 1.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "u64")]
pub struct Amount(u64);

/// An amount to record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewUsage {
    /// What is counted.
    pub meter: Meter,
    /// Names it within its owner and meter, such as a provider's response id.
    pub key: Key,
    /// How much.
    pub amount: Amount,
    /// The model that used it.
    pub model: Option<ModelName>,
    /// Anything else to keep with it.
    pub metadata: Option<Json>,
}

/// A recorded amount.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = usage_records)]
#[non_exhaustive]
pub struct Usage {
    /// Orders those of one instant.
    pub(crate) id: Uuid,
    /// What is counted.
    pub meter: Meter,
    /// Names it within its owner and meter.
    pub key: Key,
    /// How much.
    pub amount: Amount,
    /// The model that used it.
    pub model: Option<ModelName>,
    /// Anything else kept with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::types::json::present")]
    pub metadata: Option<Json>,
    /// When it was recorded.
    pub created_at: Timestamp,
}

impl ByteSize for Usage {
    fn byte_size(&self) -> usize {
        self.metadata.byte_size()
    }
}

/// Which of an owner's records to list or sum.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UsageQuery {
    /// Their meter.
    pub meter: Meter,
    /// Only this model's.
    pub model: Option<ModelName>,
    /// Only those recorded then.
    pub period: Period,
}

impl UsageQuery {
    /// All of one meter.
    pub fn new(meter: Meter) -> Self {
        Self { meter, model: None, period: Period::default() }
    }

    /// Sets its [`model`](Self#structfield.model).
    #[must_use]
    pub fn model(mut self, model: ModelName) -> Self {
        self.model = Some(model);
        self
    }

    /// Sets its [`period`](Self#structfield.period).
    #[must_use]
    pub fn period(mut self, period: Period) -> Self {
        self.period = period;
        self
    }
}

impl Amount {
    /// The largest that every database holds.
    pub const MAX: Self = Self(i64::MAX as u64);

    /// Checks that `amount` is at most [`MAX`](Self::MAX).
    pub fn new(amount: u64) -> Result<Self> {
        Self::total(amount.into())
    }

    /// The same for a sum, which is an error and never wraps.
    pub fn total(sum: u128) -> Result<Self> {
        let amount = u64::try_from(sum).ok().map(Self).filter(|amount| *amount <= Self::MAX);
        amount.ok_or_else(|| Error::invalid("amount", "it or its total is above 2^63 - 1"))
    }

    /// The number.
    pub fn get(self) -> u64 {
        self.0
    }
}

impl From<u32> for Amount {
    fn from(amount: u32) -> Self {
        Self(amount.into())
    }
}

impl TryFrom<u64> for Amount {
    type Error = Error;

    fn try_from(amount: u64) -> Result<Self> {
        Self::new(amount)
    }
}

impl NewUsage {
    /// An amount of no model.
    pub fn new(meter: Meter, key: Key, amount: Amount) -> Self {
        Self { meter, key, amount, model: None, metadata: None }
    }

    /// Sets its [`model`](Self#structfield.model).
    #[must_use]
    pub fn model(mut self, model: ModelName) -> Self {
        self.model = Some(model);
        self
    }

    /// Sets its [`metadata`](Self#structfield.metadata).
    #[must_use]
    pub fn metadata(mut self, metadata: Json) -> Self {
        self.metadata = Some(metadata);
        self
    }

    /// The record that a store makes of this at `now`.
    pub fn to_usage(&self, now: Timestamp) -> Usage {
        let Self { meter, key, amount, model, metadata } = self.clone();
        Usage { id: Uuid::now_v7(), meter, key, amount, model, metadata, created_at: now }
    }
}

impl ColumnValue for Amount {
    const SHAPE: Shape = u64::SHAPE;

    fn to_value(&self) -> Value {
        self.get().to_value()
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        Self::new(u64::from_value(value)?).map_err(|_| ConversionError::wrong_type())
    }
}
