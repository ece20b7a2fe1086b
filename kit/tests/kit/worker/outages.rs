use storewright::Error;

use super::flaky::{Fault, unavailable};
use super::*;

#[tokio::test(start_paused = true)]
async fn an_unavailable_commit_is_repeated_without_running_the_handler_again() {
    let store = Flaky::with(1, 1).await;
    store.inject("commit_turn", [Fault::Refuse(unavailable()), Fault::Hang, Fault::LoseAnswer]);
    let summary = drain(worker(&store, reply)).await;
    assert_eq!((summary.completed, summary.retried, summary.lost), (1, 0, 0));
    assert_eq!(store.calls("commit_turn").len(), 4);
    assert_eq!(store.replies().await, [1]);
}

#[tokio::test(start_paused = true)]
async fn an_unavailable_settle_is_repeated() {
    let store = Flaky::with(3, 3).await;
    store.inject("settle", [Fault::Refuse(unavailable()), Fault::LoseAnswer]);
    assert_eq!(drain(worker(&store, nothing)).await.completed, 3);
    assert_eq!(store.sizes("settle"), [3; 3]);
}

#[tokio::test(start_paused = true)]
async fn finished_turns_outlast_an_outage_longer_than_their_leases() {
    let store = Flaky::with(20, 10).await;
    store
        .plan(|call| (secs(1)..secs(600)).contains(&call.at).then(|| Fault::Refuse(unavailable())));
    let handler = |job| async {
        sleep(secs(2)).await;
        reply(job).await
    };
    let summary = drain(worker(&store, handler)).await;
    assert_eq!((summary.completed, summary.lost), (20, 0));
    assert_eq!(store.replies().await, [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_never_gets_through_does_not_hold_its_conversation() {
    let store = Flaky::new();
    store.add(Direction::Inbound, event(0, 0).max_attempts(2.try_into().unwrap())).await;
    store.plan(|call| (call.method == "commit_turn").then(|| Fault::Refuse(unavailable())));
    assert_eq!(drain(worker(&store, reply)).await.dead, 1);
    assert_eq!(last_error(&store.inbound(ItemState::Dead).await[0]), "the database is down");
}

#[tokio::test(start_paused = true)]
async fn failing_claims_back_off_whatever_wakes_come() {
    for error in [unavailable(), Error::backend("out of disk")] {
        let store = Flaky::with(1, 1).await;
        store.plan(move |call| (call.at < secs(60)).then(|| Fault::Refuse(error.clone())));
        let worker = worker(&store, nothing);
        let handle = worker.handle();
        let run = tokio::spawn(worker.run());
        for _ in 0..590 {
            handle.wake();
            sleep(Duration::from_millis(100)).await;
        }
        assert!(store.calls("claim").len() < 70);
        sleep(secs(5)).await;
        handle.shutdown();
        assert_eq!(run.await.unwrap().unwrap().completed, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_that_will_not_pass_ends_the_run() {
    let store = Flaky::with(1, 1).await;
    store.inject("claim", [Fault::Refuse(Error::backend("no permission"))]);
    assert!(matches!(worker(&store, nothing).drain().await, Err(Error::Backend(_))));
    store.close().await;
    assert!(matches!(worker(&store, nothing).run().await, Err(Error::Closed)));
}

#[tokio::test(start_paused = true)]
async fn every_turn_commits_once_through_random_faults() {
    for seed in 0..10 {
        let store = Flaky::new();
        for number in 0..60 {
            let item = event(number, number % 6).max_attempts(u16::MAX.try_into().unwrap());
            store.add(Direction::Inbound, item).await;
        }
        let mut random = fastrand::Rng::with_seed(seed);
        store.plan(move |_| match random.u8(..20) {
            0 | 1 => Some(Fault::Refuse(unavailable())),
            2 | 3 => Some(Fault::LoseAnswer),
            4 | 5 => Some(Fault::Slow(secs(random.u64(..40)))),
            6 => Some(Fault::Hang),
            _ => None,
        });
        drain(worker(&store, reply).concurrency(3).batch(limit(2))).await;
        assert_eq!(store.inbound(ItemState::Done).await.len(), 60, "seed {seed}");
        assert_eq!(store.replies().await.len(), 10, "seed {seed}");
    }
}
