//! The calls that take plain text and serde values.

use std::collections::BTreeMap;

use storewright::Error;
use storewright::limits::VALUE_BYTES;
use storewright::worker::TurnBuilder;

use super::*;

/// JSON's keys are text, so this has no JSON form.
fn unencodable() -> BTreeMap<(u8, u8), &'static str> {
    BTreeMap::from([((1, 2), "hunter2")])
}

async fn history(store: &Flaky) -> Vec<String> {
    let (owner, conversation) = (owner(), "0".parse().unwrap());
    let recent = store.recent_messages(&owner, &conversation, Window::default()).await.unwrap();
    recent.messages.iter().map(|it| format!("{}: {}", it.role, it.content.as_text())).collect()
}

#[tokio::test]
async fn an_event_is_the_item_that_the_general_call_enqueues() {
    let (store, owner) = (Flaky::new(), owner());
    let first = store.enqueue_event(&owner, "q", "0", "7", 7).await.unwrap();
    let again = store.enqueue_inbound(&owner, event(7, 0)).await.unwrap();
    assert!(first.is_new());
    assert_eq!(again, Written::Existing(*first.get()));
    assert_eq!(store.inbound(ItemState::Pending).await[0].payload, Some(event(7, 0).payload));
}

#[tokio::test]
async fn a_bad_event_is_refused_by_name_and_leaves_its_key_free() {
    let (store, owner, long) = (Flaky::new(), owner(), "k".repeat(513));
    let refusals = [
        (
            store.enqueue_event(&owner, "", "0", "k", 1).await,
            "queue: must be 1 to 64 bytes, and is 0",
        ),
        (
            store.enqueue_event(&owner, "q", "a\0", "k", 1).await,
            "conversation: must not contain NUL",
        ),
        (
            store.enqueue_event(&owner, "q", "0", "", 1).await,
            "key: must be 1 to 512 bytes, and is 0",
        ),
        (
            store.enqueue_event(&owner, "q", "0", long, 1).await,
            "key: must be 1 to 512 bytes, and is 513",
        ),
        (
            store.enqueue_event(&owner, "q", "0", "k", unencodable()).await,
            "JSON: the value has no JSON form",
        ),
    ];
    for (refusal, reason) in refusals {
        let Err(Error::Invalid(detail)) = refusal else { panic!("{refusal:?} for {reason}") };
        assert_eq!(detail.to_string(), format!("invalid {reason}"));
    }
    assert!(store.calls("enqueue").is_empty());
    assert!(store.enqueue_event(&owner, "q", "0", "k", 1).await.unwrap().is_new());
}

#[tokio::test(start_paused = true)]
async fn a_retry_replays_its_step_and_each_part_of_each_turn_is_stored() {
    let store = Flaky::with(2, 1).await;
    let (calls, seen) = Seen::pair();
    let handler = move |job: Job<Flaky>| {
        let calls = calls.clone();
        async move {
            let call = async |_| {
                calls.push(number(&job));
                Ok(calls.all().len())
            };
            let answer = job.run_step("model", call).await?;
            if job.item().attempts == 1 {
                return Err("once more".into());
            }
            let turn = job.turn().user(job.payload()).message(Role::Tool, "x");
            turn.reply("q", answer).send("q", "again").build()
        }
    };
    assert_eq!(drain(worker(&store, handler)).await.completed, 2);
    assert_eq!(seen.all(), [0, 1]);
    let expected =
        ["user: 0", "tool: \"x\"", "assistant: 1", "user: 1", "tool: \"x\"", "assistant: 2"];
    assert_eq!(history(&store).await, expected);
    let sent = store.list(Direction::Outbound, ItemState::Pending).await;
    let sent = Vec::from_iter(sent.iter().flat_map(|item| &item.payload).map(Json::as_text));
    assert_eq!(sent, ["1", "\"again\"", "2", "\"again\""]);
}

#[tokio::test(start_paused = true)]
async fn a_payload_keeps_its_digits_and_the_order_of_its_keys() {
    let (store, text) = (Flaky::new(), r#"{"z":20000000000000000001,"a":0.10}"#);
    store.enqueue_event(&owner(), "q", "0", "k", text.parse::<Json>().unwrap()).await.unwrap();
    drain(worker(&store, async |job| job.turn().user(job.payload()).build())).await;
    assert_eq!(history(&store).await, [format!("user: {text}")]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_resumes_the_run_that_asked_for_it() {
    let store = Flaky::with(1, 1).await;
    let handler = async |job: Job<Flaky>| {
        let attempt_of = job.item().id;
        let asker = job.run_step("plan", async |_| Ok(attempt_of)).await?;
        match job.item().resume() {
            None => job.turn().request_approval(25).build(),
            Some(resume) => job.turn().reply("q", (resume.subject, asker != attempt_of)).build(),
        }
    };
    drain(worker(&store, handler)).await;
    let (owner, query) = (owner(), ApprovalQuery::new(ApprovalState::Pending));
    let id = store.approvals(&owner, query, PageRequest::default()).await.unwrap().records[0].id;
    store.decide_approval(&owner, id, Decision::approve("ann".parse().unwrap())).await.unwrap();
    drain(worker(&store, handler)).await;
    assert_eq!(history(&store).await, ["assistant: [25,true]"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_part_stores_none_of_the_turn_and_the_item_can_be_served_again() {
    type Mistake = fn(TurnBuilder) -> TurnBuilder;
    let mistakes: [(Mistake, &str); 5] = [
        (
            |turn| turn.user(unencodable()),
            "2 of the turn (message): invalid JSON: the value has no JSON form",
        ),
        (
            |turn| turn.reply("", "x"),
            "3 of the turn (outbound item): invalid queue: must be 1 to 64 bytes, and is 0",
        ),
        (
            |turn| turn.send("q", "x".repeat(VALUE_BYTES)),
            "2 of the turn (outbound item): invalid JSON: must be at most 8 MiB",
        ),
        (
            |turn| turn.request_approval(unencodable()),
            "2 of the turn (approval request): invalid JSON: the value has no JSON form",
        ),
        (
            |turn| (0..1_000).fold(turn, TurnBuilder::user),
            "1001 of the turn (message): invalid turn: must hold at most 1000 items",
        ),
    ];
    for (mistake, reason) in mistakes {
        let store = Flaky::with(1, 1).await;
        let mistaken = move |job: Job<Flaky>| async move {
            let answer = job.run_step("model", async |_| Ok(25)).await?;
            mistake(job.turn().user("first")).reply("q", answer).build()
        };
        drain(worker(&store, mistaken)).await;
        let dead = store.inbound(ItemState::Dead).await.remove(0);
        assert_eq!((dead.attempts, last_error(&dead)), (1, &*format!("part {reason}")));
        assert!(history(&store).await.is_empty());
        assert!(store.list(Direction::Outbound, ItemState::Pending).await.is_empty());

        store.requeue_item(Direction::Inbound, &owner(), dead.id).await.unwrap();
        let fixed = async |job: Job<Flaky>| {
            let answer = job.run_step("model", async |_| Ok(50)).await?;
            job.turn().user(job.payload()).reply("q", answer).build()
        };
        drain(worker(&store, fixed)).await;
        assert_eq!(history(&store).await, ["user: 0", "assistant: 25"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_with_a_bad_name_does_not_run() {
    for length in [0, 513] {
        let store = Flaky::with(1, 1).await;
        let handler = move |job: Job<Flaky>| async move {
            job.run_step::<(), _>("s".repeat(length), async |_| Err("it ran".into())).await?;
            job.turn().build()
        };
        drain(worker(&store, handler)).await;
        let dead = store.inbound(ItemState::Dead).await.remove(0);
        let reason = format!("must be 1 to 512 bytes, and is {length}");
        assert!(
            last_error(&dead).starts_with("invalid step") && last_error(&dead).ends_with(&reason)
        );
        assert_eq!((dead.attempts, dead.payload), (1, Some(event(0, 0).payload)));
    }
}
