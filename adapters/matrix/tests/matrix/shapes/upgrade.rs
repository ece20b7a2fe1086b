//! What release 0.1.0 kept in an app's `key`, `seq` and `overflow` columns opens whole.
//! `releases/mapped/` has the rows that it wrote and the history that it read, and never changes.

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Alias, Expr, Query};
use serde_json::Value;
use storewright::Error;
use storewright::prelude::*;
use storewright_matrix::Server;

use crate::fitting::models::{POSTS, posts};
use crate::mapped::site;
use crate::site::{Open, Site, Store, Thread, message, on_servers};

on_servers! {
    [sqlite postgres mysql mariadb]
    history_keys_and_cursors_outlast_the_move_to_the_ledger
    two_processes_move_many_rows_once
}

fn release() -> Value {
    serde_json::from_str(include_str!("../../../releases/mapped/0.1.0.json")).unwrap()
}

/// The database as that release left it, and a store that has not migrated it.
async fn released(server: Server, open: Open) -> (Site, Store) {
    let table = POSTS.split_once(';').unwrap().0;
    let table =
        table.replace("VARCHAR(5) NOT NULL CHECK (author IN ('human', 'bot'))", "VARCHAR(9)");
    let site = site(server, &table).await;
    let store = site.open(open).await;
    site.up(&store.plan().await.unwrap()).await;
    let mut steps = store.migrations().unwrap();
    steps.retain(|step| step.name.ends_with("_v1") && !step.name.contains("ledger"));
    site.up(&steps).await;
    for (table, rows) in release()["tables"].as_object().unwrap() {
        for row in rows.as_array().unwrap() {
            let cells = row.as_object().unwrap().iter().filter(|(_, cell)| !cell.is_null());
            let values = cells.clone().map(|(_, cell)| match cell {
                Value::String(text) => Expr::from(text.as_str()),
                other => Expr::cust(other.to_string()),
            });
            let mut insert = Query::insert();
            insert.into_table(Alias::new(table)).columns(cells.map(|(name, _)| Alias::new(name)));
            site.scratch.db.execute(insert.values_panic(values)).await.unwrap();
        }
    }
    (site, store)
}

async fn history_keys_and_cursors_outlast_the_move_to_the_ledger(server: Server) {
    let then: Vec<Message> = serde_json::from_value(release()["history"].clone()).unwrap();
    for (open, by_the_apps_migrator) in posts::STORES.into_iter().zip([false, true]) {
        let (site, store) = released(server, open).await;
        let thread = Thread::new(&store, "agent:bot", "c");
        let early = thread.append(message("early", Role::User, "hi")).await;
        assert!(matches!(early, Err(Error::SchemaMismatch(_))), "{early:?}");
        match by_the_apps_migrator {
            true => site.up(&store.migrations().unwrap()).await,
            false => store.migrate().await.unwrap(),
        }
        assert_eq!(thread.history().await, then);
        assert_eq!(store.check().await.unwrap().problems, []);
        let cursor = serde_json::from_value(release()["cursor_after_three"].clone()).unwrap();
        let rest = thread.page(Order::OldestFirst, PageRequest::default().after(cursor)).await;
        assert_eq!(rest.records, then[3..]);
        assert_eq!(thread.append(message("answer", Role::User, "again")).await.unwrap(), then[5]);
        assert_eq!(
            site.texts("SELECT overflow FROM posts WHERE overflow IS NOT NULL").await,
            [""; 0]
        );

        let next = thread.say(Role::Assistant, "Next.").await;
        assert_eq!(thread.history().await, [&then[..], &[next]].concat());
        site.execute("UPDATE posts SET body = 'redacted' WHERE body = 'At nine.'").await;
        assert_eq!(thread.transcript().await[5], "assistant: redacted");
        store.close().await;
        site.remove().await;
    }
}

async fn two_processes_move_many_rows_once(server: Server) {
    let (site, store) = released(server, posts::STORES[0]).await;
    let rows = (1..=1200).map(|n| {
        format!("({n}, 't{}', 'human', 'hi', 'sent', NULL, 1, 1, 'k{n}', {n} * 2, NULL)", n % 2)
    });
    site.execute(&format!("INSERT INTO posts VALUES {}", Vec::from_iter(rows).join(", "))).await;
    let other = site.open(posts::STORES[1]).await;
    tokio::try_join!(store.migrate(), other.migrate()).unwrap();
    assert_eq!(site.scratch.column::<i64>("SELECT count(*) FROM storewright_ledger").await, [1208]);
    let page = Thread::new(&other, "agent:bot", "t0")
        .page(Order::OldestFirst, PageRequest::first(Limit::MAX))
        .await;
    let keys = page.records.iter().map(|it| it.key.as_ref().unwrap().to_string());
    assert_eq!(Vec::from_iter(keys), Vec::from_iter((1..=600).map(|n| format!("k{}", n * 2))));
    site.remove().await;
}
