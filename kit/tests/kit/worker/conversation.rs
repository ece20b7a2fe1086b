//! A handler's rewinds, summaries and state.

use std::sync::atomic::{AtomicUsize, Ordering};

use storewright::memory::MemoryStore;

use super::*;

async fn serve<F>(
    store: &MemoryStore,
    queue: &str,
    handler: impl Fn(Job<MemoryStore>) -> F + Send + Sync + 'static,
) -> Summary
where
    F: Future<Output = Outcome> + Send + 'static,
{
    store.enqueue_event(&owner(), queue, "c", "k", 1).await.unwrap();
    drain(Worker::inbound(store.clone(), queue.parse().unwrap(), handler)).await
}

async fn state(store: &MemoryStore) -> Option<String> {
    let state = store.conversation_state(&owner(), &"c".parse().unwrap()).await.unwrap();
    state.map(|state| state.value.as_text().to_owned())
}

/// Why the one item of `queue` is dead, and after how many attempts.
async fn death(store: &MemoryStore, queue: &str) -> (String, u16) {
    let query = ItemQuery::new(Direction::Inbound, queue.parse().unwrap(), ItemState::Dead);
    let dead =
        store.items(&owner(), query, PageRequest::default()).await.unwrap().records.remove(0);
    (dead.last_error.unwrap().to_string(), dead.attempts)
}

#[tokio::test]
async fn turns_of_many_queues_lose_no_update_and_spend_no_attempt() {
    let (store, runs) = (MemoryStore::new(), Arc::new(AtomicUsize::new(0)));
    let queues = Vec::from_iter((0..8).map(|number| format!("q{number}")));
    let all = queues.iter().map(|queue| {
        let runs = runs.clone();
        serve(&store, queue, move |job| {
            runs.fetch_add(1, Ordering::Relaxed);
            async move {
                let count: u32 = job.state().await?.unwrap_or_default();
                sleep(Duration::from_millis(20)).await;
                job.turn().set_state(count + 1).build()
            }
        })
    });
    for summary in futures_util::future::join_all(all).await {
        assert_eq!((summary.completed, summary.retried), (1, 0));
    }
    assert!(runs.load(Ordering::Relaxed) > 8, "no turn lost a race");
    assert_eq!(state(&store).await.as_deref(), Some("8"));
}

#[tokio::test]
async fn an_attempt_sees_one_state_however_often_it_asks() {
    let (store, seen) = (MemoryStore::new(), Arc::new(Mutex::new(Vec::new())));
    let (outside, log) = (store.clone(), seen.clone());
    serve(&store, "slow", move |job| {
        let (outside, log) = (outside.clone(), log.clone());
        async move {
            let (turn, first) = (job.turn(), job.state::<u32>().await?);
            if first.is_none() {
                outside.enqueue_event(&owner(), "rival", "c", "k", 1).await?;
                let request = ClaimRequest::new("rival".parse()?, "w".parse()?);
                let lease =
                    outside.claim(Direction::Inbound, request).await?.claimed.remove(0).lease;
                outside.commit_turn(&lease, Turn::new().set_state(Json::new(10)?, None)?).await?;
            }
            let second = job.state::<u32>().await?;
            log.lock().unwrap().push((first, second));
            turn.set_state(first.unwrap_or(0) + 1).build()
        }
    })
    .await;
    assert_eq!(*seen.lock().unwrap(), [(None, None), (Some(10), Some(10))]);
    assert_eq!(state(&store).await.as_deref(), Some("11"));
}

#[tokio::test]
async fn a_state_that_was_not_read_cannot_be_set() {
    let store = MemoryStore::new();
    serve(&store, "q", async |job| job.turn().set_state(1).build()).await;
    let (reason, attempts) = death(&store, "q").await;
    assert!(reason.contains("call `job.state()` before `set_state`"), "{reason}");
    assert_eq!((attempts, state(&store).await), (1, None));
}

#[tokio::test]
async fn a_state_of_another_type_is_named_and_null_is_none() {
    let store = MemoryStore::new();
    serve(&store, "set", async |job| {
        job.state::<String>().await?;
        job.turn().set_state("hunter2").build()
    })
    .await;
    serve(&store, "reset", async |job| {
        let error = job.state::<u32>().await.unwrap_err();
        assert_eq!(error.to_string(), "the conversation's state is not a `u32`");
        job.turn().set_state(()).build()
    })
    .await;
    let read = serve(&store, "read", async |job| {
        assert_eq!(job.state::<u32>().await?, None);
        Ok(Turn::new())
    });
    assert_eq!((read.await.completed, state(&store).await.as_deref()), (1, Some("null")));
}

#[tokio::test]
async fn a_message_that_is_gone_makes_its_event_dead_at_once() {
    let store = MemoryStore::new();
    serve(&store, "read", async |job| {
        job.history(Window::default().before(&"gone".parse()?)).await?;
        Ok(Turn::new())
    })
    .await;
    serve(&store, "commit", async |job| job.turn().rewind(&"gone".parse()?).user("x").build())
        .await;
    for queue in ["read", "commit"] {
        let reason = "no such message in the conversation's history: `gone`".to_owned();
        assert_eq!(death(&store, queue).await, (reason, 1));
    }
}

#[test]
fn a_turn_has_one_rewind_and_one_summary_and_says_what_it_needs() {
    let (message, value) = (MessageId::generate(), Json::new(1).unwrap());
    let end = r#"{"message": "7", "fingerprint": "0"}"#;
    let end: SummaryEnd = serde_json::from_str(end).unwrap();
    let turn = Turn::new().rewind(&message).unwrap().summarize(&end, value.clone()).unwrap();
    let again = turn.clone().rewind(&message).unwrap_err();
    assert_eq!(again.to_string(), "invalid turn: it can rewind only once");
    let again = turn.clone().summarize(&end, value.clone()).unwrap_err();
    assert_eq!(again.to_string(), "invalid turn: it can have only one summary");
    let needed = turn.set_state(value, None).unwrap().extensions();
    assert_eq!(needed, [Extension::Rewind, Extension::Summaries, Extension::State]);
}
