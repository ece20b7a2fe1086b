use std::time::Duration;

use super::Backoff;
use crate::runtime::{Direction, QueueName, WorkerName};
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
        Ok(())
    }

    pub fn name(&self) -> Result<WorkerName> {
        self.name.clone().map_or_else(|| format!("pid-{}", std::process::id()).try_into(), Ok)
    }
}
