//! Whatever the app and the agent do in turn, the agent reads what the app shows.

use storewright::prelude::*;
use storewright_matrix::Server;

use super::{Chat, Shape};
use crate::site::Thread;

pub(super) async fn agree(shape: &'static Shape, server: Server) {
    let seeds = std::env::var("STOREWRIGHT_SEEDS").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let chat = shape.open(server, seed as usize % 2).await;
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut done = Vec::new();
        for step in 0..24 {
            done.push(act(&chat, &mut rng, &format!("n{step:02}")).await);
            compare(&chat, &format!("seed {seed}: {done:?}")).await;
        }
        trim(&chat, &mut rng, &format!("seed {seed}: {done:?}")).await;
        chat.thread.store.close().await;
        chat.site.remove().await;
    }
}

/// Does one thing, and says what.
pub(super) async fn act(chat: &Chat, rng: &mut fastrand::Rng, name: &str) -> String {
    let (rows, shown) = (chat.rows().await.len(), chat.shown().await);
    let at = rng.usize(..rows.max(1));
    match rng.u8(..10) {
        0 | 1 => chat.app_says(rng.bool(), name).await,
        2 if rows > 0 => {
            chat.app_edits(&shown[at], name).await;
            return format!("edit {at}");
        }
        3 if rows > 0 => {
            chat.app_deletes(at).await;
            return format!("delete {at}");
        }
        4 if rows > 0 && chat.app_branches(at, name).await => return format!("branch {at}"),
        5 => {
            let role = if rng.bool() { Role::User } else { Role::Assistant };
            chat.thread.say(role, &format!("<{name}>")).await;
            return format!("append {name}");
        }
        _ => {
            chat.turn(name).await;
            assert!(chat.read().await.contains(&format!("{name} call")), "{name}");
            return format!("turn {name}");
        }
    }
    format!("app {name}")
}

pub(super) async fn compare(chat: &Chat, done: &str) {
    let (read, shown) = (chat.read().await, chat.shown().await);
    let is_traffic = |text: &&String| text.ends_with(" call") || text.ends_with(" result");
    let words = Vec::from_iter(read.iter().filter(|text| !is_traffic(text)).cloned());
    assert_eq!(words, shown, "{done}");
    for (at, text) in read.iter().enumerate().filter(|(_, text)| text.ends_with(" call")) {
        let name = text.trim_end_matches(" call");
        assert_eq!(read.get(at + 1), Some(&format!("{name} result")), "{done}");
    }
    // An exchange that the app has left alone is whole.
    for pair in shown.windows(2) {
        let name = pair[0].strip_suffix(" Q").filter(|it| pair[1] == format!("{it} A"));
        assert!(name.is_none_or(|name| read.contains(&format!("{name} call"))), "{done}: {read:?}");
    }
    assert_eq!(read.iter().filter(is_traffic).count() % 2, 0, "{done}");
    let mut backwards = chat.thread.walk(Order::NewestFirst).await;
    backwards.reverse();
    assert_eq!(backwards, chat.thread.history().await, "{done}");
}

/// A trim leaves the newest messages, and the app's thread goes on from them.
async fn trim(chat: &Chat, rng: &mut fastrand::Rng, done: &str) {
    let Thread { store, owner, conversation } = &chat.thread;
    for name in ["after a trim", "after another"] {
        let (before, keep) = (chat.read().await, rng.u32(..6));
        let mut rule = Trim::new(keep);
        for message in chat.thread.walk(Order::NewestFirst).await {
            if !rule.is_settled() {
                rule.pass(&message);
            }
        }
        let trimmed = store.trim_messages(owner, conversation, keep).await.unwrap();
        let mut kept = before[trimmed as usize..].to_vec();
        assert_eq!(chat.read().await, kept, "{done}, keep {keep}");
        assert_eq!(kept.len(), rule.kept(), "{done}, keep {keep}");
        chat.turn(name).await;
        chat.app_says(true, "app").await;
        kept.extend(["Q", "call", "result", "A"].map(|part| format!("{name} {part}")));
        kept.push("app".to_owned());
        assert_eq!(chat.read().await, kept, "{done}, keep {keep}");
        kept.retain(|text| !text.ends_with(" call") && !text.ends_with(" result"));
        assert!(chat.shown().await.ends_with(&kept), "{done}, keep {keep}");
    }
}
