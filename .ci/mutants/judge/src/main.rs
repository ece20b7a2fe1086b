//! Runs the conformance suite on the memory store, one case at a time, until one fails.
//!
//! Its arguments are the cases to run, in order, or none for all. It prints a line of JSON for each.

mod by_hand;
mod models;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use serde_json::json;
use storewright::ManualClock;
use storewright::memory::MemoryStore;
use storewright::sessions::Embedder;
use storewright_conformance::{Fixture, FixtureResult, Profile, Runner, async_trait};

#[derive(Default)]
struct Memory(OnceLock<MemoryStore>);

#[async_trait]
impl Fixture for Memory {
    type Store = MemoryStore;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<MemoryStore> {
        let new = || clock.map_or_else(MemoryStore::new, MemoryStore::with_clock);
        Ok(self.0.get_or_init(new).handle())
    }

    async fn open_with_embedder(
        &self,
        clock: Option<ManualClock>,
        embedder: Arc<dyn Embedder>,
    ) -> FixtureResult<Option<MemoryStore>> {
        Ok(Some(self.open(clock).await?.with_embedder(embedder)))
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive().volatile()
    }
}

#[rustfmt::skip]
fn every_store() -> Runner<Memory> {
    Runner::new(|| async { Memory::default() })
        .runtime().blackboard().blobs().capabilities().checkpoints().connections().crumbs()
        .documents().entities().facts().graph().loops().quality().sandboxes().schedules()
        .secrets().sessions().skills().snapshots().task_runs().tasks().traces().usage()
        .records(models::ticket).records(models::flag)
}

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let mut cases = Vec::from_iter(std::env::args().skip(1));
    if cases.is_empty() {
        cases.extend(every_store().cases().iter().map(ToString::to_string));
        cases.extend(by_hand::runner().cases().iter().map(|case| format!("by_hand/{case}")));
    }
    for case in cases {
        let report = match case.strip_prefix("by_hand/") {
            Some(case) => by_hand::runner().case(case).run().await,
            None => every_store().case(&case).run().await,
        };
        let seconds: f64 = report.cases.iter().map(|it| it.duration.as_secs_f64()).sum();
        let reached = storewright::switch::take_reached();
        let failed = report.failed() > 0;
        println!(
            "{}",
            json!({ "case": case, "failed": failed, "seconds": seconds, "reached": reached })
        );
        if failed {
            eprintln!("{report}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
