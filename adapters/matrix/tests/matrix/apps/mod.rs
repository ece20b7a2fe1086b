//! The four apps of `schemas/`, each adopted with nothing but the store's own plan.

/// The modules `classic` and `dense`, with the same entities in each of SeaORM's formats.
macro_rules! both_formats {
    ($(entity $name:ident { $($model:tt)* })* store { $($store:tt)* }) => {
        pub mod classic {
            $(pub mod $name {
                use sea_orm::entity::prelude::*;

                $($model)*

                #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
                pub enum Relation {}

                impl ActiveModelBehavior for ActiveModel {}
            })*
            $($store)*
        }

        mod dense {
            $(pub mod $name {
                use sea_orm::entity::prelude::*;

                #[sea_orm::model]
                $($model)*

                impl ActiveModelBehavior for ActiveModel {}
            })*
            $($store)*
        }
    };
}

mod artifacts;
mod chat;
mod helpdesk;
mod notebook;
mod notes;
mod shared;
mod shop;

use std::sync::atomic::{AtomicU32, Ordering};

use storewright::prelude::*;
use storewright::sql::Options;
use storewright::{ManualClock, async_trait};
use storewright_conformance::{Fixture, FixtureResult, Profile};

use crate::site::{Open, Site, Store};

/// What differs between the apps.
struct App {
    /// Its history table, as SQL names it.
    table: &'static str,
    owner_kind: OwnerKind,
    /// Its limits.
    narrow: fn(Profile) -> Profile,
    /// A new owner for a unique name.
    owner: fn(&str) -> Row,
    /// A new conversation for an owner's id and a unique name.
    conversation: fn(&str, &str) -> Row,
    /// The app's own INSERT of a user's words, for an owner's id and a conversation.
    insert: fn(&str, &str, &str, Timestamp) -> String,
}

/// An id, and the INSERT of its row if it needs one.
type Row = (String, Option<String>);

/// An app with one of its stores.
struct Adopted {
    app: &'static App,
    site: Site,
    open: Open,
}

impl App {
    async fn on(&'static self, site: impl Future<Output = Site>, open: Open) -> Adopted {
        let site = site.await;
        site.adopt(open).await.close().await;
        Adopted { app: self, site, open }
    }
}

impl Adopted {
    async fn add(&self, (id, insert): Row) -> String {
        if let Some(insert) = insert {
            self.site.execute(&insert).await;
        }
        id
    }
}

#[async_trait]
impl Fixture for Adopted {
    type Store = Store;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<Store> {
        let options = clock.into_iter().fold(Options::new(), Options::clock);
        Ok((self.open)(self.site.scratch.url.clone(), options).await?)
    }

    fn profile(&self) -> Profile {
        (self.app.narrow)(Profile::new().manual_clock().exclusive())
    }

    async fn owner(&self, kind: OwnerKind, name: &str) -> FixtureResult<Owner> {
        Ok(Owner::new(kind, self.add((self.app.owner)(name)).await)?)
    }

    async fn conversation(&self, owner: &Owner, name: &str) -> FixtureResult<ConversationId> {
        Ok(ConversationId::new(self.add((self.app.conversation)(owner.id(), name)).await)?)
    }

    async fn teardown(&self) -> FixtureResult {
        self.site.remove().await;
        Ok(())
    }
}

/// An integer id that no row has.
fn serial() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(100);
    NEXT.fetch_add(1, Ordering::Relaxed).to_string()
}

fn sql_time(time: Timestamp) -> String {
    time.strftime("%F %T").to_string()
}
