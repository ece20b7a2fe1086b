//! Timers, joins and fairness, beside a conversation that is locked or an owner that floods its queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use storewright::prelude::*;
use storewright::sql::Options;
use storewright::worker::Worker;

use super::{app, receive};
use crate::app::{Level, Stack, claim, item, on_stacks, owner, queue};

on_stacks!(servers: a_locked_parent_holds_up_neither_its_children_nor_other_timers);

mod everywhere {
    use super::*;

    on_stacks!(seaorm:
        a_timer_set_in_the_apps_transaction_is_rolled_back_with_it,
        ten_thousand_conversations_do_not_starve_one
    );
}

fn timer() -> NewTimer {
    NewTimer::new("t".parse().unwrap(), Duration::ZERO, Json::new(1).unwrap())
}

async fn a_locked_parent_holds_up_neither_its_children_nor_other_timers(stack: Stack) {
    let app = app(stack, 5, Options::new()).await;
    let (store, owner) = (&app.store, owner());
    let next = async || store.claim(Direction::Inbound, claim()).await.unwrap().claimed;
    receive(store, "locked", "parent").await.unwrap();
    let fan_out =
        FanOut::new("j".parse().unwrap(), [NewChild::new(queue(), Json::new(1).unwrap())]);
    let turn = Turn::new().fan_out(fan_out).unwrap().set_timer(timer()).unwrap();
    store.commit_turn(&next().await[0].lease, turn).await.unwrap();
    store.set_timer(&owner, &queue(), &"free".parse().unwrap(), timer()).await.unwrap();

    // At repeatable read, MariaDB would also lock the gap that every event of this owner goes into.
    let mut transaction = app.pool.begin(Some(Level::ReadCommitted)).await;
    receive(&transaction.within(), "locked", "in the transaction").await.unwrap();
    let result = Turn::new().set_result(Json::new("found").unwrap()).unwrap();
    store.commit_turn(&next().await[0].lease, result).await.unwrap();
    assert_eq!(store.run_upkeep().await.unwrap(), 1);
    assert_eq!(next().await[0].item.conversation.as_str(), "free");

    transaction.rollback().await.unwrap();
    assert_eq!(store.run_upkeep().await.unwrap(), 2);
    let first = next().await.remove(0);
    store.complete(&first.lease).await.unwrap();
    assert!(first.item.timer().is_some());
    assert_eq!(next().await[0].item.joined().unwrap().results::<String>().unwrap(), ["found"]);
    app.remove().await;
}

async fn a_timer_set_in_the_apps_transaction_is_rolled_back_with_it(stack: Stack) {
    let (app, chat) = (app(stack, 3, Options::new()).await, "chat".parse().unwrap());
    for is_kept in [false, true] {
        let mut transaction = app.pool.begin(None).await;
        transaction.within().set_timer(&owner(), &queue(), &chat, timer()).await.unwrap();
        if is_kept { transaction.commit().await } else { transaction.rollback().await }.unwrap();
        assert_eq!(app.store.run_upkeep().await.unwrap(), u64::from(is_kept));
    }
    app.remove().await;
}

async fn ten_thousand_conversations_do_not_starve_one(stack: Stack) {
    let app = app(stack, 5, Options::new()).await;
    for thousand in 0..10 {
        let names = (0..1_000).map(|number| (thousand * 1_000 + number).to_string());
        let items = Batch::new(names.map(|name| item(&name, &name))).unwrap();
        app.store.enqueue(Direction::Inbound, &owner(), items).await.unwrap();
    }
    let quiet = Owner::user("quiet").unwrap();
    app.store.enqueue_inbound(&quiet, item("c", "k")).await.unwrap();

    let (served, (found, mut place)) =
        (Arc::new(AtomicUsize::new(0)), tokio::sync::mpsc::channel(1));
    let worker = Worker::inbound(app.store.clone(), queue(), move |job| {
        let before = served.fetch_add(1, SeqCst);
        if *job.owner() == quiet {
            found.try_send(before).unwrap();
        }
        async { Ok(Turn::new()) }
    });
    let (handle, running) = (worker.handle(), tokio::spawn(worker.run()));
    let place = place.recv().await.unwrap();
    assert!(place < 16, "the quiet owner was served after {place} others");
    handle.shutdown();
    running.await.unwrap().unwrap();
    app.remove().await;
}
