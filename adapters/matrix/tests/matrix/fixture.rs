//! A conformance fixture on a scratch database, for any derived store.

use std::ops::Deref;
use std::sync::Arc;

use storewright::sql::{Options, SqlStore};
use storewright::{ConversationId, ManualClock, Owner, OwnerKind};
use storewright_conformance::{Fixture, FixtureResult, Profile, async_trait};
use storewright_matrix::{Scratch, Server};

/// The connections of one handle.
pub const POOL: u32 = 3;

type Opening<S> = std::pin::Pin<Box<dyn Future<Output = storewright::Result<S>> + Send>>;
type Open<S> = Arc<dyn Fn(String, Options) -> Opening<S> + Send + Sync>;

pub struct OnScratch<S> {
    pub scratch: Scratch,
    pub profile: Profile,
    /// Makes an owner's or a conversation's id from a unique name.
    pub ids: [fn(&str) -> String; 2],
    open: Open<S>,
}

impl<S: Deref<Target = SqlStore<'static>> + Send + Sync + 'static> OnScratch<S> {
    /// Runs `schema`, applies the store's plan for its mapped tables, and migrates.
    pub async fn new<F>(server: Server, schema: &str, open: fn(String, Options) -> F) -> Self
    where
        F: Future<Output = storewright::Result<S>> + Send + 'static,
    {
        let fixture = Self {
            scratch: Scratch::new(server).await,
            profile: Profile::new().manual_clock().exclusive(),
            ids: [str::to_owned, str::to_owned],
            open: Arc::new(move |url, options| Box::pin(open(url, options))),
        };
        let store = fixture.open(None).await.unwrap();
        if !schema.is_empty() {
            fixture.scratch.execute(schema).await;
            for statement in store.plan().await.unwrap().into_iter().flat_map(|step| step.up) {
                fixture.scratch.execute(&statement).await;
            }
        }
        store.migrate().await.unwrap();
        fixture
    }
}

#[async_trait]
impl<S: Send + Sync + 'static> Fixture for OnScratch<S> {
    type Store = S;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<S> {
        let mut options = clock.into_iter().fold(Options::new(), Options::clock);
        if self.scratch.server == Server::PgBouncer {
            options = options.schema(&self.scratch.name).transaction_pooler();
        }
        Ok((self.open)(self.scratch.url.clone(), options).await?)
    }

    fn profile(&self) -> Profile {
        self.profile.clone()
    }

    async fn owner(&self, kind: OwnerKind, name: &str) -> FixtureResult<Owner> {
        Ok(Owner::new(kind, self.ids[0](name))?)
    }

    async fn conversation(&self, _: &Owner, name: &str) -> FixtureResult<ConversationId> {
        Ok(ConversationId::new(self.ids[1](name))?)
    }

    async fn teardown(&self) -> FixtureResult {
        self.scratch.remove().await;
        Ok(())
    }
}
