//! The shapes that real apps give their messages. The app's own SQL is the judge of each.

mod apps;
mod functions;
mod likeness;
mod models;
mod policies;
mod random;
mod random_rewinds;
mod rewinds;
mod safety;
mod story;
mod summaries;
mod together;
mod upgrade;

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use serde_json::json;
use storewright::prelude::*;
use storewright::sql::Options;
use storewright::{Clock, ManualClock};
use storewright_conformance::{Limits, Part};
use storewright_matrix::Server;

use crate::fixture::{Database, Schema, runtime_suites};
use crate::mapped::{ROOMS, site};
use crate::site::{Open, Site, Store, Thread, message};

/// One way to keep messages, with the statements of an app that keeps them so.
struct Shape {
    schema: &'static str,
    /// The tables that the store writes, those that refer to others first.
    tables: &'static [&'static str],
    stores: [Open; 2],
    /// Yields `id|text` for each row that the users of conversation 1 see, in their order.
    read: &'static str,
    insert: fn(&AppRow<'_>) -> String,
    /// Deletes a row, given the ids of the one before it, itself and the one after it.
    delete: fn(&str, &str, &str) -> String,
    /// Leaves the rows with these ids behind, so that the next row starts a branch.
    leave: Option<fn(&str) -> String>,
}

/// A row that the app writes to conversation 1.
struct AppRow<'a> {
    /// No other row has it, and it does not rise with time.
    unique: i64,
    is_users: bool,
    text: &'a str,
    /// The id of the row before it, as SQL.
    after: &'a str,
    time: Timestamp,
}

/// An app and an agent in conversation 1 of user 7.
struct Chat {
    shape: &'static Shape,
    site: Site,
    clock: ManualClock,
    thread: Thread,
}

impl Shape {
    async fn site(&self, server: Server) -> Site {
        site(server, &format!("{ROOMS} {}", self.schema)).await
    }

    async fn open(&'static self, server: Server, orm: usize) -> Chat {
        let site = self.site(server).await;
        let clock = ManualClock::new(Timestamp::from_second(1_790_000_000).unwrap());
        let options = Options::new().clock(clock.clone());
        let store = self.stores[orm](site.scratch.url.clone(), options).await.unwrap();
        store.migrate().await.unwrap();
        Chat { shape: self, site, clock, thread: Thread::new(&store, "user:7", "1") }
    }

    async fn suite(&self, server: Server, orm: usize) -> Database<Store> {
        let limits = Limits::new().owner_kinds([OwnerKind::User]).typed_owners();
        let mut limits = limits.typed_conversations().time_precision(Duration::from_secs(1));
        if self.tables != ["texts"] {
            limits = limits.parent_conversations();
        }
        // These show a branch only by its last row, so some rewinds must append one.
        if self.tables == ["twigs"] || self.tables == ["leaves"] {
            limits = limits.partial_branches();
        }
        let schema = Schema {
            mapped: self.tables.iter().map(|table| (*table).to_owned()).collect(),
            profile: Schema::default().profile.narrow(Part::History, limits),
            owner: |_| (unique().to_string(), None),
            conversation: |user, _| {
                let id = unique().to_string();
                (id.clone(), Some(format!("INSERT INTO rooms (id, user_id) VALUES ({id}, {user})")))
            },
        };
        Database::of(self.site(server), schema, self.stores[orm]).await
    }
}

impl Chat {
    /// Each row that the app shows, as its id in SQL and its text.
    async fn rows(&self) -> Vec<(String, String)> {
        let row = |line: String| {
            let (id, text) = line.split_once('|').unwrap();
            (format!("'{id}'"), text.to_owned())
        };
        self.site.texts(self.shape.read).await.into_iter().map(row).collect()
    }

    /// What the app shows. Each text of these tests is in angle brackets.
    async fn shown(&self) -> Vec<String> {
        self.rows().await.iter().flat_map(|(_, text)| texts(text)).collect()
    }

    async fn read(&self) -> Vec<String> {
        self.thread.history().await.iter().flat_map(|it| texts(it.content.as_text())).collect()
    }

    async fn app_says(&self, is_users: bool, text: &str) {
        let last = self.rows().await.pop().map(|(id, _)| id);
        self.app_says_after(last.as_deref(), is_users, text).await;
    }

    async fn app_says_after(&self, after: Option<&str>, is_users: bool, text: &str) {
        self.clock.advance(Duration::from_secs(10));
        let (text, after, time) = (&format!("<{text}>"), after.unwrap_or("NULL"), self.clock.now());
        let row = AppRow { unique: unique(), is_users, text, after, time };
        self.site.execute(&(self.shape.insert)(&row)).await;
    }

    /// Commits `name Q` and `name A`, with a tool's call and its result between them.
    async fn turn(&self, name: &str) {
        self.clock.advance(Duration::from_secs(10));
        let Thread { store, owner, conversation } = &self.thread;
        let queue: QueueName = "chat".parse().unwrap();
        let key = Key::new(name).unwrap();
        let event = NewItem::new(queue.clone(), conversation.clone(), key, Json::new(1).unwrap());
        store.enqueue_inbound(owner, event).await.unwrap();
        let request = ClaimRequest::new(queue, "worker".parse().unwrap());
        let claims = store.claim(Direction::Inbound, request).await.unwrap().claimed;
        let said = [
            ("Q", Role::User, json!(format!("<{name} Q>"))),
            ("call", Role::Assistant, json!({"tool_calls": [{"about": format!("<{name} call>")}]})),
            ("result", Role::Tool, json!(format!("<{name} result>"))),
            ("A", Role::Assistant, json!(format!("<{name} A>"))),
        ];
        let turn = said.into_iter().fold(Turn::new(), |turn, (part, role, content)| {
            turn.append(message(&format!("{name} {part}"), role, content)).unwrap()
        });
        store.commit_turn(&claims[0].lease, turn).await.unwrap();
    }

    async fn app_edits(&self, from: &str, to: &str) {
        let table = self.shape.tables[0];
        let columns: &[_] = if table == "exchanges" { &["question", "answer"] } else { &["body"] };
        for column in columns {
            let value = format!("REPLACE({column}, '<{from}>', '<{to}>')");
            self.site.execute(&format!("UPDATE {table} SET {column} = {value}")).await;
        }
    }

    async fn app_deletes(&self, at: usize) {
        let rows = self.rows().await;
        let id = |at: Option<usize>| at.and_then(|at| rows.get(at)).map_or("NULL", |(id, _)| id);
        let delete = (self.shape.delete)(id(at.checked_sub(1)), id(Some(at)), id(Some(at + 1)));
        self.site.execute(&delete).await;
    }

    /// Writes `text` in place of the rows from `at` on, if the app has branches.
    async fn app_branches(&self, at: usize, text: &str) -> bool {
        let Some(leave) = self.shape.leave else { return false };
        let ids = Vec::from_iter(self.rows().await.into_iter().map(|(id, _)| id));
        self.site.execute(&leave(&ids[at..].join(", "))).await;
        self.app_says_after(ids[..at].last().map(String::as_str), false, text).await;
        true
    }
}

fn texts(all: &str) -> Vec<String> {
    all.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0.to_owned())).collect()
}

fn unique() -> i64 {
    static NEXT: AtomicI64 = AtomicI64::new(1);
    10 + NEXT.fetch_add(1, Ordering::Relaxed) * 7_919_357 % 1_000_000_007
}

/// For each shape, its story and its random calls on every server, and the conformance suite.
macro_rules! shapes {
    ($($name:ident: $shape:expr;)*) => {$(
        mod $name {
            use super::*;

            crate::site::on_servers!([sqlite postgres full_mysql mariadb] story random_calls together);

            async fn together(server: Server) {
                for orm in [0, 1] {
                    together::commit($shape.open(server, orm).await).await;
                }
            }

            async fn story(server: Server) {
                for orm in [0, 1] {
                    story::tell($shape.open(server, orm).await).await;
                }
            }

            async fn random_calls(server: Server) {
                random::agree(&$shape, server).await;
            }

            runtime_suites! {
                #[ignore = "full matrix"] full_sqlite_suite: Usual, $shape.suite(Server::Sqlite, 0);
                #[ignore = "needs PostgreSQL"] full_postgres_suite: Usual, $shape.suite(Server::Postgres, 1);
                #[ignore = "needs MariaDB"] full_mariadb_suite: Few, $shape.suite(Server::MariaDb, 0);
            }
        }
    )*};
}

shapes! {
    child_pointers: apps::CHILD_POINTERS;
    flagged_branches: apps::FLAGGED_BRANCHES;
    newest_branch: apps::NEWEST_BRANCH;
    named_branch: apps::NAMED_BRANCH;
    question_and_answer: apps::QUESTION_AND_ANSWER;
    counter_and_text_time: apps::COUNTER_AND_TEXT_TIME;
    copies_and_events: apps::COPIES_AND_EVENTS;
    pair_of_people: apps::PAIR_OF_PEOPLE;
    written_by_a_function: apps::WRITTEN_BY_A_FUNCTION;
}
