//! One conversation from its first row to its erasure.

use storewright::Error;
use storewright::prelude::*;

use super::Chat;
use crate::site::{Thread, message};

pub(super) async fn tell(chat: Chat) {
    let Thread { store, owner, .. } = &chat.thread;
    chat.app_says(true, "old Q").await;
    chat.app_says(false, "old A").await;
    store.check().await.unwrap().into_result().unwrap();
    chat.turn("new").await;
    assert_eq!(chat.shown().await, ["old Q", "old A", "new Q", "new A"]);
    assert_eq!(chat.read().await, ["old Q", "old A", "new Q", "new call", "new result", "new A"]);
    let roles = chat.thread.history().await.into_iter().map(|it| it.role.to_string());
    assert_eq!(Vec::from_iter(roles).join(" "), "user assistant user assistant tool assistant");

    chat.app_edits("old A", "edited").await;
    chat.app_deletes(0).await;
    assert_eq!(chat.read().await, ["edited", "new Q", "new call", "new result", "new A"]);

    // The call repeats a word that the app takes out, so the call goes too, even from a replay.
    chat.turn("secret").await;
    chat.app_edits("secret Q", "redacted").await;
    assert_eq!(chat.read().await[5..], ["redacted", "secret A"]);
    // Nor does a copy stay in the database, once a worker has done its upkeep.
    store.run_upkeep().await.unwrap();
    let kept = chat
        .site
        .texts("SELECT concat('', content) FROM storewright_ledger WHERE content IS NOT NULL")
        .await;
    assert!(!kept.is_empty() && !kept.concat().contains("secret"), "{kept:?}");
    for (key, role) in [("secret Q", Role::User), ("secret call", Role::Assistant)] {
        let stored = chat.thread.append(message(key, role, "again")).await.unwrap();
        assert!(!stored.content.as_text().contains("secret"), "{stored:?}");
    }

    if chat.app_branches(2, "other A").await {
        assert_eq!(chat.read().await, ["edited", "new Q", "other A"]);
        chat.turn("next").await;
        assert_eq!(chat.shown().await, ["edited", "new Q", "other A", "next Q", "next A"]);
    }

    let (before, stranger) = (chat.shown().await, Thread::new(store, "user:8", "1"));
    assert_eq!(stranger.history().await, []);
    // Between two people, user 8 has a conversation 1 of their own.
    if chat.shape.tables != ["texts"] {
        for intruder in [stranger.clone(), Thread::new(store, "user:7", "3")] {
            for role in [Role::User, Role::Tool] {
                let refused = intruder.append(message("k", role, "<intruder>")).await;
                assert!(matches!(refused, Err(Error::NotFound(_))), "{refused:?}");
            }
        }
    }
    store.clear_messages(&stranger.owner, &stranger.conversation).await.unwrap();
    store.erase(&Erasure::owner(stranger.owner.clone())).await.unwrap();
    assert_eq!(chat.shown().await, before);

    let erasure = Erasure::owner(owner.clone()).limit(Limit::new(3).unwrap());
    store.erase(&erasure).await.unwrap();
    for table in chat.shape.tables.iter().chain(&["storewright_ledger", "storewright_heads"]) {
        let count = chat.site.scratch.column::<i64>(&format!("SELECT count(*) FROM {table}")).await;
        assert_eq!(count, [0], "{table}");
    }
    chat.turn("first").await;
    assert_eq!(chat.shown().await, ["first Q", "first A"]);
    assert_eq!(store.clear_messages(owner, &chat.thread.conversation).await.unwrap(), 4);
    assert_eq!(chat.read().await, [""; 0]);

    // Many columns refuse a NUL, and none of the app's may make the message fail.
    let said = chat.thread.append(message("nul", Role::User, "<a\0b>")).await.unwrap();
    assert_eq!(chat.thread.history().await, [said]);
    store.close().await;
    chat.site.remove().await;
}
