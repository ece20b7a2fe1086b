//! Broken stores that are right on small and usual input, and wrong past a threshold or at an extreme.

use std::num::NonZeroU16;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{ManualClock, Result};
use storewright_conformance::{Fixture, FixtureResult, Law, Profile, Runner, async_trait};

use self::Edge::*;
use crate::wrapper::wrapper;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Edge {
    TrimStopsAtAThousand,
    KeepIsSigned,
    ErasureStopsAfterAThousand,
    ClaimStopsAt255,
    SettlingStopsAt255,
    WaitingStopsAtAHundred,
    ExpiryStopsAt255,
    LeaseIsInWholeSeconds,
    DelayOverflowsMilliseconds,
    CapIsAByte,
    DeadlineIs32Bits,
    LatestCutOffOverflows,
    LaterPagesIgnoreTheConversation,
}

const EDGES: [(Edge, Law); 13] = [
    (TrimStopsAtAThousand, Law::HistoryOrder),
    (KeepIsSigned, Law::HistoryOrder),
    (ErasureStopsAfterAThousand, Law::OwnerErase),
    (ClaimStopsAt255, Law::WriteAtomic),
    (SettlingStopsAt255, Law::WriteAtomic),
    (WaitingStopsAtAHundred, Law::QueueOrder),
    (ExpiryStopsAt255, Law::ApprovalResume),
    (LeaseIsInWholeSeconds, Law::LeaseExpiry),
    (DelayOverflowsMilliseconds, Law::LeaseExpiry),
    (CapIsAByte, Law::QueueAttempts),
    (DeadlineIs32Bits, Law::ValueExact),
    (LatestCutOffOverflows, Law::PurgeBounded),
    (LaterPagesIgnoreTheConversation, Law::PageComplete),
];

#[tokio::test(flavor = "multi_thread")]
async fn each_is_caught_by_a_directed_case_of_its_law() {
    let run = async |edge, law| {
        let runner =
            Runner::new(move || async move { Edged(OnceLock::new(), edge) }).runtime().law(law);
        runner.case("_in_bulk::").case("_at_extremes::").case("later_pages").run().await
    };
    for (edge, law) in EDGES {
        let (broken, sound) = (run(Some(edge), law).await, run(None, law).await);
        assert!(
            broken.failed() > 0 && !broken.to_string().contains("a panic"),
            "{edge:?}: {broken}"
        );
        assert!(sound.is_success(), "{sound}");
    }
}

struct Edged(OnceLock<MemoryStore>, Option<Edge>);

#[async_trait]
impl Fixture for Edged {
    type Store = Broken;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Broken> {
        let store =
            self.0.get_or_init(|| clock.map_or_else(MemoryStore::new, MemoryStore::with_clock));
        Ok(Broken(Calls { store: store.handle(), edge: self.1, done: AtomicU64::new(0) }))
    }

    fn profile(&self) -> Profile {
        Profile::new().manual_clock().exclusive()
    }
}

wrapper!(Broken(Calls));

pub struct Calls {
    store: MemoryStore,
    edge: Option<Edge>,
    /// How many records its bounded calls have dealt with.
    done: AtomicU64,
}

impl Calls {
    fn is(&self, edge: Edge) -> bool {
        self.edge == Some(edge)
    }

    fn at_most(&self, edge: Edge, most: usize, limit: Limit) -> Result<Limit> {
        if self.is(edge) { Limit::new(limit.get().min(most)) } else { Ok(limit) }
    }

    async fn until(
        &self,
        edge: Edge,
        most: u64,
        call: impl Future<Output = Result<u64>>,
    ) -> Result<u64> {
        match self.is(edge) && self.done.load(Relaxed) >= most {
            true => Ok(0),
            false => call.await.inspect(|count| _ = self.done.fetch_add(*count, Relaxed)),
        }
    }

    async fn count(&self, owner: &Owner, of: &ConversationId) -> Result<u32> {
        let (mut request, mut count) = (PageRequest::first(Limit::MAX), 0);
        loop {
            let page = self.store.messages(owner, of, Order::OldestFirst, request.clone()).await?;
            (request, count) = (request.after(page.cursor), count + page.records.len() as u32);
            if !page.more {
                return Ok(count);
            }
        }
    }

    async fn trim_messages(&self, owner: &Owner, of: &ConversationId, keep: u32) -> Result<u64> {
        let keep = match self.edge {
            Some(KeepIsSigned) => keep.cast_signed().max(0).cast_unsigned(),
            Some(TrimStopsAtAThousand) => {
                keep.max(self.count(owner, of).await?.saturating_sub(1_000))
            }
            _ => keep,
        };
        self.store.trim_messages(owner, of, keep).await
    }

    async fn erase_batch(&self, erasure: &Erasure) -> Result<u64> {
        self.until(ErasureStopsAfterAThousand, 1_000, self.store.erase_batch(erasure)).await
    }

    async fn expire_approvals(&self, scope: &Scope, limit: Limit) -> Result<u64> {
        let limit = self.at_most(ExpiryStopsAt255, 255, limit)?;
        self.until(ExpiryStopsAt255, 255, self.store.expire_approvals(scope, limit)).await
    }

    async fn claim(&self, direction: Direction, mut request: ClaimRequest) -> Result<Claims> {
        request.limit = self.at_most(ClaimStopsAt255, 255, request.limit)?;
        if self.is(LeaseIsInWholeSeconds) {
            request.lease = Duration::from_secs(request.lease.as_secs());
        }
        self.store.claim(direction, request).await
    }

    async fn settle(&self, settlements: Batch<Settlement>) -> Result<Vec<Settled>> {
        let kept =
            settlements.iter().take(if self.is(SettlingStopsAt255) { 255 } else { usize::MAX });
        let changed = kept.map(|one| match one.action() {
            Settle::Release(delay) if self.is(DelayOverflowsMilliseconds) => {
                let wrapped = u64::from(delay.as_millis() as u32);
                Settlement::release(one.lease().clone(), Duration::from_millis(wrapped))
            }
            _ => one.clone(),
        });
        let mut settled = self.store.settle(Batch::new(changed)?).await?;
        settled.resize(settlements.len(), Settled::Done);
        Ok(settled)
    }

    async fn waiting_behind(&self, lease: &Lease, limit: Limit) -> Result<Vec<Item>> {
        self.store.waiting_behind(lease, self.at_most(WaitingStopsAtAHundred, 100, limit)?).await
    }

    async fn enqueue(
        &self,
        direction: Direction,
        owner: &Owner,
        items: Batch<NewItem>,
    ) -> Result<Vec<Written<ItemId>>> {
        let cap = NonZeroU16::new(if self.is(CapIsAByte) { 255 } else { u16::MAX })
            .unwrap_or(NonZeroU16::MAX);
        let items = items.iter().map(|item| item.clone().max_attempts(item.max_attempts.min(cap)));
        self.store.enqueue(direction, owner, Batch::new(items)?).await
    }

    async fn request_approval(
        &self,
        owner: &Owner,
        mut request: NewApproval,
    ) -> Result<Written<Approval>> {
        if self.is(DeadlineIs32Bits) {
            request.deadline =
                request.deadline.map(|it| it.min(Timestamp::constant(i32::MAX.into(), 0)));
        }
        self.store.request_approval(owner, request).await
    }

    async fn purge_deliveries(&self, purge: Purge) -> Result<u64> {
        match self.is(LatestCutOffOverflows) && i64::try_from(purge.before.as_nanosecond()).is_err()
        {
            true => Ok(0),
            false => self.store.purge_deliveries(purge).await,
        }
    }

    async fn approvals(
        &self,
        owner: &Owner,
        query: ApprovalQuery,
        request: PageRequest,
    ) -> Result<Page<Approval>> {
        let mut page = self.store.approvals(owner, query.clone(), request.clone()).await?;
        if let (true, Some(_), Some(first)) =
            (self.is(LaterPagesIgnoreTheConversation), request.after, page.records.first_mut())
        {
            let all = self
                .store
                .approvals(owner, ApprovalQuery::new(query.state), PageRequest::default())
                .await?;
            *first = all.records.into_iter().rfind(|it| it.id < first.id).unwrap_or(first.clone());
        }
        Ok(page)
    }
}

impl Deref for Calls {
    type Target = MemoryStore;
    fn deref(&self) -> &MemoryStore {
        &self.store
    }
}
