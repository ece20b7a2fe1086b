use std::num::NonZeroU16;

use storewright::Error;
use storewright::worker::Backoff;

use super::flaky::{Fault, unavailable};
use super::*;

fn attempts(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

async fn drain_noting_dead(worker: Worker) -> (Summary, Vec<DeadItem>) {
    let (log, seen) = Seen::pair();
    let hook = move |dead| {
        let log = log.clone();
        async move {
            sleep(secs(1)).await;
            log.push(dead);
        }
    };
    (drain(worker.on_dead(hook)).await, seen.all())
}

#[tokio::test(start_paused = true)]
async fn a_failing_item_backs_off_dies_at_its_cap_and_reaches_the_hook() {
    let store = Flaky::new();
    store.add(Direction::Inbound, event(0, 0).max_attempts(attempts(4))).await;
    let failing = worker(&store, |_| async { Err("x".parse::<u8>().unwrap_err())? });
    let (summary, dead) = drain_noting_dead(failing.retry(Backoff::new(secs(20), secs(999)))).await;

    assert_eq!((summary.retried, summary.dead, dead.len()), (3, 1, 1));
    assert_eq!(dead[0].error.as_str(), "invalid digit found in string");
    assert_eq!(dead[0].id, store.inbound(ItemState::Dead).await[0].id);
    for (pair, full) in store.calls("settle").windows(2).zip([20, 40, 80]) {
        assert!((full / 2..=full + 1).contains(&(pair[1].at - pair[0].at).as_secs()), "{pair:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_chooses_its_delay_or_gives_up() {
    let store = Flaky::with(1, 1).await;
    let (summary, dead) = drain_noting_dead(worker(&store, |job| async move {
        Err(match job.item().attempts {
            1 => Failure::retry_after("rate limited", secs(500)),
            _ => Failure::give_up("no such account"),
        })
    }))
    .await;
    assert!((500..=501).contains(&store.calls("settle")[1].at.as_secs()));
    assert_eq!((summary.retried, dead[0].error.as_str()), (1, "no such account"));
}

#[tokio::test(start_paused = true)]
async fn a_panic_fails_only_its_attempt() {
    let store = Flaky::with(2, 2).await;
    let summary = drain(worker(&store, |job| {
        assert!(number(&job) > 0 || job.item().attempts > 1, "before the future");
        async move {
            assert!(number(&job) == 0 || job.item().attempts > 1, "in future {}", number(&job));
            Ok(Turn::new())
        }
    }))
    .await;
    assert_eq!((summary.completed, summary.retried), (2, 2));
    let done = store.inbound(ItemState::Done).await;
    assert_eq!(last_error(&done[0]), "the handler panicked: before the future");
    assert_eq!(last_error(&done[1]), "the handler panicked: in future 1");
}

#[tokio::test(start_paused = true)]
async fn a_panicking_hook_stops_nothing() {
    let store = Flaky::with(3, 1).await;
    let hopeless = worker(&store, |_| async { Err(Failure::give_up("no")) });
    let hook = |_| -> std::future::Ready<()> { panic!("in the hook") };
    assert_eq!(drain(hopeless.concurrency(1).on_dead(hook)).await.dead, 3);
}

#[tokio::test(start_paused = true)]
async fn an_item_that_a_claim_finds_dead_reaches_the_hook() {
    let store = Flaky::new();
    store.add(Direction::Inbound, event(0, 0).max_attempts(attempts(1))).await;
    store.claim_and_vanish(1).await;
    let (summary, dead) = drain_noting_dead(worker(&store, nothing)).await;
    assert_eq!((summary.completed, &dead[0].error), (0, &FailureText::vanished()));
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_conflicts_fails_the_attempt_with_its_reason() {
    let (store, error) = (Flaky::with(1, 1).await, Error::conflict("another subject"));
    store.inject("commit_turn", [Fault::Refuse(error.clone())]);
    assert_eq!(drain(worker(&store, reply)).await.retried, 1);
    assert_eq!(last_error(&store.inbound(ItemState::Done).await[0]), error.to_string());
    assert_eq!(store.replies().await, [2]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_can_never_be_stored_is_dead_at_once() {
    for error in [Error::invalid("content", "too wide"), Error::not_found("conversation")] {
        let store = Flaky::with(1, 1).await;
        store.inject("commit_turn", [Fault::Refuse(error.clone())]);
        let (summary, dead) = drain_noting_dead(worker(&store, reply)).await;
        assert_eq!((summary.retried, dead[0].error.as_str()), (0, &*error.to_string()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_payload_that_does_not_decode_is_dead_at_once_and_other_json_is_not() {
    let store = Flaky::with(2, 2).await;
    let (summary, dead) = drain_noting_dead(worker(&store, |job| async move {
        let answer = if number(&job) == 0 { job.payload().clone() } else { Json::new(1)? };
        if job.item().attempts == 1 {
            answer.decode::<bool>()?;
        }
        Ok(Turn::new())
    }))
    .await;
    assert_eq!((summary.completed, summary.retried, dead.len()), (1, 1, 1));
    assert!(dead[0].error.as_str().starts_with("invalid JSON: not a `bool`"));
}

#[tokio::test(start_paused = true)]
async fn a_tool_whose_result_cannot_be_kept_runs_once() {
    let (store, (log, seen)) = (Flaky::with(4, 4).await, Seen::pair());
    store.inject("save_tool_step", [Fault::Refuse(Error::invalid("result", "too wide"))]);
    let (summary, dead) = drain_noting_dead(worker(&store, move |job| {
        let log = log.clone();
        async move {
            let (name, tool, large) = ("s".parse()?, "t".parse()?, "x".repeat(9 << 20));
            let call = async |_| {
                log.push(number(&job));
                Ok(match number(&job) {
                    0 => (large, 0.0),
                    1 => (Json::new(large)?.to_string(), 0.0),
                    2 => (String::new(), f64::NAN),
                    _ => (String::new(), 0.0),
                })
            };
            job.step(name, tool, job.payload(), call).await.map(|_| Turn::new())
        }
    }))
    .await;
    assert_eq!((summary.retried, dead.len(), seen.all().len()), (0, 4, 4));
    assert_eq!(store.calls("save_tool_step").len(), 1, "only what reads back is saved");
}

#[tokio::test(start_paused = true)]
async fn a_tools_result_waits_out_a_short_outage() {
    let (store, (log, seen)) = (Flaky::with(1, 1).await, Seen::pair());
    store.plan(|call| {
        (call.method == "save_tool_step" && call.at < secs(25))
            .then(|| Fault::Refuse(unavailable()))
    });
    let summary = drain(worker(&store, move |job| {
        let log = log.clone();
        async move {
            let call = async |_| {
                log.push(());
                Ok(())
            };
            job.step("s".parse()?, "t".parse()?, job.payload(), call).await.map(|()| Turn::new())
        }
    }))
    .await;
    assert_eq!((summary.completed, summary.retried, seen.all().len()), (1, 0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_refused_receipt_spares_its_batch_and_is_not_sent_again() {
    let store = Flaky::new();
    for number in 0..3 {
        store.add(Direction::Outbound, event(number, number)).await;
    }
    let refusal = Fault::Refuse(Error::invalid("provider message id", "too wide"));
    store.inject("settle", [refusal.clone(), refusal]);
    let (summary, dead) = drain_noting_dead(Worker::outbound(store.clone(), queue(), |_| async {
        Ok(Some(Receipt::new("sms".parse()?, "m".parse()?)))
    }))
    .await;
    assert_eq!((summary.completed, summary.retried, store.sizes("settle")[0]), (2, 0, 3));
    assert!(dead[0].error.as_str().ends_with("refused: invalid provider message id: too wide"));
}

#[tokio::test(start_paused = true)]
async fn unknown_effects_outlast_a_failed_look_up_until_a_sender_has_made_sure() {
    let (store, (log, seen)) = (Flaky::new(), Seen::pair());
    store.add(Direction::Outbound, event(0, 0)).await;
    drain(Worker::outbound(store.clone(), queue(), move |job| {
        log.push(job.effects_unknown());
        async move {
            match job.item().attempts {
                1 => panic!("after sending"),
                2 => Err(Failure::retry("the look-up failed")),
                3 => Err(Failure::retry("it was not sent, and cannot be now").no_effects()),
                4 => Err(Failure::retry("the send timed out").effects_unknown()),
                _ => Ok(None),
            }
        }
    }))
    .await;
    assert_eq!(seen.all(), [false, true, true, false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_spends_no_attempt() {
    let store = Flaky::new();
    store.add(Direction::Inbound, event(0, 0).max_attempts(attempts(1))).await;
    let full = || {
        Error::Unavailable(
            storewright::Detail::new("full").of_kind(storewright::ErrorKind::Full, None),
        )
    };
    let (log, seen) = Seen::pair();
    let summary = drain(worker(&store, move |_| {
        log.push(());
        let is_full = log.all().len() < 4;
        async move { if is_full { Err(full().into()) } else { Ok(Turn::new()) } }
    }))
    .await;
    assert_eq!((summary.completed, summary.dead, seen.all().len()), (1, 0, 4));
}
