//! A handler's own writes on the memory store, which has only a stand-in for them.

use storewright::memory::MemoryStore;

use super::*;

/// What an adapter would make. No store here knows its statements.
fn statements() -> AppWrite {
    AppWrite::new("charge", "UPDATE accounts")
}

async fn serve(store: MemoryStore) -> (Summary, Item, usize) {
    let id = store.enqueue_inbound(&owner(), event(0, 0)).await.unwrap().into_inner();
    let handler = async |job: Job<MemoryStore>| job.turn().execute(statements()).user("hi").build();
    let summary = drain(Worker::inbound(store.clone(), queue(), handler)).await;
    let item = store.item(Direction::Inbound, &owner(), id).await.unwrap().unwrap();
    let history = store.recent_messages(&owner(), &item.conversation, Window::default()).await;
    (summary, item, history.unwrap().messages.len())
}

#[tokio::test(start_paused = true)]
async fn with_no_stand_in_the_item_is_dead_and_says_what_to_do() {
    let (summary, item, messages) = serve(MemoryStore::new()).await;
    assert_eq!((summary.retried, item.state, messages), (0, ItemState::Dead, 0));
    let error = last_error(&item);
    assert!(error.contains("`charge`") && error.contains("with_app_writes"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_stand_in_that_fails_or_panics_fails_the_attempt_with_its_reason() {
    for (panics, how) in [(false, "failed"), (true, "panicked")] {
        let (seen, calls) = Seen::pair();
        let store = Flaky::new().inner.with_app_writes(move |lease, name| {
            seen.push((lease.owner.clone(), name.to_owned()));
            match (seen.all().len(), panics) {
                (1, false) => Err("no funds".into()),
                (1, true) => panic!("no funds"),
                _ => Ok(()),
            }
        });
        let (summary, item, messages) = serve(store).await;
        assert_eq!((summary.retried, summary.completed, messages), (1, 1, 1));
        assert_eq!(calls.all(), vec![(owner(), "charge".to_owned()); 2]);
        let reason =
            format!("the app's write `charge` {how}, so the turn was not committed: no funds");
        assert_eq!(last_error(&item), reason);
    }
}
