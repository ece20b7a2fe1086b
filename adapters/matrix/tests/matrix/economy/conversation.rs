//! Summaries and state cost nothing until they are used, and little then.

use storewright::prelude::*;
use storewright_matrix::Server;
use storewright_seaorm::SeaOrmStore;

use super::watched::Watched;
use super::{claim, events, owner};
use crate::features::planted::id;
use crate::site::{message, on_servers};

on_servers!([sqlite postgres mariadb] only_what_is_used_costs_a_statement);

async fn only_what_is_used_costs_a_statement(server: Server) {
    let watched = Watched::new(server).await;
    let store = SeaOrmStore::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    let (owner, chat, window) = (owner(), id("0"), Window::newest(Limit::new(10).unwrap()));
    let said = (0..900).map(|key| message(&key.to_string(), Role::User, key));
    store.append_messages(&owner, &chat, Batch::new(said).unwrap()).await.unwrap();
    watched.analyze("messages").await;
    let commit = async |key: usize, turn: Turn| {
        store.enqueue(Direction::Inbound, &owner, events(key..key + 1, 1)).await.unwrap();
        let lease =
            store.claim(Direction::Inbound, claim(1)).await.unwrap().claimed.remove(0).lease;
        let turn = turn.append(message(&format!("reply {key}"), Role::User, key)).unwrap();
        watched.statements(store.commit_turn(&lease, turn)).await.1
    };

    let plain = commit(0, Turn::new()).await;
    let is_extra = |sql: &str| sql.contains("_summaries") || sql.contains("_states");
    assert!(!plain.iter().any(|statement| is_extra(&statement.sql)), "{plain:#?}");
    let with_state = commit(1, Turn::new().set_state(Json::new(1).unwrap(), None).unwrap()).await;
    assert_eq!(with_state.len(), plain.len() + 1, "{with_state:#?}");
    watched.in_one("the state", store.conversation_state(&owner, &chat)).await;

    let older = store.left_out_messages(&owner, &chat, window, Limit::MAX).await.unwrap().unwrap();
    commit(2, Turn::new().summarize(&older.through, Json::new("…").unwrap()).unwrap()).await;
    watched.in_one("a plain window", store.recent_messages(&owner, &chat, window)).await;
    let (read, statements, rows) = watched.cost(store.history_window(&owner, &chat, window)).await;
    assert_eq!((read.summary.is_some(), read.messages.len(), statements), (true, 10, 2));
    assert!(rows <= 100, "{rows} rows were read");
    watched.scratch.remove().await;
}
