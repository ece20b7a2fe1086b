//! Tells the workers of this process that a queue has work.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Wakes one worker. It must return at once.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// Those who wait for each topic `K`.
pub(crate) struct Bell<K>(Mutex<BTreeMap<K, Vec<Wake>>>);

/// A waiter hears its topic until this is dropped.
pub(crate) struct Subscription<'b, K: Ord>(&'b Bell<K>, K, Wake);

impl<K: Ord> Bell<K> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub(crate) fn ring(&self, topic: &K) {
        self.waiters().get(topic).into_iter().flatten().for_each(|wake| wake());
    }

    pub(crate) fn subscribe(&self, topic: K, wake: Wake) -> Subscription<'_, K>
    where
        K: Clone,
    {
        self.waiters().entry(topic.clone()).or_default().push(wake.clone());
        Subscription(self, topic, wake)
    }

    fn waiters(&self) -> MutexGuard<'_, BTreeMap<K, Vec<Wake>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Ord> Default for Bell<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Ord> Drop for Subscription<'_, K> {
    fn drop(&mut self) {
        let Self(bell, topic, own) = self;
        let mut all = bell.waiters();
        if let Some(waiters) = all.get_mut(topic) {
            waiters.retain(|wake| !Arc::ptr_eq(wake, own));
            if waiters.is_empty() {
                all.remove(topic);
            }
        }
    }
}
