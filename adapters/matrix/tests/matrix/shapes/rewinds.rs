//! A rewind on each shape. The app's own query must show what the agent reads.

use serde_json::json;
use storewright::prelude::*;
use storewright::{Error, Result};
use storewright_matrix::Server;

use super::apps::*;
use super::{Chat, Shape, unique};
use crate::mapped::{ROOMS, mapped, site};
use crate::site::{Open, Site, Thread, message, on_servers, refusal};

on_servers! {
    [sqlite postgres mysql mariadb]
    a_table_with_branches_gets_a_branch_and_loses_no_row
    a_table_without_branches_loses_only_the_stores_rows
    a_model_may_let_a_rewind_delete_the_apps_rows
    a_branch_that_the_table_cannot_hold_is_refused
}

pub(super) const WITH_BRANCHES: [&Shape; 4] =
    [&CHILD_POINTERS, &FLAGGED_BRANCHES, &NEWEST_BRANCH, &NAMED_BRANCH];
pub(super) const WITHOUT_BRANCHES: [&Shape; 5] = [
    &QUESTION_AND_ANSWER,
    &COUNTER_AND_TEXT_TIME,
    &COPIES_AND_EVENTS,
    &PAIR_OF_PEOPLE,
    &WRITTEN_BY_A_FUNCTION,
];

/// Each of `shapes` with an ORM. Over the four servers, each gets each ORM twice.
pub(super) fn with_orms(
    server: Server,
    shapes: &[&'static Shape],
) -> impl Iterator<Item = (&'static Shape, usize)> {
    let first = usize::from(matches!(server, Server::Postgres | Server::MySql));
    shapes.iter().copied().zip((first..).map(|number| number % 2))
}

impl Thread {
    /// Commits `turn` for a new event.
    pub(super) async fn commit(&self, turn: Turn) -> Result<()> {
        let (Self { store, owner, conversation }, queue) = (self, unique().to_string());
        store.enqueue_event(owner, queue.as_str(), conversation, "event", 1).await?;
        let request = ClaimRequest::new(queue.parse()?, "worker".parse()?);
        let claims = store.claim(Direction::Inbound, request).await?.claimed;
        store.commit_turn(&claims[0].lease, turn).await.map(drop)
    }

    /// Puts `new` in place of the message that has the text `from`. A text that ends in Q is the user's.
    async fn rewind(&self, from: &str, new: &[&str]) -> Result<()> {
        let (history, from) = (self.history().await, format!("<{from}>"));
        let from = history.iter().find(|it| it.content.as_text().contains(&from)).unwrap();
        let append = |turn: Turn, text: &&str| {
            let role = if text.ends_with('Q') { Role::User } else { Role::Assistant };
            turn.append(message(text, role, json!(format!("<{text}>"))))
        };
        self.commit(new.iter().try_fold(Turn::new().rewind(&from.id)?, append)?).await
    }
}

impl Chat {
    async fn count(&self, table: &str) -> i64 {
        self.site.scratch.column(&format!("SELECT count(*) FROM {table}")).await[0]
    }

    /// Checks what the agent reads, and that the app shows the same without the tool calls.
    async fn is(&self, expected: &[&str]) {
        let table = self.shape.tables[0];
        assert_eq!(self.read().await, expected, "{table}");
        let is_shown = |text: &&&str| !text.ends_with("call") && !text.ends_with("result");
        let shown = Vec::from_iter(expected.iter().filter(is_shown).copied());
        assert_eq!(self.shown().await, shown, "{table}");
    }

    /// Makes the rows with `ids` the current branch, as the app's button for that would.
    async fn app_switches_to(&self, ids: &[String]) {
        let (last, all) = (ids.last().unwrap(), ids.join(", "));
        let link = |pair: &[String]| {
            format!("UPDATE nodes SET child_id = {} WHERE id = {}", pair[1], pair[0])
        };
        let sql = match self.shape.tables[0] {
            "nodes" => Vec::from_iter(ids.windows(2).map(link)).join("; "),
            "entries" => format!("UPDATE entries SET active = (id IN ({all}))"),
            "leaves" => format!("UPDATE rooms SET last_id = {last} WHERE id = 1"),
            _ => format!("DELETE FROM twigs WHERE id > {last}"),
        };
        self.site.execute(&sql).await;
    }

    pub(super) async fn end(self) {
        self.thread.store.close().await;
        self.site.remove().await;
    }
}

async fn a_table_with_branches_gets_a_branch_and_loses_no_row(server: Server) {
    for (shape, orm) in with_orms(server, &WITH_BRANCHES) {
        let (chat, table) = (shape.open(server, orm).await, shape.tables[0]);
        chat.app_says(true, "old Q").await;
        chat.app_says(false, "old A").await;
        chat.turn("one").await;
        let first_branch = Vec::from_iter(chat.rows().await.into_iter().map(|(id, _)| id));
        let rows = chat.count(table).await;

        chat.thread.rewind("one Q", &["edited Q", "edited A"]).await.unwrap();
        chat.is(&["old Q", "old A", "edited Q", "edited A"]).await;
        chat.thread.rewind("old A", &["other A"]).await.unwrap();
        chat.is(&["old Q", "other A"]).await;
        assert_eq!(chat.count(table).await, rows + 3, "{table}");

        // The old branch is whole, with its calls, even after a sweep.
        chat.thread.store.run_upkeep().await.unwrap();
        chat.app_switches_to(&first_branch).await;
        chat.is(&["old Q", "old A", "one Q", "one call", "one result", "one A"]).await;

        // The calls that another answer keeps belong to that answer, and go with it.
        chat.thread.rewind("one A", &["second A"]).await.unwrap();
        chat.app_says(true, "next Q").await;
        chat.is(&["old Q", "old A", "one Q", "one call", "one result", "second A", "next Q"]).await;
        chat.app_deletes(3).await;
        chat.is(&["old Q", "old A", "one Q", "next Q"]).await;

        let rows = chat.count(table).await;
        chat.thread.rewind("old Q", &["first Q", "first A"]).await.unwrap();
        chat.turn("last").await;
        chat.is(&["first Q", "first A", "last Q", "last call", "last result", "last A"]).await;
        assert_eq!(chat.count(table).await, rows + 4, "{table}");

        let undone = chat.thread.rewind("last Q", &[]).await;
        if table == "twigs" {
            assert!(refusal(undone).contains("the turn must also append"));
            assert_eq!(chat.read().await.len(), 6);
        } else {
            undone.unwrap();
            chat.is(&["first Q", "first A"]).await;
        }
        chat.thread.store.erase(&Erasure::owner(chat.thread.owner.clone())).await.unwrap();
        assert_eq!((chat.count(table).await, chat.count("storewright_ledger").await), (0, 0));
        chat.end().await;
    }
}

async fn a_table_without_branches_loses_only_the_stores_rows(server: Server) {
    for (shape, orm) in with_orms(server, &WITHOUT_BRANCHES) {
        let (chat, table) = (shape.open(server, orm).await, shape.tables[0]);
        chat.app_says(true, "old Q").await;
        let rows = chat.count(table).await;
        chat.thread.say(Role::Assistant, "<old A>").await;
        chat.turn("one").await;

        chat.thread.rewind("one A", &["second A"]).await.unwrap();
        chat.is(&["old Q", "old A", "one Q", "one call", "one result", "second A"]).await;
        chat.thread.rewind("one Q", &["edited Q", "edited A"]).await.unwrap();
        chat.is(&["old Q", "old A", "edited Q", "edited A"]).await;

        let refused = refusal(chat.thread.rewind("old Q", &["first Q"]).await);
        assert!(refused.contains("the app wrote a row") && refused.contains("`trim_app_rows`"));
        chat.is(&["old Q", "old A", "edited Q", "edited A"]).await;

        // Where the store's answer is in the app's row, the row stays without it.
        chat.thread.rewind("old A", &[]).await.unwrap();
        chat.is(&["old Q"]).await;
        let left = (chat.count(table).await, chat.count("storewright_ledger").await);
        assert_eq!(left, (rows, 0), "{table}");

        chat.turn("two").await;
        chat.app_says(false, "human A").await;
        assert!(
            refusal(chat.thread.rewind("two A", &["x A"]).await).contains("the app wrote a row")
        );
        chat.is(&["old Q", "two Q", "two call", "two result", "two A", "human A"]).await;
        chat.end().await;
    }
}

const POSTS: &str = "CREATE TABLE posts (id SERIAL, room_id BIGINT NOT NULL, parent_id BIGINT, \
    child_id BIGINT, role VARCHAR(9), body LONGTEXT NOT NULL, answer LONGTEXT, \
    active BOOLEAN NOT NULL DEFAULT TRUE, approved BOOLEAN NOT NULL DEFAULT TRUE);";

/// A model of some of the columns of [`POSTS`].
macro_rules! posts {
    ($module:ident($($option:tt)*) { $($fields:tt)* }) => {
        mod $module {
            super::mapped!(posts "posts" as messages(
                owner(user, via = rooms, column = user_id), $($option)*
            ) {
                id: i64 = (BigInt),
                #[storewright(conversation)]
                room_id: i64 = (BigInt),
                #[storewright(parent)]
                parent_id: Option<i64> = (Nullable<BigInt>),
                #[storewright(content)]
                body: String = (Text),
                $($fields)*
            });

            pub use posts::STORES;
        }
    };
}

posts!(deleting(trim_app_rows, hidden(approved = false)) {
    role: Option<String> = (Nullable<Text>),
    #[storewright(default)]
    approved: bool = (Bool),
});
posts!(rootless() {
    role: Option<String> = (Nullable<Text>),
    #[storewright(child)]
    child_id: Option<i64> = (Nullable<BigInt>),
});
posts!(two_flags(visible(active = true, approved = true)) {
    role: Option<String> = (Nullable<Text>),
    active: bool = (Bool),
    approved: bool = (Bool),
});
posts!(in_pairs(branches(newest)) {
    #[storewright(answer)]
    answer: Option<String> = (Nullable<Text>),
});

async fn open_posts(server: Server, stores: [Open; 2]) -> (Site, Thread) {
    let site = site(server, &format!("{ROOMS} {POSTS}")).await;
    let store = site.open(stores[usize::from(server == Server::Postgres)]).await;
    store.migrate().await.unwrap();
    (site, Thread::new(&store, "user:7", "1"))
}

async fn a_model_may_let_a_rewind_delete_the_apps_rows(server: Server) {
    let (site, thread) = open_posts(server, deleting::STORES).await;
    site.execute(
        "INSERT INTO posts (room_id, role, body, approved) VALUES (1, 'user', '<old Q>', TRUE), \
         (1, 'assistant', '<old A>', TRUE), (1, 'user', '<hidden>', FALSE), (2, 'user', '<theirs>', TRUE)",
    )
    .await;
    let stranger = Thread::new(&thread.store, "user:8", "1");
    let foreign = stranger.commit(Turn::new().rewind(&"1".parse().unwrap()).unwrap()).await;
    assert!(matches!(foreign, Err(Error::NotFound(_))), "{foreign:?}");
    thread.rewind("old Q", &["new Q"]).await.unwrap();
    let left = site.texts("SELECT body FROM posts ORDER BY id").await;
    assert_eq!(left, ["<hidden>", "<theirs>", "<new Q>"]);
    site.remove().await;
}

async fn a_branch_that_the_table_cannot_hold_is_refused(server: Server) {
    for (stores, from, reason, instead) in [
        (rootless::STORES, "one Q", "needs `parent(root = …)`", Some("one A")),
        (two_flags::STORES, "one A", "cannot tell which marks the current branch", None),
        (in_pairs::STORES, "one A", "rewind to the question", Some("one Q")),
    ] {
        let (site, thread) = open_posts(server, stores).await;
        let said =
            [thread.say(Role::User, "<one Q>").await, thread.say(Role::Assistant, "<one A>").await];
        let refused = refusal(thread.rewind(from, &["new Q"]).await);
        assert!(
            refused.starts_with("invalid rewind: `posts`") && refused.contains(reason),
            "{refused}"
        );
        assert_eq!(thread.history().await, said);
        if let Some(instead) = instead {
            thread.rewind(instead, &["new Q"]).await.unwrap();
            let transcript = thread.transcript().await;
            assert_eq!(transcript.last().unwrap(), "user: <new Q>");
            assert!(!transcript.concat().contains(instead), "{transcript:?}");
        }
        site.remove().await;
    }
}
