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
    sleep(secs(1)).await;
    let id = store.inbound(ItemState::Leased).await[0].id;
    store.cancel_item(Direction::Inbound, &owner(), id).await.unwrap();
    assert_eq!(run.await.unwrap().lost, 1);
    assert_eq!(dropped.all(), [10]);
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
    store.spoil("renew", [Fault::Hang, Fault::LoseAnswer, Fault::Hang]);
    let summary = drain(worker(&store, |_| work_for(secs(100)))).await;
    assert_eq!((summary.completed, summary.lost), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn an_item_whose_attempt_vanished_runs_alone() {
    let store = Flaky::with(8, 8).await;
    store.claim_and_vanish(3).await;
    sleep(secs(30)).await;
    let (log, seen) = Seen::pair();
    let handler = move |job: Job<Flaky>| {
        let log = log.clone();
        async move {
            sleep(secs(1)).await;
            if job.effects_unknown() {
                // Work that arrives meanwhile must wait too.
                job.store().add(Direction::Inbound, event(number(&job) + 50, 50)).await;
                sleep(secs(5)).await;
                let leased = job.store().inbound(ItemState::Leased).await;
                log.push((job.item().attempts, leased.len()));
            }
            work_for(secs(10)).await
        }
    };
    assert_eq!(drain(worker(&store, handler)).await.completed, 11);
    assert_eq!(seen.all(), [(2, 1); 3]);
}

#[tokio::test(start_paused = true)]
async fn an_item_that_kills_its_worker_takes_no_other_with_it() {
    let store = Flaky::new();
    for number in 0..6 {
        store
            .add(Direction::Inbound, event(number, number).max_attempts(2.try_into().unwrap()))
            .await;
    }
    let crash = Arc::new(tokio::sync::Notify::new());
    for _restart in 0..3 {
        let kill = Arc::clone(&crash);
        let handler = move |job| {
            if number(&job) == 2 {
                kill.notify_one();
            }
            work_for(secs(1))
        };
        tokio::select! {
            _ = drain(worker(&store, handler)) => {}
            () = crash.notified() => sleep(secs(30)).await,
        }
    }
    assert_eq!(store.inbound(ItemState::Done).await.len(), 5);
    assert_eq!(store.inbound(ItemState::Dead).await[0].key, Some("2".parse().unwrap()));
}
