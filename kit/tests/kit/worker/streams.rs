//! A handler's stream, from `job.stream()` to a follower.

use storewright::Error;
use storewright::limits::STREAM_PART_BYTES;
use storewright::sessions::{CrumbStore, StreamChange, StreamOffset, TurnEnd};

use super::flaky::{Fault, unavailable};
use super::*;

fn chat() -> ConversationId {
    "0".parse().unwrap()
}

/// The whole stream as a line, with adjacent text joined, such as `[Start]Hello[End(Done)]`.
async fn story(store: &Flaky) -> String {
    let (owner, chat, from) = (owner(), chat(), Some(StreamOffset::START));
    let page = store.inner.read_stream(&owner, &chat, from, Limit::MAX).await.unwrap();
    String::from_iter(page.events.into_iter().map(|event| match event.change {
        StreamChange::Text(text) => text,
        StreamChange::Data(value) => format!("[{}]", value.as_text()),
        other => format!("[{other:?}]"),
    }))
}

/// Streams the digits, one every 30 milliseconds.
async fn count(job: Job<Flaky>) -> Outcome {
    for digit in 0..10 {
        job.stream().text(&digit.to_string()).await?;
        sleep(Duration::from_millis(30)).await;
    }
    reply(job).await
}

const COUNTED: &str = "[Start]0123456789[End(Done)]";

#[tokio::test(start_paused = true)]
async fn a_thousand_tokens_a_second_take_ten_writes_and_arrive_as_they_come() {
    let store = Flaky::with(1, 1).await;
    let handler = async |job: Job<Flaky>| {
        for _ in 0..1_000 {
            job.stream().text("x").await?;
            sleep(Duration::from_millis(1)).await;
        }
        reply(job).await
    };
    let mut follower = store.follow(&owner(), &chat(), None).await.unwrap();
    let working = tokio::spawn(drain(worker(&store, handler)));
    let (mut text, mut first_heard) = (String::new(), None);
    loop {
        match follower.next().await.unwrap().change {
            StreamChange::Text(more) => text.push_str(&more),
            StreamChange::End(end) => break assert_eq!(end, TurnEnd::Done),
            _ => continue,
        }
        first_heard.get_or_insert(store.elapsed());
    }
    assert_eq!((text, store.replies().await), ("x".repeat(1_000), vec![1]));
    assert!(first_heard.unwrap() < Duration::from_millis(300), "{first_heard:?}");
    assert!((10..=12).contains(&store.calls("append_stream").len()));
    working.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_streams_nothing_makes_no_call() {
    let store = Flaky::with(1, 1).await;
    drain(worker(&store, reply)).await;
    assert_eq!((store.calls("append_stream").len(), story(&store).await), (0, String::new()));
}

#[tokio::test(start_paused = true)]
async fn the_last_words_of_a_failed_attempt_come_before_its_reset_or_its_end() {
    let store = Flaky::with(1, 1).await;
    let handler = async |job: Job<Flaky>| {
        job.stream().text("try ").await?;
        job.stream().data(job.item().attempts).await?;
        Err(if job.item().attempts == 1 { Failure::retry("no") } else { Failure::give_up("no") })
    };
    drain(worker(&store, handler)).await;
    assert_eq!(story(&store).await, "[Start]try [1][Reset]try [2][End(Dead)]");
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_dies_before_its_first_token_still_ends() {
    let store = Flaky::with(1, 1).await;
    let handler = async |job: Job<Flaky>| {
        job.stream();
        Err(Failure::give_up("the model refused"))
    };
    drain(worker(&store, handler)).await;
    assert_eq!(story(&store).await, "[Start][End(Dead)]");
}

#[tokio::test(start_paused = true)]
async fn an_outage_or_a_lost_answer_loses_and_repeats_nothing() {
    let store = Flaky::with(1, 1).await;
    let (lost, down) = (Fault::LoseAnswer, Fault::Refuse(unavailable()));
    store.inject("append_stream", [lost.clone(), down.clone(), lost, down, Fault::Slow(secs(3))]);
    assert_eq!(drain(worker(&store, count)).await.retried, 0);
    assert_eq!(story(&store).await, COUNTED);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_is_refused_fails_the_attempt_even_if_the_handler_ignores_that() {
    let store = Flaky::with(1, 1).await;
    let mut calls = 0;
    store.plan(move |call| {
        calls += usize::from(call.method == "append_stream");
        (call.method == "append_stream" && calls == 2).then(|| Fault::Refuse(Error::backend("x")))
    });
    let handler = async |job: Job<Flaky>| {
        for word in ["a", "b", "c"] {
            drop((job.stream().text(word).await, job.stream().flush().await));
        }
        reply(job).await
    };
    drain(worker(&store, handler)).await;
    assert_eq!(story(&store).await, "[Start]a[Reset]abc[End(Done)]");
    assert_eq!(store.replies().await, [2]);
}

#[tokio::test(start_paused = true)]
async fn a_flush_that_is_dropped_loses_nothing() {
    let store = Flaky::with(1, 1).await;
    store.inject("append_stream", [Fault::Hang]);
    let job = Job::new(store.clone(), store.claim_and_vanish(1).await.remove(0)).unwrap();
    let stream = job.stream();
    stream.text("a").await.unwrap();
    assert!(timeout(secs(1), stream.flush()).await.is_err());
    stream.text("b").await.unwrap();
    stream.flush().await.unwrap();
    assert_eq!(story(&store).await, "[Start]ab");
}

#[tokio::test(start_paused = true)]
async fn long_text_is_split_and_a_slow_store_holds_the_handler_back() {
    let (store, long) = (Flaky::with(1, 1).await, "€".repeat(STREAM_PART_BYTES));
    store.plan(|call| (call.method == "append_stream").then_some(Fault::Slow(secs(1))));
    let job = Job::<Flaky>::new(store.clone(), store.claim_and_vanish(1).await.remove(0)).unwrap();
    job.stream().text(&long).await.unwrap();
    assert!(store.elapsed() >= secs(1));
    let refused = job.stream().data(&long).await.unwrap_err();
    assert_eq!(refused.to_string(), "invalid stream part: it must have at most 1 MiB");
    job.stream().flush().await.unwrap();
    assert!(story(&store).await == format!("[Start]{long}"));
}

#[tokio::test(start_paused = true)]
async fn a_writer_that_outlives_its_handler_is_refused() {
    let (store, (seen, kept)) = (Flaky::with(1, 1).await, Seen::pair());
    let handler = move |job: Job<Flaky>| {
        seen.push(job.stream());
        reply(job)
    };
    drain(worker(&store, handler)).await;
    assert!(matches!(kept.all()[0].text("late").await, Err(Error::LeaseLost)));
    assert_eq!(story(&store).await, "[Start][End(Done)]");
}

#[tokio::test(start_paused = true)]
async fn a_reader_who_keeps_leaving_stops_nothing_and_misses_nothing() {
    let store = Flaky::with(1, 1).await;
    let working = tokio::spawn(drain(worker(&store, count)));
    let (mut seen, mut text) = (None, String::new());
    loop {
        let mut follower = store.follow(&owner(), &chat(), seen).await.unwrap();
        let Ok(event) = timeout(Duration::from_millis(70), follower.next()).await else { continue };
        let event = event.unwrap();
        seen = Some(event.offset);
        match event.change {
            StreamChange::Text(more) => text.push_str(&more),
            StreamChange::End(_) => break,
            _ => {}
        }
    }
    assert_eq!((text.as_str(), working.await.unwrap().completed), ("0123456789", 1));
    assert_eq!(story(&store).await, COUNTED);
}

#[tokio::test(start_paused = true)]
async fn closing_a_handle_ends_its_own_readers_and_no_others() {
    let store = Flaky::with(1, 1).await;
    let (closed, open) = (store.inner.handle(), store.inner.handle());
    let mut refused = closed.follow(&owner(), &chat(), None).await.unwrap();
    let mut served = open.follow(&owner(), &chat(), None).await.unwrap();
    let meanwhile = async {
        sleep(secs(1)).await;
        closed.close().await;
        sleep(secs(1)).await;
        drain(worker(&store, count)).await
    };
    let (refused, served, _) = tokio::join!(refused.next(), served.next(), meanwhile);
    assert!(matches!(refused, Err(Error::Closed)));
    assert_eq!(served.unwrap().change, StreamChange::Start);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_turn_starts_over_with_the_whole_burst() {
    let store = Flaky::with(1, 1).await;
    let handler = async |job: Job<Flaky>| {
        job.stream().text(&format!("{} messages", job.burst().len())).await?;
        work_for(secs(10)).await
    };
    let working = tokio::spawn(drain(worker(&store, handler).interruptible(secs(1))));
    sleep(secs(2)).await;
    store.add(Direction::Inbound, event(1, 0)).await;
    working.await.unwrap();
    assert_eq!(story(&store).await, "[Start]1 messages[Reset]2 messages[End(Done)]");
}

#[tokio::test(start_paused = true)]
async fn a_burst_that_is_given_up_starts_over_under_the_same_lease() {
    let store = Flaky::with(2, 1).await;
    let handler = async |job: Job<Flaky>| match (job.burst().len(), number(&job)) {
        (2, _) => job.stream().text("both").await.map(|()| Err(Failure::give_up("one is bad")))?,
        (_, 0) => job.stream().text("the first").await.map(|()| Ok(Turn::new()))?,
        _ => Err(Failure::give_up("this is it")),
    };
    let quiet = Duration::from_millis(100);
    drain(worker(&store, handler).debounce(quiet, quiet)).await;
    assert_eq!(story(&store).await, "[Start]both[Reset]the first[End(Done)]");
}
