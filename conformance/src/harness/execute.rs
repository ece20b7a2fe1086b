//! Runs one case on a thread of its own, within its timeout.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use storewright::{Lifecycle, Owner};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};

use super::calls::Calls;
use super::source::{Make, Source};
use super::{CallLogger, Context, Outcome, Stop, failure, panicked, unexpected};
use crate::{CaseId, CaseReport, Law, Profile, Status};

/// The `dyn` type of a store trait that has cases.
pub(crate) trait Subject: Lifecycle + 'static {
    /// What `suite!` and reports call the store.
    const NAME: &str;
    const CASES: &[Case<Self>];

    /// Wraps `store` so that its calls are logged.
    fn record(store: Arc<Self>, logger: CallLogger) -> Arc<Self>;

    /// Called with each main owner that a case makes. See [`Context::add_bystander`].
    fn add_bystander<'a>(_: &'a Context<Self>, _: &'a Owner) -> LocalBoxFuture<'a, Outcome> {
        Box::pin(async { Ok(()) })
    }
}

pub(crate) struct Case<S: ?Sized> {
    pub(crate) law: Law,
    /// The path of its test below the store's module.
    pub(crate) name: &'static str,
    /// Whether it runs only on some fixtures, and so has no test of its own.
    pub(crate) is_conditional: bool,
    pub(crate) run: for<'a> fn(&'a Context<S>) -> LocalBoxFuture<'a, Outcome>,
}

/// A case and the means to make its fixture.
pub(crate) struct Planned {
    pub(crate) id: CaseId,
    /// What `suite!` calls its store.
    pub(crate) suite: &'static str,
    pub(crate) is_conditional: bool,
    run: Arc<dyn Fn(CaseStart) -> LocalBoxFuture<'static, Outcome> + Send + Sync>,
}

struct CaseStart {
    seed: u64,
    calls: Calls,
    started: oneshot::Sender<Profile>,
}

/// How long closing the handles and tearing down may take.
const CLEANUP: Duration = Duration::from_secs(60);

pub(crate) fn plan<S: Subject + ?Sized>(make: &Make<Source<S>>) -> Vec<Planned> {
    S::CASES.iter().map(|case| plan_case(make, S::NAME, case)).collect()
}

/// Plans `case` as one of `store`'s.
pub(crate) fn plan_case<S: Subject + ?Sized>(
    make: &Make<Source<S>>,
    store: &'static str,
    case: &'static Case<S>,
) -> Planned {
    let make = Arc::clone(make);
    Planned {
        id: CaseId { name: case.name, store, law: case.law },
        suite: store,
        is_conditional: case.is_conditional,
        run: Arc::new(move |job| Box::pin(perform(case, make(), job))),
    }
}

impl Planned {
    pub(crate) async fn run(&self, seed: u64) -> CaseReport {
        let (start, calls) = (Instant::now(), Calls::default());
        let status = match self.supervise(seed, calls.clone()).await {
            Ok(()) => Status::Passed,
            Err(Stop::Skipped(reason) | Stop::Inapplicable(reason)) => {
                Status::Skipped(reason.to_owned())
            }
            Err(Stop::Failed(mut failure)) => {
                if failure.calls.is_empty() {
                    failure.calls = calls.lines();
                }
                failure.rerun = self.rerun_command(seed);
                Status::Failed(*failure)
            }
        };
        CaseReport { id: self.id, status, seed, duration: start.elapsed() }
    }

    fn rerun_command(&self, seed: u64) -> String {
        let (store, name) = (self.suite, self.id.name);
        let (filter, test) = match self.is_conditional {
            true => (format!(" STOREWRIGHT_CASE={name}"), "conditional_cases"),
            false => (String::new(), name),
        };
        format!("STOREWRIGHT_SEED={seed}{filter} cargo test {store}::{test} -- --include-ignored")
    }

    /// Waits for the case from outside, so that even a store that blocks its thread is reported.
    async fn supervise(&self, seed: u64, calls: Calls) -> Outcome {
        let ((started, profile), (ended, outcome)) = (oneshot::channel(), oneshot::channel());
        let (run, runtime) = (Arc::clone(&self.run), Handle::current());
        let work = move || {
            let job = CaseStart { seed, calls, started };
            let _ = ended.send(runtime.block_on(caught(async { run(job).await })));
        };
        // Unoptimised futures of a database driver need a deep stack.
        let thread = std::thread::Builder::new().name(self.id.to_string()).stack_size(8 << 20);
        thread.spawn(work).map_err(|error| unexpected("a thread starts", &error))?;
        let profile = profile.await.unwrap_or_default();
        match timeout(profile.timeout.saturating_add(CLEANUP * 2), outcome).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(error)) => Err(unexpected("the case's thread answers", &error)),
            Err(_) => Err(timed_out(&profile)),
        }
    }
}

async fn perform<S: Subject + ?Sized>(
    case: &Case<S>,
    fixture: LocalBoxFuture<'static, Source<S>>,
    job: CaseStart,
) -> Outcome {
    let cx = Context::new(fixture.await, job.calls.clone(), (case.name, job.seed));
    let _ = job.started.send(cx.profile.clone());
    let checked = async {
        (case.run)(&cx).await?;
        cx.check_bystander().await
    };
    let mut outcome = match timeout_at(cx.deadline, caught(checked)).await {
        Err(_) => Err(timed_out(&cx.profile)),
        Ok(Err(Stop::Skipped(reason) | Stop::Inapplicable(reason))) if !case.is_conditional => {
            Err(failure("a case that has a test of its own is never skipped", "a run", reason))
        }
        Ok(Err(Stop::Skipped(reason))) if cx.profile.denies_skips => {
            Err(failure("the profile denies skips", "a run", format!("a skip, since {reason}")))
        }
        Ok(outcome) => outcome,
    };
    if let Err(Stop::Failed(failure)) = &mut outcome
        && failure.calls.is_empty()
    {
        failure.calls = job.calls.lines();
    }
    let cleanup = timeout(CLEANUP, caught(cx.finish())).await.unwrap_or_else(|_| {
        Err(failure("closing and teardown end", format!("within {CLEANUP:?}"), "still running"))
    });
    match outcome {
        Err(Stop::Failed(_)) => outcome,
        _ => cleanup.and(outcome),
    }
}

async fn caught(work: impl Future<Output = Outcome>) -> Outcome {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| Err(panicked(panic)))
}

pub(super) fn timed_out(profile: &Profile) -> Stop {
    failure("every call answers", format!("an end within {:?}", profile.timeout), "still running")
}
