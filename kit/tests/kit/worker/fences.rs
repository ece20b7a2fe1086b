use storewright::Error;
use storewright::memory::MemoryStore;

use super::flaky::Fault;
use super::*;

fn note(key: &str) -> NewMessage {
    NewMessage::new(key.parse().unwrap(), Role::User, Json::new(key).unwrap())
}

async fn refund(job: &Job<Flaky>, log: &Seen<&'static str>) -> Result<(), Failure> {
    let call = async |_| {
        log.push("refund");
        Ok(())
    };
    job.step("refund".parse()?, "pay".parse()?, job.payload(), call).await
}

#[tokio::test(start_paused = true)]
async fn the_next_turn_starts_only_once_a_cancelled_handler_has_stopped() {
    struct Ends(Seen<&'static str>);
    impl Drop for Ends {
        fn drop(&mut self) {
            self.0.push("ends");
        }
    }
    let (store, (log, seen)) = (Flaky::with(1, 1).await, Seen::pair());
    let worker = worker(&store, move |job| {
        let log = log.clone();
        async move {
            log.push("begins");
            let _ends = Ends(log.clone());
            if number(&job) == 0 {
                sleep(secs(4)).await;
                refund(&job, &log).await?;
            }
            Ok(Turn::new())
        }
    });
    let (handle, run) = (worker.handle(), tokio::spawn(drain(worker)));
    sleep(Duration::from_millis(1_100)).await;
    let id = store.inbound(ItemState::Leased).await[0].id;
    store.cancel_item(Direction::Inbound, &owner(), id).await.unwrap();
    store.add(Direction::Inbound, event(1, 0)).await;
    handle.wake();
    assert_eq!(run.await.unwrap().completed, 1);
    assert_eq!(seen.all(), ["begins", "ends", "begins", "ends"]);
    assert_eq!(store.elapsed().as_secs(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_has_not_noticed_writes_nothing_to_its_store() {
    let (store, elsewhere, (log, seen)) =
        (Flaky::with(1, 1).await, MemoryStore::new(), Seen::pair());
    store.plan(|call| (call.method == "are_held").then_some(Fault::Hang));
    let run = tokio::spawn(drain(worker(&store, move |job| {
        let (log, elsewhere) = (log.clone(), elsewhere.clone());
        async move {
            sleep(secs(4)).await;
            assert!(refund(&job, &log).await.is_err());
            let late =
                job.store().append_message(job.owner(), job.conversation(), note("late")).await;
            assert!(matches!(late, Err(Error::LeaseLost)));
            elsewhere.append_message(job.owner(), job.conversation(), note("late")).await?;
            log.push("another store is not fenced");
            reply(job).await
        }
    })));
    sleep(secs(1)).await;
    store.erase(&Erasure::owner(owner())).await.unwrap();
    assert_eq!(run.await.unwrap().lost, 1);
    assert_eq!(seen.all(), ["another store is not fenced"]);
    assert_eq!(store.erase_batch(&Erasure::owner(owner())).await.unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_erases_its_own_owner_is_left_to_finish() {
    let store = Flaky::with(1, 1).await;
    store
        .append_messages(&owner(), &"0".parse().unwrap(), Batch::new(["a", "b"].map(note)).unwrap())
        .await
        .unwrap();
    store.plan(|call| (call.method == "erase_batch").then_some(Fault::Slow(secs(20))));
    drain(worker(&store, |job| async move {
        job.store().erase(&Erasure::owner(owner()).limit(limit(1))).await?;
        job.store().enqueue_outbound(job.owner(), event(9, 9)).await?;
        Ok(Turn::new())
    }))
    .await;
    assert_eq!(store.calls("erase_batch").len(), 4);
    assert_eq!(store.list(Direction::Outbound, ItemState::Pending).await.len(), 1);
}
