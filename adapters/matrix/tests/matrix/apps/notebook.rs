//! Text ids that the app makes, epoch seconds, JSON in text, and the owner on each row.

use std::time::Duration;

use diesel::{Connection, QueryDsl, RunQueryDsl};
use sea_orm::EntityTrait;
use serde_json::json;
use storewright::prelude::*;
use storewright_conformance::{Limits, Part};
use storewright_matrix::{Server, diesel_url};

use super::{App, serial};
use crate::fixture::runtime_suites;
use crate::site::{Open, Site, Thread, message, open};

both_formats! {
    entity chat_message {
        #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
        #[sea_orm(table_name = "chat_message")]
        #[storewright(messages, visible(done = true))]
        pub struct Model {
            #[sea_orm(primary_key, auto_increment = false)]
            pub id: String,
            #[storewright(conversation)]
            pub chat_id: String,
            #[storewright(owner(user))]
            pub user_id: String,
            pub role: String,
            #[storewright(json)]
            pub content: String,
            pub done: bool,
            #[storewright(epoch = seconds)]
            pub created_at: i64,
        }
    }
    store {
        #[derive(storewright_seaorm::Store)]
        #[storewright(messages = chat_message::Model)]
        pub struct Notebook(storewright_seaorm::SqlStore);
    }
}

diesel::table! {
    chat_message (id) {
        id -> Text,
        chat_id -> Text,
        user_id -> Text,
        role -> Text,
        content -> Text,
        done -> Bool,
        created_at -> BigInt,
    }
}

#[derive(diesel::Queryable, storewright_diesel::Table)]
#[diesel(table_name = chat_message)]
#[storewright(messages, visible(done = true))]
#[allow(dead_code, reason = "the tests read only some of a row")]
struct ChatMessage {
    id: String,
    #[storewright(conversation)]
    chat_id: String,
    #[storewright(owner(user))]
    user_id: String,
    role: String,
    #[storewright(json)]
    content: String,
    done: bool,
    #[storewright(epoch = seconds)]
    created_at: i64,
}

#[derive(storewright_diesel::Store)]
#[storewright(messages = ChatMessage)]
struct Notebook(storewright_diesel::SqlStore);

const STORES: [Open; 3] = [open!(classic::Notebook), open!(dense::Notebook), open!(Notebook)];

static APP: App = App {
    tables: &["chat_message"],
    owner_kind: OwnerKind::User,
    narrow: |profile| {
        let limits = Limits::new().owner_kinds([OwnerKind::User]);
        profile.narrow(Part::History, limits.time_precision(Duration::from_secs(1)))
    },
    owner: |name| (name.to_owned(), None),
    conversation: |_, name| (name.to_owned(), None),
    insert: |user, chat, text, time| {
        format!(
            "INSERT INTO chat_message (id, chat_id, user_id, role, content, created_at) \
             VALUES ('m-{}', '{chat}', '{user}', 'user', '\"{text}\"', {})",
            serial(),
            time.as_second(),
        )
    },
};

pub async fn site() -> Site {
    Site::new(Server::Sqlite, include_str!("../../../schemas/notebook.sqlite.sql")).await
}

runtime_suites! {
    sqlite_diesel: Few, APP.suite(site(), STORES[2]);
    #[ignore = "full matrix"] full_sqlite_diesel: All, APP.suite(site(), STORES[2]);
    #[ignore = "full matrix"] full_sqlite_classic: All, APP.suite(site(), STORES[0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_user_has_their_finished_messages() {
    for open in STORES {
        let site = site().await;
        let store = site.adopt(open).await;
        let report = store.check().await.unwrap().to_string();
        assert!(report.starts_with("warning: `chat_message` has no table that says who owns"));
        assert_eq!(report.lines().count(), 1, "{report}");
        let parts = json!([{"type": "text", "text": "You have one."}]);
        assert_eq!(
            Thread::new(&store, "user:u1", "c1").transcript().await,
            ["user: Summarise my notes".to_owned(), format!("assistant: {parts}")]
        );
        let other = Thread::new(&store, "user:u2", "c1");
        assert_eq!(other.transcript().await, ["user: Another user, the same chat id"]);
        assert_eq!(other.history().await[0].created_at.as_second(), 1_740_000_003);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_apps_queries_read_what_the_store_wrote() {
    for open in STORES {
        let site = site().await;
        let thread = Thread::new(&site.adopt(open).await, "user:u1", "c1");
        let stored = thread.append(message("k", Role::Assistant, json!(["é"]))).await.unwrap();
        let expected = ("u1", "assistant", r#"["é"]"#, true, stored.created_at.as_second());

        let row = dense::chat_message::Entity::find_by_id(stored.id.as_str());
        let row = row.one(&site.scratch.db).await.unwrap().unwrap();
        assert_eq!((&*row.user_id, &*row.role, &*row.content, row.done, row.created_at), expected);
        let conn =
            &mut diesel::SqliteConnection::establish(&diesel_url(&site.scratch.url)).unwrap();
        let row: ChatMessage = chat_message::table.find(stored.id.as_str()).first(conn).unwrap();
        assert_eq!((&*row.user_id, &*row.role, &*row.content, row.done, row.created_at), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_that_is_not_json_is_reported_and_fails_no_other() {
    for open in STORES {
        let site = site().await;
        let thread = Thread::new(&site.adopt(open).await, "user:u1", "c1");
        site.execute("UPDATE chat_message SET content = 'secret {' WHERE id = 'm-9'").await;
        let page = thread.page(Order::OldestFirst, PageRequest::default()).await;
        let broken =
            storewright::Unreadable::new("m-9", "column `chat_message.content` is not JSON");
        assert_eq!((page.records.len(), page.unreadable), (1, vec![broken]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_apps_rows_and_the_stores_interleave() {
    for open in STORES {
        APP.on(site(), open).await.interleaves().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn pages_use_the_planned_index() {
    let adopted = APP.on(site(), STORES[0]).await;
    adopted.pages_by_index(|db| (*classic::Notebook::new(db).unwrap()).clone()).await;
}
