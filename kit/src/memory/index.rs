//! Ordered indexes, which keep the work of a page or a claim from growing with the data.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{ByteSize, ConversationId, Owner, Page, PageBuilder, Purge, Result, Scope};

/// An ordered set of values under each key.
pub(super) struct Index<K, V>(BTreeMap<K, BTreeSet<V>>);

/// An index that can be read for one owner or for all.
pub(super) struct Scoped<K, V>(Index<(Option<Owner>, K), V>);

/// An index that can be read for one of an owner's conversations or for all of them.
pub(super) struct ByConversation<K, V>(Index<(Owner, Option<ConversationId>, K), V>);

/// Lets a table list its index entries once, for both adding and removing a row.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Add,
    Remove,
}

/// Fills `page` from the records that follow its cursor.
pub(super) fn fill<T: ByteSize, P: Serialize + DeserializeOwned>(
    mut page: PageBuilder<T, P>,
    mut records: impl Iterator<Item = (P, T)>,
) -> Result<Page<T>> {
    let _ = records.try_for_each(|(position, record)| page.offer(position, Ok(record)));
    page.finish()
}

impl<K: Ord, V: Ord + Clone> Index<K, V> {
    pub(super) fn apply(&mut self, change: Change, key: K, value: V) {
        match change {
            Change::Add => {
                self.0.entry(key).or_default().insert(value);
            }
            Change::Remove => {
                let Some(values) = self.0.get_mut(&key) else { return };
                values.remove(&value);
                if values.is_empty() {
                    self.0.remove(&key);
                }
            }
        }
    }

    /// The values under `key` in order, from the first or from just past `after`.
    pub(super) fn walk(&self, key: K, after: Option<V>) -> impl Iterator<Item = V> {
        let range = (after.map_or(Unbounded, Excluded), Unbounded);
        self.0.get(&key).map(|values| values.range(range)).into_iter().flatten().cloned()
    }

    pub(super) fn first(&self, key: K) -> Option<V> {
        self.walk(key, None).next()
    }

    pub(super) fn last(&self, key: &K) -> Option<V> {
        self.0.get(key)?.last().cloned()
    }

    pub(super) fn keys_after(&self, key: K) -> impl Iterator<Item = &K> {
        self.0.range((Excluded(key), Unbounded)).map(|(key, _)| key)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }
}

impl<K: Ord + Clone, V: Ord + Clone> Scoped<K, V> {
    pub(super) fn apply(&mut self, change: Change, owner: &Owner, key: K, value: V) {
        self.0.apply(change, (None, key.clone()), value.clone());
        self.0.apply(change, (Some(owner.clone()), key), value);
    }

    pub(super) fn walk(&self, scope: &Scope, key: K, after: Option<V>) -> impl Iterator<Item = V> {
        let owner = match scope {
            Scope::Owner(owner) => Some(owner.clone()),
            Scope::All => None,
        };
        self.0.walk((owner, key), after)
    }
}

impl<K: Ord + Clone, V: Ord + Clone> Scoped<K, (Timestamp, V)> {
    /// The values that `purge` reaches, oldest first.
    pub(super) fn reached_by(&self, purge: &Purge, key: K) -> Vec<V> {
        let old = self.walk(&purge.scope, key, None).take_while(|(at, _)| *at < purge.before);
        old.take(purge.limit.get()).map(|(_, value)| value).collect()
    }
}

impl<K: Ord + Clone, V: Ord + Clone> ByConversation<K, V> {
    pub(super) fn apply(
        &mut self,
        change: Change,
        (owner, conversation): (&Owner, &ConversationId),
        key: K,
        value: V,
    ) {
        self.0.apply(change, (owner.clone(), None, key.clone()), value.clone());
        self.0.apply(change, (owner.clone(), Some(conversation.clone()), key), value);
    }

    pub(super) fn walk(
        &self,
        owner: &Owner,
        conversation: Option<&ConversationId>,
        key: K,
        after: Option<V>,
    ) -> impl Iterator<Item = V> {
        self.0.walk((owner.clone(), conversation.cloned(), key), after)
    }
}

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self(Index::default())
    }
}

impl<K, V> Default for ByConversation<K, V> {
    fn default() -> Self {
        Self(Index::default())
    }
}
