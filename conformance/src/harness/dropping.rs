//! Calls that are dropped half way.

use std::pin::pin;
use std::task::Poll;

use super::Outcome;

/// Polls `call` up to `polls` times, and drops it if it has not answered by then.
pub(crate) async fn drop_after<T>(polls: usize, call: impl Future<Output = T>) -> Option<T> {
    let mut call = pin!(call);
    let mut left = polls;
    std::future::poll_fn(|waker| {
        left = left.saturating_sub(1);
        match call.as_mut().poll(waker) {
            Poll::Pending if left > 0 => Poll::Pending,
            Poll::Pending => Poll::Ready(None),
            Poll::Ready(answer) => Poll::Ready(Some(answer)),
        }
    })
    .await
}

/// Runs `attempt(polls)` for 1, 2, 3… polls, until it says that its call answered in time.
pub(crate) async fn at_each_poll(mut attempt: impl AsyncFnMut(usize) -> Outcome<bool>) -> Outcome {
    let mut polls = 1;
    while !attempt(polls).await? {
        // The step grows, since a call that wakes itself in a loop needs very many polls.
        polls += if polls < 64 { 1 } else { polls };
    }
    Ok(())
}
