use super::flaky::{Fault, unavailable};
use super::*;

async fn shut_down_after_a_second(worker: Worker) -> Summary {
    let handle = worker.handle();
    let run = tokio::spawn(worker.run());
    sleep(secs(1)).await;
    handle.shutdown();
    timeout(secs(3_600), run).await.expect("the worker is stuck").unwrap().unwrap()
}

#[tokio::test(start_paused = true)]
async fn running_handlers_finish_and_the_rest_is_released() {
    let store = Flaky::with(5, 5).await;
    let slow = worker(&store, |_| work_for(secs(100))).concurrency(2).batch(limit(5));
    let summary = shut_down_after_a_second(slow.grace(Duration::MAX)).await;
    assert_eq!((summary.completed, summary.released, summary.lost), (2, 3, 0));
    assert_eq!(store.calls("settle")[0].at.as_secs(), 1);
    assert!(store.inbound(ItemState::Pending).await.iter().map(|item| item.attempts).eq([0; 3]));
}

#[tokio::test(start_paused = true)]
async fn a_claim_in_flight_is_released_even_without_grace() {
    let store = Flaky::with(3, 3).await;
    store.inject("claim", [Fault::Slow(secs(5))]);
    let summary = shut_down_after_a_second(worker(&store, nothing).grace(Duration::ZERO)).await;
    assert_eq!((summary.completed, summary.released), (0, 3));
    assert_eq!(store.claim_and_vanish(3).await.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_handler_cut_off_spends_no_attempt_and_leaves_its_effects_unknown() {
    let store = Flaky::new();
    store.add(Direction::Inbound, event(0, 0).max_attempts(3.try_into().unwrap())).await;
    for _deploy in 0..3 {
        let slow = worker(&store, |_| work_for(secs(100))).grace(secs(4));
        assert_eq!(shut_down_after_a_second(slow).await.released, 1);
    }
    assert_eq!(store.elapsed(), secs(15));
    let claim = store.claim_and_vanish(1).await.remove(0);
    assert_eq!((claim.item.attempts, claim.effects_unknown, claim.vanished), (1, true, false));
}

#[tokio::test(start_paused = true)]
async fn a_handler_is_told_and_can_stop_early() {
    let store = Flaky::with(2, 2).await;
    let listening = worker(&store, |job| async move {
        assert!(!job.is_shutting_down());
        job.shutting_down().await;
        Err(Failure::stopped())
    });
    assert_eq!(shut_down_after_a_second(listening).await.released, 2);
    assert_eq!(store.elapsed().as_secs(), 1);
    assert!(store.claim_and_vanish(2).await.iter().map(|claim| claim.item.attempts).eq([1, 1]));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_ends_in_an_outage() {
    for fault in [Fault::Refuse(unavailable()), Fault::Hang] {
        let store = Flaky::with(1, 1).await;
        store.plan(move |call| (call.method != "claim").then(|| fault.clone()));
        assert_eq!(shut_down_after_a_second(worker(&store, reply)).await.lost, 1);
        assert!(store.elapsed() <= secs(1 + 20 + 30));
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_shut_down_before_its_run_claims_nothing() {
    let store = Flaky::with(1, 1).await;
    let worker = worker(&store, nothing);
    worker.handle().shutdown();
    assert_eq!(worker.run().await.unwrap(), Summary::default());
    assert!(store.calls("claim").is_empty());
}
