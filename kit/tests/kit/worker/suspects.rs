use super::*;

async fn with_attempts(count: usize, attempts: u16) -> Flaky {
    let store = Flaky::new();
    for number in 0..count {
        store
            .add(
                Direction::Inbound,
                event(number, number).max_attempts(attempts.try_into().unwrap()),
            )
            .await;
    }
    store
}

#[tokio::test(start_paused = true)]
async fn the_turns_of_a_crashed_worker_recover_together() {
    let store = Flaky::with(16, 16).await;
    store.claim_and_vanish(16).await;
    sleep(secs(30)).await;
    store.add(Direction::Inbound, event(16, 16)).await;
    assert_eq!(drain(worker(&store, |_| work_for(secs(2)))).await.completed, 17);
    assert_eq!(store.elapsed().as_secs(), 34);
}

#[tokio::test(start_paused = true)]
async fn new_work_is_served_while_suspects_run_one_at_a_time() {
    let store = with_attempts(3, 2).await;
    store.claim_and_vanish(3).await;
    sleep(secs(30)).await;
    let (log, seen) = Seen::pair();
    let handler = move |job: Job<Flaky>| {
        let log = log.clone();
        async move {
            if job.effects_unknown() {
                job.store().add(Direction::Inbound, event(number(&job) + 50, 50)).await;
                sleep(secs(10)).await;
                let (leased, done) = (
                    job.store().inbound(ItemState::Leased).await,
                    job.store().inbound(ItemState::Done).await,
                );
                log.push((leased.len(), done.len()));
            }
            Ok(Turn::new())
        }
    };
    assert_eq!(worker(&store, handler).run_until_idle().await.unwrap().completed, 6);
    assert_eq!(seen.all(), [(1, 1), (1, 3), (1, 5)]);
}

#[tokio::test(start_paused = true)]
async fn a_suspect_that_hangs_keeps_the_others_waiting_only_for_a_while() {
    let store = with_attempts(2, 2).await;
    store.claim_and_vanish(2).await;
    tokio::spawn(
        worker(&store, |job| work_for(if number(&job) == 0 { Duration::MAX } else { secs(1) }))
            .run(),
    );
    sleep(secs(100)).await;
    assert_eq!(store.inbound(ItemState::Done).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_item_that_kills_its_worker_takes_no_other_with_it() {
    for (attempts, killer, delay) in [(2, 2, 0), (2, 0, 100), (3, 5, 600), (5, 11, 0), (10, 7, 900)]
    {
        let (store, crash) =
            (with_attempts(12, attempts).await, Arc::new(tokio::sync::Notify::new()));
        for restart in 0..=usize::from(attempts) {
            // Work that comes meanwhile has no attempt to lose.
            if restart > 1 {
                store
                    .add(
                        Direction::Inbound,
                        event(100 + restart, 100).max_attempts(2.try_into().unwrap()),
                    )
                    .await;
            }
            let kill = Arc::clone(&crash);
            let handler = move |job| {
                let kill = Arc::clone(&kill);
                async move {
                    sleep(Duration::from_millis(delay)).await;
                    if number(&job) == killer {
                        kill.notify_one();
                    }
                    work_for(secs(1)).await
                }
            };
            tokio::select! {
                _ = drain(worker(&store, handler)) => {}
                () = crash.notified() => sleep(secs(30)).await,
            }
        }
        drain(worker(&store, nothing)).await;
        let dead =
            Vec::from_iter(store.inbound(ItemState::Dead).await.into_iter().map(|item| item.key));
        assert_eq!(dead, [killer.to_string().parse().ok()], "with {attempts} attempts");
    }
}
