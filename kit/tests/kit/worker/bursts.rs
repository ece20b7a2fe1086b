//! Debouncing and interrupts, on Tokio's paused clock.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};
use storewright::memory::MemoryStore;
use storewright::{Clock, Error};
use tokio::time::Instant;

use super::*;

#[derive(Debug)]
struct Paused(Instant);

impl Clock for Paused {
    fn now(&self) -> Timestamp {
        storewright::time_after(Timestamp::UNIX_EPOCH, self.0.elapsed())
    }
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Runs a worker for a minute, while each message is enqueued at its millisecond.
async fn converse<F>(
    messages: &[(u64, Value)],
    settings: impl FnOnce(Worker) -> Worker,
    handler: impl Fn(Job<MemoryStore>) -> F + Send + Sync + 'static,
) -> (Summary, Vec<Value>)
where
    F: Future<Output = Outcome> + Send + 'static,
{
    let start = Instant::now();
    let store = MemoryStore::with_clock(Paused(start));
    let worker = settings(Worker::inbound(store.clone(), queue(), handler));
    let handle = worker.handle();
    let user = async {
        for (key, (at, message)) in messages.iter().enumerate() {
            tokio::time::sleep_until(start + millis(*at)).await;
            store.enqueue_event(&owner(), "q", "c", key.to_string(), message).await.unwrap();
        }
        sleep(secs(60)).await;
        handle.shutdown();
    };
    let (summary, ()) = tokio::join!(worker.run(), user);
    let (owner, conversation, all) =
        (owner(), "c".parse().unwrap(), PageRequest::first(Limit::MAX));
    let history = store.messages(&owner, &conversation, Order::OldestFirst, all).await.unwrap();
    (summary.unwrap(), history.records.iter().map(|it| it.content.value().clone()).collect())
}

async fn echo(job: Job<MemoryStore>) -> Outcome {
    job.turn().message(Role::Assistant, job.payloads::<String>()?.concat()).build()
}

#[tokio::test(start_paused = true)]
async fn a_burst_gets_one_turn_as_soon_as_it_is_quiet() {
    let messages = [(0, json!("a")), (250, json!("b")), (500, json!("c")), (5_000, json!("d"))];
    let (seen, times) = Seen::pair();
    let handler = move |job: Job<MemoryStore>| {
        let seen = seen.clone();
        async move {
            seen.push(job.now().await?.as_millisecond());
            echo(job).await
        }
    };
    let (summary, history) = converse(&messages, |it| it.debounce(secs(2), secs(9)), handler).await;
    assert_eq!((history, summary.completed), (vec![json!("abc"), json!("d")], 2));
    assert_eq!(times.all(), [2_500, 7_000]);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_does_not_decode_takes_no_other_with_it() {
    let messages = [(0, json!("a")), (1, json!(7)), (2, json!("b")), (3, json!("c"))];
    let (summary, history) = converse(&messages, |it| it.debounce(secs(1), secs(9)), echo).await;
    assert_eq!((history, summary.dead), (vec![json!("a"), json!("bc")], 1));
}

#[tokio::test(start_paused = true)]
async fn a_flood_is_answered_a_hundred_at_a_time_and_not_interrupted_for_ever() {
    let messages = Vec::from_iter((0..250).map(|_| (0, json!("x"))));
    let handler = async |job| {
        sleep(secs(1)).await;
        echo(job).await
    };
    let (_, history) = converse(
        &messages,
        |it| it.debounce(secs(1), secs(9)).interruptible(Duration::ZERO),
        handler,
    )
    .await;
    assert_eq!(Vec::from_iter(history.iter().map(|it| it.as_str().unwrap().len())), [100, 100, 50]);
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_does_not_listen_is_dropped_and_the_next_turn_has_both_messages() {
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            RUNNING.fetch_sub(1, SeqCst);
        }
    }
    let handler = async |job: Job<MemoryStore>| {
        let _running = Running;
        assert_eq!(RUNNING.fetch_add(1, SeqCst), 0, "two handlers overlap");
        let text = job.payloads::<String>()?.concat();
        let looked_up = job.run_step("look up", async |_| Ok(text)).await?;
        job.run_step("model", async |_| work_for(secs(10)).await.map(drop)).await?;
        let before = job.interrupted_steps().await?;
        let before = Vec::from_iter(before.iter().map(|it| json!([it.call.name, it.result])));
        job.turn().message(Role::Assistant, json!([looked_up, before, job.item().attempts])).build()
    };
    let messages = [(0, json!("a")), (3_000, json!("b"))];
    let (summary, history) = converse(&messages, |it| it.interruptible(secs(1)), handler).await;
    assert_eq!(history, [json!(["ab", [["look up", "a"], ["model", null]], 1])]);
    assert_eq!((summary.interrupted, summary.completed, summary.retried), (1, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_handler_is_told_promptly_and_its_partial_turn_leaves_no_call_open() {
    let handler = async |job: Job<MemoryStore>| {
        if job.payload().decode::<String>()? == "b" {
            return echo(job).await;
        }
        job.interrupted().await;
        assert!((3_000..=3_100).contains(&job.now().await?.as_millisecond()));
        job.turn().message(Role::Assistant, json!({"tool_calls": [{"id": "call-1"}]})).build()
    };
    let messages = [(0, json!("a")), (3_000, json!("b"))];
    let (summary, history) = converse(&messages, |it| it.interruptible(secs(1)), handler).await;
    assert_eq!(
        (history.len(), &history[1]["tool_call_id"], &history[2]),
        (3, &json!("call-1"), &json!("b"))
    );
    assert_eq!((summary.interrupted, summary.completed), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_a_dropped_handler_had_appended_is_answered() {
    let handler = async |job: Job<MemoryStore>| {
        if job.burst().len() == 1 {
            let call = Json::new(json!([{"type": "tool_use", "id": "call-1"}]))?;
            let call = NewMessage::new(job.key("call")?, Role::Assistant, call);
            job.store().append_messages(job.owner(), job.conversation(), call.into()).await?;
            sleep(secs(10)).await;
        }
        echo(job).await
    };
    let messages = [(0, json!("a")), (3_000, json!("b"))];
    let (_, history) = converse(&messages, |it| it.interruptible(Duration::ZERO), handler).await;
    assert_eq!(
        (history.len(), &history[1][0]["tool_use_id"], &history[2]),
        (3, &json!("call-1"), &json!("ab"))
    );
}

#[tokio::test(start_paused = true)]
async fn giving_way_to_no_message_spends_attempts() {
    let retry = |it: Worker| {
        it.interruptible(secs(1)).retry(storewright::worker::Backoff::new(secs(1), secs(1)))
    };
    let (summary, _) =
        converse(&[(0, json!("a"))], retry, async |_| Err(Failure::interrupted())).await;
    assert_eq!((summary.interrupted, summary.dead), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_postponed_item_comes_back_on_time_with_its_attempt() {
    let handler = async |job: Job<MemoryStore>| match job.now().await?.as_millisecond() {
        ..30_000 => Err(Failure::postpone(millis(1_500))),
        now => job.turn().message(Role::Assistant, json!([now, job.item().attempts])).build(),
    };
    let (summary, history) = converse(&[(0, json!("a"))], |it| it, handler).await;
    assert!((30_000..30_100).contains(&history[0][0].as_u64().unwrap()), "{history:?}");
    assert_eq!((&history[0][1], summary.released), (&json!(1), 20));
}

#[tokio::test]
async fn a_worker_refuses_what_its_store_or_direction_lacks() {
    let refusal = async |worker: Worker| match worker.drain().await {
        Err(error @ Error::Invalid(_)) => error.to_string(),
        other => panic!("{other:?}"),
    };
    let tasks =
        || Worker::tasks(MemoryStore::new(), "k".parse().unwrap(), async |_| Ok(Json::new(1)?));
    assert!(
        refusal(tasks().per_owner(1)).await.ends_with("does not support fairness among owners")
    );
    assert!(
        refusal(tasks().debounce(secs(1), secs(1))).await.ends_with("does not support debouncing")
    );
    let sender = || Worker::outbound(MemoryStore::new(), queue(), async |_| Ok(None));
    assert!(refusal(sender().interruptible(secs(1))).await.contains("only an inbound one"));
    assert!(refusal(sender().per_owner(0)).await.contains("at least 1"));
}
