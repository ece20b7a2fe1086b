//! The notebook again, with `note` as documents.

use std::time::Duration;

use sea_orm::EntityTrait;
use storewright::prelude::*;
use storewright::sessions::{NewDocument, Search};
use storewright::{Feature, Result};
use storewright_conformance::{Limits, Runner};
use storewright_matrix::Server;

use super::notebook::site;
use crate::fixture::{Cases, Database, Schema};
use crate::site::{Open, Site, open};

both_formats! {
    entity note {
        #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
        #[sea_orm(table_name = "note")]
        #[storewright(documents)]
        pub struct Model {
            #[sea_orm(primary_key, auto_increment = false)]
            pub id: String,
            #[storewright(owner(user))]
            pub user_id: String,
            pub title: String,
            #[storewright(content)]
            pub text: String,
            #[storewright(epoch = seconds)]
            pub created_at: i64,
            pub source: Option<String>,
        }
    }
    store {
        #[derive(storewright_seaorm::Store)]
        #[storewright(features(documents), documents = note::Model)]
        pub struct Notes(storewright_seaorm::SqlStore);
    }
}

diesel::table! {
    note (id) {
        id -> Text,
        user_id -> Text,
        title -> Text,
        text -> Text,
        created_at -> BigInt,
        source -> Nullable<Text>,
    }
}

#[derive(storewright_diesel::Table)]
#[storewright(documents, table = note)]
#[allow(dead_code, reason = "only the store reads it")]
struct Note {
    id: String,
    #[storewright(owner(user))]
    user_id: String,
    title: String,
    #[storewright(content)]
    text: String,
    #[storewright(epoch = seconds)]
    created_at: i64,
    source: Option<String>,
}

#[derive(storewright_diesel::Store)]
#[storewright(features(documents), documents = Note)]
struct Notes(storewright_diesel::SqlStore);

const STORES: [Open; 3] = [open!(classic::Notes), open!(dense::Notes), open!(Notes)];

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_diesel() {
    let site = site().await;
    site.execute("DELETE FROM note").await;
    let limits =
        Limits::new().owner_kinds([OwnerKind::User]).time_precision(Duration::from_secs(1));
    let profile = Schema::default().profile.narrow_feature(Feature::Documents, limits);
    let schema = Schema { mapped: vec!["note".to_owned()], profile, ..Schema::default() };
    let open = |url: String, options| async move { Notes::connect_with(&url, options).await };
    let database = Database::new(site, schema, open, (Notes::handle, |store| store)).await;
    database.run(Cases::All, Runner::documents).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_apps_note_is_a_document_and_the_stores_a_note() -> Result<()> {
    for open in STORES {
        let site = site().await;
        let (stores, owner) = (site.adopt(open).await.stores().build()?, Owner::user("u1")?);
        for (owner, text, expected) in [
            (&owner, "éCLAIR", 1),
            (&owner, "100%", 1),
            (&owner, "1_0", 0),
            (&Owner::user("u2")?, "éclair", 0),
        ] {
            let hits = stores.documents()?.search_documents(owner, Search::new(text)?).await?.hits;
            assert_eq!(
                Vec::from_iter(hits.iter().map(|hit| hit.record.id.as_str())),
                vec!["n1"; expected]
            );
        }
        let new = NewDocument::new(Text::new("Tea")?, Text::new("Three minutes.")?);
        let stored = stores.documents()?.ingest_document(&owner, new).await?;
        let row = dense::note::Entity::find_by_id(stored.id.as_str())
            .one(&site.scratch.db)
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            (&*row.user_id, &*row.text, row.created_at),
            ("u1", "Three minutes.", stored.created_at.as_second())
        );
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_note_without_an_id_or_an_owner_is_no_document() -> Result<()> {
    // SQLite lets a primary key be NULL, and such a row is reported.
    for (required, optional, row, unreadable) in [
        ("PRIMARY KEY NOT NULL", "UNIQUE", "NULL, 'u1'", 0),
        ("PRIMARY KEY NOT NULL", "PRIMARY KEY", "NULL, 'u1'", 1),
        ("user_id TEXT NOT NULL", "user_id TEXT", "'n2', NULL", 0),
    ] {
        let schema = include_str!("../../../schemas/notebook.sqlite.sql");
        let site = Site::new(Server::Sqlite, &schema.replace(required, optional)).await;
        site.execute(&format!("INSERT INTO note VALUES ({row}, 'Draft', 'Not yet', 1)")).await;
        let (stores, owner) = (site.adopt(STORES[0]).await.stores().build()?, Owner::user("u1")?);
        let page = stores.documents()?.documents(&owner, PageRequest::default()).await?;
        assert_eq!((page.records.len(), page.unreadable.len()), (1, unreadable), "{optional}");
        let purge = Purge::new(Scope::All, Timestamp::constant(9, 0));
        assert_eq!(stores.documents()?.purge_documents(purge).await?, 0);
        stores.erase_owner(&owner).await?;
        assert_eq!(site.texts("SELECT title FROM note").await, ["Draft"]);
    }
    Ok(())
}
