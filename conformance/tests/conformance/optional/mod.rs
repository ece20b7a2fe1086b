//! The optional stores: the memory store keeps their laws, and for each law of each there are
//! broken stores that a case of that law catches.

pub mod flaw;
mod joint;
mod shared;
mod streams;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use futures_util::{StreamExt, stream};
use storewright::memory::MemoryStore;
use storewright::sessions::Embedder;
use storewright::{Feature, ManualClock, OwnerKind};
use storewright_conformance::{
    Fixture, FixtureResult, Law, Limits, Profile, Runner, Status, async_trait, suite,
};

use self::flaw::{Behaviour, Flaw, Flawed};
use crate::memory::{Memory, Shared};

/// What a store's file of flaws takes with one `use`.
mod prelude {
    pub use storewright::memory::MemoryStore;
    pub use storewright::prelude::*;
    pub use storewright::{Error, Result};
    pub use storewright_conformance::Law;

    pub(super) use super::flaw::*;
}

/// Each store has a module with its `METHODS` and its own `flaws()`.
macro_rules! stores {
    ($($store:ident),* $(,)?) => {
        suite!(manual_clock, Memory::new(), [$($store,)* blobs]);
        suite!(shared_on_real_time, async { Shared }, [$($store,)* blobs]);

        fn every_store<F: Fixture<Store = Flawed>>(runner: Runner<F>) -> Runner<F> {
            runner$(.$store())*
        }

        fn flaws(store: &str) -> Vec<Flaw> {
            let (methods, own) = match store {
                $(stringify!($store) => ($store::METHODS, $store::flaws()),)*
                _ => panic!("`{store}` is not among the `stores!`"),
            };
            shared::flaws(methods).into_iter().chain(own).collect()
        }

        mod broken_stores_are_caught {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $store() {
                super::assert_caught(stringify!($store), |_| true, 1).await;
            }
        )*}
    };
}

mod blackboard;
mod blobs;
mod capabilities;
mod checkpoints;
mod connections;
mod crumbs;
mod documents;
mod entities;
mod facts;
mod graph;
mod loops;
mod quality;
mod sandboxes;
mod schedules;
mod secrets;
mod sessions;
mod skills;
mod snapshots;
mod task_runs;
mod tasks;
mod traces;
mod usage;

stores! {
    blackboard,
    capabilities,
    checkpoints,
    connections,
    crumbs,
    documents,
    entities,
    facts,
    graph,
    loops,
    quality,
    sandboxes,
    schedules,
    secrets,
    sessions,
    skills,
    snapshots,
    task_runs,
    tasks,
    traces,
    usage,
}

/// The laws that some optional store has a case of.
pub fn laws() -> BTreeSet<Law> {
    let runner = runner(|| Flaw::new(Law::ModelAgrees, "none")).blobs().runtime();
    runner.cases().iter().map(|case| case.law).collect()
}

// The control: with no flaw the wrapper keeps every law, so a catch is the flaw's doing.
#[tokio::test(flavor = "multi_thread")]
async fn without_a_flaw_every_case_passes() {
    let report = runner(|| Flaw::new(Law::ModelAgrees, "none")).run().await;
    assert!(report.is_success(), "{report}");
}

#[test]
fn every_law_of_every_store_has_a_broken_store() {
    let cases = runner(|| Flaw::new(Law::ModelAgrees, "none")).cases();
    for store in Feature::ALL.iter().map(|feature| feature.name()) {
        let with_case = cases.iter().filter(|case| case.store == store && !joint::is_joint(case));
        let with_case = with_case.map(|case| case.law);
        let with_flaw = flaws(store).into_iter().flat_map(|flaw| flaw.laws);
        assert_eq!(BTreeSet::from_iter(with_case), BTreeSet::from_iter(with_flaw), "{store}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "repeats every race 20 times"]
async fn long_races_are_caught_every_time() {
    for feature in Feature::ALL {
        assert_caught(feature.name(), |flaw| flaw.name.ends_with("races"), 20).await;
    }
}

async fn assert_caught(store: &'static str, wanted: fn(&Flaw) -> bool, runs: u64) {
    let all = flaws(store);
    let laws = all.iter().enumerate().filter(|(_, flaw)| wanted(flaw));
    let laws = laws.flat_map(|(index, flaw)| flaw.laws.iter().map(move |&law| (index, law)));
    let trials = laws.flat_map(|(index, law)| (1..=runs).map(move |seed| (index, law, seed)));
    let escapes: Vec<_> = stream::iter(trials)
        .map(async |(index, law, seed)| {
            // Each case gets a flaw of its own, since some remember what they have seen.
            let runner = runner(move || flaws(store).swap_remove(index));
            let report = runner.law(law).case(format!("{store}::")).seed(seed).run().await;
            let name = &all[index].name;
            let failures = report.failures().filter(|case| case.id.store == store);
            // No flaw panics or hangs, so that would be a mistake in it and no catch.
            let caught = Vec::from_iter(failures.map(|case| match &case.status {
                Status::Failed(failure) if failure.expected.starts_with("no panic") => {
                    panic!("`{name}` crashed a case:\n{report}")
                }
                Status::Failed(failure) if failure.expected.starts_with("an end within") => {
                    panic!("`{name}` hung a case:\n{report}")
                }
                _ => case.id.name,
            }));
            println!("{store}: `{name}` is caught by {caught:?}");
            caught.is_empty().then(|| format!("{law}: {name}, with seed {seed}"))
        })
        .buffered(4)
        .filter_map(async |escape| escape)
        .collect()
        .await;
    assert!(escapes.is_empty(), "these broken stores pass their law:\n{}", escapes.join("\n"));
}

fn runner(flaw: impl Fn() -> Flaw + Send + Sync + 'static) -> Runner<Broken> {
    every_store(Runner::new(move || {
        std::future::ready(Broken { data: OnceLock::new(), flaw: Arc::new(flaw()) })
    }))
}

struct Broken {
    data: OnceLock<MemoryStore>,
    flaw: Arc<Flaw>,
}

#[async_trait]
impl Fixture for Broken {
    type Store = Flawed;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Flawed> {
        let new = || clock.map_or_else(MemoryStore::new, MemoryStore::with_clock);
        let has = |behaviour| self.flaw.has(behaviour, "");
        let store =
            if has(Behaviour::KeepsToItself) { new() } else { self.data.get_or_init(new).handle() };
        let closing = if has(Behaviour::StaysOpen) { store.handle() } else { store.clone() };
        Ok(Flawed { store, closing, flaw: self.flaw.clone() })
    }

    async fn open_with_embedder(
        &self,
        clock: Option<ManualClock>,
        embedder: Arc<dyn Embedder>,
    ) -> FixtureResult<Option<Flawed>> {
        let flawed = self.open(clock).await?;
        Ok(Some(Flawed { store: flawed.store.with_embedder(embedder), ..flawed }))
    }

    fn profile(&self) -> Profile {
        let profile = Profile::new().manual_clock().exclusive();
        let narrow =
            Feature::ALL.iter().filter(|_| self.flaw.has(Behaviour::DeclaresUsersOnly, ""));
        narrow.fold(profile, |profile, &feature| {
            profile.narrow_feature(feature, Limits::new().owner_kinds([OwnerKind::User]))
        })
    }
}
