//! Which rows are whose.

use serde_json::json;
use storewright::Error;
use storewright::prelude::*;
use storewright_matrix::Server;

use super::models::{JOBS, NOTES, OLD_JOB, POSTS, jobs, notes, posts};
use super::site;
use crate::site::{Site, Thread, message, on_servers, refusal};

on_servers! {
    [sqlite postgres mariadb]
    a_single_tenant_table_serves_its_one_owner
    listed_values_hide_a_row_and_outlast_a_clear
    customers_see_words_and_never_a_tool_call
    an_id_that_another_conversation_has_too_is_left_alone
    the_apps_own_jobs_are_no_items
    a_key_that_the_app_keeps_unique_across_owners_is_a_conflict
}

async fn a_single_tenant_table_serves_its_one_owner(server: Server) {
    for open in posts::STORES {
        let site = site(server, POSTS).await;
        let store = site.adopt(open).await;
        assert_eq!(store.check().await.unwrap().problems, []);
        assert_eq!(Thread::new(&store, "agent:bot", "b").transcript().await, ["user: other"]);
        for stranger in ["agent:Bot", "user:bot"] {
            let thread = Thread::new(&store, stranger, "b");
            assert_eq!(thread.history().await, []);
            let refused = refusal(thread.append(message("k", Role::User, "hi")).await);
            assert!(refused.ends_with("`posts` serves only its one declared owner"), "{refused}");
            store.erase(&Erasure::owner(thread.owner)).await.unwrap();
        }
        assert_eq!(site.texts("SELECT body FROM posts").await.len(), 6);
        site.remove().await;
    }
}

async fn listed_values_hide_a_row_and_outlast_a_clear(server: Server) {
    for open in posts::STORES {
        let site = site(server, POSTS).await;
        let thread = Thread::new(&site.adopt(open).await, "agent:bot", "a");
        thread.say(Role::Tool, "ours").await;
        // Numbers of the app's own make no row the store's.
        site.execute("UPDATE posts SET seq = id WHERE id < 9").await;
        assert_eq!(thread.transcript().await, ["user: read", "assistant: sent", "tool: ours"]);

        let cleared = thread.store.clear_messages(&thread.owner, &thread.conversation).await;
        assert_eq!(cleared.unwrap(), 3, "this mapping trims the app's rows too");
        let left = site.texts("SELECT body FROM posts ORDER BY thread, id").await;
        assert_eq!(left, ["draft", "deleted", "note", "other"]);
        site.remove().await;
    }
}

async fn customers_see_words_and_never_a_tool_call(server: Server) {
    let call = json!({"type": "tool_use", "name": "refund", "input": {"text": "secret"}});
    let said = [
        (Role::System, json!("Be brief.")),
        (Role::Assistant, json!([call])),
        (Role::Assistant, json!({"content": null, "tool_calls": [call]})),
        (Role::User, json!([{"type": "tool_result", "content": "secret"}])),
        (Role::Tool, json!("secret")),
        (Role::Assistant, json!([{"type": "text", "text": "One moment."}, call])),
        (Role::Assistant, json!({"content": "Done.", "tool_calls": [call]})),
        (Role::User, json!("Thanks")),
    ];
    for open in posts::STORES {
        let site = site(server, POSTS).await;
        let thread = Thread::new(&site.adopt(open).await, "agent:bot", "c");
        for (key, (role, content)) in said.iter().cloned().enumerate() {
            thread.append(message(&key.to_string(), role, content)).await.unwrap();
        }
        let read = thread.history().await.into_iter();
        assert_eq!(Vec::from_iter(read.map(|row| (row.role, row.content.value().clone()))), said);
        let shown = "SELECT body FROM posts WHERE thread = 'c' AND status = 'sent' ORDER BY id";
        assert_eq!(site.texts(shown).await, ["One moment.", "Done.", "Thanks"]);
        site.remove().await;
    }
}

async fn an_id_that_another_conversation_has_too_is_left_alone(server: Server) {
    for open in posts::STORES {
        let site = site(server, POSTS).await;
        let store = site.adopt(open).await;
        // A value this large is fetched by a second statement.
        let long = "x".repeat(70_000);
        site.execute(&format!("UPDATE posts SET body = '{long}' WHERE thread = 'a' AND id = 1"))
            .await;
        let thread = Thread::new(&store, "agent:bot", "a");
        let page = thread.page(Order::OldestFirst, PageRequest::first(Limit::MAX)).await;
        assert!(page.records[0].content.value() == long.as_str());

        store.erase(&Erasure::conversation(thread.owner, thread.conversation)).await.unwrap();
        assert_eq!(site.texts("SELECT body FROM posts").await, ["other"]);
        site.remove().await;
    }
}

async fn the_apps_own_jobs_are_no_items(server: Server) {
    for open in jobs::STORES {
        let site = site(server, JOBS).await;
        let store = site.adopt(open).await;
        assert_eq!(
            store.check().await.unwrap().to_string(),
            "warning: `jobs` has rows that were not written through the store, which ignores them\n"
        );
        let (owner, queue) = (Owner::user("1").unwrap(), "q".parse::<QueueName>().unwrap());
        let (inbound, old) = (Direction::Inbound, OLD_JOB.parse().unwrap());
        assert_eq!(store.item(inbound, &owner, old).await.unwrap(), None);
        assert!(matches!(store.cancel_item(inbound, &owner, old).await, Err(Error::NotFound(_))));
        assert_eq!(store.queue_stats(inbound, &Scope::All, &queue).await.unwrap().dead, 0);

        let payload = Json::new(4).unwrap();
        let item = NewItem::new(queue.clone(), "c".parse().unwrap(), "k".parse().unwrap(), payload);
        let id = store.enqueue_inbound(&owner, item).await.unwrap().into_inner();
        let request = ClaimRequest::new(queue, "w".parse().unwrap()).limit(Limit::MAX);
        let claims = store.claim(inbound, request.clone()).await.unwrap().claimed;
        assert_eq!(Vec::from_iter(claims.iter().map(|claim| claim.item.id)), [id]);
        store.complete(&claims[0].lease).await.unwrap();
        assert_eq!(store.claim(inbound, request).await.unwrap().claimed, []);

        for (what, count) in
            [(QueuePurge::Payloads, 1), (QueuePurge::Finished, 1), (QueuePurge::Dead, 0)]
        {
            let purge = Purge::new(Scope::All, Timestamp::MAX);
            assert_eq!(store.purge_items(inbound, what, purge).await.unwrap(), count);
        }
        assert_eq!(site.texts("SELECT payload FROM jobs ORDER BY id").await, ["1", "2", "3"]);
        site.remove().await;
    }
}

async fn a_key_that_the_app_keeps_unique_across_owners_is_a_conflict(server: Server) {
    for open in notes::STORES {
        let site = site(server, NOTES).await;
        let store = site.adopt(open).await;
        let key = if server == Server::MariaDb { "`key`" } else { "key" };
        site.execute(&format!("CREATE UNIQUE INDEX one_key ON notes ({key})")).await;

        Thread::new(&store, "user:1", "t")
            .append(message("k", Role::User, "secret"))
            .await
            .unwrap();
        let other = Thread::new(&store, "user:2", "t");
        let error = other.append(message("k", Role::User, "mine")).await.unwrap_err();
        assert!(matches!(error, Error::Conflict(_)), "{error:?}");
        assert!(!format!("{error:?}").contains("secret"));
        assert_eq!(other.history().await, []);
        site.remove().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_keeps_keys_apart_in_columns_that_ignore_case() {
    for open in notes::STORES {
        let site = site(Server::Sqlite, &NOTES.replace("KEYTEXT", "TEXT COLLATE NOCASE")).await;
        let store = site.adopt(open).await;
        assert_eq!(store.check().await.unwrap().problems, []);
        for (owner, thread) in [("user:a", "t"), ("user:A", "t"), ("user:a", "T")] {
            let thread = Thread::new(&store, owner, thread);
            let said = thread.say(Role::User, "same key").await;
            assert_eq!(thread.history().await, [said]);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_an_id_that_passes_to_another_owner_within_a_read_shows_nothing() {
    use std::sync::atomic::Ordering::Relaxed;

    use diesel::Connection as _;
    use diesel::connection::SimpleConnection as _;

    // The row changes hands after each of a read's statements in turn.
    for statements in 1.. {
        let site = site(Server::Sqlite, NOTES).await;
        site.adopt(notes::STORES[0]).await;
        let (mut db, file) =
            (site.scratch.db.clone(), storewright_matrix::diesel_url(&site.scratch.url));
        let left = std::sync::Arc::new(std::sync::atomic::AtomicI32::new(statements));
        let counter = left.clone();
        db.set_metric_callback(move |info| {
            let reads = info.statement.sql.contains("FROM `notes`");
            if reads && counter.fetch_sub(1, Relaxed) == 1 {
                let mut app = diesel::SqliteConnection::establish(&file).unwrap();
                app.batch_execute("UPDATE notes SET owner = 'user:2', body = 'secret'").unwrap();
            }
        });
        let thread = Thread::new(&notes::sea::App::new(db).unwrap(), "user:1", "t");
        let page = thread.page(Order::OldestFirst, PageRequest::first(Limit::MAX)).await;
        assert!(page.records.iter().all(|message| message.content.value() != "secret"));
        if left.load(Relaxed) > 0 {
            return assert!(statements > 2);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_adopts_a_table_partitioned_by_time() {
    const SCHEMA: &str = "CREATE TABLE notes (id bigserial, owner text NOT NULL, \
        thread text NOT NULL, role text NOT NULL, body text NOT NULL, sent bigint NOT NULL, \
        PRIMARY KEY (id, sent)) PARTITION BY RANGE (sent);
        CREATE TABLE notes_rest PARTITION OF notes DEFAULT";
    for open in notes::STORES {
        let site = Site::new(Server::Postgres, SCHEMA).await;
        let store = site.adopt(open).await;
        assert_eq!(store.check().await.unwrap().problems, []);
        let thread = Thread::new(&store, "user:1", "t");
        let said = thread.say(Role::User, "once").await;
        assert_eq!(thread.say(Role::User, "once").await, said);
        assert_eq!(thread.history().await, [said]);
        store.erase(&Erasure::owner(thread.owner.clone())).await.unwrap();
        assert_eq!(thread.history().await, []);
        site.remove().await;
    }
}
