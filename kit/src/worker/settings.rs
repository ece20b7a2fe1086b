use std::time::Duration;

use super::Backoff;
use crate::runtime::{Debounce, Direction, Extension, QueueName, WorkerName};
use crate::{Error, Limit, Result};

/// What the methods of [`Worker`](super::Worker) set.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub direction: Direction,
    pub queue: QueueName,
    pub name: Option<WorkerName>,
    pub concurrency: usize,
    pub batch: Option<Limit>,
    pub pipeline: usize,
    pub lease: Duration,
    pub retry: Backoff,
    pub poll: Backoff,
    pub grace: Duration,
    pub timeout: Duration,
    pub per_owner: Option<u16>,
    pub debounce: Option<Debounce>,
    /// How long a handler may go on after a new message, if one interrupts it.
    pub interrupt_grace: Option<Duration>,
}

impl Settings {
    pub fn new(direction: Direction, queue: QueueName) -> Self {
        Self {
            direction,
            queue,
            name: None,
            concurrency: 16,
            batch: None,
            pipeline: 4,
            lease: Duration::from_secs(30),
            retry: Backoff::new(Duration::from_secs(1), Duration::from_mins(5)),
            poll: Backoff::new(Duration::from_millis(10), Duration::from_secs(1)),
            grace: Duration::from_secs(20),
            timeout: Duration::from_mins(30),
            per_owner: None,
            debounce: None,
            interrupt_grace: None,
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.concurrency == 0 {
            return Err(Error::invalid("concurrency", "must be at least 1"));
        }
        if self.pipeline == 0 {
            return Err(Error::invalid("pipeline", "must be at least 1"));
        }
        if !(Duration::from_millis(10)..=Duration::from_hours(24)).contains(&self.lease) {
            return Err(Error::invalid("lease", "must be 10 milliseconds to 24 hours"));
        }
        if self.timeout.is_zero() {
            return Err(Error::invalid("timeout", "must be longer than zero"));
        }
        if self.poll.is_zero() {
            return Err(Error::invalid("poll", "its delays must be longer than zero"));
        }
        if self.per_owner == Some(0) {
            return Err(Error::invalid("per_owner", "must be at least 1"));
        }
        if self.has_bursts() && self.direction == Direction::Outbound {
            return Err(Error::invalid(
                "worker",
                "only an inbound one can debounce or be interrupted",
            ));
        }
        Ok(())
    }

    /// Whether a turn gets the messages that wait behind its own.
    pub fn has_bursts(&self) -> bool {
        self.debounce.is_some() || self.interrupt_grace.is_some()
    }

    /// What the store must support.
    pub fn extensions(&self) -> impl Iterator<Item = Extension> + use<> {
        let needed = [
            self.per_owner.map(|_| Extension::Fairness),
            self.debounce.map(|_| Extension::Debounce),
            self.interrupt_grace.map(|_| Extension::Interrupts),
        ];
        needed.into_iter().flatten()
    }

    pub fn name(&self) -> Result<WorkerName> {
        self.name.clone().map_or_else(|| format!("pid-{}", std::process::id()).try_into(), Ok)
    }
}
