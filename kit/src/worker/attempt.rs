//! The attempt that the running code belongs to, for libraries that cannot be handed the job.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::runtime::{ItemId, StepName};
use crate::{Digest, Error};

tokio::task_local! {
    static CURRENT: Attempt;
}

/// A handler's attempt at an item, or one step of that.
#[derive(Clone, Debug)]
pub struct Attempt {
    name: Arc<str>,
    counts: Arc<Mutex<HashMap<String, u32>>>,
    failure: Arc<Mutex<Option<Error>>>,
}

impl Attempt {
    /// The attempt of the handler that this task runs, if it runs one.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// Names the item and the step. It is the same at every attempt.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many times `what` has been [counted](Self::count) in this attempt or step.
    pub fn counted(&self, what: &str) -> u32 {
        locked(&self.counts).get(what).copied().unwrap_or(0)
    }

    /// Counts `what` once more.
    pub fn count(&self, what: &str) {
        *locked(&self.counts).entry(what.to_owned()).or_default() += 1;
    }

    /// Fails the attempt, or the step, even if it goes on to succeed.
    pub fn fail(&self, error: Error) {
        locked(&self.failure).get_or_insert(error);
    }

    pub(super) async fn of_item<T, E: From<Error>>(
        item: ItemId,
        handler: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        Self::run(item.to_string(), handler).await
    }

    /// A replay skips a saved step, so what happens inside one is counted apart.
    pub(super) async fn of_step<T, E: From<Error>>(
        (item, step): (ItemId, &StepName),
        call: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let step = Digest::of_parts(&[step.as_str()]).short();
        Self::run(format!("{item}/{step:032x}"), call).await
    }

    async fn run<T, E: From<Error>>(
        name: String,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let attempt = Self { name: name.into(), counts: Arc::default(), failure: Arc::default() };
        let output = CURRENT.scope(attempt.clone(), work).await?;
        let failure = locked(&attempt.failure).take();
        failure.map_or(Ok(output), |error| Err(error.into()))
    }
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
