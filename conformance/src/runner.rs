use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use crate::cases::Named;
use crate::harness::{Make, Planned};
use crate::{CaseId, CaseReport, Fixture, Law, Report};

/// The seed of a run that names none.
pub(crate) const DEFAULT_SEED: u64 = 1;

/// Runs cases outside the test harness, and returns a [`Report`].
///
/// Name each store to check, as with [`runtime`](Self::runtime), and then [`run`](Self::run). A case of
/// several stores together runs if they are all named.
#[must_use]
pub struct Runner<F> {
    pub(crate) make: Make<F>,
    pub(crate) plan: Plan,
    /// The stores that have been named.
    pub(crate) named: Vec<Named>,
}

/// All of a [`Runner`] that does not depend on the fixture's type.
pub(crate) struct Plan {
    pub(crate) cases: Vec<Planned>,
    /// The cases of several stores together, which depend on all that are named.
    pub(crate) joint: Vec<Planned>,
    laws: Vec<Law>,
    patterns: Vec<String>,
    seed: u64,
    concurrency: NonZeroUsize,
    progress: Box<dyn Fn(&CaseReport) + Send + Sync>,
}

impl<F: Fixture> Runner<F> {
    /// A runner that calls `make` for the fixture of each case.
    pub fn new<Making>(make: impl Fn() -> Making + Send + Sync + 'static) -> Self
    where
        Making: Future<Output = F> + 'static,
    {
        let plan = Plan {
            cases: Vec::new(),
            joint: Vec::new(),
            laws: Vec::new(),
            patterns: Vec::new(),
            seed: DEFAULT_SEED,
            concurrency: NonZeroUsize::MIN.saturating_add(3),
            progress: Box::new(|_| ()),
        };
        Self { make: Arc::new(move || Box::pin(make())), plan, named: Vec::new() }
    }

    /// Runs only the cases of `law`, and of any other law named this way.
    pub fn law(mut self, law: Law) -> Self {
        self.plan.laws.push(law);
        self
    }

    /// Runs only cases whose path contains `pattern`, or any other pattern given this way.
    pub fn case(mut self, pattern: impl Into<String>) -> Self {
        self.plan.patterns.push(pattern.into());
        self
    }

    /// Seeds the cases' random choices. The default is 1.
    pub fn seed(mut self, seed: u64) -> Self {
        self.plan.seed = seed;
        self
    }

    /// How many cases run at once. The default is four.
    pub fn concurrency(mut self, cases: NonZeroUsize) -> Self {
        self.plan.concurrency = cases;
        self
    }

    /// Calls `progress` as each case ends.
    pub fn on_progress(mut self, progress: impl Fn(&CaseReport) + Send + Sync + 'static) -> Self {
        self.plan.progress = Box::new(progress);
        self
    }

    /// The cases that [`run`](Self::run) would run.
    pub fn cases(&self) -> Vec<CaseId> {
        self.plan.chosen().iter().map(|case| case.id).collect()
    }

    /// Runs the cases, each on a thread of its own. It needs a Tokio runtime with timers.
    pub async fn run(&self) -> Report {
        self.plan.run().await
    }
}

impl Plan {
    fn chosen(&self) -> Vec<&Planned> {
        let wanted = |case: &&Planned| {
            let path = case.id.to_string();
            (self.laws.is_empty() || self.laws.contains(&case.id.law))
                && (self.patterns.is_empty() || self.patterns.iter().any(|p| path.contains(p)))
        };
        self.cases.iter().chain(&self.joint).filter(wanted).collect()
    }

    async fn run(&self) -> Report {
        let chosen = self.chosen();
        let mut ended: Vec<_> = stream::iter(0..chosen.len())
            .map(|index| {
                let case = chosen[index];
                async move { (index, case.run(self.seed).await) }
            })
            .buffer_unordered(self.concurrency.get())
            .inspect(|(_, case)| (self.progress)(case))
            .collect()
            .await;
        ended.sort_by_key(|&(index, _)| index);
        Report { cases: ended.into_iter().map(|(_, case)| case).collect() }
    }
}

impl<F> fmt::Debug for Runner<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plan { laws, patterns, seed, concurrency, .. } = &self.plan;
        f.debug_struct("Runner")
            .field("laws", laws)
            .field("patterns", patterns)
            .field("seed", seed)
            .field("concurrency", concurrency)
            .finish_non_exhaustive()
    }
}
