//! Turns of many conversations that commit at one moment, and so share their statements.

use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::json;
use storewright::prelude::*;

use super::{Chat, texts};
use crate::site::{Thread, message};

pub(super) async fn commit(chat: Chat) {
    let store = &chat.thread.store;
    chat.app_says(true, "old Q").await;
    chat.app_says(false, "old A").await;
    chat.site
        .execute("INSERT INTO rooms (id, user_id) VALUES (3, 7), (4, 8), (5, 9), (6, 7)")
        .await;
    let threads = [(7, 1), (8, 2), (7, 3), (8, 4), (9, 5), (7, 6)]
        .map(|(user, room)| Thread::new(store, &format!("user:{user}"), &room.to_string()));
    let mut expected = threads.each_ref().map(|_| Vec::new());
    for (expected, thread) in expected.iter_mut().zip(&threads) {
        expected.extend(thread.history().await);
    }
    for round in 0..2 {
        chat.clock.advance(Duration::from_secs(10));
        let mut turns = Vec::new();
        for (nth, Thread { owner, conversation, .. }) in threads.iter().enumerate() {
            let name = format!("{conversation}.{round}");
            store.enqueue_event(owner, "chat", conversation, &name, 1).await.unwrap();
            let request = ClaimRequest::new("chat".parse().unwrap(), "worker".parse().unwrap());
            let lease =
                store.claim(Direction::Inbound, request).await.unwrap().claimed.remove(0).lease;
            let mut said = vec![("Q", Role::User, json!(format!("<{name} Q>")))];
            if nth % 3 == round {
                said.push(("call", Role::Assistant, json!({"tool_calls": [{"about": name}]})));
                said.push(("result", Role::Tool, json!("done")));
            }
            said.push(("A", Role::Assistant, json!(format!("<{name} A>"))));
            let turn = said.into_iter().fold(Turn::new(), |turn, (part, role, content)| {
                turn.append(message(&format!("{name} {part}"), role, content)).unwrap()
            });
            turns.push((lease, turn));
        }
        let commits = turns.iter().map(|(lease, turn)| store.commit_turn(lease, turn.clone()));
        let outcomes = try_join_all(commits).await.unwrap();
        for ((outcome, (_, turn)), expected) in outcomes.into_iter().zip(&turns).zip(&mut expected)
        {
            let TurnOutcome::Committed(committed) = outcome else { panic!("{outcome:?}") };
            let messages = Vec::from_iter(committed.messages.into_iter().map(Written::into_inner));
            assert!(
                messages
                    .iter()
                    .map(|it| &it.content)
                    .eq(turn.messages().iter().map(|it| &it.content))
            );
            expected.extend(messages);
        }
    }
    for (thread, expected) in threads.iter().zip(&expected) {
        assert_eq!(&thread.history().await, expected);
    }
    assert_eq!(chat.shown().await, ["old Q", "old A", "1.0 Q", "1.0 A", "1.1 Q", "1.1 A"]);
    // What a row holds is not copied, so each was read back as it was written.
    let kept = chat.site.texts("SELECT concat('', content) FROM storewright_ledger").await;
    assert_eq!(texts(&kept.concat()), [""; 0]);
    store.close().await;
    chat.site.remove().await;
}
