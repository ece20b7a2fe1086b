//! Remembers, for each queue, an instant that none of its lanes is due before. See `queues/horizon.rs`.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use jiff::Timestamp;

use super::waiting::locked;
use crate::runtime::{Direction, QueueName};

#[derive(Default)]
pub(crate) struct Horizons(Mutex<HashMap<(Direction, QueueName), Horizon>>);

#[derive(Clone, Copy)]
pub(crate) struct Horizon {
    /// No lane's `available_at` is earlier, or ever will be.
    pub(crate) at: Option<Timestamp>,
    pub(crate) mark: Option<Mark>,
    pub(crate) moved: Instant,
    /// When it was last worked out from the start of the index.
    pub(crate) checked: Instant,
}

/// A transaction, and an instant before it got its id.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) transaction: i64,
    pub(crate) at: Timestamp,
}

impl Horizons {
    pub(crate) fn with<T>(
        &self,
        direction: Direction,
        queue: &QueueName,
        work: impl FnOnce(&mut Horizon) -> T,
    ) -> T {
        let new =
            || Horizon { at: None, mark: None, moved: Instant::now(), checked: Instant::now() };
        work(locked(&self.0).entry((direction, queue.clone())).or_insert_with(new))
    }
}
