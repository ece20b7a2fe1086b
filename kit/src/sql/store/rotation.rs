//! Remembers whose turn it is in each queue. It is a hint of this process's, so claims need no shared row.

use std::collections::HashMap;
use std::sync::Mutex;

use super::waiting::locked;
use crate::runtime::{Direction, QueueName};

/// For each queue, the line that its last claim ended in. That is empty if the claim took all there was.
#[derive(Default)]
pub(crate) struct Rotation(Mutex<HashMap<(Direction, QueueName), String>>);

impl Rotation {
    pub(crate) fn last(&self, direction: Direction, queue: &QueueName) -> String {
        locked(&self.0).get(&(direction, queue.clone())).cloned().unwrap_or_default()
    }

    pub(crate) fn set(&self, direction: Direction, queue: &QueueName, line: String) {
        let (mut all, queue) = (locked(&self.0), (direction, queue.clone()));
        if line.is_empty() {
            all.remove(&queue)
        } else {
            all.insert(queue, line)
        };
    }
}
