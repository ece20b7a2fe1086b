use std::any::Any;
use std::error::Error as StdError;
use std::fmt;
use std::time::Duration;

use crate::runtime::{AppWrite, Effects, Lease, Settlement};
use crate::{Error, ErrorKind, FailureText};

/// Why a handler's attempt failed, and what is to become of its item.
///
/// `?` turns an error into one that retries, unless no retry could succeed: the job's payload does
/// not decode, or a [`Json`](crate::Json) is past its limits. The text becomes the item's
/// [`last_error`](crate::runtime::Item::last_error). It may quote a payload, so it is not logged.
///
/// A store's error about a full, failing or read-only disk is no fault of the item's, and spends
/// no attempt.
#[derive(Clone, Debug)]
pub struct Failure {
    text: FailureText,
    next: Next,
    effects: Effects,
}

#[derive(Clone, Copy, Debug)]
enum Next {
    Retry,
    RetryAfter(Duration),
    GiveUp,
    AwaitStorage,
    /// Its turn lost a race for one of the app's records.
    Stale,
    Stop,
    Postpone(Duration),
    /// The handler says that it was interrupted. It is retried, unless the worker confirms that.
    Interrupted {
        is_confirmed: bool,
    },
}

impl Failure {
    /// Tries again after the worker's [`retry`](super::Worker::retry) delay, while attempts last.
    pub fn retry(reason: impl fmt::Display) -> Self {
        Self { text: reason.to_string().into(), next: Next::Retry, effects: Effects::AsClaimed }
    }

    /// Tries again after exactly `delay`, such as a provider's `Retry-After`, while attempts last.
    pub fn retry_after(reason: impl fmt::Display, delay: Duration) -> Self {
        Self { next: Next::RetryAfter(delay), ..Self::retry(reason) }
    }

    /// Makes the item dead, since another attempt would fail too.
    pub fn give_up(reason: impl fmt::Display) -> Self {
        Self { next: Next::GiveUp, ..Self::retry(reason) }
    }

    /// Gives the item back because the worker is [shutting down](super::Job::shutting_down). That
    /// spends no attempt, and leaves its effects unknown.
    pub fn stopped() -> Self {
        Self { next: Next::Stop, ..Self::retry("the handler stopped") }.effects_unknown()
    }

    /// Puts the item off for `delay`, and spends no attempt. Its conversation waits for it, and its
    /// saved steps are kept. To let the conversation go on meanwhile, set a timer.
    pub fn postpone(delay: Duration) -> Self {
        Self { next: Next::Postpone(delay), ..Self::retry("the handler put its item off") }
    }

    /// Gives the turn up because it was [interrupted](super::Job::interrupted). That spends no attempt,
    /// and the next turn gets its messages with the new ones.
    pub fn interrupted() -> Self {
        let failure = Self::retry("the handler gave way, though no message had interrupted it");
        Self { next: Next::Interrupted { is_confirmed: false }, ..failure }.effects_unknown()
    }

    /// Tells later attempts that this one may have had effects, as after a send that timed out.
    /// See [`Job::effects_unknown`](super::Job::effects_unknown).
    #[must_use]
    pub fn effects_unknown(self) -> Self {
        Self { effects: Effects::Unknown, ..self }
    }

    /// Tells later attempts that none so far has had any effect. Say so only after making sure.
    #[must_use]
    pub fn no_effects(self) -> Self {
        Self { effects: Effects::None, ..self }
    }

    pub(super) fn awaits_storage(&self) -> bool {
        matches!(self.next, Next::AwaitStorage)
    }

    pub(super) fn is_stale(&self) -> bool {
        matches!(self.next, Next::Stale)
    }

    pub(super) fn is_give_up(&self) -> bool {
        matches!(self.next, Next::GiveUp)
    }

    pub(super) fn is_interruption(&self) -> bool {
        matches!(self.next, Next::Interrupted { .. })
    }

    /// The same interruption, which a new message has caused indeed.
    pub(super) fn confirmed(self) -> Self {
        Self { next: Next::Interrupted { is_confirmed: true }, ..self }
    }

    /// Whether the item goes back by design, so that nothing has failed.
    pub(super) fn is_intended(&self) -> bool {
        matches!(self.next, Next::Postpone(_) | Next::Interrupted { is_confirmed: true })
    }

    pub(super) fn is_stop(&self) -> bool {
        matches!(self.next, Next::Stop)
    }

    /// The store would not keep what a handler or a tool made, which may have had effects.
    pub(super) fn unstored(error: Error) -> Self {
        let next = match error {
            Error::Invalid(_) | Error::NotFound(_) => Some(Next::GiveUp),
            _ => error.is_stale().then_some(Next::Stale),
        };
        let said = AppWrite::cause_of(&error).map(|cause| format!("{error}: {cause}"));
        let failure = said.map_or_else(|| Self::from(error), Self::retry).effects_unknown();
        Self { next: next.unwrap_or(failure.next), ..failure }
    }

    pub(super) fn panicked(panic: &(dyn Any + Send)) -> Self {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
        Self::retry(format_args!("the handler panicked: {}", message.unwrap_or("no message")))
            .effects_unknown()
    }

    pub(super) fn settle(self, lease: Lease, usual_delay: Duration) -> Settlement {
        let settlement = match self.next {
            Next::Postpone(delay) => Settlement::release(lease, delay),
            Next::Interrupted { is_confirmed: true } => Settlement::interrupt(lease),
            Next::Retry | Next::Stale | Next::Interrupted { .. } => {
                Settlement::retry(lease, self.text, usual_delay)
            }
            Next::RetryAfter(delay) => Settlement::retry(lease, self.text, delay),
            Next::GiveUp => Settlement::give_up(lease, self.text),
            Next::AwaitStorage | Next::Stop => Settlement::release(lease, usual_delay),
        };
        settlement.with_effects(self.effects)
    }
}

/// Keeps the error's text and that of its causes.
impl<E: Into<Box<dyn StdError + Send + Sync>>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        // What caused a store's error stays out: a database may quote another owner's row.
        let chain = std::iter::successors(Some(&*error as &(dyn StdError + 'static)), |&error| {
            error.source().filter(|_| !error.is::<Error>())
        });
        let chain = Vec::from_iter(chain.take(16));
        let text = Vec::from_iter(chain.iter().map(ToString::to_string)).join(": ");
        let cause = chain.last().and_then(|cause| cause.downcast_ref::<Error>());
        match cause.and_then(Error::kind) {
            _ if cause.is_some_and(Error::is_final) => Self::give_up(text),
            Some(ErrorKind::Full | ErrorKind::Disk | ErrorKind::ReadOnly) => {
                Self { next: Next::AwaitStorage, ..Self::retry(text) }
            }
            _ => Self::retry(text),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("no history")]
    struct NoHistory(#[source] Error);

    #[test]
    fn causes_are_kept_down_to_the_stores_error() {
        let failure = Failure::from(NoHistory(Error::backend("row (hunter2) is bad")));
        assert_eq!(failure.to_string(), "no history: the storage backend failed");
    }
}
