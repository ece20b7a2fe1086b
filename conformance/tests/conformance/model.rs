//! Random sequences catch a planted fault, shrink it, and keep to their own data.

use std::sync::OnceLock;
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{ManualClock, Result};
use storewright_conformance::{
    Failure, Fixture, FixtureResult, Law, Profile, Runner, Status, async_trait,
};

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
        Ok(if self.is_faulty { Box::new(ReleaseFails(store)) } else { Box::new(store) })
    }

    fn profile(&self) -> Profile {
        self.profile.clone()
    }
}

/// Takes a release for a failed attempt. The call's own answer is usually the right one.
struct ReleaseFails(MemoryStore);

fn spoil(settlements: Batch<Settlement>) -> Result<Batch<Settlement>> {
    Batch::new(settlements.iter().map(|one| match one.action() {
        Settle::Release(delay) => Settlement::retry(one.lease().clone(), "released", *delay),
        _ => one.clone(),
    }))
}

macro_rules! delegate {
    ($store:ident { $($method:ident($($arg:ident: $type:ty $(= $by:ident)?),*) -> $out:ty;)* }) => {
        #[async_trait]
        impl $store for ReleaseFails {
            $(async fn $method(&self, $($arg: $type),*) -> Result<$out> {
                $($(let $arg = $by($arg)?;)?)*
                self.0.$method($($arg),*).await
            })*
        }
    };
}

delegate!(QueueStore {
    enqueue(d: Direction, o: &Owner, items: Batch<NewItem>) -> Vec<Written<ItemId>>;
    claim(d: Direction, request: ClaimRequest) -> Claims;
    renew(leases: Batch<Lease>, length: Duration) -> Vec<Renewal>;
    settle(settlements: Batch<Settlement> = spoil) -> Vec<Settled>;
    waiting_behind(lease: &Lease, limit: Limit) -> Vec<Item>;
    item(d: Direction, o: &Owner, id: ItemId) -> Option<Item>;
    items(o: &Owner, query: ItemQuery, page: PageRequest) -> Page<Item>;
    dead_items(d: Direction, scope: &Scope, queue: &QueueName, page: PageRequest) -> Page<Item>;
    cancel_item(d: Direction, o: &Owner, id: ItemId) -> bool;
    requeue_item(d: Direction, o: &Owner, id: ItemId) -> bool;
    queue_stats(d: Direction, scope: &Scope, queue: &QueueName) -> QueueStats;
    purge_items(d: Direction, what: QueuePurge, purge: Purge) -> u64;
    record_deliveries(o: &Owner, reports: Batch<DeliveryReport>) -> Vec<Written<Delivery>>;
    purge_deliveries(purge: Purge) -> u64;
});

delegate!(HistoryStore {
    append_messages(o: &Owner, c: &ConversationId, new: Batch<NewMessage>) -> Vec<Written<Message>>;
    messages(o: &Owner, c: &ConversationId, order: Order, page: PageRequest) -> Page<Message>;
    trim_messages(o: &Owner, c: &ConversationId, keep: u32) -> u64;
});

delegate!(ToolStepStore {
    begin_tool_step(o: &Owner, call: &ToolCall) -> Begun;
    save_tool_step(o: &Owner, call: &ToolCall, result: Json) -> Saved;
    abandon_tool_step(o: &Owner, run: &RunId, name: &StepName) -> bool;
    tool_step(o: &Owner, run: &RunId, name: &StepName) -> Option<ToolStep>;
    tool_steps(o: &Owner, run: &RunId, page: PageRequest) -> Page<ToolStep>;
    purge_tool_steps(purge: Purge) -> u64;
});

delegate!(ApprovalStore {
    request_approval(o: &Owner, request: NewApproval) -> Written<Approval>;
    approval(o: &Owner, id: ApprovalId) -> Option<Approval>;
    approvals(o: &Owner, query: ApprovalQuery, page: PageRequest) -> Page<Approval>;
    decide_approval(o: &Owner, id: ApprovalId, decision: Decision) -> Decided;
    cancel_approval(o: &Owner, id: ApprovalId) -> Written<Approval>;
    expire_approvals(scope: &Scope, limit: Limit) -> u64;
    purge_approvals(purge: Purge) -> u64;
});

delegate!(RuntimeStore {
    commit_turn(lease: &Lease, turn: Turn) -> TurnOutcome;
    erase_batch(erasure: &Erasure) -> u64;
});

#[async_trait]
impl Lifecycle for ReleaseFails {
    async fn close(&self) {
        self.0.close().await;
    }
}
