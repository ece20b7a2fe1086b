//! How a failure reads, for each kind of case.

use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{ManualClock, Result};
use storewright_conformance::{Fixture, FixtureResult, Profile, Runner, async_trait};

use crate::wrapper::wrapper;

/// The report of the one case with `name` in its path.
async fn report(name: &str) -> String {
    let runner = Runner::new(|| async { Careless(OnceLock::new()) }).runtime().case(name);
    let report = runner.seed(7).run().await;
    assert_eq!((report.cases.len(), report.failed()), (1, 1), "{report}");
    report.to_string()
}

/// Arguments and times differ between runs, so the snapshot leaves them out.
fn assert_reads(name: &str, report: &str) {
    let filters = vec![
        (r"(handle\d\.\w+)\(.*", "$1(…)"),
        (r"\d{4}-\d\d-\d\dT[0-9:.]*Z?", "[time]"),
        (r"\.rs:\d+:\d+", ".rs"),
    ];
    insta::with_settings!({ filters => filters, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, report);
    });
}

#[tokio::test]
async fn a_record_that_differs_shows_only_the_field_that_does() {
    assert_reads("example", &report("a_request_is_stored_as_it_was_given").await);
}

#[tokio::test]
async fn a_random_sequence_shows_its_shortest_calls() {
    assert_reads("sequence", &report("random_record_calls").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_race_shows_the_calls_of_the_round_that_failed() {
    let report = report("one_of_racing_begins_is_fresh").await;
    let calls = Vec::from_iter(report.lines().filter_map(|line| line.split_once(". (round ")));
    let rounds = Vec::from_iter(calls.iter().map(|(_, call)| call.split_once(')').unwrap().0));
    assert!(rounds.len() == 4 && rounds.iter().all(|round| *round == rounds[0]), "{report}");
}

struct Careless(OnceLock<MemoryStore>);

#[async_trait]
impl Fixture for Careless {
    type Store = Broken;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Broken> {
        let store =
            self.0.get_or_init(|| clock.map_or_else(MemoryStore::new, MemoryStore::with_clock));
        Ok(Broken(Calls(store.handle())))
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive()
    }
}

wrapper!(Broken(Calls));

/// Forgets an approval's deadline, and looks for a step before it begins one.
pub struct Calls(MemoryStore);

impl Calls {
    async fn request_approval(
        &self,
        owner: &Owner,
        mut request: NewApproval,
    ) -> Result<Written<Approval>> {
        request.deadline = None;
        self.0.request_approval(owner, request).await
    }

    async fn begin_tool_step(&self, owner: &Owner, call: &ToolCall) -> Result<Begun> {
        let is_missing = self.0.tool_step(owner, &call.run, &call.name).await?.is_none();
        tokio::task::yield_now().await;
        let begun = self.0.begin_tool_step(owner, call).await?;
        Ok(if is_missing { Begun::Fresh(begun.step().clone()) } else { begun })
    }
}

impl Deref for Calls {
    type Target = MemoryStore;
    fn deref(&self) -> &MemoryStore {
        &self.0
    }
}
