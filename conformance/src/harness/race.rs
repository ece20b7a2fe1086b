//! Calls that race.
//!
//! Most rounds give each racer a thread, which finds a gap of any kind if it is wide enough. Every
//! third round polls the racers in turn on one task. That finds a gap where a call yields, however
//! narrow it is.

use std::ops::Deref;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::runtime::Handle;
use tokio::sync::Barrier;
use tokio::time::timeout_at;

use super::execute::timed_out;
use super::{Calls, Context, Outcome, Subject, panicked};

/// The callers in a race.
pub(crate) const RACERS: usize = 4;
/// How often a race is usually run, since one round may not overlap.
pub(crate) const ROUNDS: usize = 12;

/// Fewer than the racers, so that two of them also race within one handle.
const RACING_HANDLES: usize = 3;

/// Each round's answers, by racer. While a case iterates over them, a failure shows the calls of the
/// round that it has come to.
pub(crate) struct Rounds<T> {
    answers: Vec<Vec<T>>,
    first: usize,
    calls: Calls,
}

impl<S: Subject + ?Sized> Context<S> {
    /// Runs `run(handle, round, racer)` for [`RACERS`] racers, which start each round together.
    pub(crate) async fn race<T: Send>(
        &self,
        rounds: usize,
        run: impl AsyncFn(&Arc<S>, usize, usize) -> Outcome<T> + Sync,
    ) -> Outcome<Rounds<T>> {
        let mut handles = Vec::new();
        for racer in 0..RACERS {
            handles.push(self.handle(racer % RACING_HANDLES).await?);
        }
        // Rounds are numbered through the whole case, so that races of one round also differ.
        let first = self.rounds_run.fetch_add(rounds, Ordering::Relaxed);
        let (runtime, start) = (Handle::current(), Barrier::new(RACERS));
        let one = async |round, racer: usize| {
            let answer = AssertUnwindSafe(run(&handles[racer], round, racer)).catch_unwind().await;
            ((round, racer), answer.unwrap_or_else(|panic| Err(panicked(panic))))
        };
        let all_rounds = async |thread: usize| {
            let mut answers = Vec::new();
            // A racer that fails goes on, or the others would wait for it at the next start.
            for round in 0..rounds {
                start.wait().await;
                self.calls.enter_round(Some(first + round));
                let racers = racers_of(thread, first + round).into_iter();
                answers.extend(join_all(racers.map(|racer| one(round, racer))).await);
            }
            answers
        };
        let on_thread = |thread| {
            runtime.block_on(async { timeout_at(self.deadline, all_rounds(thread)).await })
        };
        // Blocking is harmless here: each case has a thread of its own.
        let by_thread: Vec<_> = std::thread::scope(|scope| {
            let threads =
                Vec::from_iter((0..RACERS).map(|thread| scope.spawn(move || on_thread(thread))));
            threads.into_iter().map(|thread| thread.join()).collect()
        });
        self.calls.enter_round(None);
        let mut all = Vec::new();
        for answers in by_thread {
            all.extend(answers.map_err(panicked)?.map_err(|_| timed_out(&self.profile))?);
        }
        all.sort_by_key(|(place, _)| *place);
        let mut answers: Vec<Vec<T>> = (0..rounds).map(|_| Vec::new()).collect();
        for ((round, _), answer) in all {
            answers[round]
                .push(answer.inspect_err(|_| self.calls.show_round(Some(first + round)))?);
        }
        Ok(Rounds { answers, first, calls: self.calls.clone() })
    }
}

/// The racers that `thread` polls in `round`, in order. Cases pick an odd racer out by the round's
/// number or by parity, so those rounds that share a task put each of these first and last.
fn racers_of(thread: usize, round: usize) -> Vec<usize> {
    let rotated = (0..RACERS).map(|place| (round + place) % RACERS);
    match (round % 3 == 1, thread) {
        (false, _) => vec![thread],
        (true, 0) if (round / 6).is_multiple_of(2) => rotated.collect(),
        (true, 0) => rotated.rev().collect(),
        (true, _) => Vec::new(),
    }
}

/// Has a failure show the calls of the round that `rounds` last yielded.
fn following<I: Iterator>(
    mut rounds: I,
    first: usize,
    calls: Calls,
) -> impl Iterator<Item = I::Item> {
    (first..).map_while(move |round| {
        let answers = rounds.next();
        calls.show_round(answers.is_some().then_some(round));
        answers
    })
}

impl<T> Rounds<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Vec<T>> {
        following(self.answers.iter(), self.first, self.calls.clone())
    }
}

impl<T: 'static> IntoIterator for Rounds<T> {
    type Item = Vec<T>;
    type IntoIter = Box<dyn Iterator<Item = Vec<T>>>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(following(self.answers.into_iter(), self.first, self.calls))
    }
}

impl<T> Deref for Rounds<T> {
    type Target = [Vec<T>];

    fn deref(&self) -> &[Vec<T>] {
        &self.answers
    }
}
