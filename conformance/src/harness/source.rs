//! A fixture with its type erased, so that cases are compiled once, in this crate.

use std::any::TypeId;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use storewright::memory::MemoryStore;
use storewright::sessions::Embedder;
use storewright::{ManualClock, async_trait};

use crate::{Fixture, FixtureResult, Profile};

/// Makes the fixture of one case.
pub(crate) type Make<F> = Arc<dyn Fn() -> LocalBoxFuture<'static, F> + Send + Sync>;

/// A fixture whose handles are `S`, a store trait's `dyn` type.
pub(crate) type Source<S> = Box<dyn Fixture<Store = Arc<S>>>;

pub(crate) fn erase_type<F, S>(
    make: &Make<F>,
    cast: impl Fn(F::Store) -> Arc<S> + Clone + Send + Sync + 'static,
) -> Make<Source<S>>
where
    F: Fixture,
    S: ?Sized + Send + Sync + 'static,
{
    let make = Arc::clone(make);
    Arc::new(move || {
        let (fixture, cast) = (make(), cast.clone());
        Box::pin(async move {
            Box::new(Erased { fixture: fixture.await, cast: Box::new(cast) }) as Source<S>
        })
    })
}

struct Erased<F: Fixture, S: ?Sized> {
    fixture: F,
    cast: Box<dyn Fn(F::Store) -> Arc<S> + Send + Sync>,
}

#[async_trait]
impl<F: Fixture, S: ?Sized + Send + Sync + 'static> Fixture for Erased<F, S> {
    type Store = Arc<S>;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Arc<S>> {
        self.fixture.open(clock).await.map(&self.cast)
    }

    async fn open_with_embedder(
        &self,
        clock: Option<ManualClock>,
        embedder: Arc<dyn Embedder>,
    ) -> FixtureResult<Option<Arc<S>>> {
        Ok(self.fixture.open_with_embedder(clock, embedder).await?.map(&self.cast))
    }

    fn profile(&self) -> Profile {
        let forms = [
            TypeId::of::<MemoryStore>(),
            TypeId::of::<Arc<MemoryStore>>(),
            TypeId::of::<Box<MemoryStore>>(),
        ];
        let mut profile = self.fixture.profile();
        profile.is_memory_store = forms.contains(&TypeId::of::<F::Store>());
        profile
    }

    async fn owner(
        &self,
        kind: storewright::OwnerKind,
        name: &str,
    ) -> FixtureResult<storewright::Owner> {
        self.fixture.owner(kind, name).await
    }

    async fn conversation(
        &self,
        owner: &storewright::Owner,
        name: &str,
    ) -> FixtureResult<storewright::ConversationId> {
        self.fixture.conversation(owner, name).await
    }

    async fn damage(&self, text: &str) -> FixtureResult<bool> {
        self.fixture.damage(text).await
    }

    async fn restart(&self) -> FixtureResult {
        self.fixture.restart().await
    }

    async fn teardown(&self) -> FixtureResult {
        self.fixture.teardown().await
    }
}
