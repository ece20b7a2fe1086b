//! Writes that do not end.

use std::num::NonZeroU16;
use std::time::Instant;

use storewright::sql::SqlStore;
use storewright::worker::{Job, Worker};

use super::script::endless;
use super::*;

on_stacks!(all:
    a_write_is_cut_off_at_its_limit_and_its_locks_go,
    slow_writes_cost_no_other_conversation_its_lease
);

async fn a_write_is_cut_off_at_its_limit_and_its_locks_go(stack: Stack) {
    let app = stack.app(2).await;
    let (lease, began) = (lease(&app, "chat", "event").await, Instant::now());
    let slow = turn(stack, "reply", &Script::new([order(1), endless(stack)]));
    let answer =
        app.store.commit_turn(&lease, slow.limit_app_writes(Duration::from_millis(300))).await;
    assert_fails!(answer, Conflict, "`script` ran past the limit of 300ms");
    app.store.commit_turn(&lease, turn(stack, "other", &Script::new([order(1)]))).await.unwrap();
    assert!(began.elapsed() < Duration::from_secs(15));
    assert_eq!((app.orders().await, history(&app.store).await.records.len()), (vec![1], 1));
    app.remove().await;
}

/// All at once they would take up the pool, and one after another they outlast a lease.
async fn slow_writes_cost_no_other_conversation_its_lease(stack: Stack) {
    const SLOW: u64 = 5;
    let (app, lease) = (stack.app(2).await, Duration::from_secs(3));
    for name in (0..SLOW).map(|number| number.to_string()).chain(["chat".into()]) {
        let event = item(&name, &name).max_attempts(NonZeroU16::MIN);
        app.store.enqueue_inbound(&owner(), event).await.unwrap();
    }
    let handler = move |job: Job<SqlStore<'static>>| async move {
        if job.conversation().as_str() != "chat" {
            return job.turn().execute(Script::new([endless(stack)]).write(stack)).build();
        }
        tokio::time::sleep(lease * 2).await;
        job.turn().user("still here").build()
    };
    let summary =
        Worker::inbound(app.store.clone(), queue(), handler).lease(lease).drain().await.unwrap();
    assert_eq!((summary.completed, summary.dead, summary.lost), (1, SLOW, 0));
    assert_eq!(history(&app.store).await.records.len(), 1);
    let (queue, page) = (queue(), PageRequest::default());
    let dead = app.store.dead_items(Direction::Inbound, &Scope::All, &queue, page).await.unwrap();
    let reasons =
        Vec::from_iter(dead.records.into_iter().map(|it| it.last_error.unwrap().to_string()));
    assert!(reasons.iter().any(|it| it.contains("ran past the limit of 750ms")), "{reasons:?}");
    app.remove().await;
}
