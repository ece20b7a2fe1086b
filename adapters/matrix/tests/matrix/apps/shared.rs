//! What holds for every app.

use std::sync::{Arc, Mutex};

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};
use storewright::ManualClock;
use storewright::prelude::*;
use storewright::sql::Options;

use super::Adopted;
use crate::site::{Store, Thread, message};

const NOW: i64 = 1_790_000_000;

fn at(offset: i64) -> Timestamp {
    Timestamp::from_second(NOW + offset).unwrap()
}

impl Adopted {
    async fn thread(&self, store: &Store, name: &str) -> Thread {
        let owner =
            Owner::new(self.app.owner_kind, self.add((self.app.owner)(name)).await).unwrap();
        let conversation =
            self.add((self.app.conversation)(owner.id(), name)).await.parse().unwrap();
        Thread { store: store.clone(), owner, conversation }
    }

    /// The app's rows go by their time, and the store never writes before the newest.
    pub(super) async fn interleaves(self) {
        let options = Options::new().clock(ManualClock::new(at(0)));
        let store = (self.open)(self.site.scratch.url.clone(), options).await.unwrap();
        let thread = self.thread(&store, "mixed").await;
        let count = format!("SELECT count(*) FROM {}", self.app.tables[0]);
        let before = self.site.scratch.column::<i64>(&count).await[0];
        let app_says = async |text, offset| {
            let (owner, conversation) = (thread.owner.id(), thread.conversation.as_str());
            self.site.execute(&(self.app.insert)(owner, conversation, text, at(offset))).await;
        };
        app_says("earlier", -10).await;
        thread.say(Role::Assistant, "first").await;
        app_says("later", 2).await;
        thread.say(Role::Assistant, "second").await;
        app_says("backdated", -21).await;
        app_says("ahead", 5).await;
        assert_eq!(thread.say(Role::Assistant, "third").await.created_at, at(5));

        let expected = [
            "user: backdated",
            "user: earlier",
            "assistant: first",
            "user: later",
            "assistant: second",
            "user: ahead",
            "assistant: third",
        ];
        assert_eq!(thread.transcript().await, expected);
        let mut backwards = thread.walk(Order::NewestFirst).await;
        backwards.reverse();
        assert_eq!(backwards, thread.history().await);
        let times: Vec<_> = backwards.iter().map(|message| message.created_at).collect();
        assert_eq!(times, [-21, -10, 0, 2, 2, 5, 5].map(at));

        assert_eq!(store.clear_messages(&thread.owner, &thread.conversation).await.unwrap(), 7);
        assert_eq!(thread.history().await, []);
        let left = self.site.scratch.column::<i64>(&count).await[0];
        assert_eq!(left, before + 4, "the app's own rows stay in its table");
        store.close().await;
        self.site.remove().await;
    }

    /// Asks the database how it runs the very statements that `derive`'s store sends for pages.
    pub(super) async fn pages_by_index(self, derive: fn(DatabaseConnection) -> Store) {
        let sent = Arc::new(Mutex::new(Vec::new()));
        let (mut db, log) = (self.site.scratch.db.clone(), sent.clone());
        db.set_metric_callback(move |info| log.lock().unwrap().push(info.statement.clone()));
        let (store, db) = (derive(db), &self.site.scratch.db);
        let mut threads = Vec::new();
        for name in ["a", "b", "c", "d"] {
            let thread = self.thread(&store, name).await;
            let batch = (0..500).map(|key| message(&key.to_string(), Role::User, "hello"));
            let batch = Batch::new(batch).unwrap();
            store.append_messages(&thread.owner, &thread.conversation, batch).await.unwrap();
            threads.push(thread);
        }
        let (analyze, explain, column) = match db.get_database_backend() {
            DbBackend::Sqlite => ("ANALYZE", "EXPLAIN QUERY PLAN", 3),
            DbBackend::Postgres => ("ANALYZE", "EXPLAIN", 0),
            _ => ("ANALYZE TABLE", "EXPLAIN FORMAT=JSON", 0),
        };
        self.site.execute(&format!("{analyze} {}", self.app.tables[0])).await;

        for order in [Order::OldestFirst, Order::NewestFirst] {
            let mut request = PageRequest::first(Limit::new(5).unwrap());
            for _ in 0..2 {
                sent.lock().unwrap().clear();
                let cursor = threads[1].page(order, request.clone()).await.cursor;
                request = request.after(cursor);
                let mut plan = String::new();
                let statements: Vec<Statement> = sent.lock().unwrap().clone();
                // The store also looks for old snapshots now and then, on the same pool.
                let is_page = |sql: &str| sql.contains("ORDER BY") && !sql.contains("backend_xmin");
                for page in statements.into_iter().filter(|it| is_page(&it.sql)) {
                    let statement = Statement { sql: format!("{explain} {}", page.sql), ..page };
                    for row in db.query_all_raw(statement).await.unwrap() {
                        plan += &(row.try_get_by_index::<String>(column).unwrap() + "\n");
                    }
                }
                // MySQL also lists the indexes that it passed over.
                let chosen = ["INDEX ", "using ", "\"key\": ", "\"index_name\": "];
                let uses_index = plan.lines().any(|line| {
                    line.contains("_sw_order") && chosen.iter().any(|sign| line.contains(sign))
                });
                let sorts = ["TEMP B-TREE", "Sort", "filesort\": true", "\"filesort\""];
                let sorts = sorts.iter().any(|sign| plan.contains(sign));
                assert!(uses_index && !sorts, "{plan}");
            }
        }
        self.site.remove().await;
    }
}
