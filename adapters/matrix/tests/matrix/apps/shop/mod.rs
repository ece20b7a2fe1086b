//! MySQL's defaults: a loose collation, whole seconds, a 64 KB body, integer roles, and an outbox.

mod models;

use std::time::Duration;

use diesel_async::{AsyncConnection, AsyncMariadbConnection, AsyncMysqlConnection, RunQueryDsl};
use models::{BotMessage, STORES, Status, bot_message, sea_message, sea_sms};
use sea_orm::{EntityTrait, QueryOrder};
use serde_json::json;
use storewright::prelude::*;
use storewright_conformance::{Limits, Part};
use storewright_matrix::Server;

use super::{App, serial, sql_time};
use crate::fixture::runtime_suites;
use crate::site::{Site, Thread, message, refusal};

static APP: App = App {
    tables: &["bot_message", "sms_outbox"],
    owner_kind: OwnerKind::Installation,
    narrow: |profile| {
        let shops = Limits::new().owner_kinds([OwnerKind::Installation]).typed_owners();
        let shops = shops.time_precision(Duration::from_secs(1));
        let history = shops.clone().conversation_bytes(100).value_bytes(65_535).text_only();
        let history = history.no_metadata();
        let outbox = shops.conversation_bytes(32).receipt_bytes(64);
        profile.narrow(Part::History, history).narrow(Part::Outbound, outbox)
    },
    owner: |_| (serial(), None),
    conversation: |_, name| (name.to_owned(), None),
    insert: |shop, thread, text, time| {
        format!(
            "INSERT INTO bot_message (shop_id, thread, kind, `text`, locale, created) \
             VALUES ({shop}, '{thread}', 0, '{text}', 'en-GB', '{}')",
            sql_time(time),
        )
    },
};

async fn site(server: Server) -> Site {
    Site::new(server, include_str!("../../../../schemas/shop.mysql.sql")).await
}

runtime_suites! {
    #[ignore = "needs MariaDB"] mariadb_classic: Few, APP.suite(site(Server::MariaDb), STORES[0]);
    #[ignore = "needs MariaDB"] full_mariadb_classic: All, APP.suite(site(Server::MariaDb), STORES[0]);
    #[ignore = "needs MySQL"] full_mysql_diesel: All, APP.suite(site(Server::MySql), STORES[2]);
}

crate::site::on_servers! {
    [full_mysql mariadb]
    threads_that_differ_in_case_stay_apart
    what_a_column_cannot_hold_is_refused_by_its_name
    old_rows_of_the_outbox_are_never_sent
    a_redacted_payload_leaves_its_overflow
    the_apps_rows_and_the_stores_interleave
    pages_use_the_planned_index
    a_missing_label_is_added_and_the_default_stays
}

async fn threads_that_differ_in_case_stay_apart(server: Server) {
    for open in STORES {
        let site = site(server).await;
        let store = site.adopt(open).await;
        assert!(store.check().await.unwrap().is_ok());
        let [ours, theirs] =
            ["aB", "Ab"].map(|thread| Thread::new(&store, "installation:7", thread));
        assert_eq!(
            ours.transcript().await,
            ["user: Is it in stock?", "assistant: Yes, three left."]
        );
        let first = ours.append(message("k", Role::Assistant, "3 left")).await.unwrap();
        theirs.append(message("k", Role::Assistant, "Unterwegs")).await.unwrap();
        assert_eq!(theirs.transcript().await, ["user: Wo ist mein Paket?", "assistant: Unterwegs"]);

        let expected = ("aB", 1, "3 left", "en-GB", first.created_at.as_microsecond());
        let row = sea_message::Entity::find_by_id(4_u64).one(&site.scratch.db).await;
        let row = row.unwrap().unwrap();
        let at = row.created.and_utc().timestamp_micros();
        assert_eq!((&*row.thread, row.kind, &*row.text, &*row.locale, at), expected);
        let url = &site.scratch.url;
        let rows: Vec<BotMessage> = if server == Server::MySql {
            bot_message::table.load(&mut AsyncMysqlConnection::establish(url).await.unwrap()).await
        } else {
            bot_message::table
                .load(&mut AsyncMariadbConnection::establish(url).await.unwrap())
                .await
        }
        .unwrap();
        let row = rows.iter().find(|row| row.id == 4).unwrap();
        let at = row.created.and_utc().timestamp_micros();
        assert_eq!((&*row.thread, row.kind, &*row.text, &*row.locale, at), expected);

        site.execute("UPDATE bot_message SET kind = 9 WHERE id = 3").await;
        assert_eq!(theirs.transcript().await[0], "9: Wo ist mein Paket?");
        store.erase(&Erasure::conversation(ours.owner, ours.conversation)).await.unwrap();
        assert_eq!(site.texts("SELECT thread FROM bot_message").await, ["Ab", "Ab"]);
        site.remove().await;
    }
}

async fn what_a_column_cannot_hold_is_refused_by_its_name(server: Server) {
    for open in &STORES[1..] {
        let site = site(server).await;
        let store = site.adopt(*open).await;
        let hello = message("k", Role::User, "hello");
        let long = "t".repeat(101);
        for (owner, thread, message, reason) in [
            (
                "7",
                "t",
                message("k", Role::User, "é".repeat(32_768)),
                "text` holds at most 65535 bytes",
            ),
            ("7", "t", message("k", Role::User, json!({})), "text` holds only plain text"),
            ("7", &long, hello.clone(), "thread` holds at most 100 characters"),
            ("07", "t", hello.clone(), "shop_id` holds integers"),
            ("3000000000", "t", hello.clone(), "shop_id` cannot hold a value in that range"),
        ] {
            let thread = Thread::new(&store, &format!("installation:{owner}"), thread);
            let refused = refusal(thread.append(message).await);
            assert!(refused.contains(&format!("`bot_message.{reason}")), "{refused}");
        }
        assert_eq!(site.texts("SELECT thread FROM bot_message").await.len(), 3);
        site.remove().await;
    }
}

async fn a_redacted_payload_leaves_its_overflow(server: Server) {
    let site = site(server).await;
    let (store, shop) = (site.adopt(STORES[0]).await, "installation:7".parse().unwrap());
    // A JSON column would round this number, so the whole payload goes to `overflow`.
    let payload: Json = r#"{"card":20000000000000000001}"#.parse().unwrap();
    let sms = |key: &str| {
        NewItem::new(
            "sms".parse().unwrap(),
            "1".parse().unwrap(),
            key.parse().unwrap(),
            payload.clone(),
        )
    };
    let kept = store.enqueue_outbound(&shop, sms("kept")).await.unwrap().into_inner();
    store.enqueue_outbound(&shop, sms("redacted")).await.unwrap();
    site.execute("UPDATE sms_outbox SET payload = '{}' WHERE `key` = 'redacted'").await;
    assert_eq!(store.run_upkeep().await.unwrap(), 1);
    let spilled =
        site.texts("SELECT CAST(`key` AS CHAR) FROM sms_outbox WHERE overflow IS NOT NULL").await;
    assert_eq!(spilled, ["kept"]);
    assert_eq!(
        store.item(Direction::Outbound, &shop, kept).await.unwrap().unwrap().payload,
        Some(payload)
    );
    site.remove().await;
}

async fn old_rows_of_the_outbox_are_never_sent(server: Server) {
    const APP_INSERT: &str =
        "INSERT INTO sms_outbox (shop_id, recipient, payload) VALUES (7, '+1', '{}')";
    for open in STORES {
        let site = site(server).await;
        site.execute(APP_INSERT).await;
        let store = site.adopt(open).await;
        site.execute(APP_INSERT).await;
        let report = store.check().await.unwrap().to_string();
        assert!(report.contains("`sms_outbox` has rows that were not written through"), "{report}");

        let (shop, queue) =
            (Owner::installation("7").unwrap(), "sms".parse::<QueueName>().unwrap());
        let payload = Json::new(json!({"text": "Late"})).unwrap();
        let item =
            NewItem::new(queue.clone(), "+1".parse().unwrap(), "k".parse().unwrap(), payload);
        let id = store.enqueue_outbound(&shop, item).await.unwrap().into_inner();
        let request = ClaimRequest::new(queue, "w".parse().unwrap()).limit(Limit::new(9).unwrap());
        let claims = store.claim(Direction::Outbound, request.clone()).await.unwrap().claimed;
        assert_eq!(Vec::from_iter(claims.iter().map(|claim| claim.item.id)), [id]);
        let receipt = Receipt::new("twilio".parse().unwrap(), "SM2".parse().unwrap());
        store
            .settle_one(Settlement::sent(claims[0].lease.clone(), receipt).unwrap())
            .await
            .unwrap();

        let rows = async || {
            let rows = sea_sms::Entity::find().order_by_asc(sea_sms::Column::Id);
            let rows = rows.all(&site.scratch.db).await.unwrap();
            Vec::from_iter(rows.into_iter().map(|row| (row.status, row.provider_sid)))
        };
        let (queued, sent) = ((Status::Queued, None), |sid: &str| (Status::Sent, Some(sid.into())));
        assert_eq!(rows().await, [sent("SM1"), queued.clone(), queued, sent("SM2")]);

        site.execute("UPDATE sms_outbox SET status = 'queued'").await;
        assert_eq!(store.claim(Direction::Outbound, request).await.unwrap().claimed, []);
        let purge = Purge::new(Scope::All, Timestamp::MAX);
        let purged = store.purge_items(Direction::Outbound, QueuePurge::Finished, purge).await;
        assert_eq!((purged.unwrap(), rows().await.len()), (1, 3));
        site.remove().await;
    }
}

async fn the_apps_rows_and_the_stores_interleave(server: Server) {
    for open in STORES {
        APP.on(site(server), open).await.interleaves().await;
    }
}

async fn pages_use_the_planned_index(server: Server) {
    APP.on(site(server), STORES[0]).await.pages_by_index(models::on_sea_orm).await;
}

async fn a_missing_label_is_added_and_the_default_stays(server: Server) {
    for open in &STORES[1..] {
        let site = site(server).await;
        let store = site.adopt(*open).await;
        site.execute(
            "ALTER TABLE sms_outbox MODIFY status ENUM ('sent', 'queued') NOT NULL DEFAULT 'queued'",
        )
        .await;
        let mut problems = store.check().await.unwrap().problems;
        problems.retain(|problem| problem.description.contains("label"));
        let [problem] = &problems[..] else { panic!("{problems:?}") };
        assert_eq!(problem.description, "has no label for `failed` in the enum of `status`");
        site.execute(problem.fix.as_ref().unwrap()).await;
        assert!(store.check().await.unwrap().is_ok());
        site.execute("INSERT INTO sms_outbox (shop_id, recipient, payload) VALUES (7, '+1', '{}')")
            .await;
        let statuses = site.texts("SELECT CAST(status AS CHAR) FROM sms_outbox ORDER BY id").await;
        assert_eq!(statuses, ["sent", "queued"]);
        site.remove().await;
    }
}
