use super::flaky::Fault;
use super::*;

/// Notes when a handler is dropped.
struct Dropped(Flaky, Seen<u64>);

impl Drop for Dropped {
    fn drop(&mut self) {
        self.1.push(self.0.elapsed().as_secs());
    }
}

fn endless(store: &Flaky) -> (Worker, Seen<u64>) {
    let (log, seen) = Seen::pair();
    let handler = move |job: Job<Flaky>| {
        let guard = Dropped(job.store().clone(), log.clone());
        async move {
            let _guard = guard;
            std::future::pending().await
        }
    };
    (worker(store, handler), seen)
}

#[tokio::test(start_paused = true)]
async fn long_handlers_keep_their_leases_with_one_renewal_for_all() {
    let store = Flaky::with(5, 5).await;
    let run = tokio::spawn(drain(worker(&store, |_| work_for(secs(95)))));
    for _ in 0..90 {
        sleep(secs(1)).await;
        assert_eq!(store.claim_and_vanish(5).await, []);
    }
    assert_eq!(run.await.unwrap().completed, 5);
    assert_eq!(store.sizes("renew"), [5; 9]);
}

#[tokio::test(start_paused = true)]
async fn a_handler_is_cancelled_when_its_lease_is_lost() {
    let store = Flaky::with(1, 1).await;
    let (worker, dropped) = endless(&store);
    let run = tokio::spawn(drain(worker));
    sleep(Duration::from_millis(1_500)).await;
    let id = store.inbound(ItemState::Leased).await[0].id;
    store.cancel_item(Direction::Inbound, &owner(), id).await.unwrap();
    assert_eq!(run.await.unwrap().lost, 1);
    assert_eq!(dropped.all(), [2]);
}

#[tokio::test(start_paused = true)]
async fn a_lease_runs_out_on_the_workers_clock_counted_from_the_request() {
    let store = Flaky::with(1, 1).await;
    store.plan(|call| Some(if call.at < secs(1) { Fault::Slow(secs(7)) } else { Fault::Hang }));
    let (worker, dropped) = endless(&store);
    tokio::spawn(worker.run());
    sleep(secs(60)).await;
    assert_eq!(dropped.all(), [30]);
}

#[tokio::test(start_paused = true)]
async fn renewals_that_hang_or_fail_are_made_up_for() {
    let store = Flaky::with(1, 1).await;
    store.inject("renew", [Fault::Hang, Fault::LoseAnswer, Fault::Hang]);
    let summary = drain(worker(&store, |_| work_for(secs(100)))).await;
    assert_eq!((summary.completed, summary.lost), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_never_returns_holds_up_nobody_and_is_timed_out() {
    let store = Flaky::with(2, 2).await;
    store.claim_and_vanish(1).await;
    let (log, seen) = Seen::pair();
    let run = tokio::spawn(drain(worker(&store, move |job| {
        let hangs = number(&job) == 1 && job.item().attempts == 1;
        log.push((number(&job), job.effects_unknown()));
        work_for(if hangs { Duration::MAX } else { secs(1) })
    })));
    sleep(secs(35)).await;
    for number in 2..52 {
        store.add(Direction::Inbound, event(number, number)).await;
    }
    sleep(secs(6)).await;
    assert_eq!(store.inbound(ItemState::Done).await.len(), 51);
    assert_eq!(run.await.unwrap().retried, 1);
    assert_eq!((seen.all().last(), store.elapsed().as_secs() / 60), (Some(&(1, true)), 30));
    let reason = "the handler ran past its timeout of 1800s";
    assert_eq!(last_error(&store.inbound(ItemState::Done).await[1]), reason);
}
