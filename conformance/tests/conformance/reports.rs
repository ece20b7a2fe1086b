//! The runner, and what it reports when things go wrong.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use quick_xml::events::Event;
use serde_json::{Value, json};
use storewright::memory::MemoryStore;
use storewright::{ManualClock, Owner};
use storewright_conformance::{
    Failure, Fixture, FixtureResult, Law, Limits, Part, Profile, Report, Runner, Status,
    async_trait,
};

use crate::memory::Memory;

const CASE: &str = "queue_dedup::the_first_write_wins";
const AWKWARD: &str = "<b>&\"]]>\0\u{1b}[31m\n```\n# heading";

#[derive(Clone, Copy)]
enum Fault {
    /// Each handle has data of its own.
    Unshared,
    Errs,
    Panics,
    Hangs,
    TeardownErrs,
    SharesItsSingleOwner,
}

struct Faulty(Fault, MemoryStore, Arc<AtomicUsize>);

#[async_trait]
impl Fixture for Faulty {
    type Store = MemoryStore;

    async fn open(&self, _: Option<ManualClock>) -> FixtureResult<MemoryStore> {
        match self.0 {
            Fault::Unshared => Ok(MemoryStore::new()),
            Fault::Errs => Err(AWKWARD.into()),
            Fault::Panics => std::panic::resume_unwind(Box::new(AWKWARD)),
            Fault::Hangs => std::future::pending().await,
            Fault::TeardownErrs | Fault::SharesItsSingleOwner => Ok(self.1.handle()),
        }
    }

    fn profile(&self) -> Profile {
        let profile = Profile::new().volatile();
        match (self.0, Owner::user("1")) {
            (Fault::Hangs, _) => profile.timeout(Duration::from_millis(20)),
            (Fault::SharesItsSingleOwner, Ok(owner)) => {
                profile.narrow(Part::History, Limits::new().single_owner(owner))
            }
            _ => profile,
        }
    }

    async fn teardown(&self) -> FixtureResult {
        self.2.fetch_add(1, Ordering::Relaxed);
        if matches!(self.0, Fault::TeardownErrs) { Err("still in use".into()) } else { Ok(()) }
    }
}

fn runner(fault: Fault, teardowns: Arc<AtomicUsize>) -> Runner<Faulty> {
    let make = move || std::future::ready(Faulty(fault, MemoryStore::new(), teardowns.clone()));
    Runner::new(make).runtime().case(CASE)
}

fn failure(report: &Report) -> Option<&Failure> {
    report.cases.iter().find_map(|case| match &case.status {
        Status::Failed(failure) => Some(failure),
        _ => None,
    })
}

#[tokio::test]
async fn a_failure_shows_its_law_calls_and_how_to_rerun() {
    let report = runner(Fault::Unshared, Arc::default()).seed(7).run().await;
    let text = report.to_string();
    for part in [
        Law::QueueDedup.sentence(),
        "expected: [Existing(",
        "actual: [New(",
        "dedup.rs:",
        "1. handle0.enqueue(Inbound",
        "3. handle1.enqueue(Inbound",
        &format!("STOREWRIGHT_SEED=7 cargo test runtime::{CASE}"),
        "0 passed, 1 failed, 0 skipped",
    ] {
        assert!(text.contains(part), "{part} is missing from:\n{text}");
    }
    assert!(!report.is_success());
}

#[tokio::test]
async fn a_case_that_cannot_finish_fails_and_is_torn_down() {
    for (fault, claim) in [
        (Fault::Errs, "the fixture works"),
        (Fault::Panics, "nothing panics"),
        (Fault::Hangs, "every call answers"),
        (Fault::TeardownErrs, "the fixture works"),
        (Fault::SharesItsSingleOwner, "cases that share a single owner do not share data"),
    ] {
        let teardowns = Arc::new(AtomicUsize::new(0));
        let report = runner(fault, teardowns.clone()).run().await;
        assert_eq!(failure(&report).unwrap().claim, claim);
        assert_eq!(teardowns.load(Ordering::Relaxed), 1);
    }
}

#[tokio::test]
async fn filters_choose_the_cases_and_progress_sees_each() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let runner = Runner::new(Memory::new).runtime().law(Law::WriteDurable);
    let runner = runner.on_progress(move |case| log.lock().unwrap().push(case.id.law));
    let report = runner.run().await;
    assert_eq!(*seen.lock().unwrap(), vec![Law::WriteDurable; runner.cases().len()]);
    assert_eq!((report.is_success(), report.skipped()), (true, 1));
    assert!(!runner.case("no such case").run().await.is_success());
}

/// A failure with awkward text, a skip and a pass.
async fn mixed() -> Report {
    let mut report = runner(Fault::Panics, Arc::default()).case("survives_reopening").run().await;
    report.cases.extend(Runner::new(Memory::new).runtime().case(CASE).run().await.cases);
    report
}

#[tokio::test]
async fn json_has_the_counts_and_each_case() {
    let report: Value = serde_json::from_str(&mixed().await.to_json()).unwrap();
    assert_eq!([&report["passed"], &report["failed"], &report["skipped"]], [&json!(1); 3]);
    let failed = &report["cases"][1];
    let fields = ["name", "store", "law", "status"].map(|field| failed[field].as_str().unwrap());
    assert_eq!(fields, [CASE, "runtime", "queue.dedup", "failed"]);
    assert_eq!(failed["failure"]["actual"], format!("a panic: {AWKWARD}"));
    assert!(report["cases"][0]["reason"].as_str().unwrap().contains("volatile"));
}

#[tokio::test]
async fn a_stores_text_stays_text_in_junit() {
    let xml = mixed().await.to_junit();
    assert!(!xml.contains(['\0', '\u{1b}']), "{xml}");
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(&xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                tag.attributes().for_each(|attribute| _ = attribute.unwrap());
                elements.push(tag.name().as_ref().to_owned());
            }
            Event::Eof => break,
            _ => {}
        }
    }
    let cases = ["testcase", "skipped", "testcase", "failure", "testcase"];
    assert_eq!(elements[2..], cases);
    assert!(xml.contains(r#"tests="3" failures="1" errors="0" skipped="1""#), "{xml}");
}

#[tokio::test]
async fn a_stores_text_stays_text_in_markdown() {
    let page = mixed().await.to_markdown();
    assert!(page.contains("| runtime | `queue.dedup` | 1 | 1 | 0 |"), "{page}");
    let awkward = page.lines().filter(|line| line.contains("<b>") || line.contains("heading"));
    assert_eq!(awkward.map(|line| line.starts_with("    ")).collect::<Vec<_>>(), [true]);
}

#[tokio::test]
async fn a_profile_can_deny_the_skips_that_a_fixture_could_avoid() {
    struct Strict(MemoryStore);

    #[async_trait]
    impl Fixture for Strict {
        type Store = MemoryStore;

        async fn open(&self, _: Option<ManualClock>) -> FixtureResult<MemoryStore> {
            Ok(self.0.handle())
        }

        fn profile(&self) -> Profile {
            Profile::new().deny_skips()
        }
    }

    let runner = || Runner::new(|| async { Strict(MemoryStore::new()) }).runtime();
    let report = runner().case("nothing_is_deleted_by_time_alone").run().await;
    let denied = failure(&report).unwrap();
    assert!(denied.actual.contains("no manual clock"), "{report}");
    assert!(
        denied
            .rerun
            .ends_with("time_alone cargo test runtime::conditional_cases -- --include-ignored")
    );
    let report = runner().case("a_name_beyond_a_limit_is_refused").run().await;
    assert_eq!((report.passed(), report.failed(), report.skipped()), (0, 0, 1), "{report}");
}
