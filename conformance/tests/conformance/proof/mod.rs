//! The suite can fail: for every law there are broken stores, and a case of that law catches each.

mod faults;
mod store;

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use storewright::ManualClock;
use storewright_conformance::{
    CaseId, Fixture, FixtureResult, Law, Limits, Part, Profile, Runner, Status, async_trait, suite,
};

use self::faults::Fault;
use self::store::{Database, Flawed};
use crate::memory::Memory;

/// How often the long tests repeat what depends on timing.
const RUNS: u64 = 20;

// The control: with no fault on, the store keeps every law, so a catch is the fault's doing.
suite!(without_a_fault, Broken::new(None), [runtime]);

#[test]
fn every_law_of_the_runtime_store_has_a_broken_store() {
    let with_case: BTreeSet<_> = runner(None).cases().iter().map(|case| case.law).collect();
    let mut with_fault = crate::extensions::laws();
    with_fault.extend(Fault::all().into_iter().map(|(law, _)| law));
    assert_eq!(with_case, with_fault);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_broken_store_is_caught_by_a_case_of_its_law() {
    assert_all_caught(Fault::all(), 1).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "repeats every race 20 times"]
async fn long_faults_of_timing_are_caught_every_time() {
    let mut faults = Fault::all();
    faults.retain(|(_, fault)| fault.depends_on_timing());
    assert_all_caught(faults, RUNS).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "repeats the whole suite 20 times"]
async fn long_the_memory_store_passes_every_time() {
    for seed in 1..=RUNS {
        let report = Runner::new(Memory::new).runtime().seed(seed).run().await;
        assert!(report.is_success(), "{report}");
        println!("seed {seed}: {} passed, {} skipped", report.passed(), report.skipped());
    }
}

async fn assert_all_caught(faults: Vec<(Law, Fault)>, runs: u64) {
    let trials = faults.iter().flat_map(|&(law, fault)| (1..=runs).map(move |n| (law, fault, n)));
    let escapes: Vec<_> = stream::iter(trials)
        .map(async |(law, fault, seed)| match first_catch(law, fault, seed).await {
            Some(case) => {
                println!("{fault:?} is caught by {case}");
                None
            }
            None => Some(format!("{law}: {fault:?}, with seed {seed}")),
        })
        .buffered(4)
        .filter_map(async |escape| escape)
        .collect()
        .await;
    let trials = faults.len() * runs as usize;
    println!(
        "{} broken stores, caught in {} of {trials} runs",
        faults.len(),
        trials - escapes.len()
    );
    assert!(escapes.is_empty(), "these broken stores pass their law:\n{}", escapes.join("\n"));
}

async fn first_catch(law: Law, fault: Fault, seed: u64) -> Option<CaseId> {
    for case in runner(Some(fault)).law(law).cases() {
        let report = runner(Some(fault)).law(law).case(case.to_string()).seed(seed).run().await;
        for failed in report.failures() {
            // No fault panics or hangs, so that would be a mistake in the store and no catch.
            let crashed = matches!(&failed.status, Status::Failed(failure)
                if ["no panic", "an end within"].iter().any(|it| failure.expected.starts_with(it)));
            assert!(!crashed, "{fault:?} crashed a case:\n{report}");
        }
        if report.failed() > 0 {
            return Some(case);
        }
    }
    None
}

fn runner(fault: Option<Fault>) -> Runner<Broken> {
    Runner::new(move || Broken::new(fault)).runtime()
}

/// Each case gets empty tables, so nothing is caught by tripping over another case's rows.
struct Broken {
    database: Database,
    fault: Option<Fault>,
}

impl Broken {
    async fn new(fault: Option<Fault>) -> Self {
        Self { database: Database::new(fault), fault }
    }
}

#[async_trait]
impl Fixture for Broken {
    type Store = Flawed;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Flawed> {
        Ok(self.database.open(clock))
    }

    fn profile(&self) -> Profile {
        let profile = Profile::new().manual_clock().exclusive();
        match self.fault {
            Some(Fault::CutsKeysBeyondDeclaredLimit) => {
                profile.narrow(Part::History, Limits::new().key_bytes(store::NARROW_KEY))
            }
            Some(Fault::FailureTextIsNotEvenNear) => [Part::Inbound, Part::Outbound]
                .into_iter()
                .fold(profile, |all, part| all.narrow(part, Limits::new().no_exact_failures())),
            _ => profile,
        }
    }

    async fn restart(&self) -> FixtureResult {
        self.database.restart().await;
        Ok(())
    }
}
