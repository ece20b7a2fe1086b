use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::EntryRow;
use crate::limits::KEY_BYTES;
use crate::rows::Record;
use crate::types::keys::text_id;
use crate::{
    ByteSize, Json, Key, Lifecycle, Limit, Owner, Page, PageRequest, Purge, Result, Revised,
    Revision, time_after,
};

/// Scratch values that the steps of one execution share.
///
/// - `blackboard.scope`: an entry is invisible to every other execution.
/// - `blackboard.expiry`: from its expiry on, every call treats an entry as missing. It is spared
///   while its execution is a run that has an open or dead item, a pending approval or a checkpoint.
///
/// ```
/// # use storewright::{knowledge::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let (execution, key) = ("run-7".parse()?, Key::new("pages-read")?);
/// store.put_entry(&owner, &execution, NewEntry::new(key.clone(), Json::new(3)?)).await?;
/// let entry = store.entry(&owner, &execution, &key).await?;
/// assert_eq!(entry.map(|entry| entry.value), Some(Json::new(3)?));
/// # Ok(()) }
/// ```
#[store_trait(Blackboard)]
pub trait BlackboardStore: Lifecycle {
    /// Sets a key's value and expiry, whatever it held.
    async fn put_entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        entry: NewEntry,
    ) -> Result<Entry>;

    /// The same, but only if the key is at `expected`, or with `None` only if it is missing.
    ///
    /// `blackboard.revision`: of the writers that expect one revision exactly one wins, and the
    /// others learn the current one.
    async fn put_entry_if(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        entry: NewEntry,
        expected: Option<Revision>,
    ) -> Result<Revised<Entry>>;

    /// One entry.
    async fn entry(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        key: &Key,
    ) -> Result<Option<Entry>>;

    /// An execution's entries, in the order that they were first put.
    async fn entries(
        &self,
        owner: &Owner,
        execution: &ExecutionId,
        page: PageRequest,
    ) -> Result<Page<Entry>>;

    /// Removes an entry, and says whether there was one.
    async fn delete_entry(&self, owner: &Owner, execution: &ExecutionId, key: &Key)
    -> Result<bool>;

    /// Removes all of an execution's entries.
    async fn clear_entries(&self, owner: &Owner, execution: &ExecutionId) -> Result<()>;

    /// Removes entries that have expired, and did so before the cut-off. Returns how many.
    async fn purge_entries(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's entries. Repeat it until it returns 0.
    async fn erase_blackboard(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

text_id!(
    /// The piece of work that a blackboard belongs to, such as a run. 1 to 512 bytes.
    ExecutionId, "execution", KEY_BYTES
);

/// A value to put on a blackboard.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewEntry {
    /// Its name within the execution.
    pub key: Key,
    /// The value.
    pub value: Json,
    /// How long it lasts from this write.
    pub lifetime: Duration,
}

/// A value on a blackboard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = blackboard, part_of = EntryRow)]
#[non_exhaustive]
pub struct Entry {
    /// Its name within the execution.
    pub key: Key,
    /// The value.
    pub value: Json,
    /// Changes with every write.
    #[record(revision)]
    pub revision: Revision,
    /// When it was last written.
    pub updated_at: Timestamp,
    /// From this instant on it is gone.
    pub expires_at: Timestamp,
}

impl NewEntry {
    /// An entry that lasts 24 hours.
    pub fn new(key: Key, value: Json) -> Self {
        Self { key, value, lifetime: Duration::from_hours(24) }
    }

    /// Sets how long it lasts.
    #[must_use]
    pub fn lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = lifetime;
        self
    }

    /// What a store makes of this at `now`, where the key's live entry is at `current`.
    pub fn to_entry(&self, current: Option<Revision>, now: Timestamp) -> Entry {
        Entry {
            key: self.key.clone(),
            value: self.value.clone(),
            revision: current.map_or_else(Revision::first, Revision::next),
            updated_at: now,
            expires_at: time_after(now, self.lifetime),
        }
    }
}

impl Entry {
    /// Whether it has not expired by `now`.
    pub(crate) fn is_live(&self, now: Timestamp) -> bool {
        now < self.expires_at
    }
}

impl ByteSize for Entry {
    fn byte_size(&self) -> usize {
        self.value.byte_size()
    }
}
