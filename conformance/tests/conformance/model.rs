//! Random sequences catch a planted fault, shrink it, and keep to their own data.

use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{ManualClock, Result};
use storewright_conformance::{
    Failure, Fixture, FixtureResult, Law, Profile, Runner, Status, async_trait,
};

use crate::wrapper::wrapper;

#[tokio::test]
async fn a_planted_fault_is_shrunk_to_the_calls_that_show_it() {
    for profile in [Profile::new().manual_clock(), Profile::new()] {
        let failure = catch(profile).await;
        let expected = ["Enqueue(", "Claim {", "Release(", ""];
        assert_eq!(failure.calls.len(), expected.len(), "{failure:#?}");
        for (call, name) in failure.calls.iter().zip(expected) {
            assert!(call.contains(name), "{failure:#?}");
        }
        assert!(failure.claim.contains("seed 7, shrunk from "), "{failure:#?}");
        assert_ne!(failure.expected, failure.actual);
    }
}

#[tokio::test]
async fn a_seed_repeats_its_failure() {
    let profile = || Profile::new().manual_clock().exclusive();
    assert_eq!(catch(profile()).await.calls, catch(profile()).await.calls);
}

#[tokio::test]
async fn sequences_on_shared_data_leave_other_owners_alone() -> Result<()> {
    let (data, owner) = (MemoryStore::new(), Owner::user("bystander")?);
    let request = NewApproval::new("k".parse()?, "c".parse()?, Json::new("refund")?);
    let overdue = data
        .request_approval(
            &owner,
            request.resume_on(ResumeOn::Nothing).deadline(Timestamp::UNIX_EPOCH),
        )
        .await?;

    let shared = data.clone();
    let fixture = move || {
        let data = shared.clone().into();
        async { Planted { data, profile: Profile::new(), is_faulty: false } }
    };
    let report = Runner::new(fixture).runtime().law(Law::ModelAgrees).run().await;
    assert_eq!(report.passed(), 3, "{report}");
    assert_eq!(data.approval(&owner, overdue.get().id).await?.as_ref(), Some(overdue.get()));
    Ok(())
}

#[tokio::test]
async fn the_memory_store_is_not_compared_with_itself() {
    let runner = Runner::new(crate::memory::Memory::new).runtime().facts();
    let report = runner.law(Law::ModelAgrees).run().await;
    assert_eq!((report.passed(), report.failed(), report.skipped()), (0, 0, 4), "{report}");
    assert!(report.to_string().contains("the memory store with itself"), "{report}");
}

#[allow(clippy::panic)]
async fn catch(profile: Profile) -> Failure {
    let fixture = move || {
        let profile = profile.clone();
        async { Planted { data: OnceLock::new(), profile, is_faulty: true } }
    };
    let report = Runner::new(fixture).runtime().case("random_queue_calls").seed(7).run().await;
    match &report.cases[0].status {
        Status::Failed(failure) => failure.clone(),
        _ => panic!("the fault was not caught:\n{report}"),
    }
}

struct Planted {
    data: OnceLock<MemoryStore>,
    profile: Profile,
    is_faulty: bool,
}

#[async_trait]
impl Fixture for Planted {
    type Store = Box<dyn RuntimeStore>;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Self::Store> {
        let new = || clock.map_or_else(MemoryStore::new, MemoryStore::with_clock);
        let store = self.data.get_or_init(new).handle();
        Ok(if self.is_faulty { Box::new(Faulty(ReleaseFails(store))) } else { Box::new(store) })
    }

    fn profile(&self) -> Profile {
        self.profile.clone()
    }
}

wrapper!(Faulty(ReleaseFails));

/// Takes a release for a failed attempt. The call's own answer is usually the right one.
pub struct ReleaseFails(MemoryStore);

impl ReleaseFails {
    async fn settle(&self, settlements: Batch<Settlement>) -> Result<Vec<Settled>> {
        let changed = settlements.iter().map(|one| match one.action() {
            Settle::Release(delay) => Settlement::retry(one.lease().clone(), "released", *delay),
            _ => one.clone(),
        });
        self.0.settle(Batch::new(changed)?).await
    }
}

impl Deref for ReleaseFails {
    type Target = MemoryStore;
    fn deref(&self) -> &MemoryStore {
        &self.0
    }
}
