//! Rewinds and summaries at random, among all else that the app and the agent do.

use storewright::Error;
use storewright::prelude::*;
use storewright_matrix::Server;

use super::Chat;
use super::random::{act, compare};
use super::rewinds::{WITH_BRANCHES, WITHOUT_BRANCHES};
use crate::site::{Thread, message, on_servers};

on_servers!([sqlite full_mysql] a_rewind_leaves_what_came_before_and_a_summary_is_never_stale);

async fn a_rewind_leaves_what_came_before_and_a_summary_is_never_stale(server: Server) {
    let seeds = std::env::var("STOREWRIGHT_SEEDS").map_or(1, |count| count.parse().unwrap());
    for (number, shape) in (0..).zip([&WITH_BRANCHES[..], &WITHOUT_BRANCHES].concat()) {
        for seed in (0..seeds).map(|seed: u64| seed * 9 + number) {
            let chat = shape.open(server, seed as usize % 2).await;
            let (mut rng, mut done) = (fastrand::Rng::with_seed(seed), format!("seed {seed}"));
            // The messages that the latest summary was made from.
            let mut covered = Vec::new();
            for step in 0..24 {
                let name = format!("n{step:02}");
                let action = match rng.u8(..8) {
                    0 | 1 => rewind(&chat, &mut rng, &name, &done).await,
                    2 => summarize(&chat, &mut covered).await,
                    _ => act(&chat, &mut rng, &name).await,
                };
                done = format!("{done}, {action}");
                compare(&chat, &done).await;
                if !chat.thread.history().await.starts_with(&covered) {
                    covered.clear();
                }
                let rest = chat.read().await.split_off(covered.len());
                let summary = (!covered.is_empty()).then(|| "summary".to_owned());
                let window = chat.thread.window().await;
                assert_eq!(window.0, summary, "{done}");
                assert!(
                    rest.ends_with(&window.1) && (rest.len() > 50 || rest == window.1),
                    "{done}"
                );
            }
            chat.end().await;
        }
    }
}

async fn rewind(chat: &Chat, rng: &mut fastrand::Rng, name: &str, done: &str) -> String {
    let mut expected = chat.thread.history().await;
    // A rewind to a result would leave its call unanswered.
    let places = (0..expected.len()).filter(|at| expected[*at].role != Role::Tool);
    let Some(at) = rng.choice(Vec::from_iter(places)) else { return "nothing".to_owned() };
    let role = if rng.bool() { Role::User } else { Role::Assistant };
    let turn = Turn::new().rewind(&expected[at].id).unwrap();
    let turn = turn.append(message(name, role, format!("<{name}>"))).unwrap();
    let outcome = chat.thread.commit(turn).await;
    let mut history = chat.thread.history().await;
    match outcome {
        Ok(()) => {
            assert_eq!(history.pop().and_then(|it| it.key), Some(name.parse().unwrap()), "{done}");
            expected.truncate(at);
        }
        Err(Error::Invalid(_)) if chat.shape.leave.is_none() => {
            assert!(expected[at..].iter().any(|it| it.key.is_none()), "{done}, rewind {at}");
        }
        Err(error) => panic!("{done}, rewind {at}: {error}"),
    }
    assert_eq!(history, expected, "{done}, rewind {at}");
    format!("rewind {at}")
}

async fn summarize(chat: &Chat, covered: &mut Vec<Message>) -> String {
    let (Thread { store, owner, conversation }, window) =
        (&chat.thread, Window::newest(Limit::ONE));
    if let Some(older) =
        store.left_out_messages(owner, conversation, window, Limit::MAX).await.unwrap()
    {
        let turn = Turn::new().summarize(&older.through, Json::new("summary").unwrap());
        chat.thread.commit(turn.unwrap()).await.unwrap();
        covered.extend(older.messages);
    }
    format!("summarize {}", covered.len())
}
