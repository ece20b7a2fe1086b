//! Times in the app's own rows that the store would never write.

use storewright::prelude::*;
use storewright_matrix::Server;

use super::models::{FRAMES, NOTES, frames, notes};
use super::site;
use crate::site::{Thread, on_servers};

on_servers! {
    [sqlite postgres mariadb]
    nanoseconds_keep_their_order_in_pages_appends_and_trims
    an_integer_out_of_range_is_unreadable_and_fails_nothing_else
}

/// The contents of a walk, `limit` rows to a page, and the ids of its unreadable rows.
async fn walk(thread: &Thread, order: Order, limit: usize) -> (Vec<String>, Vec<String>) {
    let mut request = PageRequest::first(Limit::new(limit).unwrap());
    let (mut texts, mut unreadable) = (Vec::new(), Vec::new());
    for _ in 0..20 {
        let page = thread.page(order, request.clone()).await;
        texts.extend(page.records.iter().map(|it| it.content.as_text().replace('"', "")));
        unreadable.extend(page.unreadable.into_iter().map(|row| row.id));
        if !page.more {
            return (texts, unreadable);
        }
        request = request.after(page.cursor);
    }
    panic!("the walk does not end: {texts:?}");
}

async fn nanoseconds_keep_their_order_in_pages_appends_and_trims(server: Server) {
    // In 2096, and within one microsecond.
    const AHEAD: i64 = 4_000_000_000_000_000_000;
    for open in frames::STORES {
        let site = site(server, FRAMES).await;
        let thread = Thread::new(&site.adopt(open).await, "installation:1", "1");
        for (nanos, role) in [(3, "user"), (1, "user"), (2, "tool")] {
            let data = match server {
                Server::Sqlite => format!("CAST('{nanos}' AS BLOB)"),
                _ => format!("'{nanos}'"),
            };
            site.execute(&format!(
                "INSERT INTO frames (account, room, speaker, data, nanos) \
                 VALUES (1, 1, 'App::{role}', {data}, {AHEAD} + {nanos})"
            ))
            .await;
        }
        thread.say(Role::Assistant, "4").await;
        assert_eq!(walk(&thread, Order::OldestFirst, 1).await.0, ["1", "2", "3", "4"]);
        assert_eq!(walk(&thread, Order::NewestFirst, 1).await.0, ["4", "3", "2", "1"]);
        for (keep, trimmed) in [(3, 0), (2, 2), (0, 2)] {
            let count = thread.store.trim_messages(&thread.owner, &thread.conversation, keep);
            assert_eq!(count.await.unwrap(), trimmed);
        }
        assert_eq!(site.texts("SELECT speaker FROM frames").await.len(), 3, "the app's rows stay");
        site.remove().await;
    }
}

async fn an_integer_out_of_range_is_unreadable_and_fails_nothing_else(server: Server) {
    for open in notes::STORES {
        let site = site(server, NOTES).await;
        let thread = Thread::new(&site.adopt(open).await, "user:1", "t");
        // Microseconds, in a column of milliseconds.
        site.execute(
            "INSERT INTO notes (owner, thread, role, body, sent) \
             VALUES ('user:1', 't', 'user', 'odd', 1700000000000000)",
        )
        .await;
        thread.say(Role::Assistant, "Hello").await;
        for (order, texts) in
            [(Order::OldestFirst, ["Hi", "Hello"]), (Order::NewestFirst, ["Hello", "Hi"])]
        {
            let (found, unreadable) = walk(&thread, order, 1).await;
            assert_eq!(found, texts);
            assert_eq!(unreadable, ["2"]);
        }
        let cleared = thread.store.clear_messages(&thread.owner, &thread.conversation).await;
        assert_eq!(cleared.unwrap(), 3);
        site.remove().await;
    }
}

mod dates {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "dates")]
    #[storewright(messages, owner(user, only = "1"))]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub conversation: String,
        pub role: String,
        pub content: String,
        pub created_at: DateTime,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}

    #[derive(storewright_seaorm::Store)]
    #[storewright(messages = Model)]
    pub struct App(storewright_seaorm::SqlStore);
}

async fn a_date_that_is_no_instant_fails_no_other_row(server: Server) {
    // A driver reads the zero date as no time, and such a row is the oldest.
    let (column, odd, oldest, unread) = match server {
        Server::Postgres => ("timestamp", "'infinity'", None, Some("1")),
        _ => ("DATETIME(6)", "'0000-00-00'", Some("odd"), None),
    };
    let schema = format!(
        "CREATE TABLE dates (id SERIAL, conversation KEYTEXT NOT NULL, role KEYTEXT NOT NULL, \
         content LONGTEXT NOT NULL, created_at {column} NOT NULL);
         INSERT INTO dates (conversation, role, content, created_at) VALUES ('c', 'user', 'odd', {odd})"
    );
    let site = site(server, &schema).await;
    let thread = Thread::new(&site.adopt(crate::site::open!(dates::App)).await, "user:1", "c");
    for text in ["1", "2", "3"] {
        thread.say(Role::User, text).await;
    }
    let mut texts = Vec::from_iter(oldest.into_iter().chain(["1", "2", "3"]));
    for order in [Order::OldestFirst, Order::NewestFirst] {
        for limit in [2, 3, 4] {
            let (found, unreadable) = walk(&thread, order, limit).await;
            assert_eq!(found, texts);
            assert_eq!(unreadable, unread.as_slice());
        }
        texts.reverse();
    }
    site.remove().await;
}

mod of_a_date_type {
    use super::*;

    on_servers!([postgres mariadb] a_date_that_is_no_instant_fails_no_other_row);
}
