//! Cuts a failing sequence down. Proptest's own loop cannot await, and drops one step at a time.

use tokio::time::{Instant, timeout};

use super::generate::Drawn;
use super::step::Step;
use super::trial::{self, Difference};
use crate::cases::runtime::Cx;

/// How many steps shrinking may run in all. A bound in time would not give the same result twice.
const MOST_STEPS: usize = 6_000;

struct Shrinker<'a> {
    cx: &'a Cx,
    steps: Vec<Drawn>,
    smallest: Difference,
    steps_left: usize,
}

pub(super) fn current(steps: &[Drawn]) -> Vec<Step> {
    steps.iter().map(|step| step.current()).collect()
}

/// The smallest difference that is found, and whether the case's timeout cut the search short.
pub(super) async fn shrink(cx: &Cx, steps: Vec<Drawn>, found: Difference) -> (Difference, bool) {
    let mut shrinker = Shrinker { cx, steps, smallest: found, steps_left: MOST_STEPS };
    let left = cx.deadline.saturating_duration_since(Instant::now());
    let ended = timeout(left * 3 / 4, async {
        shrinker.drop_steps().await;
        shrinker.simplify_steps().await;
        shrinker.drop_steps().await;
    })
    .await;
    (shrinker.smallest, ended.is_err())
}

impl Shrinker<'_> {
    /// Tries without each half of the steps, then each quarter, down to each one.
    async fn drop_steps(&mut self) {
        self.steps.truncate(self.smallest.steps);
        let mut length = self.steps.len().div_ceil(2);
        while length > 0 {
            let (before, mut start) = (self.steps.len(), 0);
            while start < self.steps.len() {
                let cut = start..self.steps.len().min(start + length);
                let mut rest = current(&self.steps);
                rest.drain(cut.clone());
                if self.fails(&rest).await {
                    self.steps.drain(cut);
                    self.steps.truncate(self.smallest.steps);
                } else {
                    start = cut.end;
                }
            }
            if length > 1 || self.steps.len() == before {
                length /= 2;
            }
        }
    }

    async fn simplify_steps(&mut self) {
        let mut failing = current(&self.steps);
        for index in 0..self.steps.len() {
            let mut changed = self.steps[index].simplify();
            while changed {
                let mut simpler = failing.clone();
                simpler[index] = self.steps[index].current();
                changed = if self.fails(&simpler).await {
                    failing = simpler;
                    self.steps[index].simplify()
                } else {
                    self.steps[index].complicate()
                };
            }
            // An exhausted value tree can end on a value that passes, so that one is not kept.
            self.steps[index] = Box::new(proptest::strategy::Just(failing[index].clone()));
        }
    }

    /// A fixture that fails here must not hide the difference that was found.
    async fn fails(&mut self, steps: &[Step]) -> bool {
        let Some(steps_left) = self.steps_left.checked_sub(steps.len()) else { return false };
        self.steps_left = steps_left;
        // A store that never waits would give the timeout no chance to fire.
        tokio::task::yield_now().await;
        let found = trial::run(self.cx, steps).await.ok().flatten();
        found.map(|found| self.smallest = found).is_some()
    }
}
