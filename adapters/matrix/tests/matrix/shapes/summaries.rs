//! The app changes its rows without telling the store, and a summary of them must not outlive that.

use storewright::prelude::*;
use storewright_matrix::Server;

use super::apps::COPIES_AND_EVENTS;
use super::rewinds::{WITH_BRANCHES, WITHOUT_BRANCHES, with_orms};
use super::{Chat, texts};
use crate::site::{Thread, on_servers};

on_servers! {
    [sqlite postgres mysql mariadb]
    the_apps_change_behind_a_summary_retires_it
    a_summary_is_not_read_once_its_conversation_has_changed_hands
}

impl Thread {
    /// A turn that makes `text` the summary of all but the newest exchange, as history is now.
    pub(super) async fn summarizing(&self, text: &str) -> Turn {
        let (Self { store, owner, conversation }, window) = (self, Window::newest(Limit::ONE));
        let older = store.left_out_messages(owner, conversation, window, Limit::MAX).await;
        Turn::new().summarize(&older.unwrap().unwrap().through, Json::new(text).unwrap()).unwrap()
    }

    /// The summary, and the texts of the messages after it.
    pub(super) async fn window(&self) -> (Option<String>, Vec<String>) {
        let Self { store, owner, conversation } = self;
        let window = store.history_window(owner, conversation, Window::default()).await.unwrap();
        let rest = window.messages.iter().flat_map(|it| texts(it.content.as_text())).collect();
        (window.summary.map(|summary| summary.decode().unwrap()), rest)
    }
}

impl Chat {
    async fn summarize(&self, text: &str) {
        self.thread.commit(self.thread.summarizing(text).await).await.unwrap();
        assert_eq!(self.thread.window().await.0.as_deref(), Some(text), "{:?}", self.shape.tables);
    }

    async fn has_no_summary(&self) {
        assert_eq!(
            self.thread.window().await,
            (None, self.read().await),
            "{:?}",
            self.shape.tables
        );
    }

    async fn stored_summaries(&self) -> i64 {
        self.site.scratch.column("SELECT count(*) FROM storewright_summaries").await[0]
    }

    async fn sweep(&self) -> u64 {
        let Thread { store, owner, conversation } = &self.thread;
        store.sweep_conversation(owner, conversation).await.unwrap()
    }
}

async fn the_apps_change_behind_a_summary_retires_it(server: Server) {
    for (shape, orm) in with_orms(server, &[&WITH_BRANCHES[..], &WITHOUT_BRANCHES].concat()) {
        let chat = shape.open(server, orm).await;
        let Thread { store, owner, conversation } = &chat.thread;
        chat.app_says(true, "secret").await;
        chat.app_says(false, "old A").await;
        chat.app_says(true, "next Q").await;

        // The app edits while the handler is at work.
        let late = chat.thread.summarizing("about the secret").await;
        chat.app_edits("secret", "private").await;
        chat.thread.commit(late).await.unwrap();
        assert_eq!(chat.stored_summaries().await, 0);

        chat.summarize("about what is private").await;
        chat.app_edits("next Q", "other Q").await;
        chat.sweep().await;
        let expected = (Some("about what is private".to_owned()), vec!["other Q".to_owned()]);
        assert_eq!(chat.thread.window().await, expected);

        // A worker's sweep finds it, though the store has written no message here.
        assert_eq!(store.trim_messages(owner, conversation, 9).await.unwrap(), 0);
        chat.app_edits("private", "redacted").await;
        chat.has_no_summary().await;
        store.run_upkeep().await.unwrap();
        assert_eq!(chat.stored_summaries().await, 0);

        chat.turn("one").await;
        chat.turn("two").await;
        chat.summarize("to one").await;
        chat.app_deletes(1).await;
        chat.has_no_summary().await;
        // One that is retired does not keep out another of the same messages.
        chat.summarize("to one again").await;

        // A trim leaves the summary, and it still notices a change to what the trim kept.
        assert!(store.trim_messages(owner, conversation, 8).await.unwrap() > 0);
        assert_eq!(chat.thread.window().await.0.as_deref(), Some("to one again"));
        chat.app_edits("one A", "one B").await;
        chat.has_no_summary().await;
        // Nor does it come back when the changed row is trimmed.
        assert!(store.trim_messages(owner, conversation, 1).await.unwrap() > 0);
        chat.has_no_summary().await;

        chat.turn("three").await;
        chat.summarize("to two").await;
        let last_covered = chat.rows().await.iter().position(|(_, text)| text.contains("<two A>"));
        if chat.app_branches(last_covered.unwrap(), "other A").await {
            chat.has_no_summary().await;
            assert_eq!((chat.sweep().await, chat.stored_summaries().await), (1, 0));
        }
        chat.end().await;
    }
}

async fn a_summary_is_not_read_once_its_conversation_has_changed_hands(server: Server) {
    let chat = COPIES_AND_EVENTS.open(server, 0).await;
    let Thread { store, owner, conversation } = &chat.thread;
    chat.turn("one").await;
    chat.turn("two").await;
    chat.summarize("to one").await;
    assert_eq!(store.trim_messages(owner, conversation, 1).await.unwrap(), 4);
    assert_eq!(chat.thread.window().await.0.as_deref(), Some("to one"));
    chat.site.execute("UPDATE rooms SET user_id = 8 WHERE id = 1").await;
    assert_eq!(chat.thread.window().await, (None, vec![]));
    assert_eq!(Thread::new(store, "user:8", "1").window().await.0, None);
    chat.end().await;
}
