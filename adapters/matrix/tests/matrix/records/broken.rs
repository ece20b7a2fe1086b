//! For each law of an app's records there are broken stores that a case of that law catches.

use std::collections::BTreeSet;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::records::{HasRecords, Listing, Model, RecordStore, Swapped};
use storewright::{Error, ManualClock, Result, async_trait};
use storewright_conformance::{Fixture, FixtureResult, Law, Profile, Runner, Sample, suite};

use super::models::sea::{Invoice, flag, invoice};

macro_rules! flaws {
    ($($flaw:ident: $law:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum Flaw { $($flaw,)* }

        const FLAWS: &[(Flaw, Law)] = &[$((Flaw::$flaw, Law::$law),)*];
    };
}

flaws! {
    IgnoresTheOwnersKind: OwnerIsolation,
    TrustsTheRecordsOwner: OwnerIsolation,
    ErasesPastItsLimit: OwnerErase,
    RuntimeErasureSparesRecords: OwnerErase,
    TrimsText: ValueExact,
    NeverSaysMore: PageBounded,
    DropsTheLastOfAPage: PageComplete,
    ForgivesCursors: PageCursor,
    KeepsToItself: WriteDurable,
    PurgesEveryOwner: PurgeBounded,
    PurgesAtTheCutOff: PurgeBounded,
    StaysOpen: CloseOnce,
    ARepeatOverwrites: RecordIdempotent,
    ChecksThenCreates: RecordIdempotent,
    LastWriterWins: RecordSwap,
    ChecksThenUpdates: RecordSwap,
    IgnoresTheFilter: RecordListing,
    IgnoresTheDirection: RecordListing,
    IgnoresTheOrder: RecordListing,
    DropsATurnsRecords: RecordTurn,
    CommitsATurnWithoutItsStaleWrite: RecordTurn,
}

/// The memory store, with a flaw or without.
struct Broken {
    store: MemoryStore,
    flaw: Option<Flaw>,
}

struct BrokenFixture(MemoryStore, Option<Flaw>);

#[async_trait]
impl Fixture for BrokenFixture {
    type Store = Broken;

    async fn open(&self, _: Option<ManualClock>) -> FixtureResult<Broken> {
        let is_apart = self.1 == Some(Flaw::KeepsToItself);
        Ok(Broken {
            store: if is_apart { MemoryStore::new() } else { self.0.handle() },
            flaw: self.1,
        })
    }

    fn profile(&self) -> Profile {
        Profile::new().exclusive()
    }

    async fn owner(&self, kind: OwnerKind, _: &str) -> FixtureResult<Owner> {
        Ok(Owner::new(kind, fastrand::u32(1..).to_string())?)
    }
}

fn runner(flaw: Option<Flaw>) -> Runner<BrokenFixture> {
    Runner::new(move || async move { BrokenFixture(MemoryStore::new(), flaw) })
}

// The control: with no flaw the wrapper keeps every law, so a catch is the flaw's doing.
suite!(sound, async { BrokenFixture(MemoryStore::new(), None) }, [records(invoice)]);

#[tokio::test(flavor = "multi_thread")]
async fn each_is_caught_by_its_law() {
    for &(flaw, law) in FLAWS {
        let report = runner(Some(flaw)).records(invoice).law(law).run().await;
        assert!(!report.is_success(), "{flaw:?} passes {law}");
        assert!(!report.to_string().contains("a panic"), "{flaw:?}: {report}");
    }
    let with_case =
        BTreeSet::from_iter(runner(None).records(invoice).cases().iter().map(|case| case.law));
    assert_eq!(BTreeSet::from_iter(FLAWS.iter().map(|(_, law)| *law)), with_case);
    let mut own = Law::ALL.iter().filter(|law| law.name().starts_with("record."));
    assert!(own.all(|law| with_case.contains(law)));
}

#[tokio::test(flavor = "multi_thread")]
async fn samples_that_could_prove_nothing_are_refused() {
    type Sampler = fn(&Sample) -> FixtureResult<Invoice>;
    let lazy: [(Sampler, &str); 4] = [
        (|it| Ok(Invoice { number: "1".into(), ..invoice(it)? }), "key follows its number"),
        (|it| Ok(Invoice { customer_id: 1, ..invoice(it)? }), "belongs to the owner"),
        (
            |it| Ok(Invoice { number: format!("{}-{}", it.number, it.variant), ..invoice(it)? }),
            "follows only its number",
        ),
        (
            |it| {
                let mut same = it.clone();
                (same.variant, same.time) = (0, Timestamp::UNIX_EPOCH);
                invoice(&same)
            },
            "variants differ",
        ),
    ];
    for (sample, claim) in lazy {
        let report = runner(None).records(sample).law(Law::RecordSwap).run().await;
        assert!(!report.is_success() && report.to_string().contains(claim), "{claim}: {report}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_report_tells_two_models_apart() {
    struct Memory(MemoryStore);

    #[async_trait]
    impl Fixture for Memory {
        type Store = MemoryStore;

        async fn open(&self, _: Option<ManualClock>) -> FixtureResult<MemoryStore> {
            Ok(self.0.handle())
        }
    }

    let runner = Runner::new(|| async { Memory(MemoryStore::new()) });
    let report = runner.records(flag).records(super::on_diesel::setting).run().await;
    let failed = BTreeSet::from_iter(report.failures().map(|case| case.id.store));
    assert_eq!(failed, BTreeSet::from(["records_settings"]), "a single owner needs exclusive data");
}

impl Broken {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn sound(&self) -> Box<dyn RecordStore<Invoice> + '_> {
        self.store.records()
    }

    fn as_seen(&self, owner: &Owner) -> Result<Owner> {
        if self.has(Flaw::IgnoresTheOwnersKind) {
            Owner::user(owner.id())
        } else {
            Ok(owner.clone())
        }
    }

    /// Stores `record` whatever is there, as an upsert would.
    async fn overwrite(&self, owner: &Owner, record: Invoice) -> Result<Invoice> {
        self.sound().delete(owner, &record.number).await?;
        self.sound().create(owner, record.clone()).await.map(|_| record)
    }
}

impl HasRecords<Invoice> for Broken {
    fn record_store(&self) -> Box<dyn RecordStore<Invoice> + '_> {
        Box::new(Invoices(self))
    }
}

struct Invoices<'s>(&'s Broken);

/// As long as a round trip to a database.
async fn gap() {
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
}

#[async_trait]
impl RecordStore<Invoice> for Invoices<'_> {
    async fn create(&self, owner: &Owner, mut record: Invoice) -> Result<Written<Invoice>> {
        let (it, named) = (self.0, record.owner()?);
        if it.has(Flaw::TrimsText) {
            record.note = record.note.map(|note| note.trim().to_owned());
        }
        let found = it.sound().get(owner, &record.number).await?;
        match (it.flaw, found) {
            (Some(Flaw::ARepeatOverwrites), Some(_)) => {
                it.overwrite(owner, record).await.map(Written::Existing)
            }
            (Some(Flaw::ChecksThenCreates), None) => {
                gap().await;
                it.overwrite(owner, record).await.map(Written::New)
            }
            (Some(Flaw::TrustsTheRecordsOwner), _) => it.sound().create(&named, record).await,
            _ => it.sound().create(owner, record).await,
        }
    }

    async fn get(&self, owner: &Owner, key: &str) -> Result<Option<Invoice>> {
        self.0.sound().get(&self.0.as_seen(owner)?, key).await
    }

    async fn update(
        &self,
        owner: &Owner,
        seen: &Invoice,
        next: Invoice,
    ) -> Result<Swapped<Invoice>> {
        let it = self.0;
        match (it.flaw, it.sound().get(owner, &seen.number).await?) {
            (Some(Flaw::LastWriterWins), Some(current)) => {
                it.sound().update(owner, &current, next).await
            }
            (Some(Flaw::ChecksThenUpdates), Some(current))
                if current == *seen && seen.number == next.number =>
            {
                gap().await;
                it.overwrite(owner, next).await.map(Swapped::Applied)
            }
            _ => it.sound().update(owner, seen, next).await,
        }
    }

    async fn page(
        &self,
        owner: &Owner,
        listing: Listing<Invoice>,
        mut request: PageRequest,
    ) -> Result<Page<Invoice>> {
        let it = self.0;
        let asked = match it.flaw {
            Some(Flaw::IgnoresTheFilter) => Listing::all(),
            _ => listing.clone(),
        };
        let mut page = match it.sound().page(owner, asked.clone(), request.clone()).await {
            Err(Error::Invalid(_)) if it.has(Flaw::ForgivesCursors) => {
                request.after = None;
                it.sound().page(owner, asked, request).await?
            }
            page => page?,
        };
        match it.flaw {
            Some(Flaw::NeverSaysMore) => page.more = false,
            Some(Flaw::DropsTheLastOfAPage) if page.more => drop(page.records.pop()),
            Some(Flaw::IgnoresTheDirection) if listing.is_descending() => page.records.reverse(),
            Some(Flaw::IgnoresTheOrder) => {
                page.records.sort_by(|one, other| one.number.cmp(&other.number));
                if listing.is_descending() {
                    page.records.reverse();
                }
            }
            _ => {}
        }
        Ok(page)
    }

    async fn delete(&self, owner: &Owner, key: &str) -> Result<bool> {
        self.0.sound().delete(owner, key).await
    }

    async fn purge(&self, mut purge: Purge) -> Result<u64> {
        match self.0.flaw {
            Some(Flaw::PurgesEveryOwner) => purge.scope = Scope::All,
            Some(Flaw::PurgesAtTheCutOff) => purge.before += std::time::Duration::from_micros(1),
            _ => {}
        }
        self.0.sound().purge(purge).await
    }

    async fn erase(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        let limit = if self.0.has(Flaw::ErasesPastItsLimit) { Limit::MAX } else { limit };
        self.0.sound().erase(owner, limit).await
    }
}

#[async_trait]
impl Lifecycle for Broken {
    async fn close(&self) {
        if !self.has(Flaw::StaysOpen) {
            self.store.close().await;
        }
    }
}

#[async_trait]
impl RuntimeStore for Broken {
    async fn commit_turn(&self, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
        let turn = if self.has(Flaw::DropsATurnsRecords) { Turn::new() } else { turn };
        match self.store.commit_turn(lease, turn).await {
            Err(Error::Conflict(_)) if self.has(Flaw::CommitsATurnWithoutItsStaleWrite) => {
                self.store.commit_turn(lease, Turn::new()).await
            }
            outcome => outcome,
        }
    }

    async fn supports(&self, extension: Extension) -> Result<bool> {
        self.store.supports(extension).await
    }

    async fn erase_batch(&self, erasure: &Erasure) -> Result<u64> {
        if self.has(Flaw::RuntimeErasureSparesRecords) {
            Ok(0)
        } else {
            self.store.erase_batch(erasure).await
        }
    }
}

macro_rules! passed_on {
    ({} $store:ident { $(fn $method:ident($($arg:ident: $type:ty),*) $again:tt -> $output:ty;)* }) => {
        #[async_trait]
        impl $store for Broken {
            $(async fn $method(&self, $($arg: $type),*) -> $output { self.store.$method($($arg),*).await })*
        }
    };
}

mod runtime {
    use std::time::Duration;

    use storewright::runtime::*;

    use super::*;

    storewright::__queue_store_methods!(passed_on {});
    storewright::__history_store_methods!(passed_on {});
    storewright::__tool_step_store_methods!(passed_on {});
    storewright::__approval_store_methods!(passed_on {});
}
