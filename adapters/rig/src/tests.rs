use rig_agent::AgentBuilder;
use rig_agent::test_utils::{MockAddTool, MockCompletionModel, MockTurn};
use rig_core::memory::InMemoryConversationMemory;
use serde_json::json;
use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright_seaorm::SeaOrmStore;

use super::{ConversationMemory, Message, RigMemory};

fn owner() -> Owner {
    Owner::user("1").unwrap()
}

/// One turn of an agent whose model calls a tool, and then answers.
async fn add(memory: impl ConversationMemory + 'static) {
    let script =
        [MockTurn::tool_call("call-1", "add", json!({"x": 2, "y": 3})), MockTurn::text("It is 5.")];
    let agent = AgentBuilder::new(MockCompletionModel::from_turns(script));
    let agent =
        agent.tool(MockAddTool).default_max_turns(3).memory(memory).conversation("c").build();
    agent.prompt("What is 2 + 3?").await.unwrap();
}

/// What the model is shown at the next turn.
async fn shown(memory: impl ConversationMemory + 'static) -> Vec<Message> {
    let model = MockCompletionModel::text("You asked for a sum.");
    let agent = AgentBuilder::new(model.clone()).memory(memory).conversation("c").build();
    agent.prompt("What did I ask?").await.unwrap();
    model.requests().remove(0).chat_history.into_iter().collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tool_call_and_its_result_survive_a_restart_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/agent.db", folder.path().display());
    let store = SeaOrmStore::connect(&url).await.unwrap();
    store.migrate().await.unwrap();
    add(RigMemory::new(store.clone(), owner())).await;
    store.close().await;

    let rigs_own = std::sync::Arc::new(InMemoryConversationMemory::new());
    add(rigs_own.clone()).await;
    let store = SeaOrmStore::connect(&url).await.unwrap();
    let stored =
        store.recent_messages(&owner(), &"c".parse().unwrap(), Window::default()).await.unwrap();
    let roles = Vec::from_iter(stored.messages.into_iter().map(|message| message.role));
    assert_eq!(roles, [Role::User, Role::Assistant, Role::Tool, Role::Assistant]);
    assert_eq!(shown(RigMemory::new(store, owner())).await, shown(rigs_own).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_window_never_starts_with_a_result_and_owners_are_apart() {
    let (store, id) = (MemoryStore::new(), "c".into());
    let memory = RigMemory::new(store.clone(), owner());
    add(memory.clone()).await;
    let all = memory.load(&id).await.unwrap();
    for (most, from) in [(2, 3), (3, 1)] {
        let window = Window::newest(Limit::new(most).unwrap());
        assert_eq!(memory.clone().window(window).load(&id).await.unwrap(), all[from..]);
    }
    let stranger = RigMemory::new(store, Owner::user("2").unwrap());
    assert_eq!(stranger.load(&id).await.unwrap(), []);
    stranger.clear(&id).await.unwrap();
    assert_eq!(memory.load(&id).await.unwrap(), all);
    memory.clear(&id).await.unwrap();
    assert_eq!(memory.load(&id).await.unwrap(), []);
}

#[tokio::test]
async fn the_apps_words_are_messages_and_other_json_is_an_error() -> storewright::Result<()> {
    let (store, conversation) = (MemoryStore::new(), "c".parse()?);
    let memory = RigMemory::new(store.clone(), owner());
    store
        .append_message(
            &owner(),
            &conversation,
            NewMessage::new("1".parse()?, Role::User, Json::new("hi")?),
        )
        .await?;
    assert_eq!(memory.load(&"c".into()).await.unwrap(), [Message::user("hi")]);
    let odd = NewMessage::new("2".parse()?, Role::User, Json::new(json!({"a": 1}))?);
    let odd = store.append_message(&owner(), &conversation, odd).await?.into_inner();
    assert!(memory.load(&"c".into()).await.unwrap_err().to_string().contains(odd.id.as_str()));
    Ok(())
}
