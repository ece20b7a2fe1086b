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
use storewright_conformance::Profile;

use crate::fixture::{Database, Row, Schema};
use crate::site::{Open, Site, Store};

/// What differs between the apps.
struct App {
    /// Its mapped tables as SQL names them, the history first.
    tables: &'static [&'static str],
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

    async fn suite(&self, site: impl Future<Output = Site>, open: Open) -> Database<Store> {
        let schema = Schema {
            mapped: self.tables.iter().map(|table| (*table).to_owned()).collect(),
            profile: (self.narrow)(Schema::default().profile),
            owner: self.owner,
            conversation: self.conversation,
        };
        Database::of(site, schema, open).await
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

/// An integer id that no row has.
fn serial() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(100);
    NEXT.fetch_add(1, Ordering::Relaxed).to_string()
}

fn sql_time(time: Timestamp) -> String {
    time.strftime("%F %T").to_string()
}
