//! Calls that race, and calls that are dropped half way.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::Barrier;
use tokio::time::timeout_at;

use super::execute::timed_out;
use super::{Context, Outcome, Subject, panicked};

/// The threads in a race.
pub(crate) const RACERS: usize = 4;
/// How often a race is usually run, since one round may not overlap.
pub(crate) const ROUNDS: usize = 12;

/// Fewer than the racers, so that two of them also race within one handle.
const RACING_HANDLES: usize = 3;

impl<S: Subject + ?Sized> Context<S> {
    /// Runs `run(handle, round, racer)` on [`RACERS`] threads, which start each round together.
    /// Returns each round's answers, by racer.
    pub(crate) async fn race<T: Send>(
        &self,
        rounds: usize,
        run: impl AsyncFn(&Arc<S>, usize, usize) -> Outcome<T> + Sync,
    ) -> Outcome<Vec<Vec<T>>> {
        let mut handles = Vec::new();
        for racer in 0..RACERS {
            handles.push(self.handle(racer % RACING_HANDLES).await?);
        }
        let (runtime, start) = (Handle::current(), Barrier::new(RACERS));
        let all_rounds = async |racer: usize| {
            let mut answers = Vec::new();
            // A racer that fails goes on, or the others would wait for it at the next start.
            for round in 0..rounds {
                start.wait().await;
                let answer = AssertUnwindSafe(run(&handles[racer], round, racer)).catch_unwind();
                answers.push(answer.await.unwrap_or_else(|panic| Err(panicked(panic))));
            }
            answers
        };
        let on_thread =
            |racer| runtime.block_on(async { timeout_at(self.deadline, all_rounds(racer)).await });
        // Blocking is harmless here: each case has a thread of its own.
        let by_racer: Vec<_> = std::thread::scope(|scope| {
            let spawn = |racer| scope.spawn(move || on_thread(racer));
            let threads: Vec<_> = (0..RACERS).map(spawn).collect();
            threads.into_iter().map(|thread| thread.join()).collect()
        });
        let mut by_round: Vec<Vec<T>> = (0..rounds).map(|_| Vec::new()).collect();
        for answers in by_racer {
            let answers = answers.map_err(panicked)?.map_err(|_| timed_out(&self.profile))?;
            for (round, answer) in by_round.iter_mut().zip(answers) {
                round.push(answer?);
            }
        }
        Ok(by_round)
    }
}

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
