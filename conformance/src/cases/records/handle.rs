//! A store's records of one model, with every call logged.

use std::fmt::{self, Debug};

use storewright::__private::rows::Values;
use storewright::records::HasRecords;

use super::Sample;
use super::prelude::*;
use crate::FixtureResult;

pub(crate) struct Handle<T: Model> {
    pub(super) runtime: Arc<dyn RuntimeStore>,
    pub(super) sample: fn(&Sample) -> FixtureResult<T>,
    records: Arc<dyn HasRecords<T>>,
    logger: Option<CallLogger>,
}

/// A record that can be compared and printed, whatever its model derives.
#[derive(Clone)]
pub(super) struct Shown<T>(pub(super) T);

impl<T: Model> Handle<T> {
    pub(super) fn new<S>(store: S, sample: fn(&Sample) -> FixtureResult<T>) -> Self
    where
        S: RuntimeStore + HasRecords<T> + 'static,
    {
        let store = Arc::new(store);
        Self { runtime: store.clone(), sample, records: store, logger: None }
    }

    pub(super) fn logged_by(&self, logger: CallLogger) -> Self {
        let (runtime, records) = (self.runtime.clone(), self.records.clone());
        Self { runtime, sample: self.sample, records, logger: Some(logger) }
    }

    pub(super) async fn create(
        &self,
        owner: &Owner,
        record: &Shown<T>,
    ) -> Result<Written<Shown<T>>> {
        let store = self.records.record_store();
        let call = async {
            let written = store.create(owner, record.0.clone()).await?;
            Ok(Written::new(written.is_new(), Shown(written.into_inner())))
        };
        self.log("create", &[owner, record], call).await
    }

    /// What is stored under the key of `record`.
    pub(super) async fn get(&self, owner: &Owner, record: &Shown<T>) -> Result<Option<Shown<T>>> {
        let (store, key) = (self.records.record_store(), record.0.key());
        let call = async { Ok(store.get(owner, key).await?.map(Shown)) };
        self.log("get", &[owner, &key], call).await
    }

    pub(super) async fn update(
        &self,
        owner: &Owner,
        seen: &Shown<T>,
        next: &Shown<T>,
    ) -> Result<Swapped<Shown<T>>> {
        let store = self.records.record_store();
        let call = async {
            Ok(match store.update(owner, &seen.0, next.0.clone()).await? {
                Swapped::Applied(stored) => Swapped::Applied(Shown(stored)),
                Swapped::Stale(current) => Swapped::Stale(current.map(Shown)),
            })
        };
        self.log("update", &[owner, seen, next], call).await
    }

    pub(super) async fn page(
        &self,
        owner: &Owner,
        listing: &Listing<T>,
        request: PageRequest,
    ) -> Result<Page<Shown<T>>> {
        let store = self.records.record_store();
        let call = async {
            let found = store.page(owner, listing.clone(), request.clone()).await?;
            let records = found.records.into_iter().map(Shown).collect();
            let mut page = Page::new(records, found.cursor, found.more);
            page.unreadable = found.unreadable;
            Ok(page)
        };
        self.log("page", &[owner, listing, &request], call).await
    }

    /// All of a listing, in pages of `size`.
    pub(super) async fn walk(
        &self,
        owner: &Owner,
        listing: &Listing<T>,
        size: usize,
    ) -> Outcome<Vec<Shown<T>>> {
        walk(size, async |request| self.page(owner, listing, request).await).await
    }

    pub(super) async fn count(&self, owner: &Owner) -> Outcome<usize> {
        Ok(self.walk(owner, &Listing::all(), 100).await?.len())
    }

    pub(super) async fn delete(&self, owner: &Owner, record: &Shown<T>) -> Result<bool> {
        let (store, key) = (self.records.record_store(), record.0.key());
        self.log("delete", &[owner, &key], store.delete(owner, key)).await
    }

    pub(super) async fn purge(&self, purge: Purge) -> Result<u64> {
        self.log("purge", &[&purge], self.records.record_store().purge(purge.clone())).await
    }

    pub(super) async fn erase(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.log("erase", &[owner, &limit], self.records.record_store().erase(owner, limit)).await
    }

    pub(super) async fn commit_turn(&self, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
        let call = async {
            self.runtime.check_turn(&turn).await?;
            self.runtime.commit_turn(lease, turn.clone()).await
        };
        self.log("commit_turn", &[&lease.item, &turn], call).await
    }

    async fn log<A: Debug>(
        &self,
        method: &str,
        arguments: &[&dyn Debug],
        call: impl Future<Output = Result<A>>,
    ) -> Result<A> {
        let number = self.logger.as_ref().and_then(|logger| logger.call(method, arguments));
        let answer = call.await;
        self.logger.iter().for_each(|logger| logger.answer(number, &answer));
        answer
    }
}

#[async_trait]
impl<T: Model> Lifecycle for Handle<T> {
    async fn close(&self) {
        self.runtime.close().await;
    }
}

impl<T: Model> Shown<T> {
    /// Its fields, apart from those that the database fills.
    pub(super) fn written(&self) -> Result<(Owner, Values)> {
        Ok((self.0.owner()?, self.0.to_values()?.without(T::ASSIGNED)))
    }

    fn fields(&self) -> (Option<Owner>, Option<Values>) {
        (self.0.owner().ok(), self.0.to_values().ok())
    }
}

impl<T: Model> PartialEq for Shown<T> {
    fn eq(&self, other: &Self) -> bool {
        self.fields() == other.fields()
    }
}

impl<T: Model> Debug for Shown<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fields() {
            (Some(owner), Some(values)) => write!(f, "{owner} {values:?}"),
            _ => write!(f, "a record with the key {:?}", self.0.key()),
        }
    }
}
