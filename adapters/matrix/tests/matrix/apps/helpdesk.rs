//! The owner is in a parent row, the role is a boolean, the text is plain, and rows are hidden. The
//! models have the columns `key`, `seq` and `overflow`, as those of release 0.1 do.

use std::time::Duration;

use diesel::{Connection, ExpressionMethods, QueryDsl, RunQueryDsl};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use serde_json::json;
use storewright::prelude::*;
use storewright::sql::Fill;
use storewright_conformance::{Limits, Part};
use storewright_matrix::{Server, diesel_url};

use super::{App, serial, sql_time};
use crate::fixture::runtime_suites;
use crate::site::{Open, Site, Thread, message, open};

fn channel(record: &Fill<'_>) -> String {
    let given = record.metadata().and_then(|metadata| metadata.value()["channel"].as_str());
    given.unwrap_or("agent").to_owned()
}

both_formats! {
    entity ticket {
        #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
        #[sea_orm(table_name = "tickets")]
        pub struct Model {
            #[sea_orm(primary_key)]
            pub id: i64,
            pub customer_id: i64,
            pub subject: String,
        }
    }
    entity reply {
        #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
        #[sea_orm(table_name = "replies")]
        #[storewright(messages, owner(user, via = super::ticket::Entity, column = CustomerId))]
        #[storewright(visible(private = false, deleted_at = null), internal(private = true))]
        pub struct Model {
            #[sea_orm(primary_key)]
            pub id: i64,
            #[storewright(conversation)]
            pub ticket_id: i64,
            #[storewright(role(user = true, assistant = false))]
            pub from_customer: bool,
            #[storewright(content)]
            pub body: String,
            #[storewright(fill = super::super::channel)]
            pub channel: String,
            pub private: bool,
            pub deleted_at: Option<DateTimeUtc>,
            pub created_at: DateTimeUtc,
            pub key: Option<String>,
            pub seq: i64,
            pub overflow: Option<String>,
        }
    }
    store {
        #[derive(storewright_seaorm::Store)]
        #[storewright(messages = reply::Model)]
        pub struct Desk(storewright_seaorm::SqlStore);
    }
}

diesel::table! {
    tickets (id) {
        id -> BigInt,
        customer_id -> BigInt,
    }
}

diesel::table! {
    replies (id) {
        id -> BigInt,
        ticket_id -> BigInt,
        from_customer -> Bool,
        body -> Text,
        channel -> Text,
        private -> Bool,
        deleted_at -> Nullable<Timestamp>,
        created_at -> Timestamp,
        key -> Nullable<Text>,
        seq -> BigInt,
        overflow -> Nullable<Text>,
    }
}

#[derive(diesel::Queryable, storewright_diesel::Table)]
#[diesel(table_name = replies)]
#[storewright(messages, owner(user, via = tickets, column = customer_id))]
#[storewright(visible(private = false, deleted_at = null), internal(private = true))]
#[allow(dead_code, reason = "the tests read only some of a row")]
struct Reply {
    id: i64,
    #[storewright(conversation)]
    ticket_id: i64,
    #[storewright(role(user = true, assistant = false))]
    from_customer: bool,
    #[storewright(content)]
    body: String,
    #[storewright(fill = channel)]
    channel: String,
    private: bool,
    deleted_at: Option<chrono::NaiveDateTime>,
    created_at: chrono::NaiveDateTime,
    key: Option<String>,
    seq: i64,
    overflow: Option<String>,
}

#[derive(storewright_diesel::Store)]
#[storewright(messages = Reply)]
struct Desk(storewright_diesel::SqlStore);

const STORES: [Open; 3] = [open!(classic::Desk), open!(dense::Desk), open!(Desk)];

static APP: App = App {
    tables: &["replies"],
    owner_kind: OwnerKind::User,
    narrow: |profile| {
        let limits = Limits::new().owner_kinds([OwnerKind::User]).typed_owners();
        let limits = limits.typed_conversations().parent_conversations();
        profile.narrow(Part::History, limits.time_precision(Duration::from_millis(1)))
    },
    owner: |name| {
        let id = serial();
        (id.clone(), Some(format!("INSERT INTO customers VALUES ({id}, '{name}')")))
    },
    conversation: |owner, name| {
        let id = serial();
        (id.clone(), Some(format!("INSERT INTO tickets VALUES ({id}, {owner}, '{name}')")))
    },
    insert: |_, ticket, text, time| {
        // The app has written its times in two formats.
        let time = if time.as_second() % 2 == 0 { sql_time(time) } else { time.to_string() };
        format!(
            "INSERT INTO replies (ticket_id, from_customer, body, channel, created_at) \
             VALUES ({ticket}, 1, '{text}', 'web', '{time}')"
        )
    },
};

async fn site() -> Site {
    Site::new(Server::Sqlite, include_str!("../../../schemas/helpdesk.sqlite.sql")).await
}

runtime_suites! {
    sqlite_dense: Few, APP.suite(site(), STORES[1]);
    #[ignore = "full matrix"] full_sqlite_dense: All, APP.suite(site(), STORES[1]);
    #[ignore = "full matrix"] full_sqlite_diesel: All, APP.suite(site(), STORES[2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_customer_has_only_their_own_public_replies() {
    for open in STORES {
        let site = site().await;
        let store = site.adopt(open).await;
        assert_eq!(store.check().await.unwrap().problems, []);
        let thread = Thread::new(&store, "user:1", "1");
        let history = thread.history().await;
        assert_eq!(Vec::from_iter(history.iter().map(|row| row.id.as_str())), ["1", "2", "5"]);
        assert_eq!(history[2].created_at.to_string(), "2025-03-01T09:05:00.25Z");
        assert_eq!(history[2].content.value(), "4471", "plain text is never read as JSON");
        assert_eq!(thread.transcript().await[1], "assistant: Sorry. What is the order number?");
        assert_eq!(Thread::new(&store, "user:2", "1").history().await, []);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_apps_queries_show_customers_the_replies_and_no_tool_row() {
    for open in STORES {
        let site = site().await;
        let thread = Thread::new(&site.adopt(open).await, "user:2", "2");
        thread.say(Role::System, "Be brief.").await;
        thread.append(message("call", Role::Tool, json!({"invoice": 9}))).await.unwrap();
        let by_sms = Json::new(json!({"channel": "sms"})).unwrap();
        let reply = message("reply", Role::Assistant, "Sent.").metadata(by_sms);
        let at = thread.append(reply).await.unwrap().created_at.as_microsecond();
        assert_eq!(
            thread.transcript().await[1..],
            ["system: Be brief.", r#"tool: {"invoice":9}"#, "assistant: Sent."]
        );

        use classic::reply::{Column, Entity};
        let shown = Entity::find().filter(Column::TicketId.eq(2)).filter(Column::Private.eq(false));
        let shown = shown.order_by_asc(Column::Id).all(&site.scratch.db).await.unwrap();
        let [_, row] = &shown[..] else { panic!("{shown:?}") };
        assert_eq!((&*row.body, &*row.channel, row.from_customer), ("Sent.", "sms", false));
        assert_eq!(row.created_at.timestamp_micros(), at);

        let conn =
            &mut diesel::SqliteConnection::establish(&diesel_url(&site.scratch.url)).unwrap();
        let public = ExpressionMethods::eq(replies::private, false);
        let shown = replies::table.filter(ExpressionMethods::eq(replies::ticket_id, 2));
        let shown: Vec<Reply> = shown.filter(public).order(replies::id).load(conn).unwrap();
        let [_, row] = &shown[..] else { panic!("{} rows", shown.len()) };
        assert_eq!((&*row.body, row.created_at.and_utc().timestamp_micros()), ("Sent.", at));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn hidden_rows_outlast_a_clear_and_not_an_erasure() {
    for open in STORES {
        let site = site().await;
        let thread = Thread::new(&site.adopt(open).await, "user:1", "1");
        thread.say(Role::Assistant, "made private").await;
        thread.say(Role::Tool, "deleted").await;
        thread.say(Role::Tool, "cleared").await;
        site.execute(
            "UPDATE replies SET private = 1 WHERE key = 'made private'; \
             UPDATE replies SET deleted_at = CURRENT_TIMESTAMP WHERE key = 'deleted'",
        )
        .await;
        assert_eq!(thread.transcript().await[3..], ["tool: cleared"]);

        let ids = async || site.scratch.column::<i64>("SELECT id FROM replies ORDER BY id").await;
        thread.store.clear_messages(&thread.owner, &thread.conversation).await.unwrap();
        assert_eq!(ids().await, [1, 2, 3, 4, 5, 6, 7, 8]);
        thread.store.erase(&Erasure::owner(thread.owner.clone())).await.unwrap();
        assert_eq!(ids().await, [6]);
        assert_eq!(site.texts("SELECT subject FROM tickets").await.len(), 2, "parents stay");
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
    adopted.pages_by_index(|db| (*classic::Desk::new(db).unwrap()).clone()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_check_finds_times_that_are_none() {
    let site = site().await;
    let store = site.adopt(STORES[0]).await;
    site.execute("UPDATE replies SET created_at = 1740000000000 WHERE id = 2").await;
    let report = store.check().await.unwrap().to_string();
    let says =
        "warning: `replies` has rows where `created_at` holds no time that SQLite reads (1 of 6";
    assert!(report.starts_with(says), "{report}");
    assert_eq!(Thread::new(&store, "user:1", "1").history().await.len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_parent_must_give_each_conversation_one_owner() {
    for open in &STORES[1..] {
        let site = site().await;
        site.adopt(*open).await;
        let store = site.open(*open).await;
        let report = async |change| {
            site.execute(change).await;
            store.check().await.unwrap().to_string()
        };
        let gone = report("ALTER TABLE tickets RENAME TO cases").await;
        assert!(gone.contains("from `tickets`, which does not exist"), "{gone}");
        let view = report("CREATE VIEW tickets AS SELECT id FROM cases").await;
        assert!(view.contains("from `tickets`, which has no `customer_id`"), "{view}");
        let text = "DROP VIEW tickets; CREATE TABLE tickets (id INTEGER, customer_id TEXT)";
        assert!(report(text).await.contains("whose `customer_id` is TEXT"));

        let shared = "DROP TABLE tickets; \
            CREATE TABLE tickets (id INTEGER, customer_id INTEGER, PRIMARY KEY (id, customer_id))";
        assert!(report(shared).await.contains("where `id` is not unique"));
        let thread = Thread::new(&store, "user:1", "1");
        let refused = thread.append(message("k", Role::User, "hi")).await;
        assert!(matches!(refused, Err(storewright::Error::SchemaMismatch(_))), "{refused:?}");
        site.execute(store.check().await.unwrap().problems[0].fix.as_ref().unwrap()).await;
        assert_eq!(store.check().await.unwrap().problems, []);

        let view = "DROP TABLE tickets; CREATE VIEW tickets AS SELECT * FROM cases";
        assert!(report(view).await.starts_with("warning: `replies` takes its owners"));
        assert_eq!(thread.history().await.len(), 3);
    }
}
