//! Memory follows the bytes that a call returns. Each call runs in a process that has done nothing
//! else. The system caps its memory and its processor time, and reports its peak.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};
use storewright::knowledge::EntityDefinition;
use storewright::prelude::*;
use storewright::sessions::{DocumentStore, NewDocument, Search};
use storewright::sql::Options;
use storewright::worker::Worker;
use storewright::{Error, Feature, Result};
use storewright_matrix::Scratch;
use storewright_seaorm::SeaOrmStore;

use crate::app::{Stack, item, on_stacks, owner, queue};
use crate::renamed::{self, sea_models};

on_stacks!(@ sqlite_seaorm Sqlite Sea [] large_values_cost_no_more_than_their_text);
on_stacks!(@ postgres_seaorm Postgres Sea [ignore = "needs PostgreSQL"] large_values_cost_no_more_than_their_text);
on_stacks!(@ no_database Sqlite Sea [] input_past_a_limit_is_refused_under_a_cap);

mod mapped {
    use super::*;

    on_stacks!(seaorm: no_json_is_parsed_on_its_way_to_or_from_the_apps_tables);
}

/// Less than one parsed value of [`many_objects`] takes.
const CAP_MEGABYTES: usize = 160;
const CAP_SECONDS: usize = 60;

fn run_capped(stack: Stack, task: &str) {
    stack.passed(stack.capped_child(task, CAP_MEGABYTES, CAP_SECONDS).spawn().unwrap());
}

/// Two megabytes of text, and 200 once parsed.
fn many_objects() -> Json {
    format!("[{}0]", r#"{"":0},"#.repeat(300_000)).parse().unwrap()
}

fn peak_megabytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() >> 10
}

async fn within(megabytes: usize, call: impl Future<Output = Result<()>>) {
    assert!(Vec::<u8>::new().try_reserve(CAP_MEGABYTES << 20).is_err(), "the cap is not in force");
    let before = peak_megabytes();
    call.await.unwrap();
    let grown = peak_megabytes() - before;
    assert!(grown <= megabytes, "the process grew by {grown} MiB");
}

async fn serve(store: impl RuntimeStore + 'static) -> Result<()> {
    let worker = Worker::inbound(store, queue(), |job| async move {
        job.step("digests".parse()?, "its input".parse()?, job.payload(), async |_| Ok(())).await?;
        Ok(Turn::new())
    });
    assert_eq!(worker.drain().await?.completed, 3);
    Ok(())
}

async fn enqueue_three(store: &impl QueueStore) {
    for name in ["1", "2", "3"] {
        let mut event = item(name, name);
        event.payload = many_objects();
        store.enqueue_inbound(&owner(), event).await.unwrap();
    }
}

async fn large_values_cost_no_more_than_their_text(stack: Stack) {
    let (options, chat) = (Options::new().enable(Feature::Documents), "chat".parse().unwrap());
    if let Some(task) = stack.task() {
        let (call, url) = task.split_once(' ').unwrap();
        let store = SeaOrmStore::connect_with(url, options).await.unwrap();
        store.check().await.unwrap();
        let call = async {
            match call {
                "claim" => serve(store).await?,
                "window" => {
                    let recent = store
                        .recent_messages(&owner(), &chat, Window::default().max_bytes(32 << 10))
                        .await?;
                    assert_eq!(recent.messages.len(), 1);
                }
                _ => assert_eq!(
                    store.search_documents(&owner(), Search::new("needle")?).await?.hits.len(),
                    1
                ),
            }
            Ok(())
        };
        return within(60, call).await;
    }
    let scratch = Scratch::new(stack.server).await;
    let store = SeaOrmStore::connect_with(&scratch.url, options).await.unwrap();
    store.migrate().await.unwrap();
    enqueue_three(&store).await;
    let large = "x".repeat(1 << 20);
    for number in 0..64 {
        let content = Text::new(if number == 0 { "a needle" } else { &large }).unwrap();
        store
            .ingest_document(&owner(), NewDocument::new(Text::new("").unwrap(), content))
            .await
            .unwrap();
    }
    let content = Json::new(large.repeat(4)).unwrap();
    for number in 0..10 {
        let message =
            NewMessage::new(number.to_string().parse().unwrap(), Role::User, content.clone());
        store.append_message(&owner(), &chat, message).await.unwrap();
    }
    for call in ["claim", "window", "search"] {
        run_capped(stack, &format!("{call} {}", scratch.url));
    }
    store.close().await;
    scratch.remove().await;
}

async fn no_json_is_parsed_on_its_way_to_or_from_the_apps_tables(stack: Stack) {
    if let Some(url) = stack.task() {
        let store = sea_models::AppStore::connect(&url).await.unwrap();
        let (chat, value) = (ConversationId::generate(), many_objects());
        let calls = async {
            enqueue_three(&store).await;
            serve(store.clone()).await?;
            for (key, role) in [("said", Role::User), ("result", Role::Tool)] {
                let message = NewMessage::new(key.parse()?, role, value.clone());
                store.append_message(&owner(), &chat, message.metadata(value.clone())).await?;
            }
            let window = Window::default().max_bytes(32 << 20);
            let recent = store.recent_messages(&owner(), &chat, window).await?;
            assert!(recent.messages.iter().map(|it| &it.content).eq([&value; 2]));
            Ok(())
        };
        return within(100, calls).await;
    }
    let scratch = Scratch::new(stack.server).await;
    let store = sea_models::AppStore::new(scratch.db.clone()).unwrap();
    scratch.execute(&renamed::schema(stack.server)).await;
    for statement in store.plan().await.unwrap().into_iter().flat_map(|step| step.up) {
        scratch.execute(&statement).await;
    }
    store.migrate().await.unwrap();
    run_capped(stack, &scratch.url);
    scratch.remove().await;
}

async fn input_past_a_limit_is_refused_under_a_cap(stack: Stack) {
    if stack.task().is_none() {
        return run_capped(stack, "refuse");
    }
    /// Arrays that nest this deep, and take no memory until they are written.
    struct Deep(usize);
    impl serde::Serialize for Deep {
        fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
            to.collect_seq(self.0.checked_sub(1).map(Deep))
        }
    }
    let refusals = async {
        let objects = format!("[{}0]", r#"{"":0},"#.repeat((9 << 20) / 7));
        let brackets = "[".repeat(1 << 20) + &"]".repeat(1 << 20);
        let branch =
            |tag| json!({"properties": {"a": {"$ref": "#"}}, "type": "object", "required": [tag]});
        let schema = json!({"oneOf": [{"type": "integer"}, branch("a"), branch("b"), branch("c")]});
        let tree = EntityDefinition::<Value>::new("tree".parse()?, "", Json::new(schema)?)?;
        let wrong_leaf = |depth| (0..depth).fold(json!("leaf"), |inner, _| json!({"a": inner}));
        let refusals = [
            Json::encode(&Deep(20_000)).map(drop),
            Json::new((0..20_000).fold(Value::Null, |inner, _| Value::Array(vec![inner])))
                .map(drop),
            Json::encode(&vec![0_u8; 32 << 20]).map(drop),
            objects.parse::<Json>().map(drop),
            brackets.parse::<Json>().map(drop),
            Text::new(&objects).map(drop),
            tree.validate(&Json::new(wrong_leaf(20))?),
            tree.validate(&Json::new(wrong_leaf(99))?),
        ];
        for (at, refusal) in refusals.iter().enumerate() {
            assert!(matches!(refusal, Err(Error::Invalid(_))), "input {at}: {refusal:?}");
        }
        assert!([objects, brackets].iter().all(|text| serde_json::from_str::<Json>(text).is_err()));
        Ok(())
    };
    within(100, refusals).await;
}
