use storewright::worker::Backoff;

use super::flaky::Fault;
use super::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn competing_workers_handle_each_item_once_and_in_order() {
    let store = Flaky::with(600, 20).await;
    let (log, seen) = Seen::pair();
    let runs = [1, 7, 50].map(|batch| {
        let log = log.clone();
        let handler = move |job| {
            log.push(number(&job));
            nothing(job)
        };
        tokio::spawn(drain(worker(&store, handler).batch(limit(batch)).lease(secs(3_600))))
    });
    let mut completed = 0;
    for run in runs {
        completed += run.await.unwrap().completed;
    }
    assert_eq!(completed, 600);
    for conversation in 0..20 {
        let order = seen.all().into_iter().filter(|number| number % 20 == conversation);
        assert!(order.eq((conversation..600).step_by(20)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_is_committed_and_its_reply_is_sent_with_a_receipt() {
    let store = Flaky::with(1, 1).await;
    drain(worker(&store, |job| async { Ok(reply(job).await?.send(event(9, 0))?) })).await;
    assert_eq!(store.replies().await, [1]);

    let receipt = Receipt::new("sms".parse().unwrap(), "m1".parse().unwrap());
    let answer = Some(receipt.clone());
    drain(Worker::outbound(store.clone(), queue(), move |_| {
        std::future::ready(Ok(answer.clone()))
    }))
    .await;
    assert_eq!(store.list(Direction::Outbound, ItemState::Done).await[0].receipt, Some(receipt));
}

#[tokio::test(start_paused = true)]
async fn by_default_no_more_is_claimed_than_can_start() {
    let store = Flaky::with(12, 12).await;
    let run = tokio::spawn(drain(worker(&store, |_| work_for(secs(2))).concurrency(4)));
    sleep(secs(1)).await;
    assert_eq!(store.inbound(ItemState::Leased).await.len(), 4);
    run.await.unwrap();
    assert_eq!(store.elapsed().as_secs(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_batch_beyond_the_concurrency_waits_under_renewed_leases() {
    let store = Flaky::with(10, 10).await;
    let slow = worker(&store, |_| work_for(secs(20)));
    let summary = drain(slow.concurrency(2).batch(limit(10))).await;
    assert_eq!((summary.completed, summary.released, summary.lost), (10, 0, 0));
    assert_eq!(store.elapsed().as_secs(), 100);
    assert_eq!(store.sizes("renew")[0], 10);
}

#[tokio::test(start_paused = true)]
async fn empty_turns_are_settled_a_batch_at_a_time() {
    let store = Flaky::with(1_000, 250).await;
    drain(worker(&store, nothing).concurrency(250).batch(limit(250))).await;
    assert_eq!(store.sizes("settle"), [250; 4]);
    assert!(store.calls("commit_turn").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_result_does_not_wait_for_a_slow_neighbour() {
    let store = Flaky::with(2, 2).await;
    drain(worker(&store, |job| work_for(secs(5 * number(&job) as u64)))).await;
    assert!(store.calls("settle")[0].at < Duration::from_millis(5));
}

#[tokio::test(start_paused = true)]
async fn claims_and_settles_overlap_up_to_the_pipeline() {
    let store = Flaky::with(60, 60).await;
    store.plan(|_| Some(Fault::Slow(secs(1))));
    let staggered = |job| work_for(Duration::from_millis(10 * number(&job) as u64));
    drain(worker(&store, staggered).concurrency(60).batch(Limit::ONE).pipeline(3)).await;
    for method in ["claim", "settle"] {
        let calls = store.calls(method);
        let overlap = |n: usize| calls.windows(n).any(|run| run[n - 1].at < run[0].at + secs(1));
        assert!(overlap(3) && !overlap(4), "{calls:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn claiming_stops_while_results_cannot_be_stored() {
    let store = Flaky::with(500, 500).await;
    store.plan(|call| (call.method == "settle").then_some(Fault::Hang));
    tokio::spawn(worker(&store, nothing).concurrency(8).batch(limit(5)).run());
    sleep(secs(20)).await;
    assert_eq!(store.inbound(ItemState::Leased).await.len(), 10);
}

#[tokio::test(start_paused = true)]
async fn an_idle_worker_polls_ever_less_and_a_wake_is_prompt() {
    let store = Flaky::new();
    let idle = worker(&store, nothing).poll(Backoff::new(secs(1), secs(64)));
    let handle = idle.handle();
    tokio::spawn(idle.run());
    sleep(secs(600)).await;
    let polls = store.calls("claim");
    assert!(polls[1].at <= secs(1) && (14..=26).contains(&polls.len()), "{polls:?}");

    store.add(Direction::Inbound, event(0, 0)).await;
    handle.wake();
    sleep(Duration::from_millis(2)).await;
    assert_eq!(store.inbound(ItemState::Done).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_wake_during_an_empty_claim_is_not_lost() {
    let store = Flaky::new();
    store.inject("claim", [Fault::Slow(secs(2))]);
    let idle = worker(&store, nothing).poll(Backoff::new(secs(600), secs(600)));
    let handle = idle.handle();
    tokio::spawn(idle.run());
    sleep(secs(1)).await;
    store.add(Direction::Inbound, event(0, 0)).await;
    handle.wake();
    sleep(secs(2)).await;
    assert_eq!(store.inbound(ItemState::Done).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn running_until_idle_leaves_what_is_not_due() {
    let store = Flaky::with(6, 2).await;
    let handler = |job| async move {
        if number(&job) == 0 { Err(Failure::retry("later")) } else { Ok(Turn::new()) }
    };
    let summary = worker(&store, handler).run_until_idle().await.unwrap();
    assert_eq!((summary.completed, summary.retried), (3, 1));
    assert_eq!(store.inbound(ItemState::Pending).await.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_cannot_work_is_named() {
    let new = || worker(&Flaky::new(), nothing);
    for (setting, worker) in [
        ("concurrency", new().concurrency(0)),
        ("pipeline", new().pipeline(0)),
        ("lease", new().lease(Duration::ZERO)),
        ("lease", new().lease(Duration::MAX)),
        ("poll", new().poll(Backoff::new(Duration::ZERO, secs(1)))),
    ] {
        let error = worker.run().await.unwrap_err().to_string();
        assert!(error.starts_with(&format!("invalid {setting}: ")), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn turns_that_commit_at_about_the_same_time_share_the_next_claim() {
    let store = Flaky::with(12, 12).await;
    let mut delays = (1..=4).cycle().map(Duration::from_millis).map(Fault::Slow);
    store.plan(move |call| if call.method == "commit_turn" { delays.next() } else { None });
    assert_eq!(drain(worker(&store, reply).concurrency(4)).await.completed, 12);
    assert_eq!(store.sizes("claim")[..3], [4, 4, 4]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_commit_delays_only_one_claim_and_briefly() {
    let store = Flaky::with(40, 40).await;
    store.inject("commit_turn", [Fault::Slow(secs(5))]);
    assert_eq!(drain(worker(&store, reply).concurrency(4)).await.completed, 40);
    let last = store.calls("commit_turn").pop().unwrap();
    assert_eq!(last.at, Duration::from_millis(10));
}
